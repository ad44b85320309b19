"""What the rules about silently changed values share. No message quotes a value, which may be a secret."""

from __future__ import annotations

import functools
import itertools
import json
import re
from typing import Iterator

from readyhook import redaction
from readyhook.formats.compose import layout

from .. import patterns
from ..findings import Fix
from ..project.source import Edit
from ..syntax import jinja
from ..syntax.yaml_nodes import Node

RISK = "the program will get the value as it is written, not as it has so far"

# Variables are in capitals by custom, so `$` and a small letter inside a password is hardly one.
_IN_A_WORD = patterns.lazy(r"(?<=[^\s$:/=,;@'\"(])\$[A-Za-z_]*[a-z]\w*")


def loses_dollar(name: str, text: str) -> bool:
    """Whether Compose takes a part of a hash or a password for a variable."""
    text = re.sub(jinja.EXPRESSION, "x", text).replace("$$", "x")
    if not re.search(r"\$[A-Za-z_]", text):
        return False
    is_password = redaction.looks_secret(name) and " " not in text
    return bool(re.search(redaction.HASH, text) or (is_password and _IN_A_WORD.search(text)))


def quoting(node: Node) -> Fix:
    return Fix.unsafe([Edit(node.start, node.end, json.dumps(node.text))], RISK)


def compose_variables(root: Node) -> Iterator[tuple[str, Node]]:
    """The name and the node of each variable, label and build argument. A list's entry is the whole `KEY=VALUE`."""
    for section in layout.SECTIONS:
        for member, keys in itertools.product(root.get(section).values, layout.variable_places(section)):
            holder = functools.reduce(Node.get, keys, member)
            yield from ((name, value) for name, (_, value) in holder.pairs.items())
            # Not up to the `=`: if that is missing or mistyped, the name would hold the value.
            yield from ((re.split(r"[^\w./-]", entry.text)[0] or "an entry", entry) for entry in holder.items)
