"""The system's units that start, stop or fail."""

from __future__ import annotations

import contextlib
import math
import os
import queue
import re
from typing import NamedTuple

from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Scope
from ..errors import UsageError
from ..services import unit as adapter
from ..systemd.manager import Manager
from ..systemd.units import Unit, full_name
from .events import Log
from .source import Source

_KINDS = "*.service", "*.socket", "*.mount", "*.target"
_NOISE = re.compile(
    r"""
    (user|user-runtime-dir|getty|serial-getty|systemd-coredump)@.*  # of a login or a crash
    | [^@]*@\d+-(.*:\d+ | \d+-[\d_-]+)\.service                     # of one connection, such as an SSH session
    | run-([up]\d+(-i\w+)? | r[0-9a-f]{32})\.service               # of systemd-run, and with no name
    | run-(user|docker|containerd|netns|credentials)-.*\.mount
    | [0-9a-f]{64}.*                                                # a health check of Podman's
    | (systemd-(hostnamed|timedated|localed)|packagekit|fwupd)\.service  # started by a question, and ending when idle
    """,
    re.VERBOSE,
)
# systemd keeps a link here to the ID of each unit's run. It is free to read, and tells when to ask.
_RUNS = "/run/systemd/units"
# The seconds between two questions otherwise: while nothing moves, and while something does. systemd dates each change.
_IDLE, _BUSY = 5.0, 1.0
_MOVING = "activating", "deactivating", "reloading"
_CRASHED = "crashed"


class SeenUnit(NamedTuple):
    """A unit that has changed, or that has opened a port."""

    # Its state, or _CRASHED.
    phase: str
    run: str
    # Both are what `systemd:UNIT` says. If it is not known of the start, it counts as ready.
    was_ready: bool
    ready: bool = False
    changed: float = 0.0
    # `gone` was not met at the start, and is now.
    has_gone: bool = False


class Units(Source):
    SUBJECT = "units"
    PACE = 0.25

    def __init__(self, log: Log, scope: Scope) -> None:
        super().__init__(log, scope)
        self.seen: dict[str, SeenUnit] = {}
        self._manager = Manager(scope)
        self._at_start: dict[str, SeenUnit] | None = None
        self._had_jobs: set[str] = set()
        self._listed: dict[str, tuple[str, ...]] = {}
        self._noise: set[str] = set()
        self._followed: queue.SimpleQueue[str] = queue.SimpleQueue()
        # When to look again at those whose verdict can change while their state does not.
        self._again: dict[str, float] = {}
        self._stamp, self._soonest, self._latest = 0, 0.0, 0.0

    def follow(self, name: str) -> None:
        """Have a unit judged although it has not changed. Safe from any thread."""
        self._followed.put(name)

    def unfinished(self) -> list[str]:
        """Those that are still on their way up."""
        return [name for name, each in list(self.seen.items()) if each.phase in ("activating", _CRASHED)]

    def look(self, *, last: bool) -> None:
        if not os.path.isdir("/run/systemd/system"):
            return
        now, stamp = self.log.now(), _stamp()
        due = {name for name, when in self._again.items() if when <= now}
        has_news = due or stamp != self._stamp or not self._followed.empty()
        if not (last or now >= (self._soonest if has_news else self._latest)):
            return
        listed = self._list()
        # Most of the work is systemd's, and shows only in the time that it takes.
        self._soonest = now + min(20 * (self.log.now() - now), _BUSY)
        if self._at_start is None:
            self._begin(listed)
        due |= {self._followed.get() for _ in range(self._followed.qsize())} & listed.keys()
        changed = {name for name in {*listed, *self._listed} if listed.get(name) != self._listed.get(name)}
        moving = {name for name, row in listed.items() if row[0] in _MOVING}
        for unit in self._manager.units(sorted(changed | due | (moving - self.seen.keys() - self._noise))):
            self._take(unit)
        self._listed, self._stamp = listed, stamp
        self._latest = now + (_BUSY if moving - self._noise or not stamp else _IDLE)

    def _list(self) -> dict[str, tuple[str, ...]]:
        states = self._manager.states(*_KINDS)
        # In a chroot it succeeds without asking anyone.
        if not states:
            raise NotYet("systemctl lists no unit")
        return {name: (*row, _run_of(name)) for name, row in states.items() if not _NOISE.fullmatch(name)}

    def _begin(self, listed: dict[str, tuple[str, ...]]) -> None:
        self._had_jobs = set(self._manager.jobs())
        self._listed = listed
        self._at_start = {
            name: SeenUnit(_CRASHED if "auto-restart" in substate else state, run, state == "active")
            for name, (state, substate, *_, run) in listed.items()
        }

    def _take(self, unit: Unit) -> None:
        name = unit.name
        self._again.pop(name, None)
        if _is_noise(unit) or (name in self._noise and unit.state != "failed"):
            self._noise.add(name)
            self.seen.pop(name, None)
            return
        first = (self._at_start or {}).get(name)
        # A one-shot that was idle at the start may have been ready by an earlier run.
        ends_by_itself = _ends_by_itself(unit)
        start = first or SeenUnit("inactive", "", ends_by_itself)
        before = self.seen.get(name) or start._replace(was_ready=start.was_ready and name not in self._had_jobs)
        phase, run = _CRASHED if unit.awaits_restart else unit.state, unit["InvocationID"]
        may_be_ready = phase == "active" or (phase == "inactive" and ends_by_itself)
        outcome = self.judge.verdict(adapter.read(self._manager, unit)) if may_be_ready else Outcome(WAITING, "")
        ready = outcome.state == READY
        changed, reason = before.changed, _change(before, phase, unit)
        # Its job was queued at the start, and it has run between two looks.
        if ready and ends_by_itself and not (changed or before.was_ready):
            reason = "has finished"
        if reason:
            changed = self.log.ago(unit.seconds_since("ActiveEnter" if reason == "is active" else "StateChange"))
            self.log.add(changed, target(name), reason, step=phase in _MOVING)
        stopped = phase == "inactive" and unit.is_down and not (unit["UpheldBy"] or ends_by_itself)
        has_gone = stopped and start.phase not in ("inactive", "failed")
        self.seen[name] = SeenUnit(phase, run, before.was_ready, ready, changed, has_gone)
        if may_be_ready and not ready:
            self._again[name] = self.log.now() + _until_worth_judging(unit, outcome, just_changed=bool(reason))


