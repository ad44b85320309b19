"""A unit, a container, a pod or a Pebble service that has only just started may yet crash, so it must first stay up.

The same rules hold in a wait, a restart and `compose_up`. A signal is a service's own word that it is ready: a health
check, a readiness or startup probe, a Pebble check of level `ready`, `Type=notify` or `dbus`, `listening`, or the line
of `expect_text`.

| A run that | Is ready |
|---|---|
| has given its signal | at once |
| has no signal | once it has been up for 3 s, counted from its own start |
| follows a crash | once it has been up for 10 s, or for 3 s with a check that passes |
| is a one-shot's, and has succeeded | at once |

A `stable` that you give replaces the 3 s, so `stable: 0` trusts what has only just started. A pod takes up to 3 s
longer, since its kubelet reports late. What has crashed and will not be restarted fails the wait, and the report has
its last ten lines.
"""

# No other code counts crashes, or says how long a run must last.

from __future__ import annotations

import functools
import math
import threading
from typing import Hashable

from ..attempts.clock import Clock
from ..attempts.options import Options
from ..attempts.outcome import FAILED, READY, WAITING, Outcome
from ..attempts.recent_restart import RecentRestart
from ..attempts.scope import Session
from .state import Phase, Signal, State

# Most that cannot use their configuration have died by this long after their start.
SETTLED_AFTER = 3.0
# One that crashes in a loop is up for a moment each time. Docker takes a restart for a success after this long.
PROVEN_AFTER = 10.0


class Judge:
    """It lasts for one wait, and may be asked about many things from many threads."""

    def __init__(
        self,
        clock: Clock,
        *,
        settle: float | None = None,
        max_restarts: int | None = None,
        give_up_after: int | None = None,
        restart: RecentRestart | None = None,
    ) -> None:
        """`settle` is how long a run with no signal must have lasted, and `restart` the one that the wait follows.

        More crashes than `max_restarts` are a failure. More than `give_up_after` are one only while it is not up.
        """
        self._clock, self._restart = clock, restart
        self._max_restarts, self._give_up_after = max_restarts, give_up_after
        self.settle = SETTLED_AFTER if settle is None else settle
        self._remembering = threading.Lock()
        # By identity: the count of crashes from before our time, and when that was read.
        self._old_crashes: dict[str, tuple[int, float]] = {}
        # By identity, for those that we have started: how long the run must last, whatever its signal.
        self._ours: dict[str, float] = {}
        self._first_seen: dict[tuple[str, Hashable], float] = {}

    @classmethod
    def of_target(cls, session: Session, target: Hashable, options: Options) -> Judge:
        """The one of a wait's target. A `stable` that was given replaces the settling, and the loop enforces it."""
        restart = session.restart
        settle = 0.0 if options.gone or options.stable is not None else restart.settle if restart else None
        limit = None if options.gone else options.max_restarts
        make = functools.partial(cls, session.clock, settle=settle, max_restarts=limit, restart=restart)
        return session.shared((__name__, target), make)

    def count_from(self, identity: str, crashes: int = 0) -> None:
        """Say how many of its crashes are from before our time. By default, all that the first look finds."""
        with self._remembering:
            self._old_crashes[identity] = crashes, -math.inf

    def note_start(self, identity: str, *, lasting: float = 0.0) -> None:
        """We start it, so nobody else is about to: from now on it has failed if it is stopped."""
        self._ours[identity] = lasting

    def verdict(self, state: State) -> Outcome:
        crashes = self._new_crashes(state)
        if state.phase in (Phase.FAILED, Phase.STOPPED):
            return self._by_phase(state)
        if self._max_restarts is not None and crashes > self._max_restarts:
            times = "once" if crashes == 1 else f"{crashes} times"
            reason = f"it has crashed {times} during the wait, and max_restarts is {self._max_restarts}"
            return _crash_loop(state, reason)._replace(by_request=True)
        outcome = self._by_phase(state)
        if outcome.state == WAITING and self._give_up_after is not None and crashes > self._give_up_after:
            is_down = state.phase is Phase.RESTARTING
            return outcome._replace(state=FAILED) if is_down else _crash_loop(state, "it keeps restarting")
        return outcome

    def _new_crashes(self, state: State) -> int:
        with self._remembering:
            old, read = self._old_crashes.get(state.identity, (state.crashes, state.seen))
            # An attempt that has been overtaken brings old news, which is not a count that has begun again.
            if state.seen >= read:
                self._old_crashes[state.identity] = old, read = min(old, state.crashes), state.seen
            return max(0, state.crashes - old)

    def _by_phase(self, state: State) -> Outcome:
        phase = state.phase
        if phase is Phase.RESTARTING:
            return Outcome(WAITING, _joined("it keeps restarting", state.words), state.hint, state.details())
        if not state.is_up_so_far:
            has_failed = phase is Phase.FAILED or (phase is Phase.STOPPED and state.identity in self._ours)
            details = state.details() or (
                _of_last_crash(state) if state.follows_crash and phase is Phase.RUNNING else ()
            )
            return Outcome(FAILED if has_failed else WAITING, state.words, state.hint, details, state.is_gone)
        return Outcome(READY, state.words, absent=state.is_gone) if phase is Phase.DONE else self._by_age(state)

    def _by_age(self, state: State) -> Outcome:
        started, restart = self._start_of(state), self._restart
        needed = max(self._ours.get(state.identity, 0.0), self.settle if state.signal is Signal.NONE else 0.0)
        if state.follows_crash:
            # A signal that was given once says nothing of the seconds after it, in which the last run may have died.
            needed = max(needed, self.settle if state.signal is Signal.PASSING else PROVEN_AFTER)
        if needed and state.seen < started + needed:
            left = started + needed - state.seen
            if not state.follows_crash:
                return Outcome(WAITING, f"it has started and has not yet stayed up for {needed:g} s", ready_in=left)
            reason = f"it has been restarted and has not yet stayed up for {needed:g} s"
            return Outcome(WAITING, reason, details=_of_last_crash(state), ready_in=left)
        if restart and self.settle and -math.inf < started < restart.began and state.seen < restart.acted + self.settle:
            left = restart.acted + self.settle - state.seen
            return Outcome(WAITING, "it was not restarted, and may yet die of its new files", ready_in=left)
        return Outcome(READY, state.words)

    def _start_of(self, state: State) -> float:
        """Another host's clock may put a start in the future, but it cannot be later than our first sight of it."""
        with self._remembering:
            return min(state.started, self._first_seen.setdefault((state.identity, state.run), self._clock.now()))


def _of_last_crash(state: State) -> tuple[str, ...]:
    ending, lines = state.last_crash()
    return (f"the last time, {ending}", *lines) if ending else lines


def _crash_loop(state: State, reason: str) -> Outcome:
    ending, lines = state.last_crash()
    return Outcome(FAILED, _joined(reason, ending), details=lines)


def _joined(reason: str, ending: str) -> str:
    return f"{reason}: {ending}" if ending else reason
