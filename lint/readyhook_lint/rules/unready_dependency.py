"""The `unready-dependency` rule."""

from __future__ import annotations

import re
from typing import Iterator

from readyhook import listing

from .. import patterns
from ..findings import Fault, Fix, Rule
from ..project import version_readers
from ..project.source import Edit, Source
from ..syntax import compose, jinja
from ..syntax.yaml_nodes import Node

_LOGS_IN = patterns.lazy(r"\bcurl .*(?<!\S)(?:-u|--user)\b")
_RISK = "it will start only once the check passes; Swarm and Compose before 1.27 refuse the condition"


def check(source: Source) -> Iterator[Fault]:
    for root in source.compose_documents:
        services = root.get("services")
        # Swarm starts everything at once, and takes only the list.
        if any(each.get("deploy").get("placement") for each in services.values):
            continue
        healthy = {name for name, (_, service) in services.pairs.items() if compose.has_health_check(service)}
        for own_name, (_, service) in services.pairs.items():
            names = service.get("depends_on").items
            others = ((name.text, services.get(name.text)) for name in names if name.text in healthy)
            awaited = {name for name, other in others if not _are_peers(service, other) and not _asks(other, own_name)}
            unready = [name.text for name in names if name.text in awaited]
            if unready and not version_readers.is_only_for_swarm(source):
                key, value = service.pairs["depends_on"]
                message = f"this waits for {listing.listed(unready, 1)} to start, not to be healthy"
                fault = Fault(key.start, f"{message}; add `condition: service_healthy`", (key.start, names[-1].end))
                edits = _as_a_map(key, value, awaited, source.text)
                fix = Fix.unsafe(edits, _RISK)
                if any(_LOGS_IN.search(_test(services.get(name))) for name in unready):
                    fix = Fix.by_hand("the health check logs in, and the account may be made only after the start")
                elif not edits:
                    fix = Fix.by_hand("the list is written with braces, anchors or template tags")
                yield fault._replace(fix=fix)


def _are_peers(one: Node, other: Node) -> bool:
    """The first node of a cluster may be healthy only once the next has joined it."""
    return bool(one.get("image").text) and all(
        one.get(key).texts == other.get(key).texts for key in ("image", "entrypoint", "command")
    )


def _test(service: Node) -> str:
    return " ".join(service.get("healthcheck").get("test").texts)


def _asks(service: Node, host: str) -> bool:
    """Whether its health check needs that host, which could then never start."""
    test = _test(service)
    return host in test and bool(
        re.search(rf"(?://|-h |--host[= ]){re.escape(host)}(?![\w.-])|\s{re.escape(host)}:\d", test)
    )


def _as_a_map(key: Node, value: Node, healthy: set[str], text: str) -> tuple[Edit, ...]:
    margin = text[text.rfind("\n", 0, key.start) + 1 : key.start]
    written = text[key.end : value.items[-1].end]
    is_own = key.end < value.start and all(value.start <= name.start < value.end for name in value.items)
    if margin.strip() or not is_own or re.search(r"[&*!]", written) or jinja.is_templated(written):
        return ()

    def entry(name: Node, indent: str) -> tuple[str, str]:
        condition = "service_healthy" if name.text in healthy else "service_started"
        return f"{indent}{text[name.start : name.end]}:", f"\n{indent}  condition: {condition}"

    if text[value.start] == "[":
        lines = "".join("\n" + "".join(entry(name, f"{margin}  ")) for name in value.items)
        return () if "#" in text[key.end : value.end] else (Edit(key.end, value.end, f":{lines}"),)
    edits = []
    for name in value.items:
        start, end = text.rfind("\n", 0, name.start) + 1, (text + "\n").index("\n", name.end)
        dash = re.fullmatch(r"( *)- +", text[start : name.start])
        if not dash or not name.text:
            return ()
        first, second = entry(name, dash[1] if len(dash[1]) > len(margin) else f"{margin}  ")
        edits.append(Edit(start, end, first + text[name.end : end] + second))
    return tuple(edits)


_SERVICES = (
    "services:\n  db:\n    image: postgres\n    healthcheck:\n      test: pg_isready -h localhost\n"
    "  web:\n    image: web\n    depends_on:\n"
)
RULE = Rule(
    name="unready-dependency",
    summary="A `depends_on` does not wait, although the dependency has a health check",
    why="A plain list orders only the starts, so the service meets a database that is not ready yet. A dependency "
    "that says `condition: service_started` is taken at its word. A Swarm stack, the nodes of one cluster and a "
    "health check that asks the waiting service are left alone. `--unsafe-fixes` writes the conditions.",
    example="compose.yaml",
    before=f"{_SERVICES}      - db\n",
    after=f"{_SERVICES}      db:\n        condition: service_healthy\n",
    check=check,
)
