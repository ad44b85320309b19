"""Work out which stretches of a template's result are values, from the calls that `hooks` has put in it."""

from __future__ import annotations

import contextlib
import json
import re
import shlex
from typing import Any, Callable, Iterator, Mapping, Sequence

from ...formats import values
from ...formats.inserts import BLURRED, DATA, OWN, TEXT, TYPED, VOUCHED, Piece, own
from ...formats.yaml.text import check_size

# The filters whose result is more than another value, by what they do.
FILTERS = {
    **dict.fromkeys(("env_quote", "compose_quote", "quote", "tojson", "to_json", "to_nice_json"), "quotes"),
    **dict.fromkeys(("to_yaml", "to_nice_yaml"), "quotes"),
    **dict.fromkeys(("replace", "regex_replace"), "replaces"),
    **dict.fromkeys(("indent", "trim", "string", "safe"), "spaces"),
    "join": "joins",
}
_MAX_CALLS = 500_000
# A template that holds such a constant means it for the reader to expand.
_REFERENCE = re.compile(r"\$\{|\A\$[A-Z_][A-Z0-9_]*\b").search
# Between the values of one expression, these are syntax for the reader.
_SYNTAX = re.compile(r"""["'$]|\n[ \t]""").search
_HARMLESS = re.compile(r"[\w@%+=:,./-]*").fullmatch
_FIELDS = {
    "%": re.compile(r"%%|%(?:\((?P<name>\w+)\))?[-+ #0-9.]*[a-zA-Z]"),
    "{": re.compile(r"\{\{|\}\}|\{(?P<name>\w*)[^{}]*\}"),
}


