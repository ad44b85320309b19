"""Tidy what a run that was killed has left half done, so that Compose finds one container for each replica.

To replace a container, Compose makes the new one under a name that begins with the old one's ID, stops and removes the
old one, and renames the new. At each moment one of the two holds the anonymous volumes, and that one must stay.
"""

from __future__ import annotations

import contextlib
import re
import time
from typing import Sequence

from ..docker import stops
from ..docker.compose_project import Project
from ..docker.containers import Container, Containers, all_of
from ..docker.engine import Engine, Refused
from .memory import Interruptions
from .operation import Operation

REASON = "its last recreation was cut short"


def is_successor(project: Project, container: Container) -> bool:
    """As opposed to one that we have renamed after its own ID, to free its name."""
    return _is_provisional(project, container) and container.name[:12] != container.id[:12]


def _is_provisional(project: Project, container: Container) -> bool:
    own_name = project.services[container.service].definition.get("container_name")
    is_own = container.name == own_name or container.name[:12] == project.name
    return bool(re.match(r"[0-9a-f]{12}_", container.name)) and not is_own


def mend(operation: Operation, project: Project, found: Containers) -> bool:
    """Return whether anything was changed."""
    engine, containers = operation.engine, all_of(found)
    stopping = _finish_stops(operation, project, containers)
    going = [each for each in containers if each.status == "removing"]
    while any(engine.inspect("containers", each.id) for each in going):
        operation.scope.stage = f"{going[0].name} is still being removed"
        operation.scope.sleep(0.05)
    provisional = [each for each in containers if _is_provisional(project, each) and each not in going]
    for new in provisional:
        old = next((each for each in containers if each.id[:12] == new.name[:12] and each not in (new, *going)), None)
        if old and old.status != "dead" and new.status == "created":
            engine.request("DELETE", f"/containers/{new.id}")
            continue
        if old:
            # Plain Compose has since started the new one, which has all that the old one had.
            operation.discard(old.id)
        # If the name is taken, Compose replaces this container in its turn.
        with contextlib.suppress(Refused):
            engine.request("POST", f"/containers/{new.id}/rename", name=new.name[13:])
    return bool(stopping or going or provisional)


def _finish_stops(operation: Operation, project: Project, containers: Sequence[Container]) -> bool:
    """See each stop that is under way to its end. Return whether there may have been one."""
    engine, interruptions = operation.engine, Interruptions(operation.identity(project.name))
    # By ID, the time by which each will have ended, if it is being stopped at all.
    ends = {each.id: time.time() + each.grace_period + 1 for each in containers if each.status == "stopping"}
    for container_id in ends:
        operation.order(container_id, "stop")
    last = interruptions.last()
    if last and stops.may_be_forgotten(engine, last.since):
        doubtful = [each for each in containers if each.id in last.ids and each.is_up and each.started < last.since]
        ends.update({each.id: min(time.time(), last.until) + each.grace_period + 1 for each in doubtful})
    for container in (each for each in containers if each.id in ends):
        stage = f"{container.name} may still be stopping, for a run that was cut short"
        operation.announce(stage, after=1)
        while time.time() < ends[container.id] and _runs(engine, container):
            operation.scope.stage = stage
            operation.scope.sleep(0.1)
        operation.announce_routine()
    if last:
        interruptions.forget()
    return bool(ends)


def _runs(engine: Engine, container: Container) -> bool:
    found = engine.inspect("containers", container.id)
    return found is not None and Container(found).status in ("running", "stopping")
