"""Whether a reload has taken. nginx and HAProxy get only a signal, and go on with the old files if they cannot use the
new ones, as when a port is taken. Their workers show it: each reload that succeeds starts new ones.
"""

from __future__ import annotations

import contextlib

from ..attempts.options import Options
from ..attempts.outcome import FAILED, READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..probes.function import BuiltIn
from ..running import procfs
from ..services import unit as adapter
from ..systemd import cgroups
from ..systemd.manager import Manager
from ..systemd.units import Unit

_SERVERS = b"nginx", b"openresty", b"haproxy"
# A server with thousands of certificates takes many seconds over them.
_PATIENCE = 30.0


def of(unit: Unit) -> set[int]:
    """The master and the workers of such a server, or nothing."""
    with contextlib.suppress(NotYet):
        found = filter(None, map(procfs.process, cgroups.members(unit)))
        pids = {each.pid for each in found if each.alive and each.name in _SERVERS}
        return pids if len(pids) > 1 and unit.number("MainPID") in pids else set()
    return set()


class Renewed(BuiltIn):
    def __init__(self, unit: str, old: set[int]) -> None:
        self.label, self._name, self._old = f"the reload of {unit}", unit, old

    def attempt(self, attempt: Attempt, options: Options) -> Outcome:
        manager, restart = Manager(attempt), attempt.session.restart
        unit = manager.unit(self._name)
        if of(unit) - self._old:
            return Outcome(READY, "it has new workers", retry_after=1)
        is_over = restart and attempt.clock.now() > restart.acted + _PATIENCE
        reason = "it has no new workers, and so still runs the old files"
        hint = "its own error log says why; a port that is taken is a common cause"
        return Outcome(FAILED if is_over else WAITING, reason, hint, adapter.last_lines(manager, unit), retry_after=0.1)
