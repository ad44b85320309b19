"""Read a systemd unit's state, and what holds it up."""

from __future__ import annotations

import contextlib
import functools
import re

from .. import textfiles
from ..attempts.outcome import NotYet
from ..errors import UsageError
from ..redaction import mask
from ..running.processes import CannotRun
from ..systemd import journal
from ..systemd.journal import Journal, Run, Start
from ..systemd.manager import Manager
from ..systemd.units import Unit
from .state import Crash, Phase, Signal, State, log_lines

# A run's last words reach the journal a moment after systemd has seen it end.
_JOURNAL_LAG = 0.25
_LONGEST_CHAIN = 8
_NEEDS = "Requires", "Requisite", "BindsTo"
_UNUSABLE = {"not-found": "does not exist", "masked": "is masked"}
_TYPES_THAT_SIGNAL = "notify", "notify-reload", "dbus"
_HAS_STATUS = r"(?m)^[ \t|\w\"'-]*\bstatus\b[|\w\"'-]*\)"
# How an init script leaves a process behind: by its distribution's helper, by a flag, or in the background.
_STARTS_A_DAEMON = r"(?m)^[^#\n]*(?:\bstart[-_](?:stop-)?daemon\b|^\s*daemon\s|\bstartproc\b|--daemon|[^&>]&\s*$)"
_NO_DAEMON = "if it is meant to leave no process, give its script a `status` that succeeds, or its unit Type=oneshot"


def read(manager: Manager, unit: Unit, *, job_began: float | None = None) -> State:
    """Its `run` is a `journal.Run`, if there is one. Raises NotYet and CannotRun.

    `job_began` is the time of a start job of ours that systemd has called done.
    """
    state = State(
        Phase.CHANGING,
        "",
        details=functools.partial(last_lines, manager, unit),
        identity=unit.name,
        run=journal.current_run(unit),
        started=unit.time_of("ExecMainStart" if unit["Type"] in ("simple", "exec") else "ActiveEnter"),
        seen=unit.read_at,
        crashes=unit.crashes,
        follows_crash=unit.restarts > 0,
        last_crash=functools.partial(_last_crash, manager, unit),
    )
    # Upholds= starts it again, as Restart= would.
    if unit.awaits_restart or (unit.state == "failed" and unit.is_down and unit["UpheldBy"]):
        return state._replace(phase=Phase.RESTARTING, words=unit.ending)
    if unit.is_down and unit.state == "failed":
        return state._replace(phase=Phase.FAILED, words=unit.ending, is_gone=True)
    if unit.is_down:
        state = state._replace(phase=Phase.CHANGING if unit["UpheldBy"] else Phase.STOPPED, details=tuple)
        return _inactive(state._replace(is_gone=not unit["UpheldBy"]), manager, unit, job_began)
    if unit.state != "active" or unit.has_job:
        return _in_transition(state, manager, unit)
    if unit.substate == "exited" and _has_lost_its_daemon(manager, unit):
        words = "systemd calls it active, but its daemon has exited"
        return state._replace(phase=Phase.FAILED, words=words, hint=_NO_DAEMON)
    has_process = unit.name.endswith(".service") and unit.substate != "exited"
    return state._replace(
        phase=Phase.RUNNING if has_process else Phase.DONE,
        words=f"it is active ({unit.substate})",
        signal=Signal.GIVEN if unit["Type"] in _TYPES_THAT_SIGNAL else Signal.NONE,
    )


def last_lines(manager: Manager, unit: Unit, run: Run | None = None) -> tuple[str, ...]:
    """The end of the log of a run, masked. By default that is its current or last one."""
    run = run or journal.current_run(unit)
    if run is None:
        return ()
    early = _JOURNAL_LAG - unit.seconds_since("StateChange")
    if unit.substate in ("failed", "exited") and early > 0:
        manager.scope.stage = unit.ending
        manager.scope.sleep(min(early, _JOURNAL_LAG))
    log = Journal(manager, unit).end_of_log(run)
    return log_lines(log, unit.secrets()) if log else ()


def _last_crash(manager: Manager, unit: Unit) -> Crash:
    """For a unit that its Restart= has restarted, or is about to."""
    if unit.awaits_restart:
        return Crash(unit.ending, last_lines(manager, unit))
    ended = Journal(manager, unit).last_crash()
    return Crash(ended.ending, last_lines(manager, unit, ended.run)) if ended else Crash()


def _has_lost_its_daemon(manager: Manager, unit: Unit) -> bool:
    """A unit that is made from an init script stays active with no process, since some only set things up."""
    if unit["Type"] != "forking":
        return False
    script = ""
    with contextlib.suppress(UsageError):
        script = textfiles.decode_leniently(textfiles.read_bytes(unit["SourcePath"]))
    if re.search(_HAS_STATUS, script):
        # Without these, the script would only ask systemd.
        command = ["env", "_SYSTEMCTL_SKIP_REDIRECT=1", "SYSTEMCTL_SKIP_REDIRECT=1", unit["SourcePath"], "status"]
        code = manager.run(command, stage="no answer from its init script").returncode
        # By the LSB, 1 to 3 mean that it is not running, and any other failure that it cannot tell.
        if code in range(4):
            return bool(code)
    was_only_reloaded = f"stop_time=[{unit['StateChangeTimestamp']}]" in unit["ExecReload"]
    has_been_running = unit.time_of("StateChange") > unit.time_of("ActiveEnter") and not was_only_reloaded
    # The daemon may also have died before the script had ended.
    return has_been_running or bool(unit["PIDFile"] or re.search(_STARTS_A_DAEMON, script))


