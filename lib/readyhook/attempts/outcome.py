"""What one attempt can find."""

from __future__ import annotations

from typing import Callable, NamedTuple

READY = "ready"
WAITING = "waiting"
FAILED = "failed"

MAX_REPLY_BYTES = 1024 * 1024


class Outcome(NamedTuple):
    state: str
    reason: str
    # A function is called only for the final report, and must return at once.
    hint: str | Callable[[], str] = ""
    # Further lines for the report, the deepest cause first.
    details: tuple[str, ...] = ()
    # There is evidence that the thing is not there, which is what a wait for `gone` needs.
    absent: bool = False
    # The attempt cost nobody anything, so it can be repeated very soon.
    cheap: bool = False
    # The seconds before another attempt is worth making.
    retry_after: float = 0.0
    # It has failed by the user's own test, which also ends a wait for `gone`.
    by_request: bool = False
    # With `keep_reply`, the JSON or text that made it ready. The loop masks the probe's secrets in it.
    reply: object = None
    # The seconds after which it will be ready, if it only stays as it is.
    ready_in: float = 0.0


class NotYet(Exception):
    """Ends an attempt from any depth with the outcome `waiting`."""

    def __init__(
        self,
        reason: str,
        hint: str | Callable[[], str] = "",
        *,
        absent: bool = False,
        cheap: bool = False,
        retry_after: float = 0.0,
    ) -> None:
        super().__init__(reason)
        self.outcome = Outcome(WAITING, reason, hint, absent=absent, cheap=cheap, retry_after=retry_after)
