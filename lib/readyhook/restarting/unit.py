"""Restart or reload a systemd unit, so that it runs the files that are on disk.

A target or a one-shot may only stand for the services that are `PartOf=` it, as Debian's postgresql does. systemd
passes the job on to those parts, but calls it done whatever becomes of them; so they are watched too.
"""

from __future__ import annotations

import time
from typing import Callable

from ..attempts.outcome import FAILED, NotYet, Outcome
from ..attempts.scope import Cancelled, Scope
from ..running import processes
from ..systemd.definition import Definition
from ..systemd.manager import Manager
from ..systemd.units import Unit
from . import looks
from .options import Options
from .watching import Watch


class UnitRestart:
    def __init__(self, options: Options, watch: Watch, warn: Callable[[str], object]) -> None:
        self._unit, self._reload, self._warn = str(options.unit), options.reload, warn
        self._watch = watch
        self._manager = Manager(Scope(self._watch.deadline))
        self._job_began: float | None = None

    def run(self, replaced: str, note_replacing: Callable[[str], object]) -> None:
        """`replaced` is the run that an earlier try for the same changes set out to end. Raises NotUp."""
        try:
            watched, reloaded = self._carry_out(replaced, note_replacing)
        except (NotYet, processes.CannotRun) as error:
            hint = error.outcome.hint if isinstance(error, NotYet) else ""
            cause = looks.Verdict(self._unit, Outcome(FAILED, str(error), hint))
            raise self._watch.failure(cause, timed_out=False) from None
        except Cancelled:
            raise self._watch.failure(looks.Slow(self._unit, self._manager.scope.stage), timed_out=True) from None
        began = self._job_began
        started = [looks.Started(each, began, reloaded=each.name in reloaded) for each in watched]
        lasting = [each for each in watched if _lasts(each)]
        self._watch.until_up(started, log=looks.Log((lasting or watched)[0].name))

    def _carry_out(self, replaced: str, note_replacing: Callable[[str], object]) -> tuple[list[Unit], list[str]]:
        """Return the units to watch, and the names of those among them that were only reloaded."""
        units = before = self._with_its_parts()
        if any(Definition(self._manager, each).is_stale() for each in units):
            done = self._systemctl("daemon-reload")
            if done.returncode:
                raise NotYet(f"systemctl daemon-reload failed: {done.last_line or done.ending}")
            units = self._with_its_parts()
        elif self._has_begun(units, replaced):
            return _meant_to_run(units), []
        unit, *parts = _in_use(units)
        if self._reload and self._reload_is_enough([unit, *parts], before):
            self._do("reload")
            return [unit, *parts], [unit.name, *unit.names("PropagatesReloadTo")]
        note_replacing(_run_of(unit))
        # Starts by hand count towards the start limit too, and those were of other files.
        # A part that the restart will not start must stay failed, or the next try would take it for stopped.
        starting = [part.name for part in parts if not part.is_down or part.name in _wanted(units)]
        self._systemctl("reset-failed", "--", self._unit, *starting)
        self._do("restart")
        started = _meant_to_run(self._with_its_parts()) if len(units) > 1 else []
        return list({each.name: each for each in [unit, *parts, *started]}.values()), []

    def _with_its_parts(self) -> list[Unit]:
        found, seen = [self._manager.unit(self._unit)], {self._unit}
        for whole in found:
            names = [] if _lasts(whole) else sorted(set(whole.names("ConsistsOf")) - seen)
            seen.update(names)
            found.extend(self._manager.units(names))
        return found

    def _has_begun(self, units: list[Unit], replaced: str) -> bool:
        """A service that takes longer than the timeout would never come up if each try began anew."""
        unit = units[0]
        if not unit["InvocationID"] or replaced == _run_of(unit) or not replaced.startswith(f"{unit.name} "):
            return False
        meant = _meant_to_run(units)
        if any(each.is_down and _lasts(each) for each in meant) or self._newer_than_their_runs(meant):
            return False
        if any(each.state == "activating" and not (each.awaits_restart or each.restarts) for each in meant):
            return True
        return unit.state == "active" and self._watch.is_up([looks.Started(each, None) for each in meant])

    def _newer_than_their_runs(self, units: list[Unit]) -> str:
        return next(filter(None, (Definition(self._manager, each).newer_than_its_run() for each in units)), "")

    def _reload_is_enough(self, units: list[Unit], before: list[Unit]) -> bool:
        if any(each.state not in ("active", "reloading") for each in units):
            return False
        files_before = {each.name: _files_of(each) for each in before}
        newer = self._newer_than_their_runs(units)
        # A file that has gone has no time to compare.
        if any(_files_of(each) != files_before.get(each.name) for each in units):
            newer = newer or "its definition"
        if units[0]["CanReload"] != "yes":
            reason = "it has no way to reload"
        elif newer:
            reason = f"{newer} has changed since it started, and a reload would not apply that"
        else:
            return True
        self._warn(f"restarting {units[0].name} instead of reloading it: {reason}")
        return False

    def _do(self, verb: str) -> None:
        self._job_began = time.monotonic()
        done = self._systemctl(verb, "--", self._unit)
        if done.returncode:
            raise self._watch.failure(looks.Refused(self._unit, verb, done), timed_out=False)

    def _systemctl(self, *words: str) -> processes.Finished:
        command = ["systemctl", "--system", "--no-ask-password", *words]
        return self._manager.run(command, stage=f"systemctl {words[0]} has not finished")


def _in_use(units: list[Unit]) -> list[Unit]:
    """The first, and the services among its parts that nobody has stopped."""
    return [units[0], *(part for part in units[1:] if _lasts(part) and (part.state == "failed" or not part.is_down))]


def _meant_to_run(units: list[Unit]) -> list[Unit]:
    """After a restart: those in use, and the services that it started and that have already exited."""
    in_use, wanted = _in_use(units), _wanted([each for each in units if not each.is_down])
    started = [each for each in units if each.name in wanted and _lasts(each) and each["ConditionResult"] == "yes"]
    return [*in_use, *(each for each in started if each not in in_use)]


def _wanted(units: list[Unit]) -> set[str]:
    return {name for each in units if not _lasts(each) for name in each.names("Wants", "Requires")}


def _lasts(unit: Unit) -> bool:
    """Whether it has a process that could die later."""
    return unit.name.endswith(".service") and not unit.is_one_shot


def _files_of(unit: Unit) -> tuple[str, str]:
    return unit["FragmentPath"], unit["DropInPaths"]


def _run_of(unit: Unit) -> str:
    return f"{unit.name} {unit['InvocationID']}"
