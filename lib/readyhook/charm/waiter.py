"""The process that waits between hooks, and then has Juju run the charm."""

from __future__ import annotations

import os
import pickle
import shlex
import signal
import subprocess
import sys
import time

from ..attempts.options import WaitOptions
from ..waiting import api
from ..waiting.loop import Loop
from .waiters import IDLE_WAKES, Order, version_of

# ops knows no such event, so it runs only what is deferred, and collect-status.
HOOK = "hooks/readyhook-retry"
_LONGEST_REST = 300.0
# A long wait would otherwise run a command only every five seconds.
_BETWEEN_COMMANDS = 0.5
# juju-exec stands in line behind other hooks, and returns when ours has ended.
_SECONDS_FOR_JUJU = 3600


def main() -> None:
    order: Order = pickle.load(sys.stdin.buffer)
    began, probes = time.monotonic(), api.probes_again(order.pending)
    for probe in probes:
        if probe.IS_COMMAND:
            probe.options = probe.options.replace(interval=probe.options.interval or _BETWEEN_COMMANDS)
    loop = Loop(probes, WaitOptions(timeout=order.seconds, any=order.pending.any_one), began)
    if order.pending.restart:
        loop.follow(order.pending.restart, together=True)

    def end_if_outdated() -> None:
        if version_of(order.charm_dir) != order.charm_version or not os.fstat(order.lock).st_nlink:
            sys.exit()

    # By an exception, so that the loop ends the commands that it has started.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    report = loop.run(on_tick=end_if_outdated)
    if report.timed_out:
        return
    # A charm that keeps asking for what is ready already, or has failed, must not run in a tight loop.
    has_waited = any(len(each.history) > 1 for each in report.targets)
    rest = 0.0 if has_waited else min(0.25 * (2 ** min(order.idle_wakes, 20) - 1), _LONGEST_REST, order.seconds)
    while time.monotonic() < began + rest:
        end_if_outdated()
        time.sleep(0.1)
    end_if_outdated()
    # The hook may want the next waiter.
    os.close(order.lock)
    dispatch = shlex.quote(os.path.join(order.charm_dir, "dispatch"))
    command = f"{IDLE_WAKES}={0 if has_waited else order.idle_wakes + 1} JUJU_DISPATCH_PATH={HOOK} {dispatch}"
    subprocess.run([order.juju_exec, "-u", order.unit, command], timeout=_SECONDS_FOR_JUJU, check=False)
