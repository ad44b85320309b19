# SPDX-License-Identifier: Apache-2.0
"""The collection needs ansible-core 2.15 or later on the controller, and nothing on a host but Python 3.8 or later.

Ansible itself takes a host with Python 3.8 only up to ansible-core 2.19. To install from git, name the repository's URL
in `requirements.yml`, with `type: git` and a `version`.

- `become`, `delegate_to`, loops, `async`, `no_log` and vaulted values work as with the built-in modules, and so does
  Mitogen.
- Set variables such as `https_proxy`, `KUBECONFIG` or `DOCKER_HOST` with the task's `environment`.
- A task's options reach neither the host's log nor `-vvv`. Keep passwords in variables all the same, since ansible-core
  2.19 quotes the source lines around a task that fails.
"""

from __future__ import annotations

from typing import Any, ClassVar, Collection

from ansible.module_utils.parsing.convert_bool import BOOLEANS, boolean
from ansible.plugins.action import ActionBase

from ..module_utils import request
from ..module_utils.readyhook.errors import Error, UsageError, did_you_mean
from ..module_utils.readyhook.formats.yaml import parsers
from ..module_utils.readyhook.options import Table, flag
from .values import plain


class Action(ActionBase):  # type: ignore[misc]
    """Reads the task's options as Ansible would, and sends its module one request."""

    module: ClassVar[str]

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        """Return the module's request. An Error becomes the task's one-line failure."""
        raise NotImplementedError

    def reads_yaml(self, prepared: dict[str, Any]) -> bool:
        """Whether the host may need a parser, and so is lent ours."""
        return False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        # Not on the class, where ansible-core 2.15 overwrites them.
        self._supports_async = self._supports_check_mode = True
        result: dict[str, Any] = super().run(tmp, task_vars)
        try:
            prepared = self.prepare(plain(self._task.args), task_vars or {})
        except Error as error:
            result.update(failed=True, changed=False, msg=str(error))
        else:
            result.update(self.send(prepared, task_vars or {}))
        return _without_messages(result) if self._task.no_log else result

    def send(self, prepared: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        """Run the module on the request, and return its result."""
        arguments = {
            "request": request.encode(prepared),
            "yaml_parser": parsers.lend() if self.reads_yaml(prepared) else None,
        }
        detached = bool(self._task.async_val and not self._connection.has_native_async)
        try:
            reply: dict[str, Any] = self._execute_module(
                module_name=f"readyhook.deploy.{self.module}",
                module_args=arguments,
                task_vars=task_vars,
                wrap_async=detached,
            )
        finally:
            if not detached:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        return reply


def _without_messages(result: dict[str, Any]) -> dict[str, Any]:
    """From 2.19 on, Ansible prints the message of a failure in spite of `no_log`."""
    if not result.get("failed"):
        return result
    result.pop("exception", None)
    return {**result, "msg": "it failed, and no_log hides the cause"}


def converted(arguments: dict[str, Any], *tables: type[Table], others: Collection[str] = ()) -> dict[str, Any]:
    """The options that have a value, with "yes" and "a,b" read as Ansible reads them. Raises UsageError."""
    # Check mode stands for a dry run.
    known = {name: option for table in tables for name, option in table.ALL.items() if name != "dry_run"}
    given = {}
    for name, value in arguments.items():
        option = known.get(name)
        if not option and name not in others:
            raise UsageError(f"unknown option {name}{did_you_mean(str(name), [*known, *others])}")
        if option and option.convert is flag and str(value).lower().strip() in BOOLEANS:
            value = boolean(value)
        elif option and option.names and isinstance(value, str):
            value = [part.strip() for part in value.split(",")]
        if value is not None:
            given[name] = value
    return given
