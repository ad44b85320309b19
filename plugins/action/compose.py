# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `compose`."""

from __future__ import annotations

from typing import Any

from ..module_utils.readyhook.composing.options import DownOptions, UpOptions
from ..module_utils.readyhook.errors import UsageError
from ..plugin_utils import pending_files
from ..plugin_utils.action import converted
from ..plugin_utils.lasting_action import LastingAction


class ActionModule(LastingAction):
    module = "compose"

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        given = {"state": "up", **converted(arguments, UpOptions, DownOptions, others=["path", "state"])}
        if given["state"] not in ("up", "down"):
            raise UsageError("state is up or down")
        if given["state"] == "up" and given.get("volumes"):
            raise UsageError("volumes applies only to state: down")
        return {**given, "pending": pending_files.listed(self._task, task_vars) if self._task.check_mode else []}

    def reads_yaml(self, prepared: dict[str, Any]) -> bool:
        """Release 1 of Compose describes a project in nothing else."""
        return True
