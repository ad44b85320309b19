"""Run the real loop and its threads on a clock that moves only when all of them are waiting for it."""

import contextlib
import math
import os
import queue
import resource
import threading

from readyhook.attempts.clock import Clock
from readyhook.attempts.options import WaitOptions
from readyhook.attempts.outcome import READY, WAITING, Outcome
from readyhook.probes.base import Probe
from readyhook.waiting import api

UP = Outcome(READY, "up")
BUSY = Outcome(WAITING, "busy")
REFUSED = Outcome(WAITING, "refused", absent=True, cheap=True)
HANG = math.inf


class Service:
    """`behave(now)` gives an attempt's outcome, or the seconds that it takes and then its outcome."""

    def __init__(self, behave, *, is_command=False):
        self.is_command = is_command
        self.behave = behave if callable(behave) else lambda _now: behave
        self.tried_at = []


class _Probe(Probe):
    def __init__(self, service, options):
        super().__init__("service", options)
        self._service, self.IS_COMMAND = service, service.is_command

    def attempt(self, attempt):
        now = attempt.clock.now()
        self._service.tried_at.append(round(now, 6))
        behaviour = self._service.behave(now)
        seconds, outcome = (0, behaviour) if isinstance(behaviour, Outcome) else behaviour
        if seconds:
            attempt.clock.block(attempt, seconds)
        return outcome


class Target(api.Target):
    def __init__(self, service):
        super().__init__(lambda: None, {})
        self.subject, self._kind = service, _Probe


class SimulatedClock(Clock):
    def __init__(self, chance):
        self.loop = None
        self._now, self._chance = 0.0, chance
        self._sleepers = {}
        self._changed = threading.Condition()

    def now(self):
        return self._now

    def cpu(self):
        return 0.0

    def chance(self):
        return self._chance

    def block(self, attempt, seconds):
        with attempt.holding(lambda: self._wake(attempt)), self._changed:
            self._sleepers[attempt] = self._now + seconds
            self._changed.wait_for(lambda: attempt not in self._sleepers or attempt.cancelled)
            self._sleepers.pop(attempt, None)
        attempt.remaining()

    def receive(self, events, until):
        while True:
            with self._changed:
                if events.empty() and len(self._sleepers) == self.loop.attempts_under_way:
                    first = min(self._sleepers, key=self._sleepers.get, default=None)
                    if first is None or self._sleepers[first] > until:
                        self._now = max(self._now, until)
                        raise queue.Empty
                    self._now = max(self._now, self._sleepers.pop(first))
                    self._changed.notify_all()
            with contextlib.suppress(queue.Empty):
                return events.get(timeout=0.0005)

    def _wake(self, attempt):
        with self._changed:
            self._sleepers.pop(attempt, None)
            self._changed.notify_all()


@contextlib.contextmanager
def few_workers():
    """With so few files to spare, a wait has the least number of workers, which is 4."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 40, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def simulate(*services, chance=0.0, **options):
    """Return the report of a wait that began at 0."""
    clock, whole = SimulatedClock(chance), WaitOptions.among(options)
    others = {name: value for name, value in options.items() if name not in whole}
    clock.loop = api.prepare(list(map(Target, services)), others, WaitOptions.of(whole), clock=clock)
    report = clock.loop.run()
    assert report.elapsed == round(clock.now(), 3)
    return report
