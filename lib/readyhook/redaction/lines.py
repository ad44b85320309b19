"""Mask the lines of a file, whose syntax is not known. So a line ends where its secret starts."""

from __future__ import annotations

import re
from typing import Iterable, Iterator, NamedTuple, Sequence

from .names import looks_secret
from .shapes import BASE64_KEY
from .text import MASK, is_distinctive, mask, secrets_in

_MAX_LINE = 2000
# A word, and whatever parts it from its value in the usual syntaxes: `a=b`, `"a": b`, `a b`, `<a>b`, `'a', b`.
_NAME = r"""([\w.-]+)(?:["'\]]*(?:\s*[=:,>(]+\s*|\s+|$))?"""
# What may stand before a name whose value is on the next line.
_HEADING = r"""[\s-]*(?:["']?(?:name|key)["']?\s*[:=]\s*)?["']?"""
# Each ends where a secret may start. In a message these would hide too much.
_DOUBTFUL = (
    r"(?<!\S)-p(?=[^\s\d])"  # $client -pSECRET
    r"|(?<![\w/:])\w+:(?!//)(?=[^\s@]+@(?!sha))"  # name:SECRET@host
    r"|(?=\$\w{1,8}\$)"  # a hash of any scheme
    rf"|(?={BASE64_KEY})"
)


class Line(NamedTuple):
    """A line of a diff, with the part that may be secret kept apart."""

    label: str
    keys: tuple[str, ...]  # those that the value sits under
    value: str


def mask_lines(lines: Sequence[Line], marks: Sequence[str], known: Iterable[str] = ()) -> Iterator[str]:
    """Each line's value as it may be shown. A mark is the name of a key, or a secret itself, as each `known` is."""
    names = {mark.lower() for mark in marks}
    # As one text, since a command may have a line for each word.
    as_text = mask("\n".join(line.value.replace("\n", " ") for line in lines), [*marks, *known]).split("\n")
    block: int | None = None  # the indent of a secret's name, while further lines may continue its value
    closer = ""  # what ends a secret whose quote is still open
    runs_on = False  # the line before was secret and ended in a backslash
    for line, partly_masked in zip(lines, as_text):
        value, text = line.value, line.value.lstrip()
        indent = len(value) - len(text)
        continues = runs_on or bool(closer) or (block is not None and _is_below(text, indent, block))
        closer = "" if closer in value else closer
        block = block if continues else None
        start: int | None = indent
        if not text:
            yield value
        elif continues or len(value) > _MAX_LINE or any(_is_secret(key, names) for key in line.keys):
            yield value[:indent] + MASK
        else:
            start = _start_of_secret(value, names)
            if start is not None and not line.keys:
                block, closer = indent, _left_open(value[start:])
            yield _cut(partly_masked, value, start)
        runs_on = start is not None and value.rstrip().endswith("\\")


def masked_values(lines: Sequence[Line], marks: Sequence[str]) -> set[str]:
    """What `mask_lines` hides, to be hidden wherever else it stands."""
    found = secrets_in("\n".join(line.value for line in lines))
    for line, shown in zip(lines, mask_lines(lines, marks)):
        if shown != line.value and shown.endswith(MASK) and line.value.startswith(shown[: -len(MASK)]):
            found.add(line.value[len(shown) - len(MASK) :].strip(" \t\r\"',;"))
    return set(filter(is_distinctive, found))


def mask_quotations(output: str, lines: Sequence[Line], marks: Sequence[str]) -> str:
    """A program's output without the values of a file that it has read, and without any word that a diff would mask."""
    secrets = set(marks)
    for line, shown in zip(lines, mask_lines(lines, marks)):
        if len(line.value.strip()) >= 4:
            secrets.add(line.value.strip())
        if shown != line.value:
            secrets |= set(re.findall(r"[^\W_]+", line.value)) - set(re.findall(r"[^\W_]+", shown))
    return mask(output, secrets)


def _is_secret(name: str, marks: set[str]) -> bool:
    return looks_secret(name) or name.lower().lstrip("-") in marks


def _is_below(text: str, indent: int, block: int) -> bool:
    return not text or indent > block or (indent == block and re.match('- |"?value', text) is not None)


def _start_of_secret(value: str, marks: set[str]) -> int | None:
    starts = [found.end() for found in re.finditer(_DOUBTFUL, value)]
    for found in re.finditer(_NAME, value):
        before = value[: found.start()]
        is_name = found.end() > found.end(1) or (found.end() == len(value) and re.fullmatch(_HEADING, before))
        if is_name and _is_secret(found[1], marks) and not before.endswith("://"):
            starts.append(found.end())
            break
    return min(starts, default=None)


def _left_open(value: str) -> str:
    for quote in '"""', "'''", '"', "'":
        if value.startswith(quote):
            return "" if quote in value[len(quote) :] else quote
    heredoc = re.fullmatch(r"<<[-~]?['\"]?(\w+)['\"]?\s*", value)
    return heredoc[1] if heredoc else ""


def _cut(partly_masked: str, value: str, start: int | None) -> str:
    """End the line at `start`, or at an earlier mask. Cutting it first could part a URL's password from its `@`."""
    if start is None or start == len(value):
        return partly_masked
    return (value[:start] if partly_masked.startswith(value[:start]) else partly_masked.partition(MASK)[0]) + MASK
