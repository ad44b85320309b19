"""Work out which stretches of a template's result are values, from the calls that `hooks` has put in it.

Each `{{ }}` is one value, whatever made it. Only the text of macros and blocks, and of a few filters, says more.
"""

from __future__ import annotations

import collections
import contextlib
import json
import re
import shlex
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from ...formats import values
from ...formats.rendered import DATA, OWN, TEXT, TYPED, Piece, Rendered, is_harmless, own, text_of
from ...redaction.files import may_be_secret

QUOTERS = ("env_quote", "compose_quote", "quote", "tojson", "to_json", "to_nice_json", "to_yaml", "to_nice_yaml")
FILTERS = (*QUOTERS, "replace", "regex_replace", "indent", "trim", "safe", "join")
_MAX_PIECES = 500_000
_NOTHING_FILTERED: tuple[object, list[Piece]] = object(), []


class Expression(NamedTuple):
    """What the source of a `{{ }}` says of its output."""

    is_safe: bool = False
    constants: Sequence[str] = ()  # the texts of its own that it may come to
    adds_quotes: bool = False  # it has a constant with a quote in it
    is_secret: bool = False  # it is a variable that is named as one
    is_words: bool = False  # it is a variable that is named as a list of a command's words


class Trace:
    def __init__(
        self, plain: Callable[[Any], Any] = lambda data: data, none: str = "None", *, follows_values: bool = True
    ) -> None:
        """`plain` takes a front end's own types out of data, and `none` is how it prints None.

        Without `follows_values` it only collects secrets, which costs next to nothing.
        """
        self._plain, self._none, self.follows_values = plain, none, follows_values
        self._sites: list[Any] = []
        self._levels: list[list[Piece]] = [[]]  # what is being written, and what is being captured within that
        self._given: dict[int, list[Any]] = {}
        self._known: dict[str, list[Piece]] = {}  # the results of macros, blocks and filters
        self._safe: set[str] = set()
        self.secrets: list[str] = []
        # The latest values that need care, and have gone into a longer text.
        self._operands: collections.deque[str] = collections.deque(maxlen=500)
        self._last_capture: list[Piece] = []
        self._last_filtered = _NOTHING_FILTERED
        self._count = 0

    def result(self, text: str) -> Rendered:
        result = self._with_pieces(text) if self.follows_values else Rendered(text)
        result.secrets = list(dict.fromkeys(self.secrets))
        return result

    def _with_pieces(self, text: str) -> Rendered:
        """Without pieces if they do not add up to the text."""
        found: list[Piece] = []
        written, position = self._levels[0], 0
        for number, piece in enumerate(written):
            if not text.startswith(piece.text, position):
                if piece.kind in (OWN, TEXT):
                    return Rendered(text)
                # Ansible has its own way to print a tuple or a generator.
                following = text_of(written[number + 1 : number + 2])
                end = text.find(following, position) if following else len(text.rstrip("\n"))
                piece = piece._replace(text=text[position:end], value=text[position:end])
            found.append(piece)
            position += len(piece.text)
        found.append(own(text[position:]))
        is_whole = self._count <= _MAX_PIECES and text_of(found) == text and not found[-1].text.strip("\r\n")
        return Rendered(text, [piece for piece in found if piece.text or piece.kind != OWN] if is_whole else None)

    def site(self, facts: object) -> int:
        """At compile time: keep what is known of a place in the template. Its hook passes the number back."""
        self._sites.append(facts)
        return len(self._sites) - 1

    def own(self, site: int) -> str:
        self._write(self._sites[site])
        return ""

    def begin(self) -> int:
        self._levels.append([])
        return len(self._levels) - 1

    def open(self, site: int) -> tuple[Expression, int]:
        """Before a `{{ }}` is evaluated. The result is for `output`."""
        before, expression = self._sites[site]
        self._write(before)
        return expression, self.begin()

    def output(self, opened: tuple[Expression, int], value: Any) -> Any:
        expression, level = opened
        # What `super()` or a recursive loop has written on the way.
        inner = self._end(level)
        is_inner = inner and isinstance(value, str) and text_of(inner) == value
        self._write(inner if is_inner else self._of(value, expression))
        self._last_filtered = _NOTHING_FILTERED
        return self.secret(value) if expression.is_secret else value

    def secret(self, value: Any) -> Any:
        if isinstance(plain := self._plain(value), str) and may_be_secret(plain):
            self.secrets.append(_plain_text(plain))
        return value

    def block(self, level: int, value: Any) -> Any:
        inner = self._end(level) or self._last_capture
        self._write((isinstance(value, str) and _aligned(inner, value)) or self._of(value))
        return value

    def end_capture(self) -> None:
        self._last_capture = self._end(len(self._levels) - 1)
        self._known[text_of(self._last_capture)] = self._last_capture
        for piece in self._last_capture:
            self.operand(piece.text if piece.kind != OWN else "")

    def operand(self, value: Any) -> Any:
        """A value goes into a longer text, by `~`, `+`, `%` or `format`."""
        for each in value if type(value) is tuple else [value]:
            if isinstance(each, str) and not is_harmless(each) and not self._is_quoted(each):
                self._operands.append(_normalized(each))
        return value

    def given(self, site: int, value: Any) -> Any:
        value = list(value) if self._sites[site][0] == "join" and isinstance(value, Iterator) else value
        self._given.setdefault(site, []).append(value)
        return value

    def filtered(self, site: int, result: Any) -> Any:
        (name, mapped, expression), given = self._sites[site], self._given.pop(site, [])
        if not (given and isinstance(result, str)):
            return result
        text, pieces = _plain_text(result), None
        if name == "safe":
            self._safe.add(text)
        elif name in QUOTERS:
            pieces = [self._quoted(name, given[-1], text)]
        elif name == "join":
            pieces = self._joined(given[0], str(given[-1]), mapped, expression)
        elif isinstance(given[-1], str):
            before = self._of(given[-1])
            # A replacement of line ends may only indent, but one that takes blanks out makes another value.
            is_layout = "replace" not in name or _normalized(text) == _normalized(given[-1])
            pieces = (_aligned(before, text) if is_layout else None) or _escaped(before, text)
        if pieces and text_of(pieces) == text and text != given[-1]:
            self._last_filtered = result, pieces
            # Equal texts cannot be told apart, so one that a plain value could well be is not kept.
            if not is_harmless(text):
                self._known[text] = pieces
        return result

    def _end(self, level: int) -> list[Piece]:
        ended = self._levels[level] if 0 < level < len(self._levels) else []
        del self._levels[max(level, 1) :]
        return ended

    def _write(self, pieces: list[Piece]) -> None:
        self._count += len(pieces)
        if self._count <= _MAX_PIECES:
            self._levels[-1] += pieces

    def _is_quoted(self, text: str) -> bool:
        return all(piece.quoter for piece in self._known.get(text) or [own("")])

    def _of(self, value: Any, expression: Expression = Expression()) -> list[Piece]:  # noqa: B008
        try:
            text = value if type(value) is str else self._none if value is None else _plain_text(str(value))
        except Exception:
            text = ""  # Jinja will print it in a moment, and raise then whatever there is to raise
        if expression.is_safe or (text in self._safe and hasattr(type(value), "__html__")):
            return [own(text)]
        if not isinstance(value, str):
            if value is None or isinstance(value, (int, float, Iterator, range)):
                return [Piece(TYPED, text, text)]
            if isinstance(value, (Mapping, list, tuple)):
                return [self._data(value, text, "")]
        if not text and expression.is_words and text not in expression.constants:
            return [Piece(TEXT, "", "", parts=[own("")])]
        # The "" of `password | default("")` may as well be the password.
        if text in expression.constants and (text or not expression.is_secret):
            return [own(text)]
        if value is self._last_filtered[0]:
            return self._last_filtered[1]
        if self._known.get(text):
            return self._known[text]
        if expression.adds_quotes and re.fullmatch(r"""(["'])[^"'\\]*\1""", text):
            return [own(text[0]), Piece(TEXT, text[1:-1], text[1:-1]), own(text[0])]
        if not self._operands or is_harmless(text):
            return [Piece(TEXT, text, text)]
        normalized = _normalized(text)
        hides_values = any(each in normalized and each != normalized for each in reversed(self._operands))
        return [Piece(TEXT, text, text, hides_values=hides_values)]

    def _data(self, data: object, text: str, quoter: str) -> Piece:
        with contextlib.suppress(Exception):
            values.check_size(data, "it")
            return Piece(DATA, text, text, values.tree(self._plain(data), typed_keys=True), quoter)
        return own(text)

    def _quoted(self, name: str, given: Any, text: str) -> Piece:
        quoter = name if name.endswith("_quote") else "other"
        if isinstance(given, (Mapping, list, tuple)):
            return self._data(given, text, quoter if quoter == "compose_quote" else "")
        if given is None or isinstance(given, (int, float)):
            return Piece(TYPED, text, text)
        # As in `| replace("$", "$$") | to_json`.
        original = "".join(piece.original if piece.quoter == "escape" else piece.text for piece in self._of(given))
        return Piece(TEXT, text, text, original, quoter)

    def _joined(self, items: object, separator: str, mapped: Sequence[str], expression: Expression) -> list[Piece]:
        each = [
            _mapped(str(item), *mapped) or self._of(item, expression)
            for item in (items if isinstance(items, (list, tuple)) else ())
        ]
        parts = [part for item in each for piece in (own(separator), *item) for part in piece.parts or [piece]][1:]
        if any(part.quoter or (part.kind == OWN and re.search(r"""["']|\n[ \t]""", part.text)) for part in parts):
            return parts
        return [Piece(TEXT, text_of(parts), text_of(parts), parts=parts or [own("")])]


