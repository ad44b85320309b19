"""Find the values that a template has put in YAML and its reader would not get, and quote them."""

from __future__ import annotations

import re
from typing import Any, Iterator, NamedTuple, Sequence

from ...errors import UsageError
from .. import inserts, values
from ..inserts import Skeleton
from ..rendered import DATA, OWN, TYPED, Piece, Refused, is_harmless, own, text_of
from ..values import Where
from . import blocks, scalars, writer
from . import text as yaml_text
from .text import Dialect, Node

_SIMPLE = re.compile(r"[A-Za-z_/][A-Za-z0-9_./-]*").fullmatch
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
# A list, a map, a tagged value or a block.
_STRUCTURE = r"(?s)\A\s*(?:\[.*\]\s*\Z|\{.*\}\s*\Z|!!?[\w.-]+ \S|[|>][-+]?\n)"
# Nobody means these as numbers: a version whose last zero would be lost, and a pair of ports.
_ONLY_TEXT = re.compile(r"[1-9][0-9]*\.[0-9]+0|[0-9]+(?::[0-9]+)+").fullmatch
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ].*)?").fullmatch


class Scalar(NamedTuple):
    """A node of the skeleton, and its place."""

    node: Node
    where: Where = ()
    in_brackets: bool = False
    is_key: bool = False
    before: Sequence[Node] = ()  # in a list, the few items that it follows
    holder: Node | None = None  # the nearest map around it

    @property
    def is_item(self) -> bool:
        return bool(self.where) and isinstance(self.where[-1], int)


