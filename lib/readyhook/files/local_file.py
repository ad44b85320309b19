"""After any crash, or with a full disk, a reader sees the old file or the new one.

The new content is staged beside the file as `.NAME.HASH.readyhook.tmp`, synced, and renamed into place. The next render
of that file removes a leftover. Missing directories are made.

- **Other writers** take turns under a lock on the directory, so merges lose nothing. On a network share the lock may
  not reach other hosts, but the file is still whole.
- **Access.** The staged file has its owner, mode and ACL before it has content. An existing file's ACL, SELinux label
  and `user.*` attributes are kept. A backup has no right that the old file or the new one lacks.
- **Links** are followed, but a removal takes the link itself. Root refuses a link that another user could have planted
  or renamed. A user's link to a directory of their own, such as `current`, is followed.
- **Hard links** keep the old content. So does a container that has the file bind-mounted, until it is recreated.
- **A file that is itself a mount point** is overwritten in place. A crash, or a reader at that moment, can meet a mix
  of old and new. A full disk leaves the old content, unless the file system copies on write.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import grp
import os
import pwd
import stat
import time
from typing import Any, Callable, ContextManager, Iterator, Sequence

from ..errors import RenderError
from ..formats.values import printable
from ..running import locks
from ..textfiles import MAX_BYTES
from . import attributes, directories, staging
from .destination import Access, Destination, Existing, Trial
from .local_system import LOCAL

LOCK_SECONDS = 300
_TRIES = 100


class LocalFile(Destination):
    system = LOCAL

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

    def unfollowed(self) -> Destination:
        return LocalFile(self.name, follow=False) if self._follow else self

    def usual_mode(self) -> int:
        # Python can read the umask only by setting it, which other threads would see.
        with contextlib.suppress(OSError), open("/proc/self/status", "rb") as status:
            for line in status:
                if line.startswith(b"Umask:"):
                    return 0o666 & ~int(line.split()[1], 8)
        umask = os.umask(0o077)
        os.umask(umask)
        return 0o666 & ~umask

    def real_path(self) -> str:
        folder, name = os.path.split(self.name)
        return os.path.realpath(self.name) if self._follow else os.path.join(os.path.realpath(folder), name)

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
            labels = None
            with contextlib.suppress(FileNotFoundError), staging.opened_file(place, os.O_RDONLY) as old:
                labels = attributes.inheritable(old)
            name = staging.name_for(place.name)
            try:
                stack.enter_context(staging.staged(place.descriptor, name, [data], access, labels))
            except OSError:
                if not staging.is_mounted(place):
                    raise
                # A container often has a writable file mounted into a read-only directory.
                import tempfile

                folder = stack.enter_context(tempfile.TemporaryDirectory())
                place = stack.enter_context(contextlib.closing(directories.Place(os.path.join(folder, name))))
                stack.enter_context(staging.staged(place.descriptor, name, [data], access))
            yield os.path.join(os.getcwd() if not place.folder.startswith("/") else "", place.path_of(name))

    def trial(self, staged: str | None, data: bytes, access: Access) -> ContextManager[Trial]:
        return contextlib.nullcontext(Trial(str(staged), LOCAL, functools.partial(_linked_elsewhere, str(staged))))

    def write(self, data: bytes, access: Access) -> None:
        place = self._held()
        try:
            staging.publish(place.descriptor, staging.name_for(place.name), place.name)
        except OSError as error:
            if error.errno != errno.EBUSY and not staging.is_mounted(place):
                raise
            staging.overwrite(place, data, access)

    def set_access(self, access: Access) -> None:
        place = self._held()
        with staging.opened_file(place, os.O_RDONLY) as descriptor:
            if os.fstat(descriptor).st_nlink > 1 and not staging.is_mounted(place):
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

    def back_up(self, access: Access) -> str:
        place, now = self._held(), time.time()
        stamp = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}.{int(now % 1 * 1e6):06}Z"
        name = f"{staging.shortened(place.name)}.{stamp}~"
        status = os.lstat(place.name, dir_fd=place.descriptor)
        if stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(place.name, dir_fd=place.descriptor), name, dir_fd=place.descriptor)
        else:
            with staging.opened_file(place, os.O_RDONLY) as old:
                self._copy(old, name, access._replace(mode=os.fstat(old).st_mode & access.mode & 0o777))
        return place.path_of(name)

    def _id(self, account: str | int | None, kind: str, look_up: Callable[[str], Sequence[Any]]) -> int | None:
        try:
            return look_up(account)[2] if isinstance(account, str) else account
        except KeyError:
            raise RenderError(f"cannot write {self.name}: there is no {kind} {account}") from None

    def _copy(self, old: int, name: str, access: Access) -> None:
        place = self._held()
        chunks = iter(lambda: os.read(old, 1 << 20), b"")
        labels = attributes.inheritable(old)
        with staging.staged(place.descriptor, staging.names_for(place.name)[1], chunks, access, labels) as staged:
            staging.publish(place.descriptor, staged, name)

    def _read(self, place: directories.Place) -> Existing:
        # Merely opening a device can set it off.
        status = os.lstat(place.name, dir_fd=place.descriptor)
        if stat.S_ISLNK(status.st_mode) and not self._follow:
            return Existing(b"", 0o777, status.st_uid, status.st_gid)
        staging.require_file(status)
        descriptor = os.open(place.name, os.O_RDONLY | staging.CAREFULLY, dir_fd=place.descriptor)
        try:
            status = os.fstat(descriptor)
            staging.require_file(status)
            data = b""
            while len(data) <= MAX_BYTES and (more := os.read(descriptor, min(status.st_size, MAX_BYTES) + 4096)):
                data += more
        finally:
            os.close(descriptor)
        return Existing(data, stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)

    def _held(self) -> directories.Place:
        assert self._place, "the lock is not held"
        return self._place


@contextlib.contextmanager
def _linked_elsewhere(path: str, names: Sequence[str]) -> Iterator[str]:
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            os.symlink(path, os.path.join(folder, name))
        yield folder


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
