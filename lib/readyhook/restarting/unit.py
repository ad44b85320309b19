"""Restart or reload a systemd unit, so that it runs the files that are on disk."""

from __future__ import annotations

from typing import Callable

from ..attempts.outcome import FAILED, READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt, Cancelled, Scope
from ..probes.function import BuiltIn
from ..running import processes
from ..systemd import readiness
from ..systemd.definition import Definition
from ..systemd.journal import Journal
from ..systemd.manager import Manager
from ..systemd.units import Unit
from .options import Options
from .watching import Watch

# One that waits for its database by crashing may need a second try.
_MAX_CRASHES = 2


class UnitRestart:
    def __init__(self, options: Options, watch: Watch, warn: Callable[[str], object]) -> None:
        self._unit, self._reload, self._warn = str(options.unit), options.reload, warn
        self._watch = watch
        self._manager = Manager(Scope(self._watch.deadline))

    def run(self, replaced: str, note_replacing: Callable[[str], object]) -> None:
        """`replaced` is the run that an earlier try for the same changes set out to end. Raises NotUp."""
        try:
            unit = self._carry_out(replaced, note_replacing)
        except (NotYet, processes.CannotRun) as error:
            hint = error.outcome.hint if isinstance(error, NotYet) else ""
            cause = _Verdict(self._unit, Outcome(FAILED, str(error), hint))
            raise self._watch.failure(cause, timed_out=False) from None
        except Cancelled:
            raise self._watch.failure(_Slow(self._unit, self._manager.scope.stage), timed_out=True) from None
        lasting = unit.name.endswith(".service") and not unit.is_one_shot
        self._watch.until_up(_Started(self._unit), lasting=lasting, log=_Log(self._unit))

    def _carry_out(self, replaced: str, note_replacing: Callable[[str], object]) -> Unit:
        unit = before = self._manager.unit(self._unit)
        if Definition(self._manager, unit).is_stale():
            done = self._systemctl("daemon-reload")
            if done.returncode:
                raise NotYet(f"systemctl daemon-reload failed: {done.last_line or done.ending}")
            unit = self._manager.unit(self._unit)
        elif self._has_begun(unit, replaced):
            return unit
        verb = "reload" if self._reload and self._reload_is_enough(unit, before) else "restart"
        if verb == "restart":
            note_replacing(_run_of(unit))
            # Starts by hand count towards the start limit too, and those were of other files.
            self._systemctl("reset-failed", "--", self._unit)
        done = self._systemctl(verb, "--", self._unit)
        if done.returncode:
            raise self._watch.failure(_Refused(self._unit, verb, done), timed_out=False)
        return unit

    def _has_begun(self, unit: Unit, replaced: str) -> bool:
        """A service that takes longer than the timeout would never come up if each try began anew."""
        if not unit["InvocationID"] or replaced == _run_of(unit) or not replaced.startswith(f"{unit.name} "):
            return False
        if Definition(self._manager, unit).newer_than_its_run():
            return False
        is_starting = unit.state == "activating" and not (unit.awaits_restart or unit.restarts)
        return is_starting or (unit.state == "active" and self._watch.is_up(_Started(self._unit)))

    def _reload_is_enough(self, unit: Unit, before: Unit) -> bool:
        if unit.state not in ("active", "reloading"):
            return False
        newer = Definition(self._manager, unit).newer_than_its_run()
        # A file that has gone has no time to compare.
        if any(unit[key] != before[key] for key in ("FragmentPath", "DropInPaths")):
            newer = newer or "its definition"
        if unit["CanReload"] != "yes":
            reason = "it has no way to reload"
        elif newer:
            reason = f"{newer} has changed since it started, and a reload would not apply that"
        else:
            return True
        self._warn(f"restarting {unit.name} instead of reloading it: {reason}")
        return False

    def _systemctl(self, *words: str) -> processes.Finished:
        command = ["systemctl", "--system", "--no-ask-password", *words]
        return self._manager.run(command, stage=f"systemctl {words[0]} has not finished")


def _run_of(unit: Unit) -> str:
    return f"{unit.name} {unit['InvocationID']}"


class _Look(BuiltIn):
    def __init__(self, unit: str) -> None:
        self.label, self._name = f"systemd:{unit}", unit


class _Started(_Look):
    """Unlike in a wait, nobody else is about to start it."""

    def attempt(self, attempt: Attempt) -> Outcome:
        manager = Manager(attempt)
        unit = manager.unit(self._name)
        outcome = readiness.judge(manager, unit).outcome
        if outcome.state == WAITING and outcome.absent:
            return outcome._replace(state=FAILED, details=outcome.details or _last_lines(manager, unit))
        if outcome.state == WAITING and unit.crashes > _MAX_CRASHES:
            ending, lines = readiness.last_crash(manager, unit)
            return Outcome(FAILED, f"it keeps restarting: {ending}".rstrip(": "), details=lines)
        return outcome._replace(retry_after=0.1)


class _Refused(_Look):
    """systemctl's own words are seldom more than where to look."""

    def __init__(self, unit: str, verb: str, done: processes.Finished) -> None:
        super().__init__(unit)
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        self._verb, self._said = verb, f"systemctl {verb} failed: {said or done.ending}"

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.stage = self._said
        manager = Manager(attempt)
        unit = manager.unit(self._name)
        if self._verb == "reload" and unit["ReloadResult"] not in ("", "success"):
            # Its last words reach the journal a moment after systemd has seen it end.
            attempt.sleep(0.25)
            return Outcome(FAILED, unit.reload_ending, details=readiness.last_lines(manager, unit))
        outcome = readiness.judge(manager, unit).outcome
        if outcome.state == READY:
            return Outcome(FAILED, self._said)
        return outcome._replace(state=FAILED, details=outcome.details or (self._said,))


class _Slow(_Look):
    def __init__(self, unit: str, stage: str) -> None:
        super().__init__(unit)
        self._stage = stage

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.stage = self._stage
        manager = Manager(attempt)
        outcome = readiness.judge(manager, manager.unit(self._name)).outcome
        return Outcome(WAITING, self._stage) if outcome.state == READY else outcome


class _Log(_Look):
    def attempt(self, attempt: Attempt) -> Outcome:
        manager = Manager(attempt)
        return Outcome(WAITING, "", details=readiness.last_lines(manager, manager.unit(self._name)))


class _Verdict(_Look):
    def __init__(self, unit: str, outcome: Outcome) -> None:
        super().__init__(unit)
        self._outcome = outcome

    def attempt(self, attempt: Attempt) -> Outcome:
        return self._outcome


def _last_lines(manager: Manager, unit: Unit) -> tuple[str, ...]:
    """systemd forgets a run that has ended well, but its journal does not."""
    try:
        start = Journal(manager, unit).last_start()
    except (NotYet, processes.CannotRun):
        return ()
    return readiness.last_lines(manager, unit, start.run) if start and start.result == "done" else ()
