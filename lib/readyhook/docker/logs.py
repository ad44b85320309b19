"""Search what a container has printed in its present run."""

from __future__ import annotations

import contextlib
import re
from typing import Callable

from ..attempts.outcome import MAX_REPLY_BYTES, READY, Outcome
from ..durations import timestamp
from .containers import Container
from .engine import Inspector, Refused

_TIMESTAMP = rb"(?m)^(\d{4}-\S+) "
# The engine notes a start only after a quick process has said everything.
_LATE_START = 2.0


class RunLog:
    """Remembers how far it has read, so that a long log is read in pieces, and a match is not looked for twice."""

    def __init__(self) -> None:
        self._run: object = None
        self._since = 0.0
        self._match: Outcome | None = None

    def search(self, container: Container, engine: Inspector, examine: Callable[[bytes], Outcome]) -> Outcome:
        """Return the outcome of the first piece that is ready, or else of the last. Raises NotYet."""
        run = container.id, container.started
        if run == self._run and self._match:
            return self._match
        since = self._since if run == self._run else _beginning(container, engine)
        while True:
            text = engine.log(container.id, framed=container.log_is_framed, since=since, first=MAX_REPLY_BYTES)
            outcome = examine(re.sub(_TIMESTAMP, b"", text))
            reached = max(map(timestamp, map(bytes.decode, re.findall(_TIMESTAMP, text)[-1:])), default=since)
            if outcome.state == READY or len(text) < MAX_REPLY_BYTES or reached <= since:
                break
            since = reached
        self._run, self._since, self._match = run, since, outcome if outcome.state == READY else None
        return outcome


def _beginning(container: Container, engine: Inspector) -> float:
    """A time after the last line of the run before, and before the first of this one."""
    if container.status != "exited":
        return container.finished
    ends = [container.started - _LATE_START]
    with contextlib.suppress(Refused):
        # A quick run has ended before its start is noted.
        deaths = engine.events(
            ends[0], max(ends[0], min(container.started, container.finished)), container=[container.id], event=["die"]
        )
        ends += [each["timeNano"] / 1e9 for each in deaths]
    return max(ends)
