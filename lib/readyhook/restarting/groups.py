"""A unit with those that go with it.

A target or a one-shot may only stand for the services that are `PartOf=` it, as Debian's postgresql does. systemd
passes the job on to those parts, but calls it done whatever becomes of them; so they are watched too.
"""

from __future__ import annotations

from ..systemd.manager import Manager
from ..systemd.units import Unit


class Group:
    """As it is at one moment. Making it raises NotYet and CannotRun."""

    def __init__(self, manager: Manager, name: str) -> None:
        self.name, self.unit = name, manager.unit(name)
        self.members, seen = [self.unit], {name}
        for whole in self.members:
            names = [] if is_long_running(whole) else sorted(set(whole.names("ConsistsOf")) - seen)
            seen.update(names)
            self.members.extend(manager.units(names))
        linked = {other for each in self.members for other in each.names("TriggeredBy") if is_socket(other)}
        # The sockets that start its services, unless somebody has stopped them.
        self.sockets = [each for each in manager.units(sorted(linked)) if each.state != "inactive"]
        served = self.unit.names("Triggers") if is_socket(name) else []
        # For a socket, the services that hold it open.
        self.served = [each for each in manager.units(served) if not each.is_down]
        self.all_units = [*self.members, *self.sockets, *self.served]

    def in_use(self) -> list[Unit]:
        """The unit, and the services among its parts that nobody has stopped."""
        parts = [
            part for part in self.members[1:] if is_long_running(part) and (part.state == "failed" or not part.is_down)
        ]
        return [self.unit, *parts, *self.served]

    def meant_to_run(self) -> list[Unit]:
        """After a restart: those in use, and the services that it started and that have already exited."""
        in_use, wanted = self.in_use(), _wanted([each for each in self.members if not each.is_down])
        started = [each for each in self.members if each.name in wanted and is_long_running(each)]
        return [*in_use, *(each for each in started if each["ConditionResult"] == "yes" and each not in in_use)]

    def started_by_a_restart(self) -> list[str]:
        """A part that it will not start must stay failed, or the next try would take that for stopped."""
        wanted = _wanted(self.members)
        return [self.name, *(each.name for each in self.in_use()[1:] if not each.is_down or each.name in wanted)]


def is_long_running(unit: Unit) -> bool:
    """Whether it has a process that could die later."""
    return unit.name.endswith(".service") and not unit.is_one_shot


def is_socket(name: str) -> bool:
    return name.endswith(".socket")


def _wanted(units: list[Unit]) -> set[str]:
    return {name for each in units if not is_long_running(each) for name in each.names("Wants", "Requires")}
