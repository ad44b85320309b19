"""The lifetime of an attempt: what it holds, so that the deadline can interrupt it from another thread."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Any, Callable, Hashable, Iterator, TypeVar, cast

from .clock import REAL_CLOCK, Clock
from .recent_restart import RecentRestart

T = TypeVar("T")


class Cancelled(BaseException):
    """The scope has ended. Not an Exception, so that no handler takes it for a verdict."""


class Scope:
    # How long after the deadline a blocked call wakes by itself.
    SLACK = 0.05

    def __init__(self, deadline: float, clock: Clock = REAL_CLOCK) -> None:
        self.deadline, self.clock = deadline, clock
        # The reason to report if the work never gets past its present step.
        self.stage = "no answer"
        self.requests = 0
        # The least seconds before the server that it has met should be connected to again.
        self.rest = 0.0
        self.cancelled = False
        # Unlike a socket, a child would outlive this process.
        self.starts_children = False
        self._changed = threading.Condition()
        self._interrupts: list[Callable[[], object]] = []

    def remaining(self) -> float:
        """Return the seconds left, which are more than zero. Raises Cancelled if there are none."""
        left = self.deadline - self.clock.now()
        if self.cancelled or left <= 0:
            raise Cancelled
        return left

    def sleep(self, seconds: float) -> None:
        """Raises Cancelled as soon as the scope ends."""
        with self._changed:
            self._changed.wait_for(lambda: self.cancelled, min(seconds, self.remaining()))
        self.remaining()

    @contextlib.contextmanager
    def holding(self, interrupt: Callable[[], object], release: Callable[[], object] | None = None) -> Iterator[None]:
        """Hold a socket or a process for the length of a block.

        `interrupt` is called from the cancelling thread and must wake the block at once. `release` is called when
        the block ends, and never during `interrupt`, which could otherwise hit a descriptor that has been reused.
        """
        with self._changed:
            self._interrupts.append(interrupt)
        try:
            self.remaining()
            yield
        finally:
            with self._changed:
                self._interrupts.remove(interrupt)
                try:
                    if release:
                        release()
                finally:
                    self._changed.notify_all()

    def cancel(self) -> None:
        with self._changed:
            self.cancelled = True
            for interrupt in self._interrupts:
                with contextlib.suppress(OSError):
                    interrupt()
            self._changed.notify_all()

    def await_release(self, until: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._interrupts, max(0, until - time.monotonic()))


class Session(Scope):
    """The scope of a whole wait, for what its targets share, such as a watch on a daemon thread."""

    def __init__(self, deadline: float, clock: Clock = REAL_CLOCK, *, once: bool = False) -> None:
        super().__init__(deadline, clock)
        # Each target gets a single attempt, so nothing is worth watching.
        self.once = once
        self.restart: RecentRestart | None = None
        self._shared: dict[Hashable, Any] = {}
        self._sharing = threading.RLock()
        self._closers: list[Callable[[], object]] = []

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return this wait's one value for the key. `make` must not block."""
        with self._sharing:
            if key not in self._shared:
                self._shared[key] = make()
            return cast(T, self._shared[key])

    def on_cancel(self, close: Callable[[], object]) -> None:
        """Have the end of the wait close what no thread is using, such as an idle connection."""
        self._closers.append(close)

    def cancel(self) -> None:
        super().cancel()
        for close in self._closers:
            close()


class Attempt(Scope):
    # The loop wakes attempts in turn. Hundreds that woke at once would keep the interpreter's lock from it.
    SLACK = 5.0

    def __init__(self, deadline: float, session: Session, wake: Callable[[], None]) -> None:
        super().__init__(deadline, session.clock)
        self.session = session
        # Asks for this target's next attempt now. It is the same for all of them, and safe from any thread.
        self.wake = wake
