"""Whether this runs in a Juju hook, where time is short and the next hook goes on with a restart."""

from __future__ import annotations

import os


def unit_name() -> str:
    """It is empty outside a hook."""
    return os.environ.get("JUJU_UNIT_NAME", "")


def is_a_hook() -> bool:
    return bool(unit_name())
