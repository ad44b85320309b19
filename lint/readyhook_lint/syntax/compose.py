"""Tell a Compose file from its look-alikes by its content, even as a template that does not parse."""

from __future__ import annotations

import re
from typing import NamedTuple

from readyhook.formats.compose import layout

from .. import patterns
from . import jinja
from .yaml_nodes import Node

# Enough to recognise a service by; Juju bundles, Pebble layers and CI files have few or none of them.
_SERVICE_KEYS = frozenset(
    """build cap_add command container_name depends_on deploy devices entrypoint env_file environment expose extends
    extra_hosts healthcheck hostname image labels links logging mem_limit network_mode networks pid ports privileged
    profiles restart secrets user volumes volumes_from working_dir""".split()  # noqa: SIM905
)
_FOREIGN_KEYS = frozenset(("charm", "num_units", "override"))
_SECTIONS = frozenset((*layout.SECTIONS, "include"))
_TOP_LINE = patterns.lazy(
    rf"""^(?:{jinja.STATEMENT})*(?P<key>(["']?)(?P<name>[\w.<-]+)\2)[ \t]*:(?!\S)[ \t]*"""
    rf"""(?P<value>(?:{jinja.EXPRESSION}|[^\s#{{]|[ \t]+(?=[^\s#{{]|\{{\{{))*)""",
    re.MULTILINE,
)
# For a file whose name tells nothing: the key that a compose file or its template must have, and how it can start.
SERVICES = patterns.lazy(r"""(?:^|[{,}])[ \t]*["']?services["']?[ \t]*:""", re.MULTILINE)
OPENING = patterns.lazy(
    r"""(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:---|\{[{%#]|<%|(?:\{\s*)?["']?"""
    rf"""(?:version|name|x-[\w.-]+|{"|".join(sorted(_SECTIONS))})["']?[ \t]*:)"""
)


class Entry(NamedTuple):
    """A top-level key with its value, and the offsets of the two together."""

    name: str
    value: str
    start: int
    end: int


def top_entries(root: Node) -> list[Entry]:
    return [Entry(key.text, value.text, key.start, value.end) for key, value in root.entries]


def is_compose(root: Node, named_so: bool) -> bool:
    services = root.get("services")
    if services.items or services.text.strip(jinja.UNKNOWN):
        return False
    return _decide(top_entries(root), {name for service in services.values for name in service.pairs}, named_so)


def top_entries_of_template(text: str, named_so: bool) -> list[Entry]:
    """The top-level entries of a Compose template, read line by line; none if it is something else."""
    blanked = jinja.blank(text)
    entries = [
        Entry(line["name"], line["value"].strip("\"'"), line.start("key"), line.end("value"))
        for line in _TOP_LINE.finditer(text)
        if not blanked[line.start("key")].isspace()
    ]
    nested = set(re.findall(r"^[ \t]+([a-z_]+):", blanked, re.MULTILINE))
    has_services = any(entry.name == "services" for entry in entries)
    return entries if (named_so or has_services) and _decide(entries, nested, named_so) else []


def _decide(entries: list[Entry], service_keys: set[str], named_so: bool) -> bool:
    names = {entry.name for entry in entries}
    if service_keys & _FOREIGN_KEYS or not names & _SECTIONS:
        return False
    strangers = [
        name for name in names - _SECTIONS - {"version", "name", "<<"} if not name.startswith(("x-", jinja.UNKNOWN))
    ]
    versions = [entry.value for entry in entries if entry.name == "version"]
    fitting = [value for value in versions if re.fullmatch(r"[123](\.\d+)?|\$.*", value) or jinja.is_templated(value)]
    if service_keys & _SERVICE_KEYS:
        return named_so or (not strangers and len(fitting) == len(versions))
    # An override that sets only networks, or a template that includes its services.
    return not strangers and (named_so or ("services" in names and not service_keys and bool(fitting)))


def has_health_check(service: Node) -> bool:
    health = service.get("healthcheck")
    return bool(health.get("test")) and not health.get("disable").truth and health.get("test").texts[:1] != ["NONE"]
