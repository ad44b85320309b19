"""A release, in the terms of `changes/`: its files, and as files of another kind its images and its call.

So one store keeps them all, and one way back puts them in place again, however often it is killed.
"""

from __future__ import annotations

import abc
import contextlib
import json
import os
import re
import time
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from .. import textfiles
from ..attempts.outcome import NotYet
from ..changes import snapshots
from ..changes.snapshots import Root, Snapshot
from ..docker import compose_files
from ..docker.compose_project import Project, label, unescaped
from ..docker.containers import Container, Ending, all_of
from ..docker.engine import Engine
from ..errors import UsageError
from ..files.local_system import LocalSystem
from ..files.systems import FILE, FOLDER, Entry, FileSystem, Found
from ..running.processes import CannotRun, Finished
from . import anonymous_volumes, folders, mounts
from .operation import Operation

# The names of the systems, and of the only path in two of them.
IMAGES, CALL, FACTS = "images", "call", "facts"
# Containers mount these to follow the machine, so no release answers for them.
_OF_THE_MACHINE = re.compile(
    r"/etc/[^/]+|/(etc/(ssl|pki|letsencrypt|ssh)|usr/(bin|sbin|lib|lib64|share)|bin|lib|run|var/log)/.*"
)


class Call(NamedTuple):
    """What the caller gave, besides the files' content."""

    paths: Sequence[str]
    project_name: str | None
    env_files: Sequence[str]
    # Those of the process that the files may use; None for one that is not set.
    variables: Mapping[str, str | None]


class Facts(NamedTuple):
    """What else the way back needs to know of the last good release."""

    time: float
    # The services that had containers, those of them that the call was for, and the one-shots that were done.
    services: Sequence[str]
    active: Sequence[str]
    done: Sequence[str]
    # For each folder, the paths in it that containers write to; for each writable file, its mark.
    folders: Mapping[str, Sequence[str]]
    writable: Mapping[str, list[Any]]
    # Each has the fields of a `Holder`.
    holders: Sequence[Sequence[Any]] = ()


class Files(LocalSystem):
    """This machine's, without the logs and the data that lie among them."""

    def __init__(self, written: Mapping[str, Sequence[str]]) -> None:
        self._written = written

    def walk(self, root: str) -> Iterator[Found]:
        for found in super().walk(root) if root in self._written and not os.path.islink(root) else self.find(root):
            if found.path == root or not folders.is_left_out(os.path.relpath(found.path, root), self._written[root]):
                yield found


class _Values(FileSystem):
    """Each path is a file that holds one value."""

    @abc.abstractmethod
    def read(self, path: str) -> bytes | None:
        """None if there is no such value."""

    def find(self, path: str) -> Iterator[Found]:
        value = self.read(path)
        if value is not None:
            yield Found(path, Entry(FILE), len(value), read=lambda: value)

    def walk(self, root: str) -> Iterator[Found]:
        return self.find(root)

    def remove(self, path: str, kind: str) -> None:
        """A release has each of its values, so there is none to remove."""

    def run(self, command: Sequence[str], seconds: float) -> Finished:
        raise CannotRun(f"nothing runs among the {self.name}")


class Note(_Values):
    """One value that lives in this process."""

    def __init__(self, name: str, value: object) -> None:
        self.name, self.data = name, json.dumps(value, sort_keys=True).encode()

    def read(self, path: str) -> bytes:
        return self.data

    def put(self, path: str, entry: Entry, data: bytes) -> None:
        self.data = data

    def title(self, path: str) -> str:
        return "the options and variables of the call"


class Tags(_Values):
    """The engine's names of images, each of which holds an ID."""

    name = IMAGES

    def __init__(self, operation: Operation, project: str) -> None:
        self._operation, self._project = operation, project

    def read(self, path: str) -> bytes | None:
        with _as_os_error():
            image = self._operation.engine.inspect("images", path)
        return image["Id"].encode() if image else None

    def put(self, path: str, entry: Entry, data: bytes) -> None:
        self.hold(path, "readyhook-rejected")
        with _as_os_error():
            _tag(self._operation.engine, data.decode(), path)

    def hold(self, path: str, repository: str, image: bytes | None = None) -> None:
        """Give an image, by default the present one, a name of ours. One without a name may be removed at any time."""
        image = image or self.read(path)
        if image:
            with _as_os_error():
                tag = re.sub(r"[^\w.-]", "-", f"{self._project}.{path}")[-128:].lstrip(".-")
                _tag(self._operation.engine, image.decode(), f"{repository}:{tag}")

    def title(self, path: str) -> str:
        return f"the image {path}"


