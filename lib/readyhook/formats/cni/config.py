"""CNI network configuration: which file a runtime picks, and what is wrong with a config."""

from __future__ import annotations

import ipaddress
import os
import re
from typing import Any, Iterable, Iterator, NamedTuple

from ..json.text import parse as parse
from ..values import Where, path

EXTENSIONS = (".conf", ".conflist", ".json")
VERSIONS = ("0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")

# The types that the reference plugins decode; other plugins may use the same names as they please.
_INTERFACE = {"mtu": int, "master": str, "mode": str}
_FIELD_TYPES: dict[str, dict[str, type]] = {
    "bridge": {
        **dict.fromkeys(
            ("isGateway", "isDefaultGateway", "forceAddress", "ipMasq", "hairpinMode", "promiscMode"), bool
        ),
        "bridge": str,
        "mtu": int,
        "vlan": int,
    },
    "ipvlan": _INTERFACE,
    "macvlan": _INTERFACE,
    "portmap": {"snat": bool},
    "ptp": {"mtu": int, "ipMasq": bool},
    "tuning": {"mtu": int, "promisc": bool, "sysctl": dict},
    "vlan": {"mtu": int, "master": str, "vlanId": int},
}
# These hand their `ipam` to host-local as it stands; others, such as flannel and Antrea, add the node's range.
_PASS_IPAM_ON = ("bridge", "ptp", "ipvlan", "macvlan", "vlan", "host-device")
_TYPE_NAMES = {int: "a whole number, without quotes", bool: "true or false", str: "a string", dict: "an object"}


class Problem(NamedTuple):
    """One fault of a config. The message names keys, never values."""

    where: Where  # the keys and indexes that lead to the fault, or to the object that lacks a key
    message: str
    fatal: bool = True  # False if it breaks the specification but today's runtimes put up with it


def candidates(names: Iterable[str]) -> list[str]:
    """The names that a runtime considers, in its order. Pass the directory's files, without its subdirectories."""
    return sorted((name for name in names if name.endswith(EXTENSIONS)), key=os.fsencode)


def plugins(config: dict[str, Any], file_name: str) -> list[tuple[Where, dict[str, Any]]]:
    """The plugins that a config without fatal problems holds itself, each with its place."""
    if not file_name.endswith(".conflist"):
        return [((), config)]
    return [(("plugins", index), plugin) for index, plugin in enumerate(config.get("plugins", ()))]


def plugin_folder(config: dict[str, Any], file_name: str) -> str | None:
    """The folder beside such a config whose .conf files are further plugins, to a runtime of CNI 1.1."""
    only_inline = str(config.get("loadOnlyInlinedPlugins")).lower() == "true"
    return config["name"] if file_name.endswith(".conflist") and not only_inline else None


def binaries(plugin: dict[str, Any]) -> list[str]:
    """The programs that a plugin without fatal problems runs: its own, and its IPAM plugin."""
    return [part["type"] for part in (plugin, plugin.get("ipam") or {}) if part.get("type")]


def missing_range(plugin: dict[str, Any], where: Where) -> Problem | None:
    """Apart from `problems`, since in a repository such a config may be one that an agent completes on the node."""
    # Go matches keys whatever their case.
    ipam = {key.lower(): value for key, value in (plugin.get("ipam") or {}).items()}
    given = ipam.get("subnet") or ipam.get("ranges") or (plugin.get("capabilities") or {}).get("ipRanges")
    if plugin["type"] in _PASS_IPAM_ON and ipam.get("type") == "host-local" and not given:
        return _at((*where, "ipam"), "needs a `subnet` or `ranges` for host-local to allocate from")
    return None


