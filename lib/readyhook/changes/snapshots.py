"""The watched files at one moment, and how two such moments differ."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from typing import Dict, Iterator, NamedTuple, Sequence, Tuple

from ..errors import UsageError, WriteError
from ..files.systems import FILE, FOLDER, Entry, FileSystem, Found

MAX_ENTRIES = 10_000
MAX_BYTES = 64 * 1024 * 1024

# A file system's name, and a path in it.
Place = Tuple[str, str]
# For each root, the entry of each path.
Trees = Dict[Place, Dict[str, Entry]]


class Root(NamedTuple):
    system: FileSystem
    path: str


class Snapshot(NamedTuple):
    trees: Trees
    # The bytes of its files, by their digest.
    data: dict[str, bytes]
    # When each path last changed, by `time.time`.
    times: dict[Place, float]

    @property
    def digest(self) -> str:
        """Of all that a service can read in them."""
        return digest(json.dumps(sorted((root, _contents(tree)) for root, tree in self.trees.items())).encode())

    @property
    def last_change(self) -> float:
        return max(self.times.values(), default=float("inf"))

    def differences(self, old: Trees) -> list[Place]:
        """The files and links whose content differs. Under a root that `old` lacks, that is all of them."""
        found: set[Place] = set()
        for root, tree in self.trees.items():
            unshared = set(_contents(tree)) ^ set(_contents(old.get(root, {})))
            found.update((root[0], path) for path, *_ in unshared)
        return sorted(found)


def take(roots: Sequence[Root], *, leaving_out: str = "") -> Snapshot:
    """`leaving_out` is a folder of this machine. Raises UsageError past a limit, and WriteError."""
    snapshot, size = Snapshot({}, {}, {}), 0
    for system, root in roots:
        tree = snapshot.trees[system.name, root] = {}
        with _reading(system, root):
            for found in system.walk(root):
                if leaving_out and not system.name and is_within(found.path, leaving_out):
                    continue
                size += found.size
                if size > MAX_BYTES or len(snapshot.times) >= MAX_ENTRIES:
                    limit = f"{MAX_BYTES >> 20} MiB" if size > MAX_BYTES else f"{MAX_ENTRIES:,} files"
                    where = system.title(found.path)
                    raise UsageError(
                        f"watch takes at most {limit}, and passes that at {where}; name settings, not data"
                    )
                tree[found.path] = _with_digests(found, snapshot.data)
                snapshot.times[system.name, found.path] = found.changed
            # Only its folder shows when it went.
            for found in () if tree else system.find(os.path.dirname(root)):
                snapshot.times[system.name, root] = found.changed
    return snapshot


def of_one(system: FileSystem, path: str) -> tuple[Entry | None, dict[str, bytes]]:
    """What is at a path, and its bytes by their digest, unless it is past the limit. Raises WriteError."""
    data: dict[str, bytes] = {}
    with _reading(system, path):
        for found in system.find(path):
            is_read = found.entry.kind == FILE and found.size <= MAX_BYTES
            return _with_digests(found, data) if is_read else found.entry, data
    return None, data


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def is_within(path: str, folder: str) -> bool:
    return f"{os.path.normpath(path)}/".startswith(os.path.join(folder, ""))


def _with_digests(found: Found, kept: dict[str, bytes]) -> Entry:
    if not found.read:
        return found.entry
    data = found.read()
    if found.entry.kind != FILE:
        return found.entry._replace(behind=digest(data))
    key = digest(data)
    kept[key] = data
    return found.entry._replace(content=key)


def _contents(tree: dict[str, Entry]) -> list[tuple[str, str, str, str]]:
    return sorted((path, each.kind, each.content, each.behind) for path, each in tree.items() if each.kind != FOLDER)


@contextlib.contextmanager
def _reading(system: FileSystem, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        named = error.filename if str(error.filename).startswith("/") else path
        raise WriteError(f"cannot read {system.title(named)}: {error.strerror or error}") from None
