# SPDX-License-Identifier: Apache-2.0
"""How long a built-in module sleeps, whatever the state of its host."""

from __future__ import annotations

import re
from typing import Any, Mapping

from ...module_utils.readyhook import pauses
from ...module_utils.readyhook.errors import UsageError
from ...module_utils.readyhook.running import words
from .steps import Step, number


def slept(step: Step, took: float) -> float:
    """The seconds that a step slept, given those that it took in all."""
    length = _length(step.action, step.task.args) if step.ran else 0.0
    if length > took:
        if 0 < (limit := number(step.task.timeout)) <= took:
            return limit
        # Its options were refused, or `creates` spared it.
        if step.status == "failed" or step.result().get("delta", "") is None:
            return 0.0
    return length


def _length(action: str, arguments: Mapping[str, Any]) -> float:
    if action in ("command", "shell", "raw"):
        return _of_command(arguments.get("_raw_params") or arguments.get("cmd") or arguments.get("argv"))
    if action not in ("pause", "wait_for", "wait_for_connection"):
        return 0.0
    lengths = pauses.lengths(action, {name: str(value) for name, value in arguments.items() if value is not None})
    if action == "pause" and lengths:
        # Ansible drops the fraction, and never pauses for less than a second.
        return max(1, pauses.seconds([re.sub(r"\.\d*", "", lengths[0])]) or 0)
    return pauses.seconds(lengths) or 0.0


def _of_command(command: Any) -> float:
    if "sleep" not in str(command):
        return 0.0
    try:
        program, *lengths = words.split(command if isinstance(command, str) else list(map(str, command)), "it")
    except UsageError:
        return 0.0  # it does more than sleep
    return (pauses.seconds(lengths) or 0.0) if program.rpartition("/")[2] == "sleep" else 0.0
