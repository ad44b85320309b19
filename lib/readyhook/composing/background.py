"""Work on a daemon thread, which the deadline can leave behind."""

from __future__ import annotations

import queue
import threading
from typing import Callable, Generic, TypeVar

from ..attempts.inbox import Inbox
from ..attempts.scope import Cancelled, Scope

_T = TypeVar("_T")


class Background(Generic[_T]):
    def __init__(self, work: Callable[[], _T]) -> None:
        self._done: Inbox[_T | BaseException] = Inbox()
        threading.Thread(target=self._run, args=[work], name="readyhook", daemon=True).start()

    def result(self, scope: Scope) -> _T:
        """Raises what the work has raised, or Cancelled if the scope ends first."""
        try:
            result = self._done.get(timeout=scope.remaining() + 2 * Scope.SLACK)
        except queue.Empty:
            raise Cancelled from None
        if isinstance(result, BaseException):
            raise result
        return result

    def _run(self, work: Callable[[], _T]) -> None:
        try:
            self._done.put(work())
        except BaseException as error:
            self._done.put(error)
