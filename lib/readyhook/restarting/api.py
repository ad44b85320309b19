"""The public restart functions."""

from __future__ import annotations

import logging
import os
from typing import TYPE_CHECKING, Callable, Sequence, Union

from ..changes import record
from ..errors import RenderError, UsageError
from .options import Options
from .restart import Restart

if TYPE_CHECKING:
    import datetime

    from ..files.destination import Destination
    from ..waiting.api import OneOrMany

    _Watched = Union[str, os.PathLike[str], Destination]


def restart(
    name: str,
    action: Callable[[], object] | None = None,
    *,
    unit: str | Sequence[str] | None = None,
    reload: bool = False,
    watch: _Watched | Sequence[_Watched] | None = None,
    validate: str | Sequence[str] | Callable[[], object] | None = None,
    rollback: bool = False,
    force: bool = False,
    start: bool = False,
    ready: OneOrMany | None = None,
    timeout: float | str | datetime.timedelta | None = None,
    stable: float | str | datetime.timedelta | None = None,
    state_dir: str | os.PathLike[str] | None = None,
) -> bool:
    """If this restart is due, restart systemd units or call an action. Return whether it was due.

        restart("nginx", unit="nginx", reload=True, watch="/etc/nginx", validate="nginx -t", rollback=True)
        restart("app", lambda: container.restart("app"), ready=readyhook.charm.pebble(container, "app"))

    It is due after a render with that name in `restarts`, when what is in `watch` differs from what the service last
    came up with, and with `force`. `validate` must accept the files first. A unit must then stay up for 3 s, or for
    `stable`; with `reload` it is reloaded if that is enough. The targets in `ready` must be ready within `timeout`, by
    default 300 s, or 20 s in a Juju hook. With `start`, what is not running is started even if nothing is due.

    Raises NotReady, with the cause, if any of that fails, or the action returns False or an exit code other than 0.
    The restart then stays due; or with `rollback` the last files that worked are put back, and the error's
    `rolled_back` says whether the service is up on them.
    """
    given = Options.among(locals())
    try:
        if (unit is None) == (action is None):
            raise UsageError("restart takes either a function to call or a unit")
        if unit is None and not callable(action):
            raise UsageError(f"restart takes a function to call, not {type(action).__name__}")
        job = Restart(name, Options.of(given), action, _warn)
    except UsageError as error:
        raise RenderError(str(error)) from None
    return job.run().is_due


def restart_due(name: str, *, state_dir: str | os.PathLike[str] | None = None) -> bool:
    """Whether a change has been recorded that makes this restart due. It clears nothing."""
    return record.Ledger(state_dir).is_due(record.checked_name(name))


def _warn(warning: str) -> None:
    logging.getLogger("readyhook").warning("%s", warning)
