"""Read YAML and JSON within fixed limits. An error gives the line and never quotes the text, which may be a secret."""

from __future__ import annotations

import json
import re
from typing import Any, Callable, NamedTuple

from ...errors import Malformed, PastLimit, UsageError
from ...textfiles import MAX_BYTES, limited
from ..values import MAX_DEPTH, MAX_VALUES, Tagged, check_size, too_deep
from . import parsers
from . import scalars as yaml_scalars

CORE = "tag:yaml.org,2002:"
_SCALAR_TAGS = {f"{CORE}{name}" for name in ("str", "int", "float", "bool", "null", "timestamp", "binary", "merge")}

# Outside quotes, YAML's comments and URLs.
_JSON_COMMENT = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\n]*'|\s#.*|(?:(?<![\w/.*])(?<!\w:)|(?<=[0-9el]))(/[/*])"""


class Node:
    """A scalar, list or map as it was written. An alias is the very node of its anchor."""

    __slots__ = ("aliases", "characters", "depth", "end", "kind", "plain", "start", "style", "tag", "value", "values")

    def __init__(self, kind: str, value: Any, event: Any) -> None:
        self.kind = kind
        self.value = value  # text, or child nodes; those of a map are its keys and values in turn
        self.tag: str | None = event.tag
        self.plain = kind == "scalar" and not event.style
        # A scalar's quote, `|` or `>`; "flow" for a list or map in brackets.
        self.style: str = (event.style or "") if kind == "scalar" else "flow" if event.flow_style else ""
        self.aliases: dict[int, tuple[Any, Any]] | None = None  # the marks of the children that are, by their place
        self.start, self.end = event.start_mark, event.end_mark
        # The sizes that it would have with every alias expanded.
        self.values, self.characters, self.depth = (1, len(value), 0) if kind == "scalar" else (1, 0, 1)


class Dialect(NamedTuple):
    """What one program makes of YAML."""

    resolve: Callable[[str], Any]  # the value of an unquoted scalar
    unique_keys: bool = True
    tags: tuple[str, ...] = ()  # those that it knows besides YAML's own; their values become `Tagged`
    exact: bool = False  # keep YAML's own tags too
    json_number: Callable[[str], Any] | None = None  # the value of a number in JSON, if not that of `resolve`
    is_key: Callable[[str], bool] | None = None  # whether it takes this unquoted scalar as a key, if not all
    typed_keys: bool = False  # an unquoted key is resolved as a value is


KUBECTL = Dialect(yaml_scalars.as_kubectl, unique_keys=False)


def load_documents(text: str, name: str, dialect: Dialect = KUBECTL) -> list[Any]:
    """Return each document that is not empty as plain data, by default as kubectl reads it. Raises UsageError."""
    documents = _json_documents(text, name, dialect)
    if documents is None:
        documents = [construct(root, name, dialect) for root in parse(text, name)]
    return [document for document in documents if document is not None]


def load_document(text: str, name: str, dialect: Dialect = KUBECTL) -> Any:
    """Return the only document, or None if there is none. Raises UsageError."""
    _refuse_json_comments(text, name)
    documents = load_documents(text, name, dialect)
    if len(documents) > 1:
        raise UsageError(f"{name} holds {len(documents)} documents; it must hold one")
    return documents[0] if documents else None


def _refuse_json_comments(text: str, name: str) -> None:
    """To YAML they would be part of the values."""
    if ("//" in text or "/*" in text) and re.match(r"[\s\ufeff]*(?:[{\[]|/[/*])", text):
        for found in re.finditer(_JSON_COMMENT, text):
            if found[1]:
                line = text.count("\n", 0, found.end()) + 1
                raise Malformed(f"{name} has a comment at line {line}, and JSON has none; take it out, or use #", line)


def parse(text: str, name: str) -> list[Node]:
    """Return the root node of each document. Raises UsageError."""
    limited(text, name)
    parser, errors = parsers.library()
    try:
        # PyYAML's own composer recurses in C, and deep nesting would crash the interpreter.
        return _compose(parser(text), name)
    except UsageError:
        raise
    except errors.MarkedYAMLError as error:
        problem = _describe(error, text, name)
    except (errors.YAMLError, ValueError, OverflowError):
        found = re.search("[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]", text)
        line = text.count("\n", 0, found.start()) + 1 if found else 0
        cause = f" at line {line}: it holds a control character" if line else ""
        problem = Malformed(f"{name} is not valid YAML{cause}", line)
    # Raised out here, so that the parser's exception, which quotes the line, is not kept as the context.
    raise problem


def construct(node: Node, name: str, dialect: Dialect) -> Any:
    """Turn a node into data, with aliases and `<<` expanded and every key as text. Raises UsageError."""
    value: Any
    if node.kind == "map":
        value = _construct_map(node, name, dialect)
    elif node.kind == "list":
        value = [construct(child, name, dialect) for child in node.value]
    else:
        resolved = node.plain if node.tag not in _SCALAR_TAGS else node.tag not in (f"{CORE}str", f"{CORE}binary")
        value = dialect.resolve(node.value) if resolved else node.value
    if node.tag is None or node.tag in (f"{CORE}str", f"{CORE}map", f"{CORE}seq"):
        return value
    if node.tag in dialect.tags or (dialect.exact and node.tag in _SCALAR_TAGS):
        return Tagged(node.tag, value)
    if node.tag in _SCALAR_TAGS:
        return value
    raise invalid(name, node.start, "a value has an unknown tag; quote a value that starts with !")


