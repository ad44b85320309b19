"""What is known of one target so far: its state, its history and how long it has been ready."""

from __future__ import annotations

import re

from ..attempts.outcome import FAILED, READY, WAITING, Outcome
from ..attempts.report import ReportWithReply, Sighting, TargetReport
from ..probes.base import Probe
from ..redaction import mask_start

_MAX_HISTORY = 20
_MAX_LINE = 600


class Progress:
    """Times are seconds since the wait began."""

    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.attempts = 0
        self.state = WAITING
        self.reason = "not tried"
        # When it will have been ready for long enough, if it stays so.
        self.stable_at: float | None = None
        self.outcome = Outcome(WAITING, self.reason)
        self._history: list[Sighting] = []
        self._changed_at = 0.0

    @property
    def has_verdict(self) -> bool:
        return bool(self._history)

    def record(self, outcome: Outcome, now: float) -> bool:
        """Take in an attempt's outcome, and return whether the state or the reason has changed."""
        options = self.probe.options
        if options.gone:
            outcome = self._inverted(outcome)
        if outcome.state != READY:
            self.stable_at = None
        else:
            if self.stable_at is None:
                self.stable_at = now + (options.stable or 0)
            if now < self.stable_at:
                outcome = Outcome(WAITING, f"{outcome.reason}, but not yet for {options.stable:g} s on end")
        return self.note(outcome, now)

    def note(self, outcome: Outcome, now: float) -> bool:
        """Show an outcome without touching the clock of `stable`."""
        before = self.state, self.reason
        self.outcome, self.state, self.reason = outcome, outcome.state, self._fit_to_show(outcome.reason)
        if before == (self.state, self.reason):
            return False
        self._changed_at = now
        if all(seen.reason != self.reason for seen in self._history):
            if len(self._history) == _MAX_HISTORY:
                del self._history[_MAX_HISTORY // 2]
            self._history.append(Sighting(round(now, 3), self.reason))
        return True

    def report(self, now: float, *, final: bool) -> TargetReport:
        hint = self.outcome.hint
        if callable(hint):
            hint = hint() if final else ""
        report = TargetReport(
            target=one_line(self.probe.options.name or self.probe.label),
            state=self.state,
            reason=self.reason,
            hint=self._fit_to_show(hint),
            attempts=self.attempts,
            history=list(self._history),
            details=[self._fit_to_show(detail) for detail in self.outcome.details],
            elapsed=round(now if self.state == WAITING else self._changed_at, 3),
            gone=self.probe.options.gone,
        )
        return ReportWithReply.of(report, self.outcome.reply) if self.probe.options.keep_reply else report

    def _inverted(self, outcome: Outcome) -> Outcome:
        if outcome.absent:
            return Outcome(READY, outcome.reason)
        if outcome.state == FAILED and outcome.by_request:
            return outcome
        if outcome.state == WAITING:
            return outcome._replace(reason=f"no sign that it has gone: {outcome.reason}")
        return Outcome(WAITING, f"still there: {outcome.reason}", details=outcome.details)

    def _fit_to_show(self, text: str) -> str:
        return text and one_line(mask_start(text, _MAX_LINE, list(self.probe.secrets)))


def one_line(text: str) -> str:
    """Servers write part of this text, and must not get to move the cursor or forge a line of the log."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+", " ", text).strip()
