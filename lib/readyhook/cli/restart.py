"""`readyhook restart`."""

from __future__ import annotations

import argparse
import sys

from ..changes.failure import NotUp
from ..errors import UsageError
from ..restarting.actions import Command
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
    parser.add_argument("name", metavar="NAME", help="The name that a render gave to --restarts; with --watch, any.")
    parser.add_options(Options)
    parser.add_argument("--dry-run", action="store_true", help="Run nothing, and exit 3 if the restart is due.")


def run(arguments: argparse.Namespace) -> int:
    command = Command(words.split(arguments.command, "what follows --"), capture=False) if arguments.command else None
    if command and arguments.unit:
        raise UsageError("give either --unit, or a command after --")
    restart = Restart(arguments.name, Options.of(Options.among(vars(arguments))), command, _warn)
    name = restart.name
    if not (command or arguments.unit or arguments.dry_run):
        raise UsageError(f"give --unit, or the command after --, as in `readyhook restart {name} -- snap restart APP`")
    if arguments.dry_run:
        due = restart.foresee()
        print(f"{name}: {'a' if due.is_due else 'no'} restart is due", *due.files, sep="\n  ")
        return 3 if due.is_due else 0
    try:
        acted = restart.run().is_due
    except NotUp as error:
        print(f"readyhook: {error}", file=sys.stderr)
        return error.code
    # The command owns stdout.
    print(f"{name}: {'restarted' if acted else 'no restart is due'}", file=sys.stderr)
    return 0


def _warn(warning: str) -> None:
    print(f"readyhook: warning: {warning}", file=sys.stderr)