def _plain_text(text: str) -> str:
    return "".join([text, ""])  # str() would keep some subclasses


def _normalized(text: str) -> str:
    """What is left of it through indenting, escaping and a change of case."""
    return re.sub(r"\n\s+", "\n", text.replace("$$", "$").replace("\\", "")).lower()


def _mapped(text: str, name: str = "", separator: str = "") -> list[Piece] | None:
    """The work of a filter within `map`, where no hook sees what it was given."""
    if name == "join" and separator and separator in text:
        key, _, value = text.partition(separator)
        return [Piece(TEXT, key, key), own(separator), Piece(TEXT, value, value)]
    if name not in QUOTERS:
        return None
    with contextlib.suppress(ValueError):
        original = json.loads(text) if "json" in name else "".join(shlex.split(text)) if name == "quote" else None
        if isinstance(original, str):
            return [Piece(TEXT, text, text) if original == text else Piece(TEXT, text, text, original, "other")]
    return [own(text)]


def _escaped(before: list[Piece], text: str) -> list[Piece] | None:
    """A replacement that only adds quotes, backslashes, `$` or `%` has escaped the value."""

    def bare(text: str) -> str:
        return re.sub(r"""[\\$%'"]""", "", text.translate({10: "n", 13: "r", 9: "t"}))

    piece = before[0]
    if before[1:] or len(text) <= len(piece.text) or bare(piece.text) != bare(text):
        return None
    if piece.kind != TEXT or piece.quoter:
        return [piece._replace(text=text)]
    return [Piece(TEXT, text, text, piece.value, "escape", hides_values=piece.hides_values)]


def _aligned(pieces: Sequence[Piece], text: str) -> list[Piece] | None:
    """The pieces as they are in a text that has been indented or trimmed, or None if more was done to it."""
    if text_of(pieces) == text:
        return list(pieces)
    found: list[Piece] = []
    position = 0
    for piece in pieces:
        before, start = position, None
        for character in piece.text:
            at = position
            while text[at : at + 1] in (" ", "\t") and text[at] != character:
                at += 1
            # `indent` turns every kind of line end into \n.
            if text[at : at + 1] == character or (text[at : at + 1] == "\n" and character.splitlines() == [""]):
                start, position = at if start is None else start, at + 1
            elif not character.isspace():
                return None
        start = before if start is None else start
        stretch = text[start:position]
        is_indented = "\n" in stretch and stretch != piece.text.strip() and len(stretch) >= len(piece.text) - 1
        parts = _aligned(piece.parts, stretch) or () if piece.parts else ()
        value = piece.value if is_indented or stretch == piece.text else stretch
        found += own(text[before:start]), piece._replace(text=stretch, value=value, parts=parts)
    found.append(own(text[position:]))
    return None if found[-1].text.strip() else [piece for piece in found if piece.text or piece.kind != OWN]
