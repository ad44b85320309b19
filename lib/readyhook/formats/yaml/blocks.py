"""Tell the structure that a template has put in YAML from its values."""

from __future__ import annotations

import re
import textwrap
from typing import Callable, Sequence

from ..rendered import DATA, OWN, Piece, own

_LOOKS_LIKE_STRUCTURE = re.compile(r"\s*(?:\Z|[#\[{]|-(?:\s|\Z)|---|[^\n]*?:(?:\s|\Z))").match
_STARTS_A_LINE = re.compile(r"\s*(?:#.*|- +)?").fullmatch
_OPENS_A_BLOCK = re.compile(r"(?:^|[:-])[ \t]+(?:[&!]\S*[ \t]+)*[|>][-+0-9]*[ \t]*(?:#.*)?$").search
_OPENS_A_QUOTE = re.compile(r"""\s*(?:- +)*(?:[^\s#'"][^#'"]*: +|- +)(?:"(?:[^"\\]|\\.)*\\?|'(?:[^']|'')*)""").fullmatch
_GOES_ON_BELOW = re.compile(r":\Z|:[ \t]*\n| +\n\s*(?:- |[\w./-]+:\s)").match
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

    def holder_of_bare_key(self) -> str | None:
        """If the current line is still blank, and indented below a bare key, the name of the map that has that key."""
        (_, holder), (indent, name) = [(0, ""), (0, ""), *self._keys][-2:]
        return holder[:-1] if name.endswith(":") and not self.current.strip() and len(self.current) > indent else None

    def holds(self, line: str) -> bool:
        return bool(self._quote) or (self._block is not None and len(line) - len(line.lstrip(" ")) > self._block)


def with_whole_lines(
    pieces: Sequence[Piece], as_lines: Callable[[Piece, int, int], str], holds_text: Callable[[str], bool]
) -> list[Piece]:
    """Take whole lines of structure, and the names of anchors, for the template's own text.

    `as_lines` gives the text for such a piece in a line and column. `holds_text` knows the maps of nothing but text.
    """
    waiting, lines = list(reversed(pieces)), _Lines()
    done: list[Piece] = []
    while waiting:
        piece = waiting.pop()
        if piece.kind != OWN and not lines.current and re.match(r" +\S", piece.text) and lines.holds(piece.text):
            # It brings its own indent for a block scalar.
            text = piece.text.lstrip(" ")
            waiting += piece._replace(text=text, value=textwrap.dedent(piece.value)), own(piece.text[: -len(text)])
            continue
        holder = None if piece.kind in (OWN, DATA) else lines.holder_of_bare_key()
        is_value = holder is not None and (holds_text(holder) or re.fullmatch(r"#\S.*", piece.text))
        if piece.kind != OWN and not is_value and _is_structure(piece, lines, waiting[-1] if waiting else own("\n")):
            if piece.parts:
                waiting += reversed(piece.parts)
                continue
            piece = own(as_lines(piece, lines.number, len(lines.current)))
        lines.add(piece.text if piece.kind == OWN else "x")
        done.append(piece)
    return done


def _is_item(line: str) -> bool:
    return re.match(r"\s*(?:- +)+[&!|>]", line) is not None


def _is_structure(piece: Piece, lines: _Lines, following: Piece) -> bool:
    before = lines.current
    if len(before) > 1000 or lines.holds(before or piece.text):
        return False
    if _IN_PROPERTY(before):
        return re.fullmatch(r"[\w.-]*", piece.text) is not None
    if before.strip():
        return bool(re.fullmatch(r"\s*(?:- +)*[\w./-]+: *", before) and _GOES_ON_BELOW(before[-1] + piece.text))
    if piece.parts or _STARTS_A_LINE(piece.text):
        return bool(_LOOKS_LIKE_STRUCTURE(piece.text))
    ends_line = piece.text.endswith("\n") or following.kind != OWN or re.match(r"[ \t]*(?:\n|\Z)| +#", following.text)
    return bool(ends_line and _LOOKS_LIKE_STRUCTURE(piece.text))
