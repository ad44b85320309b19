"""`readyhook render` reads `--data` so that no value loses its spelling.

- The values of env files and units are taken as they were typed: `1.10`, `01234`, `no`.
- Elsewhere only `true`, `false`, `null` and numbers that lose nothing are not text. `8080` is a number, while `1.10`
  and `0644` are text.
- For `cni`, `yaml` and `json`, a number in JSON is always a number.
- Where Compose takes a number, it is read as Compose reads it. The `mode: 0440` of a secret, config or tmpfs is octal.
- Input is UTF-8, or UTF-16 with a byte order mark. JSON with `//` or `/* */` comments is refused.

`--format json` prints `path`, `outcome`, `changed`, `changed_keys`, `restart_due`, `backup_file` and `warnings`, and
with `--diff` also `diff`.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from typing import Any, Callable, Sequence

from .. import textfiles
from ..errors import UsageError
from ..files.local_file import LocalFile
from ..formats import table
from ..formats.content import Content
from ..formats.yaml import scalars as yaml_scalars
from ..formats.yaml import text as yaml_text
from ..options import Table
from ..rendering import api, engine
from ..rendering.change import Change
from ..rendering.options import Options
from .parser import Parser


def add_arguments(parser: Parser) -> None:
    parser.usage = f"%(prog)s {'|'.join(table.FORMATS)} PATH [options]"
    parser.epilog = "Exit codes: 0 done, 1 could not write, 2 bad input, 3 --dry-run would change the file."
    parser.add_argument("kind", choices=list(table.FORMATS), metavar="KIND", help=f"One of {', '.join(table.FORMATS)}.")
    parser.add_argument("path", metavar="PATH", help="The file to write.")

    add = parser.add_argument_group("content").add_argument
    add("--data", metavar="FILE", help="YAML or JSON: the content, or the context of --template. `-` is stdin.")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="A variable of an env file or of the template.")
    add("--template", metavar="FILE", help="A Jinja2 template of the file's text.")
    add("--undefined", choices=["error", "empty"], help="What an undefined variable of --template is.")
    add("--content", metavar="FILE", help="The file's text as it stands. `-` is stdin.")
    add("--remove", action="store_true", help="Remove the file instead.")

    added: set[str] = set()
    for kind in table.FORMATS:
        # Several formats may share an option.
        new = {name: option for name, option in table.load(kind).OPTIONS.ALL.items() if name not in added}
        parser.add_options(type(kind, (Table,), new), f"{kind} files")
        added.update(new)
    parser.add_options(Options, "writing")

    parser.add_argument("--diff", action="store_true", help="Show what changes, with secrets masked.")
    parser.add_format()


def run(arguments: argparse.Namespace) -> int:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    form = table.load(arguments.kind)
    for other in map(table.load, table.FORMATS):
        for name in other.OPTIONS.among(given).keys() - form.OPTIONS.ALL:
            raise UsageError(f"{other.OPTIONS.ALL[name].flags[-1]} does not apply to `render {arguments.kind}`")
    shared = Options.of(Options.among(given))
    destination = LocalFile(arguments.path, follow=not arguments.remove)
    content = form(destination.name, _source(arguments, form), form.OPTIONS.among(given))
    change = engine.Render(destination, content, shared).commit()
    print_warnings([change])
    if arguments.format == "json":
        print(json.dumps(as_json(change, arguments.diff)))
    else:
        notes = [f"the old file is {change.backup_file}"] if change.backup_file else []
        notes += ["a restart is due"] if change.restart_due and arguments.restarts else []
        notes += ["dry run, nothing was written"] if arguments.dry_run and change else []
        print(change.diff if arguments.diff else "", "; ".join([str(change), *notes]), sep="")
    return 3 if arguments.dry_run and change else 0


def print_warnings(changes: Sequence[Change]) -> None:
    for warning in (warning for change in changes for warning in change.warnings):
        print(f"readyhook: warning: {warning}", file=sys.stderr)


def as_json(change: Change, with_diff: bool) -> dict[str, Any]:
    return {**change.to_dict(), **({"diff": change.diff} if with_diff else {})}


def load_lossless(text: str, name: str) -> Any:
    return yaml_text.load_document(text, name, yaml_text.Dialect(yaml_scalars.as_lossless))


def _source(arguments: argparse.Namespace, form: type[Content]) -> Any:
    """The data or the text of the file, or None to remove it."""
    used = [
        f"--{name}" for name in ("remove", "content", "template", "data") if vars(arguments)[name] not in (None, False)
    ]
    used += ["--set"] if arguments.set else []
    if not used and not arguments.unset:
        raise UsageError("say what the file must hold, with --data, --set, --template or --content")
    if len(used) > 1 and used[0] in ("--remove", "--content"):
        raise UsageError(f"{used[0]} and {used[1]} do not go together")
    if arguments.undefined and arguments.template is None:
        raise UsageError("--undefined needs --template")
    if arguments.remove:
        if arguments.merge or arguments.unset:
            raise UsageError("--remove removes the whole file; to take out a variable, use only --merge and --unset")
        return None
    if arguments.template is not None:
        context = {**_data(arguments.data, load_lossless), **_assignments(arguments.set)}
        return api.template(arguments.template, context, undefined=arguments.undefined or "error")
    if arguments.set and not form.IS_VARIABLES:
        raise UsageError(f"--set needs --template with `render {arguments.kind}`")
    if not form.TAKES_DATA:
        return _read(arguments.data if arguments.content is None else arguments.content)
    if arguments.content is not None:
        return textfiles.decode(_read(arguments.content), _name(arguments.content))
    data = _data(arguments.data, form.load_data, or_list=form.TAKES_LISTS)
    return {**data, **_assignments(arguments.set)} if arguments.set else data


def _data(path: str | None, load: Callable[[str, str], Any], *, or_list: bool = False) -> Any:
    if path is None:
        return {}
    data = load(textfiles.decode(_read(path), _name(path)), _name(path))
    if data is None:
        # Most likely the program before the pipe has failed.
        raise UsageError(f"{_name(path)} is empty; for no values at all, give {{}}")
    if not isinstance(data, (dict, list) if or_list else dict):
        advice = "; for KEY=VALUE lines, use --content" if isinstance(data, str) and "=" in data else ""
        raise UsageError(f"{_name(path)} must hold a YAML or JSON map{' or list' if or_list else ''}{advice}")
    return data


def _assignments(words: list[str]) -> dict[str, str]:
    # Under the C locale, Python may have decoded the words as ASCII.
    pairs = [os.fsencode(word).decode("utf-8", "surrogateescape").partition("=") for word in words]
    if not all(key and equals for key, equals, _ in pairs):
        raise UsageError("--set takes KEY=VALUE")
    return {key: value for key, _, value in pairs}


def _read(path: str) -> bytes:
    if path != "-":
        return textfiles.read_bytes(path)
    return textfiles.limited(sys.stdin.buffer.read(textfiles.MAX_BYTES + 1) if sys.stdin else b"", _name(path))


def _name(path: str) -> str:
    return "the standard input" if path == "-" else path
