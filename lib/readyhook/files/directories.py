"""Open, make, lock and sync directories by descriptor, so that no one can swap a path between a check and its use."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from typing import Iterator

# O_PATH needs no right to list the directory.
_STEP = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY
_MAX_LINKS = 40


class Place:
    """The directory that holds a file, with every link on the way checked and followed."""

    def __init__(self, path: str, *, follow: bool = True, make: bool = False, mode: int = 0o755) -> None:
        """Raises OSError, which is FileNotFoundError if a directory is missing and `make` is false."""
        self._made: list[tuple[int, str]] = []
        self._links = 0
        self._make, self._mode = make, mode
        self.folder = "/" if path.startswith("/") else ""  # for messages and for other programs
        self.descriptor = os.open(self.folder or ".", _STEP)
        try:
            self.name = self._walk(path, follow)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Directories that were made and have stayed empty go again, so that a refused write leaves nothing."""
        os.close(self.descriptor)
        for parent, name in reversed(self._made):
            with contextlib.suppress(OSError):
                os.rmdir(name, dir_fd=parent)
        self.keep()

    def keep(self, owner: tuple[int, int] | None = None) -> None:
        """Let the directories that were made stay, and give them to that user and group."""
        while self._made:
            parent, name = self._made.pop()
            try:
                if owner:
                    made = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
                    os.fchown(made, *owner)
                    os.close(made)
            finally:
                os.close(parent)

    def path_of(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _walk(self, path: str, follow: bool) -> str:
        while True:
            *steps, name = path.split("/")
            self._descend(steps)
            if name in ("", ".", ".."):
                raise OSError(errno.EISDIR, "it is a directory")
            link = self._link(name) if follow else None
            if link is None:
                return name
            path, status = link
            if _is_foreign(status, os.fstat(self.descriptor)) or _is_shared_with_root(os.fstat(self.descriptor)):
                raise _planted(self.path_of(name))

    def _descend(self, steps: list[str]) -> None:
        if steps and not steps[0] and self.folder != "/":
            self._enter("/", os.open("/", _STEP))
        for step in steps:
            if step in ("", "."):
                continue
            try:
                self._enter(step, os.open(step, _STEP | os.O_NOFOLLOW, dir_fd=self.descriptor))
            except FileNotFoundError:
                if not self._make:
                    raise
                self._make_directory(step)
            except OSError:
                link = self._link(step)
                if link is None:
                    raise
                self._cross(step, *link)

    def _make_directory(self, name: str) -> None:
        with contextlib.suppress(FileExistsError):
            os.mkdir(name, self._mode, dir_fd=self.descriptor)
            self._made.append((os.dup(self.descriptor), name))
        sync(self.descriptor)
        self._enter(name, os.open(name, _STEP | os.O_NOFOLLOW, dir_fd=self.descriptor))

    def _cross(self, name: str, target: str, status: os.stat_result) -> None:
        shown, foreign = self.path_of(name), _is_foreign(status, os.fstat(self.descriptor))
        if os.path.isdir("/proc/self") and status.st_dev == os.stat("/proc/self").st_dev:
            # Only the kernel can follow /proc/PID/root, which reads as "/".
            self._enter(name, os.open(name, _STEP, dir_fd=self.descriptor))
            return
        make, self._make = self._make, self._make and not foreign
        try:
            self._descend(target.split("/"))
        except FileNotFoundError:
            if foreign:
                raise _planted(shown) from None
            raise
        self._make = make
        # A user's link to a directory of their own, such as `current`, gives them nothing that they lack.
        if foreign and os.fstat(self.descriptor).st_uid != status.st_uid:
            raise _planted(shown)

    def _enter(self, step: str, descriptor: int) -> None:
        os.close(self.descriptor)
        self.descriptor = descriptor
        self.folder = "/" if step == "/" else f"{self.folder}{step}/"

    def _link(self, name: str) -> tuple[str, os.stat_result] | None:
        try:
            status = os.lstat(name, dir_fd=self.descriptor)
        except FileNotFoundError:
            return None
        if not stat.S_ISLNK(status.st_mode):
            return None
        self._links += 1
        if self._links > _MAX_LINKS:
            raise OSError(errno.ELOOP, "its links form a loop")
        target = os.readlink(name, dir_fd=self.descriptor)
        again = os.lstat(name, dir_fd=self.descriptor)
        if (again.st_ino, again.st_ctime_ns) != (status.st_ino, status.st_ctime_ns):
            return self._link(name)  # it was swapped while we read it
        return target, status


def _is_foreign(link: os.stat_result, directory: os.stat_result) -> bool:
    """Root trusts only its own links. Other users distrust a stranger's where anyone may write, as Linux does."""
    user = os.geteuid()
    return link.st_uid not in (0, user) and (user == 0 or bool(directory.st_mode & stat.S_IWOTH))


def _is_shared_with_root(directory: os.stat_result) -> bool:
    """Whether we are root, and another user could rename one of root's own links here."""
    writable = directory.st_mode & (stat.S_IWOTH | (stat.S_IWGRP if directory.st_gid else 0))
    return os.geteuid() == 0 and bool(directory.st_uid or (writable and not directory.st_mode & stat.S_ISVTX))


def _planted(link: str) -> OSError:
    return OSError(errno.EPERM, f"another user could have planted the link {link}; remove it, or name its target")


@contextlib.contextmanager
def opened(directory: int) -> Iterator[int]:
    """A descriptor that can be listed, locked and synced."""
    descriptor = os.open(".", os.O_RDONLY | os.O_DIRECTORY, dir_fd=directory)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync(directory: int) -> None:
    with opened(directory) as descriptor:
        try:
            os.fsync(descriptor)
        except OSError as error:
            # Some network file systems cannot sync a directory.
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
