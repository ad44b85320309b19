"""The public restart functions."""

from __future__ import annotations

import logging
import os
import subprocess
import types
from typing import TYPE_CHECKING, Callable

from ..changes import record as restarts
from ..errors import RenderError, UsageError
from .options import Options
from .restart import Restart

if TYPE_CHECKING:
    import datetime

    from ..waiting.api import OneOrMany


def restart(
    name: str,
    action: Callable[[], object] | None = None,
    *,
    unit: str | None = None,
    reload: bool = False,
    ready: OneOrMany | None = None,
    timeout: float | str | datetime.timedelta | None = None,
    stable: float | str | datetime.timedelta | None = None,
    state_dir: str | os.PathLike[str] | None = None,
) -> bool:
    """If this restart is due, restart a systemd unit or call an action. Return whether it was due.

        restart("api", unit="api", ready="http://localhost:8080/health")
        restart("app", lambda: container.restart("app"), ready=readyhook.charm.pebble(container, "app"))

    The manager is reloaded if the unit's files have changed, and the unit must stay up for 3 s, or for `stable`.
    With `reload`, it is reloaded if that is enough. The targets in `ready` must then be ready within `timeout`, by
    default 300 s, or 20 s in a Juju hook.

    Only then is the restart cleared. Raises NotReady, with the cause, if the service does not come up. An action that
    returns False or a failed CompletedProcess leaves the restart due too, with a warning.
    """
    given = {"unit": unit, "reload": reload, "ready": ready, "timeout": timeout, "stable": stable}
    try:
        if (unit is None) == (action is None):
            raise UsageError("restart takes either a function to call or a unit")
        if unit is None and not callable(action):
            raise UsageError(f"restart takes a function to call, not {type(action).__name__}")
        job = Restart(name, Options.of({**given, "state_dir": state_dir}), _warn)
    except UsageError as error:
        raise RenderError(str(error)) from None
    job.warn_if_unknown()
    return job.of_unit() if action is None else job.by(lambda: _succeeds(action, name))


def restart_due(name: str, *, state_dir: str | os.PathLike[str] | None = None) -> bool:
    """Whether a change has made this restart due. It clears nothing."""
    return restarts.Ledger(state_dir).is_due(restarts.checked_name(name))


def _succeeds(action: Callable[[], object], name: str) -> bool:
    result = action()
    # Calling such a function runs none of its body.
    if isinstance(result, (types.CoroutineType, types.GeneratorType)):
        result.close()
        raise RenderError(f"the restart of {name} stays due: its action is async or a generator, and has not run")
    if result is False:
        _warn(f"the restart of {name} stays due: its action returned False")
        return False
    if isinstance(result, subprocess.CompletedProcess) and result.returncode:
        from ..running.processes import Finished

        _warn(
            f"the restart of {name} stays due: its command failed with {Finished(result.returncode, b'', b'').ending}"
        )
        return False
    return True


def _warn(warning: str) -> None:
    logging.getLogger("readyhook").warning("%s", warning)
