"""The state directory: where it is, and how a private file is written into it."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Iterator

from .. import stand_in
from ..errors import RenderError, UsageError, WriteError
from ..files import directories, staging
from ..files.destination import Access
from .juju import unit_name


def checked_folder(folder: object, option: str) -> str | None:
    text = os.fspath(folder) if isinstance(folder, os.PathLike) else folder
    if text is not None and (not isinstance(text, str) or "\0" in text):
        raise RenderError(f"{option} must be the path of a directory")
    return text


class StateFolder:
    """That of one user, or under Juju of one unit. Its methods raise OSError."""

    def __init__(self, state_dir: str | os.PathLike[str] | None = None) -> None:
        unit = escaped(unit_name().replace("/", "-"))
        self._parts = ["units", unit] if unit else []
        top = checked_folder(state_dir, "state_dir") or os.environ.get("READYHOOK_STATE_DIR") or _default_top(unit)
        self.top = os.fspath(stand_in.current.path(top)) if stand_in.current else top

    def path(self, *parts: str) -> str:
        return os.path.join(self.top, *self._parts, *parts)

    def other_owner(self) -> tuple[int, int] | None:
        """The user and the group whose directory root is using. They must be able to go on using it."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            status = os.stat(self.top)
            return (status.st_uid, status.st_gid) if os.geteuid() == 0 and status.st_uid else None
        return None

    def refuse_if_anothers(self) -> None:
        """Raises UsageError. That user could have root put any file anywhere."""
        if self.other_owner():
            raise UsageError(f"{self.top} is another user's, so root rolls nothing back from it; use one of root's own")

    @contextlib.contextmanager
    def opened(self, *parts: str) -> Iterator[int]:
        """Give a descriptor of a folder in it, which is made if need be."""
        owner = self.other_owner()
        with contextlib.closing(directories.Place(self.path(*parts, "-"), make=True, mode=0o700)) as place:
            place.keep(owner)
            with directories.opened(place.descriptor) as descriptor:
                yield descriptor

    def unusable(self, error: OSError) -> WriteError:
        return WriteError(f"cannot keep due restarts in {self.path('restarts')}: {error.strerror or error}")


def write(folder: int, name: str, data: bytes, owner: tuple[int, int] | None = None) -> None:
    """Only its owner may read it. Raises OSError."""
    with staging.staged(folder, staging.name_for(name), [data], Access(0o600, *(owner or (None, None)))) as staged:
        staging.publish(folder, staged, name)


def escaped(name: str) -> str:
    return re.sub(rb"^\.|[^\w.@-]", lambda found: b"%%%02X" % found[0][0], name.encode(errors="replace")).decode()


def _default_top(unit: str) -> str:
    """Juju's folder for a unit belongs to the charm's user, and on Kubernetes lasts as long as the pod."""
    agent, users = os.path.dirname(os.environ.get("JUJU_CHARM_DIR", "").rstrip("/")), _users_top()
    # A unit that has a record in the user's directory keeps it there.
    if unit and os.path.basename(agent) == f"unit-{unit}" and not os.path.isdir(os.path.join(users, "units", unit)):
        return os.path.join(agent, "readyhook")
    return users


def _users_top() -> str:
    if os.geteuid() == 0:
        return "/var/lib/readyhook"
    home = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.local/state"), "readyhook")
