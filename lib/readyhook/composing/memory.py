"""What is kept about projects in the state directory: the key of the stamps, and which runs were cut short.

A run works without any of it, as another user's or another machine's must.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import tempfile
import time
from typing import Iterable, Iterator, NamedTuple

from ..changes.state_folder import StateFolder

_KEY_BYTES = 32


class Key(NamedTuple):
    secret: bytes
    # When it was made, which is when this release first brought a project up.
    made: float

    @property
    def id(self) -> str:
        return hashlib.sha256(self.secret).hexdigest()[:8]


class Interruption(NamedTuple):
    """These containers may have been told to stop between these times."""

    ids: list[str]
    since: float
    until: float


def key(*, make: bool) -> Key:
    """Where none can be kept, it is one for this run alone."""
    path = os.path.join(_folder(), "key")
    if make and not os.path.exists(path):
        with contextlib.suppress(OSError), _staged(os.urandom(_KEY_BYTES)) as staged:
            # Unlike a rename, it fails if another run was quicker.
            os.link(staged, path)
    with contextlib.suppress(OSError), open(path, "rb") as file:
        secret = file.read()
        if len(secret) == _KEY_BYTES:
            return Key(secret, os.fstat(file.fileno()).st_mtime)
    return Key(os.urandom(_KEY_BYTES), time.time())


class Interruptions:
    """Those of one project on one engine."""

    def __init__(self, identity: str) -> None:
        self._path = os.path.join(_folder(), f"{identity}.stopping")

    def last(self) -> Interruption | None:
        with contextlib.suppress(OSError, ValueError, TypeError), open(self._path, "rb") as file:
            return Interruption(*json.load(file))
        return None

    def expect(self, ids: Iterable[str], seconds: float) -> None:
        """Note that these may be stopped within so many seconds, in case this run does not live to `forget` it."""
        noted = Interruption(list(ids), time.time(), time.time() + seconds)
        with contextlib.suppress(OSError), _staged(json.dumps(noted).encode()) as staged:
            os.replace(staged, self._path)

    def forget(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._path)


def releases_folder(engine: str) -> str:
    """A state directory of its own, so that no project is taken for a restart that is due."""
    return os.path.join(_folder(), engine[:12])


def _folder() -> str:
    return os.path.join(StateFolder().top, "compose")


@contextlib.contextmanager
def _staged(content: bytes) -> Iterator[str]:
    for folder in os.path.dirname(_folder()), _folder():
        os.makedirs(folder, mode=0o700, exist_ok=True)
    descriptor, path = tempfile.mkstemp(dir=_folder())
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        yield path
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
