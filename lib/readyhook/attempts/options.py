"""The options of a wait, checked once, whether they come from Python, a shell or Ansible."""

from __future__ import annotations

import functools
import re
from typing import Mapping

from .. import durations
from ..errors import UsageError
from ..options import Option, Table, count, path, switch, text
from . import expectations

# The loop reads these, so they apply to every kind of target.
GENERAL = frozenset({"name", "gone", "stable", "interval"})
CONTENT = frozenset({"expect_text", "expect_json"})
CONDITIONS = frozenset({"expect", "fail_if", "keep_reply"})
TLS = frozenset({"ca_file", "insecure", "cert_file", "key_file"})
PASSWORD = frozenset({"password", "password_env", "password_file"})


def _count(value: object, name: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", str(value)):
        raise UsageError(f"{name} must be a whole number above 0, not {value!r}")
    return int(str(value))


def _method(value: object, name: str) -> str:
    if str(value).upper() not in ("GET", "HEAD"):
        raise UsageError(f"{name} must be GET or HEAD, since a wait changes nothing")
    return str(value).upper()


def _query(value: object, name: str) -> str | None:
    """It runs in a read-only transaction, which only a second statement could end."""
    query = (text(value, name) or "").strip().rstrip("; \t\r\n")
    if ";" in query:
        raise UsageError(f"{name} must be one statement, with no semicolon inside it, not even in quotes")
    if not re.match(r"(?i)(?:\s|\(|--[^\n]*\n|/\* [^*]*\*/)*(select|with|show|values|table)\b", query):
        raise UsageError(f"{name} must begin with SELECT, WITH, SHOW, VALUES or TABLE, since a wait changes nothing")
    return query


def _timeout(value: object, name: str) -> float:
    if not durations.seconds(value, name):
        raise UsageError("timeout must be more than 0; for a single attempt use once, or check()")
    return durations.seconds(value, name)


def _headers(value: object, name: str) -> tuple[tuple[str, str], ...]:
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        lines = expectations.alternatives(value, name)
        if not all(isinstance(line, str) and ":" in line for line in lines):
            raise UsageError("a header is written 'Name: value'")
        pairs = [line.split(":", 1) for line in lines]
    for key, content in pairs:
        if not isinstance(key, str) or not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", key, re.ASCII):
            raise UsageError("a header's name is letters, digits and hyphens, as in 'Name: value'")
        if type(content) is not int and (not isinstance(content, str) or re.search("[\0\r\n]", content.strip())):
            raise UsageError(f"the value of header {key} must be one line of text")
    return tuple((key, str(content).strip()) for key, content in pairs)


class WaitOptions(Table):
    """Those of a wait as a whole."""

    timeout: Option[float | None] = Option(
        _timeout,
        None,
        "DURATION",
        "One deadline for all targets, such as `30`, `90s` or `5m`. It is 300 s, or 5 s with `once`.",
        flags=["-t", "--timeout"],
    )
    once = switch("Try each target a single time.")
    any = switch("One ready target is enough.")
    in_order = switch("Try each target only once those before it are ready.")


_reply = functools.partial(Option, group="replies")
_connecting = functools.partial(Option, group="connecting")
_kubernetes = functools.partial(Option, group="Kubernetes")


class Options(Table):
    """Those of a target."""

    name = Option(text, None, "NAME", "What the report calls the target.", flags=())
    gone = switch(
        "Wait for evidence of absence instead, such as a refused connection or no such object. "
        "A timeout or an HTTP 503 is no such evidence."
    )
    stable: Option[float | None] = Option(
        durations.seconds,
        None,
        "DURATION",
        "How long a target must stay ready; the clock starts again at each lapse. Without it, a unit, container or pod "
        "that has no readiness signal of its own must have been up for a few seconds. `0` turns that off.",
    )
    interval: Option[float | None] = Option(
        durations.positive, None, "DURATION", "A fixed pause between attempts, in place of one that grows."
    )
    max_restarts: Option[int | None] = Option(
        count, None, "N", "Fail once a unit, container or pod has crashed more often than this during the wait."
    )
    expect_status = _reply(
        expectations.statuses,
        frozenset(),
        "CODES",
        "The HTTP statuses that count as ready, such as `200,204` or `200-399`. By default `2xx`. "
        "A redirect that is listed is not followed.",
        repeats=True,
    )
    expect_text = _reply(
        expectations.patterns,
        (),
        "REGEX",
        "A regular expression to find in the body, greeting, file or command's output, or in the log of a unit's or "
        "container's current run. `^` and `$` match at each line. Of several, one is enough.",
        repeats=True,
    )
    expect_json = _reply(
        expectations.json_conditions,
        (),
        "PATH=VALUE",
        "Values that the JSON must hold, as a map or as `db.status=UP`; `nodes[0].name` reaches into a list. "
        "Several values for one path are alternatives.",
        repeats=True,
    )
    expect = _reply(
        expectations.expressions,
        (),
        "EXPRESSION",
        "An expression that the JSON, or each Kubernetes object, must meet, such as `up == total and total >= 3`. "
        "Of several, all must be met. A missing path means waiting.",
        repeats=True,
    )
    fail_if = _reply(
        expectations.expressions,
        (),
        "EXPRESSION",
        "An expression like `expect` that fails the wait as soon as it is met. Of several, one is enough.",
        repeats=True,
    )
    keep_reply = switch(
        "Put the JSON or text that made the target ready in its report, as `reply`. Only the target's own credentials "
        "are masked in it.",
        group="replies",
    )
    query = _reply(
        _query,
        None,
        "SQL",
        "One statement whose first value must be true. It is run read-only, and a missing table is waited for.",
    )
    min_cluster_size = _reply(_count, 0, "N", "The least number of nodes in a Galera cluster.")
    headers = _connecting(
        _headers,
        (),
        "'NAME: VALUE'",
        "Headers to send. They never follow a redirect to another server.",
        flags=["-H", "--header"],
        repeats=True,
    )
    method = _connecting(_method, "GET", "METHOD", "The HTTP method: `GET`, which is the default, or `HEAD`.")
    unix_socket = _connecting(path, None, "PATH", "Send HTTP requests to this socket instead of the URL's host.")
    tls = switch("Insist on TLS to a database, cache, broker or gRPC server.", group="connecting")
    ca_file = _connecting(path, None, "FILE", "Trust the certificates of this PEM file instead of the system's.")
    insecure = switch("Do not verify the server's certificate.", group="connecting")
    cert_file = _connecting(path, None, "FILE", "A client certificate in PEM form.")
    key_file = _connecting(path, None, "FILE", "The key of `cert_file`, if it is not in that file.")
    # It has no flag, since other users can see a command's arguments.
    password = _connecting(text, None, "TEXT", "The password, for a URL that holds none.", flags=())
    password_env = _connecting(text, None, "NAME", "The environment variable that holds the password.")
    password_file = _connecting(path, None, "FILE", "The file that holds the password.")
    kubeconfig = _kubernetes(
        path, None, "FILE", "The kubeconfig, which is waited for. By default it is found as kubectl finds it."
    )
    context = _kubernetes(text, None, "NAME", "The kubeconfig's context.")
    namespace = _kubernetes(
        text, None, "NAME", "The namespace, or `*` for all. By default the context's.", flags=["-n", "--namespace"]
    )
    field_selector = _kubernetes(text, None, "FIELDS", "Only the objects that this field selector matches.")
    min_count = _kubernetes(_count, 0, "N", "Of a selection, that many ready objects are enough, and fewer are not.")
    condition = _kubernetes(
        text,
        None,
        "TYPE",
        "A condition to wait for instead of the test for the kind, such as `Ready` or `Degraded=False`. "
        "With `exists`, an object only has to be there.",
    )
