"""What YAML and JSON files share: nested data for a reader that we do not know, whole or merged into what is there."""

from __future__ import annotations

import os
from typing import Any, ClassVar, Iterable, Mapping

from ..errors import Malformed, RenderError
from ..options import switch
from ..redaction import Line, looks_secret
from .content import EXACT, MERGE, UNSET, Comparison, Content, FormatOptions, encoded, lines_of_data
from .values import Where, check_size, containers, keys_at, printable


class Options(FormatOptions):
    merge = MERGE
    unset = UNSET
    exact = EXACT
    append = switch(
        "With `merge`, a list keeps its items and gains those that it lacks, instead of being replaced.",
        group="yaml and json files",
    )


class NestedFile(Content):
    OPTIONS: ClassVar[type[FormatOptions]] = Options
    TAKES_DATA = TAKES_LISTS = True

    def __init__(self, name: str, source: object, options: Mapping[str, object]) -> None:
        own = Options.of(options)
        self.merges, self._unset, self._appends = own.merge, own.unset, own.append
        self._cache: dict[bytes, Any] = {}
        if (own.unset or own.append) and not own.merge:
            raise RenderError("unset and append work only with merge; without it, the file holds just what you pass")
        super().__init__(name, source, options)

    def _take(self, source: object) -> None:
        if not self._is_text:
            check_size(source, "it")
        self.data = encoded(source if isinstance(source, str) else self._written(source))
        loaded = self._loaded(self.data) if self._is_text or self.merges else None
        given = self._as_map(loaded) if self.merges else {}
        if given is None:
            raise RenderError("only one map can be merged")
        for path in self._unset:
            if keys_at(given, path):
                raise RenderError(f"{printable(path)} is both set and unset")

    @classmethod
    def text_holders(cls, data: Any) -> Iterable[tuple[Where, Any]]:
        return containers(data)

    def against(self, current: bytes | None) -> Comparison:
        if self._unset and current is None and self.data == b"{}\n":
            return Comparison(None, same_meaning=True)
        return super().against(current)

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

    def _as_map(self, loaded: Any) -> dict[Any, Any] | None:
        """None unless it is one map."""
        raise NotImplementedError

    def _shown(self, data: bytes) -> list[Any]:
        """Each document as data for a diff, in which text that looks like another type has quotes."""
        raise NotImplementedError
