"""Choose what to say about work that lasts, for a reader who may be following twenty hosts at once."""

from __future__ import annotations

import collections
import math
import re
from typing import Sequence

from ..attempts.report import TargetReport

SIGN_OF_LIFE = 60.0
# How long a reason must stand when much has been said, or when it has been said before. Each repeat doubles it.
_STANDING = 8.0
_MOST_LINES = 3
_LONGEST_PART = 200
_NUMBER = re.compile(r"\b(?:\d\w*|(?=[a-f]*\d)[\da-f]{4,})(?:[.,:]\d+)*\b")
_LOG = "log: "


class _Story:
    """What one target says now, and what has been told of it."""

    def __init__(self) -> None:
        self.gist, self.since = "", 0.0
        self.last_told = ""
        self.told: collections.Counter[str] = collections.Counter()

    def tell(self) -> None:
        self.told[self.gist] += self.gist != self.last_told
        self.last_told = self.gist


class Narrator:
    """It speaks at most every `pause` seconds, and of passing reasons at most `most_a_minute` times."""

    def __init__(self, *, pause: float = 5.0, most_a_minute: float = 4, named: bool = True) -> None:
        self._pause, self._most_a_minute, self._named = pause, most_a_minute, named
        self._stories: dict[int, _Story] = collections.defaultdict(_Story)
        self._spoke_at = [-math.inf]

    def lines(self, now: float, reports: Sequence[TargetReport]) -> list[str]:
        """Call it often, with the same targets in the same order. Their reports are masked already."""
        tried = [(self._stories[index], report) for index, report in enumerate(reports) if report.attempts]
        for story, report in tried:
            gist = _gist(report)
            if gist != story.gist:
                story.gist, story.since = gist, now
        silence = now - self._spoke_at[-1]
        if silence < self._pause:
            return []
        recent = [moment for moment in self._spoke_at if now - moment < SIGN_OF_LIFE]
        chosen = [(story, report) for story, report in tried if self._is_news(story, report, now, len(recent))]
        if not chosen and silence >= SIGN_OF_LIFE:
            chosen = [(story, report) for story, report in tried if not report.ready]
        if not chosen:
            return []
        self._spoke_at = [*recent, now]
        groups: dict[str, list[TargetReport]] = {}
        for story, report in sorted(chosen, key=lambda pair: (pair[1].ready, not pair[1].details)):
            story.tell()
            groups.setdefault(story.gist, []).append(report)
        lines = [self._line(group) for group in list(groups.values())[:_MOST_LINES]]
        untold = sum(map(len, list(groups.values())[_MOST_LINES:]))
        if untold:
            lines[-1] += f" (and {untold} more)"
        if len(reports) > 1:
            lines[-1] += f" [{sum(report.ready for report in reports)} of {len(reports)} ready]"
        return lines

    def _is_news(self, story: _Story, report: TargetReport, now: float, lately: int) -> bool:
        if story.gist == story.last_told or (report.ready and not story.last_told):
            return False
        repeats = story.told[story.gist]
        if repeats or lately >= self._most_a_minute:
            return bool(now - story.since >= _STANDING * 2 ** max(0, repeats - 1))
        return True

    def _line(self, group: Sequence[TargetReport]) -> str:
        first = group[0]
        names = _short(first.target) + (f" and {len(group) - 1} more" if len(group) > 1 else "")
        if first.ready:
            return f"{names}: {'gone' if first.gone else 'ready'}"
        said = "; ".join(_short(part) for part in (first.reason, _cause(first)) if part)
        return f"{names}: {said}" if self._named else said


def _cause(report: TargetReport) -> str:
    """The deepest cause comes first, but of a log it is the last line that says most."""
    logged = [line for line in report.details if line.startswith(_LOG)]
    return logged[-1] if logged else next(iter(report.details), "")


def _gist(report: TargetReport) -> str:
    """Counts, times and ids change all the while, and so does a log."""
    if report.ready:
        return report.state
    cause = _cause(report)
    return _NUMBER.sub("0", f"{report.reason}; {_LOG if cause.startswith(_LOG) else cause}")


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_PART else f"{text[:_LONGEST_PART]}..."
