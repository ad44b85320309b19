"""Where a render goes. The render functions take a `Destination` in place of a path.

A subclass gives `name`, `system` and the methods `read`, `write`, `set_access` and `remove`. Each raises WriteError (or
OSError) if it cannot do its job. Comparing, outcomes, diffs and due restarts are not its business. The other methods
have defaults that suit a destination with one writer that can neither run a program nor copy a file; with those,
`validate=` and `backup=` are refused.

A render that changes nothing calls `resolve` and `read`. One that does then enters `locked`, reads again, and calls
`set_access`, `remove`, or `write` within `staged`.
"""

from __future__ import annotations

import abc
import contextlib
from typing import Callable, ContextManager, NamedTuple, Sequence

from ..errors import RenderError
from .systems import FileSystem


class Access(NamedTuple):
    """The mode and owner that a file must have. Each owner is a name or an id; None leaves it to the destination."""

    mode: int
    owner: str | int | None
    group: str | int | None


class Existing(NamedTuple):
    """A file as it is now."""

    data: bytes  # of a file past the size limit, only so much as shows that it is
    mode: int  # the permission bits alone
    uid: int | None
    gid: int | None
    # Needed only where `resolve` leaves names as they are.
    user: str | None = None
    group: str | None = None

    def has(self, access: Access) -> bool:
        return (
            self.mode == access.mode
            and access.owner in (None, self.uid, self.user)
            and access.group in (None, self.gid, self.group)
        )


class Trial(NamedTuple):
    """The staged file, where a validator can be run on it."""

    path: str
    system: FileSystem
    # Gives a private directory that has the staged file under each of these names. Raises OSError.
    elsewhere: Callable[[Sequence[str]], ContextManager[str]]


class Destination(abc.ABC):
    """What `in_container` returns, for annotations."""

    name: str  # the path, for reports; its last part picks the parser of a CNI config
    system: FileSystem

    @abc.abstractmethod
    def read(self) -> Existing | None:
        """Return the file, or None if there is none."""

    @abc.abstractmethod
    def write(self, data: bytes, access: Access) -> None:
        """Create or replace the file in one step, and make its parent directories."""

    @abc.abstractmethod
    def set_access(self, access: Access) -> None:
        """Give the file this mode and owner, and keep its content."""

    @abc.abstractmethod
    def remove(self) -> None:
        """Remove the file, which `read` has just found."""

    def resolve(self, owner: str | int | None, group: str | int | None) -> tuple[str | int | None, str | int | None]:
        """Turn names into ids, where that is possible beforehand. Raises RenderError for an unknown name."""
        return owner, group

    def usual_mode(self) -> int:
        """That of a new file which holds no secret."""
        return 0o644

    def unfollowed(self) -> Destination:
        """The same, except that a link stands for itself, as a removal needs."""
        return self

    def real_path(self) -> str:
        """Its absolute path, with the links resolved that a write would follow."""
        return self.name

    def neighbours(self) -> list[str]:
        """The names of the files in its directory, without subdirectories."""
        return []

    def sweep(self) -> None:  # noqa: B027
        """Remove what a writer that was killed has left behind."""

    def locked(self) -> ContextManager[object]:
        """Keep other writers out."""
        return contextlib.nullcontext()

    def staged(self, data: bytes, access: Access) -> ContextManager[str | None]:
        """Do all that `write` can do ahead of time, and give the local path of the result, if it has one."""
        return contextlib.nullcontext()

    def trial(self, staged: str | None, data: bytes, access: Access) -> ContextManager[Trial]:
        """Within `staged`, and given its result."""
        raise RenderError(f"cannot write {self.name}: validate works only for local files and containers")

    def back_up(self, access: Access) -> str:
        """Copy the file, with no more rights than it has or `access` gives, and return the path of the copy."""
        raise RenderError(f"cannot write {self.name}: backup works only for local files")
