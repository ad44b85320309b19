"""The files that last worked, and those that were rejected. Only the state directory's user can read either."""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import Collection, Iterator, Mapping

from ..errors import WriteError
from ..files.systems import Entry
from . import snapshots, state_folder
from .snapshots import Place, Trees
from .state_folder import StateFolder, escaped

FORMAT = 1
MAX_REJECTED = 5


class Store:
    """That of one name. Its methods raise WriteError."""

    def __init__(self, state: StateFolder, name: str, listing: str = "good.json") -> None:
        """Stores of one name that differ in their `listing` share their copies."""
        self._state, self._name, self._listing = state, escaped(name), listing
        self._folder = state.path("kept", self._name)

    def good(self) -> Trees:
        """What the service last came up with; nothing if that is not known."""
        path = os.path.join(self._folder, self._listing)
        with self._explaining(), contextlib.suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            with open(path, "rb") as file:
                stored = json.load(file)
            if stored["format"] > FORMAT:
                raise WriteError(f"{path} has format {stored['format']}, from a newer Readyhook; upgrade this one")
            trees = stored["trees"]
            return {(system, root): {at: Entry(*each) for at, each in tree} for system, root, tree in trees}
        return {}

    def good_since(self) -> float:
        """When that was last seen to hold, by `time.time`."""
        with contextlib.suppress(OSError):
            return os.stat(os.path.join(self._folder, self._listing)).st_mtime
        return 0.0

    def set_good(self, trees: Trees) -> None:
        listed = [(*root, list(tree.items())) for root, tree in trees.items()]
        with self._explaining(), self._state.opened("kept", self._name) as folder:
            state_folder.write(folder, self._listing, json.dumps({"format": FORMAT, "trees": listed}).encode())

    def keep(self, data: Mapping[str, bytes]) -> None:
        """Each is filed under its digest."""
        missing = data.keys() - self._listed()
        if missing:
            with self._explaining(), self._state.opened("kept", self._name) as folder:
                for digest in missing:
                    state_folder.write(folder, digest, data[digest])

    def content(self, digest: str) -> bytes | None:
        """None if it was not kept, or has been damaged since."""
        with self._explaining(), contextlib.suppress(FileNotFoundError, IsADirectoryError):
            with open(os.path.join(self._folder, digest), "rb") as file:
                data = file.read()
            return data if snapshots.digest(data) == digest else None
        return None

    def keep_only(self, digests: Collection[str]) -> None:
        unneeded = [name for name in self._listed().difference(digests) if not name.endswith(".json")]
        if unneeded:
            with self._explaining(), self._state.opened("kept", self._name) as folder:
                for name in unneeded:
                    os.unlink(name, dir_fd=folder)

    def new_rejection(self) -> str:
        """Return the name of a folder for what is about to be rejected. The oldest ones make way."""
        import shutil

        now = time.time()
        with self._explaining(), self._state.opened("rejected", self._name) as folder:
            for old in sorted(os.listdir(folder), reverse=True)[MAX_REJECTED - 1 :]:
                shutil.rmtree(self.rejection_path(old))
        return f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}.{int(now % 1 * 1e6):06}Z"

    def rejection_path(self, rejection: str) -> str:
        return self._state.path("rejected", self._name, rejection)

    def reject(self, rejection: str, place: Place, data: bytes, *, is_new: bool) -> None:
        """It lies under its own path, below the name of its container if it has one.

        Nothing takes the place of a new file, so one copy of each content outlasts the rejection's folder.
        """
        *folders, name = filter(None, [escaped(place[0]), *place[1].split("/")])
        lasting = [("taken-away", self._name, snapshots.digest(data)[:12])] if is_new else []
        for top in [*lasting, ("rejected", self._name, rejection)]:
            with self._explaining(), self._state.opened(*top, *folders) as folder:
                state_folder.write(folder, name, data)

    def _listed(self) -> set[str]:
        with self._explaining(), contextlib.suppress(FileNotFoundError):
            return set(os.listdir(self._folder))
        return set()

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WriteError(f"cannot keep files in {self._state.path()}: {error.strerror or error}") from None
