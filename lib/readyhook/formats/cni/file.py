"""A CNI config file: from data or JSON text, held to the specification, and compared as JSON."""

from __future__ import annotations

import json
import os
from typing import Any, Callable, Mapping, Sequence

from ...errors import RenderError
from ...redaction import Line
from .. import values
from ..content import EXACT, Content, FormatOptions, encoded, lines_of_data
from ..json import text as json_text
from ..rendered import Piece
from . import config as cni


class Options(FormatOptions):
    exact = EXACT


class CniFile(Content):
    """A CNI config, which is the same if its JSON is.

    - A list of plugins needs the extension `.conflist`, and a lone plugin `.conf` or `.json`.
    - What the reference plugins reject is refused, such as an `mtu` in quotes, a subnet with host bits, or a host-local
      with no range where no other program supplies one.
    - So is what the specification forbids but runtimes put up with: no `cniVersion`, a lone plugin from 1.0.0 on, and
      the keys `args` and `runtimeConfig`. Write that as a plain file, and likewise the plugins in `NAME/*.conf`.
    - Runtimes use the first config of a directory by name. There is a warning if that is another file.
    """

    OPTIONS = Options
    TAKES_DATA = True

    def _take(self, source: Mapping[str, Any] | str) -> None:
        if not isinstance(source, str):
            values.check_size(source, "it")
            source = json.dumps(values.tree(source), indent=2, ensure_ascii=False) + "\n"
        self.data = encoded(source)
        config = _load(self.data)
        for problem in cni.problems(config, os.path.basename(self._name)):
            raise RenderError(problem.message)
        for where, plugin in cni.plugins(config, self._name):
            # kube-router wants its config without a range, and writes the node's into the file.
            if (gap := cni.missing_range(plugin, where)) and plugin.get("bridge") != "kube-bridge":
                raise RenderError(gap.message)

    @staticmethod
    def load_data(text: str, name: str) -> Any:
        from ..yaml import scalars
        from ..yaml import text as yaml_text

        # Compose takes a number in quotes, but plugins do not.
        return yaml_text.load_document(text, name, yaml_text.Dialect(scalars.as_lossless, json_number=scalars.as_go))

    def diff_lines(self, data: bytes) -> list[Line]:
        return list(lines_of_data(_load(data)))

    def warnings(self, neighbours: Callable[[], list[str]]) -> list[str]:
        own = os.path.basename(self._name)
        first = own if self.data is None else next(iter(cni.candidates([own, *neighbours()])), own)
        if first == own:
            return []
        return [f"runtimes will use {values.printable(first)}, not {self._name}: they take the first file by name"]

    def _quoted(self, pieces: Sequence[Piece]) -> str:
        from ..json import inserted

        return inserted.quoted(pieces)

    def _meaning(self, data: bytes) -> Mapping[str, object]:
        return {key: values.canonical(value) for key, value in _load(data).items()}


def _load(data: bytes) -> dict[str, Any]:
    config = json_text.load(data, "it")
    if not isinstance(config, dict):
        raise RenderError("the config must be a JSON object")
    return config
