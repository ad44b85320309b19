"""The options of a wait, checked once, whether they come from Python, a shell or Ansible."""

from __future__ import annotations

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


_REPLIES, _CONNECTING, _KUBERNETES = "replies", "connecting", "Kubernetes"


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
        "for all targets together: 30, 90s, 5m (300 s; 5 s with --once)",
        flags=["-t", "--timeout"],
    )
    once = switch("try each target a single time")
    any = switch("one ready target is enough")
    in_order = switch("try each target only once those before it are ready")


class Options(Table):
    """Those of a target."""

    name = Option(text, None)
    gone = switch("wait for evidence of absence instead")
    stable: Option[float | None] = Option(
        durations.seconds, None, "DURATION", "how long a target must stay ready; 0 trusts what has only just started"
    )
    interval: Option[float | None] = Option(durations.positive, None, "DURATION", "a fixed pause between attempts")
    max_restarts: Option[int | None] = Option(
        count, None, "N", "fail once a container, unit or pod has crashed more often than this during the wait"
    )
    expect_status = Option(
        expectations.statuses, frozenset(), "CODES", "200,204 or 2xx or 200-399 (2xx)", repeats=True, group=_REPLIES
    )
    expect_text = Option(expectations.patterns, (), "REGEX", "repeat it for alternatives", repeats=True, group=_REPLIES)
    expect_json = Option(
        expectations.json_conditions, (), "PATH=VALUE", "repeat a path for alternatives", repeats=True, group=_REPLIES
    )
    expect = Option(
        expectations.expressions,
        (),
        "EXPRESSION",
        "what the JSON must meet, as in 'n >= 3'",
        repeats=True,
        group=_REPLIES,
    )
    fail_if = Option(
        expectations.expressions, (), "EXPRESSION", "fail at once if the JSON meets this", repeats=True, group=_REPLIES
    )
    keep_reply = switch("put what made a target ready in its JSON report", group=_REPLIES)
    query = Option(_query, None, "SQL", "a query whose first value must be true", group=_REPLIES)
    min_cluster_size = Option(_count, 0, "N", "the least number of Galera nodes", group=_REPLIES)
    headers = Option(
        _headers,
        (),
        "'NAME: VALUE'",
        "an HTTP header to send",
        flags=["-H", "--header"],
        repeats=True,
        group=_CONNECTING,
    )
    method = Option(_method, "GET", "METHOD", "GET or HEAD (GET)", group=_CONNECTING)
    unix_socket = Option(path, None, "PATH", "send HTTP requests to this socket", group=_CONNECTING)
    tls = switch("insist on TLS to a database, cache, broker or gRPC server", group=_CONNECTING)
    ca_file = Option(path, None, "FILE", "trust these certificates instead of the system's", group=_CONNECTING)
    insecure = switch("do not verify the server's certificate", group=_CONNECTING)
    cert_file = Option(path, None, "FILE", "a client certificate", group=_CONNECTING)
    key_file = Option(path, None, "FILE", "its key, if that is not in the same file", group=_CONNECTING)
    # It has no flag, since other users can see a command's arguments.
    password = Option(text, None)
    password_env = Option(text, None, "NAME", "the environment variable that holds the password", group=_CONNECTING)
    password_file = Option(path, None, "FILE", "the file that holds the password", group=_CONNECTING)
    kubeconfig = Option(path, None, "FILE", "by default it is found as kubectl finds it", group=_KUBERNETES)
    context = Option(text, None, "NAME", "the kubeconfig's context", group=_KUBERNETES)
    namespace = Option(text, None, "NAME", "by default the context's", flags=["-n", "--namespace"], group=_KUBERNETES)
    field_selector = Option(text, None, "FIELDS", "only the objects that match", group=_KUBERNETES)
    min_count = Option(_count, 0, "N", "that many ready objects are enough", group=_KUBERNETES)
    condition = Option(
        text, None, "TYPE", "a condition to wait for, instead of the test for the kind", group=_KUBERNETES
    )
