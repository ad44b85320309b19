# SPDX-License-Identifier: Apache-2.0
"""The host's half of `compose`."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from . import speaking
from .entry_point import expanded
from .readyhook.attempts.report import NotReady
from .readyhook.composing.change import UNCHANGED, ComposeChange
from .readyhook.composing.check_mode import PendingFile
from .readyhook.composing.deployment import Deployment
from .readyhook.composing.down import Down
from .readyhook.composing.operation import Operation
from .readyhook.composing.options import DownOptions, UpOptions
from .readyhook.errors import Error


def run(module: AnsibleModule, request: dict[str, Any]) -> dict[str, Any]:
    paths = {name: _expanded(request.get(name)) for name in ("path", "env_files")}
    operation = _operation({**request, **paths, "dry_run": module.check_mode})
    change = operation.change
    try:
        with speaking.while_it_lasts(request, operation.snapshot):
            operation.run()
    except Error as error:
        if module.check_mode:
            module.warn(f"cannot tell what would change: {error}")
            return {**_result(module, change), "changed": True}
        report = (
            {"report": error.report.to_dict(), "rolled_back": error.rolled_back} if isinstance(error, NotReady) else {}
        )
        return {"failed": True, "msg": str(error), **_result(module, change), **report}
    diff = "".join(f"{step}\n" for step in change.steps if step.outcome != UNCHANGED)
    return {"msg": str(change), **_result(module, change), **({"diff": {"prepared": diff}} if diff else {})}


def _result(module: AnsibleModule, change: ComposeChange) -> dict[str, Any]:
    result = {**change.to_dict(), "rolled_back": False}
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    return result


def _expanded(paths: object) -> object:
    return [expanded(each) for each in paths] if isinstance(paths, list) else expanded(paths)


def _operation(given: dict[str, Any]) -> Operation:
    if given["state"] == "down":
        return Down(given["path"], DownOptions.of(DownOptions.among(given)))
    pending = [PendingFile(*each) for each in given["pending"]]
    return Deployment(given["path"], UpOptions.of(UpOptions.among(given)), pending)
