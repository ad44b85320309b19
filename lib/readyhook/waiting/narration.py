"""A task that lasts over five seconds says what it is waiting for, on stderr and in Ansible's log.

    waiting: [web1] 5 s  redis://cache: connection refused [1 of 2 ready]

A host prints its reason when that changes, at most every five seconds, and otherwise once a minute. A change of a
number alone does not count. A reason that keeps coming back is printed less and less often. To turn this off, set the
variable `readyhook_progress: false`.

The controller reads the reasons through a second SSH session, as the login user. That writes no file on the host, needs
no `become` and never prompts. If it fails, the task's result is the same, and `-vvv` says why. A `cmd:` target that
counts sessions or processes does see that session.

A task prints only `still running`, once a minute:

- with `no_log`, `mitogen_via`, or a connection other than `ssh` and `local`;
- if the login needs a password or `private_key`, and there is no master connection;
- with a `process:` target that the second session would meet: Python, a shell, `ssh` or `sshd`.

With `async` it prints nothing. After Ctrl-C or a closed connection, a wait that has lasted three seconds ends on the
host too. A `compose` task goes on.
"""

from __future__ import annotations

import collections
import math
import re
from typing import Sequence

from .. import listing
from ..attempts.report import TargetReport

SIGN_OF_LIFE = 60.0
# How long a reason must last before it is printed again, or after many others. Each repeat doubles it.
_LEAST_AGE = 8.0
_MOST_LINES = 3
_LONGEST_PART = 200
_NUMBER = re.compile(r"\b(?:\d\w*|(?=[a-f]*\d)[\da-f]{4,})(?:[.,:]\d+)*\b")
_LOG = "log: "


class _Message:
    """One part of what a target says, without the counts, times and ids that change all the while."""

    def __init__(self) -> None:
        self.pattern, self._since = "", 0.0
        self.last_told = ""
        self.told: collections.Counter[str] = collections.Counter()

    @property
    def is_new(self) -> bool:
        return self.pattern != self.last_told

    def see(self, text: str, now: float) -> None:
        pattern = _NUMBER.sub("0", text)
        if pattern != self.pattern:
            self.pattern, self._since = pattern, now

    def has_lasted(self, now: float, repeats: int) -> bool:
        return bool(now - self._since >= _LEAST_AGE * 2 ** max(0, repeats - 1))

    def tell(self) -> None:
        self.told[self.pattern] += self.is_new
        self.last_told = self.pattern


class _TargetMessages:
    """What one target says now, and what has been told of it."""

    def __init__(self) -> None:
        self.reason, self._log = _Message(), _Message()

    def see(self, report: TargetReport, now: float) -> None:
        cause = _cause(report)
        logged = cause.startswith(_LOG)
        self.reason.see(report.state if report.ready else f"{report.reason}; {'' if logged else cause}", now)
        self._log.see(cause if logged and not report.ready else "", now)

    def is_news(self, now: float, *, busy: bool) -> bool:
        reason, log = self.reason, self._log
        if not reason.is_new:
            return bool(log.pattern) and log.is_new and log.has_lasted(now, sum(log.told.values()))
        # A crash loop has several phases, and one cause.
        familiar = reason.told[reason.pattern] or (log.pattern and not log.is_new)
        return reason.has_lasted(now, reason.told[reason.pattern]) if familiar or busy else True

    def tell(self) -> None:
        self.reason.tell()
        self._log.tell()


class Narrator:
    """It prints at most every `pause` seconds, and short-lived reasons at most `most_a_minute` times."""

    def __init__(self, *, pause: float = 5.0, most_a_minute: float = 4, named: bool = True) -> None:
        self._pause, self._most_a_minute, self._named = pause, most_a_minute, named
        self._messages: dict[int, _TargetMessages] = collections.defaultdict(_TargetMessages)
        self._spoke_at = [-math.inf]

    def lines(self, now: float, reports: Sequence[TargetReport]) -> list[str]:
        """Call it often, with the same targets in the same order. Their reports are masked already."""
        tried = [(self._messages[index], report) for index, report in enumerate(reports) if report.attempts]
        for messages, report in tried:
            messages.see(report, now)
        # That a target is ready is printed only if its waiting was.
        tried = [(messages, report) for messages, report in tried if messages.reason.last_told or not report.ready]
        silence = now - self._spoke_at[-1]
        if silence < self._pause:
            return []
        recent = [moment for moment in self._spoke_at if now - moment < SIGN_OF_LIFE]
        busy = len(recent) >= self._most_a_minute
        chosen = [(messages, report) for messages, report in tried if messages.is_news(now, busy=busy)]
        if not chosen and silence >= SIGN_OF_LIFE:
            chosen = [(messages, report) for messages, report in tried if not report.ready]
        if not chosen:
            return []
        self._spoke_at = [*recent, now]
        groups: dict[str, list[TargetReport]] = {}
        for messages, report in sorted(chosen, key=lambda pair: (pair[1].ready, not pair[1].details)):
            messages.tell()
            groups.setdefault(messages.reason.pattern, []).append(report)
        lines = [self._line(group) for group in list(groups.values())[:_MOST_LINES]]
        untold = sum(map(len, list(groups.values())[_MOST_LINES:]))
        if untold:
            lines[-1] += f" ({listing.and_more(untold)})"
        if len(reports) > 1:
            lines[-1] += f" [{sum(report.ready for report in reports)} of {len(reports)} ready]"
        return lines

    def _line(self, group: Sequence[TargetReport]) -> str:
        first = group[0]
        names = listing.listed((_short(each.target) for each in group), 1)
        if first.ready:
            return f"{names}: {'gone' if first.gone else 'ready'}"
        said = "; ".join(_short(part) for part in (first.reason, _cause(first)) if part)
        return f"{names}: {said}" if self._named else said


def _cause(report: TargetReport) -> str:
    """The deepest cause comes first, but of a log it is the last line that says most."""
    logged = [line for line in report.details if line.startswith(_LOG)]
    return logged[-1] if logged else next(iter(report.details), "")


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_PART else f"{text[:_LONGEST_PART]}..."