def target(name: str) -> str:
    """Without `.service`, unless what is left would name another unit."""
    stem = name[: -len(".service")] if name.endswith(".service") else name
    with contextlib.suppress(UsageError):
        return f"systemd:{stem if full_name(stem) == name else name}"
    return f"systemd:{name}"


def _change(before: SeenUnit, phase: str, unit: Unit) -> str:
    """The words for what has happened to it, or ""."""
    another_run = bool(before.run and unit["InvocationID"]) and before.run != unit["InvocationID"]
    if phase == before.phase and not another_run:
        return ""
    if phase == "active":
        if before.phase == "reloading" and not another_run:
            return "has reloaded"
        if before.phase == "active":
            return "ended and was restarted" if unit.restarts else "was restarted"
        return "is active"
    if phase == "inactive":
        if before.phase in ("inactive", "failed"):
            return ""
        return "has finished" if unit.is_one_shot and before.phase == "activating" else "has stopped"
    if phase in ("failed", _CRASHED):
        return f"{'has failed' if phase == 'failed' else 'is to be restarted'}: {unit.ending}"
    return {"activating": "is starting", "deactivating": "is stopping"}.get(phase, f"is {phase}")


def _ends_by_itself(unit: Unit) -> bool:
    return unit.is_one_shot and unit["RemainAfterExit"] != "yes"


def _is_noise(unit: Unit) -> bool:
    if unit.state == "failed":
        return False
    # The kernel's mounts, such as a container's, are units too.
    if unit.name.endswith(".mount"):
        return not unit["FragmentPath"]
    return _ends_by_itself(unit) and any(name.endswith(".timer") for name in unit.names("TriggeredBy"))


def _until_worth_judging(unit: Unit, outcome: Outcome, *, just_changed: bool) -> float:
    if unit.state == "active":
        return outcome.ready_in or _BUSY
    # The journal hears of a one-shot's end a moment after systemd.
    return 0 if just_changed else math.inf


def _stamp() -> int:
    with contextlib.suppress(OSError):
        return os.stat(_RUNS).st_mtime_ns
    return 0


def _run_of(name: str) -> str:
    with contextlib.suppress(OSError):
        return os.readlink(f"{_RUNS}/invocation:{name}")
    return ""
