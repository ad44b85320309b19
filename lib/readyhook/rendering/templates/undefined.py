"""Carry a render past what is undefined, to name all of it at once or to leave it empty."""

from __future__ import annotations

import re
from typing import Any, Callable

import jinja2

from ... import listing
from ...errors import RenderError
from ...formats import quoting

CHOICES = ("error", "empty")
_MAX_SHOWN = 50


def checked(value: object, name: str = "undefined") -> str:
    if value not in CHOICES:
        raise RenderError(f"{name} is error or empty")
    return str(value)


class Gaps:
    def __init__(self, undefined: type, *, collect: bool) -> None:
        """To `collect` is to go on whatever happens, for a render that has failed already."""
        self._undefined, self.collect = undefined, collect
        self._sites: list[tuple[str | None, int]] = []
        self.found: dict[str, tuple[str | None, int]] = {}  # by Jinja's message, the template and the line

    def site(self, template: str | None, line: int) -> int:
        self._sites.append((template, line))
        return len(self._sites) - 1

    def use(self, site: int, value: Any) -> Any:
        if self.collect:
            try:
                if isinstance(value, (self._undefined, list, tuple)):
                    quoting.require_defined(value)
            except jinja2.UndefinedError as error:
                self._note(site, error)
        return "" if isinstance(value, self._undefined) else value

    def attempt(self, site: int, evaluate: Callable[[], Any]) -> Any:
        if not self.collect:
            return evaluate()
        try:
            return evaluate()
        except Exception as error:
            self._note(site, error)
            return ""

    def skip(self, *_arguments: object, **_named: object) -> str:
        """Stands for a function that may do more than return a value."""
        return ""

    def listed(self, main: str, name_of: Callable[[str], str] = str) -> str:
        """`app.j2, line 1: 'a' is undefined; line 4: 'b' is undefined`"""
        entries, last = [], None
        for message, (template, line) in self.found.items():
            name = main if template is None else name_of(template)
            entries.append(f"{f'{name}, ' if name != last else ''}line {line}: {message}")
            last = name
        return " ".join("; ".join(listing.first_of(entries, _MAX_SHOWN)).split())

    def _note(self, site: int, error: Exception) -> None:
        # Text or None that lacks an attribute is most likely what stands in for a gap.
        if isinstance(error, jinja2.UndefinedError) and not re.search("'(?:str|None)(?:Type| object)?'", str(error)):
            self.found.setdefault(str(error), self._sites[site])
