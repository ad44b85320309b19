# SPDX-License-Identifier: Apache-2.0
"""A file task is one remote operation, and its host needs only Python 3.8.

- Check mode writes and records nothing, and does not run `validate`.
- With `restarts`, the task is changed for as long as that restart is due, so its handler is never lost.
- The content is not in the result, the host's log or the output of `-vvv`. `--diff` masks secrets. Before ansible-core
  2.22 it shows a vaulted value under an innocent key, as `template` does; name that key in `secrets`.
- With `no_log` there is no diff and no warning, and a failure does not give its cause.
- A `validate` that is text runs as under `copy`: `%%` is `%`, and `~` and variables are expanded, but not in the script
  of `sh -c`. Unlike there, `%s` may appear several times and `%` alone, and `%%` then stays. A list of words is taken
  as it stands.

Ansible reads a playbook's YAML before any module sees it, so quote these:

| Typed | Arrives as | Then |
|---|---|---|
| `1.10` | 1.1 | a float among env variables or labels is refused |
| `yes`, `no`, `on`, `off` | a boolean | it is written `true` or `false` |
| `0123`, `22:22` | 83, 1342 | that number is written, and no module can tell |
| `2024-01-31 10:00:00` | a timestamp | it is refused |
| `mode: 644` | 01204 | it is refused |

Before ansible-core 2.19, templated text such as `True` or `["a"]` arrives as data. Among variables and labels, and in
`data`, it stays text if it comes from a plain reference such as `{{ app.debug }}`. End any other expression with
`| string`.
"""

from __future__ import annotations

import uuid
from typing import Any, ClassVar

from ansible.errors import AnsibleError
from ansible.template import Templar

from ..module_utils.readyhook.errors import Error
from ..module_utils.readyhook.formats import table
from . import originals, pending_files, templating
from .action import Action
from .file_request import FileRequest


class FileAction(Action):
    kind: ClassVar[str]
    # From 2.19 on: each `content` that we have rendered, by the word that stands for it among the task's arguments.
    # Ansible has no instance yet when it asks for the arguments, and a worker runs one task.
    rendered: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        # Ansible loads an action before it forks, and what is imported later is compiled anew for each task.
        for kind in [cls.kind] if hasattr(cls, "kind") else table.FORMATS:
            table.load(kind)

    @classmethod
    def finalize_task_arg(cls, name: str, value: Any, templar: Any, context: Any) -> Any:
        """From 2.19 on, Ansible lets us render `content` in its place, so that a lookup in it runs once."""
        variables = templar.available_variables
        if name == "content":
            value = cls._render(value, templar)
        elif name == "files" and isinstance(listed := originals.untemplated(value, (), variables), list):
            value = []
            for each in listed:
                entry = originals.untemplated(each, (), variables)
                has_content = isinstance(entry, dict) and "content" in entry
                value.append({**entry, "content": cls._render(entry["content"], templar)} if has_content else each)
        return super().finalize_task_arg(name, value, templar, context)

    @classmethod
    def _render(cls, content: Any, engine: Any) -> Any:
        template = originals.template_at(content, (), engine.available_variables)
        if not template:
            return content
        word = f"content-{uuid.uuid4()}"
        try:
            templar = Templar(loader=engine._loader, variables=engine.available_variables)
            cls.rendered[word] = templating.render_content(templar, template)
        except (AnsibleError, Error):
            return content  # Ansible has its own words for what is undefined, and its own way with `omit`
        return content if cls.rendered[word] is None else word

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        for each in result.get("results", [result]) if self._task.check_mode else ():
            if "outcome" in each:
                result["ansible_facts"] = {**result.get("ansible_facts", {}), **pending_files.fact(self._task, each)}
        # Without it, `changed_when: result.restart_due` would bury the cause under an error of its own.
        return {"restart_due": False, **result} if result.get("failed") else result

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        return FileRequest(self, self.kind, task_vars).of(arguments)

    def reads_yaml(self, prepared: dict[str, Any]) -> bool:
        return any(table.load(each["kind"]).IS_YAML for each in prepared.get("files", [prepared]))
