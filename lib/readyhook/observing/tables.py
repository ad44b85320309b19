"""The listeners of one network namespace, read again only when there is a sign of change."""

from __future__ import annotations

import contextlib
import time

from ..net import listeners
from ..net.listeners import Listener


class ListenerTable:
    """To list them the kernel walks all its buckets, which takes milliseconds. Its count of sockets is free."""

    def __init__(self, process: str, *, lifetime: float) -> None:
        """A closing can hide an opening in the count, so a list is kept for `lifetime` seconds at most."""
        self._process, self._lifetime = process, lifetime
        self._rows: list[Listener] = []
        self._count, self._expires = b"", 0.0

    def read(self, *, anew: bool = False) -> list[Listener]:
        count = b" ".join(map(self._in_use, ("sockstat", "sockstat6")))
        if anew or count != self._count or not count.strip() or time.monotonic() >= self._expires:
            self._rows = list(map(_plain, listeners.seen_by(self._process)))
            self._count, self._expires = count, time.monotonic() + self._lifetime
        return self._rows

    def _in_use(self, name: str) -> bytes:
        with contextlib.suppress(OSError), open(f"/proc/{self._process}/net/{name}", "rb", buffering=0) as counts:
            return b"".join(counts.read(4096).partition(b"TCP")[2].split()[2:3])
        return b""


def _plain(listener: Listener) -> Listener:
    """Java binds an IPv4 address as ::ffff:10.0.0.1."""
    return listener._replace(address=listener.address.rpartition(":")[2]) if "." in listener.address else listener
