"""Readyhook for charms that are written with ops. No other part of the library imports ops."""

from ..files.destination import Destination
from .container_file import in_container
from .pebble_target import PebbleTarget, pebble
from .readiness import check, status, wait
from .reconciler import Reconciler
from .retry import Retry

__all__ = ["Destination", "PebbleTarget", "Reconciler", "Retry", "check", "in_container", "pebble", "status", "wait"]
