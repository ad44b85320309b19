"""A file of this machine as a destination: after any crash it is the old file or the new one."""

from __future__ import annotations

import contextlib
import errno
import grp
import os
import pwd
import re
import stat
import time
from typing import Any, Callable, ContextManager, Iterator, Sequence

from ..errors import RenderError
from ..formats.values import printable
from ..running import locks
from ..textfiles import MAX_BYTES
from . import attributes, directories, staging
from .destination import Access, Destination, Existing, Trial

LOCK_SECONDS = 300
_TRIES = 100
# Someone may have put a link or a pipe there since we looked.
_CAREFULLY = os.O_NOFOLLOW | os.O_NONBLOCK


class LocalFile(Destination):
    def __init__(self, path: object, *, follow: bool = True) -> None:
        """Without `follow`, a link in the last place stands for itself, as a removal needs."""
        if not isinstance(path, (str, bytes, os.PathLike)):
            raise RenderError(f"the path must be text or a Path, not {type(path).__name__}")
        self.name = os.fsdecode(path)
        if not _is_file_name(self.name):
            raise RenderError(f"the path {printable(self.name)} does not name a file")
        self._follow = follow
        self._place: directories.Place | None = None  # while it is locked
        self._has_leftover = False

    def resolve(self, owner: str | int | None, group: str | int | None) -> tuple[str | int | None, str | int | None]:
        return self._id(owner, "user", pwd.getpwnam), self._id(group, "group", grp.getgrnam)

    def read(self) -> Existing | None:
        try:
            if self._place:
                return self._read(self._place)
            with contextlib.closing(directories.Place(self.name, follow=self._follow)) as place:
                self._has_leftover = staging.has_leftover(place.descriptor, place.name)
                return self._read(place)
        except FileNotFoundError:
            return None

    def neighbours(self) -> list[str]:
        try:
            with os.scandir(os.path.dirname(self.name) or ".") as entries:
                return [entry.name for entry in entries if not entry.is_dir(follow_symlinks=False)]
        except OSError:
            return []

    def sweep(self) -> None:
        if self._has_leftover:
            # If the lock is taken, the file may be the work of a writer that is alive.
            with contextlib.suppress(OSError), self.locked(wait=False):
                pass

    @contextlib.contextmanager
    def locked(self, wait: bool = True) -> Iterator[None]:
        seconds = LOCK_SECONDS if wait else 0
        # A writer that made the directory and then failed removes it again, perhaps from under us.
        for _ in range(_TRIES):
            with contextlib.ExitStack() as stack:
                try:
                    place = directories.Place(self.name, follow=self._follow, make=True)
                except FileNotFoundError:
                    continue
                try:
                    directory = stack.enter_context(directories.opened(place.descriptor))
                    stack.enter_context(locks.locked(directory, seconds, "the lock on its directory"))
                finally:
                    # It closes before the lock ends, since it may remove the directory.
                    stack.callback(place.close)
                if not os.fstat(directory).st_nlink and not _same_directory(directory, place.folder):
                    continue
                staging.discard_leftovers(directory, place.name)
                self._place = place
                try:
                    yield
                finally:
                    self._place = None
                return
        raise OSError(errno.ENOENT, "its directory cannot be made")

    @contextlib.contextmanager
    def staged(self, data: bytes, access: Access) -> Iterator[str | None]:
        place = self._held()
        with contextlib.ExitStack() as stack:
            old = None
            with contextlib.suppress(FileNotFoundError):
                old = stack.enter_context(_opened(place, os.O_RDONLY))
            name = staging.name_for(place.name)
            try:
                stack.enter_context(staging.staged(place.descriptor, name, [data], access, old))
            except OSError:
                if not _is_mounted(place):
                    raise
                # A container often has a writable file mounted into a read-only directory.
                import tempfile

                folder = stack.enter_context(tempfile.TemporaryDirectory())
                place = stack.enter_context(contextlib.closing(directories.Place(os.path.join(folder, name))))
                stack.enter_context(staging.staged(place.descriptor, name, [data], access))
            yield os.path.join(os.getcwd() if not place.folder.startswith("/") else "", place.path_of(name))

    def trial(self, staged: str | None, data: bytes, access: Access) -> ContextManager[Trial]:
        from .validation import LocalTrial

        return contextlib.nullcontext(LocalTrial(str(staged)))

    def write(self, data: bytes, access: Access) -> None:
        place = self._held()
        try:
            staging.publish(place.descriptor, staging.name_for(place.name), place.name)
        except OSError as error:
            if error.errno != errno.EBUSY and not _is_mounted(place):
                raise
            _overwrite(place, data, access)

    def set_access(self, access: Access) -> None:
        place = self._held()
        with _opened(place, os.O_RDONLY) as descriptor:
            if os.fstat(descriptor).st_nlink > 1 and not _is_mounted(place):
                # Its other name may be a file that we were not asked to give away.
                self._copy(descriptor, place.name, access)
            else:
                attributes.narrow(descriptor, access)
                attributes.set_mode(descriptor, access.mode)
                os.fsync(descriptor)

    def remove(self) -> None:
        place = self._held()
        os.unlink(place.name, dir_fd=place.descriptor)
        directories.sync(place.descriptor)

    def back_up(self) -> str:
        place, now = self._held(), time.time()
        stamp = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}.{int(now % 1 * 1e6):06}Z"
        name = f"{staging.shortened(place.name)}.{stamp}~"
        status = os.lstat(place.name, dir_fd=place.descriptor)
        if stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(place.name, dir_fd=place.descriptor), name, dir_fd=place.descriptor)
        else:
            with _opened(place, os.O_RDONLY) as old:
                status = os.fstat(old)
                self._copy(old, name, Access(status.st_mode & 0o777, status.st_uid, status.st_gid))
        return place.path_of(name)

    def _id(self, account: str | int | None, kind: str, look_up: Callable[[str], Sequence[Any]]) -> int | None:
        try:
            return look_up(account)[2] if isinstance(account, str) else account
        except KeyError:
            raise RenderError(f"cannot write {self.name}: there is no {kind} {account}") from None

    def _copy(self, old: int, name: str, access: Access) -> None:
        place = self._held()
        chunks = iter(lambda: os.read(old, 1 << 20), b"")
        with staging.staged(place.descriptor, staging.names_for(place.name)[1], chunks, access, old) as staged:
            staging.publish(place.descriptor, staged, name)

    def _read(self, place: directories.Place) -> Existing:
        # Merely opening a device can set it off.
        status = os.lstat(place.name, dir_fd=place.descriptor)
        if stat.S_ISLNK(status.st_mode) and not self._follow:
            return Existing(b"", 0o777, status.st_uid, status.st_gid)
        _require_file(status)
        descriptor = os.open(place.name, os.O_RDONLY | _CAREFULLY, dir_fd=place.descriptor)
        try:
            status = os.fstat(descriptor)
            _require_file(status)
            data = b""
            while len(data) <= MAX_BYTES and (more := os.read(descriptor, min(status.st_size, MAX_BYTES) + 4096)):
                data += more
        finally:
            os.close(descriptor)
        return Existing(data, stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)

    def _held(self) -> directories.Place:
        assert self._place, "the lock is not held"
        return self._place


