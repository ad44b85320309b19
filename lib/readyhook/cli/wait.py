"""`readyhook wait` prints its progress on stderr. After Ctrl-C, SIGTERM or SIGHUP it prints the report so far.

Text that cannot be written is dropped, so a full disk or a stalled reader changes neither the wait nor its exit code.
JSON is never dropped: it waits for its reader, and a full disk is an error.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import os
import signal
import sys
from typing import Iterator

from ..attempts.options import Options, WaitOptions
from ..attempts.report import Report
from ..errors import UsageError, WriteError
from ..probes.targets import KINDS
from ..waiting import api
from ..waiting.loop import Loop
from . import wait_display
from .outlet import Outlet
from .parser import Parser

TAKES_COMMAND = True


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s TARGET... [options] [-- COMMAND...]"
    parser.epilog = (
        "With -- COMMAND the process becomes that command once the targets are ready.\n"
        "Exit codes: 0 ready, 1 failed or not ready with --once, 2 wrong usage, 124 timed out,\n"
        "126 or 127 COMMAND cannot be run, 128 + N stopped by signal N."
    )
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help=f"HOST:PORT, or one of these and a colon: {', '.join(KINDS)}.")
    parser.add_options(WaitOptions)
    parser.add_options(Options)
    parser.add_format()
    add("-q", "--quiet", action="store_true", help="Print no progress, and no text unless it is not ready.")


def run(arguments: argparse.Namespace) -> int:
    if arguments.command and not arguments.command[0]:
        raise UsageError("the command after -- is empty")
    given = vars(arguments)
    loop = api.prepare(arguments.targets, Options.among(given), WaitOptions.of(WaitOptions.among(given)))
    stderr = Outlet(sys.stderr)
    with stopping_on_signals(loop) as signals:
        report = loop.run() if arguments.quiet or arguments.once else wait_display.run(loop, stderr)
        # The exit would otherwise walk all that an abandoned attempt has parsed.
        gc.freeze()
        text = "" if arguments.format == "json" or (report.ready and arguments.quiet) else f"{report}\n"
        # A command that follows owns stdout.
        on_stdout = report.ready and not arguments.command
        stderr.finish("" if on_stdout else text)
        if on_stdout:
            Outlet(sys.stdout).finish(text)
    if arguments.format == "json":
        _print_json(report)
    if signals:
        return 128 + signals[0]
    if not report.ready:
        return 124 if report.timed_out and not arguments.once else 1
    return _become(arguments.command) if arguments.command else 0


def _print_json(report: Report) -> None:
    """A program needs all of it, so this does wait for its reader; a signal ends that."""
    import json

    try:
        print(json.dumps(report.to_dict()), flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WriteError(f"cannot write the report: {error.strerror}") from None


@contextlib.contextmanager
def stopping_on_signals(loop: Loop) -> Iterator[list[int]]:
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        loop.stop()

    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup a hang-up stays ignored.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _become(command: list[str]) -> int:
    sys.stdout.flush()
    sys.stderr.flush()
    # Python ignores these, and the command would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    _restore_locale()
    try:
        os.execvp(command[0], command)
    except OSError as error:
        from ..running import processes

        problem = processes.not_started(command[0], error)
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
        Outlet(sys.stderr).finish(f"readyhook: {problem}\n")
        return problem.code


def _restore_locale() -> None:
    """In the C locale, which most containers have, Python sets LC_CTYPE for itself."""
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as at_start:
        given = [entry for entry in at_start.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
        os.environb.pop(b"LC_CTYPE", None)
        if given:
            os.environb[b"LC_CTYPE"] = given[0].partition(b"=")[2]
