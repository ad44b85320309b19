"""A wait's progress on stderr: a live line per target on a terminal, a line per change in a log."""

from __future__ import annotations

import os
import sys
import time

from .. import listing
from ..attempts.outcome import FAILED, READY, WAITING
from ..attempts.report import Report, TargetReport
from ..waiting.loop import Loop
from .outlet import Outlet

_COLOURS = {READY: "32", WAITING: "33", FAILED: "31"}


class _Live:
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
        self.draw(listing.first_of(map(_line, reports), rows))
        # With thousands of targets, drawing must not take the loop's time.
        self._next_draw = began + max(0.1, 20 * (time.monotonic() - began))

    def draw(self, lines: list[str]) -> None:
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


def run(loop: Loop, outlet: Outlet) -> Report:
    """Run the wait, and show its progress."""

    def log(_index: int, report: TargetReport) -> None:
        outlet.write(f"{report.elapsed:7.1f} s  {report.target}: {report.state}: {report.reason}\n")

    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return loop.run(log)
    live = _Live(loop, outlet)
    try:
        return loop.run(on_tick=live.tick)
    finally:
        live.draw([])
