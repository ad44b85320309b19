"""The folders that a service mounts, and whether one has changed or been replaced under its container."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
from typing import Any, Callable, Iterable, Iterator, Sequence

from .. import textfiles
from ..changes.snapshots import is_within
from ..docker.compose_project import Project, Service
from ..docker.containers import Container
from . import mounts

# A folder that holds more is data.
MAX_ENTRIES = 1000
_LOG_FILE = r"[^/]*[._]log([.-][\d_.-]+)?(\.(gz|xz|bz2|zst))?"
# Logs, and what version control keeps for itself.
_NOT_CONFIG = re.compile(rf"(.*/)?(logs|\.git|{_LOG_FILE})(/.*)?", re.DOTALL)


class MountedFolder:
    """A folder of the host, or a path at which the engine will make one."""

    def __init__(self, project: Project, service: Service, mount: mounts.Mount, digest: Callable[[bytes], str]) -> None:
        self.path, self._target, self._digest = mount.path, mount.target, digest
        self.place = os.path.realpath(self.path)
        self._status = os.stat(self.place) if os.path.isdir(self.place) else None
        self._identity = [self._status.st_ino, mounts.generation(self.place)] if self._status else None
        home = project.source.folder
        is_own = is_within(self.path, home) or is_within(self.place, os.path.realpath(home))
        # The paths in it that containers write to, or None if its content is not compared at all.
        self.written: list[str] | None = None
        if is_own and not mount.writable and os.path.basename(self.path) not in ("log", "logs"):
            # What a one-shot writes before the service starts is its config.
            makers = project.one_shots.intersection(project.with_needs(service.needs))
            written = set(writable_places(project, project.services.keys() - makers))
            # To mount the project's whole folder says nothing of what is written in it.
            around = {path for path in written if path == self.place or not is_within(os.path.realpath(home), path)}
            if not any(is_within(self.place, path) for path in around):
                self.written = sorted(os.path.relpath(path, self.place) for path in written if self.holds(path))
        self._content = None if self.written is None else self._read(self.written)

    @property
    def is_compared(self) -> bool:
        return self._content is not None

    def holds(self, path: str) -> bool:
        return is_within(os.path.realpath(path), self.place)

    def counts(self, path: str) -> bool:
        """Whether a change to this file would be one to the folder."""
        name = os.path.relpath(os.path.realpath(path), self.place)
        return self.is_compared and self.holds(path) and not is_left_out(name, self.written or ())

    def mark(self) -> list[Any]:
        """What `difference` needs later."""
        return [self._identity, self._content, self.written]

    def was_replaced(self, mark: Sequence[Any], container: Container) -> bool:
        if not self._status:
            return bool(mark[0]) and container.is_up
        if not mark[0]:
            return self._is_not_the_one_in(container)
        # A later start has taken whatever folder was there, as after a reboot.
        return bool(mark[0] != self._identity) and (not container.finished or self._status.st_ctime > container.started)

    def changed_since(self, mark: Sequence[Any]) -> bool:
        if self.written is None or mark[2] is None:
            return False
        # A call for other services or profiles knows of other writers.
        return bool(mark[1] != (self._content if mark[2] == self.written else self._read(mark[2])))

    def changed_after(self, moment: float) -> bool:
        """For a container that has no mark. The time of a folder says nothing, since a new log moves it."""
        entries = self._entries(self.written or ()) if self.is_compared else None
        return any(status.st_ctime > moment for _, status in entries or () if not stat.S_ISDIR(status.st_mode))

    def _is_not_the_one_in(self, container: Container) -> bool:
        """The engine made the folder after the mark was taken. The kernel says what has become of that one."""
        with contextlib.suppress(OSError), open(f"/proc/{container.pid}/mountinfo", "rb") as file:
            for root, point in (map(_unescaped, line.split()[3:5]) for line in file):
                if point == self._target and container.is_up:
                    return root.endswith("//deleted") or os.path.basename(root) != os.path.basename(self.place)
        return False

    def _read(self, written: Sequence[str]) -> str | None:
        entries = self._entries(written)
        if entries is None:
            return None
        whole = hashlib.sha256()
        for name, status in entries:
            if not stat.S_ISDIR(status.st_mode):
                content = _content(os.path.join(self.place, name), status)
                whole.update(os.fsencode(name) + b"\0" + hashlib.sha256(content).digest())
        return self._digest(whole.digest())

    def _entries(self, written: Sequence[str]) -> list[tuple[str, os.stat_result]] | None:
        """Return None if there is too much. Links are not followed: in the container they lead elsewhere."""
        entries, folders, size = [], [""], 0
        for folder in folders:
            with contextlib.suppress(OSError), os.scandir(os.path.join(self.place, folder)) as listing:
                for entry in listing:
                    name = os.path.join(folder, entry.name)
                    is_listed = entry.is_symlink() or entry.is_dir() or entry.is_file()
                    if is_listed and not is_left_out(name, written):
                        status = entry.stat(follow_symlinks=False)
                        entries.append((name, status))
                        folders += [name] if stat.S_ISDIR(status.st_mode) else []
                        size += status.st_size if stat.S_ISREG(status.st_mode) else 0
                    if len(entries) > MAX_ENTRIES or size > textfiles.MAX_BYTES:
                        return None
        return sorted(entries)


def of(project: Project, service: Service, digest: Callable[[bytes], str]) -> list[MountedFolder]:
    listed = [each for each in mounts.watched(project, service) if os.path.isdir(each.path) or not each.exists]
    return list({each.path: MountedFolder(project, service, each, digest) for each in listed}.values())


def writable_places(project: Project, services: Iterable[str]) -> Iterator[str]:
    for service in map(project.services.__getitem__, services):
        yield from (os.path.realpath(each.path) for each in mounts.sources(project, service) if each.writable)


def is_left_out(name: str, written: Sequence[str]) -> bool:
    """Whether this path in a folder is a log or data."""
    return any(is_within(name, each) for each in written) or bool(_NOT_CONFIG.fullmatch(name))


def _content(path: str, status: os.stat_result) -> bytes:
    try:
        if stat.S_ISLNK(status.st_mode):
            return b"link " + os.fsencode(os.readlink(path))
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read(textfiles.MAX_BYTES)
    except OSError:
        # Only the engine, which runs as root, may be able to read it.
        return b"%d %d" % (status.st_size, status.st_mtime_ns)


def _unescaped(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda found: bytes([int(found[1], 8)]), field))
