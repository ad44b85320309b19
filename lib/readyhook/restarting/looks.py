"""What a restart asks about a unit, as targets: has it come up, and if not, why?"""

from __future__ import annotations

from ..attempts.options import Options
from ..attempts.outcome import FAILED, READY, WAITING, Outcome
from ..attempts.scope import Attempt, Session
from ..probes.function import BuiltIn
from ..running import processes
from ..services import unit as adapter
from ..services.judge import Judge
from ..systemd.manager import Manager
from ..systemd.units import Unit


class _Look(BuiltIn):
    def __init__(self, unit: str) -> None:
        self.label, self._name = f"systemd:{unit}", unit


class Started(_Look):
    """After our restart, an inactive unit is a failure, and one that gives its signal must still stay up."""

    def __init__(
        self, unit: Unit, job_began: float | None = None, max_crashes: int | None = None, *, reloaded: bool = False
    ) -> None:
        super().__init__(unit.name)
        self._job_began, self._max_crashes, self._reloaded = job_began, max_crashes, reloaded
        # Only a restart sets systemd's count back.
        self._old_crashes = unit.restarts if reloaded else 0

    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        manager, session = Manager(attempt), attempt.session
        unit = manager.unit(self._name)
        failed_reload = self._reloaded and _failed_reload(manager, unit)
        if failed_reload:
            return failed_reload
        judge = session.shared(self, lambda: self._judge(session))
        return judge.verdict(adapter.read(manager, unit, job_began=self._job_began))._replace(retry_after=0.1)

    def _judge(self, session: Session) -> Judge:
        restart = session.restart
        judge = Judge(
            session.clock, settle=restart and restart.settle, give_up_after=self._max_crashes, restart=restart
        )
        judge.count_from(self._name, self._old_crashes)
        judge.note_start(self._name, lasting=judge.settle)
        return judge


class JobFailed(_Look):
    """systemctl's own words are seldom more than where to look."""

    def __init__(self, unit: str, verb: str, done: processes.Finished) -> None:
        super().__init__(unit)
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        self._verb, self._said = verb, f"systemctl {verb} failed: {said or done.ending}"

    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        attempt.stage = self._said
        manager = Manager(attempt)
        unit = manager.unit(self._name)
        failed_reload = self._verb == "reload" and _failed_reload(manager, unit)
        if failed_reload:
            return failed_reload
        outcome = outcome_now(manager, unit)
        if outcome.state == READY:
            return Outcome(FAILED, self._said)
        return outcome._replace(state=FAILED, details=outcome.details or (self._said,))


class Slow(_Look):
    def __init__(self, unit: str, stage: str) -> None:
        super().__init__(unit)
        self._stage = stage

    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        attempt.stage = self._stage
        manager = Manager(attempt)
        outcome = outcome_now(manager, manager.unit(self._name))
        return Outcome(WAITING, self._stage) if outcome.state == READY else outcome


class Log(_Look):
    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        manager = Manager(attempt)
        return Outcome(WAITING, "", details=adapter.last_lines(manager, manager.unit(self._name)))


class Known(_Look):
    def __init__(self, unit: str, outcome: Outcome) -> None:
        super().__init__(unit)
        self._outcome = outcome

    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        return self._outcome


def _failed_reload(manager: Manager, unit: Unit) -> Outcome | None:
    if unit["ReloadResult"] in ("", "success") or unit.has_job:
        return None
    # Its last words reach the journal a moment after systemd has seen it end.
    manager.scope.sleep(0.25)
    return Outcome(FAILED, unit.reload_ending, details=adapter.last_lines(manager, unit))


def outcome_now(manager: Manager, unit: Unit) -> Outcome:
    return Judge(manager.scope.clock, settle=0).verdict(adapter.read(manager, unit))
