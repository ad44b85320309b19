"""A CNI config file: from data or JSON text, held to the specification, and compared as JSON."""

from __future__ import annotations

import os
from typing import Callable

from ...errors import RenderError
from .. import values
from ..content import EXACT, FormatOptions
from ..json.file import JsonFile
from . import config as cni


class Options(FormatOptions):
    exact = EXACT


class CniFile(JsonFile):
    """A CNI config, which is the same if its JSON is.

    - A list of plugins needs the extension `.conflist`, and a lone plugin `.conf` or `.json`.
    - What the reference plugins reject is refused, such as an `mtu` in quotes, a subnet with host bits, or a host-local
      with no range where no other program supplies one.
    - So is what the specification forbids but runtimes put up with: no `cniVersion`, a lone plugin from 1.0.0 on, and
      the keys `args` and `runtimeConfig`. Write that as a plain file, and likewise the plugins in `NAME/*.conf`.
    - Runtimes use the first config of a directory by name. There is a warning if that is another file.
    """

    OPTIONS = Options
    TAKES_LISTS = False

    def _take(self, source: object) -> None:
        super()._take(source)
        config = cni.parse(self.data or b"", "it")
        for problem in cni.problems(config, os.path.basename(self._name)):
            raise RenderError(problem.message)
        for where, plugin in cni.plugins(config, self._name):
            # kube-router wants its config without a range, and writes the node's into the file.
            if (gap := cni.missing_range(plugin, where)) and plugin.get("bridge") != "kube-bridge":
                raise RenderError(gap.message)

    def warnings(self, neighbours: Callable[[], list[str]]) -> list[str]:
        own = os.path.basename(self._name)
        first = own if self.data is None else next(iter(cni.candidates([own, *neighbours()])), own)
        if first == own:
            return []
        return [f"runtimes will use {values.printable(first)}, not {self._name}: they take the first file by name"]
