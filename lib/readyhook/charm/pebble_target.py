"""A workload container, or one of its services, as a target."""

from __future__ import annotations

import hashlib
import json
import types
from typing import Any, Sequence, cast

import ops

from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..options import texts
from ..probes.function import BuiltIn
from ..services.judge import Judge
from . import pebble_api, pebble_service
from .container_system import ContainerSystem

_REST = 0.2
_NOT_FOR_THE_PROCESS = "summary", "description", "override"


def pebble(
    container: ops.Container, service: str | None = None, *, checks: str | Sequence[str] | None = None
) -> PebbleTarget:
    """Return a target that is ready when the container's Pebble answers or, given a service, when that is up.

        readyhook.restart("app", lambda: container.restart("app"), ready=pebble(container, "app"))

    | The service | The target |
    |---|---|
    | was started on request | is ready once its checks of level `ready` have passed or, with none, after 3 s |
    | has outlived a restart's action, such as a signal | is ready after 3 s more |
    | was started again after a crash | is ready after 10 s, or after 3 s with such checks |
    | is between crashes, stopped, or not in the plan | is waiting, with the last 10 lines of its log |
    | has failed, with `on-failure: ignore` | has failed |

    - No check of level `alive` may fail, and each of level `ready` must have passed since the service started. So the
      target lags by up to one `period` and one `timeout` of a check, by default 13 s.
    - Pebble's checks belong to no service. With `checks`, only those count, and one without a level is taken for
      `ready`.
    - Log lines are masked for the secrets in the service's `environment` and `command`.

    ### In a restart

    - The restart is also due when the service's plan has changed, or is seen for the first time. `rollback` puts back
      files, not layers.
    - The action must not be `replan`, which leaves a service with an unchanged plan on its old files. It may be a
      `send_signal` if the layer never changes.
    - If Pebble is busy or hangs up during the action, `restart` raises a `NotReady` that is Waiting.
    - Without a `Reconciler`, catch `ops.pebble.Error` too. If the service dies within a second, ops raises a
      `ChangeError` that quotes its log unmasked.
    """
    if not isinstance(container, ops.Container):
        raise UsageError(f"pebble takes the result of unit.get_container, not {type(container).__name__}")
    if service is not None and not (isinstance(service, str) and service):
        raise UsageError("service must be the name of a service in Pebble's plan")
    if checks is not None and service is None:
        raise UsageError("checks needs a service")
    return PebbleTarget(container, service, None if checks is None else texts(checks, "checks"))


class PebbleTarget(BuiltIn):
    """What `pebble` returns, for annotations."""

    IS_PORTABLE = True

    def __init__(self, container: ops.Container, service: str | None, checks: Sequence[str] | None) -> None:
        self._container, self._service, self._checks = container, service, checks
        self.system = ContainerSystem(container)
        self.label = f"pebble:{container.name}" + (f"/{service}" if service else "")

    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        attempt.stage = "Pebble does not answer"
        try:
            if self._service is None:
                self._container.pebble.get_system_info()
                return Outcome(READY, "Pebble answers")
            judge = Judge.of_target(attempt.session, self, options)
            outcome = judge.verdict(pebble_service.read(self._container, self._service, self._checks))
            # A single look that gave up now would leave a healthy unit Waiting until its next hook.
            if attempt.session.once and 0 < outcome.ready_in <= min(judge.settle, attempt.remaining() - 0.5):
                attempt.sleep(outcome.ready_in)
                outcome = judge.verdict(pebble_service.read(self._container, self._service, self._checks))
            return outcome._replace(retry_after=_REST)
        except pebble_api.ERRORS as error:
            return Outcome(WAITING, pebble_api.cause(error))

    def definition(self) -> str | None:
        with pebble_api.asking(f"read the plan of container {self._container.name}"):
            planned = self._container.get_plan().services.get(self._service) if self._service else None
        if planned is None:
            return None
        settings = {key: value for key, value in planned.to_dict().items() if key not in _NOT_FOR_THE_PROCESS}
        return hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()

    def excuse(self, error: Exception) -> str:
        return pebble_api.cause(error) if pebble_api.is_no_answer(error) else ""

    def is_simulated(self) -> bool:
        return not pebble_api.is_real(self._container)

    def __reduce__(self) -> tuple[Any, ...]:
        """For a waiter, which has Pebble's socket but no hook."""
        return _outside_a_hook, (self._container.name, self._container.pebble.socket_path, self._service, self._checks)


def _outside_a_hook(name: str, socket: str, service: str | None, checks: Sequence[str] | None) -> PebbleTarget:
    container = types.SimpleNamespace(name=name, pebble=ops.pebble.Client(socket))
    return PebbleTarget(cast(ops.Container, container), service, checks)
