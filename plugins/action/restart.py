# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `restart`."""

from __future__ import annotations

from typing import Any

from ..module_utils.readyhook.changes import record as restarts
from ..module_utils.readyhook.errors import UsageError
from ..module_utils.readyhook.restarting.options import Options
from ..module_utils.readyhook.running import words
from ..plugin_utils import targets
from ..plugin_utils.action import Action, converted
from ..plugin_utils.lasting_action import LastingAction
from ..plugin_utils.restart_facts import fact_name


class ActionModule(LastingAction):
    module = "restart"

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        given = converted(arguments, Options, others=("name", "command", "state"))
        name = restarts.checked_name(given.get("name"))
        if len({"unit", "command", "state"}.intersection(given)) != 1 or given.get("state", "done") != "done":
            raise UsageError("give one of unit, command and state: done")
        fact = fact_name(self._task, name, given.get("state_dir"))
        seen = task_vars.get("ansible_facts", {}).get(fact)
        return {
            "name": name,
            "command": words.split(given["command"], "command") if "command" in given else None,
            "options": {**Options.among(given), "ready": targets.listed(given.get("ready", []), "ready")},
            "fact": fact,
            "seen": None if seen is None else int(seen),
        }

    def reads_yaml(self, prepared: dict[str, Any]) -> bool:
        return targets.read_yaml(prepared["options"]["ready"])

    def may_relay(self, prepared: dict[str, Any]) -> bool:
        return not targets.would_meet_relay(prepared["options"]["ready"])

    def send(self, prepared: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # Without targets there is seldom progress that is worth a second login.
        if prepared["options"]["ready"]:
            return super().send(prepared, task_vars)
        return Action.send(self, prepared, task_vars)
