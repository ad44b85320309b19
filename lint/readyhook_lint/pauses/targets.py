"""The server that a task or a command names, as the target of a wait."""

from __future__ import annotations

import posixpath
import re
from typing import Any, NamedTuple, Sequence

from .. import patterns
from ..project import polls, roles
from ..project.source import Source
from ..syntax import jinja
from ..syntax.shell import Command
from ..syntax.tasks import Task
from .steps import Step

_URL = patterns.lazy(
    rf"(https?|{jinja.EXPRESSION})://((?:{jinja.EXPRESSION}|\[[\da-f:]+\]|[\w.-])+)(?::(\d+|{jinja.EXPRESSION}))?(?:[/?]|$)"
)
_PUBLIC_NAME = patterns.lazy(r"(?i)(?:[\w-]+\.)+(?!(?:local|localhost|localdomain|internal|lan|svc|test)$)[a-z]+")
_KUBECTL_FLAGS = {"--kubeconfig": "kubeconfig", "--context": "context"}
_KUBECONFIG_VARIABLES = ("K8S_AUTH_KUBECONFIG", "KUBECONFIG")
_TLS_FLAGS = {"--certificate-authority": "ca_file", "--client-certificate": "cert_file", "--client-key": "key_file"}
_TLS_ARGUMENTS = {"ca_path": "ca_file", "client_cert": "cert_file", "client_key": "key_file"}
_PLAIN_URI = {"url", "method", "status_code", "validate_certs", "return_content", "timeout", *_TLS_ARGUMENTS}
# Each client's scheme, and its flags for the host and the port.
_CLIENTS = {
    "mysql": ("mysql", ("-h", "--host"), ("-P", "--port")),
    "psql": ("postgres", ("-h", "--host"), ("-p", "--port")),
    "redis-cli": ("redis", ("-h",), ("-p",)),
}
# A flag that may hold the address in another way, or that changes how the server is reached.
_OTHER_ROUTE = patterns.lazy(r"-[hP].+|-[Sx]|--(?:socket|unix-socket|tls|proxy|resolve|connect-to|cacert|cert)\b.*")
_HOST = patterns.lazy(rf"(?:{jinja.EXPRESSION}|[\w.:-])+")
# A server that is still starting, or a proxy in front of one, answers 502, 503 or 504.
_ANY_ANSWER = "200-499"


class Target(NamedTuple):
    texts: list[str]
    options: dict[str, Any]
    doubt: str | None = None  # how it differs from the poll that it was made from


def named_by(step: Step) -> Target | None:
    task, command, given = step.task, step.command, step.task.arguments
    if command:
        return _named_by_command(task, command)
    # A GET that is not retried wants more than any answer.
    if task.module == "uri" and not polls.is_query(task) and not given.keys() & {"unix_socket", *_TLS_ARGUMENTS}:
        return _web_server(given.get("url", ""), _insecure(task))
    if task.short_module in ("k8s", "k8s_info") and given.get("host") and not given.get("ca_cert"):
        return Target([f"kube-api:{given['host']}"], _insecure(task))
    scheme = {"mysql": "mysql", "postgresql": "postgres"}.get(task.short_module.partition("_")[0])
    if scheme and given.get("login_host") and "login_unix_socket" not in given:
        return server(given["login_host"], given.get("login_port") or given.get("port"), scheme)
    return None


def _named_by_command(task: Task, command: Command) -> Target | None:
    if command.kubectl_verb is not None:
        is_named = bool(command.option("--server", "-s")) and command.kubectl_verb != "config"
        return _api_server(task, command) if is_named else None
    if any(map(_OTHER_ROUTE.fullmatch, command.words)):
        return None
    if command.program == "curl":
        is_insecure = any(re.fullmatch(r"-[a-zA-Z]*k[a-zA-Z]*|--insecure", word) for word in command.words)
        urls = [word for word in command.words if _URL.match(word)]
        return _web_server(urls[0], {"insecure": True} if is_insecure else {}) if len(urls) == 1 else None
    if command.program not in _CLIENTS:
        return None
    scheme, host_flags, port_flags = _CLIENTS[command.program]
    host, port = command.option(*host_flags), command.option(*port_flags)
    # To mysql, localhost means its socket.
    is_named = host not in (None, "localhost") if scheme == "mysql" else bool(host or (port and scheme == "redis"))
    is_address = _HOST.fullmatch(host or "localhost") and re.fullmatch(rf"\d*|{jinja.EXPRESSION}", port or "")
    return server(host or "localhost", port, scheme) if is_named and is_address else None


def _web_server(url: str, insecure: dict[str, Any]) -> Target | None:
    """Its root is asked, since the request itself may have an effect."""
    found = _URL.match(url)
    # With no port of its own it may be a download, or lie behind a proxy that was up all along.
    if not found or not found[3]:
        return None
    options = {"expect_status": _ANY_ANSWER, **(insecure if found[1] != "http" else {})}
    return Target([f"{found[1]}://{found[2]}:{found[3]}/"], options)


