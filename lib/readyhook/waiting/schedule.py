"""When one target is tried next, and the attempts at it that are under way."""

from __future__ import annotations

import functools
from typing import Callable

from ..attempts import replies
from ..attempts.outcome import WAITING, NotYet, Outcome
from ..attempts.scope import Attempt, Cancelled
from ..errors import Error
from ..probes.base import Probe
from . import pacing
from .progress import Progress


class Job:
    """One attempt, as a worker thread runs it. Its `slot` is the index of its time limit."""

    def __init__(self, schedule: Schedule, attempt: Attempt, slot: int, began: float) -> None:
        self.schedule = schedule
        self.attempt = attempt
        self.slot = slot
        self.began = began
        # None if it was cut short.
        self.outcome: Outcome | None = None
        self.cpu = 0.0

    def run(self) -> None:
        """Run on a worker thread. Whatever goes wrong is a reason to keep waiting."""
        cpu = self.attempt.clock.cpu()
        try:
            self.attempt.remaining()
            probe = self.schedule.progress.probe
            outcome = probe.attempt(self.attempt)
            if outcome.reply is not None:
                outcome = outcome._replace(reply=replies.fit_to_keep(self.attempt, outcome.reply, probe.secrets))
            self.outcome = outcome
        except Cancelled:
            pass
        except NotYet as error:
            self.outcome = error.outcome
        except Error as error:
            self.outcome = Outcome(WAITING, str(error))
        except BaseException as error:
            self.outcome = Outcome(WAITING, f"{type(error).__name__}: {error}")
        self.cpu = self.attempt.clock.cpu() - cpu


class Schedule:
    """What the loop keeps for one target."""

    def __init__(self, probe: Probe, on_wake: Callable[[Schedule], None]) -> None:
        self.progress = Progress(probe)
        self.wake = functools.partial(on_wake, self)
        self.under_way: list[Job] = []
        self.is_command = probe.IS_COMMAND
        self.time_limits = list(pacing.COMMAND_TIME_LIMITS if self.is_command else pacing.TIME_LIMITS)
        self.turn = pacing.FIRST_TURN
        # How long a command's last run took. It stays 0 for other targets.
        self.run_time = 0.0
        self.first_tried = 0.0
        self.last_verdict = 0.0
        self.last_took = 0.0
        self.ready_at_once = False
        # When its next attempt should begin, or None if none is planned.
        self.due: float | None = None
        # A wake came during an attempt, which may have looked too early.
        self.woken = False
        self.finished = False

    @property
    def patience(self) -> float:
        """How long an attempt runs before another is begun beside it."""
        usual = max(pacing.COMMAND_OVERLAP_AFTER, 3 * self.run_time) if self.is_command else pacing.OVERLAP_AFTER
        return max(usual, self.progress.probe.options.interval or 0)

    def time_limit(self, slot: int) -> float:
        return max(self.time_limits[slot], 3 * self.run_time)

    def free_slot(self, now: float) -> int | None:
        if self.is_command and any(now - job.began < self.patience for job in self.under_way):
            return None
        # The long attempt is about to return, and a short one begun now would keep its successor waiting.
        if self.is_command and any(not job.slot and 0 <= now - job.attempt.deadline < 1 for job in self.under_way):
            return None
        taken = {job.slot for job in self.under_way}
        return next((slot for slot in range(len(self.time_limits)) if slot not in taken), None)

    def pause_after(self, job: Job, outcome: Outcome, now: float) -> float:
        age, interval, chance = now - self.first_tried, self.progress.probe.options.interval, job.attempt.clock.chance()
        if self.is_command:
            return pacing.command_pause(age=age, took=self.run_time, interval=interval, chance=chance)
        requests = job.attempt.requests
        pause = pacing.pause(outcome, age=age, requests=requests, cpu=job.cpu, interval=interval, chance=chance)
        return max(pause, job.attempt.rest)

    def cancel_attempts(self) -> None:
        for job in self.under_way:
            job.attempt.cancel()
