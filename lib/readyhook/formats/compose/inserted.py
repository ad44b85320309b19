"""Find the values that a template has put in a compose file and Compose would not get, and quote them."""

from __future__ import annotations

import re
from typing import Any, Iterator, NamedTuple, Sequence

from ...errors import UsageError
from .. import inserts, values
from ..inserts import DATA, OWN, TEXT, TYPED, Examined, Fault, Piece, Skeleton
from ..values import Where
from ..yaml import scalars, writer
from ..yaml import text as yaml_text
from ..yaml.text import Dialect, Node
from . import blocks, commands, layout
from .layout import literal

_SIMPLE = re.compile(r"[A-Za-z_/][A-Za-z0-9_./-]*").fullmatch
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_EXPANSION = re.compile(r"\$\$|(\$\{(?:[^{}]|\{[^{}]*\})*\}|\$[A-Za-z_][A-Za-z0-9_]*)")
_MAX_ROUNDS = 20


class _Scalar(NamedTuple):
    node: Node
    where: Where
    in_brackets: bool
    is_key: bool


def examine(pieces: Sequence[Piece], dialect: Dialect, *, is_old: bool) -> Examined:
    """`is_old` is for docker-compose 1, which stops at a lone `$`."""
    if all(map(_is_harmless, [inserts.own(""), *pieces], pieces)):
        return Examined("".join(piece.text for piece in pieces), [])
    pieces, faults = blocks.settled(pieces, dialect)
    for _ in range(_MAX_ROUNDS):
        file = _File(pieces, dialect, is_old)
        if (parted := file.with_lists_parted()) is None:
            examined = file.examined()
            return Examined(examined.text, faults + examined.faults)
        pieces = parted
    raise inserts.Unreadable


def _is_harmless(before: Piece, piece: Piece) -> bool:
    is_word = _SIMPLE(piece.text) and scalars.is_text(piece.text)
    return piece.kind == OWN or bool(is_word and not re.match(r"[\\$0-9.]", before.text[-1:]))


