"""Run a charm's one function, turn what comes of it into the unit's status, and come back while that is Waiting."""

from __future__ import annotations

import logging
from typing import Callable, Iterable

import ops

from ..attempts.report import NotReady, Report
from ..errors import Error
from . import pebble_api, readiness
from .retry import Retry


class Reconciler(ops.Object):
    """Calls a function on each of the events in `on`, and makes the unit's status of what it returns or raises.

        self.reconcile = Reconciler(self, self.run_api, on=[self.on.config_changed, self.on.update_status])

    Make it in `__init__`. A handler of yours may call it too, as in `self.reconcile()`, which returns the status.

    - The function returns a status or a report. An error of Readyhook or of `ops.pebble` is logged, masked, and goes
      through `status`. Any other fails the hook.
    - While the status is Waiting, the function is called again as soon as the targets of its report are ready. It is
      also called at the end of each hook that has not called it.
    - The status is added in collect-status, so under `Harness` call `evaluate_status`.
    """

    def __init__(
        self,
        charm: ops.CharmBase,
        function: Callable[[], ops.StatusBase | Report],
        *,
        on: Iterable[ops.BoundEvent] = (),
        key: str = "default",
    ) -> None:
        super().__init__(charm, key)
        self._function = function
        # What the last call in this hook has found.
        self.status: ops.StatusBase | None = None
        self._report: Report | None = None
        self._is_call_due = False
        self._retry = Retry(charm, self._call_at_the_end, key=f"reconciler-{key}")
        for event in on:
            self.framework.observe(event, self._on_event)
        self.framework.observe(charm.on.collect_unit_status, self._on_collect_status)

    def __call__(self) -> ops.StatusBase:
        self._is_call_due = False
        result: ops.StatusBase | Report | Exception
        try:
            result = self._function()
        except Exception as error:
            if not (isinstance(error, Error) or pebble_api.is_pebbles(error)):
                raise
            # Pebble's own errors quote the workload's output unmasked.
            logging.getLogger("readyhook").warning("%s", error if isinstance(error, Error) else pebble_api.cause(error))
            result = error.report if isinstance(error, NotReady) else error
        if not isinstance(result, (ops.StatusBase, Report, Exception)):
            raise TypeError(f"a Reconciler's function must return a status or a report, not {type(result).__name__}")
        self._report = result if isinstance(result, Report) else None
        self.status = result if isinstance(result, ops.StatusBase) else readiness.status(result)
        return self.status

    def _call_at_the_end(self) -> None:
        """Not yet: the hook's own handlers come first, since they may bring news, such as a secret's new revision."""
        self._is_call_due = True

    def _on_event(self, _: ops.EventBase) -> None:
        self()

    def _on_collect_status(self, event: ops.CollectStatusEvent) -> None:
        if self._is_call_due:
            self()
        # Otherwise Juju keeps the status that it has.
        if self.status:
            event.add_status(self.status)
        if isinstance(self.status, ops.WaitingStatus):
            self._retry.later(*([] if self._report is None else [self._report]))
