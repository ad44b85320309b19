"""The error of a change that did not bring its service up."""

from __future__ import annotations

from typing import Sequence

from ..attempts.outcome import FAILED, WAITING
from ..attempts.report import NotReady, Report, TargetReport
from ..errors import Error


class NotUp(NotReady):
    def __init__(self, report: Report, cause: str = "", code: int = 0) -> None:
        """`cause` stands for the report's text. `code` is what a command line exits with."""
        super().__init__(report)
        self.cause, self.code = cause or str(report), code or (124 if report.timed_out else 1)
        # A command of the user's could not be run, or has not ended.
        self.is_inconclusive = False
        # How things stand now.
        self.ending = ""
        self._joint = "\n" if not cause or "\n" in cause else "; "

    @classmethod
    def of(
        cls, subject: str, reason: str, details: Sequence[str] = (), *, code: int = 0, timed_out: bool = False
    ) -> NotUp:
        """For a cause that no wait has found. All its text must be masked."""
        target = TargetReport(subject, WAITING if timed_out else FAILED, reason, "", 1, [], list(details), 0.0, False)
        report = Report([target], ready=False, timed_out=timed_out, elapsed=0.0)
        return cls(report, "\n  ".join([reason, *details]), code)

    @classmethod
    def not_run(cls, subject: str, reason: str, code: int = 0) -> NotUp:
        failure = cls.of(subject, reason, code=code)
        failure.is_inconclusive = True
        return failure

    def __str__(self) -> str:
        return f"{self.cause}{self._joint}{self.ending}" if self.ending else self.cause


class Abandoned(Error):
    """Nobody is left to take the result. What is due stays so, and the next call goes on from there."""
