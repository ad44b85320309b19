# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `observe`."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..module_utils.readyhook import durations
from ..module_utils.readyhook.attempts.options import Options
from ..module_utils.readyhook.errors import UsageError
from ..module_utils.readyhook.observing.observation import Observation
from ..module_utils.readyhook.observing.options import ObserveOptions
from ..module_utils.readyhook.waiting.progress import one_line
from ..plugin_utils import shared_pause, targets
from ..plugin_utils.action import Action, converted

_NO_FORK = "every fork was taken; to observe all hosts, run with as many forks as there are hosts"


class ActionModule(Action):
    module = "observe"

    def prepare(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        for name in Options.among(arguments):
            raise UsageError(f"{name} is an option of a target: give that as a map with target and {name}")
        given = converted(arguments, ObserveOptions, others=["minutes", "targets"])
        return {"seconds": _seconds(given), "targets": targets.listed(given.get("targets") or [], "targets")}

    def send(self, prepared: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        result = self._observe(prepared, task_vars)
        # Ansible shows no message of a task that succeeds. Standard output belongs to the callback.
        if "events" in result and not (self._task.no_log or self._task.check_mode):
            first, *rest = map(str, result["msg"].splitlines())
            heading = one_line(f"observe: [{task_vars.get('inventory_hostname')}] {first}")
            Display().display("\n  ".join([heading, *rest]), stderr=True)
        return result

    def _observe(self, prepared: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        passed = 0.0 if self._task.check_mode else shared_pause.already_passed(self._task, task_vars)
        if passed and passed >= prepared["seconds"]:
            nothing = Observation(0.0, unseen=[f"this host: {_NO_FORK}"])
            return {"changed": False, "msg": f"not observed: {_NO_FORK}", **nothing.to_dict()}
        unseen = [f"the first {passed:.1f} s of the pause: {_NO_FORK}"] if passed else []
        return super().send({**prepared, "seconds": prepared["seconds"] - passed, "unseen": unseen}, task_vars)

    def reads_yaml(self, prepared: dict[str, Any]) -> bool:
        return targets.read_yaml(prepared["targets"])


def _seconds(given: dict[str, Any]) -> float:
    if "minutes" not in given:
        return ObserveOptions.of(ObserveOptions.among(given)).seconds
    if "seconds" in given:
        raise UsageError("give either seconds or minutes")
    if not str(given["minutes"]).strip().replace(".", "", 1).isdecimal():
        raise UsageError(f"minutes must be a number, not {given['minutes']!r}")
    return durations.seconds(f"{given['minutes']}m", "minutes")
