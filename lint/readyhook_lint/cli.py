"""The `readyhook-lint` command."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from typing import Sequence

from readyhook.cli.main import guarded
from readyhook.cli.parser import Parser
from readyhook.errors import UsageError
from readyhook.version import __version__

from . import rules
from .reports import machine, text
from .run import settings
from .run.selection import Selection
from .run.whole import Run

_PROGRAM = "readyhook-lint"
_EXIT_CODES = "Exit codes: 0 clean, 1 findings remain, 2 wrong usage."


def build_parser() -> Parser:
    parser = Parser(prog=_PROGRAM, description="Find and fix faults in playbooks, charms and compose files.")
    parser.epilog = f"{_EXIT_CODES}\nSilence one finding with the comment `# readyhook: ignore[RULE]`."
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="Files and folders to check; by default the current folder.")
    add("--fix", action="store_true", help="Make the fixes that cannot change behaviour.")
    add("--unsafe-fixes", action="store_true", help="Make those, and the ones that could.")
    add("--diff", action="store_true", help="Print the fixes as a patch, and write nothing.")
    add("--select", action="append", metavar="RULE,...", help="Run only these rules. `all` is all but hand-made-wait.")
    add("--ignore", action="append", metavar="RULE,...", help="Leave out these rules.")
    add("--format", choices=("text", *machine.FORMATS), default="text", help="How to print the findings.")
    add("--config", metavar="FILE", help="Use the settings of this TOML file for every file.")
    add("--baseline", metavar="FILE", help="Use this baseline instead of the project's.")
    add("--no-baseline", action="store_true", help="Also report the findings that are in the baseline.")
    add("--write-baseline", action="store_true", help="Accept today's findings, so that only new ones are reported.")
    add("--explain", metavar="RULE", help="Print why a rule matters, with an example before and after.")
    add("--list-rules", action="store_true", help="Print each rule's name and summary.")
    add("--completion", choices=("bash", "zsh", "fish"), help="Print the completion script for a shell.")
    add("--version", action="store_true", help="Print the version.")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code."""
    # Syntax trees are many objects and no cycles, so collections only cost time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return guarded(_PROGRAM, lambda: _dispatch(build_parser().parse(sys.argv[1:] if argv is None else argv)))
    finally:
        if argv is None:
            gc.freeze()  # the process is about to end, and need not search all that it has read for cycles
        if was_collecting:
            gc.enable()


def _dispatch(arguments: argparse.Namespace) -> int:
    if arguments.version:
        print(f"{_PROGRAM} {__version__}")
    elif arguments.completion:
        from readyhook.cli import completion

        print(completion.script(arguments.completion, _PROGRAM, {"": build_parser()}))
    elif arguments.explain is not None or arguments.list_rules:
        from .reports import manual

        print(manual.listing() if arguments.explain is None else manual.explanation(rules.get(arguments.explain)))
    else:
        return _lint(arguments)
    return 0


def _lint(arguments: argparse.Namespace) -> int:
    fixes = arguments.fix or arguments.unsafe_fixes or arguments.diff
    if arguments.diff and arguments.format != "text":
        raise UsageError("--diff prints a patch, so it cannot go with --format")
    if arguments.write_baseline and (fixes or arguments.no_baseline):
        raise UsageError("--write-baseline cannot go with --fix, --unsafe-fixes, --diff or --no-baseline")
    run = Run(_selection(arguments), arguments.paths or ["."], arguments.unsafe_fixes, _baseline(arguments))
    if arguments.write_baseline:
        for path, count in run.write_baselines():
            print(f"Accepted {text.counted(count, 'finding')} in {os.path.relpath(path)}; commit it.", file=sys.stderr)
        return 0
    if fixes:
        run.fix(write=not arguments.diff)
    findings = run.findings
    stream = sys.stdout if arguments.format == "text" and findings and not arguments.diff else sys.stderr
    if arguments.diff:
        from .reports import diffs

        diffs.write(run.changes)
    if arguments.format == "text":
        text.write(findings, stream)
    else:
        sys.stdout.write(machine.FORMATS[arguments.format](findings))
    sys.stdout.flush()
    print(text.summary(run, written=not arguments.diff), file=stream)
    return 1 if findings or (arguments.diff and run.changes) else 0


def _selection(arguments: argparse.Namespace) -> Selection:
    select, ignore = (",".join(lists or ()).replace(",", " ").split() for lists in (arguments.select, arguments.ignore))
    if arguments.select and not select:
        raise UsageError("--select names no rule; see --list-rules")
    config = None if arguments.config is None else settings.load(arguments.config)
    if arguments.config is not None and not config:
        raise UsageError(f"{arguments.config} has no [tool.readyhook-lint] table")
    return Selection(rules.selected(select) if select else None, rules.named(ignore), config)


def _baseline(arguments: argparse.Namespace) -> str | None:
    if arguments.no_baseline or arguments.baseline is None:
        return "" if arguments.no_baseline else None
    if not arguments.write_baseline and not os.path.exists(arguments.baseline):
        raise UsageError(f"no baseline at {arguments.baseline}; add --write-baseline to make it")
    return str(os.path.abspath(arguments.baseline))
