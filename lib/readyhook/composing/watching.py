"""Watch the containers that were started for a failure. Nothing marks one as a one-shot until it exits."""

from __future__ import annotations

import math
import time
from typing import Sequence

from ..attempts.outcome import FAILED, Outcome
from ..docker.compose_project import Project
from ..docker.containers import Container, Crashes, Ending
from .operation import Operation, OperationFailed

# How long a new container that may be a one-shot is watched for a failure, and how long at most one that failed before.
_WATCH = 2.0
_LONGEST_WATCH = 20.0


class Watch:
    def __init__(self, operation: Operation, crashes: Crashes) -> None:
        self._operation, self._engine, self._crashes = operation, operation.engine, crashes
        # Until when each service is watched.
        self.until: dict[str, float] = {}
        # The last failure of each service that runs for too long for us to see whether it fails again.
        self._unresolved: dict[str, Outcome] = {}

    def patience(self, project: Project, name: str, containers: Sequence[Container]) -> float:
        """Return how long to watch a service, given its containers as they are before their start."""
        if name in project.one_shots:
            return math.inf
        for container in containers:
            failed = container.status == "exited" and container.ending(self._engine) is Ending.FAILED
            if failed and not container.looks_like_a_service:
                # One that outlives its last run by far has got past whatever ended that.
                seconds = _WATCH + 2 * max(0, container.finished - container.started)
                if seconds <= min(_LONGEST_WATCH, self._operation.scope.remaining() - _WATCH):
                    return seconds
                self._unresolved[name] = container.failure(self._engine)
        return _WATCH

    def see_out(self, project: Project) -> None:
        """Raise the failure of a one-shot."""
        while self.until:
            for name, containers in project.containers(self._engine, self.until).items():
                if not self._is_undecided(project, name, containers):
                    del self.until[name]
            if self.until:
                jobs = ", ".join(name for name in self.until if name in project.one_shots)
                others = f"watching {', '.join(self.until)} for an early failure"
                self._operation.announce(f"waiting for {jobs} to finish" if jobs else others)
                self._operation.scope.sleep(0.05)
        self._operation.announce_routine()

    def _is_undecided(self, project: Project, name: str, containers: Sequence[Container]) -> bool:
        certain, scope = name in project.one_shots, self._operation.scope
        for failure in filter(None, (self._failure(each, certain) for each in containers)):
            if name not in project.optional:
                raise _failed(name, failure)
            self._operation.warn(f"{name}, which is optional, has failed: {failure.reason}")
            return False
        undecided = [each for each in containers if each.status in ("running", "restarting")]
        if not certain:
            undecided = [each for each in undecided if not each.looks_like_a_service]
        # One that is using up its tries has yet to show whether it has failed.
        until = self.until[name] + _LONGEST_WATCH * any(each.is_retrying(_WATCH) for each in undecided)
        if undecided and (certain or time.monotonic() < min(until, scope.deadline - 0.5)):
            restarts = max(each.restarts for each in undecided)
            so_far = f", after {restarts} failed {'try' if restarts == 1 else 'tries'}" if restarts else ""
            scope.stage = f"{name}: it has not finished yet{so_far}"
            return True
        if undecided and name in self._unresolved:
            raise _failed(name, self._unresolved[name]._replace(hint="it has now been started again"))
        return False

    def _failure(self, container: Container, certain: bool) -> Outcome | None:
        if container.status != "exited":
            return self._crashes.failure(container, self._engine)
        self._operation.journal.lasted(container)
        ending = container.ending(self._engine, one_shot=certain)
        if ending is Ending.STOPPED and certain:
            return Outcome(FAILED, "it was stopped before it had finished")
        return container.failure(self._engine) if ending is Ending.FAILED else None


def _failed(service: str, outcome: Outcome) -> OperationFailed:
    return OperationFailed(outcome._replace(reason=f"{service}: {outcome.reason}"))
