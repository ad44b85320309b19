"""The options of an observation as a whole. Those of its targets are a wait's."""

from __future__ import annotations

from .. import durations
from ..options import Option, Table

SECONDS = 45


class ObserveOptions(Table):
    seconds = Option(
        durations.seconds,
        float(SECONDS),
        "DURATION",
        f"How long to pause, such as `90s` or `5m`. It is {SECONDS} s.",
        flags=["--for"],
    )
