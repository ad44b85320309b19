"""Set and unset nested keys in YAML text. Only those entries are written anew; every other character stays."""

from __future__ import annotations

import contextlib
import copy
import re
from typing import Any, Iterator, Sequence

from ...errors import RenderError, UsageError
from .. import values
from . import meaning, nodes_writer
from . import text as yaml_text
from .text import Node

# An anchor and a tag, which a node's marks include.
_PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s|#.*)+)*")


def merged(text: str, given: Node, unset: Sequence[str], append: bool) -> str:
    """As `values.merged` has it. Raises UsageError."""
    root = _root(text)
    for path in unset:
        while root and (found := values.keys_at(meaning.expanded(root), path)):
            editor = _Editor(text, root, False, False)
            editor.remove(root, found[0])
            text = editor.result()
            if not _means(text, values.without(meaning.expanded(root), found[0])):
                raise _refusal(editor)
            root = _root(text)
    if root:
        given = _with_old_parts(root, given, append, ())
    old = meaning.expanded(root) if root else {}
    wanted = values.merged(old, meaning.expanded(given))
    if wanted == old:
        return text
    # A block scalar reads best, but would swallow a deeply indented comment after it.
    for with_blocks, keeps_items in (True, True), (False, True), (False, False):
        editor = _Editor(text, root, with_blocks, keeps_items)
        if root:
            editor.set_keys(root, given, old, wanted)
        else:
            editor.start(given)
        if _means(editor.result(), wanted):
            return editor.result()
    raise _refusal(editor)


def _root(text: str) -> Node | None:
    roots = yaml_text.parse(text, "it")
    if len(roots) > 1:
        raise RenderError(f"it holds {len(roots)} documents; it must hold one")
    root = roots[0] if roots and (roots[0].kind != "scalar" or roots[0].start.index < roots[0].end.index) else None
    if root and root.kind != "map":
        raise RenderError("its top level is not a map")
    if root:
        meaning.of(root)  # which refuses a key that appears twice, at any depth
    return root


def _means(text: str, wanted: object) -> bool:
    with contextlib.suppress(UsageError):
        return [meaning.expanded(each) for each in yaml_text.parse(text, "it")] == [wanted]
    return False


def _refusal(editor: _Editor) -> RenderError:
    if editor.touches_anchor:
        return RenderError("a value is under an anchor, and would change wherever that is used; edit it by hand")
    return RenderError("its layout does not let those keys be changed without changing others; edit it by hand")


def _with_old_parts(old: Node, given: Node, append: bool, where: values.Where) -> Node:
    """What is given, with the old tags of its lists and maps, and to `append` the old items. Raises RenderError."""
    new, tag = copy.copy(given), meaning.own_tag(old)
    if old.kind == given.kind != "scalar":
        new.tag = given.tag or tag
    elif tag and not meaning.own_tag(given) and ("include" in tag or (old.kind, given.kind) != ("scalar", "scalar")):
        lost = f"{values.path(where)} has the tag {values.printable(tag)}, and what that brings would be lost"
        raise RenderError(f"{lost}; merge into the file that it names, or unset it first")
    if old.kind == given.kind == "map":
        present, new.value = meaning.entries(old), []
        for name, (key, value) in meaning.entries(given).items():
            new.value += (
                key,
                _with_old_parts(present[name][1], value, append, (*where, str(name))) if name in present else value,
            )
    elif old.kind == given.kind == "list" and append:
        places = values.lacking(meaning.expanded(old), meaning.expanded(given))
        new.value = old.value + [given.value[place] for place in places]
    return new


