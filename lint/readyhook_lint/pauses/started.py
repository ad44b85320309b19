"""The unit, the container or the objects that a step has just started, as targets of a wait."""

from __future__ import annotations

import os
import re

from .. import files, kinds, patterns, roles
from ..project import Project
from ..syntax import jinja
from ..syntax.shell import Command
from . import containers, objects, targets, units
from .steps import Step
from .targets import Target

_SERVICE_MODULES = ("service", "systemd", "systemd_service")
_ENGINE = patterns.lazy(r"docker|compose|podman")
_STARTS_A_CONTAINER = patterns.lazy(r"(?m)^ExecStart=.*(?:docker|podman|nerdctl).* (?:run|start|up)\b")


def target(step: Step, earlier: list[Step]) -> Target | None:
    """It has no `texts` if what was started cannot be waited for as it is."""
    if name := unit(step):
        return targets.together([_unit_target(each, step) for each in step.task.for_each_item(name)])
    if step.uses_kubernetes:
        return objects.changed_by(step, earlier)
    return (step.command and _killed(step.command)) or containers.target(step, earlier)


def unit(step: Step) -> str | None:
    """The unit that a step starts or restarts."""
    if not step.command:
        is_start = step.task.arguments.get("state") in ("started", "restarted")
        return step.task.arguments.get("name") if is_start and step.task.module in _SERVICE_MODULES else None
    return units.started_by(step.command)


def waits_for_the_old_one(step: Step) -> bool:
    """Whether it starts a server, and returns only when any earlier instance has ended."""
    returns_early = step.task.node.get("async") or step.task.is_on("no_block") or "--no-block" in step.text
    in_background = step.command and step.command.background
    return not returns_early and not in_background and bool(unit(step) or containers.is_start(step))


def starts_something(step: Step) -> bool:
    in_background = step.task.node.get("async") or (step.command and step.command.background)
    return bool(in_background or unit(step) or containers.is_start(step) or objects.is_change(step))


def leaves_all_as_it_is(step: Step) -> bool:
    """Whether it neither starts nor waits for anything, so that a pause after it is for an earlier step."""
    if step.command:
        words = set(step.command.words)
        return (
            step.command.program == "systemctl" and bool({"enable", "daemon-reload"} & words) and "--now" not in words
        )
    is_enabling = step.task.module in _SERVICE_MODULES and "state" not in step.task.arguments
    return is_enabling or step.task.short_module in ("firewalld", "ufw", "iptables")


def _killed(command: Command) -> Target | None:
    names = [word for word in command.words[1:] if not re.fullmatch(r"-(?:9|15|q|x|(?:SIG)?(?:KILL|TERM))", word)]
    if command.program not in ("killall", "pkill") or len(names) != 1 or not re.fullmatch(r"\w[\w.-]*", names[0]):
        return None
    doubt = "a supervisor may start it again, and a part of a name is not enough for the wait"
    return Target("it to be gone", [f"process:{names[0]}"], {"gone": True}, doubt)


def _unit_target(name: str, step: Step) -> Target | None:
    def resolved(text: str) -> str:
        return roles.with_defaults(text, step.task, step.source)

    if units.NO_SERVER.fullmatch(resolved(units.short(name))) or runs_containers(name, step):
        return None
    if not waits_for_the_old_one(step):
        return None
    known = units.well_known(
        name if units.scheme_of(name) else resolved(name), lambda each: resolved(f"{{{{ {each} }}}}").isdigit()
    )
    if known or opens_its_port_early(name, step):
        return known
    return units.listening(name, is_users=step.task.arguments.get("scope") == "user" or "--user" in step.text.split())


def runs_containers(name: str, step: Step) -> bool:
    """Whether a unit does. The ports of a container belong to its engine, not to the unit that starts it."""
    project, role = step.source.project, roles.folder_of(step.source)
    name = units.short(roles.with_defaults(name, step.task, step.source))
    if _ENGINE.search(" ".join([name, *(project.names_in(f"{role}/templates") if role else [])])):
        return True
    # A variable in the name may stand for any of the project's units, so most of those decide.
    spelling = re.compile(".+".join(map(re.escape, re.split(jinja.EXPRESSION, name)[:4])) + r"\.service")
    verdicts = [each for path, each in project.once(_units, project) if spelling.fullmatch(path)]
    return 2 * sum(verdicts) > len(verdicts)


def _units(project: Project) -> list[tuple[str, bool]]:
    """The name of each unit file, and whether it starts a container."""
    names = ((kinds.rendered_name(os.path.basename(path)), path) for path in project.paths if ".service" in path)
    return [(name, bool(_STARTS_A_CONTAINER.search(files.evidence(path)))) for name, path in names]


def opens_its_port_early(name: str, step: Step) -> bool:
    """Whether a unit is known to accept connections before it can answer."""
    spellings = f"{name} {roles.with_defaults(name, step.task, step.source)}"
    return bool(units.OPENS_EARLY.search(spellings)) or runs_containers(name, step)
