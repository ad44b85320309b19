"""Import a package's public names on first use, so that a program does not pay for those that it leaves alone."""

from __future__ import annotations

import importlib
import sys
from typing import Mapping, Sequence


def provide(package: str, homes: Mapping[str, Sequence[str]]) -> None:
    """`homes` has the names of each module, which is relative to the package."""
    namespace = vars(sys.modules[package])

    def find(name: str) -> object:
        for module, names in homes.items():
            if name in names:
                return namespace.setdefault(name, getattr(importlib.import_module(module, package), name))
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    namespace.update(__getattr__=find, __dir__=lambda: list(namespace["__all__"]))
