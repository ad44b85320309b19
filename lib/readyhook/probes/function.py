"""A callable as a target, which is how users add a probe of their own."""

from __future__ import annotations

import abc
import sys
import time
from typing import Awaitable, Callable

from ..attempts.options import Options
from ..attempts.outcome import FAILED, READY, WAITING, NotYet, Outcome
from ..attempts.report import NotReady
from ..attempts.scope import Attempt, Cancelled, Session
from ..errors import Failed
from .base import Probe

_SINGLE_LOOK = 5.0
_STORED_STATE = "it uses StoredState, which ops keeps to the hook's own thread; read the value before the wait"


class BuiltIn(abc.ABC):
    """A target of our own that text cannot name. It is callable so that it goes wherever a callable does."""

    label: str
    # It can be pickled, for a wait in another process.
    IS_PORTABLE = False

    @abc.abstractmethod
    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        """As that of a probe, but it masks its own secrets, and may serve one wait after another."""

    def definition(self) -> str | None:
        """For a service, a digest of what it would be started with: a change of that makes its restart due."""
        return None

    def excuse(self, error: Exception) -> str:
        """If this error of a restart's action means only that the service's keeper is busy, say so."""
        return ""

    def is_simulated(self) -> bool:
        """Whether a test framework already answers for it."""
        return False

    def __call__(self) -> bool:
        """Look once."""
        session = Session(time.monotonic() + _SINGLE_LOOK, once=True)
        try:
            return self.attempt(Attempt(session.deadline, session, lambda: None), Options()).state == READY
        except (NotYet, Cancelled):
            return False


class FunctionProbe(Probe):
    """A Python callable is ready when it returns true.

    - It has failed when it raises `readyhook.Failed`. Any other exception is the reason to keep waiting.
    - It has gone when it returns a false value other than None.
    - It runs on another thread, and may be a coroutine function.
    - A call that takes 2 s may have another begun beside it. An `interval` as long as its slowest call prevents that.
    """

    def __init__(self, function: Callable[[], object], options: Options) -> None:
        # Never its repr: that of a partial shows the arguments.
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        super().__init__(function.label if isinstance(function, BuiltIn) else f"{name}()", options)
        self._function = function

    def attempt(self, attempt: Attempt) -> Outcome:
        if isinstance(self._function, BuiltIn):
            return self._function.attempt(attempt, self.options)
        attempt.stage = "it has not returned"
        try:
            result = self._function()
            # A coroutine is true whatever it would return.
            if isinstance(result, Awaitable):
                import asyncio

                result = asyncio.run(_awaited(result))
            if result:
                return Outcome(READY, "it returned true")
        except Failed as error:
            return Outcome(FAILED, str(error) or "it raised Failed", by_request=True)
        except NotReady as error:
            return Outcome(WAITING, error.report.reason)
        except (Exception, SystemExit) as error:
            if _is_from_stored_state(error):
                return Outcome(FAILED, _STORED_STATE, by_request=True)
            return Outcome(WAITING, f"{type(error).__name__}: {error}".rstrip(": "))
        return Outcome(
            WAITING, "it returned None" if result is None else "it returned false", absent=result is not None
        )


def _is_from_stored_state(error: BaseException) -> bool:
    """ops keeps it in SQLite, which refuses every thread but the one that connected."""
    if "sqlite3" not in sys.modules or not isinstance(error, sys.modules["sqlite3"].ProgrammingError):
        return False
    import traceback

    return any(frame.f_globals.get("__name__") == "ops.storage" for frame, _ in traceback.walk_tb(error.__traceback__))


async def _awaited(awaitable: Awaitable[object]) -> object:
    return await awaitable
