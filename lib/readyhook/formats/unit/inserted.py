"""Find the values that a template has put in a unit and systemd would not get, and quote them."""

from __future__ import annotations

import re
from typing import Sequence

from .. import commands, inserts
from ..inserts import Skeleton
from ..rendered import OWN, Piece, Refused, is_harmless, own, text_of
from . import syntax

_SPECIFIER = r"%%|(?<![\w%])%[A-Za-z](?!\w)"
_WORDS = commands.Words(
    r"""[\\'"]|\A;\Z""", syntax.word, syntax.escaped, lambda text: syntax.literal(text).replace("$", "$$")
)
_CONTINUATION = re.compile(r"\\\r?\n")


def quoted(pieces: Sequence[Piece]) -> str:
    """Raises Refused."""
    pieces = inserts.without_plain_words(pieces, lambda text, _: is_harmless(text))
    if all(piece.kind == OWN for piece in pieces):
        return text_of(pieces)
    skeleton = Skeleton(_with_whole_lines(pieces))
    edits = []
    for setting in syntax.settings(skeleton.text, lenient=True):
        name = skeleton.filled(f"{setting.section}.{setting.key}")
        how = _environment if setting.key == "Environment" else _command if name.count(".Exec") else _plain
        value = how(setting.value, skeleton, name) if skeleton.words.search(setting.value) else None
        if value is not None:
            edits.append((*setting.span, f"{skeleton.filled(setting.key)}={value}"))
    comments = re.finditer(r"(?m)^[ \t]*[#;].*", skeleton.text)
    return skeleton.edited(
        edits, [word for line in comments for word in skeleton.words.finditer(line.string, *line.span())]
    )


def _with_whole_lines(pieces: Sequence[Piece]) -> list[Piece]:
    """Take what is inserted in place of whole lines, or of a name, for the template's own text."""
    done: list[Piece] = []
    waiting, line, text = list(reversed(pieces)), 1, ""  # the text is that of the statement so far
    while waiting:
        piece = waiting.pop()
        is_continued = piece.parts and any(_CONTINUATION.search(part.text) for part in piece.parts if part.kind == OWN)
        if piece.kind != OWN and (is_continued or not re.match(r"\s*[#;]|[^=]*=", text)):
            if piece.parts:
                waiting += reversed(piece.parts)
                continue
            what = "" if is_harmless(piece.text) else f"the text on line {line}"
            if what and text.strip():
                raise Refused(what, "the name of a section or a setting cannot be quoted")
            inserts.check_lines(piece, what, is_expanded=bool(re.search(r"(?m)^(?![ \t]*[#;]).*%[%\w]", piece.text)))
            piece = own(piece.text)
        done.append(piece)
        line += piece.text.count("\n")
        text += piece.text if piece.kind == OWN else "x"
        text = re.split(r"(?<!\\)\n", re.sub(r"(?m)^[ \t]*[#;].*\n", "", text))[-1]
    return done


def _as_read(value: str, skeleton: Skeleton) -> str | None:
    """What systemd gets for the setting without our help, if it stays one setting."""
    found = list(syntax.settings(f"[S]\nK={skeleton.filled(value)}\nEnd=\n", lenient=True))
    is_one = len(found) == 2 and found[1].span[0] - found[0].span[1] == 1
    return found[0].value if is_one and found[1].key == "End" else None


def _plain(value: str, skeleton: Skeleton, name: str) -> None:
    """Settings differ in what they unquote and expand, so the value is the setting's own syntax."""
    if _as_read(value, skeleton) is None:
        raise Refused(name, "its value would not end with its line. If that is meant, end the expression with `| safe`")
    if any(re.search(r"%[%\w]", piece.text) for piece in skeleton.within(value) if piece.quoter != "escape"):
        raise inserts.in_doubt(name, "%i", "replace('%', '%%')")


def _environment(value: str, skeleton: Skeleton, name: str) -> str | None:
    words, read = syntax.split(value), _as_read(value, skeleton)
    if words is None:
        raise Refused(name, "the template's own quotes or backslashes are not as systemd wants them")
    meant: list[str] = []
    is_syntax = False
    for word in words:
        template, pieces = syntax.unquoted(word), skeleton.within(word)
        text = skeleton.meanings(template, "env_quote", syntax.literal)[0]
        if skeleton.words.fullmatch(template.partition("=")[2]) and pieces[-1].quoter and word == template:
            text = skeleton.filled(template, lambda each: syntax.literal(each.original if each.quoter else each.value))
        if skeleton.words.fullmatch(word) and not pieces[0].quoter:
            # It stands for whole assignments, or for none.
            listed = syntax.split(_CONTINUATION.sub(" ", text))
            is_list = listed is not None and all("=" in each for each in listed)
            inserts.check_lines(pieces[0], name, is_expanded=not is_list or "%" in text[:-2])
            meant += map(syntax.unquoted, listed or ())
            continue
        meant.append(text)
        unquoted = [piece for piece in pieces if not piece.quoter]
        is_syntax |= inserts.holds(_SPECIFIER, pieces) or (word == template and inserts.holds(inserts.QUOTED, unquoted))
    found = None if read is None else syntax.split(read)
    if found is not None and [syntax.normal(syntax.unquoted(each)) for each in found] == [*map(syntax.normal, meant)]:
        return None
    if is_syntax and found is not None:
        raise inserts.in_doubt(name, "%i, %% or quotes", "env_quote")
    return " ".join(map(syntax.word, meant))


def _command(value: str, skeleton: Skeleton, name: str) -> str | None:
    def words(text: str | None) -> list[str] | None:
        """A `$` counts only at the start of a word, or before `$` or `{`."""
        found = None if text is None else syntax.split(text)
        return found and [re.sub(r"\$\$|(?<!^)\$(?!\{)", "$$", syntax.normal(syntax.unquoted(each))) for each in found]

    # A value may bring continued lines of its own.
    for word in skeleton.words.findall(value):
        if re.match(r"\s*-", (piece := skeleton.pieces[word]).value):
            skeleton.pieces[word] = piece._replace(value=_CONTINUATION.sub(" ", piece.value))
    # Such a prefix is no part of the first word.
    line = value.lstrip("-@:+!|")
    template = value[: len(value) - len(line)] + commands.with_words_kept(line, skeleton, name, _WORDS)
    meant = skeleton.meanings(template, "env_quote", _WORDS.literal)[0]
    read = _as_read(value, skeleton)
    if read is not None and (read == meant.strip() or (words(read) is not None and words(read) == words(meant))):
        return None
    pieces = skeleton.within(value)
    is_quoted = words(read) and inserts.holds(inserts.QUOTED, [piece for piece in pieces if not piece.quoter])
    if is_quoted or inserts.holds(f"{_SPECIFIER}|{inserts.EXPANSION}", pieces):
        raise inserts.in_doubt(name, "%i, ${NAME} or quotes", "env_quote")
    if re.search("[\r\n]", meant) or syntax.is_continued(meant):
        raise Refused(name, "its value would not end with its line. If it is one word, put it in quotes")
    return meant
