# SPDX-License-Identifier: Apache-2.0
"""When each task ran on each host, and the stretches of it that were spent waiting. Times count from the start."""

from __future__ import annotations

import time
from typing import Callable, NamedTuple

from . import explanations, pauses
from .explanations import Explanation
from .steps import Step, number

PAUSES, RETRIES, WAITS = KINDS = ("pauses", "retries", "waits")
HIDDEN = "(no_log)"


class Task(NamedTuple):
    name: str
    path: str
    line: int
    no_log: bool = False  # also if a template has yet to decide


class Stretch(NamedTuple):
    kind: str
    start: float
    end: float
    explanation: Explanation = Explanation()
    holds_all: bool = False  # it ran on one host, and the others stood still


class Run(NamedTuple):
    """One task on one host."""

    host: str
    task: Task
    start: float
    end: float
    status: str
    stretches: list[Stretch]


class Record(NamedTuple):
    elapsed: float
    plays: list[tuple[float, str]]
    runs: list[Run]


class Recorder:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._began = clock, clock()
        self._plays: list[tuple[float, str]] = []
        self._running: dict[tuple[str, str], _Running] = {}
        self._runs: list[Run] = []

    def play(self, name: str) -> None:
        """A play begins, or its next batch of hosts. What is still running was given up."""
        now = self._now()
        self._runs += self._unfinished(now)
        self._running.clear()
        self._plays.append((now, name))

    def start(self, host: str, key: str, task: Task) -> None:
        self._running[host, key] = _Running(host, task, self._now())

    def retry(self, step: Step) -> None:
        if running := self._running.get((step.host, step.key)):
            running.retry(step, self._now())

    def item(self, step: Step) -> None:
        if running := self._running.get((step.host, step.key)):
            running.item(step, self._now())

    def finish(self, step: Step) -> None:
        # A meta task has a result and no start.
        if running := self._running.pop((step.host, step.key), None):
            self._runs.append(running.finish(step, self._now()))

    def record(self) -> Record:
        now = self._now()
        return Record(now, list(self._plays), self._runs + self._unfinished(now))

    def _unfinished(self, now: float) -> list[Run]:
        return [running.as_run("unfinished", now) for running in self._running.values()]

    def _now(self) -> float:
        return self._clock() - self._began


class _Running:
    def __init__(self, host: str, task: Task, now: float) -> None:
        self._host, self._task, self._start = host, task, now
        self._stretches: list[Stretch] = []
        self._step_start = now
        # The sleep that Ansible takes before the next step, if there is one.
        self._gap: tuple[str, float] | None = None
        self._delays: list[float] = []
        self._loops = False
        self._no_log: bool | None = None

    def retry(self, step: Step, now: float) -> None:
        self._take(step, now)
        self._delays.append(step.retry_delay)
        self._gap = RETRIES, self._delays[-1]

    def item(self, step: Step, now: float) -> None:
        self._take(step, now)
        self._loops = True
        self._gap = PAUSES, step.loop_pause

    def finish(self, step: Step, now: float) -> Run:
        if not self._loops:
            self._take(step, now)
        return self.as_run(step.status, now)

    def as_run(self, status: str, now: float) -> Run:
        task, stretches = self._task, list(self._stretches)
        for index, stretch in enumerate(stretches):
            if stretch.kind == RETRIES:
                # The first speaks for all.
                stretches[index] = stretch._replace(explanation=explanations.of_retries(self._delays))
                break
        if task.no_log if self._no_log is None else self._no_log:
            task = task._replace(name=HIDDEN, no_log=True)
            stretches = [each._replace(explanation=Explanation()) for each in stretches]
        return Run(self._host, task, self._start, now, status, stretches)

    def _take(self, step: Step, now: float) -> None:
        if isinstance(no_log := step.task.no_log, bool):
            self._no_log = self._no_log or no_log
        if self._gap:
            self._place(*self._gap, now)
        action, took = step.action, now - self._step_start
        if explanation := explanations.of(step):
            kind = PAUSES if action == explanations.OBSERVE else WAITS
            self._place(kind, number(step.result().get("elapsed", took)), now, explanation)
        else:
            self._place(PAUSES, pauses.slept(step, took), now, holds_all=action == "pause")
        self._step_start = now

    def _place(
        self, kind: str, length: float, now: float, explanation: Explanation | None = None, holds_all: bool = False
    ) -> None:
        """Put a stretch at the start of the step, which is known better than its end: a busy Ansible reports late."""
        if length > 0 or explanation:
            floor = self._stretches[-1].end if self._stretches else self._start
            start = max(floor, min(self._step_start, now - length))
            self._step_start = min(now, start + length)
            self._stretches.append(Stretch(kind, start, self._step_start, explanation or Explanation(), holds_all))
