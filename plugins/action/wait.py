# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `wait`."""

from __future__ import annotations

from typing import Any

from ..module_utils.readyhook.attempts.options import Options, WaitOptions
from ..plugin_utils import targets
from ..plugin_utils.action import converted
from ..plugin_utils.lasting_action import LastingAction


class ActionModule(LastingAction):
    module = "wait"

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        given = converted(arguments, WaitOptions, Options, others=["targets"])
        return {**given, "targets": targets.listed(given.get("targets") or [], "targets")}

    def reads_yaml(self, prepared: dict[str, Any]) -> bool:
        return targets.read_yaml(prepared["targets"])

    def may_relay(self, prepared: dict[str, Any]) -> bool:
        return not targets.would_meet_relay(prepared["targets"])
