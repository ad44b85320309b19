"""What a template has put into a text, so that a format can tell whether each value will reach its reader."""

from __future__ import annotations

import re
import threading
from typing import Any, Callable, NamedTuple, Sequence

from ..errors import RenderError
from ..textfiles import MAX_BYTES

OWN, TEXT, TYPED, DATA = "own", "text", "typed", "data"
# Of text in place of whole lines: the template vouches for it, or it holds values that could not be followed.
VOUCHED, BLURRED = "vouched", "blurred"

_MAX_TEXTS = 256
_MAX_NAMES_SHOWN = 20

# By the text's id. It is not a subclass of str, which YAML dumpers and a charm's stored state would refuse.
_traced: dict[int, tuple[str, Sequence[Piece] | None]] = {}
_lock = threading.Lock()


class Piece(NamedTuple):
    """A stretch of a template's result: its OWN text, or TEXT, a TYPED value such as a number, or DATA put into it."""

    kind: str
    text: str
    value: str = ""  # the text before it was indented
    original: Any = None  # of DATA, the list or map; of TEXT that a filter has quoted, what the filter was given
    quoter: str = ""  # that filter: "env_quote", "compose_quote", "escape" for a replacement, or "other"
    parts: Sequence[Piece] = ()  # if one expression has joined several values, which may be meant as several
    mark: str = ""


class Fault(NamedTuple):
    name: str  # the key whose value will not arrive
    obstacle: str = ""  # why quoting cannot help


class Examined(NamedTuple):
    text: str  # with the quoting that it needs
    faults: list[Fault]


class Unreadable(Exception):
    """The template's own text cannot be parsed, so there is no telling where its values stand."""


def remember(text: str, pieces: Sequence[Piece] | None) -> str:
    """None stands for a template whose values could not be followed."""
    with _lock:
        _traced.pop(id(text), None)
        _traced[id(text)] = text, pieces
        while len(_traced) > _MAX_TEXTS or sum(len(each) for each, _ in _traced.values()) > 2 * MAX_BYTES + len(text):
            del _traced[next(iter(_traced))]
    return text


def made_exact(
    text: str, name: str, examine: Callable[[Sequence[Piece]], Examined], exact: bool
) -> tuple[str, list[str]]:
    """The text to write, and the keys whose values will not arrive in it. Raises RenderError only if `exact`."""
    known, pieces = _traced.get(id(text), (None, None))
    try:
        examined = None if pieces is None else examine(pieces)
    except Unreadable:
        examined = None
    if not exact:
        return text, list(dict.fromkeys(fault.name for fault in examined.faults)) if examined else []
    if known is None:
        raise RenderError(
            f"cannot write {name}: exact takes data, or a template's result with nothing done to it since"
        )
    if examined is None:
        raise RenderError(f"cannot write {name} exactly: there is no telling where the template's values stand in it")
    for fault in examined.faults:
        if fault.obstacle:
            raise RenderError(f"cannot write {fault.name} to {name} exactly: {fault.obstacle}")
    return examined.text, []


def complaint(keys: Sequence[str], name: str) -> str:
    more = f" and {len(keys) - _MAX_NAMES_SHOWN} more" if len(keys) > _MAX_NAMES_SHOWN else ""
    listed = ", ".join(keys[:_MAX_NAMES_SHOWN]) + more
    return f"what the template put in {listed} will not be read from {name} as it was; set exact to have it quoted"


class Skeleton:
    """The template's own text, with a word for each value. Parsed, it shows where the author meant the values to be."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        everything = "".join(piece.text for piece in pieces)
        self.stem = "Zq"
        while self.stem in everything:
            self.stem += "q"
        self.words = re.compile(f"{self.stem}[0-9]+z")
        texts = [piece.text if piece.kind == OWN else f"{self.stem}{number}z" for number, piece in enumerate(pieces)]
        self.pieces = {text: piece for text, piece in zip(texts, pieces) if piece.kind != OWN}
        self.text = "".join(texts)

    def within(self, text: str) -> list[Piece]:
        return [self.pieces[word] for word in self.words.findall(text)]

    def filled(self, text: str, spell: Callable[[Piece], str] = lambda piece: piece.text) -> str:
        return self.words.sub(lambda word: spell(self.pieces[word[0]]), text)

    def edited(self, edits: list[tuple[int, int, str]]) -> str:
        """The whole text, with these stretches of the skeleton written anew."""
        texts: list[str] = []
        done = 0
        for start, end, new in sorted(edits):
            texts += self.filled(self.text[done:start]), new
            done = end
        return "".join(texts) + self.filled(self.text[done:])

    def line_of(self, position: int) -> str:
        return "line " + str(self.filled(self.text[:position]).count("\n") + 1)

    def meanings(self, text: str, own_quoter: str, escape: Callable[[str], str] = str) -> list[str]:
        """What a value of the skeleton may be meant to become, the likeliest first.

        Quotes that a filter has added are for this file if they enclose a whole value, and else for its program.
        """
        is_whole = self.words.fullmatch(text) is not None

        def likeliest(piece: Piece) -> str:
            is_for_us = is_whole or piece.quoter in (own_quoter, "escape")
            return escape(piece.original if piece.quoter and is_for_us else piece.value)

        def other(piece: Piece) -> str:
            is_for_us = piece.quoter == own_quoter or not (is_whole or piece.quoter == "escape")
            return escape(piece.original if piece.quoter and is_for_us else piece.value)

        return [self.filled(text, likeliest), self.filled(text, other)]


def own(text: str) -> Piece:
    return Piece(OWN, text)


def doubt_about_lines(piece: Piece, name: str, *, is_expanded: bool) -> list[Fault]:
    """Where whole lines are inserted, their values cannot be told from their syntax."""
    is_comment = re.fullmatch(r"(?:\s*#.*$)*\s*", piece.text, re.MULTILINE)
    if piece.mark == BLURRED and not is_comment:
        cause = "a filter has hidden where its values stand"
    elif is_expanded and piece.mark != VOUCHED and piece.quoter not in ("escape", "env_quote", "compose_quote"):
        cause = "the reader would expand some of it"
    else:
        return []
    advice = "insert each value by itself, or add `| safe` if the lines are meant as they stand"
    return [Fault(name, f"it is inserted as whole lines, and {cause}; {advice}")]


def differs_by_a_gap(found: object, meant: str, pieces: Sequence[Piece], escape: Callable[[str], str] = str) -> bool:
    """Whether all that is lost is the template's own blank beside an empty value, as in `run {{ flags }}`."""
    return (
        isinstance(found, str)
        and any(not piece.text for piece in pieces)
        and found.split() == meant.split()
        and all(escape(piece.value) in found and piece.value == piece.value.strip() for piece in pieces)
    )


def on_one_line(text: str) -> str:
    """For a value in a comment. It stays as it is if each further line is a comment too."""
    if re.fullmatch(r"[^\n]*(?:\n[ \t]*#[^\n]*)*", text) and re.sub("[\t\n]", "", text).isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)
