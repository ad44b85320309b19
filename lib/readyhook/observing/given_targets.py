"""Targets that are given to `observe` are tried from the start to the end, and none can end the pause or fail it.

Each takes the options of a wait's target. It is tried at a wait's pace, and once it is ready at a pace that slows to
twice a second. A `cmd:` target is run all that time.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from ..attempts.outcome import FAILED, READY
from ..attempts.report import TargetReport
from ..probes.base import Probe
from ..probes.function import FunctionProbe
from ..redaction import MASK
from ..waiting.loop import Loop
from .events import Log

# A first attempt that takes longer may have been held up by the very start that it waits for.
_PROMPT = 1.0


class GivenResult(NamedTuple):
    """What became of one target. `state` and `reason` are those at the end."""

    target: str
    state: str
    reason: str
    # When it was first ready, which is when a wait would have returned; None if it never was.
    ready_after: float | None = None
    # Its first attempt found it ready, so nothing shows that it would wait for anything.
    ready_from_start: bool = False
    # How often it ceased to be ready.
    lapses: int = 0
    # When a wait would have failed, if that was before it was ready.
    failed_after: float | None = None
    gone: bool = False

    def __str__(self) -> str:
        return f"{self.target} {self._summary()}"

    def to_dict(self) -> dict[str, Any]:
        return dict(self._asdict())

    def _summary(self) -> str:
        met = "gone" if self.gone else "ready"
        if self.ready_after is None:
            failure = (
                "" if self.failed_after is None else f", and a wait would have failed after {self.failed_after:.1f} s"
            )
            return f"was never {met}{failure}: {self.reason}"
        words = f"was {met} after {self.ready_after:.1f} s"
        if self.ready_from_start:
            words = f"was {met} from the start, which proves nothing"
        if self.failed_after is not None:
            words += f", but a wait would have failed after {self.failed_after:.1f} s"
        if not self.lapses:
            return words if self.ready_from_start or self.failed_after is not None else f"{words} and stayed so"
        words += f"; it lapsed {'once' if self.lapses == 1 else f'{self.lapses} times'}"
        return f"{words}, so a wait needs stable" if self.state == READY else f"{words}, and at the end: {self.reason}"


class GivenTargets:
    def __init__(self, probes: Sequence[Probe], loop: Loop, log: Log) -> None:
        self._probes, self._loop, self._log = probes, loop, log
        self.results = [GivenResult(each.target, each.state, each.reason, gone=each.gone) for each in loop.snapshot()]

    def changed(self, index: int, report: TargetReport) -> None:
        before, now = self.results[index], report.elapsed
        result = before._replace(state=report.state, reason=report.reason)
        met, reason = "gone" if report.gone else "ready", ""
        if report.state == READY and before.ready_after is None:
            result, reason = result._replace(ready_after=now), f"is {met}: {report.reason}"
            probe = self._probes[index]
            if self._loop.ready_at_once(index) and (probe.IS_COMMAND or now - (probe.options.stable or 0) < _PROMPT):
                result, reason, now = result._replace(ready_from_start=True), f"was {met} from the start", 0.0
            elif self._loop.ready_at_once(index):
                reason = f"is {met}, at a first attempt that took this long"
        elif report.state == READY and before.state != READY:
            reason = f"is {met} again"
        elif report.state != READY and before.state == READY:
            result, reason = result._replace(lapses=result.lapses + 1), f"has lapsed: {report.reason}"
        if report.state == FAILED and before.state != FAILED:
            reason = f"has failed: {report.reason}"
            if before.ready_after is None and before.failed_after is None:
                result = result._replace(failed_after=now)
        self.results[index] = result
        if reason:
            self._log.add(now, report.target, reason, given=True)

    def proven(self) -> dict[str, float]:
        """When those became ready that would do as they are written: no option or secret is missing from their text."""
        return {
            result.target: result.ready_after
            for index, (probe, result) in enumerate(zip(self._probes, self.results))
            if result.ready_after is not None
            and not (result.lapses or result.failed_after is not None or self._loop.ready_at_once(index))
            and not (isinstance(probe, FunctionProbe) or MASK in result.target or probe.label != result.target)
            and not any(vars(probe.options).values())
            and probe.options.stable is None
        }
