# SPDX-License-Identifier: Apache-2.0
"""Turn the options for one file into its request: check them, and render its template."""

from __future__ import annotations

import json
from typing import Any, Sequence

from ..module_utils.readyhook.errors import UsageError
from ..module_utils.readyhook.formats import table, values
from ..module_utils.readyhook.formats.rendered import DATA, Piece, Rendered
from ..module_utils.readyhook.rendering import entries
from ..module_utils.readyhook.rendering.options import Options
from . import originals, templating
from .action import converted
from .restart_facts import fact_name


def option_names(kind: str) -> set[str]:
    return entries.option_names(kind, templating.Options.ALL) - {"dry_run"}


class FileRequest:
    def __init__(self, action: Any, kind: str, task_vars: dict[str, Any], place: Sequence[object] = ()) -> None:
        """`place` leads from the task's arguments to this file's."""
        self._action, self._task, self._task_vars = action, action._task, task_vars
        self._kind, self._form, self._place = kind, table.load(kind), place
        # Only before 2.19.
        self._untemplated = getattr(self._task, "untemplated_args", None)

    def of(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Raises UsageError."""
        given = converted(arguments, Options, self._form.OPTIONS, templating.Options, others=option_names(self._kind))
        path = given.get("path", given.get("dest"))
        if not isinstance(path, str) or given.get("dest", path) != path:
            raise UsageError("path is required, once: it names the file on the host")
        shared, own = Options.among(given), self._form.OPTIONS.among(given)
        names = Options.of(shared).restarts
        # Checked here: by the time that the host had it, JSON would have turned a key such as `no` into "false".
        content = self._form(path, self._source(given, path), own)
        if content.secrets:
            shared["secrets"] = [*Options.of(shared).secrets, *content.secrets]
        return {
            "kind": self._kind,
            "path": path,
            "source": content.portable(),
            "options": shared,
            "own": own,
            "diff": bool(self._task.diff and not self._task.no_log),
            "warns": not self._task.no_log,
            "facts": {name: fact_name(self._task, name, given.get("state_dir")) for name in names},
        }

    def _source(self, given: dict[str, Any], path: str) -> Any:
        """The data or the text of the file, or None to remove it."""
        option = entries.source_option(self._kind, given)
        if not option:
            return None if option is None else {}
        if option == "src":
            return templating.render(self._action, given, path, self._task_vars, self._form)
        if option != "content":
            return self._data(option, given[option], path)
        content = given["content"]
        if isinstance(content, str) and content in self._action.rendered:
            content = self._action.rendered[content]
        elif template := originals.template_at(self._untemplated, (*self._place, option), self._task_vars):
            is_exact = templating.is_exact(self._form, given)
            content = templating.render_again(self._action._templar, template, content, is_exact=is_exact)
        if isinstance(content, templating.Src):
            return templating.render(self._action, {**given, "src": content.name}, path, self._task_vars, self._form)
        return content if isinstance(content, str) else self._text(content)

    def _text(self, value: object) -> str:
        """Of a `content` that is data."""
        if not isinstance(value, (dict, list)):
            return json.dumps(value) if isinstance(value, bool) and self._form.TAKES_LISTS else str(value)
        if self._form.IS_VARIABLES:
            raise UsageError("content is text; give a map as variables")
        # Before 2.19, Ansible turns templated text that looks like JSON into data. Plain files get `copy`'s bytes.
        original = self._original("content") if self._form.TAKES_LISTS else None
        text = json.dumps(value, ensure_ascii=not self._form.TAKES_DATA)
        return original or Rendered(text, [Piece(DATA, text, text, value)])

    def _data(self, option: str, value: Any, path: str) -> Any:
        if not isinstance(value, (dict, list) if self._form.TAKES_LISTS else dict):
            shapes = "a map or a list" if self._form.TAKES_LISTS else "a map"
            raise UsageError(f"{option} must be {shapes}; give text as content")
        for where, holder in self._form.text_holders(value):
            for step, entry in values.entries(holder):
                if isinstance(entry, (bool, list, dict)):
                    holder[step] = self._original(option, *where, step) or entry
        for where, variables in self._form.variable_maps(value):
            for key, entry in variables.items() if isinstance(variables, dict) else ():
                if isinstance(entry, float):
                    name = values.path((*where, str(key)))
                    raise UsageError(
                        f"cannot write {name} to {path}: Ansible reads a number like 1.10 as 1.1; quote it"
                    )
        return value

    def _original(self, *steps: object) -> str | None:
        return originals.text_at(self._untemplated, (*self._place, *steps), self._task_vars)
