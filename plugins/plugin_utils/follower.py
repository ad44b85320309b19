# SPDX-License-Identifier: Apache-2.0
"""Show a module's progress from a thread, while the task's own thread is inside the call that runs it."""

from __future__ import annotations

import contextlib
import fcntl
import json
import math
import os
import select
import signal
import subprocess
import threading
import time
from typing import IO, Callable, Iterator, NamedTuple

from ansible.utils.display import Display

from ..module_utils.readyhook.waiting.narration import SIGN_OF_LIFE
from ..module_utils.readyhook.waiting.progress import one_line

# No second session is opened for a task that ends sooner.
_PATIENCE = 5.0
# More could get the controller banned for failed logins.
_TRIES = 2
_BETWEEN_TRIES = 15.0
# Our "still running" is put off by this long, since the host's own line says more.
_HOST_FIRST = 5.0
_TICK = 0.2
_LONGEST_LINE = 16 * 1024


class Relay(NamedTuple):
    command: list[str]
    input: bytes
    # A relay holds a lock on one of these while it logs in.
    turn_files: list[str]


class Follower:
    def __init__(self, host: str, find_relay: Callable[[], Relay | None]) -> None:
        self._host, self._find_relay = host, find_relay
        self._began = time.monotonic()
        self._next_sign = self._began + SIGN_OF_LIFE
        self._relay_due = math.inf
        self._ended = threading.Event()
        # Held to print or to start a process. A worker that exited in the middle of a print would hang the play.
        self._acting = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> None:
        with contextlib.suppress(RuntimeError):
            threading.Thread(target=self._follow, name="readyhook", daemon=True).start()

    def __exit__(self, *_error: object) -> None:
        with self._acting:
            self._ended.set()
        self._end_relay()

    def call_begins(self) -> None:
        """The time that a busy controller takes to get this far must not count towards a relay."""
        self._relay_due = time.monotonic() + _PATIENCE

    def _follow(self) -> None:
        for _ in range(_TRIES):
            while time.monotonic() < self._relay_due:
                if not self._rest(min(1, self._relay_due - time.monotonic())):
                    return
            try:
                relay = self._find_relay()
                if relay:
                    self._listen(relay)
            except Exception as error:
                self._explain(repr(error))
            finally:
                self._end_relay()
            self._relay_due = time.monotonic() + _BETWEEN_TRIES
        while self._rest(SIGN_OF_LIFE):
            pass

    def _listen(self, relay: Relay) -> None:
        # Many hosts may be delegated to one, whose sshd drops logins at random if too many are under way.
        with contextlib.ExitStack() as turn:
            files = [turn.enter_context(open(path, "ab")) for path in relay.turn_files]
            while not any(map(_taken, files)):
                if not self._rest(_TICK):
                    return
            for line in self._lines(relay):
                try:
                    said = json.loads(line[line.index(b"{") :])
                    turn.close()
                    if said:
                        self._show(float(said["elapsed"]), str(said["text"]), SIGN_OF_LIFE + _HOST_FIRST)
                except (ValueError, LookupError, TypeError):
                    # From ssh, or from a login script.
                    self._explain(line.decode(errors="replace"))

    def _lines(self, relay: Relay) -> Iterator[bytes]:
        with self._acting:
            if self._ended.is_set():
                return
            # With no terminal and no askpass, not even the ssh of a jump host can prompt.
            process = self._process = subprocess.Popen(
                relay.command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**os.environ, "SSH_ASKPASS_REQUIRE": "never"},
                start_new_session=True,
            )
        assert process.stdin
        assert process.stdout
        with process.stdin, process.stdout:
            process.stdin.write(relay.input)
            rest = b""
            while self._rest(0):
                if select.select([process.stdout], [], [], 1)[0]:
                    data = process.stdout.read(_LONGEST_LINE)
                    if not data:
                        return
                    *lines, rest = (rest[-_LONGEST_LINE:] + data).split(b"\n")
                    yield from lines

    def _end_relay(self) -> None:
        with self._acting:
            process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def _rest(self, seconds: float) -> bool:
        """Return whether the task goes on. A sign of life cuts it short."""
        self._ended.wait(min(seconds, max(0, self._next_sign - time.monotonic())))
        if time.monotonic() >= self._next_sign:
            self._show(time.monotonic() - self._began, "still running", SIGN_OF_LIFE)
        return not self._ended.is_set()

    def _show(self, elapsed: float, text: str, next_sign_in: float) -> None:
        self._next_sign = time.monotonic() + next_sign_in
        with self._acting:
            if not self._ended.is_set():
                # Standard output belongs to the callback, which may be writing JSON.
                Display().display(one_line(f"waiting: [{self._host}] {elapsed:.0f} s  {text}"), stderr=True)

    def _explain(self, text: str) -> None:
        with self._acting:
            if not self._ended.is_set():
                Display().vvv(one_line(f"the relay of progress: {text}"), host=self._host)


def _taken(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
