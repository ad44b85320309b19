# SPDX-License-Identifier: Apache-2.0
"""Before 2.19, Ansible turns templated text such as "True" or '["a"]' into data. Find the text that it was."""

from __future__ import annotations

import re
from typing import Any, Sequence

from ansible import template as ansible_template

from .values import plain

_REFERENCE = re.compile(r"\{\{\s*(\w+(?:\.\w+)*)\s*\}\}").fullmatch
_MAX_STEPS = 100


def text_at(task: Any, place: Sequence[Any], task_vars: dict[str, Any]) -> str | None:
    """The text at this place in the task's arguments, if plain references such as `{{ app.debug }}` lead to one.

    Nothing is evaluated, since a lookup would run a second time.
    """
    if hasattr(ansible_template, "trust_as_template"):
        return None
    value, steps = getattr(task, "untemplated_args", None), list(place)
    for _ in range(_MAX_STEPS):
        if type(value).__name__ == "AnsibleVaultEncryptedUnicode":
            value = plain(value)
        reference = _REFERENCE(value) if isinstance(value, str) else None
        if reference:
            value, steps = task_vars, [*reference[1].split("."), *steps]
        elif steps and isinstance(value, dict):
            value = value.get(steps.pop(0))
        elif steps and isinstance(value, list) and steps[0] in range(len(value)):
            value = value[steps.pop(0)]
        else:
            break
    return plain(value) if isinstance(value, str) and not steps and not re.search(r"\{[{%#]", value) else None
