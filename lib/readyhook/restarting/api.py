"""The public restart functions."""

from __future__ import annotations

import logging
import os
from typing import TYPE_CHECKING, Callable, Sequence, Union

from .. import stand_in
from ..changes import record
from ..errors import RenderError, UsageError
from ..files import given_paths
from .options import Options
from .restart import Restart

if TYPE_CHECKING:
    import datetime

    from ..files.destination import Destination
    from ..waiting.api import OneOrMany

    _Watched = Union[str, os.PathLike[str], Destination, given_paths.ContainerPath]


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
    """Restart systemd units or call an action if this restart is due, and return whether it was.

        restart("nginx", unit="nginx", reload=True, watch="/etc/nginx", validate="nginx -t", rollback=True)
        restart("app", lambda: container.restart("app"), ready=readyhook.charm.pebble(container, "app"))

    It is due after a render with that name in `restarts`, and with `force`. It is also due when what is in `watch`, or
    the plan of a Pebble service in `ready`, differs from what the service last came up with.

    `validate` may be a function, which is judged as an action is. In a charm, `watch` takes
    `in_container(container, path)`, and a `validate` command runs in the container in which the files lie.

    It raises `NotReady`, with the cause, if the service does not come up. The error's `rolled_back` says whether the
    service is up again on the last files that worked.
    """
    given = Options.among(locals())
    if watch is not None:
        listed = watch if isinstance(watch, (list, tuple)) else [watch]
        given["watch"] = [given_paths.as_destination(each) or each for each in listed]
    try:
        if (unit is None) == (action is None):
            raise UsageError("restart takes either a function to call or a unit")
        if unit is None and not callable(action):
            raise UsageError(f"restart takes a function to call, not {type(action).__name__}")
        options = Options.of(given)
        if stand_in.current:
            options, action = stand_in.current.restart(name, options, action)
        job = Restart(name, options, action, _warn)
    except UsageError as error:
        raise RenderError(str(error)) from None
    if options.ready:
        _count_new_definitions(job, options)
    return job.run().is_due


def restart_due(name: str, *, state_dir: str | os.PathLike[str] | None = None) -> bool:
    """Return whether a recorded change makes this restart due.

    It clears nothing, and does not look at watched files.
    """
    return record.Ledger(state_dir).is_due(record.checked_name(name))


def _count_new_definitions(job: Restart, options: Options) -> None:
    """One that has not been seen before is new too, since nobody knows what the service was started with."""
    from . import watching

    now = watching.definitions(options)

    def counted(old: record.Record) -> record.Record:
        known = {**old.definitions, **now}
        return old if known == old.definitions else old.with_a_change()._replace(definitions=known)

    if now:
        job.ledger.update(job.name, counted)


def _warn(warning: str) -> None:
    logging.getLogger("readyhook").warning("%s", warning)
