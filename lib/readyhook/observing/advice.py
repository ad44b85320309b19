"""What to wait for instead of pausing: targets that were not met at the start, and are at the end."""

from __future__ import annotations

import contextlib
import os
from typing import Iterable

from ..attempts.outcome import READY
from ..waiting.progress import one_line
from . import containers as container_source
from . import ports as port_source
from . import units as unit_source
from .containers import Containers
from .ports import Port, Ports
from .rehearsal import Rehearsal
from .units import Units

_MOST_SUGGESTED = 10
# Of a unit's ports only the last to open are suggested: those within this many seconds.
_TOGETHER = 1.0
# The seconds before the pause in which a process has most likely been started by the steps that lead to it.
_JUST_STARTED = 30.0
# These servers open their port before they can serve. The key is the program, and the port if it has several.
_DEEPER = {
    ("postgres", 0): "postgres://",
    ("postmaster", 0): "postgres://",
    ("mysqld", 3306): "mysql://",
    ("mariadbd", 3306): "mysql://",
    ("mongod", 0): "mongodb://",
    ("redis-server", 6379): "redis://",
    ("valkey-server", 6379): "valkey://",
    ("beam.smp", 5672): "amqp://",
    ("etcd", 2379): "etcd:http://",
    ("kube-apiserver", 0): "kube-api:https://",
}


