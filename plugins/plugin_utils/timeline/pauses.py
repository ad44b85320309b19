# SPDX-License-Identifier: Apache-2.0
"""How long a built-in module sleeps, whatever the state of its host."""

from __future__ import annotations

from typing import Any, Callable, Mapping

from ...module_utils.readyhook import durations
from ...module_utils.readyhook.errors import UsageError
from ...module_utils.readyhook.running import words
from .steps import Step, number

_WAIT_FOR_TIMEOUT = 300


def slept(step: Step, took: float) -> float:
    """The seconds that a step slept, given those that it took in all."""
    reader = _READERS.get(step.action)
    length = reader(step.task.args) if reader and step.ran else 0.0
    if length > took:
        if 0 < (limit := number(step.task.timeout)) <= took:
            return limit
        # Its options were refused, or `creates` spared it.
        if step.status == "failed" or step.result().get("delta", "") is None:
            return 0.0
    return max(0.0, length)


def _pause(arguments: Mapping[str, Any]) -> float:
    for name, unit in ("minutes", 60), ("seconds", 1):
        if arguments.get(name) is not None:
            # Ansible drops the fraction, and never pauses for less than a second.
            return max(1, int(number(arguments[name])) * unit)
    # A prompt waits for a person.
    return 0.0


def _delay(arguments: Mapping[str, Any]) -> float:
    return number(arguments.get("delay"))


def _wait_for(arguments: Mapping[str, Any]) -> float:
    if number(arguments.get("port")) or arguments.get("path") or arguments.get("state") == "drained":
        return _delay(arguments)
    return _delay(arguments) + number(arguments.get("timeout", _WAIT_FOR_TIMEOUT))


def _command(arguments: Mapping[str, Any]) -> float:
    command = arguments.get("_raw_params") or arguments.get("cmd") or arguments.get("argv")
    if "sleep" not in str(command):
        return 0.0
    try:
        program, *lengths = words.split(command if isinstance(command, str) else list(map(str, command or ())), "it")
        if program.rpartition("/")[2] == "sleep":
            return sum(durations.seconds(length, "it") for length in lengths)
    except UsageError:
        pass  # It does more than sleep.
    return 0.0


_READERS: dict[str, Callable[[Mapping[str, Any]], float]] = {
    "pause": _pause,
    "wait_for": _wait_for,
    "wait_for_connection": _delay,
    "command": _command,
    "shell": _command,
    "raw": _command,
}
