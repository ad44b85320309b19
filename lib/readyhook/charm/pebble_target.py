"""A workload container, or one of its services, as a target."""

from __future__ import annotations

import ops

from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..probes.function import BuiltIn
from ..services.judge import Judge
from . import pebble_api, pebble_service
from .container_system import ContainerSystem

_REST = 0.2


def pebble(container: ops.Container, service: str | None = None) -> BuiltIn:
    """A target that is ready when Pebble answers. A service must also be active and stay so, with its checks passed.

        readyhook.restart("app", lambda: container.restart("app"), ready=pebble(container, "app"))
        event.add_status(status(check(pebble(container, "app"))))

    No check of level `alive` may fail, and each of level `ready` must have passed since the service last started.
    """
    if not isinstance(container, ops.Container):
        raise UsageError(f"pebble takes the result of unit.get_container, not {type(container).__name__}")
    if service is not None and not (isinstance(service, str) and service):
        raise UsageError("service must be the name of a service in Pebble's plan")
    return _PebbleTarget(container, service)


class _PebbleTarget(BuiltIn):
    def __init__(self, container: ops.Container, service: str | None) -> None:
        self._container, self._service = container, service
        self.system = ContainerSystem(container)
        self.label = f"pebble:{container.name}" + (f"/{service}" if service else "")

    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        attempt.stage = "Pebble does not answer"
        try:
            if self._service is None:
                self._container.pebble.get_system_info()
                return Outcome(READY, "Pebble answers")
            judge = Judge.of_target(attempt.session, self, options)
            outcome = judge.verdict(pebble_service.read(self._container, self._service))
            # A single look that gave up now would leave a healthy unit Waiting until its next hook.
            if attempt.session.once and 0 < outcome.ready_in <= min(judge.settle, attempt.remaining() - 0.5):
                attempt.sleep(outcome.ready_in)
                outcome = judge.verdict(pebble_service.read(self._container, self._service))
            return outcome._replace(retry_after=_REST)
        except pebble_api.ERRORS as error:
            return Outcome(WAITING, pebble_api.cause(error))
