# SPDX-License-Identifier: Apache-2.0
"""The host's half of the file modules."""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

from ansible.module_utils.basic import AnsibleModule

from .entry_point import expanded
from .readyhook.changes.record import Record
from .readyhook.files.local_file import LocalFile
from .readyhook.formats import table
from .readyhook.rendering.change import Change
from .readyhook.rendering.engine import Render
from .readyhook.rendering.options import LITERAL_PERCENT, Options


def run(module: AnsibleModule, request: Mapping[str, Any]) -> dict[str, Any]:
    render = planned(module, request)
    return result_of(module, request, render.options, render.commit())


def planned(module: AnsibleModule, request: Mapping[str, Any]) -> Render:
    """Raises Error."""
    options, destination = options_of(module, request["options"]), LocalFile(expanded(request["path"]))
    content = table.load(request["kind"]).from_portable(destination.name, request["source"], request["own"])
    return Render(destination, content, options)


def options_of(module: AnsibleModule, given: Mapping[str, Any]) -> Options:
    options = Options.of({**given, "state_dir": expanded(given.get("state_dir")), "dry_run": module.check_mode})
    is_text = isinstance(given.get("validate"), str)
    return options.replace(validate=_as_copy_runs_it(options.validate)) if is_text else options


def result_of(module: AnsibleModule, request: Mapping[str, Any], options: Options, change: Change) -> dict[str, Any]:
    result = change.to_dict()
    del result["warnings"]
    # Ansible prints them in spite of `no_log`.
    for warning in change.warnings if request["warns"] else ():
        module.warn(warning)
    result["msg"] = str(change)
    if options.ledger and change.restart_due:
        # So that a play which died before its handler notifies it again.
        result["changed"] = True
        records = {name: options.ledger.read(name) or Record() for name in options.restarts}
        result["ansible_facts"] = {
            request["facts"][name]: record.changes
            for name, record in records.items()
            if record.due or (options.dry_run and change.outcome not in ("unchanged", "tidied"))
        }
        result["msg"] += "; a restart is due"
    if request["diff"] and change:
        result["diff"] = {"prepared": change.diff}
    return result


def _as_copy_runs_it(command: Sequence[str]) -> list[str]:
    """Expand `~` and variables, but not in the script of `sh -c`, where a value would become code."""
    # `copy` formats the command with %. One that it would fail on was not written for it, and keeps its %%.
    is_for_copy = [each for each in re.findall("(?s)%.?", " ".join(command)) if each != "%%"] == ["%s"]
    words: list[str] = []
    for word in command:
        is_script = any(re.fullmatch("(.*/)?(a|ba|da|k|z)?sh", each) for each in words) and re.fullmatch(
            "-[a-z]*c", words[-1]
        )
        word = word.replace("%%", LITERAL_PERCENT) if is_for_copy else word
        words.append(word if is_script else expanded(word))
    return words