class Quoter:
    """For a reader that we do not know. The methods without an underscore are for one that we do to refine."""

    FILTER = "tojson"  # what says that a value is text
    EXAMPLE = "0644, yes, [a, b] or quotes"
    dialect = Dialect(scalars.as_kubectl, typed_keys=True)

    def quoted(self, pieces: Sequence[Piece]) -> str:
        """Raises Refused."""
        pieces = inserts.without_plain_words(pieces, _is_plain)
        if all(piece.kind == OWN for piece in pieces):
            return text_of(pieces)
        pieces = blocks.with_whole_lines(pieces, self._as_lines, self.holds_text)
        try:
            found = self._scalars(pieces)
        except UsageError:
            # A plain word, or none, may be a part of the template's syntax.
            pieces = [own(piece.text) if is_harmless(piece.text) else piece for piece in pieces]
            try:
                found = self._scalars(pieces)
            except UsageError as error:
                raise Refused("the template's values", f"apart from them, {error}") from None
        # In `[{{ names | join(", ") }}]` the commas are the template's own.
        bare = (scalar.node.value for scalar in found if scalar.in_brackets and scalar.node.plain)
        joined = {id(piece) for text in bare for piece in self.skeleton.within(text) if piece.parts}
        if joined:
            return self.quoted([part for each in pieces for part in (each.parts if id(each) in joined else [each])])
        placed = {word for scalar in found for word in self.skeleton.words.findall(scalar.node.value)}
        in_comments = [word for word in self.skeleton.words.finditer(self.skeleton.text) if word[0] not in placed]
        return self.skeleton.edited(filter(None, map(self._edit, found)), in_comments)

    def literal(self, text: str) -> str:
        """What a scalar must hold for the reader to get this text."""
        return text

    def normal(self, text: str) -> str:
        """One spelling for all the scalars that the reader takes for the same."""
        return text

    def holds_text(self, key: str) -> bool:
        """Whether the values of a map of that name can only be text."""
        return False

    def takes_data(self, scalar: Scalar) -> bool:
        return True

    def is_structure(self, piece: Piece, where: Where) -> bool:
        """Whether text that is a whole value is surely meant as a list or map."""
        return not where and not piece.quoter

    def is_expanded(self, lines: str) -> bool:
        return False

    def template_of(self, scalar: Scalar) -> str:
        """The scalar of the skeleton, as it must be for a reader that goes on to parse it. Raises Refused."""
        return str(scalar.node.value)

    def is_typed(self, text: str) -> bool:
        """Whether it is not text, without quotes."""
        return not scalars.is_text(text)

    def survives_its_type(self, text: str, scalar: Scalar, pieces: list[Piece]) -> bool:
        """Whether text that is read as a number, a boolean or null is still what was meant."""
        read = scalars.as_lossless(text)
        return bool(isinstance(read, (int, float)) or _DATE(text) or [piece.kind for piece in pieces] == [TYPED])

    def may_be_syntax(self, scalar: Scalar, found: Node | None, pieces: list[Piece]) -> bool:
        """Of a value that does not arrive. `found` is what the reader gets without our help."""
        unquoted = [piece for piece in pieces if not piece.quoter]
        text = self.skeleton.filled(scalar.node.value)
        is_alias = re.fullmatch(r"\*[\w-]+", text) and f" &{text[1:]}" in self.skeleton.text
        is_no_item = scalar.in_brackets and not text and f"[{scalar.node.value}]" in self.skeleton.text
        if scalar.node.plain and (is_alias or is_no_item):
            return True
        if not (found and scalar.node.plain):
            return bool(found and scalar.node.style == '"' and inserts.holds(inserts.ESCAPE, unquoted))
        if not unquoted or (found.kind == "scalar" and found.plain and found.value == text):
            return bool(unquoted and text and not _ONLY_TEXT(text) and self.takes_data(scalar))
        is_entry = found.kind == "map" and re.match(r"[\w./-]+:\s", text) and scalar.is_item
        is_data = (is_entry or re.search(_STRUCTURE, text)) and self.takes_data(scalar)
        is_listed = scalar.in_brackets and re.fullmatch(r"""[^,]+(?:,[^,]+)+""", text)
        ends_a_line = found.value == text[:-1] and text.endswith("\n")
        return bool(is_data or is_listed or ends_a_line or re.search(inserts.QUOTED, text))

    def name(self, scalar: Scalar) -> str:
        """A key that was inserted may be a secret in the wrong place, unless it looks like a name."""
        where = scalar.where[:-1] if scalar.is_key else scalar.where
        assignment = re.match(r"([\w.-]+)=", scalar.node.value)
        if assignment and where and isinstance(where[-1], int):
            where = (*where[:-1], self.skeleton.filled(assignment[1]))
        if not all(re.fullmatch(r"[\w./-]+", str(step)) for step in where):
            return f"the value on {self.skeleton.line_of(scalar.node.start.index)}"
        return f"a key of {values.path(where)}" if scalar.is_key else values.path(where)

    def _scalars(self, pieces: Sequence[Piece]) -> list[Scalar]:
        self.skeleton = Skeleton(pieces)
        roots = yaml_text.parse(self.skeleton.text, "it")
        return [scalar for root in roots for scalar in self._with_values(Scalar(root))]

    def _with_values(self, outer: Scalar) -> Iterator[Scalar]:
        """The scalars in a node that hold a value."""
        node, in_brackets = outer.node, outer.in_brackets or outer.node.style == "flow"
        if node.kind == "scalar":
            yield from [outer] if self.skeleton.words.search(node.value) else ()
            return
        for place, child in enumerate(node.value):
            if place in (node.aliases or ()) or (child.kind == "scalar" and self.skeleton.stem not in child.value):
                continue
            if node.kind == "map":
                key = node.value[place - place % 2]
                step = self.skeleton.filled(key.value) if key.kind == "scalar" else "?"
                inner = Scalar(child, (*outer.where, step), in_brackets, child is key, holder=node)
            else:
                before = node.value[max(0, place - 4) : place]
                inner = Scalar(child, (*outer.where, place), in_brackets, False, before, outer.holder)
            yield from self._with_values(inner)

    def _as_lines(self, piece: Piece, line: int, column: int) -> str:
        if piece.kind != DATA:
            inserts.check_lines(piece, f"the text on line {line}", is_expanded=self.is_expanded(piece.text))
        if piece.kind != DATA or self._data_arrives(piece, " " * column + piece.text):
            return piece.text
        data, core = self._data_to_write(piece, f"the data on line {line}"), piece.text.strip()
        lead, _, tail = piece.text.partition(core)
        written = writer.inline(data) if core.startswith(("[", "{")) else writer.document(data).rstrip("\n")
        return lead + re.sub(r"\n(?=.)", "\n" + " " * (column + len(lead.rpartition("\n")[2])), written) + tail

    def _data(self, piece: Piece) -> Any:
        return values.tree(piece.original, self.literal, typed_keys=self.dialect.typed_keys)

    def _data_to_write(self, piece: Piece, name: str) -> Any:
        if self.is_expanded(piece.text) and inserts.holds(inserts.EXPANSION, [piece]):
            raise inserts.in_doubt(name, self.EXAMPLE, self.FILTER)
        return self._data(piece)

    def _data_arrives(self, piece: Piece, text: str) -> bool:
        try:
            [root] = yaml_text.parse(text, "it")
            read = yaml_text.construct(root, "it", self.dialect)
            spelled = (values.canonical(values.tree(each, self.normal)) for each in (read, self._data(piece)))
            return piece.quoter == "compose_quote" or len(set(spelled)) == 1
        except (UsageError, ValueError):
            return False

    def _edit(self, scalar: Scalar) -> tuple[int, int, str] | None:
        skeleton, node = self.skeleton, scalar.node
        start = _PROPERTIES.match(skeleton.text, node.start.index).end()  # type: ignore[union-attr]
        source, pieces = skeleton.text[start : node.end.index], skeleton.within(node.value)
        span = start, start + len(source.rstrip())
        whole = pieces[0] if node.plain and not scalar.is_key and skeleton.words.fullmatch(node.value) else None
        if whole and whole.kind == DATA and self.takes_data(scalar):
            column = len(skeleton.filled(skeleton.text[start - node.start.column : start]))
            fits = scalar.is_item or not scalar.where or whole.text.startswith(("[", "{"))
            arrives = fits and self._data_arrives(whole, " " * column + whole.text)
            return None if arrives else (*span, writer.inline(self._data_to_write(whole, self.name(scalar))))
        if whole and (whole.kind, whole.text) == (TYPED, "None") and self.takes_data(scalar):
            return (*span, "null")
        if whole and (whole.quoter == self.FILTER or self.is_structure(whole, scalar.where)):
            inserts.check_lines(whole, self.name(scalar), is_expanded=self.is_expanded(whole.text))
            return None
        meanings = self._meanings(scalar, pieces)
        found = self._read_back(scalar, skeleton.filled(source))
        if found and self._arrives(scalar, found, meanings, pieces):
            return None
        if self.may_be_syntax(scalar, found or self._read_as_data(scalar, skeleton.filled(source)), pieces):
            raise inserts.in_doubt(self.name(scalar), self.EXAMPLE, self.FILTER)
        try:
            meant = values.spelled(meanings[0])
            return (*span, writer.inline_key(meant) if scalar.is_key else writer.inline(meant))
        except UsageError as error:
            raise Refused(self.name(scalar), str(error)) from None

    def _meanings(self, scalar: Scalar, pieces: list[Piece]) -> list[str]:
        template = scalar.node.value if scalar.is_key else self.template_of(scalar)
        meanings = self.skeleton.meanings(template, self.FILTER, str if scalar.is_key else self.literal)
        if not scalar.node.plain and self.skeleton.words.fullmatch(template) and pieces[0].quoter == "other":
            meanings.reverse()  # in the template's quotes, those of the filter are part of the value
        if scalar.node.style in ("|", ">") and pieces[-1].kind == DATA:
            return [*meanings, meanings[0].rstrip("\n"), meanings[0].rstrip("\n") + "\n"]
        if scalar.node.style in ("|", ">") and re.search(f"{self.skeleton.words.pattern}\n\\Z", template):
            # A block ends in one line end, whether or not its last value brings one.
            shorter = [meaning[:-1] for meaning in meanings]
            return shorter + meanings if pieces[-1].value[-1:] in ("", "\n") else meanings
        return meanings

    def _read_back(self, scalar: Scalar, written: str) -> Node | None:
        """The scalar that this text is in such a place, if it is one and no more."""
        entry = f"{written}: x" if scalar.is_key else f"x: {written}"
        is_block = scalar.node.style in ("|", ">")
        if is_block:
            # Here it has another depth, so its indent is left to be found.
            text = re.sub(r"\A(x: [|>][-+]?)[1-9]", r"\1", entry)
        else:
            text = f"{{{entry}, end: x}}" if scalar.in_brackets else f"{entry}\nend: x"
        root = _parsed(text)
        is_one = root and root.kind == "map" and len(root.value) == (2 if is_block else 4)
        found = root.value[not scalar.is_key] if root and is_one else None
        return found if found and found.kind == "scalar" and not found.tag else None

    def _read_as_data(self, scalar: Scalar, written: str) -> Node | None:
        root = _parsed(f"[{written}]" if scalar.in_brackets else written) if scalar.node.plain else None
        return root if root and (root.kind != "scalar" or root.tag) and not scalar.is_key else None

    def _arrives(self, scalar: Scalar, found: Node, meanings: list[str], pieces: list[Piece]) -> bool:
        # Some parsers stop at these.
        if found.plain and re.search(r"\t|\?|\A:|:\Z" if scalar.in_brackets else r"\t", found.value):
            return False
        if scalar.is_key:
            is_text = not found.plain or (found.value != "<<" and (self.dialect.is_key or bool)(found.value))
            return is_text and found.value in meanings
        if found.plain and not scalar.node.tag and self.is_typed(found.value):
            return found.value == meanings[0] and self.survives_its_type(found.value, scalar, pieces)
        read, meanings = self.normal(found.value), [self.normal(meaning) for meaning in meanings]
        return read in meanings or inserts.differs_by_a_gap(read, meanings[0], pieces, self.literal)


def _parsed(text: str) -> Node | None:
    try:
        [root] = yaml_text.parse(text, "it")
    except (UsageError, ValueError):
        return None
    return root


def _is_plain(text: str, before: str) -> bool:
    """A word that is text to every reader, and is not the end of a number. Jinja prints null as None."""
    return bool(_SIMPLE(text)) and scalars.is_text(text) and text != "None" and not re.match("[0-9.]", before)
