"""A YAML file: from data or text, whole or merged into what is there."""

from __future__ import annotations

import re
import sys
from typing import Any, Mapping, NamedTuple

from ...errors import RenderError
from ...textfiles import decode
from .. import values
from ..content import REST, Verdict
from ..nested import NestedFile
from . import meaning, scalars, writer
from . import text as yaml_text

# First lines that cloud-init and the kernel act on, and the directive that picks a version of YAML.
_TELLING_LINES = re.compile(r"\A#(?:!|cloud-|# *template:)[^\r\n]*|^%YAML[ \t]+\S+", re.MULTILINE)
# They end a line in YAML 1.1 but not in 1.2, and our parser knows only the first.
_DISPUTED_BREAKS = re.compile("[\x85\u2028\u2029]")


class _Loaded(NamedTuple):
    text: str
    roots: list[yaml_text.Node]
    documents: list[Any]


class YamlFile(NestedFile):
    IS_YAML = True

    @staticmethod
    def load_data(text: str, name: str) -> Any:
        dialect = yaml_text.Dialect(scalars.as_lossless, json_number=scalars.as_json, typed_keys=True)
        return yaml_text.load_document(text, name, dialect)

    def against(self, current: bytes | None) -> Verdict:
        # Whatever the file holds, or a deployment would work until the day that it first has to edit one.
        if self.merges and self.data is not None and not _has_ruamel():
            import platform

            raise RenderError(
                f"cannot merge into {self._name}: that takes ruamel.yaml 0.17 or later; install it on {platform.node()}"
                f" for {sys.executable}, with `pip install ruamel.yaml` or as the package python3-ruamel.yaml"
            )
        return super().against(current)

    def _written(self, data: object) -> str:
        return writer.document(values.tree(data, typed_keys=True))

    def _parse(self, text: str) -> _Loaded:
        text = text[1:] if text.startswith("\ufeff") else text
        roots = yaml_text.parse(text, "it")
        return _Loaded(text, roots, [meaning.of(root) for root in roots])

    def _is_map(self, loaded: _Loaded) -> bool:
        return len(loaded.roots) == 1 and meaning.is_map(loaded.roots[0])

    def _merged(self, current: bytes, given: bytes) -> bytes:
        from . import merging

        text = decode(current, "it")
        old = self._loaded(text.encode())
        merged = merging.merged(text, old.roots, self._loaded(given).roots[0])
        return (b"\xef\xbb\xbf" if current.startswith(b"\xef\xbb\xbf") else b"") + merged.encode()

    def _meaning(self, data: bytes) -> Mapping[str, object]:
        text, roots, documents = self._loaded(data)
        rest: list[object] = [_TELLING_LINES.findall(text), text if _DISPUTED_BREAKS.search(text) else ""]
        by_key: dict[str, list[object]] = {REST: rest}
        for number, (root, document) in enumerate(zip(roots, documents)):
            others = dict(document) if isinstance(document, dict) else document
            named: dict[str, dict[object, object]] = {}
            for key in root.value[::2] if isinstance(document, dict) else ():
                if key.kind == "scalar" and key.value:
                    named.setdefault(key.value, {})[meaning.of(key)] = others.pop(meaning.of(key))
            for name, entries in named.items():
                by_key.setdefault(name, []).append((number, entries))
            rest.append(others)
        return by_key

    def _shown(self, data: bytes) -> list[Any]:
        text, roots, _ = self._loaded(data)
        return [*_TELLING_LINES.findall(text), *map(meaning.shown, roots)]


def _has_ruamel() -> bool:
    try:
        from ruamel import yaml
    except ImportError:
        return False
    return bool(yaml.version_info >= (0, 17))
