"""A file in a workload container, as a destination for the renderers."""

from __future__ import annotations

import contextlib
import functools
import os
import posixpath
from typing import Iterator

import ops

from ..errors import RenderError, WriteError
from ..files.destination import Access, Destination, Existing, Trial
from ..running.processes import CannotRun
from . import pebble_api
from .container_system import ContainerSystem
from .pebble_files import ANY_OWNER, SPECIAL, Files, staged_path


def in_container(container: ops.Container, path: str | os.PathLike[str]) -> Destination:
    """Return what stands for a file of a workload container in each render function, in `remove` and in `watch`.

        readyhook.render_env(in_container(container, "/etc/app/app.env"), variables, restarts="app")

    A `ContainerPath` of charmlibs' pathops does the same. Pebble does the writing, so these differ from a local file:

    - `validate` runs in the container, as Pebble's user and in `/`. `backup` is refused.
    - A write replaces a link instead of following it, and writers do not take turns.
    - A Pebble that is not root cannot keep another user's ownership, so the file becomes its own. If `owner` or `group`
      asks otherwise, that is a `WriteError`, as is a Pebble that does not answer.
    - A new file whose `owner` is a name gets that user's group.
    - Pebble 1.32 writes no file with a `*` in its name.
    - Set-id bits need `stat`, `chmod` and `mv` in the container. Without `stat` they cannot be seen, and a write drops
      them.
    """
    return _ContainerFile(container, path)


class _ContainerFile(Destination):
    def __init__(self, container: ops.Container, path: object, *, follow: bool = True) -> None:
        text = os.fspath(path) if isinstance(path, os.PathLike) else path
        if not isinstance(text, str) or not text.startswith("/") or text.endswith("/") or not text.isprintable():
            raise RenderError(f"a file in a container needs an absolute path, not {text!r}")
        self.name, self._container, self._follow = text, container, follow
        self._files, self._folder = Files(container), posixpath.dirname(text)
        self.system = ContainerSystem(container)
        self._staged = staged_path(text)
        # Of the render that is under way: the owners that it was given, and those that Pebble has accepted.
        self._asked = self._accepted = ANY_OWNER
        self._is_changing = False

    def unfollowed(self) -> Destination:
        return _ContainerFile(self._container, self.name, follow=False)

    def resolve(self, owner: str | int | None, group: str | int | None) -> tuple[str | int | None, str | int | None]:
        self._asked = Access(0, owner, group)
        return owner, group

    def read(self) -> Existing | None:
        with self._asking("read"):
            if not self._follow and self._files.is_link(self.name):
                return Existing(b"", 0o777, None, None)
            found = self._files.find(self.name)
            if found is None:
                return None
            if found.type is ops.pebble.FileType.DIRECTORY:
                raise WriteError(f"cannot write {self.name} in container {self._container.name}: it is a directory")
            mode = found.permissions | self._special_bits(found.permissions)
            return Existing(self._files.pull(self.name), mode, found.user_id, found.group_id, found.user, found.group)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Pebble has no locks."""
        self._is_changing = True
        try:
            yield
        finally:
            self._is_changing = False

    @contextlib.contextmanager
    def staged(self, data: bytes, access: Access) -> Iterator[str | None]:
        """What Pebble may not do is found here, before the restart is made due."""
        with contextlib.ExitStack() as unless_written, contextlib.ExitStack() as always:
            with self._asking("write"):
                self._make_folder(unless_written)
                always.callback(self._files.discard, self._staged)
                # A set-id file must not pass to another owner.
                needed = access if access.mode & SPECIAL else self._asked
                self._accepted = self._files.accepted(self._staged, access, needed)
                if access.mode & SPECIAL:
                    self._files.push(self._staged, data, self._accepted)
                    self._tool("chmod", f"{access.mode:04o}", self._staged)
            yield self._staged if access.mode & SPECIAL else None
            unless_written.pop_all()

    @contextlib.contextmanager
    def trial(self, staged: str | None, data: bytes, access: Access) -> Iterator[Trial]:
        with self._asking("validate"):
            if staged is None:
                self._files.push(self._staged, data, self._accepted)
            yield Trial(
                self._staged, self.system, functools.partial(self._files.copied_elsewhere, data, self._accepted)
            )

    def write(self, data: bytes, access: Access) -> None:
        with self._asking("write"):
            if access.mode & SPECIAL:
                self._tool("mv", "-f", self._staged, self.name)
            else:
                self._files.push(self.name, data, self._accepted)

    def set_access(self, access: Access) -> None:
        # Pebble has neither chmod nor chown.
        with self._asking("read"):
            data = self._files.pull(self.name)
        with self.staged(data, access):
            self.write(data, access)

    def remove(self) -> None:
        with self._asking("remove"):
            self._container.remove_path(self.name)

    def neighbours(self) -> list[str]:
        with self._asking("read"):
            found = self._files.listing(self._folder)
        return [each.name for each in found if each.type is not ops.pebble.FileType.DIRECTORY]

    def _make_folder(self, unless_written: contextlib.ExitStack) -> None:
        """Not with the file, or Pebble would give the directories to its owner too."""
        missing, folder = [], self._folder
        while folder.strip("/") and not self._files.find(folder):
            missing.append(folder)
            folder = posixpath.dirname(folder)
        if missing:
            self._container.make_dir(self._folder, make_parents=True)
        for folder in reversed(missing):
            unless_written.callback(self._files.discard, folder)

    def _special_bits(self, permissions: int) -> int:
        """They do nothing on a file that cannot be run, so such a file is asked about only before it is replaced."""
        if self._follow and (permissions & 0o111 or self._is_changing):
            # A container may have no programs but its workload.
            with contextlib.suppress(CannotRun, ValueError):
                return int(self._files.tool("stat", "-L", "-c", "%a", self.name), 8) & SPECIAL
        return 0

    def _tool(self, *command: str) -> None:
        try:
            self._files.tool(*command)
        except CannotRun as error:
            need = f"in a container, set-id bits need {command[0]}"
            raise RenderError(f"cannot write {self.name}: {need}: {error}") from None

    @contextlib.contextmanager
    def _asking(self, verb: str) -> Iterator[None]:
        try:
            with pebble_api.asking(f"{verb} {self.system.title(self.name)}"):
                yield
        except WriteError as error:
            raise type(error)(str(error).replace(self._staged, self.name)) from None