class _File:
    def __init__(self, pieces: Sequence[Piece], dialect: Dialect, is_old: bool) -> None:
        self._pieces, self._dialect, self._is_old = pieces, dialect, is_old
        self._skeleton = Skeleton(pieces)
        try:
            roots = yaml_text.parse(self._skeleton.text, "it")
        except UsageError:
            raise inserts.Unreadable from None
        self._scalars = [scalar for root in roots for scalar in self._holders(root, (), False, False)]
        self._faults: list[Fault] = []
        self._edits: list[tuple[int, int, str]] = []

    def with_lists_parted(self) -> list[Piece] | None:
        """In `[{{ names | join(", ") }}]` the commas are the template's own. None if there is nothing of the kind."""
        bare = (scalar.node.value for scalar in self._scalars if scalar.in_brackets and scalar.node.plain)
        joined = {id(piece) for text in bare for piece in self._skeleton.within(text) if _is_listed(piece)}
        if not joined:
            return None
        return [part for piece in self._pieces for part in (piece.parts if id(piece) in joined else [piece])]

    def examined(self) -> Examined:
        placed = set()
        for scalar in self._scalars:
            placed.update(self._skeleton.words.findall(scalar.node.value))
            self._examine(scalar)
        for word in self._skeleton.words.finditer(self._skeleton.text):
            text = self._skeleton.pieces[word[0]].text
            if word[0] not in placed and inserts.on_one_line(text) != text:
                is_rewritten = any(start <= word.start() < end for start, end, _ in self._edits)
                self._edits += [] if is_rewritten else [(*word.span(), inserts.on_one_line(text))]
                self._faults.append(Fault(f"the comment on {self._skeleton.line_of(word.start())}"))
        return Examined(self._skeleton.edited(self._edits), self._faults)

    def _holders(self, node: Node, where: Where, in_brackets: bool, is_key: bool) -> Iterator[_Scalar]:
        """The scalars that hold a value."""
        if node.kind == "scalar":
            if self._skeleton.words.search(node.value):
                yield _Scalar(node, where, in_brackets, is_key)
            return
        for place, child in enumerate(node.value):
            step: str | int = place
            if node.kind == "map":
                key = node.value[place - place % 2]
                step = self._skeleton.filled(key.value) if key.kind == "scalar" else "?"
            if place not in (node.aliases or ()):
                names = node.kind == "map" and not place % 2
                yield from self._holders(child, (*where, step), in_brackets or node.style == "flow", names)

    def _examine(self, scalar: _Scalar) -> None:
        skeleton, node = self._skeleton, scalar.node
        start = _PROPERTIES.match(skeleton.text, node.start.index).end()  # type: ignore[union-attr]
        source, pieces = skeleton.text[start : node.end.index], skeleton.within(node.value)
        span = start, start + len(source.rstrip())
        whole = pieces[0] if node.plain and not scalar.is_key and skeleton.words.fullmatch(node.value) else None
        if whole and whole.kind == DATA and whole.quoter != "compose_quote" and not layout.is_a_variable(scalar.where):
            column = len(skeleton.filled(skeleton.text[start - node.start.column : start]))
            keys = blocks.lost_keys(whole, column, self._dialect)
            self._faults += [Fault(self._name(scalar, where)) for where in keys]
            self._edits += [(*span, writer.inline(values.tree(whole.original, literal)))] if keys else []
            return
        if whole and (whole.quoter == "compose_quote" or _is_structure(whole, scalar.where)):
            self._faults += blocks.doubts(whole, self._name(scalar))
            return
        template = node.value if scalar.is_key else self._with_expansions_filled(node.value)
        if template is None:
            self._faults.append(Fault(self._name(scalar), "it stands within a ${...} of the template's own"))
            return
        if not scalar.is_key and layout.is_split_into_words(scalar.where):
            try:
                template = commands.with_words_kept(template, skeleton)
            except commands.InDoubt as doubt:
                self._faults.append(Fault(self._name(scalar), str(doubt)))
                return
        meanings = self._meanings(scalar, template, pieces)
        if self._arrives(scalar, self._read_back(scalar, skeleton.filled(source)), meanings, pieces):
            return
        try:
            meant = values.spelled(meanings[0])
            spelling = writer.inline_key(meant) if scalar.is_key else writer.inline(meant)
        except UsageError as error:
            self._faults.append(Fault(self._name(scalar), str(error)))
            return
        self._edits.append((*span, spelling))
        self._faults.append(Fault(self._name(scalar)))

    def _meanings(self, scalar: _Scalar, template: str, pieces: list[Piece]) -> list[str]:
        escape = str if scalar.is_key else literal
        meanings = self._skeleton.meanings(template, "compose_quote", escape)
        if not scalar.node.plain and self._skeleton.words.fullmatch(template) and pieces[0].quoter == "other":
            meanings.reverse()  # in the template's quotes, those of the filter are part of the value
        if scalar.node.style in ("|", ">") and re.search(f"{self._skeleton.words.pattern}\n\\Z", template):
            # A block ends in one line end, whether or not its last value brings one.
            shorter = [meaning[:-1] for meaning in meanings]
            return shorter + meanings if pieces[-1].value[-1:] in ("", "\n") else meanings
        return meanings

    def _with_expansions_filled(self, template: str) -> str | None:
        """A value within the template's own `${...}` is part of that. None if it would need quoting there."""
        skeleton = self._skeleton
        strangers: list[Piece] = []

        def filled(found: re.Match[str]) -> str:
            word = skeleton.words.search(found[0])
            if not word:
                return found[0]
            if found[0][1] != "{" and word.start() > 1 and not re.match(r"\w", skeleton.pieces[word[0]].text):
                return f"${{{found[0][1 : word.start()]}}}{found[0][word.start() :]}"
            strangers.extend(piece for piece in skeleton.within(found[0]) if re.search("[${}\n]", piece.value))
            return skeleton.filled(found[0], lambda piece: piece.value)

        template = _EXPANSION.sub(filled, template)
        return None if strangers else template

    def _read_back(self, scalar: _Scalar, written: str) -> Node | None:
        """The scalar that this text is in such a place, if it is one and no more."""
        entry = f"{written}: x" if scalar.is_key else f"x: {written}"
        is_block = scalar.node.style in ("|", ">")
        if is_block:
            # Here it has another depth, so its indent is left to be found.
            text = re.sub(r"\A(x: [|>][-+]?)[1-9]", r"\1", entry)
        else:
            text = f"{{{entry}, end: x}}" if scalar.in_brackets else f"{entry}\nend: x"
        try:
            [root] = yaml_text.parse(text, "it")
        except (UsageError, ValueError):
            return None
        count = 2 if is_block else 4
        found = root.value[not scalar.is_key] if root.kind == "map" and len(root.value) == count else None
        return found if found and found.kind == "scalar" and not found.tag else None

    def _arrives(self, scalar: _Scalar, found: Node | None, meanings: list[str], pieces: list[Piece]) -> bool:
        # In brackets, the parser of Compose 2 stops at these.
        if found is None or (scalar.in_brackets and found.plain and re.search(r"\?|\A:|:\Z", found.value)):
            return False
        if scalar.is_key:
            is_text = not found.plain or (found.value != "<<" and (self._dialect.is_key or bool)(found.value))
            return is_text and found.value in meanings
        read = self._dialect.resolve(found.value) if found.plain and not scalar.node.tag else found.value
        if not isinstance(read, str):
            return found.value == meanings[0] and _survives_its_type(read, found.value, scalar.where, pieces)
        read = read if self._is_old else blocks.with_lone_signs_doubled(read)
        meanings = [meaning if self._is_old else blocks.with_lone_signs_doubled(meaning) for meaning in meanings]
        return _unbraced(read) in map(_unbraced, meanings) or inserts.differs_by_a_gap(
            read, meanings[0], pieces, literal
        )

    def _name(self, scalar: _Scalar, below: Where = ()) -> str:
        """A key that was inserted may be a secret in the wrong place, unless it looks like a name."""
        where = (*(scalar.where[:-1] if scalar.is_key else scalar.where), *below)
        assignment = re.match(r"([\w.-]+)=", scalar.node.value)
        if assignment and where and isinstance(where[-1], int):
            where = (*where[:-1], self._skeleton.filled(assignment[1]))
        if not all(re.fullmatch(r"[\w./-]+", str(step)) for step in where):
            return f"the value on {self._skeleton.line_of(scalar.node.start.index)}"
        return f"a key of {values.path(where)}" if scalar.is_key else values.path(where)


