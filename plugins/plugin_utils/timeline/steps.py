# SPDX-License-Identifier: Apache-2.0
"""What Ansible reports as done: an attempt, an item of a loop, or a whole task."""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple

_COLLECTION = "readyhook.deploy"
_OURS = ("wait", "compose", "restart", "observe")


class Step(NamedTuple):
    host: str
    key: str  # tells the task from others on its host
    status: str  # ok, failed, skipped or unreachable
    task: Any  # Ansible's, with its templates filled in for this step
    # Ansible copies a result when it is first read, so most are never asked for.
    result: Callable[[], Mapping[str, Any]]

    @property
    def action(self) -> str:
        """The short name of a built-in module, and the full name of any other."""
        action = str(self.task.action)
        if action in _OURS and _COLLECTION in (self.task.collections or ()):
            return f"{_COLLECTION}.{action}"
        return action.rpartition(".")[2] if action.startswith(("ansible.builtin.", "ansible.legacy.")) else action

    @property
    def ran(self) -> bool:
        """Whether the play waited for its module."""
        return self.status in ("ok", "failed") and not (self.task.async_val and not self.task.poll)

    @property
    def retry_delay(self) -> float:
        delay = number(self.task.delay)
        return 1.0 if delay < 0 else delay

    @property
    def loop_pause(self) -> float:
        return max(0.0, number(getattr(self.task.loop_control, "pause", 0)))


def number(value: Any) -> float:
    """A number as Ansible reads it, or 0 for what it would refuse."""
    try:
        read = float(value)
    except (TypeError, ValueError, OverflowError):
        return 0.0
    return read if abs(read) < float("inf") else 0.0
