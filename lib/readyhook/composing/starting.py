"""Start containers in the order of their dependencies.

A plain `up` would run every finished one-shot again. So Compose is given only the services that are to start, with
`--no-deps`, which leaves it to us to wait for what they depend on.
"""

from __future__ import annotations

from typing import Callable, NamedTuple, Sequence

from ..attempts.outcome import FAILED, READY, Outcome
from ..docker import compose_project
from ..docker.compose_project import Project, Service
from ..docker.containers import Container, Containers, Ending, any_up
from ..docker.engine import Engine
from ..errors import UsageError
from ..services import project as project_verdicts
from .change import STARTED, UNCHANGED, Step
from .operation import Operation, OperationFailed
from .planning import Plan
from .watching import ContainerWatch


class _Condition(NamedTuple):
    """That a service is healthy, or has completed."""

    service: str
    required: bool
    needs_a_check: bool


def refuse_missing_checks(plan: Plan) -> None:
    """Raise UsageError for a `service_healthy` that can never be met. Compose would first replace what runs."""
    services = plan.project.services
    for service in (each for each in services.values() if each.replicas):
        for name, dependency in service.needs.items():
            is_awaited = dependency.condition == compose_project.HEALTHY and dependency.required
            if is_awaited and name in services and _has_no_check(plan, services[name]):
                raise UsageError(f"{service.name} waits for {name} to be healthy, but {name} has no health check")


def _has_no_check(plan: Plan, service: Service) -> bool:
    """False where only a container that is still to be made can tell, since its image may bring one."""
    own = service.definition.get("healthcheck") or {}
    staying = [] if service.name in plan.reasons or service.refreshes_image else plan.found[service.name]
    is_disabled = own.get("disable") or own.get("test") in ("NONE", ["NONE"])
    return bool(service.replicas and (is_disabled or any(each.is_up and each.health == "none" for each in staying)))


def step_for(engine: Engine, project: Project, name: str, containers: Sequence[Container]) -> Step:
    """Whether a service whose containers match its files has to be started."""
    if not project.services[name].replicas:
        return Step(name, UNCHANGED, "it has 0 replicas")
    idle = "it has run and exited 0"
    for container in containers:
        ending = container.ending(engine, one_shot=name in project.one_shots) if container.status == "exited" else None
        if container.is_stand_in:
            idle = "it had run before a rollback"
        elif ending is Ending.FAILED and name in project.optional:
            idle = f"it is optional, and has run and exited with code {container.exit_code}"
        elif ending is Ending.FAILED:
            return Step(name, STARTED, f"it had exited with code {container.exit_code}")
        elif ending is Ending.STOPPED or container.status == "stopping":
            return Step(name, STARTED, "it was stopped")
        elif container.status in ("created", "paused"):
            return Step(name, STARTED, "it was paused" if container.status == "paused" else "it had not been started")
    if any(each.status == "restarting" for each in containers):
        return Step(name, UNCHANGED, "it matches its files, but keeps restarting")
    return Step(name, UNCHANGED, "it is running" if any_up(containers) else idle)


