"""What crashes mean, for whatever is started again by its keeper: a container, a unit or a pod."""

from __future__ import annotations

# One that crashes in a loop is up for a moment each time. Docker takes a restart for a success after this long.
PROVEN_AFTER = 10.0
# Most that cannot use their configuration have died by this long after their start.
SETTLED_AFTER = 3.0
UNPROVEN = f"it has been restarted and has not yet stayed up for {PROVEN_AFTER:g} s"


def excess(count: int, limit: int | None, who: str = "it") -> str:
    """Say that this many crashes are more than `max_restarts` allows, or return ""."""
    if limit is None or count <= limit:
        return ""
    times = "once" if count == 1 else f"{count} times"
    return f"{who} has crashed {times} during the wait, and max_restarts is {limit}"
