"""The public restart functions."""

from __future__ import annotations

import logging
import os
from typing import Callable

from ..errors import RenderError
from ..rendering import restarts


def restart(name: str, action: Callable[[], object], *, state_dir: str | os.PathLike[str] | None = None) -> bool:
    """Call the action if this restart is due, and return whether it was called.

        restart("haproxy", lambda: subprocess.run(["systemctl", "reload", "haproxy"], check=True))

    The restart is cleared when the action returns, whatever it returns. It stays due if the action raises, if the
    process dies, or if another change arrives meanwhile.
    """
    if not callable(action):
        raise RenderError(f"restart takes a function to call, not {type(action).__name__}")
    ledger = restarts.Ledger(state_dir)
    for warning in ledger.warnings(restarts.checked_name(name)):
        logging.getLogger("readyhook").warning("%s", warning)
    return ledger.restart(name, action)


def restart_due(name: str, *, state_dir: str | os.PathLike[str] | None = None) -> bool:
    """Whether a change has made this restart due. It clears nothing."""
    return restarts.Ledger(state_dir).is_due(restarts.checked_name(name))
