"""Refuse to replace a container's value with one that lacks a variable. Compose only warns of that."""

from __future__ import annotations

import contextlib
import shlex
from typing import Any, Iterator

from ..docker.compose_program import Compose
from ..docker.compose_project import Project, Service
from ..docker.containers import Container
from ..errors import UsageError
from . import injected, mounts
from .operation import Operation
from .planning import Plan

# To see where a variable is used, Compose is asked again with a value for it: the first of these that it accepts.
_FILLERS = ("1", "/1", "127.0.0.1")
# The settings that a container's description has under another name.
_SETTINGS = {"command": "Cmd", "entrypoint": "Entrypoint", "user": "User", "working_dir": "WorkingDir"}


def refuse(operation: Operation, plan: Plan) -> None:
    """Raises UsageError."""
    project, compose = plan.project, operation.compose
    # Also one that has exited: a migration would run again without the value.
    replaced = [(project.services[name], each) for name in plan.reasons for each in plan.found[name]]
    changing: dict[tuple[str, str], object] = {}
    for service, container in replaced:
        for what, variable in _passed_through(operation, plan, service, container):
            raise _refusal(service.name, what, variable, f"give it an empty value, as in `{variable}=`")
        if compose.unset:
            wanted, had = _wanted(project, service), _had(operation, project, service, container)
            changing.update({(service.name, key): each for key, each in wanted.items() if had.get(key, each) != each})
    for variable in sorted(compose.unset) if changing else ():
        filled = _filled(operation, compose, variable)
        for (name, what), value in changing.items():
            if not filled or _wanted(filled, filled.services[name]).get(what) != value:
                shown = compose.shown(variable)
                advice = f"write `${{{shown}:-}}`" if shown == variable else "write `$$` for a `$` in a value"
                raise _refusal(name, what, shown, advice)


def _refusal(service: str, what: str, variable: str, advice: str) -> UsageError:
    return UsageError(
        f"the variable {variable} is not set, and {service} would lose the value that it has for {what}; "
        f"set the variable, or if that is meant, {advice}"
    )


def _passed_through(
    operation: Operation, plan: Plan, service: Service, container: Container
) -> Iterator[tuple[str, str]]:
    """What names a variable without a `$`, so that Compose gives no warning."""
    of_image = ((plan.image(container.image_id) or {}).get("Config") or {}).get("Env") or ()
    for name, value in service.environment.items():
        had = container.environment.get(name)
        if value is None and had and f"{name}={had}" not in of_image:
            yield name, name
    for grant in mounts.grants(plan.project, service):
        variable = grant.definition.get("environment")
        is_unset = variable and not plan.injected[service.name][grant.target] and not plan.project.source.sets(variable)
        if is_unset and injected.read(operation.engine, container, grant.target):
            yield grant.target, str(variable)


def _wanted(project: Project, service: Service) -> dict[str, object]:
    definition = service.definition
    values: dict[str, Any] = {name: str(value) for name, value in service.environment.items() if value is not None}
    values.update({f"the label {name}": value for name, value in (definition.get("labels") or {}).items()})
    for key in _SETTINGS:
        value = definition.get(key) or ""
        # Release 1 leaves a command in one piece.
        values[f"its {key}"] = shlex.split(value) if key in ("command", "entrypoint") and type(value) is str else value
    values.update({f"the mount at {each.target}": each.path for each in mounts.sources(project, service)})
    inline = (grant for grant in mounts.grants(project, service) if grant.definition.get("content"))
    return {**values, **{grant.target: grant.definition["content"].encode(errors="replace") for grant in inline}}


def _had(operation: Operation, project: Project, service: Service, container: Container) -> dict[str, object]:
    """Under the keys of `_wanted`, and only what is not empty."""
    values: dict[str, object] = {**container.environment}
    values.update({f"the label {name}": value for name, value in container.labels.items()})
    values.update({f"its {key}": container.config.get(field) for key, field in _SETTINGS.items()})
    values.update({f"the mount at {target}": path for target, path in container.binds.items()})
    inline = (grant.target for grant in mounts.grants(project, service) if grant.definition.get("content"))
    values.update({target: injected.read(operation.engine, container, target) for target in inline})
    return {key: value for key, value in values.items() if value}


def _filled(operation: Operation, compose: Compose, variable: str) -> Project | None:
    for filler in _FILLERS:
        with contextlib.suppress(UsageError):
            model = compose.with_variable(variable, filler).files(operation.scope, operation.chosen)
            return Project(compose.source, model, operation.chosen)
    return None
