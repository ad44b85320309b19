"""A unit is restarted with the files that are on disk, and must then stay up.

1. The manager is reloaded if the unit is generated, or if its file or a drop-in has changed.
2. The unit's failed state and start limit are reset, and it is restarted. One that was stopped is started.
3. It must stay up for 3 s, even if it notifies, while the targets of `ready` are asked. A one-shot must succeed.

A unit that fails, exits, is masked or is skipped by a condition ends the restart at once. One that `Restart=` brings
back may crash twice, and must then stay up for 10 s. With `rollback` its first crash is a failure. The error has the
end of its log, without the secrets of its watched and rendered files.

- A `.target` or a one-shot stands for the services that are `PartOf=` it, which must stay up too. A failed part keeps
  the restart due. If the unit does not start that part, start it yourself or run `systemctl reset-failed` on it.
- A socket whose definition has changed is restarted too.
- A service that needs longer than the timeout is not started over. Unless a file has changed, the next call goes on
  waiting for it.
- A reload that only sends a signal succeeds even if the service keeps its old files. So nginx and HAProxy must also
  start new workers within 30 s. For other services give a `validate`, and a target that only the new files meet.
- `unit` asks the system's manager. For a user's unit, give the command `systemctl --user restart UNIT`.
"""

from __future__ import annotations

import contextlib
import functools
import os
import time
from typing import Any, Callable, Iterator, Sequence

from ..attempts.outcome import FAILED, READY, NotYet, Outcome
from ..attempts.scope import Cancelled, Scope
from ..changes.failure import NotUp
from ..changes.record import Record
from ..changes.service import Definitions, Service, Try
from ..probes.function import BuiltIn
from ..running import processes
from ..systemd import definition
from ..systemd.definition import Definition
from ..systemd.manager import Manager
from ..systemd.units import Unit
from . import looks, workers
from .groups import Group, is_long_running, is_socket
from .options import Options
from .watching import Watch

# One that waits for its database by crashing may need a second try. With a way back, that is not worth the outage.
_MAX_CRASHES = 2
_SECONDS_TO_ASK = 10.0


class Units(Service):
    def __init__(self, watch: Watch, warn: Callable[[str], object], options: Options) -> None:
        self.units, self._watch, self._warn = options.unit, watch, warn
        self._reload, self._has_targets = options.reload, bool(options.ready)

    def bring_up(self, attempt: Try) -> Definitions:
        one_try = functools.partial(_OneTry, self.units, self._watch, self._warn)
        try:
            return one_try(attempt, reload=self._reload).run()
        except NotUp:
            if not (attempt.is_way_back and self._reload):
                raise
        # The rejected files may have left the process past the help of a reload.
        return one_try(attempt._replace(deadline=time.monotonic() + self._watch.seconds), reload=False).run()

    def is_running(self) -> bool | None:
        with self._looking() as manager:
            return not any(_needs_a_start(manager, Group(manager, name)) for name in self.units)
        return None

    def last_read(self) -> float:
        with self._looking() as manager:
            units = [unit for name in self.units for unit in Group(manager, name).in_use()]
            return max(definition.moment(unit, "StateChange") for unit in units)
        return 0.0

    def is_serving(self) -> bool:
        return self.is_running() is not False and (not self._has_targets or self._watch.is_up([], marks={}))

    def adopt(self, record: Record, changed: float) -> Definitions | None:
        with self._looking() as manager:
            groups = [Group(manager, name) for name in self.units]
            units = [unit for group in groups for unit in group.meant_to_run()]
            if any(unit.state != "active" or unit["NeedDaemonReload"] == "yes" for unit in units):
                return None
            if not all(definition.moment(unit, "InactiveExit") > changed for unit in units):
                return None
            found = {}
            for unit in [*units, *(socket for group in groups for socket in group.sockets)]:
                files, known = Definition(manager, unit), record.definitions.get(unit.name)
                if known and known["files"] != files.contents():
                    return None
                found[unit.name] = _described(unit, None if files.newer_than_its_run() else files.contents())
            return found if self._watch.is_up([looks.Started(each) for each in units], marks={}) else None
        return None

    @contextlib.contextmanager
    def _looking(self) -> Iterator[Manager]:
        """If systemd does not answer, the block ends early; a restart will then name the cause."""
        with contextlib.suppress(NotYet, processes.CannotRun, Cancelled):
            yield Manager(Scope(time.monotonic() + _SECONDS_TO_ASK))