def problems(config: Any, file_name: str | None) -> list[Problem]:
    """Check a parsed config. The extension of the file name picks the parser; None accepts either form."""
    if not isinstance(config, dict):
        return [Problem((), "the config must be a JSON object")]
    is_list = "plugins" in config if file_name is None else file_name.endswith(".conflist")
    if file_name is not None and not file_name.endswith(EXTENSIONS):
        return [Problem((), "runtimes read only files that end in .conflist, .conf or .json")]
    if not is_list and "plugins" in config and "type" not in config:
        return [Problem(("plugins",), "a list of plugins is read only from a file that ends in .conflist")]
    if is_list and "plugins" not in config and "type" in config:
        return [Problem(("type",), "a .conflist file needs a `plugins` list; a lone plugin goes in a .conf file")]
    found = list(_network_problems(config, is_list))
    if not is_list:
        found += plugin_problems(config, ())
    elif isinstance(config.get("plugins"), list) and config["plugins"]:
        for index, plugin in enumerate(config["plugins"]):
            found += plugin_problems(plugin, ("plugins", index))
    elif "plugins" in config or not _may_keep_plugins_apart(config):
        found.append(_at(("plugins",), "must be a list of one or more plugins"))
    return found


def _may_keep_plugins_apart(config: dict[str, Any]) -> bool:
    versions = [config.get("cniVersion"), *(config["cniVersions"] if type(config.get("cniVersions")) is list else ())]
    is_new = any(re.fullmatch(r"1\.[1-9]\d*\.\d+", str(version)) for version in versions)
    return is_new and str(config.get("loadOnlyInlinedPlugins")).lower() != "true"


def _at(where: Where, complaint: str, *, fatal: bool = True) -> Problem:
    return Problem(where, f"`{path(where)}` {complaint}", fatal)


def _lacks(where: Where, key: str, *, fatal: bool = True) -> Problem:
    return _at((*where, key), "is missing", fatal=fatal)._replace(where=where)


def _network_problems(config: dict[str, Any], is_list: bool) -> Iterator[Problem]:
    name, version, versions = config.get("name"), config.get("cniVersion"), config.get("cniVersions", [])
    if name is None:
        yield _lacks((), "name")
    elif not isinstance(name, str) or not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_.-]*", name):
        yield _at(("name",), "must start with a letter or digit, and hold only those, _, . and -")
    if version is None:
        yield _lacks((), "cniVersion", fatal=False)
    elif version not in VERSIONS:
        newer = isinstance(version, str) and re.fullmatch(r"1\.\d+\.\d+", version) and version > VERSIONS[-1]
        yield _at(("cniVersion",), f"must be one of the strings {', '.join(VERSIONS)}", fatal=not newer)
    elif not is_list and not version.startswith("0."):
        complaint = "1.0.0 and later allow only a `plugins` list, in a .conflist file"
        yield _at(("cniVersion",), complaint, fatal=False)
    if not isinstance(versions, list) or not all(isinstance(entry, str) for entry in versions):
        yield _at(("cniVersions",), "must be a list of strings")
    for key in "disableCheck", "disableGC", "loadOnlyInlinedPlugins":
        if not isinstance(config.get(key, False), bool):
            yield _at((key,), "must be true or false", fatal=str(config[key]).lower() not in ("true", "false"))


def plugin_problems(plugin: Any, where: Where) -> Iterator[Problem]:
    if not isinstance(plugin, dict):
        yield _at(where, "must be an object")
        return
    kind, ipam = plugin.get("type"), plugin.get("ipam")
    yield from _type_problems(kind, where) if kind is not None else [_lacks(where, "type")]
    for key in plugin:
        if key in ("runtimeConfig", "args") or key.startswith("cni.dev/"):
            yield _at((*where, key), "is reserved for the runtime", fatal=False)
    types = {"capabilities": dict, "ipam": dict, "dns": dict, **_FIELD_TYPES.get(str(kind), {})}
    for key, wanted in types.items():
        if plugin.get(key) is not None and type(plugin[key]) is not wanted:
            yield _at((*where, key), f"must be {_TYPE_NAMES[wanted]}")
    if isinstance(plugin.get("capabilities"), dict):
        for key, value in plugin["capabilities"].items():
            if not isinstance(value, bool):
                yield _at((*where, "capabilities", key), "must be true or false")
    if isinstance(plugin.get("dns"), dict):
        yield from _dns_problems(plugin["dns"], (*where, "dns"))
    if isinstance(ipam, dict) and ipam:
        if ipam.get("type"):
            yield from _type_problems(ipam["type"], (*where, "ipam"))
        else:
            yield _lacks((*where, "ipam"), "type", fatal=False)
        if ipam.get("type") == "host-local":
            yield from _range_problems(ipam, (*where, "ipam"))
            yield from _route_problems(ipam.get("routes"), (*where, "ipam", "routes"))


