# SPDX-License-Identifier: Apache-2.0
"""Importing this halves the time that a host takes to import the core.

Ansible ships source in a zip file, and Python's importer compiles each file there twice: the first time only to learn
its name.
"""

from __future__ import annotations

import os
import sys
import zipimport

_CORE = os.path.join(os.path.dirname(globals().get("__file__", "")), "readyhook")


class _Importer(zipimport.zipimporter):
    def __init__(self, path: str) -> None:
        if not path.startswith(_CORE):
            raise ImportError(path)
        super().__init__(path)

    def get_filename(self, fullname: str) -> str:
        stem = os.path.join(self.archive, self.prefix, fullname.rpartition(".")[2])
        return os.path.join(stem, "__init__.py") if self.is_package(fullname) else f"{stem}.py"


if isinstance(globals().get("__loader__"), zipimport.zipimporter):
    sys.path_hooks.insert(0, _Importer)