def _is_file_name(path: str) -> bool:
    try:
        return b"\0" not in os.fsencode(path) and path.rpartition("/")[2] not in ("", ".", "..")
    except UnicodeEncodeError:
        return False


def _same_directory(descriptor: int, path: str) -> bool:
    """Some file systems count no links to any directory."""
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path or "."))
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def _opened(place: directories.Place, flags: int) -> Iterator[int]:
    descriptor = os.open(place.name, flags | _CAREFULLY, dir_fd=place.descriptor)
    try:
        _require_file(os.fstat(descriptor))
        yield descriptor
    finally:
        os.close(descriptor)


def _require_file(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is a directory" if stat.S_ISDIR(status.st_mode) else "it is not a regular file")


def _is_mounted(place: directories.Place) -> bool:
    def mount_of(descriptor: int) -> list[bytes]:
        with open(f"/proc/self/fdinfo/{descriptor}", "rb") as information:
            return re.findall(rb"mnt_id:\s*(\d+)", information.read())

    try:
        with _opened(place, os.O_RDONLY) as descriptor:
            return mount_of(descriptor) != mount_of(place.descriptor)
    except OSError:
        return False


def _overwrite(place: directories.Place, data: bytes, access: Access) -> None:
    """A mount point cannot be replaced. The room is taken first, so that a full disk leaves the old content."""
    with _opened(place, os.O_RDWR) as descriptor, open(descriptor, "r+b", closefd=False) as file:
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
