"""A workload container, or one of its services, as a target."""

from __future__ import annotations

import contextlib
import json
import re
import time
from typing import Iterator

import ops

from .. import durations, textfiles
from ..attempts import crashes
from ..attempts.outcome import FAILED, READY, WAITING, Outcome
from ..attempts.scope import Attempt
from ..docker.containers import seconds as rfc_3339
from ..errors import UsageError, did_you_mean
from ..probes.function import BuiltIn
from ..redaction import mask, secrets_in, variable_secrets
from ..restarting import grace
from . import pebble_api

_LAST_LINES = 10
# Pebble's defaults for a check.
_PERIOD, _TIMEOUT = 10.0, 3.0
_REST = 0.2


def pebble(container: ops.Container, service: str | None = None) -> BuiltIn:
    """A target that is ready when Pebble answers. A service must also be active and stay so, with its checks passed.

        readyhook.restart("app", lambda: container.restart("app"), ready=pebble(container, "app"))
        event.add_status(status(check(pebble(container, "app"))))

    The checks are those of level `ready`, and each must have passed since the service last started.
    """
    if not isinstance(container, ops.Container):
        raise UsageError(f"pebble takes the result of unit.get_container, not {type(container).__name__}")
    if service is not None and not (isinstance(service, str) and service):
        raise UsageError("service must be the name of a service in Pebble's plan")
    return _PebbleTarget(container, service)


class _PebbleTarget(BuiltIn):
    def __init__(self, container: ops.Container, service: str | None) -> None:
        self._container, self._service = container, service
        self.label = f"pebble:{container.name}" + (f"/{service}" if service else "")

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.stage = "Pebble does not answer"
        try:
            if self._service is None:
                self._container.pebble.get_system_info()
                return Outcome(READY, "Pebble answers")
            return _Look(self._container, self._service, attempt).judge()._replace(retry_after=_REST)
        except pebble_api.ERRORS as error:
            return Outcome(WAITING, pebble_api.cause(error))


class _Look:
    """One look at a service. It keeps nothing, so that a check in the next hook agrees with a wait in this one."""

    def __init__(self, container: ops.Container, service: str, attempt: Attempt) -> None:
        self._container, self._service, self._attempt = container, service, attempt
        self._is_real = pebble_api.is_real(container)
        self._state, self._since = self._current()
        self._plan = container.get_plan()
        self._known_changes: list[ops.pebble.Change] | None = None

    def judge(self) -> Outcome:
        if self._state is None:
            advice = did_you_mean(self._service, self._plan.services)
            return Outcome(WAITING, f"Pebble's plan has no such service{advice}", absent=True)
        if self._state == "backoff":
            return Outcome(WAITING, "it keeps restarting", details=self._last_lines())
        if self._state == "error":
            reason = "it has failed, and Pebble will not restart it"
            return Outcome(FAILED, reason, details=self._last_lines(), absent=True)
        if self._state != "active":
            return Outcome(WAITING, "it is not running", details=self._last_lines(), absent=self._state == "inactive")
        if self._age < crashes.PROVEN_AFTER and not self._was_started_on_request():
            return Outcome(WAITING, crashes.UNPROVEN, details=self._last_lines())
        if self._is_real and not grace.is_over(self._since):
            return Outcome(WAITING, "it was not restarted, and may yet die of its new files")
        left = crashes.SETTLED_AFTER - self._age
        if left > 0:
            # A single look that gave up now would leave a healthy unit Waiting until its next hook.
            if not self._attempt.session.once or left + 0.5 > self._attempt.remaining():
                return Outcome(WAITING, f"it has started and has not yet stayed up for {crashes.SETTLED_AFTER:g} s")
            self._attempt.sleep(left)
        lack = next(self._checks_not_passed(), None)
        if self._current() != (self._state, self._since):
            return Outcome(WAITING, "it has not stayed up", details=self._last_lines())
        return lack or Outcome(READY, "it is active")

    @property
    def _age(self) -> float:
        """Pebble shares the pod, and so the clock."""
        return time.time() - self._since

    def _current(self) -> tuple[str | None, float]:
        """Its state, and since when it has had that; ops does not pass the time on."""
        if not self._is_real:
            found = self._container.get_services(self._service).values()
            return next(((getattr(each.current, "value", str(each.current)), 0.0) for each in found), (None, 0.0))
        listed = json.loads(pebble_api.get(self._container, "/v1/services", names=self._service))["result"] or []
        named = (each for each in listed if each["name"] == self._service)
        return next(((each["current"], rfc_3339(each.get("current-since"))) for each in named), (None, 0.0))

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

    def _checks_not_passed(self) -> Iterator[Outcome]:
        for check in self._container.get_checks(level=ops.pebble.CheckLevel.READY).values():
            status = getattr(check.status, "value", check.status)
            if status == "inactive":
                continue
            if status != "up" or check.failures:
                reason = f"its check {check.name} fails: {self._complaint(check)}".rstrip(": ")
                yield Outcome(WAITING, reason, details=self._last_lines())
            elif self._is_real and not self._has_run_since_the_start(check):
                hint = "Pebble runs a check once in each `period`, by default 10 s"
                yield Outcome(WAITING, f"its check {check.name} has not run since it started", hint)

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
            reply = pebble_api.get(self._container, "/v1/logs", services=self._service, n=10 * _LAST_LINES)
            text = "\n".join(json.loads(line)["message"].rstrip("\n") for line in reply.splitlines())
            plain = "\n".join(textfiles.printed_lines(text.encode(errors="replace")))
            return tuple(f"log: {line}" for line in mask(plain, self._secrets()).splitlines()[-_LAST_LINES:])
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
