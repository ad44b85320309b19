"""This machine's processes, as /proc lists them."""

from __future__ import annotations

import contextlib
import os
import time
from typing import Iterator, NamedTuple

# The kernel keeps this many bytes of a name.
_NAME_BYTES = 15


class Process(NamedTuple):
    pid: int
    name: bytes
    parent: int
    session: int
    # A zombie is not, unless only its first thread has ended.
    alive: bool
    # In clock ticks since the boot. With the id, which is used again, it tells one process from all others.
    started: int

    @property
    def age(self) -> float:
        return time.clock_gettime(time.CLOCK_BOOTTIME) - self.started / os.sysconf("SC_CLK_TCK")

    def words(self) -> list[bytes]:
        """The start of its command line, which may hold secrets."""
        with contextlib.suppress(OSError), open(f"/proc/{self.pid}/cmdline", "rb", buffering=0) as line:
            return line.read(4096).split(b"\0")
        return []

    def is_called(self, name: bytes) -> bool:
        """By the kernel, or by the first word of its command line."""
        if self.name == name:
            return True
        words = [os.path.basename(word) for word in self.words()[:3]]
        # Where the kernel has cut a script's name short, the whole of it follows the interpreter and its option.
        return name in (words if self.name == name[:_NAME_BYTES] else words[:1])


def process(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as status:
            head, _, rest = status.read(1024).rpartition(b")")
        state, parent, _, session, *_, threads, _, started = rest.split(None, 20)[:20]
        alive = state not in (b"Z", b"X") or int(threads) > 1
        return Process(pid, head.partition(b"(")[2], int(parent), int(session), alive, int(started))
    except (OSError, ValueError):
        return None


def processes() -> Iterator[Process]:
    return filter(None, map(process, _ids()))


def has_session(session: int) -> bool:
    """Whether any process is in it. Unlike `processes`, this opens no file for each."""
    for pid in _ids():
        with contextlib.suppress(OSError):
            if os.getsid(pid) == session:
                return True
    return False


def _ids() -> list[int]:
    with contextlib.suppress(OSError):
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return []


def shows_all() -> bool:
    """It does not if it is missing, or mounted with `hidepid`."""
    return process(1) is not None
