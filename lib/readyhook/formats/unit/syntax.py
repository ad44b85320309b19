"""Read and spell the lines of a unit as systemd does."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from ...errors import Malformed

VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
MAX_LINE = 1024 * 1024 - 1

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n\r?|\Z)")
_ESCAPE = r"""\\(?:[abfnrtvs\\"']|x(?!00)[0-7][0-9a-fA-F]|(?!000)[01][0-7]{2}|u(?!0000|[dD][89a-fA-F])[0-9a-fA-F]{4})"""
_PART = rf"""{_ESCAPE}|"(?:[^"\\]|{_ESCAPE})*"|'(?:[^'\\]|{_ESCAPE})*'|[^ \t"'\\]"""
_CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "s": " "}


class Setting(NamedTuple):
    section: str
    key: str
    value: str  # with continued lines joined
    line: int
    span: tuple[int, int]  # of all its lines, without the last line end


def settings(text: str, *, lenient: bool = False) -> Iterator[Setting]:
    """Raises Malformed for a line that systemd would pass over with a complaint, unless `lenient`."""
    section = ""
    for statement, line, span in _statements(text):
        key, equals, value = statement.partition("=")
        if re.fullmatch(r"""\[[^\0-\x1f\x7f"'\\]*\]""", statement):
            section = statement[1:-1]
        elif section and equals and re.fullmatch(r"[\w.-]+[ \t]*", key) and len(statement.encode()) <= MAX_LINE:
            yield Setting(section, key.rstrip(), value.lstrip(" \t"), line, span)
        elif not lenient:
            cause = "is not KEY=VALUE of at most 1 MiB" if section else "comes before any [Section]"
            raise Malformed(f"line {line} {cause}, so systemd would not read it", line)


def _statements(text: str) -> Iterator[tuple[str, int, tuple[int, int]]]:
    """A backslash continues a line, past any comments."""
    joined, start, first = "", 0, 0
    for number, found in enumerate(_LINE.finditer(text), 1):
        line = found[1].lstrip("\ufeff") if number == 1 else found[1]
        if line.lstrip(" \t").startswith(("#", ";")):
            continue
        if not joined:
            start, first = found.start(), number
        if is_continued(line):
            joined += f"{line[:-1]} "
            continue
        statement, joined = (joined + line).strip(" \t"), ""
        if statement:
            yield statement, first, (start, found.end(1))


def is_continued(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1


def split(value: str) -> list[str] | None:
    """The words as they are spelled. None if a quote is open, or an escape is not one that we know."""
    words, position = [], 0
    value = value.strip(" \t")
    while position < len(value):
        word = re.compile(rf"((?:{_PART})+)(?:[ \t]+|\Z)").match(value, position)
        if not word:
            return None
        words.append(word[1])
        position = word.end()
    return words


def unquoted(word: str) -> str:
    """Specifiers such as `%i` and `%%` stay."""

    def character(found: re.Match[str]) -> str:
        code = found[0][1:]
        return chr(int(code.lstrip("xu"), 16 if code[0] in "xu" else 8)) if code[1:] else _CONTROLS.get(code, code)

    parts = (part[1:-1] if part[0] in "\"'" else part for part in re.findall(_PART, word))
    return "".join(re.sub(_ESCAPE, character, part) for part in parts)


def escaped(text: str, quote: str = '"') -> str:
    """For a place within such quotes."""

    def escape(found: re.Match[str]) -> str:
        return {"\n": "\\n", "\t": "\\t", "\\": "\\\\", quote: f"\\{quote}"}.get(found[0], f"\\x{ord(found[0]):02x}")

    return re.sub(rf"[\0-\x1f\x7f\\{quote}]", escape, text)


def word(text: str) -> str:
    return text if re.fullmatch(r"[\w@%+=:,./-]+", text, re.ASCII) else f'"{escaped(text)}"'


def literal(text: str) -> str:
    """Text in which systemd finds no specifier."""
    return text.replace("%", "%%")


def normal(text: str) -> str:
    """systemd keeps a `%` that starts no specifier, as if it were `%%`. Before 249 that held only at the end."""
    return re.sub(r"%%|%\Z", "%%", text)
