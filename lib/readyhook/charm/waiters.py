"""Start and end the process that waits between hooks.

Each key has a file in the unit's state directory. It holds the waiter's process id, and is locked for as long as that
process waits, so an id that has passed to another process is never signalled.
"""

from __future__ import annotations

import contextlib
import fcntl
import logging
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from typing import NamedTuple

from ..attempts.pending import Pending
from ..changes.state_folder import StateFolder, escaped

# In a hook that a waiter has asked for: how many in a row have found nothing to wait for.
IDLE_WAKES = "READYHOOK_IDLE_WAKES"
# juju-exec refuses to run within a hook, and ops within a charm.
_OF_THE_HOOK = "JUJU_CONTEXT_ID", "OPERATOR_DISPATCH", IDLE_WAKES
_SECONDS_TO_END = 2.0


class Order(NamedTuple):
    """It reaches the waiter through a pipe, so that no password is on its command line or on disk."""

    pending: Pending
    seconds: float
    idle_wakes: int
    # The descriptor of the key's file.
    lock: int
    juju_exec: str
    unit: str
    charm_dir: str
    charm_version: object


def replace(key: str, pending: Pending, seconds: float, unit: str, charm_dir: str) -> None:
    """End the key's waiter, and start another if there is anything to wait for. It raises nothing of the machine's."""
    try:
        with StateFolder().opened("waiters") as folder:
            lock = os.open(f"{escaped(key)}.pid", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600, dir_fd=folder)
        try:
            _take(lock)
            if pending.recipes:
                # Juju 2.9 has only the older name.
                program = shutil.which("juju-exec") or shutil.which("juju-run")
                if not program:
                    raise OSError("juju-exec is not on PATH")
                idle = int(os.environ.get(IDLE_WAKES, "0"))
                _start(Order(pending, seconds, idle, lock, program, unit, charm_dir, version_of(charm_dir)))
        finally:
            os.close(lock)
    except OSError as error:
        logging.getLogger("readyhook").warning(
            "cannot start a waiter, so the retry comes with the next hook: %s", error
        )


def version_of(charm_dir: str) -> object:
    """It changes when the charm is upgraded or removed. Juju writes the charm's URL to .juju-charm."""
    found = []
    for name in ".juju-charm", "dispatch":
        with contextlib.suppress(OSError):
            status = os.stat(os.path.join(charm_dir, name))
            found.append((name, status.st_ino, status.st_mtime_ns))
    return found


def _take(lock: int) -> None:
    """Raises OSError if the waiter that holds it does not end."""
    began, sent = time.monotonic(), None
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.ftruncate(lock, 0)
            return
        except BlockingIOError:
            waited, pid = time.monotonic() - began, os.pread(lock, 20, 0)
        if waited > 2 * _SECONDS_TO_END:
            raise OSError("the last one has not ended")
        due = signal.SIGKILL if waited > _SECONDS_TO_END else signal.SIGTERM
        if due != sent and pid.isdigit() and int(pid) > 1:
            sent = due
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), due)
        time.sleep(0.005)


def _start(order: Order) -> None:
    env = {name: value for name, value in os.environ.items() if name not in _OF_THE_HOOK}
    data = pickle.dumps(order)
    # Not by PYTHONPATH, which the commands among its targets would inherit.
    program = f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; import {__package__}.waiter as it; it.main()"
    # Juju reads a hook's output to its end, so the waiter must not share that.
    process = subprocess.Popen(
        [sys.executable, "-c", program, order.unit],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[order.lock],
        env=env,
        start_new_session=True,
    )
    # It is meant to outlive us, which Popen would warn of.
    process.returncode = 0
    assert process.stdin
    with process.stdin:
        # Before the order, without which it ends: no waiter is ever at work with its id unknown.
        os.pwrite(order.lock, b"%d" % process.pid, 0)
        process.stdin.write(data)
