"""What has happened so far, as the threads that watch the host tell it."""

from __future__ import annotations

import collections
import threading
import time
from typing import Callable, NamedTuple

from ..redaction import mask_start
from ..waiting.progress import one_line

# Of one target's events, this many are kept from the start and as many from the end.
_KEPT = 5
_MOST_TARGETS = 1000
_LONGEST_REASON = 600
# A step that is over sooner than this is not worth a line.
_BRIEF = 1.0


class Event(NamedTuple):
    """One change. `reason` goes on from `target`, as in "systemd:api" "is active"."""

    elapsed: float
    target: str
    reason: str

    def __str__(self) -> str:
        return f"{self.elapsed:7.1f} s  {self.target} {self.reason}"


class Log:
    """Safe from any thread. Times are seconds since the observation began."""

    def __init__(self, began: float) -> None:
        self.began = began
        self.on_event: Callable[[Event], object] = lambda _event: None
        self._writing = threading.Lock()
        self._by_target: collections.OrderedDict[tuple[str, bool], list[Event]] = collections.OrderedDict()
        self._steps: dict[str, Event] = {}
        self._left_out = 0

    def now(self) -> float:
        return time.monotonic() - self.began

    def ago(self, seconds: float) -> float:
        """The time of what another's clock dates that far back, or the present if that cannot be right."""
        now = self.now()
        return now - seconds if 0 <= seconds <= now else now

    def add(self, elapsed: float, target: str, reason: str, *, step: bool = False, given: bool = False) -> None:
        """A `step`, such as starting, is dropped if it proves brief. A `given` target has a history of its own."""
        event = Event(round(elapsed, 3), one_line(target), one_line(mask_start(reason, _LONGEST_REASON)))
        with self._writing:
            events = self._by_target.setdefault((target, given), [])
            self._by_target.move_to_end((target, given))
            before = None if given else self._steps.pop(target, None)
            if before in events and elapsed - before.elapsed < _BRIEF:
                events.remove(before)
            if step:
                self._steps[target] = event
            events.append(event)
            if len(events) > 2 * _KEPT:
                del events[_KEPT]
                self._left_out += 1
            if len(self._by_target) > _MOST_TARGETS:
                self._left_out += len(self._by_target.popitem(last=False)[1])
            self.on_event(event)

    def reword(self, target: str, old: str, new: str) -> None:
        """More has become known."""
        with self._writing:
            events = self._by_target.get((target, False), [])
            events[:] = [event._replace(reason=event.reason.replace(old, new)) for event in events]

    def forget(self, target: str) -> None:
        """It has turned out to be noise."""
        with self._writing:
            self._by_target.pop((target, False), None)

    def close(self) -> tuple[list[Event], int]:
        """Return the events in order, and how many more there were."""
        with self._writing:
            self.on_event = lambda _event: None
            found = [event for events in self._by_target.values() for event in events]
            return sorted(found, key=lambda event: event.elapsed), self._left_out
