# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `files`."""

from __future__ import annotations

from typing import Any

from ..module_utils.readyhook import listing
from ..module_utils.readyhook.errors import UsageError
from ..module_utils.readyhook.formats import table
from ..module_utils.readyhook.options import texts
from ..module_utils.readyhook.rendering import entries
from ..module_utils.readyhook.rendering.options import Options
from ..plugin_utils import file_request
from ..plugin_utils.action import converted
from ..plugin_utils.file_action import FileAction
from ..plugin_utils.restart_facts import fact_name

_MAX_FAULTS_SHOWN = 10


class ActionModule(FileAction):
    module = "files"

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        taken = {kind: file_request.option_names(kind) for kind in table.FORMATS}
        defaults = converted(arguments, others={"files", "kind", "prune"}.union(*taken.values()))
        listed, prune = defaults.pop("files", None), defaults.pop("prune", [])
        if not isinstance(listed, list):
            raise UsageError("files is required: a list with a map of options for each file")
        requests, faults = [], []
        for number, entry in enumerate(listed):
            try:
                kind, given = entries.with_defaults(entry, defaults, taken)
                requests.append(file_request.FileRequest(self, kind, task_vars, ("files", number)).of(given))
            except UsageError as error:
                faults.append(f"files[{number}]: {error}")
        if faults:
            raise UsageError("; ".join([*listing.first_of(faults, _MAX_FAULTS_SHOWN), "nothing was written"]))
        return {"files": requests, "prune": texts(prune, "prune"), "pruning": self._pruning(defaults, requests)}

    def _pruning(self, defaults: dict[str, Any], requests: list[dict[str, Any]]) -> dict[str, Any]:
        """What stands for the request of a file that is pruned."""
        shared = Options.among(converted(Options.among(defaults), Options))
        facts = {name: fact for each in requests for name, fact in each["facts"].items()}
        facts.update(
            {name: fact_name(self._task, name, shared.get("state_dir")) for name in Options.of(shared).restarts}
        )
        return {
            "options": shared,
            "diff": bool(self._task.diff and not self._task.no_log),
            "warns": not self._task.no_log,
            "facts": facts,
        }
