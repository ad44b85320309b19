"""The ports that a server listens on inside a container, published or not.

Docker's forwarder has a published port from the container's start, so only the container's own table tells.
"""

from __future__ import annotations

import ipaddress
import time
from typing import Any

from ..docker.containers import Container
from . import owners
from .events import Log
from .tables import ListenerTable

# A container that has run for longer has opened the ports that it is going to, and a host may have hundreds.
_SETTLED = 600.0


class Published:
    """Those of one run of a container."""

    def __init__(self, container: Container, target: str, inspected: dict[str, Any], *, is_new: bool) -> None:
        """Unless it `is_new`, what listens now did so before the start."""
        self._target, self._id = target, container.id
        self.pid: int = (inspected.get("State") or {}).get("Pid", 0)
        # The container's own port for each of the host's.
        self.ports = {port.published: port.target for port in container.ports if port.protocol == "tcp"}
        networks = ((inspected.get("NetworkSettings") or {}).get("Networks") or {}).values()
        self.address: str = next(filter(None, (each.get("IPAddress") for each in networks)), "")
        mode = (inspected.get("HostConfig") or {}).get("NetworkMode") or ""
        has_own_ports = mode != "host" and not mode.startswith("container:")
        # The engine may be on another host, or its processes hidden.
        self._is_watched = has_own_ports and time.time() - container.started < _SETTLED and self._lives()
        self._table = ListenerTable(str(self.pid), lifetime=30.0)
        self.listening = set() if is_new else self._read(anew=True)
        # When each of its own ports opened, if that was after the start.
        self.opened: dict[int, float] = {}

    @property
    def unserved(self) -> set[int]:
        """The host's ports that have nothing behind them."""
        return {port for port, own in self.ports.items() if self._is_watched and own not in self.listening}

    def look(self, log: Log, *, last: bool) -> None:
        now, listening = log.now(), self._read(anew=last and bool(self.opened))
        # Its end is told elsewhere.
        for own in sorted(listening ^ self.listening) if listening != self.listening and self._lives() else ():
            verb = "listens on" if own in listening else "no longer listens on"
            outside = " and ".join(str(port) for port, each in self.ports.items() if each == own)
            reach = f"published as {outside}" if outside else "not published"
            log.add(now, self._target, f"{verb} {own}, which is {reach}")
        self.opened = {own: self.opened.get(own, now) for own in listening - (self.listening - self.opened.keys())}
        self.listening = listening

    def _lives(self) -> bool:
        return owners.container_of(self.pid) == self._id

    def _read(self, *, anew: bool) -> set[int]:
        inside = self._table.read(anew=anew) if self._is_watched else ()
        return {each.port for each in inside if not ipaddress.ip_address(each.address).is_loopback}
