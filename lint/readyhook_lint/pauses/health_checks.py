"""The poll by which a role tests its own server, in a file that other tasks include."""

from __future__ import annotations

from .. import patterns
from ..project import polls, roles
from . import targets
from .steps import Step
from .targets import Target

_FILE = patterns.lazy(r"(?:health.?check|wait(?:.for\w*)?|ready|readiness)\w*\.ya?ml")
_DOUBT = "only the role's health check shows it, and that may ask for more"


def of_role(start: Step) -> Target | None:
    role = roles.folder_of(start.source)
    names = list(filter(_FILE.fullmatch, start.source.project.names_in(f"{role}/tasks"))) if role else []
    file = roles.find(start.source, f"{role}/tasks/{names[0]}", "") if len(names) == 1 else None
    if not file or file.path == start.source.path:
        return None
    # A later poll may be for a part that is not always there.
    task = next(filter(polls.is_wait, roles.tasks_of(file)), None)
    if (
        not task
        or polls.is_met_by_nothing(task)
        or task.loops
        or task.node.get("vars")
        or task.inherited("delegate_to")
    ):
        return None
    if task.module == "wait_for" and "port" in task.arguments:
        return targets.server(task.arguments.get("host", "127.0.0.1"), task.arguments["port"])._replace(doubt=_DOUBT)
    target = targets.needed_by(task, next(iter(task.commands()), None))
    return target and target._replace(doubt=_DOUBT)
