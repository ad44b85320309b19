# SPDX-License-Identifier: Apache-2.0
"""The host's half of `files`."""

from __future__ import annotations

import functools
from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from . import file_task
from .entry_point import expanded
from .readyhook.errors import Error
from .readyhook.rendering import many


def run(module: AnsibleModule, request: Mapping[str, Any]) -> dict[str, Any]:
    files, pruning = request["files"], request["pruning"]
    entries = [functools.partial(file_task.planned, module, each) for each in files]
    patterns = many.checked_patterns(list(map(expanded, request["prune"])))
    results: list[dict[str, Any]] = []
    try:
        for render, change in many.apply(entries, patterns, file_task.options_of(module, pruning["options"])):
            asked = files[len(results)] if len(results) < len(files) else pruning
            results.append(file_task.result_of(module, asked, render.options, change))
    except Error as error:
        return {**(_summary(results) if results else {}), "failed": True, "msg": str(error)}
    return _summary(results)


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
