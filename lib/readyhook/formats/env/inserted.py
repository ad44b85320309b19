"""Find the values that a template has put in an env file and its readers would not get, and quote them."""

from __future__ import annotations

import bisect
import re
from typing import Sequence

from ...errors import Malformed, RenderError
from .. import inserts, values
from ..inserts import Skeleton
from ..rendered import OWN, Piece, Refused, own, text_of
from . import writer
from .readers import READERS, Entry

_SIMPLE = re.compile(r"[A-Za-z0-9_./-]*").fullmatch
_LINE_START = re.compile(r"[ \t]*(?:export[ \t]+)?").fullmatch
_EXPANSION = re.compile(r"\\.|\$\$|(\$\{(?:[^{}]|\{[^{}]*\})*\}|\$\([^()]*\)|`[^`]*`|\$[A-Za-z_][A-Za-z0-9_]*)")


def quoted(pieces: Sequence[Piece], readers: tuple[str, ...]) -> str:
    """Raises Refused."""
    pieces = inserts.without_plain_words(pieces, lambda text, _: _SIMPLE(text))
    if all(piece.kind == OWN for piece in pieces):
        return text_of(pieces)
    file = _File(pieces, readers)
    # Each round takes a `join` apart, or settles a value for good.
    while (settled := file.with_whole_lines()) is not None:
        file = _File(settled, readers)
    return file.quoted()


