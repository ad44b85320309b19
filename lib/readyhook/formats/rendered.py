"""The result of a template: text that knows which of its stretches are values."""

from __future__ import annotations

import collections
import re
from typing import Any, Callable, NamedTuple, Sequence

from ..errors import RenderError

OWN, TEXT, TYPED, DATA = "own", "text", "typed", "data"

is_harmless = re.compile(r"[\w@+=:,./-]*").fullmatch


class Piece(NamedTuple):
    """A stretch of a template's result: its OWN text, or TEXT, a TYPED value such as a number, or DATA put into it."""

    kind: str
    text: str
    value: str = ""  # the text before it was indented
    original: Any = None  # of DATA, the list or map; of TEXT that a filter has quoted, what the filter was given
    quoter: str = ""  # that filter: "env_quote", "compose_quote", "escape" for a replacement, or "other"
    parts: Sequence[Piece] = ()  # the items and separators of a `join`, which may be meant as several values
    hides_values: bool = False  # it was built from values that need care, and their places in it are not known


def own(text: str) -> Piece:
    return Piece(OWN, text)


def text_of(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text for piece in pieces)


class Rendered(str):
    """`+` keeps what it knows. `pieces` is None if the values could not be followed."""

    pieces: Sequence[Piece] | None
    # The values that came from variables which are named as secrets.
    secrets: Sequence[str] = ()

    def __new__(cls, text: str, pieces: Sequence[Piece] | None = None) -> Rendered:
        self = super().__new__(cls, text)
        self.pieces = pieces
        return self

    def __add__(self, other: str) -> str:
        return _joined(self, other) if isinstance(other, str) else NotImplemented

    def __radd__(self, other: str) -> str:
        return _joined(other, self) if isinstance(other, str) else NotImplemented


def _joined(*texts: str) -> Rendered:
    each = [text.pieces if isinstance(text, Rendered) else [own(text)] for text in texts]
    whole = Rendered("".join(texts), None if None in each else [piece for pieces in each for piece in pieces or ()])
    whole.secrets = [secret for text in texts for secret in secrets_of(text)]
    return whole


def secrets_of(source: object) -> Sequence[str]:
    return source.secrets if isinstance(source, Rendered) else ()


class Refused(Exception):
    """A value cannot be made to arrive."""

    def __init__(self, what: str, cause: str) -> None:
        self.what, self.cause = what, cause


Quote = Callable[[Sequence[Piece]], str]  # gives the text in which each value arrives, or raises Refused

# An f-string or `str.join` makes plain text, and tells nobody. These serve only to refuse such a copy.
_latest: collections.deque[Rendered] = collections.deque(maxlen=16)


def watch_for_copies(result: Rendered) -> Rendered:
    _latest.append(result)
    return result


def made_exact(text: str, name: str, quote: Quote) -> str:
    """The text to write. Raises RenderError."""
    if not isinstance(text, Rendered):
        lines = _lines(text) if _latest else set()
        if any(_has_lost_a_value(text, lines, result, quote) for result in list(_latest)):
            raise RenderError(
                f"cannot write {name}: it is a copy of a template's result, in which a value needs quoting; pass the"
                " result itself, add to it with +, or set exact to false"
            )
        return text
    try:
        if text.pieces is None:
            raise Refused("the template's values", "there is no telling where they stand")
        return quote(text.pieces)
    except Refused as refusal:
        raise RenderError(
            f"cannot write {refusal.what} to {name}: {refusal.cause}; or set exact to false for the text as it stands"
        ) from None


def _lines(text: str) -> set[str]:
    return set(map(str.strip, text.split("\n"))) - {""}


def _has_lost_a_value(text: str, lines: set[str], result: Rendered, quote: Quote) -> bool:
    """Whether the text has one of the result's lines as it was before quoting."""
    shared = lines & _lines(result)
    if not shared or result.pieces is None:
        return False
    try:
        return not shared <= _lines(quote(result.pieces))
    except Refused:
        return result.strip() in text
