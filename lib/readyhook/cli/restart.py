"""`readyhook restart`."""

from __future__ import annotations

import argparse
import sys

from ..attempts.report import NotReady
from ..errors import UsageError
from ..restarting.command import Command, StaysDue
from ..restarting.options import Options
from ..restarting.restart import Restart
from ..running import words
from .parser import Parser

TAKES_COMMAND = True


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s NAME [options] (--unit UNIT | -- COMMAND...)"
    parser.epilog = (
        "The restart is cleared when the unit has stayed up, or the command has exited 0,\n"
        "and the targets are ready.\n"
        "Exit codes: 0 done or not due, the command's own if it fails, 124 timed out,\n"
        "1 the service failed or the state is unusable, 2 wrong usage."
    )
    parser.add_argument("name", metavar="NAME", help="the name that a render gave to --restarts")
    parser.add_options(Options)
    parser.add_argument("--dry-run", action="store_true", help="run nothing, and exit 3 if the restart is due")


def run(arguments: argparse.Namespace) -> int:
    restart = Restart(arguments.name, Options.of(Options.among(vars(arguments))), _warn)
    name = restart.name
    if arguments.command and arguments.unit:
        raise UsageError("give either --unit, or a command after --")
    if not (arguments.command or arguments.unit or arguments.dry_run):
        raise UsageError(f"give --unit, or the command after --, as in `readyhook restart {name} -- snap restart APP`")
    restart.warn_if_unknown()
    if arguments.dry_run:
        due = restart.ledger.is_due(name)
        print(f"{name}: {'a' if due else 'no'} restart is due")
        return 3 if due else 0
    try:
        if arguments.unit:
            due = restart.of_unit()
        else:
            due = restart.by(Command(name, words.split(arguments.command, "what follows --"), capture=False))
    except (StaysDue, NotReady) as error:
        print(f"readyhook: {error}", file=sys.stderr)
        return error.code if isinstance(error, StaysDue) else 124 if error.report.timed_out else 1
    # The command owns stdout.
    print(f"{name}: {'restarted' if due else 'no restart is due'}", file=sys.stderr)
    return 0


def _warn(warning: str) -> None:
    print(f"readyhook: warning: {warning}", file=sys.stderr)
