# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `wait`."""

from __future__ import annotations

import re
from typing import Any

from ..module_utils.readyhook.attempts.options import Options, WaitOptions
from ..module_utils.readyhook.errors import UsageError
from ..plugin_utils.action import converted
from ..plugin_utils.lasting_action import LastingAction

_READS_YAML = re.compile(r"\s*(kube-api|k8s|compose)\b", re.IGNORECASE)
# What the relay of progress runs as.
_RELAY_PROCESS = re.compile(r"\s*process:((platform-)?python[\d.]*|ssh|sshd[\w-]*|[a-z]{0,2}sh)\s*$", re.IGNORECASE)


class ActionModule(LastingAction):
    module = "wait"

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        given = converted(arguments, WaitOptions, Options, others=["targets"])
        targets = given.get("targets") or []
        return {**given, "targets": [_target(entry) for entry in (targets if isinstance(targets, list) else [targets])]}

    def reads_yaml(self, prepared: dict[str, Any]) -> bool:
        return any(_READS_YAML.match(str(each["target"])) for each in prepared["targets"])

    def may_relay(self, prepared: dict[str, Any]) -> bool:
        return not any(_RELAY_PROCESS.match(str(each["target"])) for each in prepared["targets"])


def _target(entry: object) -> dict[str, Any]:
    if isinstance(entry, dict) and "target" not in entry and "port" in entry:
        host = str(entry.pop("host", "127.0.0.1")).strip("[]")
        entry["target"] = f"tcp://{f'[{host}]' if ':' in host else host}:{entry.pop('port')}"
    if isinstance(entry, dict) and entry.get("target") is not None:
        return converted(entry, Options, others=["target"])
    if isinstance(entry, str):
        return {"target": entry}
    raise UsageError("each of targets is text such as db:5432, a map with target, or a map with host and port")
