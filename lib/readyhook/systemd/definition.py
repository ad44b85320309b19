"""The files that a unit takes in only as it starts: what they hold, and whether the manager or the run is older.

NeedDaemonReload misses a file that has kept an old mtime and a new file that overrides the loaded one. It also says
nothing once anyone has reloaded the manager. So the files' ctimes are compared too, which nobody can set back.
"""

from __future__ import annotations

import calendar
import contextlib
import functools
import glob
import hashlib
import os
import re
import time
from typing import Iterable, Iterator

from .. import textfiles
from ..errors import UsageError
from .manager import Manager
from .units import Unit

# Generators write theirs anew at each reload, and `systemctl set-property` applies its own at once.
_GENERATED = re.compile(r"/systemd/generator(?:\.early|\.late)?(?:/|$)")
_APPLIED_AT_ONCE = re.compile(r"/systemd/(?:system\.control|transient)(?:/|$)")
_CREDENTIAL = r"(?m)^\s*(?:LoadCredential(?:Encrypted)?|ImportCredential)\s*=\s*([^:\s]+)(?::(.*\S))?"
_STORES = [f"{top}/credstore{kind}" for top in ("/etc", "/run", "/usr/lib") for kind in ("", ".encrypted")]


class Definition:
    """Raises NotYet and CannotRun."""

    def __init__(self, manager: Manager, unit: Unit) -> None:
        self._manager, self._unit = manager, unit

    @property
    def is_generated(self) -> bool:
        """Only its generator knows what it is made from."""
        return bool(_GENERATED.search(self._unit["FragmentPath"]))

    def is_stale(self) -> bool:
        """Whether the manager needs a daemon-reload."""
        if self._unit["NeedDaemonReload"] == "yes" or self._unit.load_state != "loaded":
            return True
        # An older manager does not say when it last loaded its units.
        return bool(_changed(self._unit_files(), moment(self._settings, "UnitsLoad", "Userspace")))

    def was_loaded_before_its_run(self) -> bool:
        """Only then do the times show what the run was started with."""
        return self._settings.time_of("UnitsLoad") <= self._unit.time_of("InactiveExit")

    def contents(self) -> dict[str, str]:
        """A digest of each file that there is. One that cannot be read gets one that matches no other."""
        found = {}
        for path in [*self._loaded(), *self._inputs()]:
            if os.path.exists(path) or "%" in path:
                found[path] = os.urandom(8).hex()
                with contextlib.suppress(UsageError):
                    if os.path.isfile(path):
                        found[path] = hashlib.sha256(textfiles.read_bytes(path)).hexdigest()
        return found

    def newer_than_its_run(self) -> str:
        """A file that has changed or gone since the last start, by the times alone; or ""."""
        # An ExecStartPre may write the environment.
        began, inputs = moment(self._unit, "ExecMainStart", "InactiveExit"), list(self._inputs())
        gone = [os.path.dirname(path) for path in self._unit.environment_patterns() if not os.path.isfile(path)]
        unknown = next((path for path in inputs if "%" in path), "")
        return unknown or _changed([*self._unit_files(), *inputs, *gone], began)

    @functools.cached_property
    def _settings(self) -> Unit:
        return self._manager.settings()

    def _loaded(self) -> list[str]:
        unit = self._unit
        paths = unit["FragmentPath"], unit["SourcePath"], *unit.names("DropInPaths")
        return [path for path in paths if path and not _APPLIED_AT_ONCE.search(path)]

    def _inputs(self) -> Iterator[str]:
        """Its environment files and its credentials, which `systemctl show` does not list."""
        yield from self._unit.environment_files()
        for path in self._loaded():
            with contextlib.suppress(UsageError):
                for name, source in re.findall(_CREDENTIAL, textfiles.decode_leniently(textfiles.read_bytes(path))):
                    yield from _credential_files(self._expanded(source or name))

    def _expanded(self, text: str) -> str:
        """A specifier that we do not know stays."""
        stem = self._unit.name.rpartition(".")[0]
        prefix, _, instance = stem.partition("@")
        known = {"n": self._unit.name, "N": stem, "p": prefix, "i": instance, "E": "/etc", "S": "/var/lib", "t": "/run"}
        return re.sub("%(.)", lambda found: known.get(found[1], found[0]), text)

    def _unit_files(self) -> Iterator[str]:
        """Those that it has, and the places where another would count. A folder shows that one has been removed."""
        unit = self._unit
        yield from self._loaded()
        if unit["SourcePath"]:
            yield from _with_drop_ins(unit["SourcePath"])
        names = {unit.name, *unit.names("Names")}
        names |= {re.sub(r"@.*\.", "@.", name) for name in names}
        kind = unit.name.rpartition(".")[2]
        families = {f"{name[: dash.end()]}.{kind}" for name in names for dash in re.finditer("-", name)}
        for folder in self._settings.names("UnitPath"):
            yield from (f"{folder}/{name}" for name in sorted(names))
            for name in sorted({*names, *families, kind}):
                yield from _with_drop_ins(f"{folder}/{name}")


def moment(shown: Unit, *events: str) -> float:
    """The first of these that has happened, by the clock that stamps files; or 0."""
    for event in events:
        if shown.number(f"{event}TimestampMonotonic"):
            exact = time.time() - shown.seconds_since(event)
            # That is late by as long as the machine has slept. The other has whole seconds.
            parts = re.search(r"(\d+)-(\d+)-(\d+) (\d+):(\d+):(\d+) UTC", shown[f"{event}Timestamp"])
            return min(exact, calendar.timegm(tuple(map(int, parts.groups()))) + 1) if parts else exact
    return 0.0


def _with_drop_ins(path: str) -> list[str]:
    return [*sorted(glob.glob(f"{glob.escape(f'{path}.d')}/*.conf")), f"{path}.d"]


def _credential_files(source: str) -> Iterator[str]:
    if "%" in source or (source.startswith("/") and not os.path.isdir(source)):
        yield source
    elif source.startswith("/"):
        yield from sorted(os.path.join(folder, name) for folder, _, names in os.walk(source) for name in names)
    else:
        yield from (path for store in _STORES for path in sorted(glob.glob(f"{store}/{source}")))


def _changed(paths: Iterable[str], since: float) -> str:
    for path in paths:
        if not (_GENERATED.search(path) or _APPLIED_AT_ONCE.search(path)):
            with contextlib.suppress(OSError):
                if os.lstat(path).st_ctime > since or os.stat(path).st_ctime > since:
                    return path
    return ""
