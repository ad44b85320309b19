"""Pebble's files API in the renderers' terms."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
from typing import Iterator, Sequence

import ops

from ..attempts.scope import Cancelled
from ..files import staging
from ..files.destination import Access
from ..running.processes import CannotRun
from ..textfiles import MAX_BYTES
from . import pebble_api

# The set-id and sticky bits, which Pebble neither shows nor sets.
SPECIAL = 0o7000
ANY_OWNER = Access(0, None, None)
_TOOL_SECONDS = 30


def staged_path(path: str) -> str:
    return posixpath.join(posixpath.dirname(path), staging.name_for(posixpath.basename(path)))


class Files:
    """Its methods raise one of `pebble_api.ERRORS`."""

    def __init__(self, container: ops.Container) -> None:
        self.container = container

    def push(self, path: str, data: bytes, access: Access) -> None:
        self.container.push(
            path,
            data,
            permissions=access.mode & ~SPECIAL,
            user_id=access.owner if isinstance(access.owner, int) else None,
            user=access.owner if isinstance(access.owner, str) else None,
            group_id=access.group if isinstance(access.group, int) else None,
            group=access.group if isinstance(access.group, str) else None,
        )

    def pull(self, path: str) -> bytes:
        return pebble_api.pull(self.container, path, MAX_BYTES + 1)

    def find(self, path: str) -> ops.pebble.FileInfo | None:
        """It follows a link."""
        return next(iter(self.listing(path, itself=True)), None)

    def listing(self, path: str, *, itself: bool = False, pattern: str | None = None) -> list[ops.pebble.FileInfo]:
        try:
            return self.container.list_files(path, itself=itself, pattern=pattern)
        except ops.pebble.APIError as error:
            if error.code != 404:
                raise
        return []

    def is_link(self, path: str) -> bool:
        """Only in the listing of its directory does Pebble not follow it."""
        folder, name = posixpath.split(path)
        listed = self.listing(folder, pattern=re.sub(r"[\\*?\[\]]", "?", name))
        return any(each.name == name and each.type is ops.pebble.FileType.SYMLINK for each in listed)

    def discard(self, path: str, *, recursive: bool = False) -> None:
        """It raises nothing."""
        with contextlib.suppress(*pebble_api.ERRORS):
            self.container.remove_path(path, recursive=recursive)

    def accepted(self, scratch: str, wanted: Access, needed: Access) -> Access:
        """Try owners on an empty file. Of those `wanted`, one that is None in `needed` may give way to Pebble's own.

        Pebble takes neither id without the other, and without root it can give a file to no other user.
        """
        self.push(scratch, b"", Access(0o600, None, None))
        if wanted.owner is None and wanted.group is None:
            return wanted
        [default] = self.listing(scratch, itself=True)
        owner = default.user_id if wanted.owner is None else wanted.owner
        # Given a name alone, Pebble takes that user's group.
        group = default.group_id if wanted.group is None and not isinstance(owner, str) else wanted.group
        own = default.user_id if needed.owner is None else owner
        choices = [(owner, group), (own, group), (own, default.group_id if needed.group is None else group)]
        *others, last = (Access(wanted.mode, *each) for each in dict.fromkeys(choices))
        for access in others:
            try:
                self.push(scratch, b"", access)
                return access
            except ops.pebble.PathError as error:
                if error.kind != "permission-denied":
                    raise
        self.push(scratch, b"", last)
        return last

    @contextlib.contextmanager
    def copied_elsewhere(self, data: bytes, access: Access, names: Sequence[str]) -> Iterator[str]:
        folder = f"/tmp/readyhook-{os.urandom(8).hex()}"
        try:
            self.container.make_dir(folder, permissions=0o700)
            for name in names:
                self.push(f"{folder}/{name}", data, access)
            yield folder
        except ops.pebble.PathError as error:
            raise OSError(error.message) from None
        finally:
            self.discard(folder, recursive=True)

    def tool(self, *command: str) -> str:
        """What a program of the container prints. Raises CannotRun if it fails, or the container lacks it."""
        if not pebble_api.is_real(self.container):
            raise CannotRun("ops.testing runs no programs")
        try:
            done = pebble_api.run(self.container, command, _TOOL_SECONDS)
        except Cancelled:
            raise CannotRun("it did not finish") from None
        if done.returncode:
            raise CannotRun(done.last_line or done.ending)
        return done.stderr.decode(errors="replace").rstrip("\n")
