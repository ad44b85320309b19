"""`interface:NAME`."""

from __future__ import annotations

import ipaddress
import re

from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError, did_you_mean
from ..net import interfaces, urls
from ..net.interfaces import Address
from .base import Probe


class InterfaceProbe(Probe):
    """Ready when the network interface is up, with a carrier and an address.

    `interface:NAME`, `interface:NAME?address=IP[/PREFIX]`

    - A link-local address counts only if you name it, since an interface gives itself one before DHCP answers.
    - An IPv6 address counts once the check for a duplicate has passed.
    - Alternative names and aliases such as `eth0:1` work.
    - It has gone when it does not exist, or lacks the address that you name.
    """

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        self._name, _, query = text.partition(":")[2].partition("?")
        if not re.fullmatch(r"[^\s/*:][^\s/*]{0,126}", self._name):
            raise UsageError("name one interface, as in interface:eth0 or interface:eth0?address=10.0.0.5")
        address = urls.Url("interface", "", 0, query=query).parameters({"address"}).get("address")
        self._has_prefix = "/" in (address or "")
        try:
            # From 3.9 Python takes a zone, as in fe80::1%eth0, and such an address equals no other.
            self._wanted = None if address is None else ipaddress.ip_interface(address.replace("%", " "))
        except ValueError:
            raise UsageError(
                f"address must be an IP address such as 10.0.0.5 or 10.0.0.5/24, not {address!r}"
            ) from None

    def attempt(self, attempt: Attempt) -> Outcome:
        # An alias such as eth0:1 is a label on some addresses of eth0.
        name, alias, _ = self._name.partition(":")
        links = interfaces.links()
        link = next((each for each in links if name in each.names), None)
        if link is None:
            names = [each.names[0] for each in links]
            return Outcome(WAITING, "there is no such interface", lambda: _others(name, names), absent=True)
        held = [each for each in interfaces.addresses() if each.link == link.number]
        held = [each for each in held if each.label == self._name or not alias]
        fitting = [each for each in held if self._fits(each)]
        absent = not fitting if self._wanted else bool(alias) and not held
        if not link.up:
            return Outcome(WAITING, "it is down", absent=absent)
        if not link.running:
            return Outcome(WAITING, "it is up, but has no carrier", absent=absent)
        usable = [each for each in fitting if not (each.tentative or each.duplicate)]
        if usable:
            return Outcome(READY, f"it is up with {_listed(usable)}")
        if any(each.duplicate for each in fitting):
            return Outcome(WAITING, f"another host has {_listed([each for each in fitting if each.duplicate])}")
        if fitting:
            return Outcome(WAITING, f"{_listed(fitting)} is still being checked for a duplicate")
        if not held:
            return Outcome(WAITING, "it is up, but has no address", absent=absent)
        if not self._wanted:
            return Outcome(WAITING, f"it is up, but has only the link-local {_listed(held)}")
        wanted = self._wanted if self._has_prefix else self._wanted.ip
        return Outcome(WAITING, f"it is up with {_listed(held)}, not {wanted}", absent=absent)

    def _fits(self, address: Address) -> bool:
        if self._wanted is None:
            # An interface gives itself one of those, long before DHCP has answered.
            return not address.ip.is_link_local
        same_prefix = address.prefix == self._wanted.network.prefixlen
        return address.ip == self._wanted.ip and (same_prefix or not self._has_prefix)


def _listed(addresses: list[Address]) -> str:
    return ", ".join(f"{each.ip}/{each.prefix}" for each in addresses)


def _others(name: str, names: list[str]) -> str:
    return did_you_mean(name, names).lstrip("; ") or f"this host has {', '.join(names)}"
