"""YAML with offsets, and with lookups that never fail: what is absent is a false node."""

from __future__ import annotations

import itertools
from functools import cached_property
from typing import Iterator

from readyhook.formats.yaml import text as yaml_text

from .. import patterns

# The parser refuses these or takes them for line ends, so it gets characters for private use in their place.
_REFUSED = patterns.lazy("[\x80-\x9f\u2028\u2029\udc80-\udcff]")
_STAND_IN = patterns.lazy("[\U00100080-\U0010009f\U00102028\U00102029\U0010dc80-\U0010dcff]")
_SHIFT = 0x100000


class Node:
    def __init__(self, raw: yaml_text.Node | None) -> None:
        self.raw = raw
        self.kind = raw.kind if raw else ""
        # The value of a tag such as !vault or !unsafe is opaque.
        self.text: str = raw.value if raw and raw.kind == "scalar" and not raw.tag else ""
        if not self.text.isascii():
            self.text = _STAND_IN.sub(lambda found: chr(ord(found[0]) - _SHIFT), self.text)
        self.plain = bool(raw and raw.plain and not raw.tag)
        self.start: int = raw.start.index if raw else 0
        self.end: int = raw.end.index if raw else 0

    def __bool__(self) -> bool:
        return self.raw is not None

    @cached_property
    def items(self) -> list[Node]:
        """The items of a list."""
        return [Node(child) for child in self.raw.value] if self.raw and self.kind == "list" else []

    @cached_property
    def entries(self) -> list[tuple[Node, Node]]:
        """The keys and values of a map as they were written, with repeated keys and `<<`."""
        if not self.raw or self.kind != "map":
            return []
        children = [Node(child) for child in self.raw.value]
        return list(zip(children[::2], children[1::2]))

    @cached_property
    def pairs(self) -> dict[str, tuple[Node, Node]]:
        """The keys and values of a map by name, with those merged in by `<<`."""
        pairs = {key.text: (key, value) for key, value in self.entries}
        if "<<" in pairs:
            merged = pairs.pop("<<")[1]
            for source in merged.items or [merged]:
                pairs = {**source.pairs, **pairs}
        return pairs

    def get(self, name: str) -> Node:
        return self.pairs[name][1] if name in self.pairs else ABSENT

    @property
    def values(self) -> list[Node]:
        return [value for _, value in self.pairs.values()]

    @property
    def texts(self) -> list[str]:
        """The text of a scalar, or of each scalar in a list."""
        return [node.text for node in self.items or [self] if node.text]

    @property
    def truth(self) -> bool | None:
        """The boolean that Ansible reads, or None for anything else."""
        word = self.text.lower()
        return True if word in ("true", "yes", "on", "1") else False if word in ("false", "no", "off", "0") else None

    def walk(self) -> Iterator[Node]:
        """This node and every item and value below it. An anchor's node comes once."""
        seen, stack = set(), [self]
        while stack:
            node = stack.pop()
            if node.raw not in seen:
                seen.add(node.raw)
                yield node
                stack += reversed(node.items or [value for _, value in node.entries])


ABSENT = Node(None)


def parse(text: str) -> list[Node]:
    """Return the root of each document. Raises Malformed."""
    if not text.isascii():
        text = _REFUSED.sub(lambda found: chr(ord(found[0]) + _SHIFT), text)
    return [Node(root) for root in yaml_text.parse(text, "it")]


def is_well_formed(text: str) -> bool:
    """Check the syntax without building anything, several times faster than `parse`. False may mean "ask parse"."""
    import yaml

    # The time that libyaml takes grows with the square of the depth of brackets.
    if not yaml.__with_libyaml__ or (len(text) > 5000 and text.count("[") + text.count("{") > 5000):
        return False
    try:
        yaml.CBaseLoader(text).raw_parse()
    except (yaml.YAMLError, UnicodeError):
        return False
    return True


def comments_above(text: str, offset: int) -> list[str]:
    """The lines of comment right above the line of this offset, the nearest first."""
    lines = text[max(0, offset - 1000) : offset].split("\n")[:-1]
    return list(itertools.takewhile(lambda line: line.lstrip().startswith("#"), reversed(lines)))
