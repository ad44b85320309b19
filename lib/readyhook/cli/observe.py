"""`readyhook observe`."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys

from ..attempts.options import Options
from ..errors import UsageError
from ..observing import api
from ..observing.events import Event
from ..observing.observer import Observer
from ..observing.options import ObserveOptions
from .outlet import Outlet
from .parser import Parser
from .wait import stopping_on_signals


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s [--for DURATION] [TARGET...] [options]"
    parser.epilog = (
        "It watches ports, sockets, units and containers, and connects to none. Ctrl-C ends it with the report.\n"
        "Exit codes: 0 whatever it saw, 2 wrong usage."
    )
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help="Targets of a wait, to try from the start to the end.")
    parser.add_options(ObserveOptions)
    parser.add_format()
    add("-q", "--quiet", action="store_true", help="Print no progress.")
    parser.add_options(Options, "targets")


def run(arguments: argparse.Namespace) -> int:
    for word in filter(re.compile(r"[0-9.]+[smh]?").fullmatch, arguments.targets):
        raise UsageError(f"{word} is no target; for a length of time, write --for {word}")
    given = vars(arguments)
    observer = api.prepare(arguments.targets, Options.among(given), ObserveOptions.of(ObserveOptions.among(given)))
    stderr = Outlet(sys.stderr)
    progress = _Progress(observer, stderr)
    with stopping_on_signals(observer.loop) as signals:
        observation = observer.run() if arguments.quiet else observer.run(progress.event, progress.tick)
        progress.close()
    print(json.dumps(observation.to_dict()) if arguments.format == "json" else observation)
    return 128 + signals[0] if signals else 0


class _Progress:
    """On stderr: one live line on a terminal, and a line for each change in a log."""

    def __init__(self, observer: Observer, outlet: Outlet) -> None:
        self._observer, self._outlet = observer, outlet
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._latest = self._shown = ""

    def event(self, event: Event) -> None:
        self._latest = f"; at {str(event).lstrip()}"
        if not self._live:
            self._outlet.write(f"{event}\n")

    def tick(self) -> None:
        observer = self._observer
        if self._live:
            line = f"observing: {int(observer.elapsed)} of {observer.seconds:g} s{self._latest}"
            if line != self._shown and not self._outlet.behind:
                # Wrapping is off, so that a long line takes one row.
                self._outlet.write(f"\r\x1b[2K\x1b[?7l{line}\x1b[?7h")
                self._shown = line
        elif observer.has_begun and not self._shown:
            self._shown = f"observing for {observer.seconds:g} s\n"
            self._outlet.write(self._shown)

    def close(self) -> None:
        self._outlet.finish("\r\x1b[2K" if self._live and self._shown else "")
