"""Schedule the attempts of all targets under one deadline.

The loop runs in the caller's thread and never blocks on a target: attempts run on daemon threads and report back
through a queue, so that the deadline holds whatever they do.
"""

from __future__ import annotations

import collections
import contextvars
import functools
import heapq
import queue
from typing import Callable, Sequence

from ..attempts.clock import REAL_CLOCK, Clock
from ..attempts.inbox import Inbox
from ..attempts.options import WaitOptions
from ..attempts.outcome import FAILED, READY, WAITING, Outcome
from ..attempts.pending import Pending
from ..attempts.recent_restart import RecentRestart
from ..attempts.report import Report, TargetReport
from ..attempts.scope import Attempt, Session
from ..probes.base import Probe
from . import clean_up, pacing, turns
from .schedule import Job, Schedule
from .workers import Workers

# A pause that would run past the deadline is cut short by this much for one last look.
_LAST_LOOK = 0.5
_SWEEP_EVERY = 0.25

OnChange = Callable[[int, TargetReport], object]


class Loop:
    def __init__(
        self,
        probes: Sequence[Probe],
        options: WaitOptions,
        began: float,
        clock: Clock = REAL_CLOCK,
        *,
        throughout: bool = False,
    ) -> None:
        """With `throughout`, every target is tried until the deadline, whatever becomes of it."""
        self._clock, self._throughout = clock, throughout
        self._timeout = options.timeout or 0.0
        self._began = began
        self._session = Session(began + self._timeout, clock, once=options.once)
        self._any_one, self._in_order = options.any, options.in_order
        self._on_change: OnChange | None = None
        self._events: Inbox[Callable[[], None]] = Inbox()
        self._schedules = [Schedule(probe, self._wake_from_any_thread) for probe in probes]
        self._index = {schedule: index for index, schedule in enumerate(self._schedules)}
        self._states = collections.Counter({WAITING: len(probes)})
        self._unfinished = len(probes)
        # When each target's next attempt is due. An entry that no longer matches its target's `due` is stale.
        self._plans: list[tuple[float, int]] = []
        self._next_sweep = 0.0
        # Targets whose attempt is due, and attempts that have not returned; both oldest first.
        self._queued: dict[Schedule, None] = collections.OrderedDict()
        self._jobs: dict[Job, None] = {}
        self._workers = Workers()
        self._budget = pacing.Budget()
        self._stopped = self._together = False

    @property
    def attempts_under_way(self) -> int:
        return self._workers.busy

    def ready_at_once(self, index: int) -> bool:
        """Whether the very first attempt at a target found it ready, apart from `stable`."""
        return self._schedules[index].ready_at_once

    def reset_clock(self) -> None:
        """Before it runs: let the deadline count from now."""
        self._began = self._clock.now()
        self._session.deadline = self._began + self._timeout

    def follow(self, restart: RecentRestart, *, together: bool) -> None:
        """Before it runs: tell the targets of a restart. With `together`, all must be ready at the same time."""
        self._session.restart, self._together = restart, together

    def stop(self) -> None:
        """End the wait now with what is known. Safe in a signal handler."""
        self._stopped = True
        self._events.put(lambda: None)

    def snapshot(self, *, final: bool = False) -> list[TargetReport]:
        elapsed = self._clock.now() - self._began
        return [schedule.progress.report(elapsed, final=final) for schedule in self._schedules]

    def outcomes(self) -> list[Outcome]:
        return [schedule.progress.outcome for schedule in self._schedules]

    def run(self, on_change: OnChange | None = None, on_tick: Callable[[], object] | None = None) -> Report:
        """Run to the end. `on_change` gets a target's index when its reason changes; `on_tick` is called often."""
        self._on_change = on_change
        for schedule in self._schedules[: 1 if self._in_order else None]:
            self._plan(schedule, 0)
        try:
            while not self._decided() and not self._stopped and self._clock.now() < self._session.deadline:
                self._step()
                if on_tick:
                    on_tick()
            timed_out = not self._decided() and not self._stopped
            for job in () if self._ready() else self._jobs:
                self._note_silence(job)
        finally:
            clean_up.end(self._session, [job.attempt for schedule in self._schedules for job in schedule.under_way])
            self._workers.dismiss()
        elapsed = round(self._clock.now() - self._began, 3)
        report = Report(self.snapshot(final=True), ready=self._ready(), timed_out=timed_out, elapsed=elapsed)
        unready = [each.progress.probe.recipe for each in self._schedules if each.progress.state != READY]
        report.pending = Pending([] if report.ready else unready, self._any_one)
        return report

    def _ready(self) -> bool:
        return self._states[READY] >= (1 if self._any_one else len(self._schedules))

    def _decided(self) -> bool:
        # A check goes on after a failure, so that its report covers every target.
        doomed = self._states[FAILED] and not self._any_one and not self._session.once
        return not self._throughout and bool(self._ready() or doomed or not self._unfinished)

    def _step(self) -> None:
        now = self._clock.now()
        while self._plans and self._plans[0][0] <= now:
            due, index = heapq.heappop(self._plans)
            if self._schedules[index].due == due:
                self._queued[self._schedules[index]] = None
        if now >= self._next_sweep:
            self._sweep(now)
        until = min(self._begin_next(now), self._session.deadline, self._next_sweep)
        if self._plans:
            until = min(until, self._plans[0][0])
        try:
            event = self._clock.receive(self._events, until)
        except queue.Empty:
            return
        event()

    def _plan(self, schedule: Schedule, due: float) -> None:
        self._queued.pop(schedule, None)
        schedule.due = due
        heapq.heappush(self._plans, (due, self._index[schedule]))

    def _begin_next(self, now: float) -> float:
        """Begin the attempt that has been due longest, and return when it is worth calling again."""
        schedule = next(iter(self._queued), None)
        if schedule is None:
            return self._next_sweep
        retry = schedule.progress.attempts > 0
        if retry and now < self._budget.open_at:
            return self._budget.open_at
        # A second attempt at one target must not stand in line before the only attempt at another.
        slot = None if schedule.under_way and self._workers.full else schedule.free_slot(now)
        if slot is not None and not self._workers.reserve():
            return self._next_sweep
        del self._queued[schedule]
        schedule.due = None
        if slot is None:
            return now
        if retry:
            self._budget.spend(now)
        else:
            schedule.first_tried = now
        schedule.progress.attempts += 1
        schedule.woken = False
        deadline = self._session.deadline
        if not self._session.once:
            deadline = min(deadline, now + schedule.time_limit(slot))
        job = Job(schedule, Attempt(deadline, self._session, schedule.wake), slot, now)
        schedule.under_way.append(job)
        self._jobs[job] = None
        self._workers.submit(functools.partial(contextvars.copy_context().run, self._work, job))
        return now

    def _work(self, job: Job) -> None:
        job.run()
        self._events.put(functools.partial(self._job_ended, job))

    def _sweep(self, now: float) -> None:
        """Deal with attempts that hang: say so, overlap them, and end those whose time is up."""
        self._next_sweep = now + _SWEEP_EVERY
        if self._workers.full:
            left = self._session.deadline - now
            running = [job for job in self._jobs if not job.attempt.cancelled]
            for job in turns.to_end(running, self._queued, now, left, once=self._session.once):
                if now - job.began >= job.schedule.turn:
                    job.schedule.turn *= 2
                self._cut_short(job)
        for job in self._jobs:
            schedule, age = job.schedule, now - job.began
            if age < pacing.OVERLAP_AFTER:
                break
            if now >= job.attempt.deadline and not job.attempt.cancelled:
                self._cut_short(job)
            if schedule.finished or job is not schedule.under_way[-1]:
                continue
            if age >= (schedule.progress.probe.options.interval or 0):
                self._note_silence(job)
            if age >= schedule.patience and schedule.due is None and not self._session.once and not self._workers.full:
                self._plan(schedule, now)

    def _cut_short(self, job: Job) -> None:
        self._note_silence(job)
        job.attempt.cancel()

    def _job_ended(self, job: Job) -> None:
        now, schedule, outcome = self._clock.now(), job.schedule, job.outcome
        self._workers.job_done()
        del self._jobs[job]
        self._budget.learn(job.cpu)
        if outcome is None:
            self._note_silence(job)
        schedule.under_way.remove(job)
        if schedule.finished:
            return
        if outcome is None:
            if job.slot == 0 and now >= job.attempt.deadline:
                schedule.progress.stable_at = None
                schedule.time_limits[0] *= 2
            if now >= self._session.deadline:
                return
            if self._session.once:
                self._finish(schedule)
            elif schedule.due is None and len(schedule.under_way) in (0, len(schedule.time_limits) - 1):
                self._plan(schedule, now)
            return
        self._take_verdict(job, outcome, now)

    def _take_verdict(self, job: Job, outcome: Outcome, now: float) -> None:
        schedule = job.schedule
        progress, options = schedule.progress, schedule.progress.probe.options
        if job.began == schedule.first_tried and not schedule.last_verdict:
            schedule.ready_at_once = outcome.absent if options.gone else outcome.state == READY
        schedule.last_verdict, schedule.last_took = now, now - job.began
        if schedule.is_command:
            schedule.run_time = schedule.last_took
        overtaken = [other for other in schedule.under_way if other.began < job.began and not other.attempt.cancelled]
        if overtaken:
            # An earlier attempt got no answer, so the clock of `stable` starts again.
            progress.stable_at = None
        self._update(schedule, progress.record, outcome)
        if progress.stable_at is not None:
            for other in overtaken:
                other.attempt.cancel()
        # A target that must be stable is watched until all are, so that they are all ready at the same time.
        watched = (options.stable or self._together) and not self._in_order
        settled = progress.state == FAILED or (progress.state == READY and not watched)
        if self._session.once or (settled and not self._throughout):
            self._finish(schedule)
            return
        due = now + schedule.pause_after(job, outcome, now)
        if self._throughout and progress.state != WAITING and not options.interval:
            ready_for = None if progress.stable_at is None else now - self._began - progress.stable_at
            due = max(due, now + pacing.afterwards(ready_for))
        if schedule.woken:
            due = now
        elif progress.stable_at is not None and progress.state == WAITING:
            due = min(due, self._began + progress.stable_at)
        elif outcome.ready_in:
            due = min(due, now + outcome.ready_in)
        # A command's last run needs the time to finish.
        too_late = self._session.deadline - 1.25 * schedule.run_time
        if due >= too_late and too_late - now > 2 * _LAST_LOOK:
            due = too_late - _LAST_LOOK
        self._plan(schedule, due)

    def _finish(self, schedule: Schedule) -> None:
        schedule.finished, schedule.due = True, None
        self._queued.pop(schedule, None)
        self._unfinished -= 1
        schedule.cancel_attempts()
        if self._in_order and self._unfinished:
            if schedule.progress.state == READY:
                self._plan(self._schedules[self._index[schedule] + 1], 0)
            else:
                self._unfinished = 0

    def _wake_from_any_thread(self, schedule: Schedule) -> None:
        self._events.put(functools.partial(self._wake, schedule))

    def _wake(self, schedule: Schedule) -> None:
        if schedule.under_way:
            schedule.woken = True
        elif not schedule.finished and schedule not in self._queued:
            self._plan(schedule, 0)

    def _update(self, schedule: Schedule, change: Callable[[Outcome, float], bool], outcome: Outcome) -> None:
        progress, elapsed = schedule.progress, self._clock.now() - self._began
        before = progress.state
        if change(outcome, elapsed):
            self._states[before] -= 1
            self._states[progress.state] += 1
            if self._on_change:
                self._on_change(self._index[schedule], progress.report(elapsed, final=False))

    def _note_silence(self, job: Job) -> None:
        """Give the step that an attempt hangs at as the reason, unless another attempt has ended since it began."""
        schedule = job.schedule
        # A target that is always slow must not seem to lapse during each attempt.
        usual = max(pacing.OVERLAP_AFTER / 2, 2 * (schedule.last_took if self._throughout else schedule.run_time))
        hung = self._clock.now() - job.began >= usual and job.began >= schedule.last_verdict
        if not schedule.finished and (hung or not schedule.progress.has_verdict):
            self._update(schedule, schedule.progress.note, Outcome(WAITING, job.attempt.stage))
