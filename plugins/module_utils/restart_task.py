# SPDX-License-Identifier: Apache-2.0
"""The host's half of `restart`."""

from __future__ import annotations

import os
import shlex
from typing import Any, Mapping, Sequence

from ansible.module_utils.basic import AnsibleModule

from . import speaking
from .entry_point import expanded
from .readyhook import redaction, textfiles
from .readyhook.attempts import options as target_options
from .readyhook.attempts.report import NotReady
from .readyhook.errors import Error
from .readyhook.restarting.command import Command
from .readyhook.restarting.options import Options
from .readyhook.restarting.restart import Restart


def run(module: AnsibleModule, request: Mapping[str, Any]) -> dict[str, Any]:
    given = request["options"]
    options = Options.of({**given, "ready": _targets(given["ready"]), "state_dir": expanded(given.get("state_dir"))})
    restart = Restart(request["name"], options, module.warn)
    name, ledger = restart.name, restart.ledger
    result: dict[str, Any] = {"ansible_facts": {request["fact"]: None}} if request["seen"] is not None else {}
    if module.check_mode:
        # The file tasks have recorded nothing, but have left their fact.
        due = ledger.is_due(name) or request["seen"] is not None
        return {**result, "changed": due, "restart_due": due}
    restart.warn_if_unknown()
    command = Command(name, request["command"], capture=True) if request["command"] else None
    try:
        with speaking.while_it_lasts(request, restart.snapshot):
            if command:
                changed = restart.by(command)
            else:
                changed = restart.of_unit() if options.unit else restart.done_by_others(request["seen"])
    except Error as error:
        report = {"report": error.report.to_dict()} if isinstance(error, NotReady) else {}
        return {"failed": True, "msg": str(error), "restart_due": True, **_output(command), **report}
    due = ledger.is_due(name)
    outcome = "a later change keeps the restart due" if due else "restarted" if changed else "no restart is due"
    return {**result, **_output(command), "changed": changed, "restart_due": due, "msg": f"{name}: {outcome}"}


def _targets(entries: Sequence[Mapping[str, Any]]) -> list[object]:
    if not entries:
        return []
    from .readyhook.waiting.api import Target

    return [
        Target(entry["target"], target_options.Options.among(entry)) if len(entry) > 1 else entry["target"]
        for entry in entries
    ]


def _output(command: Command | None) -> dict[str, Any]:
    if not (command and command.finished):
        return {}
    finished = command.finished
    secrets = redaction.secrets_in(shlex.join(command.words)) | redaction.variable_secrets(os.environ, inherited=True)
    stdout, stderr = (redaction.mask(textfiles.decode_leniently(each), secrets).rstrip("\r\n") for each in finished[1:])
    return {"rc": finished.returncode, "stdout": stdout, "stderr": stderr}
