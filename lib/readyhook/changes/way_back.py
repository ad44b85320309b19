"""Put the files that last worked in place again. What they replace is kept first, so that nothing is lost."""

from __future__ import annotations

import contextlib
import errno
import os
from typing import Iterator, Mapping, NamedTuple, Sequence

from ..errors import WriteError
from ..files.systems import FILE, FOLDER, LINK, Entry, FileSystem
from . import snapshots
from .record import Original
from .snapshots import Place, Root, Trees
from .store import Store


class Repair(NamedTuple):
    """One path that is not as it was. Either entry is None if nothing is there."""

    place: Place
    good: Entry | None
    present: Entry | None
    # The bytes that it has now.
    data: bytes = b""

    @property
    def is_of_content(self) -> bool:
        return _content(self.good) != _content(self.present)


class WayBack:
    """It can be taken again after a kill at any point. Its methods raise WriteError."""

    def __init__(
        self, store: Store, systems: Mapping[str, FileSystem], good: Trees, originals: Sequence[Original], state: str
    ) -> None:
        """`state` is the state directory, which is left alone if it lies among the files."""
        self._store, self._systems, self._good, self._state = store, systems, good, state
        # The snapshot knows better: another tool may have changed a file before the first render did.
        watched = [(system, os.path.realpath(root) if not system else root) for system, root in good]
        self._originals = {
            each.place: each.entry
            for each in reversed(originals)
            if not any(each.system == system and snapshots.is_within(each.path, root) for system, root in watched)
        }

    def repairs(self) -> list[Repair]:
        """What there is to do. Below a watched link that leads elsewhere, that shows only once the link is back."""
        found: dict[Place, Repair] = {}
        for (system, root), good in self._good.items():
            now = snapshots.take([Root(self._systems[system], root)], leaving_out=self._state)
            present = now.trees[system, root]
            was, is_now = _content(good.get(root)), _content(present.get(root))
            # What a link leads to by now is not ours to change.
            if was != is_now and is_now[0] == LINK:
                present = {root: present[root]}
            if was != is_now and LINK in (was[0], is_now[0]):
                good = {root: good[root]} if root in good else {}
            for path in {*good, *present}:
                data = now.data.get(_content(present.get(path))[1], b"")
                found[system, path] = Repair((system, path), good.get(path), present.get(path), data)
        for place, original in self._originals.items():
            entry, kept = snapshots.of_one(self._systems[place[0]], place[1])
            found[place] = Repair(place, original, entry, b"".join(kept.values()))
        return [each for _, each in sorted(found.items()) if _restorable(each.good) != _restorable(each.present)]

    def lacks(self, repairs: Sequence[Repair]) -> str:
        """Why it cannot be taken, or ""."""
        for (system, path), good, present, _ in repairs:
            title = self._systems[system].title(path)
            if good and good.kind == FILE and self._store.content(good.content) is None:
                return f"no copy was kept of {title} as it last worked"
            if present and present.kind == FILE and not present.content:
                return f"{title} is too large to be kept"
        return ""

    def take(self, rejection: str) -> None:
        """`rejection` names the folder for what is replaced."""
        # A second pass reaches what is behind a link that the first has put back.
        for _ in range(2):
            repairs = self.repairs()
            lack = self.lacks(repairs)
            if lack:
                raise WriteError(lack)
            for place, good, present, data in (each for each in repairs if each.is_of_content):
                is_new = _content(good)[0] != _content(present)[0]
                if present and present.kind == FILE:
                    self._store.reject(rejection, place, data, is_new=is_new)
                elif present and present.kind == LINK:
                    # As a note, since a real one would lead a later write out of the folder.
                    note = b"a link to %s\n" % os.fsencode(present.content)
                    self._store.reject(rejection, (place[0], f"{place[1]} (link)"), note, is_new=is_new)
            for repair in reversed(repairs):
                self._clear(repair)
            for repair in repairs:
                self._put(repair)
            if not any(LINK in (_content(each.good)[0], _content(each.present)[0]) for each in repairs):
                return

    def _clear(self, repair: Repair) -> None:
        """A file and a link can take each other's place in one step."""
        (system, path), good, present, _ = repair
        if present and (not good or (good.kind == FOLDER) != (present.kind == FOLDER)):
            with self._explaining(repair.place):
                try:
                    self._systems[system].remove(path, present.kind)
                except OSError as error:
                    # It holds a socket or a pipe, which is not ours to remove.
                    if error.errno != errno.ENOTEMPTY or good:
                        raise

    def _put(self, repair: Repair) -> None:
        (system, path), good, _, _ = repair
        if good:
            data = self._store.content(good.content) if good.kind == FILE else b""
            with self._explaining(repair.place):
                if data is None:
                    raise OSError(errno.ENOENT, "its copy has gone")
                self._systems[system].put(path, good, data)

    @contextlib.contextmanager
    def _explaining(self, place: Place) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            title = self._systems[place[0]].title(place[1])
            raise WriteError(f"cannot put back {title}: {error.strerror or error}") from None


def _content(entry: Entry | None) -> tuple[str, str]:
    return (entry.kind, entry.content) if entry else ("", "")


def _restorable(entry: Entry | None) -> Entry | None:
    """What a link leads to is put back only if it is watched itself."""
    return entry and entry._replace(behind="")
