"""Compose and systemd split a command into words, much as a shell would. Keep an inserted value in its word."""

from __future__ import annotations

import re
from typing import Callable, Iterator, NamedTuple

from .inserts import Skeleton
from .rendered import OWN, Piece, Refused

_QUOTED = re.compile(r"""(?s)\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)["]""")
_PLAIN_WORDS = re.compile(r"[\w@%+=:,./-]+(?: [\w@%+=:,./-]+)+").fullmatch
_AFTER_AN_OPTION = re.compile(r"(?<!\S)-[^\s=]+\s+\Z").search
# How much of the text before a value is looked at.
_REACH = 200
_DOUBT = (
    "the command is split into words, and this may be one or several. If it is one, put it in quotes, and if it is"
    " several, end the expression with `| safe`"
)
_EMPTY = (
    "an empty value follows an option, which would take the next word for its value. If it is that option's value, put"
    " it in quotes, and if it is further words, end the expression with `| safe`"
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
    literal: Callable[[str], str]  # text in which it expands nothing


class _Place(NamedTuple):
    """Where a value stands in a command."""

    before: str = ""  # the end of the text so far
    quote: str = ""  # the one that is open

    def past(self, syntax: str, value: str = "") -> _Place:
        quote = re.search("['\"]", _QUOTED.sub("", self.quote + syntax))
        return _Place((self.before + syntax + value)[-_REACH:], quote[0] if quote else "")

    def follows_an_option(self) -> bool:
        return not self.quote and _AFTER_AN_OPTION(self.before) is not None


def with_words_kept(template: str, skeleton: Skeleton, name: str, words: Words, entrypoint: str = "") -> str:
    """The text of a command, with quotes for each value that the splitting would alter. Raises Refused."""
    whole = skeleton.pieces.get(template.strip())
    if whole and not whole.parts:
        return template  # the value is the command line
    for found in _SCRIPT.finditer(f"{entrypoint} {template}"):
        check_script(found[1] or re.sub(r'\\(["\\])', r"\1", found[2] or ""), skeleton, name)
    spellings = {}
    for word, place in _places(template, skeleton):
        if _vanishes(word, place, skeleton):
            raise Refused(name, _EMPTY)
        piece, old, new = skeleton.pieces[word[0]], "", ""
        for part in piece.parts or [piece]:
            spelling = part.text if part.kind == OWN else _spelled(part, place, words)
            if spelling is None:
                raise Refused(name, _DOUBT)
            old, new, place = old + _given(part), new + spelling, place.past(spelling)
        spellings[word[0]] = word[0] if new == old else words.literal(new)
    return skeleton.words.sub(lambda word: spellings[word[0]], template)


def leads_to_a_script(words: str) -> bool:
    """Whether the word after these is read by a shell."""
    return words == "CMD-SHELL" or re.search(rf"{_SHELL}\Z", words) is not None


def check_script(script: str, skeleton: Skeleton, name: str) -> None:
    """Raise Refused for a value that the shell would alter. One that stands where a command begins is that command."""
    for word, place in _places(script, skeleton):
        if not place.quote and re.search(r"(?:\A|[;&|(\n])\s*\Z", place.before):
            continue
        if _vanishes(word, place, skeleton):
            raise Refused(name, _EMPTY)
        piece = skeleton.pieces[word[0]]
        for part in piece.parts or [piece]:
            value = _given(part)
            if part.kind == OWN or (part.quoter == "other" and not place.quote and not value.startswith('"')):
                continue
            is_split = not piece.parts and re.match(r"[^\s-]\S*\s+\S", value) and place.follows_an_option()
            if is_split or re.search(_SHELL_SYNTAX[place.quote], value):
                raise Refused(name, _FOR_A_SHELL)


def _places(command: str, skeleton: Skeleton) -> Iterator[tuple[re.Match[str], _Place]]:
    place, done = _Place(), 0
    for word in skeleton.words.finditer(command):
        place, done = place.past(command[done : word.start()]), word.end()
        yield word, place
        place = place.past("", skeleton.pieces[word[0]].text)


def _vanishes(word: re.Match[str], place: _Place, skeleton: Skeleton) -> bool:
    """Whether it is the empty value of an option. An empty list of words, which has `parts`, is meant to vanish."""
    piece, following = skeleton.pieces[word[0]], word.string[word.end() : word.end() + _REACH]
    if piece.text.strip() or piece.parts or not place.follows_an_option():
        return False
    return not re.match(r"[^\s;&|)]", skeleton.filled(following))


def _given(piece: Piece) -> str:
    """Without the quotes of our own filters, which are for the file and not for the command."""
    return piece.text if piece.kind == OWN else piece.value if piece.quoter in ("", "other") else str(piece.original)


def _spelled(piece: Piece, place: _Place, words: Words) -> str | None:
    """None if it may be one word or several."""
    value, before = _given(piece), place.before
    if place.quote:
        return words.escape(value, place.quote)
    if piece.quoter == "other":
        is_enough = _QUOTED.sub(_unquoted, value) == piece.original and not re.search(r"\\|\n", piece.original)
        return value if is_enough else words.quote(piece.original)
    if not re.search("[ \t\r\n]", value):
        return words.quote(value) if re.search(words.syntax, value) else value
    if piece.quoter or (before[-1:].strip() and not re.match(r"\s+-", value)):
        # As in `start{{ more }}` and `{{ prefix }}{{ program }}`, where it may as well bring further words.
        is_in_doubt = not piece.quoter and not before.endswith(("=", ":", "/", ",")) and _PLAIN_WORDS(value.strip())
        return None if is_in_doubt else words.quote(value)
    # As in `{{ program }} --verbose {{ options }}`.
    is_several = not before.strip() or value.lstrip().startswith("-")
    if is_several or not place.follows_an_option():
        has_syntax = re.search(words.syntax, _QUOTED.sub("", value) if is_several else value)
        return None if has_syntax or piece.hides_values else value
    return None if _PLAIN_WORDS(value) else words.quote(value)


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or found[2] or found[3] or ""
