"""The tables of options as Ansible's documentation fragments. They are written out for editors, which run nothing."""

from __future__ import annotations

import re
from typing import Any, Collection

import yaml

from readyhook import options
from readyhook.attempts import options as waiting
from readyhook.composing import options as composing
from readyhook.formats import table as formats
from readyhook.observing import options as observing
from readyhook.rendering import options as rendering
from readyhook.restarting import options as restarting

PATH = "plugins/doc_fragments/options.py"
TABLES: dict[str, list[type[options.Table]]] = {
    "wait": [waiting.WaitOptions, waiting.Options],
    "observe": [observing.ObserveOptions],
    "restart": [restarting.Options],
    "compose": [composing.UpOptions, composing.DownOptions],
    "render": [rendering.Options],
    "list": [rendering.ListOptions],
    "env_format": [formats.load("env").OPTIONS],
    "compose_format": [formats.load("compose").OPTIONS],
    "nested_format": [formats.load("yaml").OPTIONS],
    "exact_format": [formats.load("unit").OPTIONS],
}
_HEAD = '''\
# SPDX-License-Identifier: GPL-3.0-or-later
"""Generated from the tables of options by `make reference`. Edit those, not this file."""


class ModuleDocFragment:'''


def source() -> str:
    parts = [_HEAD]
    for name, tables in TABLES.items():
        # Check mode stands for a dry run.
        known = {key: option for table in tables for key, option in table.ALL.items() if key != "dry_run"}
        described = {key: _described(option, known) for key, option in known.items()}
        body = yaml.safe_dump({"options": described}, sort_keys=False, width=100)
        parts.append(f'    {name.upper()} = r"""\n{body}"""\n')
    return "\n".join(parts)


def _described(option: options.Option[Any], siblings: Collection[str]) -> dict[str, Any]:
    text = re.sub("`([^`]*)`", lambda code: f"{'O' if code[1] in siblings else 'C'}({code[1]})", option.help)
    found: dict[str, Any] = {"description": text, "type": _type(option)}
    if option.names:
        found["elements"] = "str"
    if option.choices:
        found["choices"] = list(option.choices)
    default: Any = option.default
    if default or option.default is False:
        found["default"] = list(default) if option.names else int(default) if isinstance(default, float) else default
    return found


def _type(option: options.Option[Any]) -> str:
    if option.repeats:
        return "list" if option.names else "raw"
    if option.convert is options.flag:
        return "bool"
    types = {"N": "int", "FILE": "path", "PATH": "path", "DIR": "path"}
    return types.get(option.metavar, "raw" if option.metavar in ("DURATION", "COMMAND", "MODE") else "str")
