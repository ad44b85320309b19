"""Readyhook for charms that are written with ops. No other part of the library imports ops."""

from typing import TYPE_CHECKING

from .. import lazy_names
from .readiness import check, status, wait
from .reconciler import Reconciler
from .retry import Retry

if TYPE_CHECKING:
    from ..files.destination import Destination
    from .container_file import in_container
    from .pebble_target import PebbleTarget, pebble

__all__ = ["Destination", "PebbleTarget", "Reconciler", "Retry", "check", "in_container", "pebble", "status", "wait"]

_HOMES = {
    "..files.destination": ["Destination"],
    ".container_file": ["in_container"],
    ".pebble_target": ["PebbleTarget", "pebble"],
}
lazy_names.provide(__name__, _HOMES)
