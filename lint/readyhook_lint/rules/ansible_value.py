"""The `ansible-value` rule."""

from __future__ import annotations

from typing import Iterator

from .. import patterns
from ..findings import Fault, Rule
from ..project.source import Source
from ..syntax.tasks import Task
from ..syntax.yaml_nodes import Node
from . import values

_COMPOSE_MODULES = ("compose_file", "docker_compose", "docker_compose_v2", "docker_service")
_CONTAINER_MODULES = ("docker_container", "podman_container")
_SUSPECT = patterns.lazy(r"[-+]?[\d.][\w.:+-]*|(?i:yes|no|on|off)")


def check(source: Source) -> Iterator[Fault]:
    for task in source.tasks:
        for name, value in _values(task):
            reading = _misreading(value.text) if value.plain and _SUSPECT.fullmatch(value.text) else None
            if reading:
                message = f"Ansible reads the value of {name} as {reading}, which changes it; quote it"
                yield Fault(value.start, message, fix=values.quoting(value))


def _values(task: Task) -> Iterator[tuple[str, Node]]:
    if task.short_module in _COMPOSE_MODULES:
        definition = task.argument("definition")
        yield from values.compose_variables(definition)
        for service in definition.get("services").values:
            yield from (("a port", port) for port in service.get("ports").items)
            yield "restart", service.get("restart")
    elif task.short_module in _CONTAINER_MODULES:
        yield from (("a port", port) for name in ("ports", "published_ports") for port in task.argument(name).items)
        yield from ((name, value) for key in ("env", "labels") for name, (_, value) in task.argument(key).pairs.items())
    elif task.short_module == "env_file":
        yield from ((name, value) for name, (_, value) in task.argument("variables").pairs.items())


def _misreading(text: str) -> str | None:
    import yaml

    try:
        value = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        return None
    if isinstance(value, bool):
        return "a boolean"
    if isinstance(value, (int, float)) and str(value) != text:
        return "a number in base 60" if ":" in text else "a number"
    return None


RULE = Rule(
    name="ansible-value",
    summary="Ansible silently changes a value on its way to Compose, a container or an env file",
    why="Ansible reads YAML 1.1, in which `22:22` is 1342, `no` is false, `1.10` is 1.1 and `0022` is 18. The module "
    "never sees what was typed. It checks the variables of `env_file`, the `definition` of the Compose modules, and "
    "the ports, variables and labels of `docker_container`. `--unsafe-fixes` adds the quotes.",
    example="tasks/main.yml",
    before="- name: Write the settings\n  readyhook.deploy.env_file:\n    path: /etc/app.env\n    variables:\n"
    "      UMASK: 0022\n",
    after="- name: Write the settings\n  readyhook.deploy.env_file:\n    path: /etc/app.env\n    variables:\n"
    '      UMASK: "0022"\n',
    check=check,
)
