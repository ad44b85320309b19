# SPDX-License-Identifier: Apache-2.0
"""Find and render `src` as `ansible.builtin.template` does, on either side of the rewrite of templating in 2.19."""

from __future__ import annotations

import codecs
import os
from typing import Any

from ansible import template as ansible_template
from ansible.errors import AnsibleError

from ..module_utils.readyhook import textfiles
from ..module_utils.readyhook.errors import UsageError
from ..module_utils.readyhook.options import Option, Table, switch
from .values import plain


def _text(value: object, name: str) -> str:
    if not (value and isinstance(value, str)):
        raise UsageError(f"{name} must be text")
    return value


class Options(Table):
    trim_blocks = switch()
    lstrip_blocks = switch()
    variable_start_string = Option(_text, None)
    variable_end_string = Option(_text, None)
    block_start_string = Option(_text, None)
    block_end_string = Option(_text, None)
    comment_start_string = Option(_text, None)
    comment_end_string = Option(_text, None)


def render(action: Any, given: dict[str, Any], destination: str, task_vars: dict[str, Any], *, verbatim: bool) -> str:
    """With `verbatim`, a byte order mark and CRLF stay wherever `template` leaves them. Raises UsageError."""
    _text(given["src"], "src")
    try:
        return _render(action, given, destination, task_vars, verbatim)
    except AnsibleError as error:
        # Before 2.19 the message ends with the whole template, which may have been vaulted.
        cause = " ".join(str(error).partition(". String: ")[0].split())
    raise UsageError(f"cannot render {given['src']}: {cause}")


def _render(action: Any, given: dict[str, Any], destination: str, task_vars: dict[str, Any], verbatim: bool) -> str:
    loader, path = action._loader, action._find_needle("templates", given["src"])
    decrypted = loader.get_real_file(path)
    try:
        data = textfiles.read_bytes(decrypted)
    finally:
        loader.cleanup_tmp_file(decrypted)
    text = textfiles.decode(data, path)
    if not verbatim:
        # Jinja does this too, but Ansible does not show it a template that has no tags.
        text = text.replace("\r\n", "\n")
    elif data.startswith(codecs.BOM_UTF8) and not text.startswith("#jinja2:"):
        text = f"\ufeff{text}"
    roots = [*task_vars.get("ansible_search_path", []), loader.get_basedir(), os.path.dirname(path)]
    variables = task_vars.copy()
    variables.update(ansible_template.generate_ansible_template_vars(given["src"], path, destination))
    if "ansible_managed" in task_vars:
        variables["ansible_managed"] = task_vars["ansible_managed"]
    settings = {
        "searchpath": [folder for root in roots for folder in (os.path.join(root, "templates"), root)],
        "available_variables": variables,
    }
    overrides = {"trim_blocks": True, **Options.checked(Options.among(given))}
    if hasattr(ansible_template, "trust_as_template"):
        templar = action._templar.copy_with_new_env(**settings)
        text = templar.template(ansible_template.trust_as_template(text), escape_backslashes=False, overrides=overrides)
    else:
        templar = action._templar.copy_with_new_env(environment_class=ansible_template.AnsibleEnvironment, **settings)
        text = templar.do_template(text, preserve_trailing_newlines=True, escape_backslashes=False, overrides=overrides)
    return "" if text is None else str(plain(text))
