"""The containers that a step has just started, as targets of a wait."""

from __future__ import annotations

import posixpath
import re

from .. import patterns
from ..project import roles
from ..project.source import Source
from ..syntax import compose, jinja
from ..syntax.shell import Command
from ..syntax.yaml_nodes import Node
from . import targets
from .steps import Step
from .targets import Target

_NO_HEALTH_CHECK = "counts as ready once it runs, so give it a health check first, and then wait for it"
_CONTAINER_MODULES = ("docker_container", "docker_compose", "docker_compose_v2", "podman_container")
_COMPOSE_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_OTHER_PROJECT = ("-p", "--project-name", "--project-directory", "--env-file", "--profile")
_PUBLISHED = patterns.lazy(r"(?:([\d.]+):)?(\d+|\{\{[^{}]*\}\}):(\d+|\{\{[^{}]*\}\})(?:/tcp)?")
# Over TCP, since on its first start such an image runs a server that listens only on its socket.
_DATABASE_TESTS = {
    **dict.fromkeys(("postgres", "postgis"), "pg_isready -h 127.0.0.1"),
    "mysql": "mysqladmin ping -h 127.0.0.1",
    "mariadb": "mariadb-admin ping -h 127.0.0.1",
}
# These servers open their port before they can answer.
SCHEMES = {"5432": "postgres", "6379": "redis"}


def target(step: Step, earlier: list[Step]) -> Target | None:
    """It has no `texts` if what was started cannot be waited for as it is."""
    task, given, command = step.task, step.task.arguments, step.command
    if path := _project_of(step):
        return _compose(path, step, earlier)
    if command and command.program in ("docker", "podman") and command.words[1:2] == ["run"] and _is_detached(command):
        name, ports = command.option("--name"), list(command.options("-p", "--publish"))
        return _container(step, command.program, name, ports, bool(command.option("--health-cmd")))
    if task.short_module not in ("docker_container", "podman_container"):
        return None
    is_plain = given.get("name") and given.get("state", "started") == "started" and "docker_host" not in given
    if not is_plain or task.argument("detach").truth is False:
        return None
    ports = (task.argument("ports") or task.argument("published_ports")).texts
    engine = task.short_module.partition("_")[0]
    found = _container(step, engine, given["name"], ports, bool(task.argument("healthcheck")))
    return found if found and found.texts else _database(step, engine, given["name"]) or found


def name_of(step: Step) -> str | None:
    """The target for the container or the project that a step starts, whether or not that has a health check."""
    command, module = step.command, step.task.short_module
    if module == "docker_container" and "docker_host" not in step.task.arguments:
        name = step.task.arguments.get("name")
    elif command and command.program == "docker" and command.words[1] in ("run", "start", "restart"):
        name = command.option("--name") or (command.words[2] if len(command.words) == 3 else None)
    else:
        path = _project_of(step)
        return path and f"compose:{path}"
    return name and f"docker:{name}"


def is_start(step: Step) -> bool:
    if step.command:
        is_engine = step.command.program in ("docker", "docker-compose", "podman")
        verbs = {"up", "start", "restart"} | ({"run"} if _is_detached(step.command) else set())
        return is_engine and "exec" not in step.command.words and not verbs.isdisjoint(step.command.words)
    is_module = step.task.short_module in _CONTAINER_MODULES or step.task.module == "readyhook.deploy.compose"
    return is_module and step.task.arguments.get("state") not in ("absent", "stopped", "down")


def _project_of(step: Step) -> str | None:
    """The file or the folder of the whole Compose project that a step starts."""
    task, given = step.task, step.task.arguments
    if step.command:
        return _project_by_command(step, step.command)
    if task.short_module in ("docker_compose", "docker_compose_v2") and is_start(step):
        files, folder = task.argument("files").texts, given.get("project_src")
        if given.keys() & {"project_name", "services", "profiles", "docker_host", "wait"} or len(files) > 1:
            return None
        return posixpath.join(folder, *files) if folder and not any(map(jinja.is_templated, files)) else None
    return given.get("path") if task.module == "readyhook.deploy.compose" and given.get("state", "up") == "up" else None


def _project_by_command(step: Step, command: Command) -> str | None:
    words = [command.program, *command.words[1:]]
    if words[0] != "docker-compose" and words[:2] != ["docker", "compose"]:
        return None
    files, folder = list(command.options("-f", "--file")), _folder(step, command)
    verb = next((index for index, word in enumerate(words) if word in ("up", "start", "restart")), 0)
    is_plain = verb and {"exec", "run"}.isdisjoint(words) and all(word[:1] == "-" for word in words[verb + 1 :])
    if not is_plain or "--wait" in words or command.option(*_OTHER_PROJECT):
        return None
    if len(files) == 1 and not targets.is_no_file(files[0]):
        return files[0] if files[0].startswith(("{{", "~")) else posixpath.join(folder, files[0])
    return None if files else folder


