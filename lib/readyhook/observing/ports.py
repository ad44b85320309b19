"""The TCP ports of this host that open and close. They are read from the kernel's tables, and never connected to."""

from __future__ import annotations

import contextlib
import ipaddress
import os
from typing import Dict, Iterable, Iterator, List, NamedTuple, Tuple

from ..attempts.outcome import NotYet
from ..attempts.scope import Scope
from ..net import listeners
from ..net.listeners import Listener
from ..systemd import cgroups
from .containers import Containers
from .events import Log
from .owners import Owner, Owners
from .source import Source
from .tables import ListenerTable
from .units import Units

# A port that closes again sooner is noise, such as that of a program which looks for a free one.
_BRIEF = 0.5
_A_CONTAINER = "a container"

# By address and number.
_Rows = Dict[Tuple[str, int], List[Listener]]


class Port(NamedTuple):
    listener: Listener
    owner: Owner
    # When it opened, or None if that was before the start.
    opened: float | None = None
    # `systemd:UNIT?listening=` can see it, for this user.
    is_of_unit: bool = False


class Ports(Source):
    SUBJECT = "ports"
    PACE = 0.1

    def __init__(self, log: Log, scope: Scope, units: Units, containers: Containers, *, runs_commands: bool) -> None:
        super().__init__(log, scope)
        self._units, self._containers = units, containers
        self._owners = Owners(scope, runs_commands=runs_commands)
        self._table = ListenerTable("self", lifetime=4.0)
        self.at_start: list[Port] = []
        self.open: dict[tuple[str, int], Port] = {}
        # When each number last closed.
        self.closed: dict[int, float] = {}
        self._new: dict[tuple[str, int], float] = {}
        self._before: _Rows = {}
        self._unnamed: set[Listener] = set()
        self._has_begun = self._met_strangers = False

    def look(self, *, last: bool) -> None:
        now, table = self.log.now(), self._read(anew=last)
        if not self._has_begun:
            self._begin(table)
        if any(port.listener not in table.get(key, ()) for key, port in self.open.items()):
            # The kernel can skip a row of a table that changes while it is read.
            table = {**table, **self._read(anew=True)}
            self._note_closings(now, table)
        self._before = table
        self._new = {key: self._new.get(key, now) for key in table.keys() - self.open.keys()}
        lasting = {number for (_, number), since in self._new.items() if last or now - since >= _BRIEF}
        self._note_openings({table[key][0]: since for key, since in self._new.items() if key[1] in lasting})

    def name_forwarders(self) -> None:
        """Docker opens a published port before it tells of the container's start."""
        for listener in list(self._unnamed):
            name = self._containers.publishers.get(listener.port)
            if name:
                self.log.reword(_name(listener), _A_CONTAINER, f"the container {name}")

    def unseen(self) -> list[str]:
        return super().unseen() + ["which process has another user's port: that takes root"] * self._met_strangers

    def _read(self, *, anew: bool) -> _Rows:
        found: _Rows = {}
        for each in self._table.read(anew=anew):
            found.setdefault((each.address, each.port), []).append(each)
        return found

    def _begin(self, table: _Rows) -> None:
        if not os.path.exists("/proc/self/net/tcp"):
            raise NotYet("/proc/self/net/tcp cannot be read")
        # Once a port has closed, nothing tells whose it was.
        owners = self._owners.find([each[0] for each in table.values()])
        self.open = {key: Port(each[0], owners[each[0]]) for key, each in table.items()}
        self.at_start, self._has_begun = list(self.open.values()), True

    def _note_closings(self, now: float, table: _Rows) -> None:
        closed = []
        for key, port in list(self.open.items()):
            if port.listener in table.get(key, ()):
                continue
            # Workers that share a port come and go.
            stayed = [each for each in table.get(key, ()) if each in self._before.get(key, ())]
            if stayed:
                self.open[key] = port._replace(listener=stayed[0])
            else:
                closed.append(self.open.pop(key))
        # A server closes its addresses one after another.
        for port, others in _together(
            each for each in closed if now - self.closed.get(each.listener.port, -1) > _BRIEF
        ):
            self.log.add(now, _name(port.listener), f"closed{others}; it was held by {self._whose(port)}")
        self.closed.update({port.listener.port: now for port in closed})

    def _note_openings(self, opened: dict[Listener, float]) -> None:
        ports = [Port(each, owner, opened[each]) for each, owner in self._owners.find(opened).items()]
        units = {group: _ports_of(group) for group in {port.owner.group for port in ports} - {""}}
        for port in ports:
            is_of_unit = port.listener.port in units.get(port.owner.group, ())
            self.open[port.listener.address, port.listener.port] = port._replace(is_of_unit=is_of_unit)
            if is_of_unit:
                self._units.follow(port.owner.unit)
        for port, others in _together(ports):
            self.log.add(opened[port.listener], _name(port.listener), f"opened{others}, by {self._whose(port)}")

    def _whose(self, port: Port) -> str:
        owner = port.owner
        if owner.container and not owner.forwards:
            name = self._containers.names.get(owner.container)
            return f"the container {name}" if name else f"{owner.program} in the container {owner.container[:12]}"
        name = self._containers.publishers.get(port.listener.port)
        if owner.forwards or (name and owner.program == "dockerd"):
            self._unnamed |= set() if name else {port.listener}
            return f"a forwarder to the container {name}" if name else f"a forwarder to {_A_CONTAINER}"
        self._met_strangers |= not owner.process and os.geteuid() != 0
        return str(owner)


def reachable_at(listener: Listener) -> str:
    """A target by which this host gets to a listener, or "" if there is none."""
    address = ipaddress.ip_address(listener.address)
    if address.is_unspecified:
        # Whether a socket on :: also takes IPv4 cannot be seen.
        both = address.version == 6 and listeners.is_local("::1")
        return _name(listener._replace(address="::1" if both else "127.0.0.1"))
    # It may need the name of an interface, or be a floating address that is elsewhere.
    return _name(listener) if listeners.is_local(listener.address) else ""


def _name(listener: Listener) -> str:
    return f"{_host(listener)}:{listener.port}"


def _host(listener: Listener) -> str:
    return f"[{listener.address}]" if ":" in listener.address else listener.address


def _together(ports: Iterable[Port]) -> Iterator[tuple[Port, str]]:
    """One for each number and owner, with the words for its other addresses."""
    groups: dict[tuple[int, str], list[Port]] = {}
    for port in sorted(ports, key=lambda port: (port.listener.port, ":" in port.listener.address, port.listener)):
        if not port.owner.is_noise:
            groups.setdefault((port.listener.port, port.owner.unit or port.owner.program), []).append(port)
    for first, *others in groups.values():
        yield first, f" (also on {', '.join(_host(each.listener) for each in others)})" if others else ""


def _ports_of(group: str) -> set[int]:
    with contextlib.suppress(NotYet, OSError):
        return listeners.ports_of(cgroups.members_of(group))
    return set()
