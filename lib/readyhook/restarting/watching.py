"""See that a service comes up after its restart, under one deadline."""

from __future__ import annotations

import time
from typing import Any, Callable, Sequence

from ..attempts.options import WaitOptions
from ..attempts.report import NotReady, Report, TargetReport
from ..errors import UsageError
from ..probes.function import BuiltIn
from ..waiting import api
from .options import Options

# A target with any `stable` at all is watched until the others are ready too.
_A_MOMENT = 0.001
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
    """Its clock starts when it is made, and the times in its reports count from then."""

    def __init__(self, name: str, options: Options) -> None:
        self._name, self._options = name, options
        self._began = time.monotonic()
        self.deadline = self._began + options.seconds
        self.snapshot: Callable[[], list[TargetReport]] = list

    def until_up(self, units: Sequence[BuiltIn] = (), *, lasting: bool = True, log: BuiltIn | None = None) -> None:
        """Units that are not `lasting` have no process that could die later. Raises NotUp.

        If they are up and a target is not, the cause is most likely in the details of `log`.
        """
        options, now = self._options, time.monotonic()
        of_a_unit = max(options.settling, _A_MOMENT)
        targets = [api.target(each, stable=of_a_unit if lasting else _A_MOMENT) for each in units]
        targets += [api.target(each, stable=of_a_unit) if _is_unit(each) else each for each in options.ready]
        # The old process may answer at first, so beside a unit the targets are asked until that has settled.
        shared = {"stable": options.stable or (_A_MOMENT if units else 0)}
        # Not what is left of the timeout, which a wait would refuse if it were less than a target's `stable`.
        loop = api.prepare(targets, shared, WaitOptions(timeout=options.seconds))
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
        """By a single look."""
        targets = [*units, *self._options.ready]
        seconds = min(api.CHECK_TIMEOUT, self._options.seconds / 4)
        try:
            return api.check(targets, timeout=seconds).ready
        except UsageError:
            return False  # a target has `stable`, or needs a file that is not there yet

    def failure(self, cause: BuiltIn, *, timed_out: bool) -> NotUp:
        now = time.monotonic()
        return self._not_up(api.check(cause, timeout=_LOOK_FOR_THE_CAUSE), now, timed_out=timed_out)

    def _not_up(self, report: Report, began: float, *, timed_out: bool) -> NotUp:
        def later(timed: Any) -> Any:
            return timed._replace(elapsed=round(timed.elapsed + began - self._began, 3))

        targets = [later(each)._replace(history=list(map(later, each.history))) for each in report.targets]
        elapsed = round(time.monotonic() - self._began, 3)
        return NotUp(Report(targets, ready=False, timed_out=timed_out, elapsed=elapsed), self._name)


def _is_unit(target: object) -> bool:
    return isinstance(target, str) and target.strip().lower().startswith("systemd:")
