"""A wait's progress on stderr: a live line per target on a terminal, a line per change in a log."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import Iterator

from .. import listing
from ..attempts.outcome import FAILED, READY, WAITING
from ..attempts.report import TargetReport
from ..waiting.loop import Loop
from .outlet import Outlet

_COLOURS = {READY: "32", WAITING: "33", FAILED: "31"}


class Display:
    """Shows nothing."""

    def changed(self, index: int, report: TargetReport) -> None:
        pass

    def tick(self) -> None:
        pass

    def close(self) -> None:
        pass


class Log(Display):
    def __init__(self, outlet: Outlet) -> None:
        self._outlet = outlet

    def changed(self, index: int, report: TargetReport) -> None:
        self._outlet.write(f"{report.elapsed:7.1f} s  {report.target}: {report.state}: {report.reason}\n")


class Live(Display):
    def __init__(self, loop: Loop, outlet: Outlet) -> None:
        self._loop, self._outlet = loop, outlet
        self._height = 0
        self._next_draw = 0.0

    def tick(self) -> None:
        began = time.monotonic()
        if began < self._next_draw or self._outlet.behind:
            return
        rows = max(_terminal_height() or 24, 4) - 2
        reports = self._loop.snapshot()
        if len(reports) > rows:
            reports.sort(key=lambda report: report.ready)
        self._draw(listing.first_of(map(_line, reports), rows))
        # With thousands of targets, drawing must not take the loop's time.
        self._next_draw = began + max(0.1, 20 * (time.monotonic() - began))

    def close(self) -> None:
        self._draw([])

    def _draw(self, lines: list[str]) -> None:
        back = f"\r\x1b[{self._height}A" if self._height else ""
        body = "".join(f"\x1b[2K{line}\n" for line in lines)
        # Wrapping is off while we draw, so that a long line takes one row and the way back up is known.
        self._outlet.write(f"{back}\x1b[?7l{body}\x1b[?7h\x1b[J")
        self._height = len(lines)


def _terminal_height() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).lines
    except OSError:
        return 0  # it has hung up


def _line(report: TargetReport) -> str:
    state = f"{report.state:7}"
    if not os.environ.get("NO_COLOR"):
        state = f"\x1b[{_COLOURS[report.state]}m{state}\x1b[0m"
    return f"{state} {report.elapsed:5.1f} s  {report.target}: {report.reason}"


@contextlib.contextmanager
def choose(loop: Loop, outlet: Outlet, *, quiet: bool) -> Iterator[Display]:
    on_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    with contextlib.closing(Display() if quiet else Live(loop, outlet) if on_terminal else Log(outlet)) as display:
        yield display