class Advice:
    """Worked out once the sources have ended. One that has lost sight of its subject vouches for nothing."""

    def __init__(self, ports: Ports, units: Units, containers: Containers, rehearsal: Rehearsal) -> None:
        self._ports, self._containers = ports, containers
        self._open = [] if ports.blindness else list(ports.open.values())
        self._numbers_at_start = {port.listener.port for port in ports.at_start}
        self._units = {} if units.blindness else dict(units.seen)
        self._sees_containers = containers.answers and not containers.blindness
        self._given = [each.target for each in rehearsal.results]
        # When each target was met, and what to say of it.
        self._met = rehearsal.proven()
        self._remarks: dict[str, list[str]] = {}
        self._add_units(covered=self._add_ports())
        self._add_containers()
        latest = sorted(self._met, key=self._met.__getitem__)
        self.suggested = latest[-_MOST_SUGGESTED:]
        self.gone = self._gone()[:_MOST_SUGGESTED]
        self.notes = list(dict.fromkeys(remark for each in self.suggested for remark in self._remarks.get(each, ())))
        if len(latest) > _MOST_SUGGESTED:
            self.notes.append(f"{len(latest) - _MOST_SUGGESTED} more targets became ready, all of them earlier")
        self.notes += self._just_started(ports.log.now())
        starting = [unit_source.target(name) for name in units.unfinished() if name in self._units]
        starting += [
            f"docker:{each.container.name}"
            for each in self._each_container()
            if each.container.status == "restarting" or (each.container.is_up and each.container.health == "starting")
        ]
        if starting:
            self.notes.append(f"still starting when the time was up: {_some(starting)}")

    def _each_container(self) -> list[container_source.Seen]:
        return list(self._containers.seen.values()) if self._sees_containers else []

    def _add_ports(self) -> set[str]:
        """Return the units that have a target with `listening`."""
        opened = [port for port in self._open if port.opened is not None]
        covered, chosen_by_kernel = set(), _ephemeral_range()
        for ports in self._by_owner(opened):
            lasting = [port for port in ports if port.listener.port not in chosen_by_kernel]
            last = max(port.opened or 0 for port in lasting or ports)
            for port in lasting or ports:
                number, unit = port.listener.port, self._units.get(port.owner.unit)
                is_new = number not in self._numbers_at_start
                target = port_source.reachable_at(port.listener) if is_new else ""
                if unit and unit.ready and port.is_of_unit and (is_new or not unit.was_ready):
                    target = f"{unit_source.target(port.owner.unit)}?listening={number}"
                    covered.add(port.owner.unit)
                if target and not (unit and last - (port.opened or 0) > _TOGETHER):
                    self._met[target] = max(port.opened or 0, unit.changed if unit else 0)
                    self._remarks[target] = self._remarks_on(port, is_new, may_be_random=not lasting)
        return covered

    def _by_owner(self, ports: Iterable[Port]) -> list[list[Port]]:
        """Those that a server itself holds, with each number once."""
        found: dict[str, dict[int, Port]] = {}
        for port in sorted(ports, key=lambda port: (port.listener.port, ":" in port.listener.address)):
            if not (port.owner.is_noise or self._is_forwarded(port)):
                found.setdefault(str(port.owner), {}).setdefault(port.listener.port, port)
        return [list(each.values()) for each in found.values()]

    def _remarks_on(self, port: Port, is_new: bool, *, may_be_random: bool) -> list[str]:
        number, deeper = port.listener.port, self._deeper(port)
        remarks = [f"this server can have port {number} open before it serves: rehearse {deeper}"] if deeper else []
        if is_new and number in self._ports.closed:
            remarks.append(f"port {number} had opened and closed before, so a wait for it needs stable")
        if may_be_random:
            remarks.append(f"the kernel may have chosen port {number}, and then it will differ next time")
        return remarks

    def _deeper(self, port: Port) -> str:
        """A target that asks the server itself. We have not tried it. There is none if one of its kind was given."""
        program, listener = port.owner.program, port.listener
        scheme = _DEEPER.get((program, 0)) or _DEEPER.get((program, listener.port))
        address = port_source.reachable_at(
            listener._replace(address="0.0.0.0") if listener.address == "::" else listener
        )
        given = scheme and any(each.startswith(scheme.partition(":")[0]) for each in self._given)
        return f"{scheme}{address}" if scheme and address and not given else ""

    def _just_started(self, elapsed: float) -> list[str]:
        """A server that opens its port at once shows no change, though it may be just what the pause is for."""
        notes = []
        for ports in self._by_owner(port for port in self._open if port.opened is None):
            process, numbers = ports[0].owner.process, [str(port.listener.port) for port in ports]
            if process and process.pid != os.getpid() and process.age - elapsed < _JUST_STARTED:
                deeper = next(filter(None, map(self._deeper, ports)), "")
                before = f"{max(process.age - elapsed, 1):.0f} s before the pause"
                note = f"{ports[0].owner} started {before}, and was already listening on {_some(numbers)}"
                notes.append(one_line(f"{note}: rehearse {deeper}" if deeper else note))
        return notes[:_MOST_SUGGESTED]

    def _is_forwarded(self, port: Port) -> bool:
        unclear = port.owner.program in ("", "dockerd")
        return port.owner.forwards or (unclear and port.listener.port in self._containers.publishers)

    def _add_units(self, covered: set[str]) -> None:
        for name, unit in self._units.items():
            if unit.ready and not unit.was_ready and name not in covered:
                self._met[unit_source.target(name)] = unit.changed

    def _add_containers(self) -> None:
        unserved = self._containers.unserved_at_start
        for each in self._each_container():
            name = each.container.name
            if each.outcome.state == READY and each.changed and not self._containers.at_start.get(name):
                self._met[f"docker:{name}"] = each.changed
            for number, since in each.published.since.items():
                ways_in = [
                    port_source.reachable_at(port.listener) for port in self._open if port.listener.port == number
                ]
                if any(ways_in) and (number in unserved or number not in self._numbers_at_start):
                    self._met[min(filter(None, ways_in))] = since

    def _gone(self) -> list[str]:
        units = [name for name, unit in self._units.items() if unit.has_gone]
        names = {each.container.name for each in self._each_container()}
        removed = [name for name in self._containers.removed if name not in names and self._sees_containers]
        still_open = {port.listener.port for port in self._open}
        addresses: dict[int, str] = {}
        for port in () if self._ports.blindness else self._ports.at_start:
            number, owner = port.listener.port, port.owner
            if number not in still_open and not (owner.is_noise or owner.unit in units or self._is_forwarded(port)):
                addresses[number] = addresses.get(number) or port_source.reachable_at(port.listener)
        found = [*map(unit_source.target, units), *(f"docker:{name}" for name in removed), *addresses.values()]
        return [each for each in found if each]


def _some(names: Iterable[str], most: int = 5) -> str:
    listed = sorted(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def _ephemeral_range() -> range:
    with contextlib.suppress(OSError, ValueError), open("/proc/sys/net/ipv4/ip_local_port_range", "rb") as setting:
        low, high = map(int, setting.read().split())
        return range(low, high + 1)
    return range(0)
