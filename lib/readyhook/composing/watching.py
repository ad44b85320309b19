"""Wait for the containers that were started. Nothing marks one as a one-shot until it exits."""

from __future__ import annotations

from typing import Callable, Sequence

from ..attempts.outcome import FAILED, READY, Outcome
from ..docker.compose_project import Project
from ..docker.containers import Container, Containers
from ..docker.engine import Engine
from ..services import container as adapter
from ..services import project as project_verdicts
from ..services.judge import Judge
from ..services.state import Phase, Signal
from .operation import Operation
from .options import UpOptions

# How long at most a container that failed before is watched for another failure.
_LONGEST_WATCH = 20.0
# With a way back, a crash loop is not watched until the deadline. Many crash once or twice while their database starts.
MOST_CRASHES = 2


class ContainerWatch:
    def __init__(self, operation: Operation, options: UpOptions) -> None:
        self._operation = operation
        patience = MOST_CRASHES if options.rollback and options.max_restarts is None else None
        self._judge = Judge(
            operation.scope.clock, settle=options.stable, max_restarts=options.max_restarts, give_up_after=patience
        )
        # The services that were started and have yet to be seen past an early failure.
        self.started: set[str] = set()
        # The last failure of each service that runs for too long for us to see whether it fails again.
        self._last_failures: dict[str, Outcome] = {}

    def note_start(self, project: Project, name: str, containers: Sequence[Container]) -> None:
        """They are as they were before the start."""
        self.started.add(name)
        for container in containers:
            if not container.is_up:
                self._judge.count_from(container.id)
            lasting = 0.0 if name in project.one_shots else self._seconds_to_watch(name, container)
            self._judge.note_start(container.id, lasting=lasting)

    def verdict(self, engine: Engine, project: Project, found: Containers) -> Outcome:
        return project_verdicts.verdict(engine, project, found, self._judge)

    def wait_for_one_shots(self, project: Project) -> None:
        """Raise the failure of a container that is a one-shot, or may be. Also for a call that does not wait."""
        if self.started:
            self._wait(project, sorted(self.started), lambda engine, found: self._of_one_shots(engine, project, found))
        self.started.clear()

    def until_all_are_ready(self, project: Project, found: Containers) -> Containers:
        """`found` is recent, and spares an unchanged project a second look. Return the containers as they are then."""
        if self.verdict(self._operation.engine, project, found).state == READY:
            return found
        return self._wait(project, list(project.services), lambda engine, now: self.verdict(engine, project, now))

    def _wait(self, project: Project, names: list[str], verdict: Callable[[Engine, Containers], Outcome]) -> Containers:
        latest: dict[str, Sequence[Container]] = {}

        def look(engine: Engine) -> Outcome:
            found = project.containers(engine, names)
            latest.update(found)
            return verdict(engine, found)

        self._operation.wait(look)
        return latest

    def _seconds_to_watch(self, name: str, container: Container) -> float:
        """One that outlives by far the run in which it failed has got past whatever ended that."""
        if container.status != "exited" or container.looks_like_a_service:
            return 0.0
        state = adapter.read(container, self._operation.engine)
        if state.phase is not Phase.FAILED:
            return 0.0
        seconds = round(self._judge.settle + 2 * max(0, container.finished - container.started), 1)
        if seconds <= min(_LONGEST_WATCH, self._operation.scope.remaining() - self._judge.settle):
            return seconds
        self._last_failures[name] = Outcome(FAILED, state.words, "it has now been started again", state.details())
        return 0.0

    def _of_one_shots(self, engine: Engine, project: Project, found: Containers) -> Outcome:
        faults = [(name, Outcome(FAILED, "it has no container")) for name in found if not found[name]]
        for name, container in ((name, each) for name, containers in found.items() for each in containers):
            outcome = self._as_a_one_shot(engine, container, is_known=name in project.one_shots)
            if outcome.state == FAILED and name in project.optional:
                self._operation.warn(f"{name}, which is optional, has failed: {outcome.reason}")
            elif outcome.state != READY:
                faults.append((name, outcome))
            elif container.is_up and name in self._last_failures:
                faults.append((name, self._last_failures[name]))
        return project_verdicts.summed_up(faults)

    def _as_a_one_shot(self, engine: Engine, container: Container, *, is_known: bool) -> Outcome:
        """What is plainly a service counts as ready here, unless it has failed."""
        state = adapter.read(container, engine, one_shot=is_known)
        if container.status == "exited":
            self._operation.journal.lasted(container)
        if not is_known and state.phase is Phase.RUNNING:
            state = state._replace(signal=Signal.NONE)
        outcome = self._judge.verdict(state)
        is_a_service = container.looks_like_a_service or container.retries_without_end or not container.is_up
        return Outcome(READY, "") if is_a_service and not is_known and outcome.state != FAILED else outcome
