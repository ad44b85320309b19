"""What a unit's name says of the server behind it."""

from __future__ import annotations

import re
from typing import Any, Callable, NamedTuple

from .. import patterns
from ..syntax import jinja
from ..syntax.shell import Command
from .targets import Target

OPENS_EARLY = patterns.lazy(
    r"(?i)postgres|(?<![a-z])pg|patroni|redis|valkey|mongo|elastic|opensearch|kibana|etcd|consul|vault|zookeeper|kafka"
    r"|jenkins|tomcat|glassfish|payara|weblogic|wildfly|jboss|keycloak|rh-sso|nexus|sonar|gitlab|apiserver|k3s|rke2"
)
# These serve no TCP port, or are ready by the time that systemd says so.
NO_SERVER = patterns.lazy(
    r"(?i)network.*|systemd-.*|.*\.(?:timer|mount|socket|target|path)|.*agent.*|.*beat|docker|containerd|cri-?o"
    r"|firewalld|ufw|ip6?tables|nftables|chronyd?|ntpd?|crond?|udev|dbus|rsyslog|auditd|keepalived|multipathd|iscsid"
    r"|libvirtd|open[vi].*|wg-quick.*|tailscaled|sssd|snapd|corosync|pacemaker|fail2ban|.*dhcp.*|php.*fpm"
    r"|httpd|apache2|nginx|haproxy|dnsmasq|sshd?|x-.*|(?:g|light|sd|x)dm|netif|routing"
    r"|.*(?:mgr|conductor|scheduler|worker|compute|runner|client|celery|sidekiq|sync|watch\w*)"
)
# Debian's unit only starts the cluster's, and these servers open their port before they can answer.
_SCHEMES = {"postgresql": "postgres", "redis": "redis", "redis-server": "redis", "valkey": "valkey"}
# These can answer once their port is open, which on many systems is later than their unit says.
_LATE = {
    **dict.fromkeys(("mariadb", "mysql", "mysqld"), "mysql://localhost"),
    **dict.fromkeys(("mongod", "mongodb"), "localhost:27017"),
    "rabbitmq-server": "amqp://localhost",
    "kubelet": "http://localhost:10248/healthz",
}
_KUBECONFIGS = {"k3s": "/etc/rancher/k3s/k3s.yaml", "rke2-server": "/etc/rancher/rke2/rke2.yaml"}
_POSTGRES_VARIABLE = patterns.lazy(r"(?:postgres(?:ql)?|\bpg)_(?:service|unit)")


class _Page(NamedTuple):
    """One that a server gives only once it is ready, and without a login."""

    port: int
    path: str
    options: dict[str, Any] = {}  # noqa: RUF012


_PAGES = {
    "consul": _Page(8500, "/v1/status/leader", {"expect_text": ":"}),
    "elasticsearch": _Page(9200, "/_cluster/health", {"expect_status": "200,401"}),
    "grafana-server": _Page(3000, "/api/health"),
    "influxdb": _Page(8086, "/ping"),
    "jenkins": _Page(8080, "/login"),
    "kibana": _Page(5601, "/api/status", {"expect_status": "200,401"}),
    "nexus": _Page(8081, "/service/rest/v1/status"),
    "prometheus": _Page(9090, "/-/ready"),
    "sonarqube": _Page(9000, "/api/system/status", {"expect_text": '"UP"'}),
}


def started_by(command: Command) -> str | None:
    """The unit that a command starts or restarts."""
    words = [word for word in command.words[1:] if not word.startswith("-")]
    if command.words[0].startswith("/etc/init.d/") and words in (["start"], ["restart"]):
        return command.program
    if len(words) != 2 or command.program not in ("systemctl", "service"):
        return None
    verb, name = words if command.program == "systemctl" else words[::-1]
    return name if verb in ("start", "restart") or (verb == "enable" and "--now" in command.words) else None


def short(name: str) -> str:
    return re.sub(r"\.service$", "", name)


def scheme_of(name: str) -> str:
    """The protocol that a unit is known to speak, or ""."""
    if jinja.is_templated(name):
        return "postgres" if _POSTGRES_VARIABLE.search(name) else ""
    return _SCHEMES.get(re.sub(r"-[\d.]+$", "", short(name)), "")


def well_known(name: str, is_defined: Callable[[str], bool] = lambda _variable: False) -> Target | None:
    """How to ask the server itself. A variable that is named after it gives its port."""
    if scheme := scheme_of(name):
        return Target("that server", [f"{scheme}://localhost"], {}, "the server may listen elsewhere")
    if text := _LATE.get(short(name)):
        return Target("that server", [text], {}, "the server may listen elsewhere, or be ready already")
    if kubeconfig := _KUBECONFIGS.get(short(name)):
        return Target("the API server", ["kube-api"], {"kubeconfig": kubeconfig}, "the pause may be for its pods too")
    if page := _PAGES.get(short(name)):
        stem = short(name).partition("-")[0]
        variable = next(filter(is_defined, (f"{stem}_http_port", f"{stem}_port")), None)
        url = f"http://localhost:{f'{{{{ {variable} }}}}' if variable else page.port}{page.path}"
        return Target("that server", [url], page.options, "the server may listen elsewhere, or with TLS")
    return None


def listening(name: str, *, is_users: bool = False) -> Target:
    doubt = "nothing shows that the unit serves a TCP port, or that it is ready once it does"
    return Target(f"the unit {name} to listen", [f"systemd:{name}?listening=true{'&user=true' * is_users}"], {}, doubt)


def staying_up(name: str, seconds: int | str) -> Target:
    doubt = "the pause seems to test that the unit stays up, and a shorter `stable` may do"
    return Target(f"the unit {name} to stay up", [f"systemd:{name}"], {"stable": seconds}, doubt)
