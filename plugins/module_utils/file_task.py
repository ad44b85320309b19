# SPDX-License-Identifier: Apache-2.0
"""The host's half of the file modules."""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

from ansible.module_utils.basic import AnsibleModule

from .entry_point import expanded
from .readyhook.formats import table
from .readyhook.rendering import engine
from .readyhook.rendering.local_file import LocalFile
from .readyhook.rendering.options import LITERAL_PERCENT, Options
from .readyhook.rendering.restarts import Record


def run(module: AnsibleModule, request: Mapping[str, Any]) -> dict[str, Any]:
    return FileTask(module, request).run()


class FileTask:
    """The request for one file. It raises Error."""

    def __init__(self, module: AnsibleModule, request: Mapping[str, Any]) -> None:
        self._module, self._request = module, request
        given = request["options"]
        self.options = Options.of(
            {**given, "state_dir": expanded(given.get("state_dir")), "dry_run": module.check_mode}
        )
        if isinstance(given.get("validate"), str):
            self.options = self.options.replace(validate=_as_copy_runs_it(self.options.validate))
        self.follows, self.merges = request["source"] is not None, bool(request["own"].get("merge"))
        self._destination = LocalFile(expanded(request["path"]), follow=self.follows)
        self.path = self._destination.name
        self.content = table.load(request["kind"]).from_portable(self.path, request["source"], request["own"])

    def run(self) -> dict[str, Any]:
        options = self.options
        change = engine.apply(self._destination, self.content, options)
        result = change.to_dict()
        for warning in [*self._request["warnings"], *result.pop("warnings")]:
            self._module.warn(warning)
        result["msg"] = str(change)
        if options.ledger and change.restart_due:
            # So that a play which died before its handler notifies it again.
            result["changed"] = True
            records = {name: options.ledger.read(name) or Record() for name in options.restarts}
            result["ansible_facts"] = {
                fact: records[name].changes
                for name, fact in self._request["facts"].items()
                if records[name].due or (options.dry_run and change.outcome not in ("unchanged", "tidied"))
            }
            result["msg"] += "; a restart is due"
        if self._request["diff"] and change:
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
