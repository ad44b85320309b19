"""Whether the services of a Compose project are ready."""

from __future__ import annotations

from typing import Sequence

from ..attempts.outcome import FAILED, READY, WAITING, Outcome
from ..docker import compose_project
from ..docker.compose_project import Project, label
from ..docker.containers import Container, Containers
from ..docker.engine import Engine
from ..listing import first_of
from . import container as adapter
from .judge import Judge

_MAX_NAMED = 5


def verdict(engine: Engine, project: Project, found: Containers, judge: Judge) -> Outcome:
    """Ready when each of these services has all its containers, and each of those is ready. Raises NotYet."""
    faults: list[tuple[str, Outcome]] = []
    unstarted = set()
    for name, containers in found.items():
        wanted = project.services[name].replicas
        for container in containers if wanted else ():
            outcome = judge.verdict(adapter.read(container, engine, one_shot=name in project.one_shots))
            if outcome.state != READY and not (outcome.state == FAILED and name in project.optional):
                faults.append((name if len(containers) == 1 else container.name, outcome))
                if container.status == "created" and not container.error:
                    unstarted.add(faults[-1])
        if len(containers) < wanted:
            faults.append((name, Outcome(WAITING, shortfall(project, name, containers))))
    # A container that has not been started is most likely waiting for one of the others.
    outcome = summed_up(sorted(faults, key=lambda fault: fault in unstarted))
    return outcome if any(found.values()) or not faults else outcome._replace(hint=_why_empty(engine, project))


def shortfall(project: Project, name: str, containers: Sequence[Container]) -> str:
    wanted = project.services[name].replicas
    return f"it has {len(containers)} of {wanted} containers" if containers else "it has no container"


def summed_up(faults: Sequence[tuple[str, Outcome]]) -> Outcome:
    """One outcome for these services, with the most telling as its reason."""
    if not faults:
        return Outcome(READY, "every service is ready")

    def weight(fault: tuple[str, Outcome]) -> tuple[bool, ...]:
        return fault[1].state != FAILED, not fault[1].details, bool(fault[1].ready_in)

    (name, worst), *others = sorted(faults, key=weight)
    details = [*worst.details, *first_of((f"{other}: {outcome.reason}" for other, outcome in others), _MAX_NAMED)]
    ready_in = max(outcome.ready_in for _, outcome in faults)
    return worst._replace(reason=f"{name}: {worst.reason}", details=tuple(details), ready_in=ready_in)


def _why_empty(engine: Engine, project: Project) -> str:
    others = {label(each, "project") for each in compose_project.made_from(engine, project.source)} - {project.name}
    if others:
        return f"this file was brought up as project {min(others)}; put that in COMPOSE_PROJECT_NAME"
    return f"has project {project.name} been brought up?"
