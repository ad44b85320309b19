"""The option that renders and restarts share."""

from __future__ import annotations

from ..options import Option
from .state_folder import checked_folder

STATE_DIR = Option(
    checked_folder,
    None,
    "DIR",
    "Where due restarts and the last good files are kept. By default it is `READYHOOK_STATE_DIR`, or else "
    "`/var/lib/readyhook` for root, and for other users `readyhook` in `XDG_STATE_HOME` or `~/.local/state`.",
)
