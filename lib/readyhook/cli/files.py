"""`readyhook files`."""

from __future__ import annotations

import argparse
import json

from .. import textfiles
from ..errors import UsageError
from ..rendering import api
from ..rendering.options import ListOptions, Options
from . import render
from .parser import Parser


def add_arguments(parser: Parser) -> None:
    parser.epilog = "Exit codes: 0 done, 1 could not write, 2 bad input, 3 --dry-run would change a file."
    add = parser.add_argument
    add("list", metavar="FILE", help="YAML or JSON: a list with a map of options for each file.")
    parser.add_options(ListOptions)
    parser.add_options(Options, "defaults for each file")
    add("--diff", action="store_true", help="Show what changes, with secrets masked.")
    parser.add_format()


def run(arguments: argparse.Namespace) -> int:
    files = render.load_lossless(textfiles.read_text(arguments.list), arguments.list)
    if not isinstance(files, list):
        raise UsageError(f"{arguments.list} must hold a list; for no files at all, give []")
    changes = api.render_quietly(files, arguments.prune or (), Options.among(vars(arguments)))
    render.print_warnings(changes)
    if arguments.format == "json":
        print(json.dumps([render.as_json(each, arguments.diff) for each in changes]))
    else:
        for change in changes:
            print(change.diff if arguments.diff else "", change, sep="")
    return 3 if arguments.dry_run and changes else 0
