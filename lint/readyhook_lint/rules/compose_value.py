"""The `compose-value` rule."""

from __future__ import annotations

import re
from typing import Iterator

from readyhook.formats.yaml import scalars as yaml_scalars

from ..findings import Fault, Fix, Rule
from ..project.source import Edit, Source
from ..syntax.yaml_nodes import Node
from . import values


def check(source: Source) -> Iterator[Fault]:
    for root in source.compose_documents:
        for name, value in values.compose_variables(root):
            if value.plain and _is_respelled(value.text):
                message = f"Compose reads the value of {name} as a number, and passes on other digits; quote it"
                yield Fault(value.start, message, fix=values.quoting(value))
            elif values.loses_dollar(name, value.text):
                message = f"Compose takes a `$` in the value of {name} for a variable; write `$$`"
                yield Fault(value.start, message, fix=_doubling(value, source.text))


def _is_respelled(text: str) -> bool:
    number = yaml_scalars.as_go(text)
    # `1.0` for 1 is left alone: whatever reads it as a number gets the same.
    return (
        type(number) in (int, float)
        and text not in (repr(number), f"+{number}")
        and not re.fullmatch(r"-?0\.\d+", text)
    )


def _doubling(value: Node, text: str) -> Fix | None:
    written = text[value.start : value.end]
    if "${" in written or "{{" in written:
        return None
    return Fix.unsafe([Edit(value.start, value.end, re.sub(r"\$\$?", "$$", written))], values.RISK)


RULE = Rule(
    name="compose-value",
    summary="Compose silently changes a variable or a label of a compose file",
    why="Unquoted, `1.10` reaches the container as `1.1`, `0022` as `18` and `1e3` as `1000`. In a password or a "
    "hash, `$` starts a variable, which is empty, whatever the quotes. `22:22` and `no` are text to Compose, and are "
    "left alone. `--unsafe-fixes` adds the quotes or doubles the `$`.",
    example="compose.yaml",
    before="services:\n  web:\n    image: web\n    environment:\n      API_VERSION: 1.10\n",
    after='services:\n  web:\n    image: web\n    environment:\n      API_VERSION: "1.10"\n',
    check=check,
)
