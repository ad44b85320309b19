# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `files`."""

from __future__ import annotations

from typing import Any

from ..module_utils.readyhook.errors import UsageError, did_you_mean
from ..module_utils.readyhook.formats import table, values
from ..plugin_utils import file_request
from ..plugin_utils.action import converted
from ..plugin_utils.file_action import FileAction

_MAX_FAULTS_SHOWN = 10


class ActionModule(FileAction):
    module = "files"

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        taken = {kind: file_request.option_names(kind) for kind in table.FORMATS}
        defaults = converted(arguments, others={"files", "kind"}.union(*taken.values()))
        entries = defaults.pop("files", None)
        if not isinstance(entries, list):
            raise UsageError("files is required: a list with a map of options for each file")
        requests, faults = [], []
        for number, entry in enumerate(entries):
            try:
                kind, given = _with_defaults(entry, defaults, taken)
                requests.append(file_request.FileRequest(self, kind, task_vars, ("files", number)).of(given))
            except UsageError as error:
                faults.append(f"files[{number}]: {error}")
        if faults:
            more = [f"and {len(faults) - _MAX_FAULTS_SHOWN} more"] if len(faults) > _MAX_FAULTS_SHOWN else []
            raise UsageError("; ".join([*faults[:_MAX_FAULTS_SHOWN], *more, "nothing was written"]))
        return {"files": requests}


def _with_defaults(entry: object, defaults: dict[str, Any], taken: dict[str, set[str]]) -> tuple[str, dict[str, Any]]:
    """The kind of a file, and its options. A default applies to each file that can take it."""
    if not isinstance(entry, dict):
        raise UsageError("it must be a map of options")
    own = {name: value for name, value in entry.items() if value is not None}
    kind = str(own.pop("kind", defaults.get("kind", "file")))
    if kind not in taken:
        raise UsageError(f"kind is one of {', '.join(taken)}, not {values.printable(kind)}{did_you_mean(kind, taken)}")
    inherited = set(taken[kind])
    for alternatives in ["path", "dest"], file_request.sources(kind):
        if not own.keys().isdisjoint(alternatives):
            inherited.difference_update(alternatives)
    if own.get("state") == "absent":
        inherited -= {"merge", "unset"}
    return kind, {**{name: value for name, value in defaults.items() if name in inherited}, **own}