class Starter:
    def __init__(self, operation: Operation, watch: ContainerWatch) -> None:
        self._operation, self._watch = operation, watch
        self._met: set[_Condition] = set()

    def start(self, plan: Plan, found: Containers, renew: Callable[[list[str]], Plan]) -> None:
        """`renew` brings the containers of some services to their files again, which a one-shot may have rewritten."""
        operation, left = self._operation, list(plan.names)
        while left:
            project = plan.project
            wave = [project.services[name] for name in left if not project.services[name].needs.keys() & set(left)]
            steps = {each.name: step_for(operation.engine, project, each.name, found[each.name]) for each in wave}
            unmet = {each.name: self._conditions(plan, each, steps[each.name]) - self._met for each in wave}
            # Not the whole wave at once: one service may be what makes healthy the dependency of another.
            free = [step for name, step in steps.items() if not unmet[name]]
            if free and plan.deferred.isdisjoint(step.name for step in free):
                left = [name for name in left if name not in {step.name for step in free}]
                started = self._start_services(plan, free, found)
                if not started:
                    continue
                # A container that is started again has new namespaces.
                if any(project.services[name].joins & started and any_up(found[name]) for name in left):
                    plan = renew(left)
                    left = list(plan.names)
            elif free or self._await_any(project, list(unmet.values())):
                plan = renew(left)
                left = list(plan.names)
            if left:
                found = plan.project.containers(operation.engine)
        self._watch.wait_for_one_shots(plan.project)

    def _start_services(self, plan: Plan, steps: Sequence[Step], found: Containers) -> set[str]:
        """Return the services that were started."""
        operation, project = self._operation, plan.project
        for name in (step.name for step in steps if len(found[step.name]) < project.services[step.name].replicas):
            raise OperationFailed(Outcome(FAILED, f"{name}: {project_verdicts.shortfall(project, name, found[name])}"))
        names = [step.name for step in steps if step.outcome == STARTED]
        # An earlier run may have left a one-shot unfinished.
        unfinished = [step.name for step in steps if step.name in project.one_shots and any_up(found[step.name])]
        for name in names + unfinished:
            self._watch.note_start(project, name, found[name])
        for step in steps:
            # Noted before it is taken: one that fails half way has still changed something.
            operation.journal.note(step)
        for container in (each for name in names for each in found[name]):
            if container.status == "paused":
                operation.order(container.id, "unpause")
        if names:
            words = ["up", "--detach", "--no-deps", "--no-recreate", "--no-build", *operation.operands(names)]
            operation.command(*words, override=plan.override(may_pull=False))
        for name in names + unfinished:
            operation.journal.done(name)
        return set(names)

    def _conditions(self, plan: Plan, service: Service, step: Step) -> set[_Condition]:
        """A service that seems unchanged waits only for one-shots under way, which may yet change its files."""
        if not service.replicas:
            return set()
        return {
            _Condition(name, dependency.required, dependency.condition == compose_project.HEALTHY)
            for name, dependency in service.needs.items()
            if name in plan.project.services and dependency.condition != compose_project.STARTED
            if step.outcome != UNCHANGED
            or service.name in plan.deferred
            or (dependency.condition == compose_project.COMPLETED and name in self._watch.started)
        }

    def _await_any(self, project: Project, groups: Sequence[set[_Condition]]) -> bool:
        """Wait until all the conditions of any one group are met. Return whether a one-shot has run meanwhile."""
        before = set(self._met)

        def look(engine: Engine) -> Outcome:
            outcomes = {each: self._judge(project, each, engine) for each in sorted(set().union(*groups))}
            met = {condition for condition, outcome in outcomes.items() if outcome.state == READY}
            if any(group <= met for group in groups):
                self._met |= met
                return Outcome(READY, "a service can be started")
            faults = [outcome for outcome in outcomes.values() if outcome.state != READY]
            return min(faults, key=lambda outcome: (outcome.state != FAILED, not outcome.details))

        self._operation.wait(look)
        return any(name in project.one_shots and name in self._watch.started for name, *_ in self._met - before)

    def _judge(self, project: Project, condition: _Condition, engine: Engine) -> Outcome:
        name = condition.service
        found = project.containers(engine, [name])
        outcome = self._watch.verdict(engine, project, found)
        if condition.needs_a_check and any(each.is_up and each.health == "none" for each in found[name]):
            outcome = Outcome(FAILED, f"{name}: another service waits for it to be healthy, but it has no health check")
        elif condition.needs_a_check and outcome.state == READY and found[name] and not any_up(found[name]):
            outcome = Outcome(FAILED, f"{name}: another service waits for it to be healthy, but it has exited")
        if condition.required or outcome.state == READY:
            return outcome
        unhealthy = any(each.health == "unhealthy" for each in found[name])
        return Outcome(READY, "it is optional") if unhealthy or outcome.state == FAILED else outcome
