# SPDX-License-Identifier: Apache-2.0
"""An action whose module may last, and then shows its progress. The module's half is `speaking`."""

from __future__ import annotations

import os
import zlib
from typing import Any

from ansible import constants
from ansible.module_utils.parsing.convert_bool import boolean

from . import relay
from .action import Action
from .follower import Follower, Relay

_SWITCH = "readyhook_progress"
# An sshd lets ten logins be under way by default.
_LOGINS_AT_ONCE = 4


class LastingAction(Action):
    _follower: Follower | None = None

    def may_relay(self, prepared: dict[str, Any]) -> bool:
        """Whether the module's result is safe from one more session on its host."""
        return True

    def send(self, prepared: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # Ansible itself polls a job in the background, and says so.
        if self._task.async_val:
            return super().send(prepared, task_vars)
        if _SWITCH in task_vars and not boolean(self._templar.template(task_vars[_SWITCH]), strict=False):
            return super().send({**prepared, "progress": None}, task_vars)
        delegate = self._task.delegate_to
        reached = task_vars.get("ansible_delegated_vars", {}).get(delegate, {}) if delegate else task_vars
        # Behind Mitogen's own kind of jump host, the same address may be another machine.
        relayed = self.may_relay(prepared) and not self._task.no_log and not reached.get("mitogen_via")
        address = {"name": f"readyhook-{os.urandom(8).hex()}", "secret": os.urandom(16).hex()} if relayed else None
        host = f"{task_vars.get('inventory_hostname')}"
        label = f"{host} -> {delegate}" if delegate and delegate != host else host
        self._follower = Follower(label, lambda: self._relay(address) if address else None)
        # Mitogen runs a module without any command.
        if hasattr(self._connection, "get_chain"):
            self._follower.call_begins()
        with self._follower:
            return super().send({**prepared, "progress": address}, task_vars)

    def _low_level_execute_command(self, *arguments: Any, **settings: Any) -> Any:
        if self._follower:
            self._follower.call_begins()
        return super()._low_level_execute_command(*arguments, **settings)

    def _relay(self, address: dict[str, str]) -> Relay | None:
        shebang = getattr(self, "_used_interpreter", None) or ""
        command = relay.command(self._connection, shebang.lstrip("#!").strip())
        place = zlib.crc32(relay.destination(self._connection).encode())
        turns = [os.path.join(constants.DEFAULT_LOCAL_TMP, f"readyhook-{place}-{n}") for n in range(_LOGINS_AT_ONCE)]
        return Relay(command, relay.program(address), turns) if command else None
