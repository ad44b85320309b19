"""The paths that callers give, other than those of this machine."""

from __future__ import annotations

import importlib
import sys
from typing import Protocol

from .destination import Destination


class ContainerPath(Protocol):
    """That of charmlibs' pathops, which need not be installed."""

    def as_posix(self) -> str: ...

    def read_bytes(self) -> bytes: ...


def as_destination(path: object) -> Destination | None:
    """None for a path of this machine."""
    pathops = sys.modules.get("charmlibs.pathops")
    if pathops and isinstance(path, pathops.ContainerPath):
        # By name, since only a charm has ops. pathops has no public way to a path's container.
        path = importlib.import_module("readyhook.charm").in_container(path._container, str(path))
    return path if isinstance(path, Destination) else None
