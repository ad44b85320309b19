"""The formats of file, by the name that the command line and the modules know each by."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, cast

from .content import Content

if TYPE_CHECKING:
    # Ansible ships only the modules that it sees in an import statement.
    from .cni.file import CniFile  # noqa: F401
    from .compose.file import ComposeFile  # noqa: F401
    from .env.file import EnvFile  # noqa: F401
    from .json.file import JsonFile  # noqa: F401
    from .unit.file import UnitFile  # noqa: F401
    from .yaml.file import YamlFile  # noqa: F401

# Only the one in use is imported.
FORMATS = {
    "env": "env.file.EnvFile",
    "compose": "compose.file.ComposeFile",
    "cni": "cni.file.CniFile",
    "yaml": "yaml.file.YamlFile",
    "json": "json.file.JsonFile",
    "unit": "unit.file.UnitFile",
    "file": "content.Content",
}


def load(kind: str) -> type[Content]:
    module, _, name = FORMATS[kind].rpartition(".")
    return cast("type[Content]", getattr(importlib.import_module(f".{module}", __package__), name))
