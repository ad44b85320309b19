"""What a restart asks about a unit, as targets: has it come up, and if not, why?"""

from __future__ import annotations

from typing import Callable

from ..attempts.options import Options
from ..attempts.outcome import FAILED, READY, WAITING, Outcome
from ..attempts.scope import Attempt, Session
from ..probes.function import BuiltIn
from ..running import processes
from ..services import unit as adapter
from ..services.judge import Judge
from ..systemd.manager import Manager
from ..systemd.units import Unit


class Look(BuiltIn):
    """One question about a unit. `stage` is the reason if systemd does not answer it."""

    def __init__(self, unit: str, answer: Callable[[Manager, Unit], Outcome], stage: str = "") -> None:
        self.label, self._name, self._answer, self._stage = f"systemd:{unit}", unit, answer, stage

    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        attempt.stage = self._stage or attempt.stage
        manager = Manager(attempt)
        return self._answer(manager, manager.unit(self._name))


class Started(BuiltIn):
    """After our restart, an inactive unit is a failure, and one that gives its signal must still stay up."""

    def __init__(
        self, unit: Unit, job_began: float | None = None, max_crashes: int | None = None, *, reloaded: bool = False
    ) -> None:
        self.label, self._name = f"systemd:{unit.name}", unit.name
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


class Known(BuiltIn):
    """For a failure that needs no further question."""

    def __init__(self, unit: str, outcome: Outcome) -> None:
        self.label, self._outcome = f"systemd:{unit}", outcome

    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        return self._outcome


def why_job_failed(name: str, verb: str, done: processes.Finished) -> Look:
    """systemctl's own words are seldom more than where to look."""
    first_line = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    said = f"systemctl {verb} failed: {first_line or done.ending}"

    def answer(manager: Manager, unit: Unit) -> Outcome:
        failed_reload = verb == "reload" and _failed_reload(manager, unit)
        if failed_reload:
            return failed_reload
        outcome = outcome_now(manager, unit)
        if outcome.state == READY:
            return Outcome(FAILED, said)
        return outcome._replace(state=FAILED, details=outcome.details or (said,))

    return Look(name, answer, said)


def why_slow(name: str, stage: str) -> Look:
    def answer(manager: Manager, unit: Unit) -> Outcome:
        outcome = outcome_now(manager, unit)
        return Outcome(WAITING, stage) if outcome.state == READY else outcome

    return Look(name, answer, stage)


def log_of(name: str) -> Look:
    return Look(name, lambda manager, unit: Outcome(WAITING, "", details=adapter.last_lines(manager, unit)))


def _failed_reload(manager: Manager, unit: Unit) -> Outcome | None:
    if unit["ReloadResult"] in ("", "success") or unit.has_job:
        return None
    # Its last words reach the journal a moment after systemd has seen it end.
    manager.scope.sleep(0.25)
    return Outcome(FAILED, unit.reload_ending, details=adapter.last_lines(manager, unit))


def outcome_now(manager: Manager, unit: Unit) -> Outcome:
    return Judge(manager.scope.clock, settle=0).verdict(adapter.read(manager, unit))
