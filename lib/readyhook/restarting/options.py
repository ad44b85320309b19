"""The options of a restart, checked before anything is touched."""

from __future__ import annotations

import os
from typing import Any, Sequence

from .. import durations
from ..changes.record import checked_folder
from ..errors import UsageError
from ..options import Option, Table, switch, text

TIMEOUT = 300.0
# A hook keeps every other unit of its machine waiting.
TIMEOUT_IN_A_HOOK = 20.0


def _unit(value: object, name: str) -> str | None:
    from ..systemd import units

    given = "" if isinstance(value, (list, tuple)) else text(value, name) or ""
    try:
        return units.full_name(given)
    except UsageError:
        raise UsageError(f"{name} must name one unit, as in nginx, getty@tty1 or srv-data.mount") from None


def _targets(value: object, _name: str) -> Sequence[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


class Options(Table):
    unit = Option(_unit, None, "UNIT", "restart this systemd unit, and see that it stays up")
    reload = switch("reload the unit instead, if that gives it its new files")
    ready = Option(_targets, (), "TARGET", "what must be ready afterwards; may be repeated", repeats=True)
    timeout: Option[float | None] = Option(
        durations.positive,
        None,
        "DURATION",
        f"for the unit and the targets together ({TIMEOUT:g} s; {TIMEOUT_IN_A_HOOK:g} s in a Juju hook)",
        flags=["-t", "--timeout"],
    )
    stable: Option[float | None] = Option(
        durations.seconds, None, "DURATION", "how long they must stay up (3 s for a unit)"
    )
    state_dir = Option(checked_folder, None, "DIR", "where due restarts are kept")

    @property
    def seconds(self) -> float:
        return self.timeout or (TIMEOUT_IN_A_HOOK if os.environ.get("JUJU_UNIT_NAME") else TIMEOUT)

    @property
    def settling(self) -> float:
        """How long a service must stay up."""
        from ..services.judge import SETTLED_AFTER

        return min(SETTLED_AFTER, self.seconds / 2) if self.stable is None else self.stable
