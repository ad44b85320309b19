"""What the formats share to tell whether each value of a template will reach its reader."""

from __future__ import annotations

import re
from typing import Callable, Iterable, Sequence

from .rendered import OWN, Piece, Refused, own

# In a value that the reader would alter, these may be meant for it: a variable, a command, or an escaped `$`.
EXPANSION = r"\$\$|\$\{[A-Za-z_]|(?<![\w$])\$(?:[A-Z_][A-Z0-9_]*\b|\([a-z])"
QUOTED = r"""(?s)\A\s*(?:".*"|'.*')\s*\Z"""
ESCAPE = r"""\\[\\"n$]|\\u[0-9a-fA-F]{4}"""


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

    def edited(self, edits: Iterable[tuple[int, int, str]], in_comments: Iterable[re.Match[str]]) -> str:
        """The whole text, with these stretches of the skeleton written anew, and those words kept in their comments."""
        kept = [(*word.span(), _on_one_line(self.pieces[word[0]].text)) for word in in_comments]
        texts: list[str] = []
        done = 0
        for start, end, new in sorted([*edits, *kept]):
            if start >= done:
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


def without_plain_words(pieces: Sequence[Piece], is_plain: Callable[[str, str], object]) -> list[Piece]:
    """Take each value that arrives wherever it stands for the template's own text.

    `is_plain` gets its text and the character before it. After an escape or a `$`, no value is plain.
    """
    done, before = [], ""
    for piece in pieces:
        is_own = piece.kind != OWN and piece.text and before not in ("\\", "$") and is_plain(piece.text, before)
        done.append(own(piece.text) if is_own else piece)
        before = piece.text[-1:] or before
    return done


def in_doubt(what: str, example: str, quoter: str) -> Refused:
    return Refused(
        what,
        f"its value may be meant as syntax, as {example} may. If it is, end the expression with `| safe`, and if it is"
        f" text, with `| {quoter}`",
    )


def holds(pattern: str, pieces: Sequence[Piece]) -> bool:
    """Whether one of the values does, as it was given. One that our filters have quoted is surely text."""
    given = (piece.original if piece.quoter else piece.value for piece in pieces if not piece.quoter.endswith("_quote"))
    return any(re.search(pattern, str(text)) for text in given)


def check_lines(piece: Piece, what: str, *, is_expanded: bool) -> None:
    """Where whole lines are inserted, their values cannot be told from their syntax. Raises Refused."""
    is_comment = re.fullmatch(r"(?:\s*#.*$)*\s*", piece.text, re.MULTILINE)
    if piece.hides_values and not is_comment:
        cause = "an expression has hidden where its values stand"
    elif is_expanded and piece.quoter not in ("escape", "env_quote", "compose_quote"):
        cause = "the reader would expand or drop some of it"
    else:
        return
    advice = "Insert each value by itself, or end the expression with `| safe` if the lines are meant as they stand"
    raise Refused(what, f"it is inserted as whole lines, and {cause}. {advice}")


def differs_by_a_gap(found: object, meant: str, pieces: Sequence[Piece], escape: Callable[[str], str] = str) -> bool:
    """Whether all that is lost is the template's own blank beside an empty value, as in `run {{ flags }}`."""
    return (
        isinstance(found, str)
        and any(not piece.text for piece in pieces)
        and found.split() == meant.split()
        and all(escape(piece.value) in found and piece.value == piece.value.strip() for piece in pieces)
    )


def _on_one_line(text: str) -> str:
    """For a value in a comment. It stays as it is if each further line is a comment too."""
    if re.fullmatch(r"[^\n]*(?:\n[ \t]*#[^\n]*)*", text) and re.sub("[\t\n]", "", text).isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)
