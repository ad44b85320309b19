"""The unit, the container or the objects that a step has just started, as targets of a wait."""

from __future__ import annotations

import re

from .. import patterns, roles
from ..source import Source
from ..syntax.shell import Command
from . import objects, targets
from .steps import Step
from .targets import Target

NO_HEALTH_CHECK = "counts as ready once it runs, so give it a health check first, and then wait for it"

_SERVICE_MODULES = ("service", "systemd", "systemd_service")
_CONTAINER_MODULES = ("docker_container", "docker_compose", "docker_compose_v2", "podman_container")
_COMPOSE_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_OTHER_PROJECT = ("-p", "--project-name", "--project-directory", "--env-file", "--profile")
# These serve no TCP port, or are ready by the time that systemd says so.
_NO_SERVER = patterns.lazy(
    r"(?i)network.*|systemd-.*|.*\.(?:timer|mount|socket|target|path)|.*agent.*|.*beat|docker|containerd|cri-?o|kubelet"
    r"|firewalld|ufw|ip6?tables|nftables|chronyd?|ntpd?|crond?|udev|dbus|rsyslog|auditd|keepalived|multipathd|iscsid"
    r"|libvirtd|open[vi].*|wg-quick.*|tailscaled|sssd|snapd|corosync|pacemaker|fail2ban|.*dhcp.*|php.*fpm"
)
# Debian's unit only starts the cluster's, and these servers open their port before they can answer.
_BY_PROTOCOL = {"postgresql": "postgres://localhost", "redis": "redis://localhost", "redis-server": "redis://localhost"}


def target(step: Step, earlier: list[Step]) -> Target | None:
    """It has no `texts` if what was started cannot be waited for as it is."""
    if name := unit(step):
        return targets.together([_unit_target(each, step) for each in step.task.for_each_item(name)])
    if step.uses_kubernetes:
        return objects.changed_by(step, earlier)
    if step.command:
        return _killed(step.command) or _by_docker(step, step.command, earlier)
    task, given = step.task, step.task.arguments
    if (
        task.short_module in ("docker_container", "podman_container")
        and given.get("name")
        and given.get("state", "started") == "started"
    ):
        if "docker_host" in given or task.argument("detach").truth is False:
            return None
        ports = (task.argument("ports") or task.argument("published_ports")).texts
        engine = task.short_module.partition("_")[0]
        return _container(engine, given["name"], ports, bool(task.argument("healthcheck")))
    if task.short_module in ("docker_compose", "docker_compose_v2") and starts_container(step):
        is_plain = not given.keys() & {"files", "project_name", "services", "profiles", "docker_host", "wait"}
        return _compose(given["project_src"], step, earlier) if is_plain and given.get("project_src") else None
    if task.module == "readyhook.deploy.compose" and given.get("path") and given.get("state", "up") == "up":
        return _compose(given["path"], step, earlier)
    return None


def unit(step: Step) -> str | None:
    """The unit that a step starts or restarts."""
    if not step.command:
        is_start = step.task.arguments.get("state") in ("started", "restarted")
        return step.task.arguments.get("name") if is_start and step.task.module in _SERVICE_MODULES else None
    words = [word for word in step.command.words[1:] if not word.startswith("-")]
    if step.command.words[0].startswith("/etc/init.d/") and words in (["start"], ["restart"]):
        return step.command.program
    if len(words) != 2 or step.command.program not in ("systemctl", "service"):
        return None
    verb, name = words if step.command.program == "systemctl" else words[::-1]
    return name if verb in ("start", "restart") or (verb == "enable" and "--now" in step.command.words) else None


def starts_container(step: Step) -> bool:
    if step.command:
        is_engine = step.command.program in ("docker", "docker-compose", "podman")
        verbs = {"up", "start", "restart"} | ({"run"} if _is_detached(step.command) else set())
        return is_engine and "exec" not in step.command.words and not verbs.isdisjoint(step.command.words)
    is_module = step.task.short_module in _CONTAINER_MODULES or step.task.module == "readyhook.deploy.compose"
    return is_module and step.task.arguments.get("state") not in ("absent", "stopped", "down")


def waits_for_the_old_one(step: Step) -> bool:
    """Whether it starts a server, and returns only when any earlier instance has ended."""
    returns_early = step.task.node.get("async") or step.task.is_on("no_block") or "--no-block" in step.text
    in_background = step.command and step.command.background
    return not returns_early and not in_background and bool(unit(step) or starts_container(step))


