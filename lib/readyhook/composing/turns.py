"""Runs on one project take turns. Two that both found a one-shot missing would both run it."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import socket
from typing import Iterator

from ..attempts.scope import Scope
from ..running import locks


def identity(engine_address: str, project: str) -> str:
    """It is the same for every spelling of a socket's path."""
    scheme, _, place = engine_address.partition("://")
    engine = os.path.realpath(place) if scheme == "unix" else engine_address
    return hashlib.sha256(os.fsencode(f"{engine}\0{project}")).hexdigest()


@contextlib.contextmanager
def turn(scope: Scope, engine_address: str, project: str) -> Iterator[bool]:
    """Yield whether another run had to be waited for.

    The lock is a socket's abstract name. No file would do: a project's may be replaced or removed, and its runs may be
    those of different users.
    """
    name = b"\0readyhook-" + identity(engine_address, project).encode()
    with socket.socket(socket.AF_UNIX) as lock:
        waited = False
        while not _try_to_bind(lock, name):
            waited, scope.stage = True, "another process is bringing the project up or down"
            scope.sleep(0.02)
        before = locks.HELD.set((*locks.HELD.get(), lock.fileno()))
        try:
            yield waited
        finally:
            locks.HELD.reset(before)


def _try_to_bind(lock: socket.socket, name: bytes) -> bool:
    try:
        lock.bind(name)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True
