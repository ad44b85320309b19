"""What one task or command needs to be running, as targets of a wait, and what all targets share."""

from __future__ import annotations

import posixpath
import re
from typing import Any, NamedTuple

from .. import patterns
from ..project import roles
from ..project.source import Source
from ..syntax import jinja
from ..syntax.shell import Command
from ..syntax.tasks import Task
from .steps import Step

MAY_BE_A_PROXY = "the port may be that of a proxy, which was open all along"

_URL = patterns.lazy(
    rf"(https?|{jinja.EXPRESSION})://((?:{jinja.EXPRESSION}|\[[\da-f:]+\]|[\w.-])+)(?::(\d+|{jinja.EXPRESSION}))?(?:[/?]|$)"
)
_PUBLIC_NAME = patterns.lazy(r"(?i)(?:[\w-]+\.)+(?!(?:local|localhost|localdomain|internal|lan|svc|test)$)[a-z]+")
_KUBECTL_FLAGS = {"--kubeconfig": "kubeconfig", "--context": "context"}
_KUBECONFIG_VARIABLES = ("K8S_AUTH_KUBECONFIG", "KUBECONFIG")
_TLS_FLAGS = {"--certificate-authority": "ca_file", "--client-certificate": "cert_file", "--client-key": "key_file"}
_TLS_ARGUMENTS = {"ca_path": "ca_file", "client_cert": "cert_file", "client_key": "key_file"}
_PLAIN_URI = {"url", "method", "status_code", "validate_certs", "return_content", "timeout", "dest", *_TLS_ARGUMENTS}
# Each client's scheme, and its flags for the host and the port.
_CLIENTS = {
    "mysql": ("mysql", ("-h", "--host"), ("-P", "--port")),
    "psql": ("postgres", ("-h", "--host"), ("-p", "--port")),
    "redis-cli": ("redis", ("-h",), ("-p",)),
    # Not mongodb://, which is not ready until a replica set has been initiated, as this very command may do.
    **dict.fromkeys(("mongo", "mongosh"), ("", ("--host",), ("--port",))),
}


class Target(NamedTuple):
    what: str  # in words, for the message
    texts: list[str]
    options: dict[str, Any]
    doubt: str | None = None  # why it may be the wrong one


def together(targets: list[Target | None]) -> Target | None:
    """One wait for all of them, if they agree in their options."""
    found = [target for target in targets if target and target.texts]
    if not found or any(each.options != found[0].options for each in found):
        return None
    doubt = next((each.doubt for each in found if each.doubt), None)
    what = found[0].what if len(found) == 1 else "all of them"
    return Target(what, [text for each in found for text in each.texts], found[0].options, doubt)


def needed_by(task: Task, command: Command | None) -> Target | None:
    if command:
        return _needed_by_command(task, command)
    given, module = task.arguments, task.short_module
    if module == "uri" and given.get("url") and "unix_socket" not in given:
        return _needed_by_uri(task)
    if module in ("k8s", "k8s_info") and given.get("host"):
        return Target("the API server", [f"kube-api:{given['host']}"], _insecure(task))
    port = given.get("login_port") or (given.get("port") if module.startswith("postgresql_") else None)
    scheme = "mysql" if module.startswith("mysql_") else "postgres" if module.startswith("postgresql_") else ""
    if (port or (scheme and given.get("login_host"))) and "login_unix_socket" not in given:
        return server(given.get("login_host", "localhost"), port, scheme)
    return None


def api_server(task: Task, command: Command) -> Target:
    """The server that a kubectl command talks to."""
    server = command.option("--server", "-s")
    options = _kubectl_options(task, command, {**_KUBECTL_FLAGS, **(_TLS_FLAGS if server else {})})
    if {"--insecure-skip-tls-verify", "--insecure-skip-tls-verify=true"} & set(command.words):
        options["insecure"] = True
    if server and "://" not in server and not re.fullmatch(jinja.EXPRESSION, server):
        server = f"{'https' if options else 'http'}://{server}"
    return Target("the API server", [f"kube-api:{server}" if server else "kube-api"], options)


def cluster_options(task: Task, command: Command) -> dict[str, Any]:
    """Where a kubectl or helm command finds its objects."""
    return _kubectl_options(task, command, {**_KUBECTL_FLAGS, "-n": "namespace", "--namespace": "namespace"})


def module_options(task: Task) -> dict[str, Any]:
    """Where a module of kubernetes.core finds its objects."""
    variables = (holder.get("environment").get(name) for holder in task.holders for name in _KUBECONFIG_VARIABLES)
    inherited = next(({"kubeconfig": variable.text} for variable in variables if variable.text), {})
    given = task.arguments
    return {**inherited, **{name: given[name] for name in ("kubeconfig", "context", "namespace") if given.get(name)}}


