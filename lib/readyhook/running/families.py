"""End a process together with all that it has started."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time

from . import procfs

# When a wait ends, all its commands are killed by one look at the processes, which may be this many seconds old.
_RECENT = 0.1


def kill(leader: int, began: float, *, in_haste: bool) -> None:
    """Kill the leader's session and its descendants, some of which may have left its process group.

    `began` is when the leader was started, on the monotonic clock.
    """
    # Most commands end by themselves, and leave nothing behind.
    table = _PROCESSES.recent(began) if in_haste else _PROCESSES.fresh() if procfs.has_session(leader) else None
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    if not table:
        return
    family: set[int] = set()
    unvisited = list(table.members.get(leader, ()))
    while unvisited:
        pid = unvisited.pop()
        if pid not in family:
            family.add(pid)
            unvisited += table.children.get(pid, ())
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)


class _Table:
    """This machine's processes, by parent and by session."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        self.children: dict[int, list[int]] = {}
        self.members: dict[int, list[int]] = {}
        for process in procfs.processes():
            self.children.setdefault(process.parent, []).append(process.pid)
            self.members.setdefault(process.session, []).append(process.pid)
        self.ended = time.monotonic()


class _Processes:
    """Shares each table among the commands that end together, or many of them would outlast the deadline."""

    def __init__(self) -> None:
        self._reading = threading.Lock()
        self._last: _Table | None = None

    def fresh(self) -> _Table:
        asked = time.monotonic()
        with self._reading:
            if self._last is None or self._last.began < asked:
                self._last = _Table()
            return self._last

    def recent(self, since: float) -> _Table:
        last = self._last
        return last if last and last.began > since and time.monotonic() - last.ended < _RECENT else self.fresh()


_PROCESSES = _Processes()
# A fork would inherit the lock without the thread that holds it.
os.register_at_fork(after_in_child=lambda: _Processes.__init__(_PROCESSES))
