"""See that a service comes up after its restart, under one deadline."""

from __future__ import annotations

import time
from typing import Any, Callable, Sequence

from ..attempts.options import WaitOptions
from ..attempts.recent_restart import RecentRestart
from ..attempts.report import NotReady, Report, TargetReport
from ..errors import UsageError
from ..probes.function import BuiltIn
from ..waiting import api
from .options import Options

_LOOK_FOR_THE_CAUSE = 3.0


class NotUp(NotReady):
    def __init__(self, report: Report, name: str) -> None:
        super().__init__(report)
        self.args = report, name

    def __str__(self) -> str:
        return f"{self.report}\nthe restart of {self.args[1]} stays due"


def check(options: Options) -> None:
    """Raises UsageError for what a wait would refuse only once the service has been restarted."""
    if (options.stable or 0) >= options.seconds:
        raise UsageError(f"stable ({options.stable:g} s) must be shorter than the timeout ({options.seconds:g} s)")
    if options.ready:
        api.prepare(options.ready, {}, WaitOptions(timeout=options.seconds), rehearsal=True)


class Watch:
    """It is made before the restart's action. Its clock starts then, and the times in its reports count from then."""

    def __init__(self, name: str, options: Options, *, marking: bool = True) -> None:
        """Without `marking`, the action is over already, and what it has written must count."""
        self._name, self._options = name, options
        probes = api.probes_for(options.ready, {}, rehearsal=True) if marking else []
        self._marks = {probe.label: mark for probe in probes for mark in [probe.mark()] if mark is not None}
        self._restart_began = time.monotonic()
        self.reset_deadline()
        self.snapshot: Callable[[], list[TargetReport]] = list

    def reset_deadline(self) -> None:
        self._began = time.monotonic()
        self.deadline = self._began + self._options.seconds

    def until_up(self, units: Sequence[BuiltIn] = (), *, log: BuiltIn | None = None) -> None:
        """If the units are up and a target is not, the cause is most likely in the details of `log`. Raises NotUp."""
        options, now = self._options, time.monotonic()
        targets = [*(api.target(each, stable=0) for each in units), *options.ready]
        # Not what is left of the timeout, which a wait would refuse if it were less than a target's `stable`.
        loop = api.prepare(targets, {"stable": options.stable}, WaitOptions(timeout=options.seconds))
        # The old process may answer at first, so the targets are asked until the service has settled.
        loop.follow(RecentRestart(self._restart_began, now, options.settling, self._marks), together=bool(units))
        self.snapshot = loop.snapshot
        report = loop.run(on_tick=lambda: loop.stop() if time.monotonic() >= self.deadline else None)
        if report:
            return
        timed_out = time.monotonic() >= self.deadline
        if log and all(each.ready for each in report.targets[: len(units)]):
            lines = api.check(log, timeout=_LOOK_FOR_THE_CAUSE).targets[0].details
            next(each for each in report.targets if not each.ready).details.extend(lines)
        raise self._not_up(report, now, timed_out=timed_out)

    def is_up(self, units: Sequence[BuiltIn]) -> bool:
        """By a single look, at what an earlier try has started."""
        whole = WaitOptions(timeout=min(api.CHECK_TIMEOUT, self._options.seconds / 4), once=True)
        try:
            loop = api.prepare([*units, *self._options.ready], {}, whole)
        except UsageError:
            return False  # a target has `stable`, or needs a file that is not there yet
        loop.follow(RecentRestart(0.0, 0.0, self._options.settling, self._marks), together=False)
        return loop.run().ready

    def failure(self, cause: BuiltIn, *, timed_out: bool) -> NotUp:
        now = time.monotonic()
        return self._not_up(api.check(cause, timeout=_LOOK_FOR_THE_CAUSE), now, timed_out=timed_out)

    def _not_up(self, report: Report, began: float, *, timed_out: bool) -> NotUp:
        def later(timed: Any) -> Any:
            return timed._replace(elapsed=round(timed.elapsed + began - self._began, 3))

        targets = [later(each)._replace(history=list(map(later, each.history))) for each in report.targets]
        elapsed = round(time.monotonic() - self._began, 3)
        return NotUp(Report(targets, ready=False, timed_out=timed_out, elapsed=elapsed), self._name)