def _type_problems(kind: Any, where: Where) -> Iterator[Problem]:
    if not isinstance(kind, str) or not re.fullmatch(r"[^/\\\0]+", kind):
        yield _at((*where, "type"), "must be the name of a plugin's binary, without a directory")


def _dns_problems(dns: dict[str, Any], where: Where) -> Iterator[Problem]:
    if not isinstance(dns.get("domain"), (str, type(None))):
        yield _at((*where, "domain"), "must be a string")
    for key in "nameservers", "search", "options":
        entries = [] if dns.get(key) is None else dns[key]
        if not isinstance(entries, list) or not all(entry is None or isinstance(entry, str) for entry in entries):
            yield _at((*where, key), "must be a list of strings")


def _route_problems(routes: Any, where: Where) -> Iterator[Problem]:
    if routes is not None and not isinstance(routes, list):
        yield _at(where, "must be a list of objects")
        return
    for index, route in enumerate(routes or ()):
        if not isinstance(route, dict):
            yield _at((*where, index), "must be an object with a `dst`")
            continue
        if "dst" in route and not _interface(route["dst"]):
            yield _at((*where, index, "dst"), "must be a network such as 0.0.0.0/0")
        if route.get("gw") not in (None, "") and not _address(route["gw"]):
            yield _at((*where, index, "gw"), "must be an address")


def _range_problems(ipam: dict[str, Any], where: Where) -> Iterator[Problem]:
    sets = ipam.get("ranges") or []
    if not isinstance(sets, list) or not all(isinstance(s, list) and all(isinstance(r, dict) for r in s) for s in sets):
        yield _at((*where, "ranges"), "must be a list of lists of objects")
        return
    yield from (_at((*where, "ranges", i), "must not be empty") for i, entries in enumerate(sets) if not entries)
    ranges = [((*where, "ranges", i, j), entry) for i, entries in enumerate(sets) for j, entry in enumerate(entries)]
    for place, entry in [(where, ipam), *ranges]:
        subnet = entry.get("subnet")
        if entry is not ipam and "subnet" not in map(str.lower, entry):
            yield _lacks(place, "subnet")
        # Calico replaces these two words with the node's own range before host-local sees them.
        if subnet is None or str(subnet).lower() in ("usepodcidr", "usepodcidripv6"):
            continue
        interface = _interface(subnet)
        if not interface:
            yield _at((*place, "subnet"), "must be a network such as 10.22.0.0/16")
            continue
        if interface.ip != interface.network.network_address:
            yield _at((*place, "subnet"), "has host bits set; give the network's own address")
        elif interface.network.num_addresses < 4:
            yield _at((*place, "subnet"), "is too small to allocate from")
        for key in "rangeStart", "rangeEnd", "gateway":
            address = _address(entry.get(key))
            if not address and entry.get(key) not in (None, ""):
                yield _at((*place, key), "must be an address")
            elif address and key != "gateway" and address not in interface.network:
                yield _at((*place, key), "must lie within the subnet")


def _interface(text: Any) -> ipaddress.IPv4Interface | ipaddress.IPv6Interface | None:
    try:
        return ipaddress.ip_interface(text if re.fullmatch(r".+/\d+", str(text)) else "")
    except ValueError:
        return None


def _address(text: Any) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(str(text))
    except ValueError:
        return None
