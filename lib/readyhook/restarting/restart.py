"""One restart, for all front ends: check the request, and hand it to the steps of a change."""

from __future__ import annotations

import os
import re
import time
from typing import TYPE_CHECKING, Callable

from ..attempts.outcome import WAITING
from ..attempts.report import TargetReport
from ..changes import record, snapshots
from ..changes.failure import NotUp
from ..changes.record import Record
from ..changes.service import Service, Try
from ..changes.snapshots import Place, Root, Snapshot
from ..changes.steps import Due, Request, Steps
from ..errors import UsageError, did_you_mean
from ..files.destination import Destination
from ..files.local_system import LOCAL
from ..files.systems import FileSystem
from . import actions
from .actions import Command
from .options import Options

if TYPE_CHECKING:
    from .watching import Watch

_LIKE_A_TYPO = 0.8


class Restart:
    def __init__(
        self, name: object, options: Options, action: Callable[[], object] | None, warn: Callable[[str], object]
    ) -> None:
        """With neither a unit nor an action, others have restarted it. Raises UsageError, whether or not it is due."""
        self.name, self.ledger = record.checked_name(name), record.Ledger(options.state_dir)
        if isinstance(action, Command):
            options, action = _as_units(options, action)
        self._options, self._warn = options, warn
        _check(options)
        self._watch: Watch | None = None
        if options.unit or options.ready:
            from . import watching

            watching.check(options)
            self._watch = watching.Watch(options, self._secrets)
        self._roots = roots = [_root(each) for each in options.watch]
        self._systems = {each.name: each for each in [LOCAL, *_containers(options), *(root.system for root in roots)]}
        validate = self._validate if options.validate else None
        switches = options.rollback, bool(options.force), options.start
        request = Request(self.name, self.ledger, options.seconds, self._systems, roots, validate, *switches)
        self._steps = Steps(request, self._service(action), warn)

    def foresee(self) -> Due:
        self._check_name()
        return self._steps.foresee()

    def run(self) -> Due:
        """Return what it has acted on. Raises UsageError, NotUp and WriteError."""
        self._check_name()
        return self._steps.run()

    def done_by_others(self, up_to: int | None) -> Due:
        """They have covered that many changes, by default all so far."""
        self._check_name()
        found = self.ledger.read(self.name) or Record()
        if found.due and self._watch:
            self._watch.begin(Try(found, time.monotonic() + self._options.seconds, lambda: None))
            try:
                self._watch.until_up()
            except NotUp as failure:
                failure.ending = f"the restart of {self.name} stays due"
                raise
        if found.due:
            self._steps.clear_for_others(found.changes if up_to is None else up_to)
        return Due(found.due)

    def snapshot(self) -> list[TargetReport]:
        """What it is waiting for now."""
        if self._steps.is_waiting_for_its_turn:
            return [TargetReport(self.name, WAITING, "another restart of it is under way", "", 1, [], [], 0.0, False)]
        return self._watch.snapshot() if self._watch else []

    def abandon(self) -> None:
        """Give up the turn as soon as no command of the user's runs. Safe from any thread."""
        self._steps.abandoned.set()
        if self._watch:
            self._watch.abandon()

    def _service(self, action: Callable[[], object] | None) -> Service:
        if not (self._options.unit and self._watch):
            return actions.Action(action or (lambda: None), self._watch)
        from .units import Units

        return Units(self._watch, self._warn, self._options)

    def _validate(self, seconds: float, now: Snapshot) -> None:
        validator = self._options.validate
        if callable(validator):
            actions.call(validator, "validate", catching=True)
            return
        from . import validating

        # Where the files lie; with none, where the service does.
        inside = {system for system, _ in [*self._rendered(), *now.trees]} or set(self._systems)
        if max(inside) not in self._systems:
            raise UsageError(f"to validate the files in container {max(inside)}, name that in ready or in watch")
        validating.run(validator, self._systems[max(inside)], self._contents(now), seconds)

    def _rendered(self) -> set[Place]:
        return {each.place for each in (self.ledger.read(self.name) or Record()).originals}

    def _contents(self, watched: Snapshot) -> list[bytes]:
        """Those of the watched and the rendered files."""
        known = [(self._systems[system], path) for system, path in self._rendered() if system in self._systems]
        rendered = [data for system, path in known for data in snapshots.of_one(system, path)[1].values()]
        return [*watched.data.values(), *rendered]

    def _secrets(self) -> set[str]:
        """What the service's log may quote from its files."""
        from ..redaction import configs

        watched = snapshots.take(self._roots, leaving_out=os.path.abspath(self.ledger.state.top))
        return configs.uncommon(each for data in self._contents(watched) for each in configs.secrets_of(data))

    def _check_name(self) -> None:
        """A name that nothing has registered is a typo, or else its first render is still to come."""
        if self._options.watch or self.ledger.read(self.name) is not None:
            return
        import difflib

        known = self.ledger.names()
        due = [name for name in known if self.ledger.is_due(name)]
        near = difflib.get_close_matches(_plain(self.name), list(map(_plain, known)), cutoff=_LIKE_A_TYPO)
        unknown = f"no render has registered the restart {self.name} in {self.ledger.folder}"
        advice = did_you_mean(self.name, known) or (due and f"; {due[0]} is due")
        if (due or near) and not self._options.force:
            raise UsageError(f"{unknown}{advice or ''}")
        if near or not (self._options.force or self._options.start):
            self._warn(f"{unknown}{advice or '; check the name, and run this as the user who renders the files'}")


def _check(options: Options) -> None:
    if options.reload and not options.unit:
        raise UsageError("reload needs a unit")
    for name in "stable", "start":
        if getattr(options, name) and not (options.unit or options.ready):
            raise UsageError(f"{name} needs a unit, or targets in ready")


def _as_units(options: Options, command: Command) -> tuple[Options, Command | None]:
    """A command that only asks systemd for a restart gets all the care that `unit` takes."""
    names, reloads = actions.units_named(command.words)
    if names:
        return options.replace(unit=Options.of({"unit": names}).unit, reload=reloads), None
    return options.replace(ready=[*actions.targets_named(command.words), *options.ready]), command


def _root(watched: str | Destination) -> Root:
    if isinstance(watched, Destination):
        return Root(watched.system, watched.name)
    return Root(LOCAL, os.path.abspath(watched))


def _containers(options: Options) -> list[FileSystem]:
    """Those of the Pebble services among its targets."""
    subjects = [getattr(each, "subject", each) for each in options.ready]
    return [each.system for each in subjects if isinstance(getattr(each, "system", None), FileSystem)]


def _plain(name: str) -> str:
    return re.sub(r"\W|_|\.service$", "", name.lower())
