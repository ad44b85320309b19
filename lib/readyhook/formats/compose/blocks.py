"""Tell the structure that a template has put in a compose file from its values, and check structure made from data."""

from __future__ import annotations

import re
import textwrap
from typing import Any, Iterator, Sequence

from ...errors import UsageError
from .. import inserts, values
from ..inserts import DATA, OWN, Fault, Piece
from ..values import Where
from ..yaml import text as yaml_text
from ..yaml import writer
from .layout import holds_variables, literal

_LOOKS_LIKE_STRUCTURE = re.compile(r"\s*(?:\Z|[#\[{]|-(?:\s|\Z)|---|[^\n]*?:(?:\s|\Z))").match
_STARTS_A_LINE = re.compile(r"\s*(?:#.*|- +)?").fullmatch
_OPENS_A_BLOCK = re.compile(r"(?:^|[:-])[ \t]+(?:[&!]\S*[ \t]+)*[|>][-+0-9]*[ \t]*(?:#.*)?$").search
_OPENS_A_QUOTE = re.compile(r"""\s*(?:- +)*(?:[^\s#'"][^#'"]*: +|- +)(?:"(?:[^"\\]|\\.)*\\?|'(?:[^']|'')*)""").fullmatch
_IN_PROPERTY = re.compile(r"(?:^|: |- |[\[,])\s*[&*!][\w.-]*\Z").search


class _Lines:
    """Follows text as it grows, to tell whether its next line lies within a block scalar or quotes."""

    def __init__(self) -> None:
        self.current, self.number = "", 1
        self._block: int | None = None  # the indent of the line that has opened it
        self._quote = ""
        self._keys: list[tuple[int, str]] = []  # the indent and the text of each line that the next may belong to

    def add(self, text: str) -> None:
        *ended, self.current = (self.current + text).split("\n")
        self.number += len(ended)
        for line in filter(str.strip, ended):
            if self._quote:
                self._quote = "" if self._quote in re.sub(r"\\.|''", "", line) else self._quote
            elif not self.holds(line):
                indent = len(line) - len(line.lstrip(" "))
                if line[indent] != "#":
                    self._keys = [*(each for each in self._keys if each[0] < indent), (indent, line.strip())]
                self._block = len(line) - len(line.lstrip(" -")) - 2 * _is_item(line) if _OPENS_A_BLOCK(line) else None
                self._quote = re.search("['\"]", line)[0] if _OPENS_A_QUOTE(line) else ""  # type: ignore[index]

    def awaits_a_variable(self) -> bool:
        """Whether the current line, still blank, is for the value of the bare name above it."""
        if len(self._keys) < 2 or self.current.strip():
            return False
        (_, holder), (indent, name) = self._keys[-2:]
        return holds_variables(holder[:-1]) and name.endswith(":") and len(self.current) > indent

    def holds(self, line: str) -> bool:
        return bool(self._quote) or (self._block is not None and len(line) - len(line.lstrip(" ")) > self._block)


def settled(pieces: Sequence[Piece], dialect: yaml_text.Dialect) -> tuple[list[Piece], list[Fault]]:
    """Take whole lines of structure, and the names of anchors, for the template's own text."""
    waiting, lines = list(reversed(pieces)), _Lines()
    done: list[Piece] = []
    faults: list[Fault] = []
    while waiting:
        piece = waiting.pop()
        if piece.kind != OWN and not lines.current and re.match(r" +\S", piece.text) and lines.holds(piece.text):
            # It brings its own indent for a block scalar.
            text = piece.text.lstrip(" ")
            waiting += (
                piece._replace(text=text, value=textwrap.dedent(piece.value)),
                inserts.own(piece.text[: -len(text)]),
            )
            continue
        if piece.kind != OWN and _is_structure(piece, lines, waiting[-1] if waiting else inserts.own("\n")):
            if piece.parts:
                waiting += reversed(piece.parts)
                continue
            is_data = piece.kind == DATA and piece.quoter != "compose_quote"
            keys = lost_keys(piece, len(lines.current), dialect) if is_data else []
            faults += [Fault(f"{values.path(where)} of the data on line {lines.number}") for where in keys]
            faults += [] if piece.kind == DATA else doubts(piece, f"the text on line {lines.number}")
            piece = inserts.own(_written(piece, len(lines.current)) if keys else piece.text)
        lines.add(piece.text if piece.kind == OWN else "x")
        done.append(piece)
    return done, faults


def doubts(structure: Piece, name: str) -> list[Fault]:
    is_expanded = re.search(r"(?m)^(?![ \t]*#).*\$[$A-Za-z_{]", structure.text) is not None
    return inserts.doubt_about_lines(structure, name, is_expanded=is_expanded)


def lost_keys(piece: Piece, column: int, dialect: yaml_text.Dialect) -> list[Where]:
    """The places in inserted data that Compose would read otherwise."""
    try:
        [root] = yaml_text.parse(" " * column + piece.text, "it")
        read = yaml_text.construct(root, "it", dialect)
    except (UsageError, ValueError):
        return [()]
    return list(_differences(values.tree(piece.original, literal), read, ()))


def with_lone_signs_doubled(text: str) -> str:
    """Compose keeps a `$` that starts no name, as if it were `$$`."""
    return re.sub(r"(?i)\$\$|\$(?![a-z_{])", "$$", text)


def _is_item(line: str) -> bool:
    return re.match(r"\s*(?:- +)+[&!|>]", line) is not None


def _is_structure(piece: Piece, lines: _Lines, following: Piece) -> bool:
    before = lines.current
    if len(before) > 1000 or lines.holds(before or piece.text) or lines.awaits_a_variable():
        return False
    if _IN_PROPERTY(before):
        return re.fullmatch(r"[\w.-]*", piece.text) is not None
    if before.strip():
        return bool(re.fullmatch(r"\s*[\w.-]+:", before) and re.match(r"[ \t]*\n|\Z", piece.text))
    if piece.parts or _STARTS_A_LINE(piece.text):
        return bool(_LOOKS_LIKE_STRUCTURE(piece.text))
    ends_line = piece.text.endswith("\n") or following.kind != OWN or re.match(r"[ \t]*(?:\n|\Z)| +#", following.text)
    return bool(ends_line and _LOOKS_LIKE_STRUCTURE(piece.text))


def _written(piece: Piece, column: int) -> str:
    """The data of a piece, where its text was."""
    data, core = values.tree(piece.original, literal), piece.text.strip()
    lead, _, tail = piece.text.partition(core)
    written = writer.inline(data) if core.startswith(("[", "{")) else writer.document(data).rstrip("\n")
    return lead + re.sub(r"\n(?=.)", "\n" + " " * (column + len(lead)), written) + tail


def _differences(meant: Any, read: Any, where: Where) -> Iterator[Where]:
    if isinstance(meant, dict) and isinstance(read, dict) and meant.keys() == read.keys():
        for key in meant:
            yield from _differences(meant[key], read[key], (*where, key))
    elif isinstance(meant, list) and isinstance(read, list) and len(meant) == len(read):
        for index, pair in enumerate(zip(meant, read)):
            yield from _differences(*pair, (*where, index))
    elif values.canonical(meant) != values.canonical(with_lone_signs_doubled(read) if isinstance(read, str) else read):
        yield where
