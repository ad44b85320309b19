"""HTTP and Kubernetes targets honour `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`.

The upper-case name counts where the other is unset or empty. A proxy is `http://HOST:PORT` or `socks5://HOST:PORT`.
Loopback is always reached directly.
"""

from __future__ import annotations

import contextlib
import ipaddress
import os
import re

from ..errors import UsageError
from . import urls


def for_url(url: urls.Url) -> urls.Url | None:
    """Return the proxy to go through, never one for loopback. Raises UsageError unless it is HTTP or SOCKS5."""
    variable = next(filter(_setting, (f"{url.scheme}_proxy", "all_proxy")), None)
    if variable is None or _is_loopback(url.host):
        return None
    if any(_covers(entry, url) for entry in re.split(r"[,\s]+", _setting("no_proxy").lower()) if entry):
        return None
    return parse(_setting(variable), variable)


def parse(text: str, source: str) -> urls.Url:
    """Parse a proxy's address, which came from `source`. Raises UsageError."""
    with contextlib.suppress(UsageError):
        if text.lower().startswith(("socks5://", "socks5h://")):
            return urls.parse(text, 1080)
        proxy = urls.parse_web(text if "://" in text else f"http://{text}")
        if proxy.scheme == "http":
            return proxy
    way_out = "; or add the target to no_proxy" if source.endswith("_proxy") else ""
    raise UsageError(f"{source} must name a proxy as http://HOST:PORT or socks5://HOST:PORT{way_out}")


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip() or os.environ.get(name.upper(), "").strip()


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _covers(entry: str, url: urls.Url) -> bool:
    if entry in ("*", url.authority):
        return True
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    domain, _, port = entry.lstrip("*.").partition(":")
    return port in ("", str(url.port)) and f".{url.host.rstrip('.')}".endswith(f".{domain.rstrip('.')}")