def call_of(operation: Operation, names: Sequence[str]) -> Call:
    paths, project_name, _, env_files = operation.named
    return Call(list(paths), project_name, list(env_files), {name: os.environ.get(name) for name in names})


def take(operation: Operation, project: Project) -> Snapshot:
    """Return the release whose containers have just been started. Raises UsageError past a limit, and WriteError."""
    engine, active = operation.engine, sorted(project.services)
    others = {label(each, "service") for each in project.summaries(engine)}.difference(active)
    if others:
        # A call for some services or profiles still answers for files that all of them share.
        wanted = [*active, *others.intersection(operation.services_of_all_profiles())]
        project = Project(project.source, operation.compose.files(operation.scope, wanted), wanted)
    found = project.containers(engine)
    read = compose_files.all_read(project.source, lambda text: _interpolated(operation, text))
    paths, writable = set(read), {}
    written: dict[str, list[str]] = {}
    for service in project.services.values():
        for file in mounts.of(project, service):
            if not _is_the_machines(file.path, project):
                paths.add(file.path)
                writable.update({file.path: file.mark(snapshots.digest)} if file.is_writable else {})
        for folder in (each for each in folders.of(project, service, snapshots.digest) if each.is_compared):
            paths.add(folder.path)
            written[folder.place] = sorted({*written.get(folder.place, ()), *(folder.written or ())})
    paths -= {path for path in writable if mounts.MountedFile(path, True, os.stat(path)).is_data}
    done = [name for name, listed in found.items() if name in project.one_shots or has_run(engine, listed)]
    holders = anonymous_volumes.holders(all_of(found))
    facts = Facts(time.time(), sorted(project.services), active, done, written, writable, holders)
    files, tags = Files(written), Tags(operation, project.name)
    images = {each.image_name for each in all_of(found)}
    roots = [
        *(Root(files, path) for path in sorted({step for path in paths for step in _route(path)})),
        *(Root(tags, name) for name in sorted(images) if "sha256:" not in name),
        Root(Note(CALL, call_of(operation, _variables(project, read))), CALL),
        Root(Note(FACTS, facts), FACTS),
    ]
    snapshot = snapshots.take(roots)
    # The engine makes a folder where a mounted file is missing, and no rollback may empty one.
    for (system, root), tree in list(snapshot.trees.items()):
        if root in tree and tree[root].kind == FOLDER and root not in written:
            del snapshot.trees[system, root]
    return snapshot


def has_run(engine: Engine, containers: Sequence[Container]) -> bool:
    """Whether they are those of a one-shot that is done."""
    return any(
        each.is_stand_in or (each.status == "exited" and each.ending(engine) is Ending.DONE) for each in containers
    )


def _is_the_machines(path: str, project: Project) -> bool:
    return bool(_OF_THE_MACHINE.fullmatch(path)) and not snapshots.is_within(path, project.source.folder)


def _route(path: str) -> Iterator[str]:
    """Each link on the way to a path, and where that ends. So a link such as `current` is itself put back."""
    parts = os.path.normpath(path).split("/")
    for end in range(1, len(parts)):
        step = os.path.join(os.path.realpath("/".join(parts[:end]) or "/"), parts[end])
        if os.path.islink(step):
            yield step
    yield os.path.realpath(path)


def _variables(project: Project, files: Sequence[str]) -> list[str]:
    """The names that may get their value from the process."""
    names = {name for service in project.services.values() for name in service.environment}
    names.update(
        each.definition.get("environment", "")
        for name in project.services.values()
        for each in mounts.grants(project, name)
    )
    for file in filter(os.path.isfile, files):
        with contextlib.suppress(UsageError):
            names.update(re.findall(r"\$\{?(\w+)", textfiles.read_text(file).replace("$$", "")))
    # These say how Compose is run, and where.
    own = re.compile(r"|PATH|HOME|DOCKER_\w+")
    return sorted(name for name in {*names, "COMPOSE_PROJECT_NAME"} if not own.fullmatch(name))


def _interpolated(operation: Operation, text: str) -> str:
    if "$" not in text:
        return text
    model = operation.compose.model(operation.scope, override={"x-readyhook": text})
    return str(unescaped(model.get("x-readyhook", text)))


def _tag(engine: Engine, image: str, name: str) -> None:
    repository, tag = name.rsplit(":", 1) if ":" in name.rpartition("/")[2] else (name, "latest")
    if engine.request("POST", f"/images/{image}/tag", repo=repository, tag=tag) is None:
        raise NotYet("the engine no longer has it")


@contextlib.contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except NotYet as error:
        raise OSError(error.outcome.reason) from None
