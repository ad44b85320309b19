"""The comment `# readyhook: ignore[RULE]` silences a finding.

It goes on the finding's line, anywhere in its task or call, or on the comment lines right above. Several rules are
separated by commas. `# readyhook: ignore-file[RULE]` covers the whole file. In a template, write
`{# readyhook: ignore[RULE] #}`. JSON has no comments, so use `per-path-ignores` there.
"""

from __future__ import annotations

from .. import patterns
from ..findings import Fault
from ..project.source import Source

_COMMENT = patterns.lazy(r"#[ \t-]*readyhook:[ \t]*ignore(-file)?\[([^\]\n]*)\]")
_COMMENT_LINE = patterns.lazy(r"[ \t]*\{?#")


class Suppressions:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.everywhere: set[str] = set()
        self._by_line: dict[int, set[str]] = {}
        for comment in _COMMENT.finditer(source.text) if "readyhook:" in source.text else ():
            line = source.position(comment.start())[0]
            names = self.everywhere if comment[1] else self._by_line.setdefault(line, set())
            names.update(comment[2].replace(",", " ").split())

    def names_at(self, fault: Fault) -> set[str]:
        """The names in comments on the fault's line, in its task or call, or on the comment lines right above."""
        names = set(self.everywhere)
        if self._by_line:
            start, end = fault.span or (fault.offset, fault.offset)
            first = self._source.position(min(start, fault.offset))[0]
            last = self._source.position(max(end, fault.offset))[0]
            while first > 1 and _COMMENT_LINE.match(self._source.lines[first - 2]):
                first -= 1
            names.update(*(self._by_line.get(line, ()) for line in range(first, last + 1)))
        return names
