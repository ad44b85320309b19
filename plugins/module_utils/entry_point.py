# SPDX-License-Identifier: Apache-2.0
"""How every module starts and ends. Its action has checked the documented options, and sends them as a request."""

from __future__ import annotations

import atexit
import gc
import os
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from . import importing, request  # noqa: F401  (the first must come before the core)
from .readyhook.errors import Error
from .readyhook.running import signals

# Each module makes its own AnsibleModule from these, since Mitogen knows a Python module by that import.
SETTINGS = {
    "argument_spec": {
        "request": {"type": "str", "required": True, "no_log": True},
        "yaml_parser": {"type": "str", "no_log": True},
    },
    "supports_check_mode": True,
}


def serve(module: AnsibleModule, run: Callable[[AnsibleModule, Any], dict[str, Any]]) -> None:
    """End the module with the result of `run`, which may say `failed`, or with the one line of its Error."""
    signals.keep_exit_statuses()
    if module.params["yaml_parser"]:
        from .readyhook.formats.yaml import parsers

        parsers.borrow(module.params["yaml_parser"])
    try:
        result = run(module, request.decode(module.params["request"]))
    except Error as error:
        result = {"failed": True, "msg": str(error)}
    # The result counts only once the process has gone, and the exit would otherwise walk all that was imported.
    atexit.register(gc.freeze)
    (module.fail_json if result.pop("failed", False) else module.exit_json)(**{"changed": False, **result})


def expanded(path: Any) -> Any:
    """Expand `~` and variables, as Ansible does for every option of type `path`."""
    return os.path.expanduser(os.path.expandvars(path)) if isinstance(path, str) and "\0" not in path else path
