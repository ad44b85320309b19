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
from .readyhook.restarting.actions import Command
from .readyhook.restarting.options import Options
from .readyhook.restarting.restart import Restart


def run(module: AnsibleModule, request: Mapping[str, Any]) -> dict[str, Any]:
    given = request["options"]
    paths = {"watch": list(map(expanded, given["watch"])), "state_dir": expanded(given.get("state_dir"))}
    options = Options.of({**given, **paths, "ready": _targets(given["ready"])})
    command = Command(request["command"], capture=True) if request["command"] else None
    restart = Restart(request["name"], options, command, module.warn)
    name, ledger = restart.name, restart.ledger
    result: dict[str, Any] = {"ansible_facts": {request["fact"]: None}} if request["seen"] is not None else {}
    if module.check_mode:
        return {**result, **_foreseen(module, request, restart, paths["watch"])}
    try:
        with speaking.while_it_lasts(request, restart.snapshot, restart.abandon):
            acted = restart.run() if command or options.unit else restart.done_by_others(request["seen"])
    except Error as error:
        report = {"report": error.report.to_dict()} if isinstance(error, NotReady) else {}
        rolled_back = isinstance(error, NotReady) and error.rolled_back
        # The state directory may be what has failed.
        ending = {"restart_due": not isinstance(error, NotReady) or ledger.is_due(name), "rolled_back": rolled_back}
        return {"failed": True, "msg": str(error), **ending, **_output(command), **report}
    due = ledger.is_due(name)
    outcome = "a later change keeps the restart due" if due else "restarted" if acted.is_due else "no restart is due"
    # `unit` has stood in for a command that only asked systemd.
    output = _output(command) or ({"rc": 0, "stdout": "", "stderr": ""} if command and acted.is_due else {})
    result.update(changed=acted.is_due, restart_due=due, rolled_back=False, files=list(acted.files))
    return {**result, **output, "msg": f"{name}: {outcome}"}


def _foreseen(
    module: AnsibleModule, request: Mapping[str, Any], restart: Restart, watched: list[str]
) -> dict[str, Any]:
    """The file tasks before it have written and recorded nothing, but have left their facts."""
    folders = tuple(f"{os.path.abspath(each)}/" for each in watched)
    files = {path for path, _ in request["pending"] if f"{os.path.abspath(path)}/".startswith(folders)}
    due = bool(files) or request["seen"] is not None
    try:
        found = restart.foresee()
        due, files = due or found.is_due, files.union(found.files)
    except Error as error:
        if not due:
            module.warn(f"cannot tell what is due: {error}")
        due = True
    message = f"{restart.name}: {'a' if due else 'no'} restart is due" + (
        f", for {', '.join(sorted(files))}" if files else ""
    )
    return {"changed": due, "restart_due": due, "rolled_back": False, "files": sorted(files), "msg": message}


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
