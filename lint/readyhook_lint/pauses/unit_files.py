"""Units that run containers, whose ports belong to the engine and not to the unit."""

from __future__ import annotations

import os
import re

from .. import patterns
from ..project import files, kinds, roles
from ..project.tree import Project
from ..syntax import jinja
from ..syntax.tasks import Task
from . import units
from .steps import Step
from .targets import Target

_ENGINE = patterns.lazy(r"docker|compose|podman")
_STARTS_A_CONTAINER = patterns.lazy(r"(?m)^ExecStart=.*(?:docker|podman|nerdctl).* (?:run|start|up)\b")
_NAME = patterns.lazy(rf"(?m)--name[= ]((?:{jinja.EXPRESSION}|[\w.-])+)(?= |$)")
_BRINGS_UP = patterns.lazy(r"(?m)^ExecStart=\S*docker[ -]compose up(?: +-\S+)* *$")
_FOLDER = patterns.lazy(r"(?m)^WorkingDirectory=(.+)$")


def runs_containers(name: str, step: Step) -> bool:
    project, role = step.source.project, roles.folder_of(step.source)
    resolved = roles.with_defaults(name, step.task, step.source)
    # A role may offer both ways, and then this file is the one without containers.
    is_installed = any(_installs(resolved, task) for task in roles.tasks_of(step.source))
    templates = project.names_in(f"{role}/templates") if role and not is_installed else []
    if _ENGINE.search(" ".join([resolved, *templates])):
        return True
    # A variable in the name may stand for any of the project's units, so most of those decide.
    verdicts = [bool(_STARTS_A_CONTAINER.search(text)) for _, text in _files_of(name, step)]
    return 2 * sum(verdicts) > len(verdicts)


def _installs(name: str, task: Task) -> bool:
    """Whether it installs a package that is named after the unit."""
    if task.module not in ("apt", "dnf", "package", "yum") or task.arguments.get("state") == "absent":
        return False
    packages = (each for text in task.argument("name").texts for each in task.for_each_item(text))
    return any(package.startswith(units.short(name)) for package in packages)


def containers_of(name: str, step: Step) -> Target | None:
    """Its container, if that has a health check, or its Compose project."""
    found = _files_of(name, step)
    if len(found) != 1:
        return None
    [(path, text)] = found
    container, folder = _NAME.search(text), _FOLDER.search(text)
    if container and "--health-" in text and "podman" not in text:
        target = Target("its container", [f"docker:{container[1]}"], {}, "only its unit file shows the container")
    elif folder and _BRINGS_UP.search(text):
        doubt = "a service without a health check is ready once it runs"
        target = Target("its services", [f"compose:{folder[1].strip()}"], {}, doubt)
    else:
        return None
    # The variables of another role may not be set here.
    is_known = not jinja.is_templated(target.texts[0]) or path.startswith(f"{roles.folder_of(step.source)}/")
    return target if is_known else None


def _files_of(name: str, step: Step) -> list[tuple[str, str]]:
    """The path and text of each unit file of the project that the name may stand for."""
    project, name = step.source.project, units.short(roles.with_defaults(name, step.task, step.source))
    spelling = re.compile(".+".join(map(re.escape, re.split(jinja.EXPRESSION, name)[:4])) + r"\.service")
    return [(path, text) for each, path, text in project.once(_all, project) if spelling.fullmatch(each)]


def _all(project: Project) -> list[tuple[str, str, str]]:
    paths = (path for path in project.paths if ".service" in path)
    return [(kinds.rendered_name(os.path.basename(path)), path, files.evidence(path)) for path in paths]
