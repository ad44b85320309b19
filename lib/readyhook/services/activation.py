"""Never start a stopped Docker engine by asking it: systemd starts one for whoever connects to `docker.socket`."""

from __future__ import annotations

import contextlib
import os
from typing import Callable, Iterator

from ..attempts.outcome import NotYet
from ..attempts.scope import Scope
from ..docker.engine import Asleep, Endpoint, Engine
from ..running.processes import CannotRun
from ..systemd.manager import Manager

_ASLEEP_REST = 0.25


class Guard:
    """For one engine. Where systemd cannot be asked, a guard that is `strict` lets nothing through."""

    def __init__(self, endpoint: Endpoint, *, strict: bool) -> None:
        """Raises UsageError for an address that could never work."""
        self._endpoint, self._strict = endpoint, strict
        self.socket_path = endpoint.route().unix_socket
        self._services: list[str] = []

    def engine(self, scope: Scope) -> Engine:
        """Each of its connections is cleared first, also one that replaces a connection which has closed."""
        return Engine(_Guarded(scope, self) if self._applies() else scope, self._endpoint)

    def clear(self, scope: Scope) -> None:
        """Raises Asleep, or another NotYet."""
        if not (self.socket_path and self._applies()):
            return
        manager = Manager(scope, user=self.socket_path.startswith("/run/user/"))
        try:
            self._services = self._services or manager.started_by(self.socket_path)
            # Podman's service only answers questions: it starts no container, and ends when it is idle.
            engines = [name for name in self._services if not name.startswith("podman")]
            units = manager.summaries(engines) if engines else []
        except (NotYet, CannotRun):
            if self._strict:
                raise NotYet("systemd does not say whether asking the Docker engine would start it") from None
            return
        for unit in units:
            if unit.state != "active" or unit.has_job:
                hint = f"asking it would start it; `systemctl start {unit.name}` does that" if unit.is_down else ""
                raise Asleep(f"the Docker engine is not running ({unit.state})", hint, retry_after=_ASLEEP_REST)

    def _applies(self) -> bool:
        return bool(self.socket_path) and os.path.isdir("/run/systemd/system")


class _Guarded(Scope):
    def __init__(self, outer: Scope, guard: Guard) -> None:
        super().__init__(outer.deadline, outer.clock)
        self._outer, self._guard = outer, guard

    def remaining(self) -> float:
        return self._outer.remaining()

    @contextlib.contextmanager
    def holding(self, interrupt: Callable[[], object], release: Callable[[], object] | None = None) -> Iterator[None]:
        """Dialing holds its sockets before it connects them."""
        with self._outer.holding(interrupt, release):
            self._guard.clear(self._outer)
            self._outer.stage = "no answer from the Docker engine"
            yield