class _Editor:
    def __init__(self, text: str, root: Node | None, with_blocks: bool, keeps_items: bool) -> None:
        self._text, self._with_blocks, self._keeps_items = text, with_blocks, keeps_items
        self._edits: list[tuple[int, int, str]] = []
        line_end = re.search(r"\r\n?|\n", text)
        self._newline = line_end[0] if line_end else "\n"
        steps = list(self._steps(root)) if root else []
        self._map_step = next((step for kind, step in steps if kind == "map"), 2)
        self._dash_step = next((step for kind, step in steps if kind == "list"), self._map_step)
        self.touches_anchor = False

    def result(self) -> str:
        pieces: list[str] = []
        done = 0
        # Of two additions in one place, that to the inner map was made first.
        for start, end, new in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += self._text[done:start], new.replace("\n", self._newline)
            done = end
        # A block scalar needs its last line end.
        last = "".join(pieces[-1:])
        ends_in_lines = done == len(self._text) and self._newline in last and last[-1] not in "\r\n"
        return "".join(pieces) + (self._newline if ends_in_lines else self._text[done:])

    def start(self, given: Node) -> None:
        """For a file that holds only comments and the marks around a document."""
        closing = re.search(r"^\.\.\.", self._text, re.MULTILINE)
        place = closing.start() if closing else len(self._text)
        lead = "\n" if self._text[place - 1 : place].strip("\r\n") else ""
        self._edits.append((place, place, f"{lead}{self._written(_combined(None, given), 0, False)}\n"))

    def set_keys(self, node: Node, given: Node, old: dict[Any, Any], wanted: dict[Any, Any]) -> None:
        self.touches_anchor |= self._text.startswith("&", node.start.index)
        places = {meaning.name_of(key): 2 * number + 1 for number, key in enumerate(node.value[::2])}
        present = meaning.entries(node)
        added: list[Node] = []
        for name, (key, value) in meaning.entries(given).items():
            if name in old and old[name] == wanted[name]:
                continue
            before = present[name][1] if name in present else None
            if name not in places or not before:
                added += key, _combined(before, value)
            elif (
                before.kind == value.kind == "map"
                and meaning.own_tag(before) == meaning.own_tag(value)
                and before.value
                and not _is_alias(node, places[name])
            ):
                self.set_keys(before, value, old[name], wanted[name])
            elif self._keeps_items and _is_a_block(node, places[name], "list") and value.kind == "list" and value.value:
                self._set_items(node, places[name], value)
            else:
                self._replace(node, places[name], _combined(before, value))
        if added:
            self._add(node, added)

    def remove(self, node: Node, keys: Sequence[str]) -> None:
        self.touches_anchor |= self._text.startswith("&", node.start.index)
        names = [meaning.name_of(key) for key in node.value[::2]]
        place = 2 * names.index(keys[0]) + 1 if keys[0] in names else 0
        if not place or (keys[1:] and _is_alias(node, place)):
            self.touches_anchor = True
            return
        if keys[1:]:
            child = node.value[place]
            if keys[2:] or len(child.value) > 2 or child.style == "flow":
                self.remove(child, keys[1:])
            else:
                # With no line below it, the key would hold null.
                self.touches_anchor |= self._text.startswith("&", child.start.index)
                self._replace(node, place, _holding(child, []))
            return
        start, end = _marks(node, place - 1)[0].index, self._end(node, place)
        self.touches_anchor |= re.search(r"(?<!\w)&\w", self._text[start:end]) is not None
        if node.style == "flow":
            if place + 1 < len(node.value):
                end = _marks(node, place + 1)[0].index
            elif place > 1:
                start = self._end(node, place - 2)
            self._edits.append((start, end, ""))
        elif len(node.value) == 2:
            self._edits.append((start, self._line_end(end), "{}"))
        else:
            self._edits.append((start - self._column(node), self._line_end(end) + len(self._newline), ""))

    def _replace(self, node: Node, place: int, new: Node) -> None:
        start = _marks(node, place - 1)[1].index
        end = self._end(node, place)
        self.touches_anchor |= re.search(r"(?<!\w)&\w", self._text[start:end]) is not None
        written = self._entries(node, [_named("k", new), new])[1:]
        if _is_a_block(node, place, "list") or _is_a_block(node, place, "map"):
            # The comment on the key's line stays, and those of the old entries go with them.
            first, newline, others = written.partition("\n")
            comment = re.search(r"[ \t]+#.*", self._text[start : self._line_end(start)])
            written, end = f"{first}{comment[0] if comment else ''}{newline}{others}", self._line_end(end)
        elif node.style != "flow" and "\n" in written:
            # A comment after the old value stays on the key's line, since a block scalar would swallow it.
            first, _, others = written.partition("\n")
            line_end = self._line_end(end)
            written, end = f"{first}{self._text[end:line_end].rstrip()}\n{others}", line_end
        else:
            gap = re.compile(r"[ \t]*:[ \t]+(?=[^\s#])").match(self._text, start, end)
            written = gap[0] + written[2:] if gap else written
        self._edits.append((start, end, written))

    def _set_items(self, node: Node, place: int, new: Node) -> None:
        """An item that stays keeps its lines, and the comments above them."""
        old = node.value[place]
        start = done = self._line_end(_marks(node, place - 1)[1].index)
        sources: dict[str, list[str]] = {}
        for number, item in enumerate(old.value):
            end = self._line_end(self._end(old, number))
            sources.setdefault(repr(meaning.of(item)), []).append(self._text[done:end].replace(self._newline, "\n"))
            done = end
        lines = []
        for item in new.value:
            kept = sources.get(repr(meaning.of(item)))
            lines.append(kept.pop(0) if kept else self._item(old, item))
        self.touches_anchor |= re.search(r"(?<!\w)&\w", self._text[start:done]) is not None
        self._edits.append((start, done, "".join(lines)))

    def _item(self, node: Node, item: Node) -> str:
        """The lines of a new item in that list, in the quotes of the last one."""
        holder = _holding(node, [_combined(node.value[-1] if item.kind == "scalar" else None, item)])
        return "\n" + " " * self._column(node) + self._written(holder, self._column(node), False)

    def _add(self, node: Node, children: list[Node]) -> None:
        written = self._entries(node, children)
        if not node.value:
            self._edits.append((node.end.index - 1, node.end.index - 1, written))
            return
        end = self._end(node, len(node.value) - 1)
        if node.style == "flow":
            self._edits.append((end, end, f", {written}"))
        else:
            end = self._line_end(end)
            self._edits.append((end, end, f"\n{' ' * self._column(node)}{written}"))

    def _entries(self, node: Node, children: list[Node]) -> str:
        """These keys and values as they would stand in that map, from the first key on."""
        holder = _holding(node, children)
        if node.style == "flow":
            return self._written(holder, 0, True)[1:-1]
        return self._written(holder, self._column(node), False)

    def _written(self, node: Node, column: int, flow: bool) -> str:
        """A list or map without its tag, from its first character on."""
        writer = nodes_writer.Writer(self._map_step, self._dash_step, self._with_blocks)
        return writer.in_brackets(node) if flow else writer.in_lines(node, column)

    def _end(self, node: Node, place: int) -> int:
        """Where a child's last character is. Its own mark is past the comments and blank lines that follow it."""
        child, end = node.value[place], int(_marks(node, place)[1].index)
        if _is_alias(node, place) or child.style == "flow":
            return end
        if child.kind != "scalar":
            return self._end(child, len(child.value) - 1)
        if child.style in ("|", ">"):
            source = self._text[child.start.index : end]
            tail = r"(?:\r\n?|\n)[ \t]*\Z" if child.value.endswith("\n\n") else r"[\r\n][ \t\r\n]*\Z"
            return int(child.start.index) + len(re.sub(tail, "", source, count=1))
        return end

    def _line_end(self, position: int) -> int:
        found = re.compile(r"[\r\n]").search(self._text, position)
        return found.start() if found else len(self._text)

    def _column(self, node: Node) -> int:
        """That of a map's keys, or of a list's dashes."""
        if node.kind == "map":
            first = int(_marks(node, 0)[0].index)
            first -= len(re.search(r"(?:\? +)?\Z", self._text[max(0, first - 9) : first])[0])  # type: ignore[index]
        else:
            first = _PROPERTIES.match(self._text, node.start.index).end()  # type: ignore[union-attr]
        return first - self._text.rfind(self._newline[-1], 0, first) - 1

    def _steps(self, node: Node) -> Iterator[tuple[str, int]]:
        """How far each nested map and list is indented."""
        for place, child in enumerate(node.value):
            if child.kind != "scalar" and child.style != "flow" and not _is_alias(node, place):
                step = self._column(child) - self._column(node)
                if node.kind == "map" and 0 <= step <= 8 and (step > 1 or child.kind == "list"):
                    yield child.kind, step
                yield from self._steps(child)


