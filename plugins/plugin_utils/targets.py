# SPDX-License-Identifier: Apache-2.0
"""Targets as a task gives them."""

from __future__ import annotations

import re
from typing import Any, Iterable

from ..module_utils.readyhook.attempts.options import Options
from ..module_utils.readyhook.errors import UsageError
from .action import converted

_READS_YAML = re.compile(r"\s*(kube-api|k8s|compose)\b", re.IGNORECASE)
# What the relay of progress runs as.
_RELAY_PROCESS = re.compile(r"\s*process:((platform-)?python[\d.]*|ssh|sshd[\w-]*|[a-z]{0,2}sh)\s*$", re.IGNORECASE)


def listed(given: object, option: str) -> list[dict[str, Any]]:
    """Each as a map of `target` and its own options. Raises UsageError."""
    return [_target(entry, option) for entry in (given if isinstance(given, list) else [given])]


def read_yaml(targets: Iterable[dict[str, Any]]) -> bool:
    return any(_READS_YAML.match(str(each["target"])) for each in targets)


def would_meet_relay(targets: Iterable[dict[str, Any]]) -> bool:
    return any(_RELAY_PROCESS.match(str(each["target"])) for each in targets)


def _target(entry: object, option: str) -> dict[str, Any]:
    if isinstance(entry, dict) and "target" not in entry and "port" in entry:
        host = str(entry.pop("host", "127.0.0.1")).strip("[]")
        entry["target"] = f"tcp://{f'[{host}]' if ':' in host else host}:{entry.pop('port')}"
    if isinstance(entry, dict) and entry.get("target") is not None:
        return converted(entry, Options, others=["target"])
    if isinstance(entry, str):
        return {"target": entry}
    raise UsageError(f"each of {option} is text such as db:5432, a map with target, or a map with host and port")
