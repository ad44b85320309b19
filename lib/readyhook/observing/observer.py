"""`observe` watches one host, and connects to nothing that it discovers there.

It reads ports and sockets from the kernel's tables, and asks only systemd, `podman` and the Docker engine. What it was
refused is listed under `not seen`.

| It watches | It needs |
|---|---|
| TCP ports and Unix sockets that open or close | root, to name another user's process |
| the system's services, sockets, mounts and targets | root, or D-Bus |
| Docker's containers, and the ports inside one that is under 10 minutes old | root, or the group `docker` |
| the Podman containers of the user who observes | `podman` on PATH |

- It does not see other hosts, UDP, abstract Unix sockets or the units of users' managers.
- It leaves out SSH sessions and logins, one-shots that a timer starts, and the sockets of systemd and of runtimes.
- It leaves out a port that is open for under 0.5 s, and a container that comes and goes within 10 s without failing.
- Ports are looked at every 0.1 s, and less often on a crowded host. A one-shot that succeeds between two looks is
  missed, and so is the last 0.15 s.
- Of one target's events the first and last 5 are kept, for up to 1,000 targets. The text shows 40.
- In Ansible it begins once its module has started. With more hosts than forks, each group of hosts takes the whole time
  in a handler, with a loop, `until` or `throttle`, and under a strategy other than `linear`.
"""

from __future__ import annotations

import threading
import time
from typing import Callable, Sequence

from ..attempts.options import WaitOptions
from ..attempts.scope import Attempt, Session
from ..probes.base import Probe
from ..waiting import clean_up
from ..waiting.loop import Loop
from .advice import Advice
from .containers import Containers, PodmanContainers
from .events import Event, Log
from .given_targets import GivenTargets
from .observation import Observation
from .ports import Ports
from .sockets import Sockets
from .units import Units

# The sources begin their last look this long before the end; and get this long for it if the pause is cut short.
_LAST_LOOK = 0.15
_LAST_LOOK_WHEN_STOPPED = 1.0
_NOTHING_STARTED = "nothing was seen to start, so this run does not show what the pause is for; observe one that does"


class Observer:
    """Its time runs from when it is made. Stopping its `loop` ends it early, with what is known."""

    def __init__(self, probes: Sequence[Probe], seconds: float) -> None:
        self.seconds = seconds
        self._log = log = Log(time.monotonic())
        self.loop = Loop(probes, WaitOptions(timeout=seconds), log.began, throughout=True)
        self._given = GivenTargets(probes, self.loop, log)
        self._session = Session(log.began + seconds)
        self._scopes = [Attempt(self._session.deadline, self._session, lambda: None) for _ in range(5)]
        self._units, self._containers = Units(log, self._scopes[0]), Containers(log, self._scopes[1])
        runs_commands = any(probe.IS_COMMAND for probe in probes)
        self._ports = Ports(log, self._scopes[2], self._units, self._containers, runs_commands=runs_commands)
        self._sockets = Sockets(log, self._scopes[3], runs_commands=runs_commands)
        self._engines = self._containers, PodmanContainers(log, self._scopes[4], self._containers)
        self._sources = self._ports, self._sockets, self._units, *self._engines

    @property
    def elapsed(self) -> float:
        return self._log.now()

    @property
    def has_begun(self) -> bool:
        """Whether it knows how things stood at the start, so that whatever happens from now on is a change."""
        return all(source.first_look is not None for source in self._sources)

    def run(
        self, on_event: Callable[[Event], object] | None = None, on_tick: Callable[[], object] | None = None
    ) -> Observation:
        """`on_event` is called from other threads, one at a time, and must not block. `on_tick` is called often."""
        if not self.seconds:
            return Observation(0.0, targets=self._given.results)
        self._log.on_event = on_event or self._log.on_event
        hurry = threading.Event()
        try:
            for source in self._sources:
                source.start(self.seconds - _LAST_LOOK, hurry)
            self.loop.run(self._given.changed, on_tick)
            hurry.set()
            until = min(self.elapsed + _LAST_LOOK_WHEN_STOPPED, self.seconds)
            for source in self._sources:
                source.ended.wait(max(0, until - self.elapsed))
        finally:
            hurry.set()
            clean_up.end(self._session, self._scopes)
        return self._conclude()

    def _conclude(self) -> Observation:
        self._ports.name_forwarders()
        events, left_out = self._log.close()
        advice = Advice(self._ports, self._sockets, self._units, self._engines, self._given)
        unseen = [each for source in self._sources for each in source.unseen()]
        notes = advice.notes + [f"{left_out} events of what kept changing are left out"] * bool(left_out)
        if not (events or notes or unseen or advice.suggested or self._given.results):
            notes = [_NOTHING_STARTED]
        return Observation(
            round(self.elapsed, 3),
            events,
            suggested=advice.suggested,
            suggested_gone=advice.gone,
            targets=self._given.results,
            notes=notes,
            unseen=unseen,
        )
