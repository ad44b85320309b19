"""A JSON file: from data or text, whole or merged into what is there."""

from __future__ import annotations

import json
import re
from typing import Any, Mapping, Sequence

from ...errors import RenderError
from ...textfiles import decode
from .. import values
from ..content import REST
from ..nested import NestedFile
from ..rendered import Piece
from ..yaml import scalars
from . import text as json_text


class _Number:
    """As it was written, since a float would round it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Number) and (self.text == other.text or self._exact() == other._exact())

    def _exact(self) -> str:
        # A reader that wants a whole number takes 1, but not 1.0.
        return self.text if self.text.lstrip("-").isdigit() else values.fraction(self.text)


class JsonFile(NestedFile):
    """A JSON file, which is the same whatever its layout, escapes and order of keys.

    `1`, `1.0`, `true` and `"1"` all differ, and the order of a list counts. A string is the file's text, and is refused
    if it is invalid or has a key twice.

    `merge` follows the rules for YAML. It lays the file out anew, with its order of keys, its indent and its spelling
    of numbers.
    """

    @staticmethod
    def load_data(text: str, name: str) -> Any:
        from ..yaml import text as yaml_text

        return yaml_text.load_document(text, name, yaml_text.Dialect(scalars.as_lossless, json_number=scalars.as_json))

    def _quoted(self, pieces: Sequence[Piece]) -> str:
        from . import inserted

        return inserted.quoted(pieces)

    def _written(self, data: object) -> str:
        return json.dumps(values.tree(data), indent=2, ensure_ascii=False) + "\n"

    def _parse(self, text: str) -> Any:
        return json_text.load(text, "it", _Number)

    def _as_map(self, loaded: Any) -> dict[Any, Any] | None:
        return loaded if isinstance(loaded, dict) else None

    def _merged(self, current: bytes, given: bytes) -> bytes:
        text = decode(current, "it")
        old = self._loaded(text.encode()) if text.strip() else {}
        if not isinstance(old, dict):
            raise RenderError("its top level is not a map")
        new = values.merged(old, self._loaded(given), self._appends)
        for path in self._unset:
            for keys in values.keys_at(new, path):
                new = values.without(new, keys)
        if new == old:
            return text.encode() if text.strip() else given
        indent = re.search(r"\n([ \t]+)\S", text)
        written = _dumped(new, "\r\n" if "\r\n" in text else "\n", indent[1] if indent else "  ")
        # JSON can spell half of a surrogate pair, and UTF-8 cannot.
        return (written + ("\r\n" if "\r\n" in text else "\n")).encode("utf-8", "backslashreplace")

    def _meaning(self, data: bytes) -> Mapping[str, object]:
        value = self._loaded(data)
        if not isinstance(value, dict):
            return {REST: [value]}
        # In lists, so that null is not taken for a key that is missing.
        return {key or '""': [key, entry] for key, entry in value.items()}

    def _shown(self, data: bytes) -> list[Any]:
        return [_shown(self._loaded(data))]


def _shown(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shown(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_shown(entry) for entry in value]
    if isinstance(value, str):
        return scalars.shown(value)
    return value.text if isinstance(value, _Number) else value


def _dumped(value: Any, newline: str, indent: str) -> str:
    if not (isinstance(value, (dict, list)) and value):
        return value.text if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
    inner = newline + indent
    if isinstance(value, list):
        return f"[{inner}" + f",{inner}".join(_dumped(entry, inner, indent) for entry in value) + f"{newline}]"
    entries = (f"{_dumped(key, inner, indent)}: {_dumped(entry, inner, indent)}" for key, entry in value.items())
    return f"{{{inner}" + f",{inner}".join(entries) + f"{newline}}}"
