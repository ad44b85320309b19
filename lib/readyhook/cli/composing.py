"""What `readyhook up` and `readyhook down` share."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys

from ..attempts.report import NotReady
from ..composing.operation import Operation
from ..composing.options import Options
from . import steps_display
from .parser import Parser


def add_arguments(parser: Parser, options: type[Options]) -> None:
    parser.epilog = "Exit codes: 0 done, 1 failed, 124 timed out, 2 bad input, 3 --dry-run would change something."
    add = parser.add_argument
    add("path", nargs="+", metavar="COMPOSE_FILE", help="the project's compose files, or their folder")
    parser.add_options(options)
    add("--format", choices=["text", "json"], default="text", help="json prints one object on stdout")
    add("-q", "--quiet", action="store_true", help="print no progress")


def run(operation: Operation, arguments: argparse.Namespace) -> int:
    report = None
    try:
        with contextlib.nullcontext() if arguments.quiet else steps_display.showing(operation):
            operation.run()
    except NotReady as error:
        report = error.report
    change = operation.change
    for warning in change.warnings:
        print(f"readyhook: warning: {warning}", file=sys.stderr)
    if arguments.format == "json":
        print(json.dumps({**change.to_dict(), **({} if report is None else {"report": report.to_dict()})}))
    elif change.steps:
        print(change if report is None else f"begun before the failure:\n{change}", flush=True)
    if report is not None:
        print(report, file=sys.stderr)
        return 124 if report.timed_out else 1
    return 3 if change and arguments.dry_run else 0
