"""Are a unit's files newer than what the manager has loaded, or than the process that runs?

NeedDaemonReload misses a file that has kept an old mtime and a new file that overrides the loaded one. It also says
nothing once anyone has reloaded the manager. So the files' ctimes are compared too, which nobody can set back.
"""

from __future__ import annotations

import calendar
import contextlib
import glob
import os
import re
import time
from typing import Iterable, Iterator

from .manager import Manager
from .units import Unit

# Generators write theirs anew at each reload, and `systemctl set-property` applies its own at once.
_KEPT_BY_SYSTEMD = re.compile(r"/systemd/(?:generator(?:\.early|\.late)?|system\.control|transient)(?:/|$)")


class Definition:
    """Raises NotYet and CannotRun."""

    def __init__(self, manager: Manager, unit: Unit) -> None:
        self._unit, self._settings = unit, manager.settings()

    def is_stale(self) -> bool:
        """Whether the manager needs a daemon-reload."""
        if self._unit["NeedDaemonReload"] == "yes" or self._unit.load_state != "loaded":
            return True
        # An older manager does not say when it last loaded its units.
        return bool(_changed(self._unit_files(), _moment(self._settings, "UnitsLoad", "Userspace")))

    def newer_than_its_run(self) -> str:
        """A file that takes effect only at a start and has changed since the last one, or ""."""
        # An ExecStartPre may write the environment.
        began = _moment(self._unit, "ExecMainStart", "InactiveExit")
        return _changed([*self._unit_files(), *self._unit.environment_files()], began)

    def _unit_files(self) -> Iterator[str]:
        """Those that it has, and the places where another would count. A folder shows that one has been removed."""
        unit = self._unit
        yield from (unit["FragmentPath"], unit["SourcePath"], *unit.names("DropInPaths"))
        names = {unit.name, *unit.names("Names")}
        names |= {re.sub(r"@.*\.", "@.", name) for name in names}
        kind = unit.name.rpartition(".")[2]
        families = {f"{name[: dash.end()]}.{kind}" for name in names for dash in re.finditer("-", name)}
        for folder in self._settings.names("UnitPath"):
            yield from (f"{folder}/{name}" for name in sorted(names))
            for name in sorted({*names, *families, kind}):
                yield from sorted(glob.glob(f"{glob.escape(f'{folder}/{name}.d')}/*.conf"))
                yield f"{folder}/{name}.d"


def _moment(shown: Unit, *events: str) -> float:
    """The first of these that has happened, by the clock that stamps files; or 0."""
    for event in events:
        if shown.number(f"{event}TimestampMonotonic"):
            exact = time.time() - shown.seconds_since(event)
            # That is late by as long as the machine has slept. The other has whole seconds.
            parts = re.search(r"(\d+)-(\d+)-(\d+) (\d+):(\d+):(\d+) UTC", shown[f"{event}Timestamp"])
            return min(exact, calendar.timegm(tuple(map(int, parts.groups()))) + 1) if parts else exact
    return 0.0


def _changed(paths: Iterable[str], since: float) -> str:
    for path in paths:
        if path and not _KEPT_BY_SYSTEMD.search(path):
            with contextlib.suppress(OSError):
                if os.lstat(path).st_ctime > since or os.stat(path).st_ctime > since:
                    return path
    return ""
