"""Try again when the charm next runs, and have it run as soon as its targets are ready."""

from __future__ import annotations

import os
from typing import Callable

import ops

from .. import durations, stand_in
from ..attempts.pending import Pending, Recipe
from ..attempts.report import Report
from ..errors import UsageError
from ..probes.function import BuiltIn
from ..waiting import api

# After these a retry would set up again what the charm has just taken down.
_LAST_HOOKS = ("hooks/stop", "hooks/remove")


class _DueEvent(ops.EventBase):
    pass


class _Events(ops.ObjectEvents):
    due = ops.EventSource(_DueEvent)


class Retry(ops.Object):
    """Calls a function at the start of the charm's next hook or action, each time that `later` has asked for it.

        self.retry = Retry(self, self._reconcile)  # in __init__
        self.retry.later("postgres://db")

    It is for a charm that sets its own status, and works from actions and collect-status too. The call comes before the
    hook's own handler. A charm with several needs a `key` for each.

    If `later` has targets, a waiter starts in the background once the hook has succeeded. When all are ready, or one
    has failed, it has `juju-exec` run the hook `readyhook-retry`, which needs no observer.

    - A key has at most one waiter. It holds no hook lock, and its targets are neither on its command line nor on disk.
    - It ends at its `timeout`, at an upgrade, and at `stop` and `remove`, which also drop the call.
    - If it is lost, as in a reboot, the call comes with the next hook.
    - It runs a `cmd:` target twice a second, unless that has an `interval`.
    - If waiters keep finding nothing to wait for, each rests twice as long as the last, up to five minutes.
    """

    # It defers an event of its own, since actions and collect-status cannot be deferred. Pebble's notices would serve
    # only Kubernetes.

    on = _Events()  # pyright: ignore[reportIncompatibleMethodOverride, reportAssignmentType]

    def __init__(self, charm: ops.CharmBase, action: Callable[[], object], *, key: str = "default") -> None:
        super().__init__(charm, key)
        self._action, self._key = action, key
        self._asked = self._acting = False
        # What the waiter is to wait for once this hook has ended, and for how long. None leaves it as it is.
        self._wanted: tuple[Pending, float] | None = None
        self.framework.observe(self.on.due, self._on_due)
        self.framework.observe(self.framework.on.commit, self._on_commit)

    def later(self, *targets: api.OneOrMany | Report, timeout: float | str = "1h") -> None:
        """Ask for one more call, and return at once. Asking again before it has been made adds no second one.

        With targets, the charm is run as soon as all are ready or one has failed, if that is within `timeout`. They
        replace those of an earlier `later`. A report stands for its targets that are not ready, except functions.

        Raises UsageError for a bad target, which includes a function: the wait goes on in another process.
        """
        seconds = durations.positive(timeout, "timeout")
        if targets:
            self._wanted = _pending(targets), seconds
        self._asked = True
        if not self._acting:
            try:
                self.on.due.emit()
            finally:
                self._asked = False

    def _on_due(self, event: _DueEvent) -> None:
        if os.environ.get("JUJU_DISPATCH_PATH") in _LAST_HOOKS:
            self._wanted = Pending(), 0.0
            return
        if not self._asked:
            self._wanted, self._acting = (Pending(), 0.0), True
            try:
                self._action()
            finally:
                self._acting = False
        if self._asked:
            self._asked = False
            event.defer()

    def _on_commit(self, _: ops.CommitEvent) -> None:
        """Not sooner: a hook that fails loses its deferred event, and leaves the waiter that it found."""
        if self._wanted is None:
            return
        (pending, seconds), self._wanted = self._wanted, None
        if stand_in.current:
            stand_in.current.later(api.probes_again(pending))
        # Only Juju itself sets this, and ops.testing does not.
        elif os.environ.get("JUJU_CONTEXT_ID"):
            from . import waiters

            waiters.replace(self._key, pending, seconds, self.model.unit.name, str(self.framework.charm_dir))


def _pending(targets: tuple[api.OneOrMany | Report, ...]) -> Pending:
    reports = [each.pending for each in targets if isinstance(each, Report)]
    probes = api.probes_for([each for each in targets if not isinstance(each, Report)], {}, dry_run=False)
    for probe in probes:
        if not _is_portable(probe.recipe):
            raise UsageError(f"later cannot wait for {probe.label} once the hook has ended; name a target such as cmd:")
    recipes = [*(probe.recipe for probe in probes), *(recipe for each in reports for recipe in each.recipes)]
    whole = reports[0] if reports and len(targets) == 1 else Pending()
    return whole._replace(recipes=[each for each in recipes if _is_portable(each)])


def _is_portable(recipe: Recipe) -> bool:
    """Whether another process can take it up."""
    return isinstance(recipe.subject, str) or (isinstance(recipe.subject, BuiltIn) and recipe.subject.IS_PORTABLE)
