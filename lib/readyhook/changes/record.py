"""Each restart has the file `restarts/NAME.json` in the state directory, beside an empty `NAME.lock`.

    {"format": 2, "name": "haproxy", "changes": 3, "restarted": 2}

It is due while `restarted` is below `changes`. A restart covers only the changes that were counted when it began.
Further fields say how far a try or a rollback has got. Unusual characters in the name are percent-encoded. A damaged
file counts as due, and one with a higher `format` is an error. Under Juju, each unit has its own records, below
`units/APP-NUMBER`.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Mapping, NamedTuple, Sequence

from ..errors import RenderError, WriteError
from ..files.systems import Entry
from ..running import locks
from . import state_folder
from .state_folder import StateFolder, escaped

if TYPE_CHECKING:
    from ..files.destination import Destination

FORMAT = 2
_LOCK_SECONDS = 60
_MAX_NAME = 200


class Original(NamedTuple):
    """A rendered file as it was before the change of that number. Its `entry` is None if there was none."""

    change: int
    system: str
    path: str
    entry: Entry | None

    @property
    def place(self) -> tuple[str, str]:
        return self.system, self.path


class Record(NamedTuple):
    changes: int = 0
    restarted: int = 0
    # How many of the changes each unit has been restarted for, if units were last to be.
    covered: Mapping[str, int] = {}
    # The count of changes when a try last touched the service, unless one has succeeded since.
    tried: int = 0
    # Of that try, unless a change has come since: the run of each unit that it set out to end, and its targets' marks.
    replacing: Mapping[str, str] = {}
    marks: Mapping[str, Any] = {}
    # A digest of the watched files when they were last counted as a change.
    counted: str = ""
    originals: Sequence[Original] = ()
    # What each unit last came up with, in the service's own terms.
    definitions: Mapping[str, Any] = {}
    # The rollback that is under way, and how many have been completed.
    going_back: Mapping[str, Any] = {}
    rollbacks: int = 0
    # In a Juju hook: what the last rollback has rejected, and why, until other files have worked.
    rejected: Mapping[str, Any] = {}

    @property
    def due(self) -> bool:
        return self.changes != self.restarted

    def is_due_for(self, unit: str) -> bool:
        """One name may serve several calls, each with a unit of its own."""
        return self.due or (bool(self.covered) and self.covered.get(unit, 0) != self.changes)

    def with_a_change(self) -> Record:
        return self._replace(changes=self.changes + 1, replacing={}, marks={}, going_back={})

    def cleared(self, up_to: int, units: Sequence[str] = ()) -> Record:
        """Once the service has come up with that many changes."""
        up_to = min(max(up_to, self.restarted), self.changes)
        return Record(
            self.changes,
            up_to,
            covered={**self.covered, **dict.fromkeys(units, up_to)} if units else {},
            originals=tuple(each for each in self.originals if each.change > up_to),
            definitions=self.definitions,
            rollbacks=self.rollbacks,
        )


def checked_names(names: object, _option: str) -> tuple[str, ...]:
    """Take one name or several. Raises RenderError."""
    return tuple(dict.fromkeys(map(checked_name, names if isinstance(names, (list, tuple, set)) else [names])))


def checked_name(name: object) -> str:
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(escaped(name)) <= _MAX_NAME):
        raise RenderError("the name of a restart must be one short line of text, such as haproxy")
    return name


class Ledger:
    """The restarts of one state directory. Every method raises WriteError if that cannot be used."""

    def __init__(self, state_dir: str | os.PathLike[str] | None = None) -> None:
        self.state = StateFolder(state_dir)
        self.folder = self.state.path("restarts")

    def read(self, name: str) -> Record | None:
        """Return None for a name that nothing has registered."""
        path = os.path.join(self.folder, _file_name(name))
        try:
            with open(path, "rb") as file:
                stored = json.load(file)
            if stored["format"] > FORMAT:
                raise WriteError(f"{path} has format {stored['format']}, from a newer Readyhook; upgrade this one")
            return _record_of(stored)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.state.unusable(error) from None
        except (ValueError, TypeError, KeyError, RecursionError):
            return Record(changes=1)  # it is damaged, and a restart too many is better than one too few

    def is_due(self, name: str) -> bool:
        return (self.read(name) or Record()).due

    def names(self) -> list[str]:
        import urllib.parse

        files = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        return sorted(urllib.parse.unquote(file[: -len(".json")]) for file in files if file.endswith(".json"))

    def register(self, names: Iterable[str]) -> None:
        for name in names:
            if self.read(name) is None:
                self.update(name, lambda record: record)

    def update(self, name: str, change: Callable[[Record], Record]) -> Record:
        """No render is half way while `change` is called. Return the record as it is then."""
        with self._locked() as folder:
            before = self.read(name)
            record = change(before or Record())
            if record != before:
                self._store(folder, name, record)
        return record

    @contextlib.contextmanager
    def changing(self, names: Iterable[str], destination: Destination) -> Iterator[None]:
        """Keep the file as it is, make the restarts due, and let none begin until the block has replaced the file."""
        with self._locked() as folder:
            for name in names:
                record = (self.read(name) or Record()).with_a_change()
                self._store(folder, name, self._with_original(name, record, destination))
            yield

    @contextlib.contextmanager
    def turn(self, name: str, seconds: float, sleep: Callable[[float], None] = time.sleep) -> Iterator[None]:
        """Let no other restart of that name run during the block. Raises TimeoutError if one takes that long."""
        with contextlib.ExitStack() as stack:
            try:
                with self.state.opened("restarts") as folder:
                    lock = os.open(
                        f"{escaped(name)}.lock", os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600, dir_fd=folder
                    )
                stack.callback(os.close, lock)
                owner, status = self.state.other_owner(), os.fstat(lock)
                if owner and (status.st_size, status.st_nlink) == (0, 1):
                    os.fchown(lock, *owner)
                stack.enter_context(locks.locked(lock, seconds, f"the restart of {name}", sleep))
            except BlockingIOError:
                raise TimeoutError from None
            except OSError as error:
                raise self.state.unusable(error) from None
            yield

    def _with_original(self, name: str, record: Record, destination: Destination) -> Record:
        """Only the first since the last try is needed: what followed it has never been seen to work."""
        from . import snapshots
        from .store import Store

        place = destination.system.name, destination.real_path()
        is_kept = any(each.place == place and each.change > record.tried for each in record.originals)
        # Root's files are not for the directory of another user.
        if is_kept or self.state.other_owner():
            return record
        entry, data = snapshots.of_one(destination.system, place[1])
        Store(self.state, name).keep(data)
        return record._replace(originals=(*record.originals, Original(record.changes, *place, entry)))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[int]:
        with contextlib.ExitStack() as stack:
            try:
                folder = stack.enter_context(self.state.opened("restarts"))
                stack.enter_context(locks.locked(folder, _LOCK_SECONDS, "its lock"))
            except OSError as error:
                raise self.state.unusable(error) from None
            yield folder

    def _store(self, folder: int, name: str, record: Record) -> None:
        fields = {key: value for key, value in record._asdict().items() if value or key in ("changes", "restarted")}
        data = json.dumps({"format": FORMAT, "name": name, **fields}).encode() + b"\n"
        try:
            state_folder.write(folder, _file_name(name), data, self.state.other_owner())
        except OSError as error:
            raise self.state.unusable(error) from None


def _record_of(stored: dict[str, Any]) -> Record:
    """Raises TypeError, ValueError or KeyError if it is damaged."""
    if stored["format"] == 1:
        unit, _, run = str(stored.get("replacing", "")).partition(" ")
        stored = {**stored, "replacing": {unit: run} if unit else {}, "tried": stored["changes"] if unit else 0}
    fields = {key: stored[key] for key in Record._fields if key in stored or key in ("changes", "restarted")}
    originals = [Original(*each)._replace(entry=each[-1] and Entry(*each[-1])) for each in stored.get("originals", ())]
    record = Record(**{**fields, "originals": tuple(originals)})
    if list(map(type, record)) != list(map(type, Record())):
        raise TypeError
    return record._replace(restarted=min(record.restarted, record.changes))


def _file_name(name: str) -> str:
    return f"{escaped(name)}.json"