class Trace:
    def __init__(self, plain: Callable[[Any], Any] = lambda data: data, none: str = "None") -> None:
        """`plain` takes a front end's own types out of data, and `none` is how it prints None."""
        self._plain, self._none = plain, none
        self._sites: list[Any] = []
        self._levels: list[list[Piece]] = [[]]  # what is being written, and what is being captured within that
        self._given: dict[int, list[Any]] = {}
        self._by_identity: dict[int, tuple[str, list[Piece]]] = {}
        self._by_text: dict[str, list[Piece]] = {}
        self._last_capture: list[Piece] = []
        self._calls = 0

    def pieces(self, result: str) -> list[Piece] | None:
        """None if they do not add up to the result."""
        if len(self._levels) != 1 or self._calls > _MAX_CALLS:
            return None
        found: list[Piece] = []
        written, position = self._levels[0], 0
        for number, piece in enumerate(written):
            if not result.startswith(piece.text, position):
                if piece.kind in (OWN, TEXT):
                    return None
                # Ansible has its own way to print a tuple or a generator.
                following = _text(written[number + 1 : number + 2])
                end = result.find(following, position) if following else len(result.rstrip("\n"))
                piece = piece._replace(text=result[position:end], value=result[position:end])
            found.append(piece)
            position += len(piece.text)
        found.append(own(result[position:]))
        is_whole = _text(found) == result and not found[-1].text.strip("\r\n")
        return [piece for piece in found if piece.text or piece.kind != OWN] if is_whole else None

    def site(self, facts: object) -> int:
        self._sites.append(facts)
        return len(self._sites) - 1

    def note_constant(self, text: str) -> None:
        if _REFERENCE(text):
            self._by_text[text] = [own(text)]

    def own(self, site: int) -> str:
        self._write([own(self._sites[site])])
        return ""

    def begin(self) -> int:
        self._levels.append([])
        return len(self._levels) - 1

    def output(self, site: int, level: int, value: Any) -> Any:
        # What `super()` or a recursive loop has written on the way.
        inner = self._end(level)
        is_inner = inner and isinstance(value, str) and _text(inner) == value
        self._write(inner if is_inner else self._of(value, self._sites[site]))
        return value

    def block(self, level: int, value: Any) -> Any:
        inner = self._end(level) or self._last_capture
        pieces = (_aligned(inner, value) or _blurred(inner, value)) if isinstance(value, str) else None
        self._write(pieces or self._of(value))
        return value

    def capture(self) -> None:
        self._levels.append([])

    def release(self) -> None:
        self._last_capture = self._end(len(self._levels) - 1)
        if self._last_capture and self._calls <= _MAX_CALLS:
            self._by_text[_text(self._last_capture)] = self._last_capture

    def given(self, site: int, value: Any) -> Any:
        self._given.setdefault(site, []).append(value)
        return value

    def listed(self, site: int, value: Any) -> Any:
        return self.given(site, list(value) if isinstance(value, Iterator) else value)

    def concatenated(self, site: int, result: Any) -> Any:
        operands = self._given.pop(site, [])
        if isinstance(result, str):
            self._note(result, self._joined([self._of(*each) for each in zip(operands, self._sites[site])], result))
        return result

    def formatted(self, site: int, result: Any) -> Any:
        """For `%` and `format` on a constant."""
        (style, form, names), given = self._sites[site], self._given.pop(site, [])
        if names is None:  # the one operand of `%`
            given = list(given[-1]) if isinstance(given[-1], tuple) else given[-1:]
        split = len(given) - len(names or ())
        fields: Mapping[str, Any] = dict(zip([*map(str, range(split)), *(names or ())], given))
        if "%(" in form and len(given) == 1 and isinstance(given[0], Mapping):
            fields = given[0]  # not copied, since Ansible would evaluate every entry
        operands: list[list[Piece]] = []
        done = count = 0
        for field in _FIELDS[style].finditer(form):
            operands.append([own(form[done : field.start()])])
            done = field.end()
            if field[0] in ("%%", "{{", "}}"):
                operands.append([own(field[0][0])])
            else:
                operands.append(self._of(fields.get(field["name"] or str(count))))
                count += 1
        operands = [each for each in (*operands, [own(form[done:])]) if each != [own("")]]
        if isinstance(result, str):
            self._note(result, self._joined(operands, result) or _blurred([p for o in operands for p in o], result))
        return result

    def filtered(self, site: int, result: Any) -> Any:
        (name, is_ours, mapped), given = self._sites[site], self._given.pop(site, [])
        if not (given and isinstance(result, str)):
            return result
        pieces: list[Piece] | None = None
        if name not in FILTERS:
            is_new = isinstance(given[-1], str) and id(result) not in self._by_identity
            pieces = _blurred(self._of(given[-1]), result) if is_new else None
        elif FILTERS[name] == "quotes":
            pieces = self._quoted(name, given[-1], result)
        elif FILTERS[name] == "joins":
            items = given[0] if isinstance(given[0], (list, tuple)) else ()
            each = [[_mapped(str(item), *mapped)] if mapped else self._of(item) for item in items]
            pieces = self._joined([part for item in each for part in ([own(str(given[-1]))], item)][1:], result)
        elif FILTERS[name] == "replaces":
            pieces = self._replaced(self._of(given[-1]), result) or _blurred(self._of(given[-1]), result)
        else:
            pieces = _aligned(self._of(given[-1]), result)
            pieces = _vouched(pieces) if pieces and name == "safe" else pieces
        self._note(result, pieces)
        # The value of one of Ansible's variables is copied on its way.
        if pieces and not is_ours and any(piece.quoter or piece.kind == DATA for piece in pieces):
            self._by_text["".join([result, ""])] = pieces
        return result

    def _end(self, level: int) -> list[Piece]:
        ended = self._levels[level] if 0 < level < len(self._levels) else []
        del self._levels[max(level, 1) :]
        return ended

    def _write(self, pieces: list[Piece]) -> None:
        self._calls += len(pieces)
        if self._calls <= _MAX_CALLS:
            self._levels[-1] += pieces

    def _note(self, result: str, pieces: list[Piece] | None) -> None:
        self._calls += 1
        # Python has only one of each shorter text. The result is kept, so that no other gets its id.
        if pieces and len(result) > 1 and self._calls <= _MAX_CALLS:
            self._by_identity[id(result)] = result, pieces

    def _of(self, value: Any, constants: Any = ()) -> list[Piece]:
        if id(value) in self._by_identity:
            return self._by_identity[id(value)][1]
        if isinstance(value, str):
            text = "".join([value, ""])
            return [own(text)] if text in constants else self._by_text.get(text) or [Piece(TEXT, text, text)]
        text = self._none if value is None else ""
        # Jinja will print it in a moment, and raise then whatever there is to raise.
        with contextlib.suppress(Exception):
            text = text if value is None else str(value)
        if value is None or isinstance(value, (int, float, Iterator, range)):
            return [Piece(TYPED, text, text)]
        return [self._data(value, text, "") if isinstance(value, (Mapping, list, tuple)) else Piece(TEXT, text, text)]

    def _data(self, data: object, text: str, quoter: str) -> Piece:
        with contextlib.suppress(Exception):
            check_size(data, "it")
            return Piece(DATA, text, text, values.tree(self._plain(data)), quoter)
        return own(text)

    def _quoted(self, name: str, given: Any, result: str) -> list[Piece]:
        text, quoter = "".join([result, ""]), name if name.endswith("_quote") else "other"
        if isinstance(given, (Mapping, list, tuple)):
            return [self._data(given, text, quoter if quoter == "compose_quote" else "")]
        if given is None or isinstance(given, (int, float)):
            return [Piece(TYPED, text, text)]
        before = self._of(given)
        # As in `| replace("$", "$$") | to_json`.
        original = "".join(piece.original if piece.quoter == "escape" else piece.text for piece in before)
        if any(piece.kind == OWN and _REFERENCE(piece.text) for piece in before):
            return [own(text)]
        return [Piece(TEXT, text, text) if text == original else Piece(TEXT, text, text, original, quoter)]

    def _replaced(self, before: list[Piece], result: str) -> list[Piece] | None:
        """A replacement that only adds quotes, backslashes or `$` escapes the value, and one of blanks indents it."""
        old, text = _text(before), "".join([result, ""])
        if re.sub(r"\n[ \t]+", "\n", old) == re.sub(r"\n[ \t]+", "\n", text) and len(text) >= len(old):
            return _aligned(before, text)
        if len(text) <= len(old) or _unescaped(old) != _unescaped(text):
            return None
        parts = [part for piece in before for part in piece.parts or [piece]]
        if len(parts) > 1 and any(part.kind != OWN and re.search("[\n#]", part.text) for part in parts):
            return [Piece(TEXT, text, text, old, "escape", mark=BLURRED)]
        if len(before) > 1 or before[0].kind == OWN:
            return [own(text)]
        [piece] = before
        if piece.kind == DATA or piece.quoter:
            return [piece._replace(text=text)]
        return [Piece(TEXT, text, text, piece.value, "escape")]

    def _joined(self, operands: list[list[Piece]], result: str) -> list[Piece] | None:
        parts = [part for pieces in operands for piece in pieces for part in piece.parts or [piece]]
        if _text(parts) != result:
            return None
        is_quoted = any(part.quoter for part in parts) or any(len(pieces) > 1 for pieces in operands)
        if is_quoted or any(part.kind == OWN and _SYNTAX(part.text) for part in parts):
            return parts
        return [Piece(TEXT, _text(parts), _text(parts), parts=parts)]


