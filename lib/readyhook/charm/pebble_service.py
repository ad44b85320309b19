"""Read the state of a Pebble service. This adapter lives here because it needs ops."""

from __future__ import annotations

import contextlib
import json
import math
import re
import time
from typing import Sequence

import ops

from .. import durations
from ..errors import UsageError, did_you_mean
from ..redaction import mask, secrets_in, variable_secrets
from ..services.state import LAST_LINES, Crash, Phase, Signal, State, log_lines
from . import pebble_api

# Pebble's defaults for a check.
_PERIOD, _TIMEOUT = 10.0, 3.0
_LEVELS = "alive", "ready"


def read(container: ops.Container, service: str, checks: Sequence[str] | None = None) -> State:
    """With `checks`, only those count. Raises one of `pebble_api.ERRORS`."""
    return _Look(container, service, checks).state()


class _Look:
    """One look at a service. It keeps nothing, so that a check in the next hook agrees with a wait in this one.

    It uses only the container's client, which is all that a waiter has.
    """

    def __init__(self, container: ops.Container, service: str, checks: Sequence[str] | None) -> None:
        self._container, self._service, self._checks = container, service, checks
        self._is_real = pebble_api.is_real(container)
        self._state, self._since = self._current()
        self._plan = container.pebble.get_plan()
        self._known_changes: list[ops.pebble.Change] | None = None

    def state(self) -> State:
        if self._state is None:
            advice = did_you_mean(self._service, self._plan.services)
            return State(Phase.STOPPED, f"Pebble's plan has no such service{advice}", is_gone=True)
        state = State(Phase.STOPPED, "it is not running", details=self._last_lines, identity=self._service)
        if self._state == "backoff":
            return state._replace(phase=Phase.RESTARTING, words="")
        if self._state == "error":
            words = "it has failed, and Pebble will not restart it"
            return state._replace(phase=Phase.FAILED, words=words, is_gone=True)
        if self._state != "active":
            return state._replace(is_gone=self._state == "inactive")
        running = self._with_checks(state._replace(phase=Phase.RUNNING, words="it is active"))
        if not self._is_real:
            # No time passes in a simulation, so whatever is active there has always been.
            return running._replace(started=-math.inf)
        follows_crash, seen, age = not self._was_started_on_request(), time.monotonic(), self._age
        if self._current() != (self._state, self._since):
            return state._replace(phase=Phase.CHANGING, words="it has not stayed up")
        return running._replace(
            run=self._since,
            started=seen - age,
            seen=seen,
            follows_crash=follows_crash,
            last_crash=lambda: Crash(lines=self._last_lines()),
        )

    @property
    def _age(self) -> float:
        """Pebble shares the pod, and so the clock."""
        return time.time() - self._since

    def _current(self) -> tuple[str | None, float]:
        """Its state, and since when it has had that; ops does not pass the time on."""
        if not self._is_real:
            found = self._container.pebble.get_services([self._service])
            return next(((getattr(each.current, "value", str(each.current)), 0.0) for each in found), (None, 0.0))
        listed = json.loads(pebble_api.get(self._container, "/v1/services", names=self._service))["result"] or []
        named = (each for each in listed if each["name"] == self._service)
        return next(((each["current"], durations.timestamp(each.get("current-since"))) for each in named), (None, 0.0))

    def _changes(self) -> list[ops.pebble.Change]:
        if self._known_changes is None:
            self._known_changes = self._container.pebble.get_changes(ops.pebble.ChangeState.ALL)
        return self._known_changes

    def _was_started_on_request(self) -> bool:
        """Or else Pebble has started it again after a crash, for which it has no task."""
        for task in (task for change in self._changes() for task in change.tasks):
            if task.kind == "start" and task.status in ("Doing", "Done") and f'"{self._service}"' in task.summary:
                ended = task.ready_time.timestamp() if task.ready_time else time.time()
                if task.spawn_time.timestamp() <= self._since <= ended:
                    return True
        return False

    def _with_checks(self, state: State) -> State:
        for name in self._checks or ():
            if name not in self._plan.checks:
                advice = did_you_mean(name, self._plan.checks)
                return state.with_signal(False, f"Pebble's plan has no check {name}{advice}")
        for check in self._container.pebble.get_checks():
            status, level = (getattr(each, "value", each) for each in (check.status, check.level))
            if self._checks is not None:
                level = None if check.name not in self._checks else level if level in _LEVELS else "ready"
            if status == "inactive" or level not in _LEVELS:
                continue
            if status != "up" or check.failures:
                return state.with_signal(False, f"its check {check.name} fails: {self._complaint(check)}".rstrip(": "))
            if level == "ready" and self._is_real and not self._has_run_since_the_start(check):
                hint = "Pebble runs a check once in each `period`, by default 10 s"
                words = f"its check {check.name} has not run since it started"
                return state.with_signal(False, words)._replace(hint=hint, details=tuple)
            if level == "ready":
                state = state._replace(signal=Signal.PASSING)
        return state

    def _has_run_since_the_start(self, check: ops.pebble.CheckInfo) -> bool:
        """Pebble calls a check "up" before its first run, and after a restart by what the old process answered."""
        successes: int | None = getattr(check, "successes", None)
        if successes == 0:
            return False
        planned = self._plan.checks.get(check.name)
        period = _seconds(planned and planned.period, _PERIOD)
        longest = period + _seconds(planned and planned.timeout, _TIMEOUT)
        if successes and self._age > longest:
            return True
        began = next((each.spawn_time.timestamp() for each in self._changes() if each.id == check.change_id), 0.0)
        if successes is None:
            return time.time() - max(began, self._since) > longest
        # It runs once a period from its own start. The success that ended a recovery came before that.
        ends = [each.ready_time for each in self._changes() if each.kind == "recover-check"]
        recovered = any(end and abs(end.timestamp() - began) < 1 for end in ends)
        return self._since < began + (successes - recovered) * period <= time.time()

    def _complaint(self, check: ops.pebble.CheckInfo) -> str:
        with contextlib.suppress(*pebble_api.ERRORS):
            change = self._container.pebble.get_change(check.change_id) if check.change_id else None
            lines = [line for task in (change.tasks if change else ()) for line in task.log]
            # After the time and the level.
            return mask(re.sub(r"^\S+ [A-Z]+ ", "", lines[-1]), self._secrets()) if lines else ""
        return ""

    def _last_lines(self) -> tuple[str, ...]:
        if not self._is_real:
            return ()
        with contextlib.suppress(*pebble_api.ERRORS, ValueError):
            # More than are shown, since a secret of several lines is known by its first.
            reply = pebble_api.get(self._container, "/v1/logs", services=self._service, n=10 * LAST_LINES)
            text = "\n".join(json.loads(line)["message"].rstrip("\n") for line in reply.splitlines())
            return log_lines(text.encode(errors="replace"), self._secrets())
        return ()

    def _secrets(self) -> set[str]:
        planned = self._plan.services.get(self._service)
        variables = {key: str(value) for key, value in planned.environment.items()} if planned else {}
        texts = [*variables.values(), planned.command if planned else ""]
        return variable_secrets(variables).union(*map(secrets_in, texts))


def _seconds(duration: object, default: float) -> float:
    with contextlib.suppress(UsageError):
        return durations.seconds(duration, "")
    return default
