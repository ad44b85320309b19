"""Readyhook for charms that are written with ops. No other part of the library imports ops."""

from .container_file import in_container
from .pebble_target import pebble
from .readiness import check, status, wait
from .retry import Retry

__all__ = ["Retry", "check", "in_container", "pebble", "status", "wait"]
