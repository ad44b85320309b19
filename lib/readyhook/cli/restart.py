"""`readyhook restart`."""

from __future__ import annotations

import argparse
import sys

from ..errors import UsageError
from ..rendering import restarts
from ..restarting import command as restart_command
from ..running import words

TAKES_COMMAND = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s NAME [options] -- COMMAND..."
    parser.epilog = (
        "The restart is cleared when the command exits 0.\n"
        "Exit codes: 0 done or not due, the command's own if it fails, 1 unusable state, 2 wrong usage."
    )
    parser.add_argument("name", metavar="NAME", help="the name that a render gave to --restarts")
    parser.add_argument("--dry-run", action="store_true", help="run nothing, and exit 3 if the restart is due")
    parser.add_argument("--state-dir", metavar="DIR", help="where due restarts are kept")


def run(arguments: argparse.Namespace) -> int:
    name, ledger = restarts.checked_name(arguments.name), restarts.Ledger(arguments.state_dir)
    if not (arguments.command or arguments.dry_run):
        raise UsageError(f"give the command after --, as in `readyhook restart {name} -- systemctl restart UNIT`")
    for warning in ledger.warnings(name):
        print(f"readyhook: warning: {warning}", file=sys.stderr)
    if arguments.dry_run:
        due = ledger.is_due(name)
        print(f"{name}: {'a' if due else 'no'} restart is due")
        return 3 if due else 0
    try:
        finished = restart_command.run(ledger, name, words.split(arguments.command, "what follows --"), capture=False)
    except restart_command.StaysDue as error:
        print(f"readyhook: {error}", file=sys.stderr)
        return error.code
    # The command owns stdout.
    print(f"{name}: {'restarted' if finished else 'no restart is due'}", file=sys.stderr)
    return 0