def _inactive(state: State, manager: Manager, unit: Unit, job_began: float | None) -> State:
    if unit.load_state == "not-found":
        return state._replace(words="there is no such unit")
    if unit.load_state == "masked":
        return state._replace(words="it is masked")
    if unit.load_state != "loaded":
        hint = f"`systemd-analyze verify {unit.name}` says what is wrong"
        return state._replace(words=f"its unit file cannot be loaded: {unit.load_state}", hint=hint)
    start, hint = None, ""
    try:
        start = Journal(manager, unit).last_start()
    except (NotYet, CannotRun) as error:
        hint = str(error) if unit.is_one_shot else ""
    # LogLevelMax= keeps the manager's word of a success out of the journal.
    if start and start.ended < max(unit.time_of("ExecMainStart"), job_began or 0):
        start = None
    if start and start.result in ("skipped", "assert"):
        return state._replace(words=f"it was not started: {start.message}")
    if start and start.result == "done":
        state = state._replace(run=start.run, details=functools.partial(last_lines, manager, unit, start.run))
    # With RemainAfterExit= it would be active, had it not been stopped since.
    if unit.is_one_shot and unit["RemainAfterExit"] != "yes" and _has_succeeded(manager, unit, start, job_began):
        return state._replace(phase=Phase.DONE, words="it ran and succeeded")
    with contextlib.suppress(NotYet):
        broken = _broken_dependency(state, manager, unit)
        if broken:
            return broken
    if unit["TriggeredBy"]:
        hint = hint or f"{unit['TriggeredBy']} starts it when it is needed; you may want to wait for that unit"
    if job_began and unit["Type"] in ("simple", "exec"):
        hint = hint or "it has exited with code 0; a program that puts itself in the background needs Type=forking"
    return state._replace(words="it is not running", hint=hint)


def _has_succeeded(manager: Manager, unit: Unit, start: Start | None, job_began: float | None) -> bool:
    # The journal comes first: the unit's properties do not show a later start that a dependency has held back.
    if start:
        return start.result == "done"
    if unit.time_of("Condition") or job_began is None:
        checks = unit["ConditionResult"], unit["AssertResult"]
        return unit["Result"] == "success" and unit["ExecMainCode"] == "1" and checks == ("yes", "yes")
    # systemd has forgotten the run. A job is also done when a condition has kept the unit from running.
    if unit["ExecCondition"]:
        return False
    if not re.search(r"(?m)^\s*Condition\w+\s*=", manager.definition(unit.name)):
        return True
    command = ["systemd-analyze", "condition", f"--unit={unit.name}"]
    return not manager.run(command, stage="no answer from systemd-analyze").returncode


def _broken_dependency(state: State, manager: Manager, unit: Unit) -> State | None:
    """Look down through what it needs, as far as that is not running either."""
    seen, level = {unit.name}, [unit]
    for _ in range(_LONGEST_CHAIN):
        names = sorted({name for each in level for name in each.names(*_NEEDS)} - seen)
        seen.update(names)
        level = [each for each in manager.summaries(names) if each.is_down] if names else []
        for needed in level:
            if needed.state == "failed":
                whole = manager.unit(needed.name)
                words = f"it needs {needed.name}, which has failed: {whole.ending}"
                return state._replace(words=words, details=functools.partial(last_lines, manager, whole))
            if needed.load_state != "loaded":
                fault = _UNUSABLE.get(needed.load_state, "cannot be loaded")
                return state._replace(words=f"it needs {needed.name}, which {fault}", details=tuple)
    return None


def _in_transition(state: State, manager: Manager, unit: Unit) -> State:
    if unit.state in ("active", "inactive", "failed"):
        return _queued(state, manager, unit)
    doing = {"activating": "starting", "deactivating": "stopping"}.get(unit.state, unit.state)
    status = (f"status: {mask(unit['StatusText'], unit.secrets())}",) if unit["StatusText"] else ()
    words = f"it is {doing} ({unit.substate})"
    return state._replace(words=words, details=lambda: (*status, *last_lines(manager, unit)))


def _queued(state: State, manager: Manager, unit: Unit) -> State:
    """Follow the jobs that its own waits for, to one that is running."""
    jobs = manager.jobs()
    chain = [unit]
    while len(chain) <= _LONGEST_CHAIN and chain[-1].name in jobs and not jobs[chain[-1].name].running:
        before = [name for name in chain[-1].names("After") if name in jobs]
        if not before:
            break
        chain.append(manager.unit(max(before, key=lambda name: jobs[name].running)))
    if len(chain) == 1:
        kind = jobs[unit.name].kind if unit.name in jobs else "new"
        return state._replace(words=f"it has a {kind} job pending", details=tuple)
    last = chain[-1]
    names = ", which waits for ".join(each.name for each in chain[1:])
    words = f"it waits for {names}, which is {last.state} ({last.substate})"
    return state._replace(words=words, details=functools.partial(last_lines, manager, last))
