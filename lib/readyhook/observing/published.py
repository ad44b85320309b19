"""Whether a server listens behind a container's published ports.

Docker's forwarder has such a port from the container's start, so only the container's own table tells.
"""

from __future__ import annotations

import ipaddress
import time

from ..docker.containers import Container
from . import owners
from .events import Log
from .tables import Table

# A container that has run for longer has opened the ports that it is going to, and a host may have hundreds.
_SETTLED = 600.0


class Published:
    """Those of one run of a container."""

    def __init__(self, container: Container, pid: int, *, is_new: bool) -> None:
        """Unless it `is_new`, what listens now did so before the start."""
        self._target = f"docker:{container.name}"
        self._pid, self._id = pid, container.id
        # The container's own port for each of the host's.
        self.ports = {port.published: port.target for port in container.ports if port.protocol == "tcp"}
        # The engine may be on another host, or its processes hidden.
        self._is_watched = bool(self.ports) and time.time() - container.started < _SETTLED and self._lives()
        self._table = Table(str(pid), lifetime=30.0)
        self._served = set() if is_new else self._read(anew=True)
        # When each came to be served.
        self.since: dict[int, float] = {}

    @property
    def unserved(self) -> set[int]:
        return self.ports.keys() - self._served if self._is_watched else set()

    def look(self, log: Log, *, last: bool) -> None:
        if not (self.unserved or self.since):
            return
        now, served = log.now(), self._read(anew=last and bool(self.since))
        if served == self._served:
            return
        # Its end is told elsewhere.
        for port in sorted(served ^ self._served) if self._lives() else ():
            verb = "listens on" if port in served else "no longer listens on"
            log.add(now, self._target, f"{verb} {self.ports[port]}, which is published as {port}")
        self.since = {
            port: self.since.get(port, now) for port in served if port in self.since or port not in self._served
        }
        self._served = served

    def _lives(self) -> bool:
        return owners.container_of(self._pid) == self._id

    def _read(self, *, anew: bool) -> set[int]:
        inside = self._table.read(anew=anew) if self._is_watched else ()
        reachable = {each.port for each in inside if not ipaddress.ip_address(each.address).is_loopback}
        return {port for port, own in self.ports.items() if own in reachable}
