# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `unit_file`."""

from __future__ import annotations

from ..plugin_utils.file_action import FileAction


class ActionModule(FileAction):
    module = "unit_file"
    kind = "unit"