def _construct_map(node: Node, name: str, dialect: Dialect) -> dict[str, Any]:
    own: dict[Any, Any] = {}
    merged: list[Any] | None = None
    for key, child in zip(node.value[::2], node.value[1::2]):
        if key.kind != "scalar":
            raise invalid(name, key.start, "a key is a list or a map; quote a value that starts with {{")
        if dialect.is_key and key.plain and not dialect.is_key(key.value):
            raise invalid(name, key.start, "a key is not text; quote it")
        value = construct(child, name, dialect)
        merges = key.value == "<<" and key.plain
        read = dialect.resolve(key.value) if dialect.typed_keys and key.plain else key.value
        if dialect.unique_keys and (merged is not None if merges else read in own):
            raise invalid(name, key.start, f"the key {json.dumps(key.value)} appears twice")
        if merges:
            merged = [*(value if isinstance(value, list) else [value]), *(merged or [])]
            if not all(isinstance(source, dict) for source in merged):
                raise invalid(name, key.start, "<< takes a map or a list of maps")
        else:
            own[read] = value
    for source in merged or ():
        for inherited, value in source.items():
            hiding = own.setdefault(inherited, value)
            if dialect.exact and hiding is not value and isinstance(hiding, Tagged) and hiding.tag == "!reset":
                # Compose drops a key that is reset before it merges, so the inherited value may count after all.
                own[inherited] = Tagged(hiding.tag, value)
    return own


def _compose(parser: Any, name: str) -> list[Node]:
    roots: list[Node] = []
    anchors: dict[str, Node] = {}
    unfinished: list[Node] = []
    values = characters = 0
    for event in iter(parser.get_event, None):
        kind = type(event).__name__
        if kind in ("MappingEndEvent", "SequenceEndEvent"):
            node = unfinished.pop()
            node.end = event.end_mark
        else:
            if kind == "ScalarEvent":
                node = Node("scalar", event.value, event)
            elif kind in ("MappingStartEvent", "SequenceStartEvent"):
                node = Node("map" if kind == "MappingStartEvent" else "list", [], event)
            elif kind == "AliasEvent":
                if event.anchor not in anchors or anchors[event.anchor] in unfinished:
                    problem = "an alias has no finished anchor before it; quote a value that starts with *"
                    raise invalid(name, event.start_mark, problem)
                node = anchors[event.anchor]
            else:
                continue
            values += node.values
            characters += node.characters
            if values > MAX_VALUES or characters > MAX_BYTES:
                raise PastLimit(
                    f"{name} is past the limit of {MAX_VALUES:,} values or {MAX_BYTES >> 20} MiB, "
                    f"with aliases expanded, at line {event.start_mark.line + 1}",
                    event.start_mark.line + 1,
                )
            if len(unfinished) + node.depth > MAX_DEPTH:
                raise too_deep(name)
            if event.anchor:
                anchors[event.anchor] = node
            if kind.endswith("StartEvent"):
                unfinished.append(node)
                continue
        if unfinished:
            parent = unfinished[-1]
            if kind == "AliasEvent":
                parent.aliases = parent.aliases or {}
                parent.aliases[len(parent.value)] = event.start_mark, event.end_mark
            parent.value.append(node)
            parent.values += node.values
            parent.characters += node.characters
            if node.depth >= parent.depth:
                parent.depth = node.depth + 1
        else:
            roots.append(node)
    return roots


def _json_documents(text: str, name: str, dialect: Dialect) -> list[Any] | None:
    """Read JSON, of which YAML parsers reject some: surrogate pairs, long keys, several objects in a row."""
    limited(text, name)
    start = re.compile(r"[ \t\r\n\ufeff]*")

    def build_map(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        built = dict(pairs)
        if dialect.unique_keys and len(built) < len(pairs):
            raise ValueError  # the YAML parser will name the key and its line
        return built

    resolve = dialect.json_number or dialect.resolve
    decoder = json.JSONDecoder(
        object_pairs_hook=build_map, parse_int=resolve, parse_float=resolve, parse_constant=resolve
    )
    documents: list[Any] = []
    position = 0
    while True:
        position = start.match(text, position).end()  # type: ignore[union-attr]
        if position == len(text):
            break
        if text[position] not in "{[":
            return None
        try:
            document, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            return None
        documents.append(document)
    check_size(documents, name, MAX_DEPTH + 1)
    return documents


def invalid(name: str, mark: Any, problem: str) -> Malformed:
    return Malformed(f"{name} is not valid YAML at line {mark.line + 1}: {problem}", mark.line + 1)


def _describe(error: Any, text: str, name: str) -> Malformed:
    # The parser written in Python quotes what it found; libyaml quotes only what it expected.
    problem = re.sub(r""", but (?:found|got) .*|(?<=character|.. handle) ['"].*['"]""", "", error.problem or "")
    mark = error.problem_mark
    line = "".join(text.split("\n")[mark.line : mark.line + 1])
    if "nesting depth" in problem:
        return too_deep(name)
    if re.match(r" *\t", line):
        problem = "it is indented with a tab; use spaces"
    elif error.context_mark and re.search("quoted|flow|simple key", error.context or ""):
        problem, mark = f"{problem} {error.context}", error.context_mark
    return invalid(name, mark, problem)
