"""This machine's file system. It is read and written by descriptor, so that no one can swap a link in."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import stat
import time
from typing import TYPE_CHECKING, Iterator, Sequence, cast

from .. import stand_in
from . import attributes, directories, staging
from .destination import Access
from .systems import FILE, FOLDER, LINK, Entry, FileSystem, Found

if TYPE_CHECKING:
    from ..running.processes import Finished

MAX_OUTPUT = 64 * 1024
_CAREFULLY = os.O_RDONLY | staging.CAREFULLY
# What a link leads to there is no setting: a log, a pid file, a device.
_NO_SETTINGS = "/dev/", "/proc/", "/sys/", "/run/", "/var/log/"


class LocalSystem(FileSystem):
    name = ""

    def find(self, path: str) -> Iterator[Found]:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), _place(path) as place:
            yield from _found(place.descriptor, place.name, path, descend=False)

    def walk(self, root: str) -> Iterator[Found]:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            with _place(root) as place:
                is_link = stat.S_ISLNK(os.lstat(place.name, dir_fd=place.descriptor).st_mode)
                yield from _found(place.descriptor, place.name, root, descend=True)
            if is_link and os.path.isdir(root):
                with _place(f"{root}/-") as inside, directories.opened(inside.descriptor) as folder:
                    yield from _below(folder, root)
            elif is_link:
                with contextlib.closing(directories.Place(root)) as end:
                    yield from _found(end.descriptor, end.name, os.path.realpath(root), descend=False)

    def put(self, path: str, entry: Entry, data: bytes) -> None:
        access = Access(entry.mode, entry.uid, entry.gid)
        labels = {name: bytes.fromhex(value) for name, value in (entry.attributes or {}).items()}
        with contextlib.closing(directories.Place(path, follow=False, make=True)) as place:
            # Not the name that a render stages under, since that may be waiting for its turn.
            folder, staged = place.descriptor, staging.names_for(place.name)[1]
            if entry.kind == FOLDER:
                _make_folder(place, access, labels)
            elif entry.kind == LINK:
                staging.discard(folder, staged)
                os.symlink(entry.content, staged, dir_fd=folder)
                if entry.uid is not None and entry.gid is not None and os.geteuid() == 0:
                    os.chown(staged, entry.uid, entry.gid, dir_fd=folder, follow_symlinks=False)
                staging.publish(folder, staged, place.name)
            elif staging.is_mounted(place):
                staging.overwrite(place, data, access)
            else:
                with staging.staged(folder, staged, [data], access, labels):
                    staging.publish(folder, staged, place.name)

    def remove(self, path: str, kind: str) -> None:
        with _place(path) as place:
            (os.rmdir if kind == FOLDER else os.unlink)(place.name, dir_fd=place.descriptor)
            directories.sync(place.descriptor)

    def run(self, command: Sequence[str], seconds: float) -> Finished:
        from ..attempts.scope import Scope
        from ..running import processes

        if stand_in.current:
            return cast("Finished", stand_in.current.run(command))
        return processes.run(Scope(time.monotonic() + seconds), command, limit=MAX_OUTPUT, merge=True)


LOCAL = LocalSystem()


def _place(path: str) -> contextlib.closing[directories.Place]:
    return contextlib.closing(directories.Place(path, follow=False))


def _below(folder: int, path: str) -> Iterator[Found]:
    for name in sorted(os.listdir(folder)):
        if not name.endswith(staging.SUFFIX):
            with contextlib.suppress(FileNotFoundError):
                yield from _found(folder, name, f"{path}/{name}", descend=True)


def _found(folder: int, name: str, path: str, *, descend: bool) -> Iterator[Found]:
    """A socket, a pipe or a device is passed over, and never opened."""
    status = os.lstat(name, dir_fd=folder)
    if stat.S_ISLNK(status.st_mode):
        entry = Entry(LINK, os.readlink(name, dir_fd=folder), 0, status.st_uid, status.st_gid)
        yield _with_what_is_behind(Found(path, entry, changed=status.st_ctime))
    elif stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
        with contextlib.ExitStack() as stack:
            try:
                descriptor = os.open(name, _CAREFULLY, dir_fd=folder)
            except PermissionError as error:
                raise PermissionError(error.errno, error.strerror, path) from None
            stack.callback(os.close, descriptor)
            status = os.fstat(descriptor)
            labels = {key: value.hex() for key, value in attributes.inheritable(descriptor).items()}
            entry = Entry(FOLDER, "", stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, labels or None)
            if stat.S_ISDIR(status.st_mode):
                yield Found(path, entry, changed=status.st_ctime)
                yield from _below(descriptor, path) if descend else ()
            elif stat.S_ISREG(status.st_mode):
                read = functools.partial(_read, descriptor)
                yield Found(path, entry._replace(kind=FILE), status.st_size, status.st_ctime, read)


def _with_what_is_behind(link: Found) -> Found:
    target = os.path.realpath(link.path)
    if target.startswith(_NO_SETTINGS) or not os.path.isfile(target):
        return link
    status = os.stat(target)
    read = functools.partial(_read_path, target, status.st_size)
    return link._replace(size=status.st_size, changed=max(link.changed, status.st_ctime), read=read)


def _read(descriptor: int) -> bytes:
    with open(descriptor, "rb", closefd=False) as file:
        return file.read()


def _read_path(path: str, size: int) -> bytes:
    with open(os.open(path, _CAREFULLY), "rb") as file:
        return file.read(size + 1) or b""


def _make_folder(place: directories.Place, access: Access, labels: dict[str, bytes]) -> None:
    with contextlib.suppress(FileExistsError):
        os.mkdir(place.name, 0o700, dir_fd=place.descriptor)
    descriptor = os.open(place.name, _CAREFULLY, dir_fd=place.descriptor)
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.ENOTDIR, "it is not a directory")
        attributes.narrow(descriptor, access)
        attributes.inherit(descriptor, labels, access.mode)
        attributes.set_mode(descriptor, access.mode)
    finally:
        os.close(descriptor)
    directories.sync(place.descriptor)
