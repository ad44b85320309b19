"""One shape for a unit, a container, a pod's container and a Pebble service."""

from __future__ import annotations

import enum
from typing import Callable, Hashable, Iterable, NamedTuple

from .. import textfiles
from ..redaction import mask

LAST_LINES = 10
# Far more than a report shows, so that a secret at the end of that is still whole when it is masked.
_LONGEST_LINE = 16 * 1024


class Phase(enum.Enum):
    STOPPED = enum.auto()  # it does not run, and its keeper is not about to start it
    CHANGING = enum.auto()  # it is queued, starting, paused or stopping, or is a one-shot under way
    RUNNING = enum.auto()
    RESTARTING = enum.auto()  # it has crashed, and its keeper will start it again
    DONE = enum.auto()  # it has done its job, and has no process that could still die
    FAILED = enum.auto()  # it has crashed, and nothing will start it again


class Signal(enum.Enum):
    """Its own word that it is ready."""

    NONE = enum.auto()  # it has no way to say so
    LACKING = enum.auto()
    GIVEN = enum.auto()  # once in this run: it has notified, listens, or has logged the line
    PASSING = enum.auto()  # a check that is repeated


class Crash(NamedTuple):
    """How a run ended, and its last lines. Either is empty if it is not known."""

    ending: str = ""
    lines: tuple[str, ...] = ()


class State(NamedTuple):
    """What an adapter has read. Times are on the wait's clock, and all text is masked."""

    phase: Phase
    # What it is doing or lacks, as in "it is starting (start-pre)"; after a crash, how it ended.
    words: str
    hint: str = ""
    # The lines that explain the words, most often the end of its log. They are read only if it is not ready.
    details: Callable[[], tuple[str, ...]] = tuple
    signal: Signal = Signal.NONE
    # There is evidence that it is not there, which is what a wait for `gone` needs.
    is_gone: bool = False
    # What its crashes are counted for: a unit's name, a container's ID.
    identity: str = ""
    # It differs for each start.
    run: Hashable = None
    # Minus infinity in a simulation, where no time passes.
    started: float = 0.0
    # The latest time for which this state is known to hold.
    seen: float = 0.0
    # As its keeper counts them, which may be from 0 again after a start by hand.
    crashes: int = 0
    # Its keeper began this run because the one before had crashed.
    follows_crash: bool = False
    last_crash: Callable[[], Crash] = Crash

    @property
    def is_up_so_far(self) -> bool:
        """Whether it is worth looking for a further signal, such as a port or a line of its log."""
        return self.phase in (Phase.RUNNING, Phase.DONE) and self.signal is not Signal.LACKING

    def with_signal(self, is_given: bool, words: str) -> State:
        given = Signal.PASSING if self.signal is Signal.PASSING else Signal.GIVEN
        return self._replace(signal=given if is_given else Signal.LACKING, words=words)


def log_lines(log: bytes, secrets: Iterable[str]) -> tuple[str, ...]:
    """The end of a log, masked, as a report shows it."""
    text = mask("\n".join(line[:_LONGEST_LINE] for line in textfiles.printed_lines(log)), secrets)
    return tuple(f"log: {line}" for line in text.splitlines()[-LAST_LINES:])
