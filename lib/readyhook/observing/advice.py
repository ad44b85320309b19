"""It suggests up to 10 targets that were not met at the start and are at the end, and up to 10 for `gone`.

| What came up | Target |
|---|---|
| a unit | `systemd:UNIT`, with `?listening=PORT` for its last ports to open |
| a container | `docker:NAME` or `podman:NAME` |
| another port | `HOST:PORT`; the container's own address, if it is not published and there is no health check |
| the socket of a server with no port | `unix:///PATH` |

PostgreSQL, MySQL, MariaDB, MongoDB, Redis, Valkey, memcached, RabbitMQ, etcd and the Kubernetes API server are known by
their program. They get a target of their own protocol on any port, such as `redis://127.0.0.1:7000`. That holds too for
one that was listening at the start and was under 30 s old. Such a target has not been tried, and may need a login.

Of any other port, it knows only that it is open. A web server may still answer 503 then. A note says so: observe again
with the server's URL as a target.

What was ready at the start and again after a restart is not suggested, since a wait could not tell the two runs apart.
Nor is a one-shot that began during the pause.
"""

from __future__ import annotations

import contextlib
import os
from typing import Iterable, Sequence

from .. import listing
from ..attempts.outcome import READY
from ..running import procfs
from ..waiting.progress import one_line
from . import containers as container_source
from . import ports as port_source
from . import protocols
from . import sockets as socket_source
from . import units as unit_source
from .containers import Containers
from .given_targets import GivenTargets
from .ports import Port, Ports
from .published import Published
from .sockets import Sockets
from .units import Units

_MOST_SUGGESTED = 10
# Of a unit's ports only the last to open are suggested: those within this many seconds.
_TOGETHER = 1.0
# The seconds before the pause in which a process has most likely been started by the steps that lead to it.
_JUST_STARTED = 30.0
# A server whose protocol is known may still be loading its data this long after its start.
_MAY_BE_LOADING = 600.0
_MOST_NAMED = 5
_UNTRIED = "{} is named after its program and was not tried: observe it as a target, with any login or TLS it needs"
_ONLY_OPEN = (
    "only an open port or socket was seen of {}, and a server may still refuse requests or answer 503 then: "
    "to see when it is ready, observe again with its own URL as a target{}"
)


