"""What a restart asks about a unit, as targets: has it come up, and if not, why?"""

from __future__ import annotations

from ..attempts.outcome import FAILED, READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..probes.function import BuiltIn
from ..running import processes
from ..systemd import readiness
from ..systemd.journal import Journal
from ..systemd.manager import Manager
from ..systemd.units import Unit

# One that waits for its database by crashing may need a second try.
_MAX_CRASHES = 2


class _Look(BuiltIn):
    def __init__(self, unit: str) -> None:
        self.label, self._name = f"systemd:{unit}", unit


class Started(_Look):
    """Unlike in a wait, nobody else is about to start it."""

    def __init__(self, unit: Unit, *, reloaded: bool = False) -> None:
        super().__init__(unit.name)
        self._reloaded = reloaded
        # Only a restart sets systemd's count back.
        self._old_crashes = unit.restarts if reloaded else 0

    def attempt(self, attempt: Attempt) -> Outcome:
        manager = Manager(attempt)
        unit = manager.unit(self._name)
        outcome = (self._reloaded and _failed_reload(manager, unit)) or readiness.judge(manager, unit).outcome
        if outcome.state == WAITING and outcome.absent:
            return outcome._replace(state=FAILED, details=outcome.details or _last_lines(manager, unit))
        if outcome.state == WAITING and unit.crashes - self._old_crashes > _MAX_CRASHES:
            ending, lines = readiness.last_crash(manager, unit)
            return Outcome(FAILED, f"it keeps restarting: {ending}".rstrip(": "), details=lines)
        return outcome._replace(retry_after=0.1)


class Refused(_Look):
    """systemctl's own words are seldom more than where to look."""

    def __init__(self, unit: str, verb: str, done: processes.Finished) -> None:
        super().__init__(unit)
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        self._verb, self._said = verb, f"systemctl {verb} failed: {said or done.ending}"

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.stage = self._said
        manager = Manager(attempt)
        unit = manager.unit(self._name)
        failed_reload = self._verb == "reload" and _failed_reload(manager, unit)
        if failed_reload:
            return failed_reload
        outcome = readiness.judge(manager, unit).outcome
        if outcome.state == READY:
            return Outcome(FAILED, self._said)
        return outcome._replace(state=FAILED, details=outcome.details or (self._said,))


class Slow(_Look):
    def __init__(self, unit: str, stage: str) -> None:
        super().__init__(unit)
        self._stage = stage

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.stage = self._stage
        manager = Manager(attempt)
        outcome = readiness.judge(manager, manager.unit(self._name)).outcome
        return Outcome(WAITING, self._stage) if outcome.state == READY else outcome


class Log(_Look):
    def attempt(self, attempt: Attempt) -> Outcome:
        manager = Manager(attempt)
        return Outcome(WAITING, "", details=readiness.last_lines(manager, manager.unit(self._name)))


class Verdict(_Look):
    def __init__(self, unit: str, outcome: Outcome) -> None:
        super().__init__(unit)
        self._outcome = outcome

    def attempt(self, attempt: Attempt) -> Outcome:
        return self._outcome


def _failed_reload(manager: Manager, unit: Unit) -> Outcome | None:
    if unit["ReloadResult"] in ("", "success") or unit.has_job:
        return None
    # Its last words reach the journal a moment after systemd has seen it end.
    manager.scope.sleep(0.25)
    return Outcome(FAILED, unit.reload_ending, details=readiness.last_lines(manager, unit))


def _last_lines(manager: Manager, unit: Unit) -> tuple[str, ...]:
    """systemd forgets a run that has ended well, but its journal does not."""
    try:
        start = Journal(manager, unit).last_start()
    except (NotYet, processes.CannotRun):
        return ()
    return readiness.last_lines(manager, unit, start.run) if start and start.result == "done" else ()
