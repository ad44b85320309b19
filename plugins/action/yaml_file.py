# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `yaml_file`."""

from __future__ import annotations

from ..plugin_utils.file_action import FileAction


class ActionModule(FileAction):
    module = "yaml_file"
    kind = "yaml"
