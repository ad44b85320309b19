# SPDX-License-Identifier: Apache-2.0
"""Find what an argument was before Ansible templated it."""

from __future__ import annotations

import re
from typing import Any, Sequence

from ansible import template as ansible_template

from .values import plain

# From 2.19 on, templating is another program.
HAS_DATA_TAGS = hasattr(ansible_template, "trust_as_template")

_REFERENCE = re.compile(r"\{\{\s*(\w+(?:\.\w+)*)\s*\}\}").fullmatch
# But for `template`, which inserts values.
_ONE_LOOKUP = re.compile(r"""(?s)\s*\{\{\s*lookup\(\s*["'](?![\w.]*template)(?:(?!\{\{).)*\}\}\s*""").fullmatch
_MAX_STEPS = 100


def text_at(arguments: object, place: Sequence[Any], task_vars: dict[str, Any]) -> str | None:
    """Before 2.19, Ansible turns templated text such as "True" or '["a"]' into data. This is the text that it was."""
    text = None if HAS_DATA_TAGS else untemplated(arguments, place, task_vars)
    return plain(text) if isinstance(text, str) and not re.search(r"\{[{%#]", text) else None


def template_at(arguments: object, place: Sequence[Any], task_vars: dict[str, Any]) -> str | None:
    """The template of a file's text. None if there is none, or if it is one lookup that fetches the whole text."""
    text = untemplated(arguments, place, task_vars)
    is_template = isinstance(text, str) and "{{" in text and _is_trusted(text) and not _ONE_LOOKUP(text)
    return text if is_template else None


def _is_trusted(text: str) -> bool:
    """Whether Ansible would render it. It does not render what a host has returned."""
    return bool(ansible_template.is_trusted_as_template(text) if HAS_DATA_TAGS else not hasattr(text, "__UNSAFE__"))


def untemplated(value: Any, place: Sequence[Any], task_vars: dict[str, Any]) -> Any:
    """What is at this place in the arguments, also by way of plain references such as `{{ app.debug }}`."""
    steps = list(place)
    for _ in range(_MAX_STEPS):
        if type(value).__name__ == "AnsibleVaultEncryptedUnicode":
            value = plain(value)
        reference = _REFERENCE(value) if isinstance(value, str) and _is_trusted(value) else None
        if reference:
            value, steps = task_vars, [*reference[1].split("."), *steps]
        elif steps and isinstance(value, dict):
            value = value.get(steps.pop(0))
        elif steps and isinstance(value, list) and steps[0] in range(len(value)):
            value = value[steps.pop(0)]
        else:
            break
    return None if steps else value
