"""What has been written to a file since a mark was taken, although it may have been rotated or rewritten since."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
from typing import BinaryIO, Iterator, NamedTuple

# A log is matched at its end, where the news is.
TAIL_BYTES = 16 * 1024 * 1024
_FINGERPRINT_BYTES = 4096


class Mark(NamedTuple):
    inode: int = 0
    size: int = 0
    modified: int = 0
    # A digest of what stood before its end.
    fingerprint: str = ""


def mark(path: str) -> Mark:
    """Raises OSError, unless there is no such file."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), opened(path) as file:
        status = os.fstat(file.fileno())
        return Mark(status.st_ino, status.st_size, status.st_mtime_ns, _fingerprint(file, status.st_size))
    return Mark()


class Reader:
    def __init__(self, path: str, since: Mark) -> None:
        self._path, self._mark = path, since
        self._was_replaced = False

    def read(self) -> bytes:
        """Raises OSError."""
        with opened(self._path) as file:
            self._was_replaced = self._was_replaced or not self._continues(file)
            if not self._was_replaced:
                return tail(file, self._mark.size)
            return b"".join(self._rotated_away()) + tail(file)

    def _continues(self, file: BinaryIO) -> bool:
        """Whether what it held at the mark is still its beginning."""
        status, old = os.fstat(file.fileno()), self._mark
        if status.st_size < old.size or _fingerprint(file, old.size) != old.fingerprint:
            return False
        if status.st_ino != old.inode and not old.size:
            return False
        # `touch` sets both times. A program that writes the same text again sets only one.
        if status.st_ino == old.inode and status.st_atime_ns == status.st_mtime_ns:
            self._mark = old = old._replace(modified=status.st_mtime_ns)
        return status.st_size > old.size or status.st_mtime_ns == old.modified

    def _rotated_away(self) -> Iterator[bytes]:
        """What the old file gained before it was renamed or copied to a name such as app.log.1."""
        folder, name = os.path.split(os.path.realpath(self._path))
        old = self._mark
        for other in os.listdir(folder) if old.inode else ():
            if other != name and other.startswith(name.partition(".")[0]):
                with contextlib.suppress(OSError), opened(os.path.join(folder, other)) as file:
                    status = os.fstat(file.fileno())
                    is_a_copy = old.size and status.st_mtime_ns > old.modified
                    if (status.st_ino == old.inode or is_a_copy) and _fingerprint(file, old.size) == old.fingerprint:
                        yield tail(file, old.size) + b"\n"


@contextlib.contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """Raises OSError, also for what is not a regular file: reading a pipe would take from its reader."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(0, "it is not a regular file")
    # Non-blocking, in case a pipe has just taken the file's place.
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        yield file


def tail(file: BinaryIO, start: int = 0) -> bytes:
    """From `start` on, but at most the last TAIL_BYTES, and then from the start of a line."""
    earliest = os.fstat(file.fileno()).st_size - TAIL_BYTES
    if max(start, earliest, file.tell()) > 0:
        file.seek(max(start, earliest))
    content = file.read(TAIL_BYTES) or b""
    return content.partition(b"\n")[2] if earliest > start else content


def _fingerprint(file: BinaryIO, end: int) -> str:
    start = max(0, end - _FINGERPRINT_BYTES)
    return hashlib.sha256(os.pread(file.fileno(), end - start, start)).hexdigest()
