"""See that a service comes up after its restart, under one deadline."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from typing import Any, Callable, Mapping, Sequence

from ..attempts.options import WaitOptions
from ..attempts.outcome import FAILED, READY, WAITING, Outcome
from ..attempts.pending import Pending
from ..attempts.recent_restart import RecentRestart
from ..attempts.report import Report, TargetReport
from ..attempts.scope import Scope
from ..changes.failure import Abandoned, NotUp
from ..changes.service import Try
from ..errors import Error, UsageError
from ..probes.function import BuiltIn
from ..redaction import mask
from ..waiting import api
from .options import Options

_LOOK_FOR_THE_CAUSE = 3.0
# If one of these is absent, nothing is starting. A port or a file is absent during a slow start too.
_SERVICES = "pebble:", "systemd:", "docker:", "podman:", "compose:"


def check(options: Options) -> None:
    """Raises UsageError for what a wait would refuse only once the service has been restarted."""
    if (options.stable or 0) >= options.seconds:
        raise UsageError(f"stable ({options.stable:g} s) must be shorter than the timeout ({options.seconds:g} s)")
    if options.ready:
        api.prepare(options.ready, {}, WaitOptions(timeout=options.seconds), dry_run=True)


def built_in(options: Options) -> list[BuiltIn]:
    subjects = (getattr(each, "subject", each) for each in options.ready)
    return [each for each in subjects if isinstance(each, BuiltIn)]


def definitions(options: Options) -> dict[str, str]:
    """Those of the services among the targets, by their labels. Raises WriteError."""
    return {each.label: digest for each in built_in(options) for digest in [each.definition()] if digest}


class Watch:
    """It serves one try after another. The times in its reports count from the beginning of each."""

    def __init__(self, options: Options, secrets: Callable[[], set[str]]) -> None:
        """`secrets` reads those of the service's files. It is called only if lines of a log are to be shown."""
        self._options, self.seconds = options, options.seconds
        self._secrets = functools.lru_cache(maxsize=None)(secrets)
        self._began = self._restart_began = self.deadline = 0.0
        self._marks: Mapping[str, Any] = {}
        self._scope, self._abandoned = Scope(0.0), threading.Event()
        self.snapshot: Callable[[], list[TargetReport]] = list

    def begin(self, attempt: Try) -> Scope:
        """Return the scope for whatever the try runs."""
        self._began = self._restart_began = time.monotonic()
        self.deadline, self._marks, self._scope = attempt.deadline, {}, Scope(attempt.deadline)
        self._secrets.cache_clear()
        self._raise_if_abandoned()
        return self._scope

    def mark(self) -> Mapping[str, Any]:
        """Just before the action: note what the targets will need to tell the old run's signs from the new one's."""
        probes = api.probes_for(self._options.ready, {}, dry_run=True)
        self._marks = {probe.label: mark for probe in probes for mark in [probe.mark()] if mark is not None}
        self._restart_began = time.monotonic()
        return self._marks

    def resume(self, marks: Mapping[str, Any]) -> None:
        """The action was that of an earlier try, which left these marks."""
        self._marks, self._restart_began = marks or self.mark(), 0.0

    def abandon(self) -> None:
        """Safe from any thread."""
        self._abandoned.set()
        self._scope.cancel()

    def until_up(self, units: Sequence[BuiltIn] = (), *, log: BuiltIn | None = None) -> None:
        """If the units are up and a target is not, the cause is most likely in the details of `log`. Raises NotUp."""
        options, now = self._options, time.monotonic()
        targets = [*(api.target(each, stable=0) for each in units), *options.ready]
        # Not what is left of the timeout, which a wait would refuse if it were less than a target's `stable`.
        try:
            loop = api.prepare(targets, {"stable": options.stable}, WaitOptions(timeout=options.seconds))
        except UsageError as error:
            raise NotUp.of("ready", str(error)) from None
        # The old process may answer at first, so the targets are asked until the service has settled.
        loop.follow(RecentRestart(self._restart_began, now, options.settling, self._marks), together=bool(units))
        self.snapshot = lambda: list(map(self._masked, loop.snapshot()))

        def stop_if_over() -> None:
            if time.monotonic() >= self.deadline or self._abandoned.is_set():
                loop.stop()

        report = loop.run(on_tick=stop_if_over)
        if report:
            return
        self._raise_if_abandoned()
        timed_out = report.timed_out or time.monotonic() >= self.deadline
        if log and all(each.ready for each in report.targets[: len(units)]):
            lines = api.check(log, timeout=_LOOK_FOR_THE_CAUSE).targets[0].details
            next(each for each in report.targets if not each.ready).details.extend(lines)
        raise self._not_up(report, now, timed_out=timed_out)

    def is_up(self, units: Sequence[BuiltIn], *, marks: Mapping[str, Any]) -> bool:
        """For what was started earlier, and gets only the time to settle."""
        settling = self._options.settling
        whole = WaitOptions(timeout=min(settling + 2, self.seconds / 2))
        with contextlib.suppress(UsageError):  # a target has a long `stable`, or needs a file that is not there yet
            loop = api.prepare([*units, *self._options.ready], {}, whole)
            loop.follow(RecentRestart(0.0, 0.0, settling, marks), together=False)
            return loop.run().ready
        return False

    def is_running(self) -> bool | None:
        """By a single look at the targets: False if one is not there or has failed, and None in doubt."""
        outcomes = [outcome for _, outcome in self._look()]
        if not outcomes:
            return None
        if any(each.state == FAILED or (each.absent and each.state != READY) for each in outcomes):
            return False
        return True if all(each.state == READY for each in outcomes) else None

    def may_be_starting(self) -> bool:
        """By a single look: no target has failed, and no service among them is stopped."""
        return not any(
            outcome.state == FAILED or (outcome.state == WAITING and outcome.absent and label.startswith(_SERVICES))
            for label, outcome in self._look()
        )

    def raise_if_excused(self, error: Exception) -> None:
        """Raises NotUp, as after a timeout, if an action's error says nothing of the service."""
        for target in built_in(self._options):
            if target.excuse(error):
                failure = NotUp.of(target.label, target.excuse(error), timed_out=True)
                failure.is_inconclusive, failure.report.pending = True, self._pending()
                raise failure from None

    def definitions(self) -> dict[str, str]:
        return definitions(self._options)

    def failure(self, cause: BuiltIn, *, timed_out: bool = False) -> NotUp:
        self._raise_if_abandoned()
        now = time.monotonic()
        return self._not_up(api.check(cause, timeout=_LOOK_FOR_THE_CAUSE), now, timed_out=timed_out)

    def _look(self) -> list[tuple[str, Outcome]]:
        probes = api.probes_for(self._options.ready, {}, dry_run=True)
        outcomes = api.look(probes, min(api.CHECK_TIMEOUT, self.seconds / 4)) if probes else []
        return [(probe.label, outcome) for probe, outcome in zip(probes, outcomes)]

    def _pending(self) -> Pending:
        """What must be ready for a later try to find the service up."""
        options = self._options
        probes = api.probes_for([*(f"systemd:{unit}" for unit in options.unit), *options.ready], {}, dry_run=True)
        restart = RecentRestart(0.0, 0.0, options.settling, self._marks)
        return Pending([probe.recipe for probe in probes], restart=restart)

    def _raise_if_abandoned(self) -> None:
        if self._abandoned.is_set():
            raise Abandoned("it was interrupted, and the restart stays due")

    def _masked(self, report: TargetReport) -> TargetReport:
        try:
            return report._replace(details=[mask(line, self._secrets()) for line in report.details])
        except Error as error:
            return report._replace(details=[f"its log is not shown, since it may quote a secret: {error}"])

    def _not_up(self, report: Report, began: float, *, timed_out: bool) -> NotUp:
        def later(timed: Any) -> Any:
            return timed._replace(elapsed=round(timed.elapsed + began - self._began, 3))

        targets = [
            later(self._masked(each))._replace(history=list(map(later, each.history))) for each in report.targets
        ]
        elapsed = round(time.monotonic() - self._began, 3)
        failure = NotUp(Report(targets, ready=False, timed_out=timed_out, elapsed=elapsed))
        with contextlib.suppress(UsageError):
            failure.report.pending = self._pending()
        return failure
