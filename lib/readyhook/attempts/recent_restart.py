"""The restart that a wait follows, as its targets need to know it."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple


class RecentRestart(NamedTuple):
    # When it began and when its action had returned, on the wait's clock. The action may only have sent a signal.
    began: float
    acted: float
    # How long a service must then stay up.
    settle: float
    # What each target noted before the action, by its label. See `Probe.mark`.
    marks: Mapping[str, Any]