class _File:
    def __init__(self, pieces: Sequence[Piece], readers: tuple[str, ...]) -> None:
        self._pieces, self._readers = pieces, readers
        self._skeleton = Skeleton(pieces)
        try:
            entries = READERS[readers[0]].scan(self._skeleton.text, lenient=True)
            self._entries = [entry for entry in entries if entry.match["value"] is not None]
        except Malformed as error:
            raise Refused("the template's values", str(error)) from None
        self._starts = [entry.match.start() for entry in self._entries]

    def with_whole_lines(self) -> list[Piece] | None:
        """Take what was inserted in place of whole statements for the template's own text. None if there is none."""
        words = self._skeleton.words.finditer(self._skeleton.text)
        settled: list[Piece] = []
        line, is_changed = "", False
        for piece in self._pieces:
            text = piece.text
            if piece.kind != OWN:
                word = next(words)
                role = self._role(word)
                is_name = role == "key" and not (piece.parts or re.search(r"(?:\A|\n|#|export )[ \t]*\Z", text))
                if role != "value" and not is_name and _LINE_START(line):
                    settled += piece.parts or [own(text)]
                    if not piece.parts:
                        self._check_lines(piece, word)
                    line, is_changed = (line + text).rpartition("\n")[2], True
                    continue
                text = "x"
            settled.append(piece)
            line = (line + text).rpartition("\n")[2][:100]
        return settled if is_changed else None

    def quoted(self) -> str:
        skeleton, in_comments = self._skeleton, []
        for word in skeleton.words.finditer(skeleton.text):
            text, role = skeleton.pieces[word[0]].text, self._role(word)
            if role == "comment":
                in_comments.append(word)
            elif role == "key" and not re.fullmatch(r"[\w.\[\]-]*", text):
                name = f"the name on {skeleton.line_of(word.start())}"
                raise Refused(name, "a name cannot be quoted; use letters, digits and _")
            elif not (role or _SIMPLE(text)):
                name = f"the value on {skeleton.line_of(word.start())}"
                raise Refused(name, "the template's own line is not an assignment")
        spellings = [(entry, self._spelling(entry)) for entry in self._entries if skeleton.stem in entry.match["value"]]
        return skeleton.edited([(*entry.match.span("value"), new) for entry, new in spellings], in_comments)

    def _check_lines(self, lines: Piece, word: re.Match[str]) -> None:
        altered = ""  # the name of a variable that a reader would expand or cut
        for reader in self._readers:
            for key, value, match in READERS[reader].scan(lines.text + "\n", lenient=True):
                source = match["value"] or ""
                is_cut = source == value and "#" in match.string[match.end("value") : match.end()]
                if source and (is_cut or value is None or value.count("$") < source.count("$")):
                    altered = key
        if altered or lines.hides_values:
            name = altered or f"the text on {self._skeleton.line_of(word.start())}"
            inserts.check_lines(lines, name, is_expanded=bool(altered))

    def _role(self, word: re.Match[str]) -> str:
        place = bisect.bisect(self._starts, word.start()) - 1
        statement = self._entries[place].match if place >= 0 else None
        for role in "key", "value":
            if statement and statement.start(role) <= word.start() < statement.end(role):
                return role
        text = self._skeleton.text
        is_trailing = statement and word.start() < statement.end()
        is_remark = re.compile(r"[ \t]*[#;]").match(text, text.rfind("\n", 0, word.start()) + 1)
        return "comment" if is_trailing or is_remark else ""

    def _spelling(self, entry: Entry) -> str:
        """What must follow the `=`."""
        skeleton, statement = self._skeleton, entry.match
        key = skeleton.filled(entry.key)
        name = key if re.fullmatch(r"[\w.\[\]-]+", key) else f"the value on {skeleton.line_of(statement.start())}"
        rest = skeleton.text[statement.end("value") : statement.end()].rstrip("\n")
        source, expansions = self._without_expansions(statement["value"])
        pieces, readings = skeleton.within(source), self._readings(source, rest)
        template = readings[0]
        if template is None or len(set(readings)) > 1 or not all(map(self._is_untouched, expansions.values())):
            if not self._is_untouched(statement["value"]):
                raise Refused(name, "it stands where the reader expands the template's own text")
            return skeleton.filled(statement["value"])
        meanings = skeleton.meanings(template, "env_quote")
        if skeleton.words.fullmatch(template) and pieces[0].quoter == "other":
            # In the template's quotes, those of the filter are part of the value. Else they are for the reader.
            meanings = meanings[:1] if source == template else meanings[::-1]
        written = skeleton.filled(source)
        # After blanks, python-dotenv takes a `#` for the start of a comment.
        name_part = skeleton.text[statement.start() : statement.start("value")]
        found, *others = self._readings(name_part[len(name_part.rstrip()) :] + written, rest)
        arrives = found in meanings or inserts.differs_by_a_gap(found, meanings[0], pieces)
        if arrives and set(others) <= {found} and not written.endswith("\r"):
            return skeleton.filled(statement["value"])
        syntax = inserts.ESCAPE if source.startswith('"') else inserts.QUOTED if source == template else "(?!)"
        unquoted = [piece for piece in pieces if not piece.quoter]
        is_expanded = found is None or found.count("$") < meanings[0].count("$")
        if (is_expanded and inserts.holds(inserts.EXPANSION, pieces)) or (found and inserts.holds(syntax, unquoted)):
            raise inserts.in_doubt(name, "${NAME}, $$ or quotes", "env_quote")
        try:
            spelling = writer.quote(values.spelled(meanings[0]), self._readers, key, expanding=bool(expansions))
        except RenderError as error:
            raise Refused(name, str(error)) from None
        for word, expansion in expansions.items():
            spelling = spelling.replace(word, re.sub(r"\A\$(\w+)\Z", r"${\1}", skeleton.filled(expansion)))
        # Compose takes the comment of `A= # note` for the value.
        return spelling or ("''" if "#" in rest else "")

    def _without_expansions(self, source: str) -> tuple[str, dict[str, str]]:
        """Put a word in place of each `${NAME}` of the template's own that a reader expands."""
        if not re.search("[$`]", source) or self._readings(source, "")[0] is not None:
            return source, {}
        spans = []
        for found in _EXPANSION.finditer(source):
            # In `$HOME{{ path }}` the name ends where the value starts, unless that goes on with it.
            word = self._skeleton.words.search(source, found.start() + 2, found.end())
            is_after = word and found[0][1] not in "{(" and not re.match(r"\w", self._skeleton.pieces[word[0]].text)
            if found[1]:
                spans.append((found.start(), word.start() if word and is_after and found[0][0] == "$" else found.end()))

        def hidden(chosen: list[tuple[int, int]]) -> str:
            text = source
            for start, end in reversed(chosen):
                text = f"{text[:start]}{self._skeleton.stem}E{start}z{text[end:]}"
            return text

        if len(spans) > 100:
            return source, {}
        live = [
            span for span in spans if self._readings(hidden([each for each in spans if each != span]), "")[0] is None
        ]
        return hidden(live), {f"{self._skeleton.stem}E{start}z": source[start:end] for start, end in live}

    def _is_untouched(self, text: str) -> bool:
        """Whether the values within it are such as need no quoting anywhere."""
        return all(writer.is_plain(piece.text) for piece in self._skeleton.within(text))

    def _readings(self, source: str, rest: str) -> list[str | None]:
        return [writer.read_back(reader, source + rest) for reader in self._readers]
