"""Waits that are short enough for a hook, which holds a lock on the whole machine, and their result as a status."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable

import ops

from .. import durations
from ..attempts.report import NotReady, Report
from ..errors import Error, UsageError
from ..waiting import api
from . import pebble_api

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..attempts.report import TargetReport
    from ..attempts.signatures import TargetOptions

    class _CheckOptions(TargetOptions, total=False):
        any: bool
        in_order: bool

    class _WaitOptions(_CheckOptions, total=False):
        on_change: Callable[[TargetReport], object] | None


_LONGEST_WAIT = 60.0
# `juju status` has a line for each unit.
_MAX_MESSAGE = 120
_MAX_TARGET = 40


def check(
    *targets: api.OneOrMany, timeout: float | str = api.CHECK_TIMEOUT, **options: Unpack[_CheckOptions]
) -> Report:
    """Try each target once, like `readyhook.check`.

        event.add_status(status(check("postgres://db")))

    A timeout of more than 60 s raises `UsageError`.
    """
    return api.check(*targets, timeout=_bounded(timeout), **options)


def wait(*targets: api.OneOrMany, timeout: float | str = 10, **options: Unpack[_WaitOptions]) -> Report:
    """Wait briefly, and return the report whether or not it is ready.

        if not wait("postgres://db"):
            self.retry.later("postgres://db")

    It does not raise `NotReady`, which would fail the hook. A timeout of more than 60 s raises `UsageError`.
    """
    try:
        return api.wait(*targets, timeout=_bounded(timeout), **options)
    except NotReady as error:
        return error.report


def status(report: Report | Exception) -> ops.StatusBase:
    """Turn a report or an exception into a unit's status, with a message of at most 120 characters.

    | Given | Status |
    |---|---|
    | a report, or the `NotReady` that has it | Active if ready, Blocked if a target has failed, else Waiting |
    | an error because Pebble does not answer | Waiting |
    | any other error of Readyhook or `ops.pebble` | Blocked, without the workload's output |

    A target's `name` keeps the message short.
    """
    if isinstance(report, NotReady):
        report = report.report
    if isinstance(report, BaseException):
        passing = isinstance(report, pebble_api.NoAnswer) or pebble_api.is_no_answer(report)
        message = str(report) if isinstance(report, Error) else pebble_api.cause(report)
        return (ops.WaitingStatus if passing else ops.BlockedStatus)(_shortened(message, _MAX_MESSAGE))
    if report.ready:
        return ops.ActiveStatus()
    message = report.reason
    if len(message) > _MAX_MESSAGE:
        # The cause matters more than the whole of a long path or URL.
        target = max((each.target for each in report.targets if message.startswith(f"{each.target}: ")), key=len)
        message = _shortened(_shortened(target, _MAX_TARGET) + message[len(target) :], _MAX_MESSAGE)
    return ops.BlockedStatus(message) if report.failed else ops.WaitingStatus(message)


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def _bounded(timeout: object) -> float:
    seconds = durations.seconds(timeout, "timeout")
    if seconds > _LONGEST_WAIT:
        raise UsageError(
            f"a hook keeps every other unit of its machine waiting, so timeout is at most {_LONGEST_WAIT:g} s; "
            "use Retry to look again later"
        )
    return seconds
