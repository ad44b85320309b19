# SPDX-License-Identifier: Apache-2.0
"""Names, reasons and times as the timeline shows them."""

from __future__ import annotations

import functools
import os
import re

from ...module_utils.readyhook import redaction
from ...module_utils.readyhook.formats.values import printable

try:
    from ansible.module_utils.secrets import mask_secrets
except ImportError:
    # Older releases keep no list of secrets.
    mask_secrets = str

_LONGEST = 300


@functools.lru_cache(maxsize=4096)
def shown(text: str) -> str:
    """One line, with its secrets masked and its control characters spelled out."""
    line = re.sub(r"[^\S ]+", " ", redaction.mask_start(mask_secrets(text), _LONGEST)).rstrip()
    return line and printable(line)


def place(path: str, line: int) -> str:
    """A file and its line, from the working directory if it lies there."""
    if not path:
        return ""
    here = os.path.join(_working_directory(), "")
    return f"{printable(path[len(here) :] if path.startswith(here) else path)}:{line}"


def _working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:  # a task has removed it
        return ""


def seconds(length: float) -> str:
    return f"{length:.1f} s"


def counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"