def of_plain_get(task: Task) -> Target | None:
    """The same request as a uri task's, if it has no effect and needs no credentials."""
    given = task.arguments
    statuses = ",".join(task.argument("status_code").texts) or given.get("status_code", "")
    is_plain = given.get("method", "GET").upper() == "GET" and "url" in given and set(given) <= _PLAIN_URI
    is_plain = is_plain and not jinja.is_templated(given.get("validate_certs", ""))
    is_plain = is_plain and not re.search(r"(?i)[?&](?:action|cmd|command|do|op)=", given["url"])
    if not is_plain or not re.fullmatch(r"(?:[1-5]\d\d(?:, ?|$))*", statuses):
        return None
    options = {option: given[name] for name, option in _TLS_ARGUMENTS.items() if given.get(name)}
    expected = {"expect_status": statuses.replace(" ", "")} if statuses not in ("", "200") else {}
    secure = {} if given["url"].startswith("http://") else {**options, **_insecure(task)}
    return Target([given["url"]], {**secure, **expected})


def _api_server(task: Task, command: Command) -> Target:
    """The server that a kubectl command talks to."""
    server = command.option("--server", "-s") or ""
    options = _kubectl_options(task, command, {**_KUBECTL_FLAGS, **_TLS_FLAGS})
    if {"--insecure-skip-tls-verify", "--insecure-skip-tls-verify=true"} & set(command.words):
        options["insecure"] = True
    if "://" not in server and not re.fullmatch(jinja.EXPRESSION, server):
        server = f"{'https' if options else 'http'}://{server}"
    return Target([f"kube-api:{server}"], options)


def cluster_options(task: Task, command: Command) -> dict[str, Any]:
    """Where a kubectl or helm command finds its objects."""
    return _kubectl_options(task, command, {**_KUBECTL_FLAGS, "-n": "namespace", "--namespace": "namespace"})


def module_options(task: Task) -> dict[str, Any]:
    """Where a module of kubernetes.core finds its objects."""
    variables = (holder.get("environment").get(name) for holder in task.holders for name in _KUBECONFIG_VARIABLES)
    inherited = next(({"kubeconfig": variable.text} for variable in variables if variable.text), {})
    given = task.arguments
    return {**inherited, **{name: given[name] for name in ("kubeconfig", "context", "namespace") if given.get(name)}}


def content_of(path: str, step: Step, earlier: Sequence[Step]) -> Source | None:
    """The file of the project that is at this path on the host, or that an earlier task has put there."""
    tasks = [(each.task, each.source) for each in earlier]
    tasks += [(task, step.source) for task in reversed(roles.tasks_of(step.source)) if task.offset < step.task.offset]
    for task, source in tasks:
        src, dest = task.arguments.get("src", ""), task.arguments.get("dest", "")
        if task.module in ("template", "copy") and path in (dest, posixpath.join(dest, posixpath.basename(src))):
            return roles.find(source, src, "templates" if task.module == "template" else "files")
    return roles.find(step.source, path, "files") if path.startswith("{{") else None


def is_public(url: str) -> bool:
    """Whether it is somebody else's service or a shared proxy, whose port was open all along."""
    found = _URL.match(url)
    return bool(found and not found[3] and _PUBLIC_NAME.fullmatch(found[2]))


def server(host: str, port: str | None, scheme: str) -> Target:
    host = f"[{host}]" if ":" in jinja.blank(host) else host
    return Target([f"{scheme}://{host}{f':{port}' if port else ''}"], {})


def _kubectl_options(task: Task, command: Command, flags: dict[str, str]) -> dict[str, Any]:
    options = {option: value for flag, option in flags.items() if (value := command.option(flag))}
    environment = (holder.get("environment").get("KUBECONFIG").text for holder in task.holders)
    assigned = re.search(rf"\bKUBECONFIG=[\"']?((?:{jinja.EXPRESSION}|[^\s;&\"'])+)", command.script.text)
    kubeconfig = command.option("--config") or (assigned[1] if assigned else next(filter(None, environment), None))
    options = {**({"kubeconfig": kubeconfig} if kubeconfig else {}), **options}
    paths = ("kubeconfig", *_TLS_FLAGS.values())
    return {name: from_chdir(task, value) if name in paths else value for name, value in options.items()}


def _insecure(task: Task) -> dict[str, Any]:
    return {"insecure": True} if task.arguments.get("validate_certs", "").lower() in ("no", "false") else {}


def from_chdir(task: Task, path: str) -> str:
    is_relative = not path.startswith(("{{", "~", "-")) and "://" not in path
    return posixpath.join(task.arguments.get("chdir", ""), path) if is_relative else path
