"""Write YAML that every parser reads alike. Libraries quote only what their own resolver would misread."""

from __future__ import annotations

import re
from typing import Any

from ...errors import RenderError
from ..values import Tagged
from .scalars import fits_a_block

# It starts as no number or date does, and holds nothing that is syntax outside brackets.
_PLAIN = re.compile(r"(?:[A-Za-z_/]|\.\.?/|--[A-Za-z])(?:[A-Za-z0-9_./=@+-]|[: ](?=[A-Za-z0-9_./=@+-]))*").fullmatch
_WORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_SPECIAL = re.compile('["\\\\\0-\x1f\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_MAX_KEY = 1000


def document(data: Any) -> str:
    """Write plain data in block style, in its own order."""
    if not (isinstance(data, (dict, list)) and data):
        return inline(data) + "\n"
    lines: list[str] = []
    _block(data, "", "", lines)
    return "\n".join(lines) + "\n"


def inline(value: Any) -> str:
    """Write plain data on one line, as it may stand anywhere in a document."""
    if isinstance(value, str):
        return '"' + _SPECIAL.sub(lambda m: _ESCAPES.get(m[0]) or f"\\u{ord(m[0]):04x}", value) + '"'
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline_key(key)}: {inline(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, Tagged):
        return f"{value.tag} {inline(value.value)}"
    if isinstance(value, float):
        # YAML 1.1 takes 1e+20 for text.
        return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
    return "null" if value is None else str(value).lower()


def inline_key(name: str) -> str:
    """Write a key of a map. Raises RenderError."""
    return _key(name, inline(name))


def _block(data: dict[str, Any] | list[Any], first: str, indent: str, lines: list[str]) -> None:
    """`first` is the indent of the first line, which holds the dash if this is an entry of a list."""
    is_map = isinstance(data, dict)
    entries = data.items() if isinstance(data, dict) else (("", entry) for entry in data)
    for key, value in entries:
        head = f"{first}{_key(key, _text(key))}:" if is_map else f"{first}-"
        first = indent
        if isinstance(value, str):
            if fits_a_block(value):
                lines.append(f"{head} |" if value.endswith("\n") else f"{head} |-")
                lines += [f"{indent}  {line}" if line else "" for line in value.splitlines()]
            else:
                lines.append(f"{head} {_text(value)}")
        elif not (isinstance(value, (dict, list)) and value):
            lines.append(f"{head} {inline(value)}")
        elif is_map:
            lines.append(head)
            _block(value, f"{indent}  ", f"{indent}  ", lines)
        else:
            _block(value, f"{head} ", f"{indent}  ", lines)


def _text(text: object) -> str:
    return text if isinstance(text, str) and _PLAIN(text) and text.lower() not in _WORDS else inline(text)


def _key(key: str, written: str) -> str:
    if len(written) > _MAX_KEY:
        raise RenderError(f"a key is longer than the {_MAX_KEY} characters that YAML allows")
    if key == "<<":
        raise RenderError("data cannot hold the key <<; merge the maps first, or pass text")
    return written
