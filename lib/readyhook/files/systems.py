"""A whole file system, as a snapshot and the way back need it: this machine's, or a container's."""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING, Callable, Iterator, Mapping, NamedTuple, Sequence

if TYPE_CHECKING:
    from ..running.processes import Finished

FILE, FOLDER, LINK = "file", "folder", "link"


class Entry(NamedTuple):
    """All about one path but a file's bytes."""

    kind: str
    # The digest of a file, or where a link leads.
    content: str = ""
    mode: int = 0
    uid: int | None = None
    gid: int | None = None
    # Its ACL and labels, in hexadecimal.
    attributes: Mapping[str, str] | None = None
    # The digest of the file that a link leads to.
    behind: str = ""


class Found(NamedTuple):
    path: str
    # Without the digests.
    entry: Entry
    size: int = 0
    # When it last changed in any way, by `time.time`.
    changed: float = float("inf")
    # The bytes of a file, or of the one that a link leads to. It works only until the next is found.
    read: Callable[[], bytes] | None = None


class FileSystem(abc.ABC):
    """Its methods raise OSError or WriteError."""

    # That of the container, or "" for this machine.
    name: str

    @abc.abstractmethod
    def find(self, path: str) -> Iterator[Found]:
        """Yield what is at the path, if anything. A link stands for itself."""

    @abc.abstractmethod
    def walk(self, root: str) -> Iterator[Found]:
        """The same, and all that is below it. If the root is a link, also what that leads to; no other is followed."""

    @abc.abstractmethod
    def put(self, path: str, entry: Entry, data: bytes) -> None:
        """Make the path so in one step, in place of a file or a link. Of a folder, only make it and set its access."""

    @abc.abstractmethod
    def remove(self, path: str, kind: str) -> None:
        """A folder must be empty."""

    @abc.abstractmethod
    def run(self, command: Sequence[str], seconds: float) -> Finished:
        """All its output is in `stderr`. Raises CannotRun, and Cancelled if it takes longer."""

    def title(self, path: str) -> str:
        return f"{path} in container {self.name}" if self.name else path
