"""Time and chance as a wait sees them, so that a test can supply its own."""

from __future__ import annotations

import os
import time
from typing import TypeVar

from .inbox import Inbox

_T = TypeVar("_T")


class Clock:
    def now(self) -> float:
        return time.monotonic()

    def cpu(self) -> float:
        """The seconds of work that the calling thread has done."""
        return time.thread_time()

    def chance(self) -> float:
        """A number from 0 to 1. Not from `random`: forked workers and seeded programs would all draw the same."""
        return os.urandom(1)[0] / 255

    def receive(self, events: Inbox[_T], until: float) -> _T:
        """Raises queue.Empty if nothing has come by that time."""
        return events.get(timeout=max(0, until - self.now()))


REAL_CLOCK = Clock()
