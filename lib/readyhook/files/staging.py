"""Write a complete, synced file beside its destination, under a name that nothing else reads."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import re
import stat
import time
import zlib
from typing import Iterable, Iterator, Mapping

from . import attributes, directories
from .destination import Access

# CNI runtimes read dotfiles too, but not this extension.
SUFFIX = ".readyhook.tmp"
_ABANDONED_AFTER = 3600
# Someone may have put a link or a pipe there since we looked.
CAREFULLY = os.O_NOFOLLOW | os.O_NONBLOCK


@functools.lru_cache(maxsize=256)
def name_for(name: str) -> str:
    """One name a host, so that a leftover is found without a listing. Locks may not reach other hosts of a share."""
    return f"{_prefix(name)}{zlib.crc32(os.fsencode(os.uname().nodename + name)):08x}{SUFFIX}"


@functools.lru_cache(maxsize=256)
def names_for(name: str) -> tuple[str, str]:
    """The names under which the file, and a copy of the old one, are staged."""
    staged_name = name_for(name)
    return staged_name, f"{staged_name[: -len(SUFFIX)]}~{SUFFIX}"


def has_leftover(directory: int, name: str) -> bool:
    new, old = names_for(name)
    return os.access(new, os.F_OK, dir_fd=directory) or os.access(old, os.F_OK, dir_fd=directory)


def shortened(name: str) -> str:
    """Leave room for a suffix within the 255 bytes of a file's name."""
    return name if len(os.fsencode(name)) <= 200 else name[:50]


@contextlib.contextmanager
def staged(
    directory: int, name: str, chunks: Iterable[bytes], access: Access, labels: Mapping[str, bytes] | None = None
) -> Iterator[str]:
    """Yield the name of a file with this content, and this ACL and these labels. The caller holds the lock."""
    discard(directory, name)
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, access.mode & 0o600, dir_fd=directory)
    try:
        with open(descriptor, "wb") as file:
            # All this comes before the content: whoever opens the file while it is empty can read it later.
            attributes.narrow(descriptor, access)
            if labels is not None:
                attributes.inherit(descriptor, labels, access.mode)
            attributes.set_mode(descriptor, access.mode)
            file.writelines(chunks)
            file.flush()
            attributes.set_mode(descriptor, access.mode)  # writing clears setuid
            os.fsync(descriptor)
        yield name
    finally:
        discard(directory, name)


def publish(directory: int, staged_name: str, name: str) -> None:
    os.rename(staged_name, name, src_dir_fd=directory, dst_dir_fd=directory)
    directories.sync(directory)


def discard(directory: int, name: str) -> None:
    # On a read-only file system even a missing file cannot be unlinked.
    with contextlib.suppress(FileNotFoundError):
        os.lstat(name, dir_fd=directory)
        os.unlink(name, dir_fd=directory)


def discard_leftovers(directory: int, name: str) -> None:
    """Remove this host's leftovers, and those of another host or an earlier host name once they are old."""
    own, prefix = names_for(name), _prefix(name)
    for entry in os.listdir(directory):
        if entry in own or (entry.startswith(prefix) and entry.endswith(SUFFIX)):
            with contextlib.suppress(OSError):
                if entry in own or time.time() - os.lstat(entry, dir_fd=directory).st_mtime > _ABANDONED_AFTER:
                    os.unlink(entry, dir_fd=directory)


def _prefix(name: str) -> str:
    return f".{shortened(name)}."


@contextlib.contextmanager
def opened_file(place: directories.Place, flags: int) -> Iterator[int]:
    descriptor = os.open(place.name, flags | CAREFULLY, dir_fd=place.descriptor)
    try:
        require_file(os.fstat(descriptor))
        yield descriptor
    finally:
        os.close(descriptor)


def require_file(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is a directory" if stat.S_ISDIR(status.st_mode) else "it is not a regular file")


def is_mounted(place: directories.Place) -> bool:
    def mount_of(descriptor: int) -> list[bytes]:
        with open(f"/proc/self/fdinfo/{descriptor}", "rb") as information:
            return re.findall(rb"mnt_id:\s*(\d+)", information.read())

    try:
        with opened_file(place, os.O_RDONLY) as descriptor:
            return mount_of(descriptor) != mount_of(place.descriptor)
    except OSError:
        return False


def overwrite(place: directories.Place, data: bytes, access: Access) -> None:
    """A mount point cannot be replaced. The room is taken first, so that a full disk leaves the old content."""
    with opened_file(place, os.O_RDWR) as descriptor, open(descriptor, "r+b", closefd=False) as file:
        size = os.fstat(descriptor).st_size
        if len(data) > size:
            try:
                os.posix_fallocate(descriptor, 0, len(data))
            except OSError as error:
                os.ftruncate(descriptor, size)
                if error.errno not in (errno.ENOTSUP, errno.EINVAL):
                    raise
        attributes.narrow(descriptor, access)
        file.write(data)
        file.truncate()
        attributes.set_mode(descriptor, access.mode)
        os.fsync(descriptor)
