"""The `compose-version` rule."""

from __future__ import annotations

import os
import re
from typing import Iterator

from readyhook.errors import Malformed
from readyhook.formats.compose import version

from ..findings import Fault, Fix, Rule
from ..project import kinds, version_readers
from ..project.source import Edit, Source
from ..syntax import compose, jinja

_MESSAGE = "the top-level `version` is obsolete: Compose ignores it, and warns on every command"


def check(source: Source) -> Iterator[Fault]:
    entries = _version_entries(source)
    for entry in entries if entries and not version_readers.is_only_for_swarm(source) else ():
        edit = _removal(source.text, entry)
        if not edit or not _changes_nothing_else(source, edit):
            yield Fault(entry.start, _MESSAGE, fix=Fix.by_hand("the key is tied to an anchor or a template tag"))
        else:
            yield Fault(entry.start, _MESSAGE, fix=Fix.safe([edit], together=_partners(source)))


def _version_entries(source: Source) -> list[compose.Entry]:
    if "version" not in source.text or not source.may_be_compose:
        return []
    if source.documents:
        entries = [entry for root in source.compose_documents for entry in compose.top_entries(root)]
    else:
        entries = compose.top_entries_of_template(source.text, source.is_named_compose)
    return [entry for entry in entries if entry.name == "version"]


def _removal(text: str, entry: compose.Entry) -> Edit | None:
    """Take out the key with its value, and the line if nothing else is on it."""
    if entry.end < entry.start or re.search(r"\{%|#", text[entry.start : entry.end]):
        return None
    before = text[text.rfind("\n", 0, entry.start) + 1 : entry.start]
    is_before_tag = not before.strip() and re.compile(r"[ \t]*\{[{%]").match(text, entry.end)
    if (is_before_tag and text[entry.end - 1] != "\n") or _goes_on_below(text, entry.end, len(before)):
        return None
    return Edit(*version.removal(text, entry.start, entry.end), "")


def _goes_on_below(text: str, end: int, depth: int) -> bool:
    """Whether more of the value follows on deeper lines, which in a template no parser has told us."""
    below = re.sub(jinja.STATEMENT, "", text[end - 1 :]).split("\n")[1:]
    following = next((line for line in below if line.strip()[:1] not in ("", "#")), "")
    return len(following) - len(following.lstrip()) > depth


def _changes_nothing_else(source: Source, edit: Edit) -> bool:
    if not source.documents:
        return not re.search(r"[&*]\w", jinja.blank(source.text[edit.start : edit.end]))
    try:
        return _meaning(source.edited([edit])) == _meaning(source)
    except Malformed:
        return False


def _meaning(source: Source) -> list[list[tuple[str, str]]]:
    return [
        [(node.kind, node.text) for node in (key, *value.walk())] + [("key", name) for name in value.pairs]
        for root in source.documents
        for key, value in root.entries
        if key.text != "version"
    ]


def _partners(source: Source) -> tuple[str, ...]:
    """The base file and overrides beside this one that have the key too."""
    paths = []
    for other in source.beside(lambda name: _family(name) == _family(source.name)):
        try:
            paths += [other.path] if _version_entries(other) and not os.path.islink(other.path) else []
        except Malformed:
            paths.append(other.path)
    return tuple(paths)


def _family(name: str) -> str:
    stem = kinds.rendered_name(name).lower().partition(".")[0]
    return "compose" if re.match(r"(docker-)?compose\b", stem) else re.sub(r"[-_]overrides?$", "", stem)


RULE = Rule(
    name="compose-version",
    summary="A compose file or template has the obsolete top-level `version` key",
    why="Compose has ignored the key since 1.27, and now warns about it on every command. Files are known by their "
    "content, so a Jinja template under any name counts, and a Juju bundle or a Chart.yaml does not. "
    "A compose file inside a task or a here-document is not checked.\n"
    "`--fix` takes the key out, from a base file and its overrides together, even if only one of them was named. "
    "It needs `--unsafe-fixes` for a file that an old tool may read, since those can reject a file without the key: "
    "docker-compose pinned before 1.27 or installed from a distribution, the `docker_compose` or `docker_service` "
    "module, and `docker stack deploy`, also in the README, or a comment on the key that speaks of one. A file that "
    "only Swarm reads is not reported, if its folder or its role shows that.",
    example="templates/app.yaml.j2",
    before='version: "2.4"\nservices:\n  web:\n    image: "{{ image }}"\n',
    after='services:\n  web:\n    image: "{{ image }}"\n',
    check=check,
    risk=version_readers.reason_to_keep,
)