def _blurred(before: Sequence[Piece], result: str) -> list[Piece] | None:
    """What is left when text has been changed past following. None if it was one value, or held none to worry about."""
    parts = [part for piece in before for part in piece.parts or [piece]]
    is_mixed = len(parts) > 1 or any(part.mark == BLURRED for part in parts)
    if not is_mixed or all(part.kind == OWN or _HARMLESS(part.text) for part in parts):
        return None
    text = "".join([result, ""])
    return [Piece(TEXT, text, text, mark=BLURRED)]


def _vouched(pieces: Sequence[Piece]) -> list[Piece]:
    return [piece._replace(mark=VOUCHED, parts=_vouched(piece.parts)) for piece in pieces]


def _mapped(text: str, name: str, separator: str) -> Piece:
    """For the work of a filter within `map`, where no hook sees what it was given."""
    if name == "join" and separator and separator in text:
        key, _, value = text.partition(separator)
        return Piece(TEXT, text, text, parts=[Piece(TEXT, key, key), own(separator), Piece(TEXT, value, value)])
    if FILTERS.get(name) != "quotes":
        return Piece(TEXT, text, text, mark=BLURRED if re.search(r"\n|\s#", text) else "")
    with contextlib.suppress(ValueError):
        original = json.loads(text) if "json" in name else "".join(shlex.split(text)) if name == "quote" else None
        if isinstance(original, str):
            return Piece(TEXT, text, text) if original == text else Piece(TEXT, text, text, original, "other")
    return own(text)


def _text(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def _unescaped(text: str) -> str:
    return re.sub(r"""[\\$'"]""", "", text.translate({10: "n", 13: "r", 9: "t"}))


def _aligned(pieces: Sequence[Piece], text: str) -> list[Piece] | None:
    """The pieces as they are in a text that has been indented or trimmed, or None if more was done to it."""
    if _text(pieces) == text:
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
            if text[at : at + 1] == character or (text[at : at + 1] == "\n" and _is_another_line_end(character)):
                start, position = at if start is None else start, at + 1
            elif not character.isspace():
                return None
        start = before if start is None else start
        stretch = text[start:position]
        is_trimmed = stretch != piece.text and stretch in (piece.text.strip(), piece.text.lstrip(), piece.text.rstrip())
        parts = _aligned(piece.parts, stretch) or () if piece.parts else ()
        value = stretch if is_trimmed else piece.value
        found += own(text[before:start]), piece._replace(text=stretch, value=value, parts=parts)
    found.append(own(text[position:]))
    return None if found[-1].text.strip() else [piece for piece in found if piece.text or piece.kind != OWN]


def _is_another_line_end(character: str) -> bool:
    return character.splitlines() == [""]
