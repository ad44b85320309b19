"""What YAML and JSON files share: nested data for a reader that we do not know, whole or merged into what is there."""

from __future__ import annotations

import os
from typing import Any, Iterable, Iterator, Mapping

from ..errors import Malformed, RenderError, UsageError
from ..redaction import Line, looks_secret
from ..textfiles import limited
from .content import MERGE, Content, FormatOptions, Verdict, encoded, lines_of_data
from .values import Where
from .yaml.text import check_size


class Options(FormatOptions):
    merge = MERGE


class NestedFile(Content):
    OPTIONS = Options
    TAKES_DATA = TAKES_LISTS = True

    def __init__(self, name: str, source: object, options: Mapping[str, object]) -> None:
        self._name, self.merges = name, Options.of(options).merge
        self._cache: dict[bytes, Any] = {}
        if source is None:
            return
        try:
            if isinstance(source, str):
                self.data = encoded(source[1:] if source.startswith("\ufeff") else source)
                is_map = self._is_map(self._loaded(self.data))
            else:
                check_size(source, "it")
                self.data, is_map = encoded(self._written(source)), isinstance(source, Mapping)
            if self.merges and not is_map:
                raise RenderError("only one map can be merged")
        except UsageError as error:
            raise RenderError(f"cannot write {name}: {error}") from None

    @classmethod
    def from_portable(cls, name: str, source: Any, options: Mapping[str, object]) -> Content:
        """The text has been checked, so it needs a parser only if the file differs."""
        content = cls(name, None, options)
        content.data = None if source is None else encoded(source)
        return content

    @classmethod
    def text_holders(cls, data: Any) -> Iterable[tuple[Where, Any]]:
        return _containers(data, ())

    def against(self, current: bytes | None) -> Verdict:
        if not self.merges or self.data is None or current is None:
            return super().against(current)
        try:
            merged = encoded(self._merged(limited(current, "it"), self.data))
        except UsageError as error:
            raise RenderError(f"cannot merge into {self._name}: {error}") from None
        return self._compare(current, merged)

    def diff_lines(self, data: bytes) -> list[Line]:
        name = os.path.basename(self._name)
        keys = (name,) if looks_secret(name) else ()
        lines: list[Line] = []
        for number, document in enumerate(self._shown(data)):
            lines += [Line("---", (), "")] if number else []
            lines += lines_of_data(document, "", keys)
        return lines

    def _loaded(self, data: bytes) -> Any:
        if data not in self._cache:
            text = data.decode("utf-8", "replace")
            if text.encode() != data:
                raise Malformed("it is not UTF-8")
            self._cache[data] = self._parse(text)
        return self._cache[data]

    def _written(self, data: object) -> str:
        """The text for a caller's data. Raises UsageError, as all that follow do."""
        raise NotImplementedError

    def _parse(self, text: str) -> Any:
        raise NotImplementedError

    def _is_map(self, loaded: Any) -> bool:
        raise NotImplementedError

    def _merged(self, current: bytes, given: bytes) -> bytes:
        raise NotImplementedError

    def _shown(self, data: bytes) -> list[Any]:
        """Each document as data for a diff, in which text that looks like another type has quotes."""
        raise NotImplementedError


def _containers(value: Any, where: Where) -> Iterator[tuple[Where, Any]]:
    if isinstance(value, (dict, list)):
        yield where, value
        for step, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _containers(entry, (*where, step))
