"""A container is replaced when a config file or folder that it mounts has changed.

Mounted files, `configs` and `secrets` are compared by content. Above 16 MiB, or if they cannot be read, size and time
count instead. Mount config files with `:ro`. A writable file that changed in place is taken for the container's own
work if it only grew, is binary, is larger than 1 MiB, or changed under a container that has since exited. A file that
was replaced, as Ansible and Readyhook do it, always counts.

A read-only folder within the project's folder is compared too, up to 1,000 entries and 16 MiB. These are left out:

- logs: a mounted folder named `log`, any named `logs`, and files such as `a.log`, `access_log` and `a.log.1.gz`;
- `.git`, sockets and pipes;
- what a service mounts writable, unless that is a known one-shot which the reader depends on.

Any other folder is data. It counts only if it was replaced, or if a link to it now leads elsewhere.

For what a service reloads by itself, give it the label `readyhook.ignore-mounts`. Its value is the paths in the
container, with commas between them, or `*`.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import stat
import struct
from typing import Any, Callable, Iterator, NamedTuple

from .. import textfiles
from ..docker.compose_project import Project, Service
from ..docker.containers import Container

# On a service: the paths in its container, with commas between them, whose mounts do not count; or "*" for all.
IGNORE_LABEL = "readyhook.ignore-mounts"
# The kernel's files change all the time, and mean nothing by it.
_VIRTUAL = ("/proc/", "/sys/", "/dev/")
_MAX_WRITABLE_BYTES = 1024 * 1024
# FS_IOC_GETVERSION, which tells apart the files that have had one inode number.
_GET_GENERATION = 0x80007601 | struct.calcsize("l") << 16

Digest = Callable[[bytes], str]


class Grant(NamedTuple):
    """One of the "configs" or "secrets" that a service is given."""

    section: str
    key: str
    target: str
    definition: dict[str, Any]


class Mount(NamedTuple):
    """A path of the host, and where a container has it."""

    path: str
    writable: bool
    target: str

    @property
    def exists(self) -> bool:
        return os.path.exists(self.path)


class MountedFile:
    """A regular file on the host, as it was when this was made."""

    def __init__(self, path: str, writable: bool, status: os.stat_result) -> None:
        self.path = path
        self.is_writable = writable
        self._status = status
        self._content: bytes | None = None
        self._generation = generation(path) if writable else ""
        # Only the engine, which runs as root, may be able to read it.
        with contextlib.suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            self._content = file.read(textfiles.MAX_BYTES) if status.st_size <= textfiles.MAX_BYTES else None

    def mark(self, digest: Digest) -> list[Any]:
        """What `changed_since` needs later. Only of a writable file does it tell the size, since others are secrets."""
        place = [self._status.st_ino, self._status.st_size, self._generation] if self.is_writable else []
        return [self._digest(self._content, digest), *place]

    def changed_since(self, mark: list[Any] | None, container: Container, digest: Digest) -> bool:
        """Compare with the mark that it had when the container was made, or without one go by the clock."""
        if mark is None:
            return not self.is_data and self._status.st_ctime > max(container.created, container.started)
        if mark[0] == self._digest(self._content, digest):
            return False
        return not (
            self._is_in_place(mark) and (self.is_data or self._is_work_of(container) or self._only_grew(mark, digest))
        )

    def may_have_been_put_back(self, mark: list[Any], container: Container) -> bool:
        """A later start than the first may have read other content than the mark's."""
        restarted = container.is_up and container.finished > 0
        return restarted and self._status.st_ctime > container.started and not self._is_in_place(mark)

    def holds_work(self, mark: list[Any], digest: Digest, since: float) -> bool:
        """Whether a container may be what has changed it since the mark, as it is for any write after `since`."""
        is_work = self.is_data or self._status.st_mtime > since or self._only_grew(mark, digest)
        return self._is_in_place(mark) and is_work

    def _is_in_place(self, mark: list[Any]) -> bool:
        # A container can write only in place, so a file with another inode was replaced from outside.
        return self.is_writable and mark[1:2] == [self._status.st_ino] and mark[3:4] in ([], [self._generation])

    @property
    def is_data(self) -> bool:
        return self.is_writable and (self._status.st_size > _MAX_WRITABLE_BYTES or b"\0" in (self._content or b""))

    def _is_work_of(self, container: Container) -> bool:
        # From its creation, not its start: the engine notes the start only once the process is already running.
        return container.status == "exited" and container.created <= self._status.st_mtime <= container.finished

    def _only_grew(self, mark: list[Any], digest: Digest) -> bool:
        return self._content is not None and mark[0] == self._digest(self._content[: mark[2]], digest)

    def _digest(self, content: bytes | None, digest: Digest) -> str:
        if content is None:
            content = b"%d %d" % (self._status.st_size, self._status.st_mtime_ns)
        return digest(os.fsencode(self.path) + b"\0" + content)


def of(project: Project, service: Service) -> list[MountedFile]:
    files: dict[str, MountedFile] = {}
    for path, writable, _ in watched(project, service):
        with contextlib.suppress(OSError):
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode):
                files[path] = MountedFile(path, writable, status)
    return list(files.values())


def watched(project: Project, service: Service) -> list[Mount]:
    """Those whose changes may count. Of two of one path, the writable one comes last."""
    listed = str((service.definition.get("labels") or {}).get(IGNORE_LABEL) or "").split(",")
    ignored = {os.path.normpath(each.strip()) for each in listed}
    return [
        each
        for each in sorted(sources(project, service))
        if not f"{each.path}/".startswith(_VIRTUAL) and ignored.isdisjoint(["*", each.target])
    ]


def generation(path: str) -> str:
    """It is "" where the file system keeps none."""
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return fcntl.ioctl(descriptor, _GET_GENERATION, bytes(8)).hex()
        finally:
            os.close(descriptor)
    return ""


def volumes(service: Service) -> Iterator[dict[str, Any]]:
    """Each of its volumes in the long form, which release 1 of Compose does not convert them to."""
    for volume in service.definition.get("volumes") or ():
        if isinstance(volume, dict):
            yield volume
        elif ":" in volume:
            source, target, *modes = volume.replace(",", ":").split(":")
            kind = "bind" if os.path.isabs(source) else "volume"
            yield {"type": kind, "source": source, "target": target, "read_only": "ro" in modes}


def grants(project: Project, service: Service) -> Iterator[Grant]:
    for section, folder in ("configs", "/"), ("secrets", "/run/secrets"):
        for entry in service.definition.get(section) or ():
            key, target = (entry["source"], entry.get("target")) if isinstance(entry, dict) else (entry, None)
            yield Grant(section, key, os.path.join(folder, target or key), project.declared(section, key))


def sources(project: Project, service: Service) -> Iterator[Mount]:
    folder = project.source.folder
    for volume in volumes(service):
        if volume.get("type") == "bind":
            target = os.path.normpath(volume["target"])
            yield Mount(os.path.join(folder, volume["source"]), not volume.get("read_only"), target)
    for grant in grants(project, service):
        if grant.definition.get("file"):
            yield Mount(os.path.join(folder, grant.definition["file"]), False, grant.target)
