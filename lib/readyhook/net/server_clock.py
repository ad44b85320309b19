"""Another host's clock, as far as the Date headers of its replies tell."""

from __future__ import annotations

import contextlib
import email.utils
import time


class ServerClock:
    """A Date has whole seconds, so ours stands for it until a reply shows the two to differ."""

    def __init__(self) -> None:
        self._ahead = 0.0

    def note(self, date: str, asked: float) -> None:
        """`asked` is when the request was sent, by `time.time`."""
        with contextlib.suppress(ValueError, TypeError, IndexError, OverflowError):
            stamp = email.utils.parsedate_to_datetime(date).timestamp()
            least, most = stamp - time.time(), stamp + 1 - asked
            # The least is the safe guess: it makes nothing seem older than it is.
            if not least <= self._ahead <= most:
                self._ahead = least

    def now(self) -> float:
        return time.time() + self._ahead

    def on_our_clock(self, moment: float) -> float:
        """Turn one of its times into one of `time.monotonic`."""
        return time.monotonic() - (self.now() - moment)
