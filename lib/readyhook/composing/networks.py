"""Find the networks that differ from their files. Compose 2 keeps such a network as it is, and says nothing."""

from __future__ import annotations

import ipaddress
from typing import Any, Collection, Mapping, Sequence

from .. import durations
from ..docker.compose_project import Project, Service, label
from ..docker.containers import Container, Containers
from ..docker.engine import Engine
from ..errors import UsageError
from . import stamps
from .stamps import Stamp

_POOL = {"subnet": "Subnet", "gateway": "Gateway", "ip_range": "IPRange"}


class Networks:
    """Those of a project as the engine has them at one moment. Keys are their names in the files."""

    def __init__(self, engine: Engine, project: Project, found: Containers, stamped: Mapping[str, Stamp]) -> None:
        self._engine, self._project = engine, project
        keys = sorted({key for service in project.services.values() for key in service.networks})
        self._names = {key: project.declared("networks", key).get("name") for key in keys}
        listed = engine.networks() if keys else []
        self.actual = {key: each for key in keys for each in listed if self._is(key, each)}
        self.outdated = [key for key in self.actual if self._is_outdated(key, found, stamped)]

    def users(self, keys: Sequence[str]) -> list[str]:
        return [name for name, service in self._project.services.items() if not set(keys).isdisjoint(service.networks)]

    def difference(self, service: Service, container: Container) -> str:
        """Say why a container cannot stay on its networks, or return ""."""
        for key in service.networks:
            network = self.actual.get(key)
            if key in self.outdated:
                return f"the network {key} changed"
            if not network and self._names[key]:
                return f"the network {key} {'is gone' if self._names[key] in container.networks else 'changed'}"
            # An external network may be named by its ID.
            if (
                network
                and self._names[key] != network["Id"]
                and container.networks.get(network["Name"]) not in ("", network["Id"])
            ):
                return f"it is not on the present network {key}"
        return ""

    def refuse_to_cut_off(self, orphans: Collection[str]) -> None:
        """Raise UsageError if a network that must be replaced has a running container that this call does not know."""
        for key in self.outdated:
            outsiders = sorted(
                summary["Names"][0].lstrip("/")
                for summary in self._engine.containers(network=[self.actual[key]["Name"]])
                if summary.get("State") in ("running", "paused", "restarting")
                if label(summary, "project") != self._project.name
                or label(summary, "oneoff") == "True"
                or label(summary, "service") not in {*self._project.services, *orphans}
            )
            if outsiders:
                raise UsageError(
                    f"the network {key} has changed and must be replaced, but it is also used by "
                    f"{', '.join(outsiders)}; stop that, or include its service or profile in the call"
                )

    def _is(self, key: str, network: dict[str, Any]) -> bool:
        if self._names[key]:
            return self._names[key] in (network["Name"], network["Id"])
        # Release 1 does not print the names that it makes up.
        return self._is_made_for(key, network)

    def _is_made_for(self, key: str, network: dict[str, Any]) -> bool:
        return (label(network, "project"), label(network, "network")) == (self._project.name, key)

    def _is_outdated(self, key: str, found: Containers, stamped: Mapping[str, Stamp]) -> bool:
        wanted, network = self._project.declared("networks", key), self.actual[key]
        if wanted.get("external") or not self._is_made_for(key, network):
            return False
        made = durations.timestamp(network.get("Created"))
        # A container that is older than the network says nothing about it.
        witnesses = [each for name in self.users([key]) for each in found[name] if each.created > made]
        witnesses = [each for each in witnesses if network["Name"] in each.networks]
        if any(key in stamped[each.service].changed_networks(each) for each in witnesses):
            return True
        # Once we have made it, a difference can only be the engine's way of spelling a setting.
        return not (witnesses and all(map(stamps.is_complete, witnesses))) and _differs(wanted, network)


def _differs(wanted: Mapping[str, Any], network: Mapping[str, Any]) -> bool:
    """The engine adds defaults of its own, so a setting that has only been taken out of the file is not seen here."""
    pools = [
        {field: _address(pool.get(field)) for field in _POOL.values()}
        for pool in (network.get("IPAM") or {}).get("Config") or ()
    ]
    wanted_pools = [
        {field: _address(pool[key]) for key, field in _POOL.items() if pool.get(key)}
        for pool in (wanted.get("ipam") or {}).get("config") or ()
    ]
    return (
        bool(wanted.get("internal")) != bool(network.get("Internal"))
        or (bool(wanted.get("attachable")) and not network.get("Attachable"))
        or wanted.get("enable_ipv6", network.get("EnableIPv6")) != network.get("EnableIPv6")
        or wanted.get("driver", "default")
        not in ("default", network.get("Driver"), network["Driver"].partition(":")[0])
        or any(
            str(value) != (network.get(field) or {}).get(name)
            for key, field in (("driver_opts", "Options"), ("labels", "Labels"))
            for name, value in (wanted.get(key) or {}).items()
        )
        or not all(any(each.items() <= pool.items() for pool in pools) for each in wanted_pools)
    )


def _address(text: str | None) -> object:
    try:
        return ipaddress.ip_network(text or "", strict=False)
    except ValueError:
        return text
