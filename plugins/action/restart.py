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
        ready, watch = targets.listed(given.get("ready", []), "ready"), texts(given.get("watch", []), "watch")
        if "state" in given:
            _refuse_after_the_restart(given, ready)
        elif isinstance(self._task, Handler):
            # Whoever notified it has changed something, and may have left no record.
            given.setdefault("force", True)
        fact = fact_name(self._task, name, given.get("state_dir"))
        seen = task_vars.get("ansible_facts", {}).get(fact)
        return {
            "name": name,
            "command": words.split(given["command"], "command") if "command" in given else None,
            "options": {**Options.among(given), "ready": ready, "watch": watch},
            "pending": pending_files.listed(self._task, task_vars) if self._task.check_mode else [],
            "fact": fact,
            "seen": None if seen is None else int(seen),
        }

    def reads_yaml(self, prepared: dict[str, Any]) -> bool:
        return targets.read_yaml(prepared["options"]["ready"])

    def may_relay(self, prepared: dict[str, Any]) -> bool:
        return not targets.would_meet_relay(prepared["options"]["ready"])


def _refuse_after_the_restart(given: dict[str, Any], ready: list[dict[str, Any]]) -> None:
    """Raise UsageError for what has to begin before the restart, which `state: done` comes after."""
    for option in {"watch", "validate", "rollback", "force", "start"}.intersection(given):
        raise UsageError(f"{option} needs a unit or a command, since state: done comes after the restart")
    for each in ready:
        if str(each["target"]).strip().lower().startswith("file:") and each.get("expect_text") and not each.get("gone"):
            raise UsageError(
                "state: done comes after the restart, so expect_text on a file would also match what the old process "
                "wrote; give a unit or a command instead, or if any line will do, move the target to a wait task"
            )