def starts_something(step: Step) -> bool:
    in_background = step.task.node.get("async") or (step.command and step.command.background)
    return bool(in_background or unit(step) or starts_container(step) or objects.is_change(step))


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
    short = re.sub(r"\.service$", "", name)
    if _NO_SERVER.fullmatch(roles.with_defaults(short, step.task, step.source)) or _runs_containers(name, step):
        return None
    if not waits_for_the_old_one(step):
        return None
    if short in _BY_PROTOCOL:
        return Target("that server", [_BY_PROTOCOL[short]], {}, "the server may listen elsewhere")
    is_users = step.task.arguments.get("scope") == "user" or "--user" in step.text.split()
    doubt = "nothing shows that the unit serves a TCP port, or that it is ready once it does"
    return Target(f"the unit {name} to listen", [f"systemd:{name}?listening=true{'&user=true' * is_users}"], {}, doubt)


def _runs_containers(name: str, step: Step) -> bool:
    """The ports of a container belong to its engine, not to the unit that starts it."""
    role = roles.folder_of(step.source)
    templates = step.source.project.names_in(f"{role}/templates") if role else []
    words = " ".join([name, roles.with_defaults(name, step.task, step.source), *templates])
    return any(word in words for word in ("docker", "compose", "podman"))


def _by_docker(step: Step, command: Command, earlier: list[Step]) -> Target | None:
    words = [command.program, *command.words[1:]]
    if words[0] == "docker-compose" or words[:2] == ["docker", "compose"]:
        files = list(command.options("-f", "--file"))
        is_plain = all(word.startswith("-") for word in words[words.index("up") + 1 :]) if "up" in words else False
        is_plain = is_plain and "--wait" not in words and not command.option(*_OTHER_PROJECT)
        if is_plain and len(files) == 1 and not targets.is_no_file(files[0]):
            return _compose(targets.from_chdir(step.task, files[0]), step, earlier)
        if is_plain and not files and step.task.arguments.get("chdir"):
            return _compose(step.task.arguments["chdir"], step, earlier)
    elif words[:2] in (["docker", "run"], ["podman", "run"]) and _is_detached(command):
        name, ports = command.option("--name"), list(command.options("-p", "--publish"))
        return _container(words[0], name, ports, bool(command.option("--health-cmd")))
    return None


def _is_detached(command: Command) -> bool:
    return not {"-d", "--detach", "-dit", "-itd"}.isdisjoint(command.words)


def _compose(path: str, step: Step, earlier: list[Step]) -> Target:
    is_folder = not path.endswith((".yml", ".yaml"))
    paths = [f"{path.rstrip('/')}/{name}" for name in _COMPOSE_NAMES] if is_folder else [path]
    content = next(filter(None, (targets.content_of(each, step, earlier) for each in paths)), None)
    if content and not content.mentions("healthcheck"):
        return Target("its services", [], {}, f"each service {NO_HEALTH_CHECK}")
    doubt = "the compose file is not in sight, and a service without a health check is ready once it runs"
    return Target("its services", [f"compose:{path}"], {}, doubt if not content else _partly_checked(content))


def _partly_checked(compose: Source) -> str | None:
    services = [each for root in roles.documents_of(compose) for each in root.get("services").values]
    is_whole = services and all(service.get("healthcheck") for service in services)
    return None if is_whole else "a service without a health check is ready once it runs"


def _container(engine: str, name: str | None, ports: list[str], has_health_check: bool) -> Target | None:
    """A container without a health check counts as ready once it runs, so its first published port is added."""
    published = (re.fullmatch(r"(?:([\d.]+):)?(\d+|\{\{[^{}]*\}\}):\d+(?:/tcp)?", port) for port in ports)
    addresses = [f"{(port[1] or '0.0.0.0').replace('0.0.0.0', '127.0.0.1')}:{port[2]}" for port in published if port]
    if not addresses and not has_health_check:
        return Target("that container", [], {}, f"the container {NO_HEALTH_CHECK}")
    if engine == "docker" and name:
        return Target("that container", [f"docker:{name}", *addresses[:1]], {})
    return Target("its port", addresses[:1], {}, "the port may open before its server is ready") if addresses else None
