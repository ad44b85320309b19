"""Never start a stopped Docker engine by asking it: systemd starts one for whoever connects to `docker.socket`."""

from __future__ import annotations

import contextlib
import os
from typing import Callable, Iterator

from ..attempts.outcome import NotYet
from ..attempts.scope import Scope
from ..running.processes import CannotRun
from ..systemd.manager import Manager


class Asleep(Exception):
    """The engine is not running, and a connection would start it."""


class Guarded(Scope):
    """A scope in which each new connection is cleared first, also one that replaces a connection which has closed."""

    def __init__(self, outer: Scope, socket_path: str | None) -> None:
        super().__init__(outer.deadline, outer.clock)
        self._outer, self._path = outer, socket_path
        self._manager = Manager(outer, user=(socket_path or "").startswith("/run/user/"))
        self._services: list[str] = []

    def remaining(self) -> float:
        return self._outer.remaining()

    @contextlib.contextmanager
    def holding(self, interrupt: Callable[[], object], release: Callable[[], object] | None = None) -> Iterator[None]:
        """Dialing holds its sockets before it connects them. Raises Asleep and NotYet."""
        with self._outer.holding(interrupt, release):
            self._clear()
            self._outer.stage = "no answer from the Docker engine"
            yield

    def _clear(self) -> None:
        if not (self._path and os.path.isdir("/run/systemd/system")):
            return
        try:
            self._services = self._services or self._manager.started_by(self._path)
            units = self._manager.summaries(self._services) if self._services else []
        except (NotYet, CannotRun):
            raise NotYet("systemd does not say whether asking the Docker engine would start it") from None
        if any(unit.state != "active" or unit.has_job for unit in units):
            raise Asleep
