"""Write parsed YAML again, in the indentation of another file. Tags and the quoting of scalars stay."""

from __future__ import annotations

import re
from typing import NamedTuple

from . import meaning, scalars, writer
from .text import CORE, Node


class Writer(NamedTuple):
    map_step: int  # how far a map is indented below its key
    dash_step: int  # and a list
    with_blocks: bool

    def in_brackets(self, node: Node) -> str:
        if node.kind == "list":
            return "[" + ", ".join(self._inline(item, True) for item in node.value) + "]"
        pairs = (f"{self._inline(key, True)}: {self._inline(value, True)}" for key, value in meaning.pairs(node))
        return "{" + ", ".join(pairs) + "}"

    def in_lines(self, node: Node, column: int) -> str:
        """A list or map whose entries start in that column, without the indent of its first line."""
        if node.kind == "list":
            entries = [f"-{self._after(item, column, is_item=True)}" for item in node.value]
        else:
            entries = [f"{self._inline(key, False)}:{self._after(value, column)}" for key, value in meaning.pairs(node)]
        return f"\n{' ' * column}".join(entries)

    def _after(self, node: Node, column: int, is_item: bool = False) -> str:
        """What follows the colon or the dash in that column."""
        tag = f" {_tag(node)}".rstrip()
        if node.kind == "scalar" and self.with_blocks and node.style == "|" and scalars.fits_a_block(node.value):
            indent = " " * (column + (2 if is_item else self.map_step))
            lines = [indent + line if line else "" for line in node.value.splitlines()]
            return "\n".join([tag + (" |" if node.value.endswith("\n") else " |-"), *lines])
        if node.kind == "scalar" or node.style == "flow" or not node.value:
            return f" {self._inline(node, False)}"
        if is_item and not tag:
            return f" {self.in_lines(node, column + 2)}"
        column += 2 if is_item else self.map_step if node.kind == "map" else self.dash_step
        return f"{tag}\n{' ' * column}{self.in_lines(node, column)}"

    def _inline(self, node: Node, in_brackets: bool) -> str:
        if node.kind != "scalar":
            return _tag(node) + self.in_brackets(node)
        text: str = node.value
        is_syntax = "\n" in text or (in_brackets and scalars.is_text(text) and re.search(r"[][{},?]|\A:", text))
        if node.plain and not is_syntax:
            return _tag(node) + (text or ('""' if node.tag else "null"))
        if node.style == "'" and text.isprintable():
            return _tag(node) + "'" + text.replace("'", "''") + "'"
        return _tag(node) + writer.inline(text)


def _tag(node: Node) -> str:
    tag = (node.tag or "").replace(CORE, "!!")
    return f"{tag} " if tag.startswith("!") else tag and f"!<{tag}> "