def content_of(path: str, step: Step, earlier: list[Step]) -> Source | None:
    """The file of the project that is at this path on the host, or that an earlier task has put there."""
    tasks = [(each.task, each.source) for each in earlier]
    tasks += [(task, step.source) for task in reversed(roles.tasks_of(step.source)) if task.offset < step.task.offset]
    for task, source in tasks:
        src, dest = task.arguments.get("src", ""), task.arguments.get("dest", "")
        if task.module in ("template", "copy") and path in (dest, posixpath.join(dest, posixpath.basename(src))):
            return roles.find(source, src, "templates" if task.module == "template" else "files")
    name = path.rpartition("/")[2]
    if not roles.folder_of(step.source) or path.startswith("{{ role_path"):
        return roles.find(step.source, path, "files") if path.startswith("{{") else None
    # A role that copies a folder, or in a loop, keeps the file under the same name.
    places = (f"{{{{ role_path }}}}/{each}" for each in (f"files/{name}", f"templates/{name}", f"templates/{name}.j2"))
    return next(filter(None, (roles.find(step.source, place, "") for place in places)), None)


def _needed_by_command(task: Task, command: Command) -> Target | None:
    if command.kubectl_verb is not None:
        return (
            api_server(task, command) if command.option("--server", "-s") and command.kubectl_verb != "config" else None
        )
    if command.program in ("curl", "wget"):
        url = next(filter(None, map(_URL.match, command.words)), None)
        # Any other address is more likely a download than the thing that was just started.
        return _port_of(url) if url and (url[3] or url[2] in ("localhost", "127.0.0.1")) else None
    if command.program in _CLIENTS:
        scheme, host_flags, port_flags = _CLIENTS[command.program]
        host, port = command.option(*host_flags), command.option(*port_flags)
        return (
            server(host or "localhost", port, scheme)
            if (port or (host and scheme)) and "/" not in (host or "")
            else None
        )
    if command.program in ("nc", "ncat") and any(re.fullmatch(r"-v?zv?", word) for word in command.words):
        return server(*command.words[-2:]) if len(command.words) > 3 and command.words[-1].isdigit() else None
    return None


def _needed_by_uri(task: Task) -> Target | None:
    given = task.arguments
    statuses = ",".join(task.argument("status_code").texts) or given.get("status_code", "")
    is_plain = given.get("method", "GET").upper() == "GET" and set(given) <= _PLAIN_URI
    is_plain = is_plain and not jinja.is_templated(given.get("validate_certs", ""))
    is_plain = is_plain and not re.search(r"(?i)[?&](?:action|cmd|command|do|op)=", given["url"])
    if not is_plain or not re.fullmatch(r"(?:[1-5]\d\d(?:, ?|$))*", statuses):
        # Sending it early could change something, or would need its credentials.
        url = _URL.match(given["url"])
        return _port_of(url) if url else None
    options = {option: given[name] for name, option in _TLS_ARGUMENTS.items() if given.get(name)}
    expected = {"expect_status": statuses.replace(" ", "")} if statuses not in ("", "200") else {}
    secure = {} if given["url"].startswith("http://") else {**options, **_insecure(task)}
    return Target("that URL", [given["url"]], {**secure, **expected})


def is_public(url: str) -> bool:
    """Whether it is somebody else's service or a shared proxy, whose port was open all along."""
    found = _URL.match(url)
    return bool(found and not found[3] and _PUBLIC_NAME.fullmatch(found[2]))


def server(host: str, port: str | None, scheme: str = "") -> Target:
    host = f"[{host}]" if re.fullmatch(r"[\da-f]*:[\da-f:]+", host) else host
    return Target("that server", [f"{scheme}{'://' * bool(scheme)}{host}{f':{port}' if port else ''}"], {})


def _port_of(url: re.Match[str]) -> Target | None:
    if not url[3] and jinja.is_templated(url[2]) and not re.search(r"(?i)host|ip|addr|fqdn|domain", url[2]):
        return None  # the variable may hold a port too
    if (not url[3] and jinja.is_templated(url[1])) or is_public(url.string):
        return None
    doubt = None if url[3] else MAY_BE_A_PROXY
    return server(url[2], url[3] or ("443" if url[1] == "https" else "80"))._replace(doubt=doubt)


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


def is_no_file(path: str) -> bool:
    return path in ("", "-") or "://" in path or "*" in path
