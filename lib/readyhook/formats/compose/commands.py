"""Compose splits a `command` that is text into words, much as a shell would. Keep an inserted value in its word."""

from __future__ import annotations

import re
import shlex

from ..inserts import OWN, Piece, Skeleton
from .layout import literal

_SYNTAX = re.compile(r"""[\\'"`;&|<>()]""").search
_QUOTED = re.compile(r"""(?s)\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)["]""")
_PLAIN_WORDS = re.compile(r"[\w@%+=:,./-]+(?: [\w@%+=:,./-]+)+").fullmatch
_AFTER_AN_OPTION = re.compile(r"(?:\A|\s)-[^\s=]+\s+\Z").search


class InDoubt(Exception):
    def __str__(self) -> str:
        return "Compose splits the command into words, and this may be one or several; put it in quotes, or use a list"


def with_words_kept(template: str, skeleton: Skeleton) -> str:
    """The text of a command, with quotes for each value that the splitting would alter. Raises InDoubt."""
    whole = skeleton.pieces.get(template.strip())
    if whole and not whole.parts:
        return template  # the value is the command line

    def spelled(word: re.Match[str]) -> str:
        piece, before = skeleton.pieces[word[0]], template[: word.start()]
        old = new = ""
        for part in piece.parts or [piece]:
            value = part.original if part.quoter in ("escape", "compose_quote") else part.value
            value = part.text if part.kind == OWN else value
            old += value
            new += value if part.kind == OWN else _spelled(value, part, before + new, skeleton)
        return word[0] if new == old else literal(new)

    return skeleton.words.sub(spelled, template)


def _spelled(value: str, piece: Piece, before: str, skeleton: Skeleton) -> str:
    quote = re.search("['\"]", _QUOTED.sub("", before))
    if quote:
        return re.sub(r'[\\"]', r"\\\g<0>", value) if quote[0] == '"' else value.replace("'", "'\\''")
    if piece.quoter == "other":
        return value if _QUOTED.sub(_unquoted, value) == piece.original else shlex.quote(piece.original)
    if not re.search("[ \t\r\n]", value):
        return shlex.quote(value) if _SYNTAX(value) else value
    before = skeleton.filled(before)
    if before[-1:].strip() and not re.match(r"\s+-", value):
        return shlex.quote(value)
    # As in `{{ program }} --verbose {{ options }}`.
    is_several = not before.strip() or value.lstrip().startswith("-")
    if is_several or not _AFTER_AN_OPTION(before):
        if _SYNTAX(_QUOTED.sub("", value) if is_several else value):
            raise InDoubt
        return value
    if _PLAIN_WORDS(value):
        raise InDoubt
    return shlex.quote(value)


def _unquoted(found: re.Match[str]) -> str:
    """A backslash gives the next character, so JSON's escapes are lost."""
    return found[1] or found[2] or re.sub(r"(?s)\\(.)", r"\1", found[3] or "")
