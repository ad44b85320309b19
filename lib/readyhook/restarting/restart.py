"""One restart, for all front ends: act if it is due, see that the service comes up, and only then clear it."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Callable

from ..changes import record as restarts
from ..errors import UsageError
from .options import Options

if TYPE_CHECKING:
    from ..attempts.report import TargetReport
    from .watching import Watch


class Restart:
    def __init__(self, name: object, options: Options, warn: Callable[[str], object]) -> None:
        """Raises UsageError, whether or not the restart is due."""
        self.name, self.ledger = restarts.checked_name(name), restarts.Ledger(options.state_dir)
        self._options, self._warn = options, warn
        self._watch: Watch | None = None
        if options.reload and not options.unit:
            raise UsageError("reload needs a unit")
        if options.stable and not (options.unit or options.ready):
            raise UsageError("stable needs a unit, or targets in ready")
        if options.unit or options.ready:
            from . import watching

            watching.check(options)

    def warn_if_unknown(self) -> None:
        for warning in self.ledger.warnings(self.name):
            self._warn(warning)

    def snapshot(self) -> list[TargetReport]:
        """What it is waiting for now."""
        return self._watch.snapshot() if self._watch else []

    def of_unit(self) -> bool:
        """Return whether it was due. Raises NotUp and WriteError."""
        from .unit import UnitRestart

        with self.ledger.turn(self.name) as record:
            if record.due:
                note = functools.partial(self.ledger.note_replacing, self.name, record.changes)
                UnitRestart(self._options, self._start_watch(), self._warn).run(record.replacing, note)
                self.ledger.clear(self.name, record.changes)
        return record.due

    def by(self, action: Callable[[], bool]) -> bool:
        """The action says whether it has succeeded. Return whether it was called. Raises NotUp and WriteError."""
        with self.ledger.turn(self.name) as record:
            watch = self._start_watch() if record.due and self._options.ready else None
            if record.due and action():
                self._finish(watch, record.changes)
        return record.due

    def done_by_others(self, up_to: int | None) -> bool:
        """They have covered that many changes, by default all so far. Return whether it was due."""
        record = self.ledger.read(self.name) or restarts.Record()
        if record.due:
            watch = self._start_watch(marking=False) if self._options.ready else None
            self._finish(watch, record.changes if up_to is None else up_to)
        return record.due

    def _finish(self, watch: Watch | None, changes: int) -> None:
        if watch:
            watch.reset_deadline()
            watch.until_up()
        self.ledger.clear(self.name, changes)

    def _start_watch(self, *, marking: bool = True) -> Watch:
        from .watching import Watch

        self._watch = Watch(self.name, self._options, marking=marking)
        return self._watch
