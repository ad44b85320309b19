"""What a wait found, as data, as text and as JSON."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from .. import listing
from ..errors import Error
from .outcome import FAILED, READY
from .pending import Pending

_MAX_TARGETS_IN_TEXT = 20


class Sighting(NamedTuple):
    """A reason, and how many seconds into the wait it was first seen."""

    elapsed: float
    reason: str


class TargetReport(NamedTuple):
    """The last that was seen of one target.

    Its attributes are the keys of an entry of `targets`, and `ready`. It is true when it is ready. The wording of
    `reason`, `hint` and `details` is for people, and may change. `history` keeps 20 reasons, and those in the middle
    make way.
    """

    target: str
    state: str
    reason: str
    hint: str
    attempts: int
    history: list[Sighting]
    details: list[str]
    elapsed: float
    gone: bool

    @property
    def ready(self) -> bool:
        return self.state == READY

    @property
    def reply(self) -> Any:
        """With `keep_reply`, the JSON or text that made it ready. Otherwise None."""
        return getattr(self, "_reply", None)

    def __bool__(self) -> bool:
        return self.ready

    def __str__(self) -> str:
        lines = [f"{_verdict(self)} after {_seconds(self.elapsed)}" + ("" if self.ready else f": {self.reason}")]
        if not self.ready:
            lines += [f"  {detail}" for detail in self.details]
            # Details give the cause already, and the steps that led there would bury it.
            if len(self.history) > 1 and not self.details:
                lines += [f"{seen.elapsed:7.1f} s  {seen.reason}" for seen in self.history]
            if self.hint:
                lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "history": [dict(seen._asdict()) for seen in self.history]}


class ReportWithReply(TargetReport):
    """The reply is no tenth field, since callers unpack the nine."""

    _reply: object = None

    @classmethod
    def of(cls, report: TargetReport, reply: object) -> TargetReport:
        made = cls(*report)
        made._reply = reply
        return made

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "reply": self._reply}


class Report:
    """The result of a wait or a check, which is true when it is ready.

    Its attributes are the keys of the report, and `failed`: whether no amount of waiting can help. `targets` has a
    `TargetReport` for each target, in the order given. `str(report)` is the text for people, and `report.to_dict()` is
    what `--format json` prints.
    """

    def __init__(self, targets: Sequence[TargetReport], *, ready: bool, timed_out: bool, elapsed: float) -> None:
        self.targets = list(targets)
        self.ready = ready
        self.timed_out = timed_out
        self.elapsed = elapsed
        # For `Retry.later`; not public.
        self.pending = Pending()

    @property
    def failed(self) -> bool:
        """Whether no amount of waiting can help."""
        return not self.ready and not self.timed_out and any(each.state == FAILED for each in self.targets)

    @property
    def reason(self) -> str:
        """One line on why it is not ready, or "" if it is."""
        if self.ready:
            return ""
        first, *others = self._deciding()
        return f"{first.target}: {first.reason}" + (f" ({listing.and_more(len(others))})" if others else "")

    def __bool__(self) -> bool:
        return self.ready

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves out the targets themselves, which may be functions or hold passwords."""
        return {**vars(self), "pending": Pending()}

    def __repr__(self) -> str:
        return f"<Report {self.reason or 'ready'}>"

    def __str__(self) -> str:
        deciding = self._deciding()
        lines = listing.first_of(map(str, deciding), _MAX_TARGETS_IN_TEXT)
        if len(deciding) < len(self.targets) and not self.ready:
            lines.append(f"ready: {len(self.targets) - len(deciding)} of {len(self.targets)} targets")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        return {
            "ready": self.ready,
            "timed_out": self.timed_out,
            "reason": self.reason,
            "elapsed": self.elapsed,
            "targets": [each.to_dict() for each in self.targets],
        }

    def _deciding(self) -> list[TargetReport]:
        """The targets that account for the verdict, the weightiest first."""
        deciding = [each for each in self.targets if each.ready == self.ready]
        return sorted(deciding, key=lambda each: (each.state != FAILED, not each.details))


class NotReady(Error):
    """A wait timed out, or a target failed.

    `report` is the `Report` that says why. After a change, `rolled_back` says whether the service runs on the files
    that last worked.
    """

    rolled_back = False

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


def _verdict(report: TargetReport) -> str:
    if report.state == FAILED:
        return f"{report.target} has failed"
    return f"{report.target} is {'' if report.ready else 'not '}{'gone' if report.gone else 'ready'}"


def _seconds(elapsed: float) -> str:
    return f"{elapsed:.0f} s" if elapsed >= 10 else f"{elapsed:.1f} s"