class Advice:
    """Worked out once the sources have ended. What a source saw before a read error is not used."""

    def __init__(
        self, ports: Ports, sockets: Sockets, units: Units, engines: Sequence[Containers], given: GivenTargets
    ) -> None:
        self._ports, self._containers = ports, engines[0]
        self._open = [] if ports.read_error else list(ports.open.values())
        self._numbers_at_start = {port.listener.port for port in ports.at_start}
        self._units = {} if units.read_error else dict(units.seen)
        self._engines = [each for each in engines if each.answers and not each.read_error]
        self._given = [each.target for each in given.results]
        # When each target was met, and what to say of it.
        self._met = given.proven()
        self._remarks: dict[str, list[str]] = {}
        # The targets that were made from a port or a socket alone, each with the port's address or "".
        self._only_open: dict[str, str] = {}
        elapsed = ports.log.now()
        self._add_units(covered=self._add_ports())
        from_the_start = self._add_just_started(elapsed)
        self._add_sockets(sockets, elapsed)
        self._add_containers()
        latest = sorted(self._met, key=self._met.__getitem__)
        self.suggested = latest[-_MOST_SUGGESTED:]
        self.gone = self._gone()[:_MOST_SUGGESTED]
        self.notes = list(dict.fromkeys(remark for each in self.suggested for remark in self._remarks.get(each, ())))
        if only_open := [each for each in self.suggested if each in self._only_open]:
            address = self._only_open[only_open[-1]]
            self.notes.append(_ONLY_OPEN.format(_some(only_open), address and f", such as http://{address}/health"))
        if len(latest) > _MOST_SUGGESTED:
            self.notes.append(f"{len(latest) - _MOST_SUGGESTED} more targets became ready, all of them earlier")
        self.notes += from_the_start
        starting = [unit_source.target(name) for name in units.unfinished() if name in self._units]
        starting += [
            each.target
            for each in self._each_container()
            if each.container.status == "restarting" or (each.container.is_up and each.container.health == "starting")
        ]
        if starting:
            self.notes.append(f"still starting when the time was up: {_some(starting)}")

    def _each_container(self) -> list[container_source.SeenContainer]:
        """Once each, since the Docker API may be Podman's."""
        return list({key: each for engine in self._engines for key, each in list(engine.seen.items())}.values())

    def _add_ports(self) -> set[str]:
        """Return the units that have a target with `listening`."""
        opened = [port for port in self._open if port.opened is not None]
        covered, chosen_by_kernel = set(), _ephemeral_range()
        for ports in self._by_owner(opened):
            lasting = [port for port in ports if port.listener.port not in chosen_by_kernel]
            last = max(port.opened or 0 for port in lasting or ports)
            main_port, by_protocol = self._protocol_target(ports)
            for port in ports if main_port and main_port not in lasting else lasting or ports:
                number, unit = port.listener.port, self._units.get(port.owner.unit)
                is_new = number not in self._numbers_at_start
                target = port_source.reachable_at(port.listener) if is_new else ""
                if unit and unit.ready and port.is_of_unit and (is_new or not unit.was_ready):
                    target = f"{unit_source.target(port.owner.unit)}?listening={number}"
                    covered.add(port.owner.unit)
                when = max(port.opened or 0, unit.changed if unit else 0)
                if target and port is main_port:
                    self._add_protocol_target(by_protocol, when)
                elif target and not main_port and not (unit and last - (port.opened or 0) > _TOGETHER):
                    self._met[target] = when
                    self._only_open[target] = port_source.reachable_at(port.listener)
                    self._remarks[target] = self._remarks_on(port, is_new, may_be_random=not lasting)
        return covered

    def _add_protocol_target(self, target: str, when: float) -> None:
        """A target that asks the server itself, unless one of its kind was given."""
        if not any(each.startswith(target.partition(":")[0]) for each in self._given):
            self._met[target] = when
            self._remarks[target] = [_UNTRIED.format(target)]

    def _by_owner(self, ports: Iterable[Port]) -> list[list[Port]]:
        """Those that a server itself holds, with each number once."""
        found: dict[str, dict[int, Port]] = {}
        for port in sorted(ports, key=lambda port: (port.listener.port, ":" in port.listener.address)):
            if not (port.owner.is_noise or self._is_forwarded(port)):
                found.setdefault(str(port.owner), {}).setdefault(port.listener.port, port)
        return [list(each.values()) for each in found.values()]

    def _remarks_on(self, port: Port, is_new: bool, *, may_be_random: bool) -> list[str]:
        number, remarks = port.listener.port, []
        if is_new and number in self._ports.closed:
            remarks.append(f"port {number} had opened and closed before, so a wait for it needs stable")
        if may_be_random:
            remarks.append(f"the kernel may have chosen port {number}, and then it will differ next time")
        return remarks

    def _protocol_target(self, ports: list[Port]) -> tuple[Port | None, str]:
        """Of one server's ports, the one on which it speaks a protocol that we know, and the target for that."""
        protocol = protocols.of(ports[0].owner.process)
        if not protocol:
            return None, ""
        number = protocol.port_among([each.listener.port for each in self._open if each.owner == ports[0].owner])
        port = next((each for each in ports if each.listener.port == number), None)
        if not port:
            return None, ""
        listener = port.listener._replace(address="0.0.0.0") if port.listener.address == "::" else port.listener
        address = port_source.reachable_at(listener)
        return (port, f"{protocol.scheme}{address}") if address else (None, "")

    def _add_just_started(self, elapsed: float) -> list[str]:
        """A server that opens its port at once shows no change, though it may be just what the pause is for."""
        notes = []
        for ports in self._by_owner(port for port in self._open if port.opened is None):
            process, numbers = ports[0].owner.process, [str(port.listener.port) for port in ports]
            if not process or process.pid == os.getpid():
                continue
            age, by_protocol = process.age - elapsed, self._protocol_target(ports)[1]
            note = f"{ports[0].owner} started {max(age, 1):.0f} s before the pause, and was already listening on"
            if age < _JUST_STARTED:
                notes.append(one_line(f"{note} {_some(numbers)}"))
                if by_protocol:
                    self._add_protocol_target(by_protocol, 0.0)
            elif by_protocol and age < _MAY_BE_LOADING:
                notes.append(one_line(f"{note} {_some(numbers)}; if it was still loading, wait for {by_protocol}"))
        return notes[:_MOST_SUGGESTED]

    def _add_sockets(self, sockets: Sockets, elapsed: float) -> None:
        """Those of a server that has no port."""
        with_ports = {str(port.owner) for port in self._open if port.owner.process}
        for path, (owner, opened) in () if sockets.read_error else list(sockets.open.items()):
            if owner.is_noise or str(owner) in with_ports:
                continue
            protocol, is_new = protocols.of(owner.process), path not in (sockets.at_start or ())
            by_protocol = protocol.at_socket(path) if protocol else ""
            if by_protocol and (is_new or (owner.process and owner.process.age - elapsed < _JUST_STARTED)):
                self._add_protocol_target(by_protocol, opened or 0.0)
            elif is_new and not protocol:
                self._met[socket_source.target(path)] = opened or 0.0
                self._only_open[socket_source.target(path)] = ""

    def _is_forwarded(self, port: Port) -> bool:
        unclear = port.owner.program in ("", "dockerd")
        return port.owner.forwards or (unclear and port.listener.port in self._containers.publishers)

    def _add_units(self, covered: set[str]) -> None:
        for name, unit in self._units.items():
            if unit.ready and not unit.was_ready and name not in covered:
                self._met[unit_source.target(name)] = unit.changed

    def _add_containers(self) -> None:
        for each in self._each_container():
            inside = each.published
            if each.outcome.state == READY and each.changed and not each.was_ready:
                self._met[each.target] = each.changed
            protocol = protocols.of(procfs.process(inside.pid)) if inside.opened else None
            for own, since in inside.opened.items():
                address = self._published_address(inside, own)
                # A health check says more than a port that only the engine's own network reaches.
                is_private = not address and own not in inside.ports.values() and each.container.health == "none"
                target = address = f"{inside.address}:{own}" if is_private and inside.address else address
                if address and protocol and own == protocol.port_among(inside.listening):
                    target = f"{protocol.scheme}{address}"
                    self._add_protocol_target(target, since)
                elif address and not protocol:
                    self._met[target] = since
                    self._only_open[target] = address
                if is_private:
                    remark = f"{each.target} may be ready before it listens on {own}, and its address may change"
                    remarks = self._remarks.setdefault(target or each.target, [])
                    remarks.append(f"{remark}: give it a health check")

    def _published_address(self, inside: Published, own: int) -> str:
        """The host's address for a container's port, if it did not lead anywhere at the start."""
        numbers = {number for number, each in inside.ports.items() if each == own}
        numbers -= self._numbers_at_start - self._containers.unserved_at_start
        ways = (port_source.reachable_at(port.listener) for port in self._open if port.listener.port in numbers)
        return min(filter(None, ways), default="")

    def _gone(self) -> list[str]:
        units = [name for name, unit in self._units.items() if unit.has_gone]
        names = {each.container.name for each in self._each_container()}
        removed = [f"{each.KIND}:{name}" for each in self._engines for name in each.removed if name not in names]
        still_open = {port.listener.port for port in self._open}
        addresses: dict[int, str] = {}
        for port in () if self._ports.read_error else self._ports.at_start:
            number, owner = port.listener.port, port.owner
            if number not in still_open and not (owner.is_noise or owner.unit in units or self._is_forwarded(port)):
                addresses[number] = addresses.get(number) or port_source.reachable_at(port.listener)
        found = [*map(unit_source.target, units), *removed, *addresses.values()]
        return [each for each in found if each]


def _some(names: Iterable[str]) -> str:
    return listing.listed(sorted(names), _MOST_NAMED)


def _ephemeral_range() -> range:
    with contextlib.suppress(OSError, ValueError), open("/proc/sys/net/ipv4/ip_local_port_range", "rb") as setting:
        low, high = map(int, setting.read().split())
        return range(low, high + 1)
    return range(0)