def _is_alias(node: Node, place: int) -> bool:
    return place in (node.aliases or ())


def _is_a_block(node: Node, place: int, kind: str) -> bool:
    """Whether that child is a list or map with an entry to a line."""
    return bool(node.value[place].kind == kind and node.value[place].style != "flow" and not _is_alias(node, place))


def _marks(node: Node, place: int) -> tuple[Any, Any]:
    return (node.aliases or {}).get(place) or (node.value[place].start, node.value[place].end)


def _holding(node: Node, children: list[Node]) -> Node:
    holder = copy.copy(node)
    holder.value = children
    return holder


def _named(name: str, like: Node) -> Node:
    key = copy.copy(like)
    key.kind, key.value, key.tag, key.plain, key.style = "scalar", name, None, True, ""
    return key


def _combined(old: Node | None, given: Node) -> Node:
    """What takes the old node's place, in its style."""
    new = copy.copy(given)
    if given.kind == "map":
        found = meaning.entries(old) if old and old.kind == "map" else {}
        for name, (key, value) in meaning.entries(given).items():
            found[name] = (found[name][0], _combined(found[name][1], value)) if name in found else (key, value)
        new.value = [node for pair in found.values() for node in pair]
    elif old and old.kind == given.kind == "list" and old.style == "flow" and old.value:
        new.style = "flow"
    elif old and old.style in ("'", '"') and isinstance(meaning.of(given), str) and given.value.isprintable():
        new.plain, new.style = False, old.style
    return new