class _OneTry:
    """`run` raises NotUp."""

    def __init__(
        self, names: Sequence[str], watch: Watch, warn: Callable[[str], object], attempt: Try, *, reload: bool
    ) -> None:
        self._watch, self._warn, self._attempt, self._reload = watch, warn, attempt, reload
        self._manager = Manager(self._watch.begin(attempt))
        self._due = [name for name in names if attempt.record.is_due_for(name)]
        # With nothing due, it is only to start what is not running.
        self._names = self._due or names
        self._contents: dict[str, dict[str, str]] = {}
        # Those that the manager had other files for until we reloaded it.
        self._redefined: set[str] = set()
        self._job_began: float | None = None
        self._workers: dict[str, set[int]] = {}

    def run(self) -> Definitions:
        first = self._names[0]
        try:
            watched, reloaded = self._carry_out()
            limit, began = 0 if self._attempt.has_way_back else _MAX_CRASHES, self._job_began
            started: list[BuiltIn] = [
                looks.Started(each, began, limit, reloaded=each.name in reloaded) for each in watched
            ]
            started += [workers.Renewed(name, old) for name, old in self._workers.items() if old]
            self._watch.until_up(started, log=looks.log_of(next(filter(is_long_running, watched), watched[0]).name))
            self._manager = Manager(Scope(time.monotonic() + _SECONDS_TO_ASK))
            units = self._manager.units(list(self._contents))
            return {name: _described(unit, self._contents[name]) for name, unit in zip(self._contents, units)}
        except (NotYet, processes.CannotRun) as error:
            hint = error.outcome.hint if isinstance(error, NotYet) else ""
            raise self._watch.failure(looks.Known(first, Outcome(FAILED, str(error), hint))) from None
        except Cancelled:
            raise self._watch.failure(looks.why_slow(first, self._manager.scope.stage), timed_out=True) from None

    def _carry_out(self) -> tuple[list[Unit], list[str]]:
        """Return the units to watch, and the names of those among them that were only reloaded."""
        groups, was_stale = self._loaded()
        if not self._due:
            groups = [group for group in groups if _needs_a_start(self._manager, group)] or groups
        for unit in (unit for group in groups for unit in group.all_units):
            self._contents[unit.name] = Definition(self._manager, unit).contents()
        if not was_stale and self._are_started_already(groups):
            return [unit for group in groups for unit in group.meant_to_run()], []
        to_reload = [group for group in groups if self._reload and self._reload_is_enough(group)]
        to_restart = [group for group in groups if group not in to_reload]
        sockets = [each.name for group in to_restart for each in group.sockets if self._what_changed(each)]
        watched = [unit for group in groups for unit in group.in_use()]
        # Until they are seen to be up, nobody knows which files they have.
        restarted = [*sockets, *(unit.name for group in to_restart for unit in group.in_use())]
        unknown = {name: {"run": "", "files": None} for name in restarted}
        self._attempt.note(
            replacing={group.name: group.unit["InvocationID"] for group in to_restart},
            marks=self._watch.mark(),
            definitions={**self._attempt.record.definitions, **unknown},
        )
        self._workers = {unit.name: workers.of(unit) for group in to_reload for unit in group.in_use()}
        self._do("reload", [group.name for group in to_reload])
        if to_restart:
            self._restart(to_restart, sockets)
        parted = [group.name for group in to_restart if len(group.members) > 1]
        watched += [unit for name in parted for unit in Group(self._manager, name).meant_to_run()]
        reloaded = [name for group in to_reload for name in [group.unit.name, *group.unit.names("PropagatesReloadTo")]]
        return list({each.name: each for each in watched}.values()), reloaded

    def _loaded(self) -> tuple[list[Group], bool]:
        """Reload the manager if need be. Also return whether it was seen to be out of date."""
        groups = [Group(self._manager, name) for name in self._names]
        before = {unit.name: unit for group in groups for unit in group.all_units}
        definitions = [Definition(self._manager, unit) for unit in before.values()]
        is_stale = any(each.is_stale() for each in definitions)
        if not (is_stale or any(each.is_generated for each in definitions)):
            return groups, False
        done = self._systemctl("daemon-reload")
        if done.returncode:
            raise NotYet(f"systemctl daemon-reload failed: {done.last_line or done.ending}")
        groups = [Group(self._manager, name) for name in self._names]
        for unit in (unit for group in groups for unit in [*group.members, *group.sockets]):
            old = before.get(unit.name)
            if not old or any(old[key] != unit[key] for key in ("FragmentPath", "DropInPaths")):
                self._redefined.add(unit.name)
        return groups, is_stale

    def _restart(self, groups: list[Group], sockets: list[str]) -> None:
        # Starts by hand count towards the start limit too, and those were of other files.
        self._systemctl(
            "reset-failed", "--", *sockets, *(name for each in groups for name in each.started_by_a_restart())
        )
        names = [group.name for group in groups if not is_socket(group.name)]
        if self._attempt.is_way_back:
            # The rejected files have ended them, and the unit may not be what starts them.
            names += [part.name for group in groups for part in group.in_use()[1:] if part.state == "failed"]
        sockets = list(dict.fromkeys([*sockets, *(group.name for group in groups if is_socket(group.name))]))
        if not sockets:
            self._do("restart", names)
            return
        # A socket cannot be started while its service runs.
        holders = [
            unit.name for group in groups for unit in group.in_use() if {*unit.names("TriggeredBy")} & {*sockets}
        ]
        self._do("stop", holders)
        self._do("restart", sockets)
        self._do("restart", list(dict.fromkeys([*names, *holders])))

    def _are_started_already(self, groups: list[Group]) -> bool:
        """A service that takes longer than the timeout would never come up if each try began anew."""
        record = self._attempt.record
        for group in groups:
            run = group.unit["InvocationID"]
            if not run or record.replacing.get(group.name, run) == run:
                return False
        meant = [unit for group in groups for unit in group.meant_to_run()]
        if any(
            (each.is_down and is_long_running(each)) or Definition(self._manager, each).newer_than_its_run()
            for each in meant
        ):
            return False
        self._watch.resume(record.marks)
        if any(each.state == "activating" and not (each.awaits_restart or each.restarts) for each in meant):
            return True
        are_active = all(group.unit.state == "active" for group in groups)
        return are_active and self._watch.is_up([looks.Started(each) for each in meant], marks=record.marks)

    def _reload_is_enough(self, group: Group) -> bool:
        if any(each.state not in ("active", "reloading") for each in group.in_use()):
            return False
        changed = next(filter(None, map(self._what_changed, [*group.in_use(), *group.sockets])), "")
        if group.unit["CanReload"] != "yes":
            reason = "it has no way to reload"
        elif changed:
            reason = f"{changed} has changed since it started, and a reload would not apply that"
        else:
            return True
        self._warn(f"restarting {group.unit.name} instead of reloading it: {reason}")
        return False

    def _what_changed(self, unit: Unit) -> str:
        """A file that it takes in only as it starts, and that it is not shown to have as it is now; or ""."""
        record, now = self._attempt.record, self._contents[unit.name]
        known = record.definitions.get(unit.name)
        if known and known["files"] != now:
            then = known["files"] or now
            return next((path for path in sorted({*then, *now}) if then.get(path) != now.get(path)), "its definition")
        if known and known["run"] == unit["InvocationID"]:
            return ""
        # We have not seen this run start, so other evidence must do.
        files = Definition(self._manager, unit)
        rendered = set() if known or files.was_loaded_before_its_run() else {each.path for each in record.originals}
        newer = next((path for path in now if os.path.realpath(path) in rendered), "") or files.newer_than_its_run()
        return newer or "its definition" * (unit.name in self._redefined)

    def _do(self, verb: str, names: list[str]) -> None:
        if not names:
            return
        self._job_began = self._job_began or time.monotonic()
        done = self._systemctl(verb, "--", *names)
        if done.returncode:
            # Of several, its first line names the one at fault.
            said = done.stderr.decode(errors="replace").partition("\n")[0]
            raise self._watch.failure(looks.why_job_failed(next((n for n in names if n in said), names[0]), verb, done))

    def _systemctl(self, *words: str) -> processes.Finished:
        command = ["systemctl", "--system", "--no-ask-password", *words]
        return self._manager.run(command, stage=f"systemctl {words[0]} has not finished")


def _needs_a_start(manager: Manager, group: Group) -> bool:
    """A one-shot that has succeeded does not."""
    down = [unit for unit in group.in_use() if unit.is_down or unit.awaits_restart]
    return any(looks.outcome_now(manager, unit).state != READY for unit in down)


def _described(unit: Unit, files: dict[str, str] | None) -> dict[str, Any]:
    return {"run": unit["InvocationID"], "files": files}
