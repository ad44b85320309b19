# SPDX-License-Identifier: Apache-2.0
"""The controller's half of the file modules."""

from __future__ import annotations

from typing import Any, ClassVar

from ..module_utils.readyhook.formats import table
from . import pending_files
from .action import Action
from .file_request import FileRequest


class FileAction(Action):
    kind: ClassVar[str]
    _untemplated: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        # Ansible loads an action before it forks, and what is imported later is compiled anew for each task.
        for kind in [cls.kind] if hasattr(cls, "kind") else table.FORMATS:
            table.load(kind)

    @classmethod
    def finalize_task_arg(cls, name: str, value: Any, templar: Any, context: Any) -> Any:
        """From 2.19 on, this is the only sight of an argument before it is templated. A worker runs one at a time."""
        cls._untemplated[name] = value
        return super().finalize_task_arg(name, value, templar, context)

    @property
    def untemplated(self) -> Any:
        return getattr(self._task, "untemplated_args", None) or self._untemplated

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
