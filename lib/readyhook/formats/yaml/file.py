"""A YAML file: from data or text, whole or merged into what is there."""

from __future__ import annotations

import re
from typing import Any, Mapping, NamedTuple, Sequence

from ...textfiles import decode
from .. import values
from ..content import REST
from ..nested import NestedFile
from ..rendered import Piece
from . import meaning, scalars, writer
from . import text as yaml_text

# First lines that cloud-init and the kernel act on, and the directive that picks a version of YAML.
_DIRECTIVES = re.compile(r"\A#(?:!|cloud-|# *template:)[^\r\n]*|^%YAML[ \t]+\S+", re.MULTILINE)
# They end a line in YAML 1.1 but not in 1.2, and our parser knows only the first.
_OLD_LINE_ENDS = re.compile("[\x85\u2028\u2029]")


class _Loaded(NamedTuple):
    text: str
    roots: list[yaml_text.Node]
    documents: list[Any]


class YamlFile(NestedFile):
    """A YAML file, which is the same if no reader of YAML 1.1 or 1.2 could tell the difference.

    Data is written so that every parser reads it back. A string is the file's text, and is refused if it is invalid or
    has a key twice.

    - No change: layout, comments, quotes around text, aliases; `~` and `null`.
    - A change: the order of a list; `1`, `1.0` and `"1"`; `yes`, `"yes"` and `true`; `0o17` and `15`; `<<` and the keys
      that it brings; tags; `%YAML`; a first line such as `#cloud-config`.
    - From text, the order of keys and the spelling of a number are a change too.

    `merge` sets keys at any depth. Any value but a map replaces the old one, a list and `None` included. A missing or
    empty file is created, and one that is not one map is refused. A key in a path of `unset` may hold dots itself, and
    a path that is not there is no error.

    A merge writes only the entries that change, in the file's indentation and quoting. It refuses to change a value
    that aliases use. A tagged list or map keeps its tag. To replace it with another kind of value, or to replace an
    `!include`, `unset` it first.
    """

    IS_YAML = True

    @staticmethod
    def load_data(text: str, name: str) -> Any:
        dialect = yaml_text.Dialect(scalars.as_lossless, json_number=scalars.as_json, typed_keys=True)
        return yaml_text.load_document(text, name, dialect)

    def _quoted(self, pieces: Sequence[Piece]) -> str:
        from . import inserted

        return inserted.Quoter().quoted(pieces)

    def _written(self, data: object) -> str:
        return writer.document(values.tree(data, typed_keys=True))

    def _parse(self, text: str) -> _Loaded:
        text = text[1:] if text.startswith("\ufeff") else text
        roots = yaml_text.parse(text, "it")
        return _Loaded(text, roots, [meaning.of(root) for root in roots])

    def _as_map(self, loaded: _Loaded) -> dict[Any, Any] | None:
        is_map = len(loaded.roots) == 1 and loaded.roots[0].kind == "map"
        return meaning.expanded(loaded.roots[0]) if is_map else None

    def _merged(self, current: bytes, given: bytes) -> bytes:
        from . import merging

        text = decode(current, "it")
        merged = merging.merged(text, self._loaded(given).roots[0], self._unset, self._appends)
        return (b"\xef\xbb\xbf" if current.startswith(b"\xef\xbb\xbf") else b"") + merged.encode()

    def _meaning(self, data: bytes) -> Mapping[str, object]:
        text, roots, documents = self._loaded(data)
        rest: list[object] = [_DIRECTIVES.findall(text), text if _OLD_LINE_ENDS.search(text) else ""]
        by_key: dict[str, list[object]] = {REST: rest}
        for number, (root, document) in enumerate(zip(roots, documents)):
            others = dict(document) if isinstance(document, dict) else document
            named: dict[str, dict[object, object]] = {}
            for key, value in meaning.pairs(root) if isinstance(document, dict) else ():
                if key.kind == "scalar" and key.value:
                    entry = others.pop(meaning.of(key)), self._is_text and meaning.as_typed(value)
                    named.setdefault(key.value, {})[meaning.of(key)] = entry
            for name, entries in named.items():
                by_key.setdefault(name, []).append((number, entries))
            rest += others, self._is_text and meaning.as_typed(root)
        return by_key

    def _shown(self, data: bytes) -> list[Any]:
        text, roots, _ = self._loaded(data)
        return [*_DIRECTIVES.findall(text), *map(meaning.shown, roots)]
