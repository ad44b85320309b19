"""Tell a target that it is asked after a restart's action, which may have done no more than send a signal."""

from __future__ import annotations

import contextlib
import contextvars
import time
from typing import Iterator

# When the action began, and until when a process that has outlived it may still die of it; by `time.time`.
_ACTION = contextvars.ContextVar("action", default=(0.0, 0.0))


@contextlib.contextmanager
def after_an_action(began: float, seconds: float) -> Iterator[None]:
    token = _ACTION.set((began, time.time() + seconds))
    try:
        yield
    finally:
        _ACTION.reset(token)


def is_over(started: float) -> bool:
    """For a process that started then. Outside a restart it always is."""
    began, until = _ACTION.get()
    return started >= began or time.time() >= until
