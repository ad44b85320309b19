"""The processes of a unit."""

from __future__ import annotations

import contextlib
import os

from ..attempts.outcome import NotYet
from .units import Unit

# Where systemd's own hierarchy is under the unified, the hybrid and the legacy layout.
_ROOTS = "/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd"


def members(unit: Unit) -> set[int]:
    """Those of its control group and of the groups below that. Raises NotYet."""
    return members_of(unit["ControlGroup"]) if unit["ControlGroup"] else set()


def members_of(group: str) -> set[int]:
    """The same for a group, given as in /system.slice/api.service."""
    top = next((root + group for root in _ROOTS if os.path.exists(f"{root}{group}/cgroup.procs")), None)
    if top is None:
        raise NotYet(f"its control group {group} is not under {_ROOTS[0]}")
    found: set[int] = set()
    for folder, _, _ in os.walk(top):
        with contextlib.suppress(OSError), open(f"{folder}/cgroup.procs", "rb") as listing:
            found.update(map(int, listing))
    # A process of another PID namespace is listed as 0.
    return found - {0}


def groups_of(pid: int) -> list[str]:
    """A process's group in each hierarchy that systemd may use. Any user may ask."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/cgroup", encoding="utf-8", errors="replace") as listing:
        rows = [row.rstrip("\n").split(":", 2) for row in listing]
        return [row[2] for row in rows if len(row) == 3 and row[1] in ("", "name=systemd")]
    return []
