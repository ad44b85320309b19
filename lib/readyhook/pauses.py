"""Which tasks of Ansible are fixed pauses. The linter asks this of a task's text, and the timeline of its run."""

from __future__ import annotations

import re
from typing import Iterable, Mapping

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_WAIT_FOR_TIMEOUT = "300"


def is_a_poll(arguments: Mapping[str, str]) -> bool:
    """Whether a `wait_for` has something to wait for. Otherwise it sleeps until its timeout."""
    return arguments.get("port", "0") != "0" or bool(arguments.get("path")) or arguments.get("state") == "drained"


def lengths(module: str, arguments: Mapping[str, str]) -> list[str]:
    """The times for which a built-in module sleeps whatever the state of its host, spelled as for `sleep`."""
    if module == "pause":
        # With neither, it waits for a person.
        return [arguments[name] + name[0] for name in ("minutes", "seconds") if name in arguments][:1]
    delay = [arguments["delay"]] if module in ("wait_for", "wait_for_connection") and "delay" in arguments else []
    if module == "wait_for" and not is_a_poll(arguments):
        return [arguments.get("timeout", _WAIT_FOR_TIMEOUT), *delay]
    return delay


def seconds(lengths: Iterable[str]) -> float | None:
    """Add up the arguments of a `sleep`. None if one of them is no length, such as a variable."""
    parts = [re.fullmatch(r"(\d{1,9}(?:\.\d*)?|\.\d+)([smhd]?)", length) for length in lengths]
    return sum(float(part[1]) * _UNITS[part[2]] for part in parts if part) if all(parts) else None