def _is_structure(piece: Piece, where: Where) -> bool:
    is_list = layout.takes_text_or_a_list(where) and re.fullmatch(r"""(?s)\[\s*["'].*["']\s*\]\s*""", piece.text)
    return piece.kind == TEXT and not piece.quoter and bool(is_list or layout.takes_no_text(where))


def _unbraced(text: str) -> str:
    return re.sub(r"\$\$|\$\{(\w+)\}(?!\w)", lambda found: f"${found[1]}" if found[1] else found[0], text)


def _is_listed(piece: Piece) -> bool:
    return any(part.kind == OWN and re.search(",|: ", part.text) for part in piece.parts)


def _survives_its_type(read: Any, text: str, where: Where, pieces: list[Piece]) -> bool:
    """Whether text that Compose takes for a number, a boolean or null is still what was meant."""
    is_typed = len(pieces) == 1 and pieces[0].kind == TYPED and pieces[0].text == text
    if read is None or isinstance(read, values.Tagged):
        return is_typed and read is None
    if layout.takes_only_text(where):
        return False
    if layout.is_an_option(where) or (is_typed and isinstance(read, bool)):
        return True
    # A program gets it as Go prints it.
    return values.spelled(read) == text and abs(read) < 2**63 and not re.search(r"\.0\Z|[0-9]e|[0-9]{7}\.", text)
