# SPDX-License-Identifier: Apache-2.0
"""The host's half of `restart`."""

from __future__ import annotations

import os
import shlex
from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from .entry_point import expanded
from .readyhook import redaction, textfiles
from .readyhook.rendering.restarts import Ledger
from .readyhook.restarting import command as restart_command
from .readyhook.running.processes import Finished


def run(module: AnsibleModule, request: Mapping[str, Any]) -> dict[str, Any]:
    name, ledger = request["name"], Ledger(expanded(request["state_dir"]))
    result: dict[str, Any] = {"ansible_facts": {request["fact"]: None}} if request["seen"] is not None else {}
    if module.check_mode:
        # The file tasks have recorded nothing, but have left their fact.
        due = ledger.is_due(name) or request["seen"] is not None
        return {**result, "changed": due, "restart_due": due}
    for warning in ledger.warnings(name):
        module.warn(warning)
    if request["command"]:
        try:
            finished = restart_command.run(ledger, name, request["command"], capture=True)
        except restart_command.StaysDue as error:
            return {
                "failed": True,
                "msg": str(error),
                "restart_due": True,
                **_output(error.finished, request["command"]),
            }
        changed = finished is not None
        result.update(_output(finished, request["command"]))
    else:
        changed = ledger.is_due(name)
        if changed:
            ledger.clear(name, request["seen"])
    due = ledger.is_due(name)
    outcome = "a later change keeps the restart due" if due else "restarted" if changed else "no restart is due"
    return {**result, "changed": changed, "restart_due": due, "msg": f"{name}: {outcome}"}


def _output(finished: Finished | None, command: list[str]) -> dict[str, Any]:
    if finished is None:
        return {}
    secrets = redaction.secrets_in(shlex.join(command)) | redaction.variable_secrets(os.environ, inherited=True)
    stdout, stderr = (redaction.mask(textfiles.decode_leniently(each), secrets).rstrip("\r\n") for each in finished[1:])
    return {"rc": finished.returncode, "stdout": stdout, "stderr": stderr}
