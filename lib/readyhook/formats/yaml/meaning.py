"""What YAML means to a reader that we do not know. Two meanings are equal only if they are so in YAML 1.1 and 1.2."""

from __future__ import annotations

import json
import re
from typing import Any, Iterator, NamedTuple

from ...errors import Malformed
from .. import values
from . import scalars
from .text import CORE, Node, invalid

_NATURAL_TAGS = {"scalar": f"{CORE}str", "list": f"{CORE}seq", "map": f"{CORE}map"}
_TYPE_TAGS = {CORE + name for name in ("null", "bool", "int", "float")}
_INTEGER = re.compile("[-+]?(?:0*[0-7]|[1-9][0-9]{0,99})|0x[0-9a-fA-F]{1,100}").fullmatch
# YAML 1.1 wants a point and the sign of an exponent, and PyYAML takes `-.5` for text.
_FLOAT = re.compile(r"(?:[-+]?[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+][0-9]+)?").fullmatch
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)").fullmatch


class Atom(NamedTuple):
    """A scalar that is not text to every reader. One of the kind `unquoted` is the same only as itself."""

    kind: str
    text: str


class Tag(NamedTuple):
    name: str
    value: Any


_MERGE_KEY = Atom("unquoted", "<<")
# Its value is the order of a map's keys, which counts where some reader takes two of them for one.
_ORDER = Atom("order", "")
_TAG = Atom("tag", "")


def of(node: Node) -> Any:
    """Text, an Atom, a Tag, a list or a dict. `<<` stays a key, as it is in YAML 1.2. Raises Malformed."""
    value: Any
    if node.kind == "scalar":
        value = _unquoted(node.value) if node.plain and node.tag is None else node.value
        if node.tag == "!" and node.plain:
            value = Atom("unquoted", value)
        elif node.tag in _TYPE_TAGS and isinstance(typed := _unquoted(value), Atom) and node.tag == CORE + typed.kind:
            return typed
    elif node.kind == "list":
        value = [of(child) for child in node.value]
    else:
        value = _map(node)
    return value if node.tag in (None, _NATURAL_TAGS[node.kind]) else Tag(node.tag or "", value)


def _key(node: Node) -> Any:
    if node.kind == "map":
        raise invalid("it", node.start, "a key is a map; quote a value that starts with {{")
    return of(node) if node.kind == "scalar" else Atom("list", repr(of(node)))


def name_of(key: Node) -> Any:
    """What a merge knows a key by. To set "on" or "80" is to set the `on` or `80` that the file has."""
    name = _key(key)
    return name.text if isinstance(name, Atom) and name != _MERGE_KEY else name


def pairs(node: Node) -> Iterator[tuple[Node, Node]]:
    return zip(node.value[::2], node.value[1::2])


def entries(node: Node) -> dict[Any, tuple[Node, Node]]:
    """A map's keys and values by name, with those that `<<` brings. Raises Malformed."""
    found: dict[Any, tuple[Node, Node]] = {}
    for key, value in pairs(node):
        if found.setdefault(name_of(key), (key, value))[0] is not key:
            raise _repeated(key)
    if _MERGE_KEY in found:
        key, sources = found.pop(_MERGE_KEY)
        for source in sources.value if sources.kind == "list" else [sources]:
            if source.kind != "map":
                raise invalid("it", key.start, "<< takes a map or a list of maps")
            found.update({name: pair for name, pair in entries(source).items() if name not in found})
    return found


def as_typed(node: Node) -> Any:
    """What `of` leaves out and the author of a text may mean: the order of keys, and how numbers are spelled."""
    if node.kind != "scalar":
        return [as_typed(child) for child in node.value]
    read = of(node)
    return None if isinstance(read, Atom) and read.kind in ("null", "bool") else node.value


def own_tag(node: Node) -> str | None:
    """Such as `!include`, and unlike `!!str`."""
    return None if (node.tag or CORE).startswith(CORE) else node.tag


def expanded(node: Node) -> Any:
    """Like `of`, as a merge sees it: a map has what `<<` brings, and its tag as an entry."""
    tag = own_tag(node)
    if node.kind == "map":
        return {**{name: expanded(value) for name, (_, value) in entries(node).items()}, **({_TAG: tag} if tag else {})}
    return [expanded(item) for item in node.value] if node.kind == "list" else of(node)


def shown(node: Node) -> Any:
    """As data for a diff."""
    value: Any
    if node.kind == "scalar":
        value = node.value if node.plain and node.tag is None else scalars.shown(node.value)
        return f"{node.tag.replace(CORE, '!!')} {value}" if node.tag else value or None
    if node.kind == "list":
        value = [shown(child) for child in node.value]
    else:
        value = {str(shown(key)): shown(child) for key, child in pairs(node)}
    return {node.tag.replace(CORE, "!!"): value} if node.tag else value


def _unquoted(text: str) -> str | Atom:
    if scalars.is_text(text):
        return text
    word = scalars.as_go(text)
    if word is None or isinstance(word, bool):
        return Atom("null" if word is None else "bool", json.dumps(word))
    if _INTEGER(text) and not re.fullmatch("-0+", text):
        return Atom("int", str(int(text, 16 if "x" in text else 10)))
    if _FLOAT(text):
        return Atom("float", values.fraction(text))
    return Atom("float", text.lower().lstrip("+")) if _NOT_FINITE(text) else Atom("unquoted", text)


def _map(node: Node) -> dict[Any, Any]:
    built: dict[Any, Any] = {}
    for key, child in pairs(node):
        name = _key(key)
        if name in built:
            raise _repeated(key)
        built[name] = of(child)
    if not all(isinstance(name, str) for name in built) and _may_clash(node.value[::2]):
        built[_ORDER] = list(built)
    return built


def _repeated(key: Node) -> Malformed:
    name = f"the key {json.dumps(key.value)}" if key.kind == "scalar" else "a key"
    return invalid("it", key.start, f"{name} appears twice")


def _may_clash(keys: list[Node]) -> bool:
    """As `on` and `yes` do in YAML 1.1, 1 and 1.0 in Python, and 1 and "1" in Go."""
    if any(key.kind != "scalar" or key.tag for key in keys):
        return True
    read = [scalars.as_kubectl(key.value) if key.plain else key.value for key in keys]
    is_obscure = (
        key.plain and isinstance(value, str) and value != "<<" and not scalars.is_text(value)
        for key, value in zip(keys, read)
    )
    return len(set(read)) < len(keys) or len({key.value for key in keys}) < len(keys) or any(is_obscure)
