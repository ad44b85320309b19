"""A queue for one reader, whose timeout always holds, and which a signal handler may write to.

`queue.Queue` can deadlock in a signal handler. `queue.SimpleQueue.get` before Python 3.13 waits for ever if its thread
is held up for the whole timeout at the wrong instant, as happens on a busy machine.
"""

from __future__ import annotations

import collections
import contextlib
import queue
import threading
import time
from typing import Generic, TypeVar

_T = TypeVar("_T")


class Inbox(Generic[_T]):
    def __init__(self) -> None:
        self._items: collections.deque[_T] = collections.deque()
        # Free whenever something may have come since the reader last looked.
        self._news = threading.Lock()

    def empty(self) -> bool:
        return not self._items

    def put(self, item: _T) -> None:
        self._items.append(item)
        with contextlib.suppress(RuntimeError):
            self._news.release()

    def get(self, timeout: float) -> _T:
        """Raises queue.Empty if nothing has come in that time."""
        until = time.monotonic() + timeout
        while not self._items:
            if not self._news.acquire(timeout=min(max(0, until - time.monotonic()), threading.TIMEOUT_MAX)):
                raise queue.Empty
        return self._items.popleft()
