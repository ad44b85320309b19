"""What `readyhook up` and `readyhook down` share."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
from typing import TYPE_CHECKING

from ..composing.head_start import HeadStart
from ..composing.options import Options
from .parser import Parser

if TYPE_CHECKING:
    from ..composing.operation import Operation


def add_arguments(parser: Parser, options: type[Options]) -> None:
    parser.epilog = "Exit codes: 0 done, 1 failed, 124 timed out, 2 bad input, 3 --dry-run would change something."
    add = parser.add_argument
    add("path", nargs="+", metavar="COMPOSE_FILE", help="The project's compose files, or their folder.")
    parser.add_options(options)
    parser.add_format()
    add("-q", "--quiet", action="store_true", help="Print no progress.")


def run(operation: Operation, head_start: HeadStart, arguments: argparse.Namespace) -> int:
    # Only now that Compose is under way.
    from ..attempts.report import NotReady
    from ..changes.failure import NotUp
    from ..composing.change import UNCHANGED
    from . import steps_display

    head_start.imports_are_done()
    failure = None
    try:
        with contextlib.nullcontext() if arguments.quiet else steps_display.showing(operation):
            operation.run(head_start)
    except NotReady as error:
        failure = error
    change = operation.change
    for warning in change.warnings:
        print(f"readyhook: warning: {warning}", file=sys.stderr)
    if arguments.format == "json":
        ending: dict[str, object] = {"report": failure.report.to_dict()} if failure else {}
        if vars(arguments).get("rollback"):
            ending["rolled_back"] = bool(failure and failure.rolled_back)
        print(json.dumps({**change.to_dict(), **ending}))
    elif change.steps and not failure:
        print(change, flush=True)
    elif failure and change:
        heading = "steps of the release and of its rollback:" if failure.rolled_back else "begun before the failure:"
        print(heading, *(step for step in change.steps if step.outcome != UNCHANGED), sep="\n", flush=True)
    if failure:
        print(failure, file=sys.stderr)
        return failure.code if isinstance(failure, NotUp) else 124 if failure.report.timed_out else 1
    return 3 if change and arguments.dry_run else 0
