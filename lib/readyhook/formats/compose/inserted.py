"""What Compose adds to YAML for a template's values: `$`, commands that it splits, and places that take only text."""

from __future__ import annotations

import re
import shlex
from typing import Sequence

from ...errors import UsageError
from .. import commands, inserts, values
from ..rendered import TEXT, TYPED, Piece, Refused
from ..values import Where
from ..yaml import inserted, meaning
from ..yaml.inserted import Scalar
from ..yaml.text import Dialect, Node
from . import layout

_EXPANSION = re.compile(r"\$\$|(\$\{(?:[^{}]|\{[^{}]*\})*\}|\$[A-Za-z_][A-Za-z0-9_]*)")
_WORDS = commands.Words(
    r"""[\\'"`;&|<>()]""",
    shlex.quote,
    lambda text, quote: re.sub(r'[\\"]', r"\\\g<0>", text) if quote == '"' else text.replace("'", "'\\''"),
    layout.literal,
)


class Quoter(inserted.Quoter):
    FILTER, EXAMPLE = "compose_quote", "${NAME}, $$ or quotes"

    def __init__(self, dialect: Dialect, *, is_old: bool) -> None:
        """`is_old` is for docker-compose 1, which stops at a lone `$`."""
        self.dialect, self._is_old = dialect, is_old

    def literal(self, text: str) -> str:
        return layout.literal(text)

    def normal(self, text: str) -> str:
        # Compose keeps a `$` that starts no name, as if it were `$$`.
        text = text if self._is_old else re.sub(r"(?i)\$\$|\$(?![a-z_{])", "$$", text)
        return re.sub(r"\$\$|\$\{(\w+)\}(?!\w)", lambda found: f"${found[1]}" if found[1] else found[0], text)

    def holds_text(self, key: str) -> bool:
        return layout.holds_variables(key)

    def takes_data(self, scalar: Scalar) -> bool:
        is_listed_variable = len(scalar.where) > 3 and layout.holds_variables(str(scalar.where[-2]))
        is_word = len(scalar.where) > 3 and layout.takes_text_or_a_list(scalar.where[:-1])
        return not (scalar.where[0] in layout.SECTIONS and (is_listed_variable or is_word)) if scalar.where else True

    def is_structure(self, piece: Piece, where: Where) -> bool:
        is_list = layout.takes_text_or_a_list(where) and re.fullmatch(r"""(?s)\[\s*["'].*["']\s*\]\s*""", piece.text)
        return piece.kind == TEXT and not piece.quoter and bool(is_list or layout.takes_no_text(where))

    def is_expanded(self, lines: str) -> bool:
        return re.search(r"(?m)^(?![ \t]*#).*\$[$A-Za-z_{]", lines) is not None

    def template_of(self, scalar: Scalar) -> str:
        skeleton = self.skeleton

        def filled(found: re.Match[str]) -> str:
            """A value within the template's own `${...}` is part of that."""
            word = skeleton.words.search(found[0])
            if not word:
                return found[0]
            if found[0][1] != "{" and word.start() > 1 and not re.match(r"\w", skeleton.pieces[word[0]].text):
                return f"${{{found[0][1 : word.start()]}}}{found[0][word.start() :]}"
            if any(re.search("[${}\n]", piece.value) for piece in skeleton.within(found[0])):
                raise Refused(self.name(scalar), "it stands within a ${...} of the template's own")
            return skeleton.filled(found[0], lambda piece: piece.value)

        template = _EXPANSION.sub(filled, scalar.node.value)
        entrypoint = self._entrypoint_before(scalar)
        before = f"{entrypoint} {self._words_of(scalar.before)}".strip() if scalar.is_item else ""
        if scalar.where[-2:] == ("healthcheck", "test") or commands.leads_to_a_script(before):
            commands.check_script(template, skeleton, self.name(scalar))
        if layout.is_split_into_words(scalar.where):
            return commands.with_words_kept(template, skeleton, self.name(scalar), _WORDS, entrypoint)
        return template

    def is_typed(self, text: str) -> bool:
        return not isinstance(self.dialect.resolve(text), str)

    def survives_its_type(self, text: str, scalar: Scalar, pieces: list[Piece]) -> bool:
        read = self.dialect.resolve(text)
        is_typed = len(pieces) == 1 and pieces[0].kind == TYPED and pieces[0].text == text
        if read is None or isinstance(read, values.Tagged):
            return is_typed and read is None
        if layout.takes_only_text(scalar.where):
            return False
        if layout.is_an_option(scalar.where) or (is_typed and isinstance(read, bool)):
            return True
        # A program gets it as Go prints it.
        return values.spelled(read) == text and abs(read) < 2**63 and not re.search(r"\.0\Z|[0-9]e|[0-9]{7}\.", text)

    def may_be_syntax(self, scalar: Scalar, found: Node | None, pieces: list[Piece]) -> bool:
        if not scalar.is_key and inserts.holds(inserts.EXPANSION, pieces):
            return True
        is_typed = found and found.kind == "scalar" and found.value == self.skeleton.filled(scalar.node.value)
        # Where a number or null was not good enough, Compose wants text.
        return not is_typed and super().may_be_syntax(scalar, found, pieces)

    def _entrypoint_before(self, scalar: Scalar) -> str:
        """The words that Compose puts before it, if it is a `command` or a word of one."""
        if "command" not in scalar.where[-2:] or not scalar.holder:
            return ""
        try:
            _, entrypoint = meaning.entries(scalar.holder)["entrypoint"]
        except (KeyError, UsageError):
            return ""
        return self._words_of(entrypoint.value if entrypoint.kind == "list" else [entrypoint])

    def _words_of(self, nodes: Sequence[Node]) -> str:
        """Without the brackets and quotes of a list that the template has inserted."""
        text = " ".join(self.skeleton.filled(node.value) for node in nodes if node.kind == "scalar")
        return " ".join(re.findall(r"""[^][\s,'"]+""", text))
