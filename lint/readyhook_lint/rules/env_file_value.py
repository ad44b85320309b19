"""The `env-file-value` rule."""

from __future__ import annotations

import re
from typing import Iterator

from readyhook import redaction
from readyhook.errors import Malformed
from readyhook.formats.env import readers as env_readers

from ..findings import Fault, Fix, Rule
from ..project import env_files
from ..project.source import Edit, Source
from ..syntax import jinja
from . import values


def check(source: Source) -> Iterator[Fault]:
    readers = env_files.readers(source)
    if len(readers) != 1:
        return
    reader, text = readers.pop(), jinja.blank(source.text)
    try:
        entries = [entry.match for entry in env_readers.READERS[reader].scan(text) if entry.match["value"]]
    except Malformed:
        if not jinja.is_templated(source.text):
            raise
        return
    for entry in entries:
        if reader == "compose":
            yield from _for_compose(entry)
        elif re.search(r"(?:^|\s)# \w", entry["value"]) and entry["value"][0] not in "\"'":
            message = f"a comment cannot follow a value here, so it becomes part of {entry['key']}; move it above"
            yield Fault(entry.start("value"), message)
        elif reader == "docker":
            yield from _for_docker(entry)


def _for_compose(entry: re.Match[str]) -> Iterator[Fault]:
    name, written, (start, end) = entry["key"], entry["value"], entry.span("value")
    if written[0] != "'" and values.loses_dollar(name, written.replace("\\$", "x").strip('"')):
        bare = written[1:-1] if written[0] == '"' else written
        is_literal = not re.search(rf"['\\]|\$[${{]|{jinja.UNKNOWN}", bare)
        fix = Fix.unsafe([Edit(start, end, f"'{bare}'")], values.RISK) if is_literal else None
        cause = f"Compose takes a `$` in the value of {name} for a variable"
        yield Fault(start, f"{cause}; put it in single quotes", fix=fix)
    elif written[0] == "#" and entry.string[start - 1] in " \t":
        yield Fault(start, f"Compose takes the comment after the empty {name} for its value; move it above")
    elif (
        not entry["quoted"]
        and redaction.looks_secret(name)
        and re.fullmatch(r" #\S+\s*", entry.string[end : entry.end()])
    ):
        yield Fault(start, f"Compose takes the ` #` in the value of {name} for a comment; put it in single quotes")


def _for_docker(entry: re.Match[str]) -> Iterator[Fault]:
    quoted = re.fullmatch(r"""(["'])([^"']*)\1""", entry["value"])
    if quoted:
        start, end = entry.span("value")
        fix = Fix.unsafe([Edit(start, start + 1, ""), Edit(end - 1, end, "")], values.RISK)
        yield Fault(
            start, f"this file is read verbatim, so the quotes become part of the value of {entry['key']}", fix=fix
        )


RULE = Rule(
    name="env-file-value",
    summary="An env file's reader silently changes a value",
    why="Compose takes `$` in a password or a hash for a variable, and ` #` for a comment, unless the value is in "
    "single quotes. `docker run --env-file`, Swarm and Compose's `format: raw` do the opposite, and keep quotes as "
    "part of the value. A comment becomes part of the value for those and for systemd, and for Compose after an empty "
    "value. The reader is known from the files in the same folder: a compose file beside `.env`, an `env_file` entry, "
    "an `--env-file` flag or a unit's `EnvironmentFile`. A file with no known reader, or with several kinds, is left "
    "alone. `--unsafe-fixes` changes the quotes.",
    example=".env",
    before="ADMIN_HASH=$2a$10$bY3Z/x\n",
    after="ADMIN_HASH='$2a$10$bY3Z/x'\n",
    check=check,
)
