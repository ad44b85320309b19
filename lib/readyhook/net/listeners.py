"""Who listens on which TCP port of this machine."""

from __future__ import annotations

import contextlib
import functools
import os
import socket
import struct
import time
from typing import Iterable, Iterator, NamedTuple, Sequence

_LISTEN = "0A"


class Listener(NamedTuple):
    address: str
    port: int
    inode: str
    user: int


def elsewhere(port: int, tried: Sequence[str]) -> str:
    """Explain a refused connection, if it was to this machine and the port is open on another address."""
    others = [address for address in _listening(int(time.monotonic() * 10)).get(port, []) if address not in tried]
    if not others or not any(map(is_local, tried)):
        return ""
    return f"port {port} is open on {', '.join(others)}, not on {tried[0]}; use that address, or change what it binds"


def ports_of(pids: Iterable[int]) -> set[int]:
    """The TCP ports that these processes listen on, each in its own network namespace. Raises PermissionError."""
    tables: dict[str, dict[str, int]] = {}
    ports = set()
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            namespace = os.readlink(f"/proc/{pid}/ns/net")
            # An empty one may be that of a process which has just ended.
            if not tables.get(namespace):
                tables[namespace] = {f"socket:[{each.inode}]": each.port for each in seen_by(str(pid))}
            for descriptor in os.listdir(f"/proc/{pid}/fd") if tables[namespace] else ():
                with contextlib.suppress(FileNotFoundError):
                    ports.add(tables[namespace].get(os.readlink(f"/proc/{pid}/fd/{descriptor}"), 0))
    return ports - {0}


@functools.lru_cache(maxsize=1)
def _listening(_moment: int) -> dict[int, list[str]]:
    """Cached by the moment, so that a report on many targets reads the tables once."""
    found: dict[int, list[str]] = {}
    for listener in seen_by("self"):
        found.setdefault(listener.port, []).append(listener.address)
    return found


def seen_by(process: str) -> Iterator[Listener]:
    """All in the network namespace of a process, which is an id or "self". Any user may ask."""
    for family, table in (socket.AF_INET, "tcp"), (socket.AF_INET6, "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/{process}/net/{table}", encoding="ascii") as rows:
            next(rows, None)
            for row in rows:
                _, local, _, state, *_, user, _, inode = row.split()[:10]
                # Linux lists the listeners first, and what follows can be very long.
                if state != _LISTEN:
                    break
                digits, port = local.split(":")
                packed = b"".join(struct.pack("=I", int(digits[at : at + 8], 16)) for at in range(0, len(digits), 8))
                yield Listener(socket.inet_ntop(family, packed), int(port, 16), inode, int(user))


def is_local(address: str) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as sock:
            sock.bind((address, 0))
    except OSError:
        return False
    return True