def _folder(step: Step, command: Command) -> str:
    """Where a command runs; "" if that is unknown."""
    commands = step.task.commands()
    moves = [each for each in commands[: commands.index(command)] if each.program in ("cd", "pushd")]
    if not moves:
        return step.task.arguments.get("chdir", "")
    last = moves[-1]
    is_known = len(last.words) == 2 and last.words[1].startswith(("/", "{{")) and last.groups == command.groups
    return last.words[1] if is_known else ""


def _is_detached(command: Command) -> bool:
    return not {"-d", "--detach", "-dit", "-itd"}.isdisjoint(command.words)


def _compose(path: str, step: Step, earlier: list[Step]) -> Target:
    is_folder = not path.endswith((".yml", ".yaml"))
    paths = [f"{path.rstrip('/')}/{name}" for name in _COMPOSE_NAMES] if is_folder else [path]
    content = next(filter(None, (targets.content_of(each, step, earlier) for each in paths)), None)
    texts = [f"compose:{path}"]
    if not content:
        doubt = "the compose file is not in sight, and a service without a health check is ready once it runs"
        return Target("its services", texts, {}, doubt)
    services = [each for root in roles.documents_of(content) for each in root.get("services").values]
    unchecked = [service for service in services if not compose.has_health_check(service)]
    if services and not unchecked:
        return Target("its services", texts, {})
    always_run = (service for service in unchecked if not service.get("profiles") and "{%" not in content.text)
    ports = [address for service in always_run for address in _addresses(_ports(service, content))[:1]]
    if not ports and not content.mentions("healthcheck"):
        return Target("its services", [], {}, f"each service {_NO_HEALTH_CHECK}")
    return Target("its services", texts + ports, {}, "a service without a health check is ready once it runs")


def _ports(service: Node, file: Source) -> list[str]:
    """As they are written, with a template's variables."""
    return [file.text[port.start : port.end].strip("\"'") for port in service.get("ports").items]


def _addresses(ports: list[str]) -> list[str]:
    published = (port for port in map(_PUBLISHED.fullmatch, ports) if port and port[2] != "0")
    hosts = (((port[1] or "0.0.0.0").replace("0.0.0.0", "127.0.0.1"), port) for port in published)
    return [targets.server(host, port[2], SCHEMES.get(port[3], "")).texts[0] for host, port in hosts]


def _container(step: Step, engine: str, name: str | None, ports: list[str], has_health_check: bool) -> Target | None:
    """A container without a health check counts as ready once it runs, so its first published port is added."""
    addresses = _addresses(ports)
    if ports and (port := _PUBLISHED.fullmatch(ports[0])) and not port[1]:
        # The variable for the port may hold the address too.
        addresses = [port[2]] if ":" in roles.with_defaults(port[2], step.task, step.source) else addresses
    if not addresses and not has_health_check:
        return Target("that container", [], {}, f"the container {_NO_HEALTH_CHECK}")
    if engine == "docker" and name:
        doubt = "it has several ports, and nothing shows which of them is served" if len(ports) > 1 else None
        if len(ports) == 1 and jinja.is_templated(ports[0]) and not _has_plain_defaults(ports[0], step):
            doubt = "a variable gives its port, and may hold an address or a protocol too"
        return Target("that container", [f"docker:{name}", *addresses[:1]], {}, doubt if addresses else None)
    return Target("its port", addresses[:1], {}, "the port may open before its server is ready") if addresses else None


def _database(step: Step, engine: str, name: str) -> Target | None:
    """One that has no health check and publishes no port is asked by its own client."""
    image = roles.with_defaults(step.task.arguments.get("image", ""), step.task, step.source)
    test = _DATABASE_TESTS.get(re.sub(r"^\{\{ *(\w+)_image *\}\}$|[:@].*", r"\1", image.rpartition("/")[2]))
    command = " ".join(step.task.argument("command").texts)
    if not test or not re.match(r"$|-|(?:postgres|mysqld|mariadbd)\b", command):
        return None
    doubt = "the server may listen elsewhere, and the same command would do better as the container's health check"
    return Target("that server", [f"cmd:{engine} exec {name} {test}"], {}, doubt)


def _has_plain_defaults(port: str, step: Step) -> bool:
    return all(roles.with_defaults(use, step.task, step.source).isdigit() for use in re.findall(jinja.EXPRESSION, port))
