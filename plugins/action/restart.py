# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `restart`."""

from __future__ import annotations

from typing import Any

from ansible.playbook.handler import Handler

from ..module_utils.readyhook.changes import record
from ..module_utils.readyhook.errors import UsageError
from ..module_utils.readyhook.options import texts
from ..module_utils.readyhook.restarting.options import Options
from ..module_utils.readyhook.running import words
from ..plugin_utils import pending_files, targets
from ..plugin_utils.action import converted
from ..plugin_utils.lasting_action import LastingAction
from ..plugin_utils.restart_facts import fact_name


class ActionModule(LastingAction):
    module = "restart"

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        given = converted(arguments, Options, others=("name", "command", "state"))
        name = record.checked_name(given.get("name"))
        if len({"unit", "command", "state"}.intersection(given)) != 1 or given.get("state", "done") != "done":
            raise UsageError("give one of unit, command and state: done")
        for option in (
            {"watch", "validate", "rollback", "force", "start"}.intersection(given) if "state" in given else ()
        ):
            raise UsageError(f"{option} needs a unit or a command, since state: done comes after the restart")
        # Whoever notified it has changed something, and may have left no record.
        if isinstance(self._task, Handler) and "state" not in given:
            given.setdefault("force", True)
        lists = {
            "ready": targets.listed(given.get("ready", []), "ready"),
            "watch": texts(given.get("watch", []), "watch"),
        }
        fact = fact_name(self._task, name, given.get("state_dir"))
        seen = task_vars.get("ansible_facts", {}).get(fact)
        return {
            "name": name,
            "command": words.split(given["command"], "command") if "command" in given else None,
            "options": {**Options.among(given), **lists},
            "pending": pending_files.listed(self._task, task_vars) if self._task.check_mode else [],
            "fact": fact,
            "seen": None if seen is None else int(seen),
        }

    def reads_yaml(self, prepared: dict[str, Any]) -> bool:
        return targets.read_yaml(prepared["options"]["ready"])

    def may_relay(self, prepared: dict[str, Any]) -> bool:
        return not targets.would_meet_relay(prepared["options"]["ready"])
