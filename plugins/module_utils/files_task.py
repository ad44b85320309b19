# SPDX-License-Identifier: Apache-2.0
"""The host's half of `files`: rehearse every write, and only then make the first."""

from __future__ import annotations

import os
from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from .file_task import FileTask
from .readyhook.errors import Error, UsageError
from .readyhook.rendering import engine
from .readyhook.rendering.destination import Access
from .readyhook.rendering.local_file import LocalFile


class _Rehearsal(LocalFile):
    """It is read, staged and validated as a file is, and never changed."""

    def write(self, data: bytes, access: Access) -> None:
        pass

    def set_access(self, access: Access) -> None:
        pass

    def remove(self) -> None:
        pass


def run(module: AnsibleModule, request: Mapping[str, Any]) -> dict[str, Any]:
    tasks: list[FileTask] = []
    earlier: dict[str, list[FileTask]] = {}
    for number, each in enumerate(request["files"]):
        try:
            tasks.append(FileTask(module, each))
            _refuse_rival(tasks[-1], earlier)
            if not module.check_mode:
                _rehearse(tasks[-1])
        except Error as error:
            return {"failed": True, "msg": f"files[{number}]: {error}; nothing was written"}
    results: list[dict[str, Any]] = []
    for number, task in enumerate(tasks):
        try:
            results.append(task.run())
        except Error as error:
            return {**_summary(results), "failed": True, "msg": f"files[{number}]: {error}; those before it are done"}
    return _summary(results)


def _refuse_rival(task: FileTask, earlier: dict[str, list[FileTask]]) -> None:
    """Two entries for one file would undo each other on every run, unless both merge and they agree."""
    folder, name = os.path.split(task.path)
    place = os.path.realpath(task.path) if task.follows else os.path.join(os.path.realpath(folder), name)
    for taken, (other, *_) in earlier.items():
        if task.follows and other.follows and (place.startswith(f"{taken}/") or taken.startswith(f"{place}/")):
            raise UsageError(f"of {other.path} and {task.path}, one would have to be a directory")
    rivals = earlier.setdefault(place, [])
    rivals.append(task)
    if len(rivals) == 1:
        return
    twice = f"{task.path} is in the list twice" + ("" if rivals[0].path == task.path else f", as {rivals[0].path}")
    if not all(each.merges for each in rivals):
        raise UsageError(twice)
    data = None
    for each in rivals:
        data = each.content.against(data).data
    if not all(each.content.against(data).same_meaning for each in rivals):
        raise UsageError(f"{twice}, and one entry would undo what another merges")


def _rehearse(task: FileTask) -> None:
    if task.options.ledger:
        task.options.ledger.register(task.options.restarts)  # which fails if its directory cannot be used
    options = task.options.replace(restarts=(), ledger=None, backup=False)
    change = engine.apply(_Rehearsal(task.path, follow=task.follows), task.content, options)
    if change.outcome in ("created", "updated") and not task.merges:
        task.options = task.options.replace(validate=())  # it has accepted these very bytes


def _summary(results: list[dict[str, Any]]) -> dict[str, Any]:
    facts = {name: value for each in results for name, value in each.pop("ansible_facts", {}).items()}
    diffs = [each.pop("diff") for each in results if "diff" in each]
    touched = sum(each["outcome"] != "unchanged" for each in results)
    return {
        "changed": any(each["changed"] for each in results),
        "restart_due": any(each["restart_due"] for each in results),
        "results": results,
        "msg": f"{touched} of {len(results)} files changed",
        **({"ansible_facts": facts} if facts else {}),
        **({"diff": diffs} if diffs else {}),
    }
