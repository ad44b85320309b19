"""Something on the host that is looked at again and again, on a thread of its own."""

from __future__ import annotations

import abc
import threading
import time
from typing import ClassVar

from ..attempts.outcome import NotYet
from ..attempts.scope import Cancelled, Scope
from ..errors import Error
from ..redaction import mask_start
from ..services.judge import Judge
from ..waiting.progress import one_line
from .events import Log

# A source keeps to this share of a core, over that many seconds, so a crowded host is looked at less often.
_CORE_SHARE, _BURST = 0.02, 5.0
_LONGEST_REST = 2.0
_AFTER_A_FAULT = 1.0
_LONGEST_FAULT = 600
# What has not answered for this long is out of sight.
_LATE = 2.0


class Source(abc.ABC):
    # What it sees, in the plural.
    SUBJECT: ClassVar[str]
    # The least seconds between two looks.
    PACE: ClassVar[float]

    def __init__(self, log: Log, scope: Scope) -> None:
        self.log, self.scope = log, scope
        # What has only just started is worth suggesting too: the wait will see to it that it stays up.
        self.judge = Judge(scope.clock, settle=0)
        # When its first look had ended, well or not.
        self.first_look: float | None = None
        self.ended = threading.Event()
        self._fault = ""
        self._looking_since: float | None = None

    @abc.abstractmethod
    def look(self, *, last: bool) -> None:
        """Log what has changed since the look before. Raises NotYet if it cannot see."""

    def close(self) -> None:  # noqa: B027
        """Let go of what it keeps between looks."""

    def start(self, last_at: float, hurry: threading.Event) -> None:
        """Look until that time, or until `hurry` is set, and then once more."""
        try:
            threading.Thread(target=self._run, args=(last_at, hurry), name="readyhook", daemon=True).start()
        except RuntimeError:
            self._fault, self.first_look = "cannot start a thread", 0.0
            self.ended.set()

    def _run(self, last_at: float, hurry: threading.Event) -> None:
        try:
            last, paid_at = False, -_BURST
            while True:
                cpu = time.thread_time()
                self._look(last)
                if last:
                    return
                now, work = self.log.now(), 0.0 if self.first_look is None else time.thread_time() - cpu
                self.first_look = self.first_look or now
                paid_at = min(max(paid_at, now - _BURST) + work / _CORE_SHARE, now + _LONGEST_REST)
                rest, left = max(_AFTER_A_FAULT if self._fault else self.PACE, paid_at - now), last_at - now
                last = hurry.wait(max(0, min(rest, left))) or left <= rest
        except Cancelled:
            pass
        finally:
            self.close()
            self.ended.set()

    @property
    def read_error(self) -> str:
        """Why what it knows is not up to date, or ""."""
        since = self._looking_since
        if self._fault:
            return self._fault
        if self.first_look is None or (since is not None and self.log.now() - since > _LATE):
            return self.scope.stage
        return ""

    def unseen(self) -> list[str]:
        """What it could not see, each with the cause."""
        if self.read_error:
            return [f"{self.SUBJECT}: {self.read_error}"]
        if self.first_look and self.first_look > _LATE:
            return [f"{self.SUBJECT} in the first {self.first_look:.1f} s: the answer took that long"]
        return []

    def _look(self, last: bool) -> None:
        """Whatever goes wrong, the pause goes on."""
        self._looking_since, fault = self.log.now(), ""
        try:
            self.look(last=last)
        except NotYet as error:
            reason, hint = error.outcome.reason, error.outcome.hint
            fault = f"{reason}; {hint}" if hint and isinstance(hint, str) else reason
        except Error as error:
            fault = str(error)
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
        self._looking_since, self._fault = None, one_line(mask_start(fault, _LONGEST_FAULT))
