"""Read a container's state."""

from __future__ import annotations

import functools

from .. import durations, textfiles
from ..docker.containers import ONE_SHOT_LABEL, Container, Ending
from ..docker.engine import Inspector, Refused
from ..redaction import mask
from .state import LAST_LINES, Crash, Phase, Signal, State, log_lines

_IN_WORDS = {"created": "it has not been started", "stopping": "it is being stopped", "removing": "it is being removed"}
_HAS_LEFT = (
    "it exited 0 as it started: a server must stay in the foreground, "
    f"and a job that publishes a port needs the label {ONE_SHOT_LABEL}=true"
)


def read(container: Container, engine: Inspector, *, one_shot: bool = False) -> State:
    """One that is known to be a one-shot does not count as running. Raises NotYet."""
    one_shot = one_shot or container.is_labelled_one_shot
    lines = functools.partial(_last_lines, container, engine)
    state = State(
        Phase.CHANGING,
        _IN_WORDS.get(container.status, f"it is {container.status}"),
        identity=container.id,
        run=container.started,
        started=engine.clock.on_our_clock(container.started),
        seen=container.read_at,
        crashes=container.restarts,
        follows_crash=container.restarts > 0,
        last_crash=lambda: Crash(lines=lines()),
    )
    if container.status == "running" and one_shot:
        tries = f", after {container.restarts} failed {'try' if container.restarts == 1 else 'tries'}"
        return state._replace(words=f"it has not finished yet{tries if container.restarts else ''}")
    if container.status == "running":
        return _with_health(state._replace(phase=Phase.RUNNING, details=lines), container)
    if container.status == "restarting":
        return state._replace(phase=Phase.RESTARTING, words=_exit(container), details=lines)
    if container.error:
        words = f"it could not be started: {mask(container.error, container.secrets())}"
        return state._replace(phase=Phase.STOPPED, words=words)
    if container.is_stand_in:
        return state._replace(phase=Phase.DONE, words="it had run before a rollback")
    if container.status != "exited":
        return state
    ending = container.ending(engine, one_shot=one_shot)
    if ending is Ending.DONE:
        return state._replace(phase=Phase.DONE, words="it ran and exited 0", details=lines)
    if ending is Ending.FAILED:
        return state._replace(phase=Phase.FAILED, words=_exit(container), details=lines)
    words = "it was stopped before it had finished" if one_shot else "it is stopped"
    has_left = container.publishes_ports and not container.exit_code and container.finished - container.started < 1
    return state._replace(phase=Phase.STOPPED, words=words, details=lines, hint=_HAS_LEFT if has_left else "")


def _with_health(state: State, container: Container) -> State:
    if container.health == "none":
        return state._replace(words="it is running and has no health check")
    if container.health == "healthy":
        return state._replace(words="it is healthy", signal=Signal.PASSING)
    words = "its health check has not passed yet" if container.health == "starting" else f"it is {container.health}"
    state = state._replace(words=words, signal=Signal.LACKING, details=tuple)
    last = container.checks[-1] if container.checks else {}
    if durations.timestamp(last.get("Start")) < container.started:
        return state._replace(hint="no check has ended yet; the first begins one interval after the start")
    output = "\n".join(textfiles.printed_lines((last.get("Output") or "").encode(errors="replace")))
    said = f"the check exited {last.get('ExitCode')}: {mask(output, container.secrets())}".rstrip(": ")
    return state._replace(details=lambda: (said,))


def _exit(container: Container) -> str:
    return "it ran out of memory" if container.ran_out_of_memory else f"it exited with code {container.exit_code}"


def _last_lines(container: Container, engine: Inspector) -> tuple[str, ...]:
    """There are none if its logging driver cannot be read."""
    try:
        # Not `since` its start, which the engine notes only after a quick process has said everything.
        log = engine.log(container.id, framed=container.log_is_framed, tail=LAST_LINES)
    except Refused:
        return ()
    return log_lines(log, container.secrets()) if log else ()
