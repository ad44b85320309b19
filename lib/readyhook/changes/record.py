"""The record of due restarts.

Each name has a file that counts the changes that call for it, and how many of them a restart has covered. A restart
covers only those that were counted when it began, so one that arrives meanwhile keeps it due.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from typing import Iterable, Iterator, NamedTuple

from ..errors import RenderError, WriteError, did_you_mean
from ..files import directories, staging
from ..files.destination import Access, Destination
from ..running import locks

FORMAT = 1
_LOCK_SECONDS = 60
_RESTART_SECONDS = 900
_MAX_NAME = 200


class Record(NamedTuple):
    changes: int = 0
    restarted: int = 0
    # The run of a unit that a restart for all these changes set out to end, if that has not been seen to succeed.
    replacing: str = ""

    @property
    def due(self) -> bool:
        return self.changes != self.restarted


def checked_names(names: object, _option: str) -> tuple[str, ...]:
    """Take one name or several. Raises RenderError."""
    return tuple(dict.fromkeys(map(checked_name, names if isinstance(names, (list, tuple, set)) else [names])))


def checked_name(name: object) -> str:
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(_escaped(name)) <= _MAX_NAME):
        raise RenderError("the name of a restart must be one short line of text, such as haproxy")
    return name


def checked_folder(folder: object, option: str) -> str | None:
    text = os.fspath(folder) if isinstance(folder, os.PathLike) else folder
    if text is not None and (not isinstance(text, str) or "\0" in text):
        raise RenderError(f"{option} must be the path of a directory")
    return text


class Ledger:
    """The restarts of one state directory. Every method raises WriteError if that cannot be used."""

    def __init__(self, state_dir: str | os.PathLike[str] | None = None) -> None:
        root = checked_folder(state_dir, "state_dir") or os.environ.get("READYHOOK_STATE_DIR") or _default_root()
        unit = os.environ.get("JUJU_UNIT_NAME")
        self.folder = os.path.join(root, *(["units", _escaped(unit.replace("/", "-"))] if unit else []), "restarts")

    def read(self, name: str) -> Record | None:
        """Return None for a name that no render has registered."""
        path = os.path.join(self.folder, _file_name(name))
        try:
            with open(path, "rb") as file:
                stored = json.loads(file.read(65536))
            if stored["format"] > FORMAT:
                raise WriteError(f"{path} has format {stored['format']}, from a newer Readyhook; upgrade this one")
            if type(stored["changes"]) is int and type(stored["restarted"]) is int:
                restarted = min(stored["restarted"], stored["changes"])
                return Record(stored["changes"], restarted, str(stored.get("replacing", "")))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unusable(error) from None
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        return Record(changes=1)  # it is damaged, and a restart too many is better than one too few

    def is_due(self, name: str) -> bool:
        return (self.read(name) or Record()).due

    def register(self, names: Iterable[str]) -> None:
        for name in names:
            if self.read(name) is None:
                with self._locked() as directory:
                    self._store(directory, name, self.read(name) or Record())

    @contextlib.contextmanager
    def changing(self, names: Iterable[str], destination: Destination) -> Iterator[None]:
        """Make the restarts due, and let none begin until the block has replaced the file."""
        with self._locked() as directory:
            for name in names:
                record = self.read(name) or Record()
                self._store(directory, name, Record(record.changes + 1, record.restarted))
            yield

    @contextlib.contextmanager
    def turn(self, name: str) -> Iterator[Record]:
        """Give the record as it is once no other restart of that name runs, and let none begin during the block."""
        if not self.is_due(name):
            yield Record()
            return
        with contextlib.ExitStack() as stack:
            try:
                path = os.path.join(self.folder, f"{_escaped(name)}.lock")
                lock = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
                stack.callback(os.close, lock)
                stack.enter_context(locks.locked(lock, _RESTART_SECONDS, f"the restart of {name}"))
            except OSError as error:
                raise self._unusable(error) from None
            with self._locked():
                record = self.read(name) or Record()
            yield record

    def note_replacing(self, name: str, changes: int, run: str) -> None:
        with self._locked() as directory:
            record = self.read(name) or Record()
            if record.changes == changes:
                self._store(directory, name, record._replace(replacing=run))

    def clear(self, name: str, up_to: int | None = None) -> None:
        """Note that a restart has covered that many changes, by default all."""
        with self._locked() as directory:
            record = self.read(name) or Record()
            covered = record.changes if up_to is None else min(max(up_to, record.restarted), record.changes)
            self._store(directory, name, Record(record.changes, covered))

    def warnings(self, name: str) -> list[str]:
        if self.read(name) is not None:
            return []
        import urllib.parse

        files = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        known = [urllib.parse.unquote(file[: -len(".json")]) for file in files if file.endswith(".json")]
        advice = did_you_mean(name, known) or "; check the name, and run this as the user who renders the files"
        return [f"no render has registered the restart {name} in {self.folder}{advice}"]

    @contextlib.contextmanager
    def _locked(self) -> Iterator[int]:
        with contextlib.ExitStack() as stack:
            try:
                place = directories.Place(os.path.join(self.folder, "-"), make=True, mode=0o700)
                stack.callback(place.close)
                place.keep()
                directory = stack.enter_context(directories.opened(place.descriptor))
                stack.enter_context(locks.locked(directory, _LOCK_SECONDS, "its lock"))
            except OSError as error:
                raise self._unusable(error) from None
            yield directory

    def _store(self, directory: int, name: str, record: Record) -> None:
        fields = {key: value for key, value in record._asdict().items() if value != ""}
        data = json.dumps({"format": FORMAT, "name": name, **fields}).encode() + b"\n"
        file = _file_name(name)
        try:
            with staging.staged(directory, staging.name_for(file), [data], Access(0o600, None, None)) as staged:
                staging.publish(directory, staged, file)
        except OSError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: OSError) -> WriteError:
        return WriteError(f"cannot keep due restarts in {self.folder}: {error.strerror or error}")


def _default_root() -> str:
    if os.geteuid() == 0:
        return "/var/lib/readyhook"
    home = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.local/state"), "readyhook")


def _file_name(name: str) -> str:
    return f"{_escaped(name)}.json"


def _escaped(name: str) -> str:
    return re.sub(rb"^\.|[^\w.@-]", lambda found: b"%%%02X" % found[0][0], name.encode(errors="replace")).decode()
