"""Readyhook for charms that are written with ops. No other part of the library imports ops."""

from typing import TYPE_CHECKING

from .readiness import check, status, wait
from .reconciler import Reconciler
from .retry import Retry

if TYPE_CHECKING:
    from ..files.destination import Destination
    from .container_file import in_container
    from .pebble_target import PebbleTarget, pebble

__all__ = ["Destination", "PebbleTarget", "Reconciler", "Retry", "check", "in_container", "pebble", "status", "wait"]

# Loaded on first use, so that a machine charm does not pay for them in every hook.
_HOMES = {
    "Destination": "..files.destination",
    "PebbleTarget": ".pebble_target",
    "in_container": ".container_file",
    "pebble": ".pebble_target",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module(_HOMES[name], __name__), name)
