"""Compose and systemd split a command into words, much as a shell would. Keep an inserted value in its word."""

from __future__ import annotations

import re
from typing import Callable, NamedTuple

from .inserts import Skeleton
from .rendered import OWN, Piece, Refused

_QUOTED = re.compile(r"""(?s)\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)["]""")
_PLAIN_WORDS = re.compile(r"[\w@%+=:,./-]+(?: [\w@%+=:,./-]+)+").fullmatch
_AFTER_AN_OPTION = re.compile(r"(?:\A|\s)-[^\s=]+\s+\Z").search
_DOUBT = (
    "the command is split into words, and this may be one or several. If it is one, put it in quotes, and if it is"
    " several, end the expression with `| safe`"
)
_SHELL = r"(?:\A|[\s/])(?:a|ba|da|k|z)?sh(?:\s+-[a-z]+(?: pipefail)?)*?\s+-[a-z]*c[a-z]*"
_SCRIPT = re.compile(rf"""(?s){_SHELL}\s+(?:'([^']*)'|"((?:[^"\\]|\\.)*)")""")
# What a shell acts on, within each kind of quotes and outside them.
_SHELL_SYNTAX = {"'": "'", '"': r'[$`"\\]', "": r"""[$`"'\\;&|<>()]"""}
_FOR_A_SHELL = (
    "a shell reads this command, and would act on a part of the value. If that is meant, end the expression with"
    " `| safe`, and if not, put it in the shell's single quotes or pass it as a variable"
)


class Words(NamedTuple):
    """How one program splits a command."""

    syntax: str  # the pattern of what it acts on outside quotes, besides blanks
    quote: Callable[[str], str]
    escape: Callable[[str, str], str]  # text for a place within such quotes


def with_words_kept(template: str, skeleton: Skeleton, name: str, words: Words, literal: Callable[[str], str]) -> str:
    """The text of a command, with quotes for each value that the splitting would alter. Raises Refused."""
    whole = skeleton.pieces.get(template.strip())
    if whole and not whole.parts:
        return template  # the value is the command line

    for found in _SCRIPT.finditer(template):
        check_script(found[1] or re.sub(r'\\(["\\])', r"\1", found[2] or ""), skeleton, name)

    def spelled(word: re.Match[str]) -> str:
        piece, before = skeleton.pieces[word[0]], template[: word.start()]
        old = new = ""
        for part in piece.parts or [piece]:
            value = part.value if part.quoter in ("", "other") else str(part.original)
            value = part.text if part.kind == OWN else value
            spelling = value if part.kind == OWN else _spelled(value, part, before + new, skeleton, words)
            if spelling is None:
                raise Refused(name, _DOUBT)
            old, new = old + value, new + spelling
        return word[0] if new == old else literal(new)

    return skeleton.words.sub(spelled, template)


def leads_to_a_script(words: str) -> bool:
    """Whether the word after these is read by a shell."""
    return words == "CMD-SHELL" or re.search(rf"{_SHELL}\Z", words) is not None


def check_script(script: str, skeleton: Skeleton, name: str) -> None:
    """Raise Refused for a value that the shell would alter. One that stands where a command begins is that command."""
    for word in skeleton.words.finditer(script):
        piece, before = skeleton.pieces[word[0]], script[: word.start()]
        quote = re.search("['\"]|\\Z", _QUOTED.sub("", before))[0]  # type: ignore[index]
        if quote or not re.search(r"(?:\A|[;&|(\n])\s*\Z", before):
            for part in piece.parts or [piece]:
                value = part.value if part.quoter in ("", "other") else str(part.original)
                is_quoted = part.quoter == "other" and not quote and not value.startswith('"')
                if part.kind != OWN and not is_quoted and re.search(_SHELL_SYNTAX[quote], value):
                    raise Refused(name, _FOR_A_SHELL)


def _spelled(value: str, piece: Piece, before: str, skeleton: Skeleton, words: Words) -> str | None:
    quote = re.search("['\"]", _QUOTED.sub("", before))
    if quote:
        return words.escape(value, quote[0])
    if piece.quoter == "other":
        is_enough = _QUOTED.sub(_unquoted, value) == piece.original and not re.search(r"\\|\n", piece.original)
        return value if is_enough else words.quote(piece.original)
    if not re.search("[ \t\r\n]", value):
        return words.quote(value) if re.search(words.syntax, value) else value
    before = skeleton.filled(before)
    if piece.quoter or (before[-1:].strip() and not re.match(r"\s+-", value)):
        # As in `start{{ more }}` and `{{ prefix }}{{ program }}`, where it may as well bring further words.
        is_in_doubt = not piece.quoter and not before.endswith(("=", ":", "/", ",")) and _PLAIN_WORDS(value.strip())
        return None if is_in_doubt else words.quote(value)
    # As in `{{ program }} --verbose {{ options }}`.
    is_several = not before.strip() or value.lstrip().startswith("-")
    if is_several or not _AFTER_AN_OPTION(before):
        has_syntax = re.search(words.syntax, _QUOTED.sub("", value) if is_several else value)
        return None if has_syntax or piece.hides_values else value
    return None if _PLAIN_WORDS(value) else words.quote(value)


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or found[2] or found[3] or ""
