"""A workload container's file system, through Pebble."""

from __future__ import annotations

import contextlib
import functools
import posixpath
from typing import ContextManager, Iterator, Sequence, cast

import ops

from .. import stand_in
from ..errors import WriteError
from ..files import staging
from ..files.destination import Access
from ..files.local_system import MAX_OUTPUT
from ..files.systems import FILE, FOLDER, LINK, Entry, FileSystem, Found
from ..running.processes import CannotRun, Finished
from . import pebble_api
from .pebble_files import ANY_OWNER, Files, staged_path

_KINDS = {ops.pebble.FileType.FILE: FILE, ops.pebble.FileType.DIRECTORY: FOLDER, ops.pebble.FileType.SYMLINK: LINK}


class ContainerSystem(FileSystem):
    """Pebble neither reads nor makes links, so those take `readlink` and `ln` in the container."""

    def __init__(self, container: ops.Container) -> None:
        self.name, self._container, self._files = container.name, container, Files(container)

    def find(self, path: str) -> Iterator[Found]:
        with self._asking("read", path):
            found = self._files.find(path)
            yield from [self._found(found)] if found else ()

    def walk(self, root: str) -> Iterator[Found]:
        for found in self.find(root):
            yield found
            yield from self._below(root) if found.entry.kind == FOLDER else ()

    def put(self, path: str, entry: Entry, data: bytes) -> None:
        with self._asking("write", path):
            if entry.kind == LINK:
                if not entry.content or self._tool("ln", "-sfn", "--", entry.content, path) is None:
                    raise WriteError(f"cannot make the link {self.title(path)}: that takes readlink and ln there")
            elif entry.kind == FOLDER and not self._files.find(path):
                self._container.make_dir(path, make_parents=True, permissions=entry.mode)
            elif entry.kind == FILE:
                scratch, wanted = staged_path(path), Access(entry.mode, entry.uid, entry.gid)
                self._container.make_dir(posixpath.dirname(path), make_parents=True)
                try:
                    access = self._files.accepted(scratch, wanted, ANY_OWNER)
                finally:
                    self._files.discard(scratch)
                self._files.push(path, data, access)

    def remove(self, path: str, kind: str) -> None:
        with self._asking("remove", path):
            self._container.remove_path(path)

    def run(self, command: Sequence[str], seconds: float) -> Finished:
        if stand_in.current:
            return cast(Finished, stand_in.current.run(command))
        with self._asking("run", command[0]):
            done = pebble_api.run(self._container, command, seconds)
        # What is cut off may be the start of a secret, without which the rest of its line would not be masked.
        long = len(done.stderr) > MAX_OUTPUT
        return done._replace(stderr=done.stderr[-MAX_OUTPUT:].partition(b"\n")[2]) if long else done

    def _below(self, folder: str) -> Iterator[Found]:
        with self._asking("read", folder):
            for each in sorted(self._files.listing(folder), key=lambda each: each.name):
                if each.type in _KINDS and not each.name.endswith(staging.SUFFIX):
                    yield self._found(each)
                    yield from self._below(each.path) if each.type is ops.pebble.FileType.DIRECTORY else ()

    def _found(self, info: ops.pebble.FileInfo) -> Found:
        kind = _KINDS.get(info.type, FILE)  # type: ignore[arg-type]
        if kind == LINK:
            link = Found(info.path, Entry(LINK, self._tool("readlink", "--", info.path) or ""))
            behind = self._files.find(info.path)
            is_a_file = behind and behind.type is ops.pebble.FileType.FILE
            return link._replace(read=functools.partial(self._pull, info.path)) if is_a_file else link
        entry = Entry(kind, "", info.permissions, info.user_id, info.group_id)
        read = functools.partial(self._pull, info.path) if kind == FILE else None
        return Found(info.path, entry, info.size or 0, read=read)

    def _pull(self, path: str) -> bytes:
        with self._asking("read", path):
            return self._files.pull(path)

    def _tool(self, *command: str) -> str | None:
        """What it prints, or None if it fails or the container lacks it."""
        with contextlib.suppress(CannotRun), self._asking("run", command[0]):
            return self._files.tool(*command)
        return None

    def _asking(self, verb: str, path: str) -> ContextManager[None]:
        return pebble_api.asking(f"{verb} {self.title(path)}")
