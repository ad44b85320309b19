# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of `observe`."""

from __future__ import annotations

import json
from typing import Any, Iterator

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
        if result.get("suggested") or result.get("suggested_gone"):
            result["msg"] = "\n".join([result["msg"], "to paste in place of this task:", *self._waits(result)])
        # Ansible shows no message of a task that succeeds. Standard output belongs to the callback.
        if "events" in result and not (self._task.no_log or self._task.check_mode):
            first, *rest = map(str, result["msg"].splitlines())
            heading = one_line(f"observe: [{task_vars.get('inventory_hostname')}] {first}")
            Display().display("\n  ".join([heading, *rest]), stderr=True)
        return result

    def _waits(self, result: dict[str, Any]) -> Iterator[str]:
        """The lines of the tasks that wait for what was suggested, from the same host and as the same user."""
        for key, name in ("suggested_gone", "gone"), ("suggested", "ready"):
            if result[key]:
                yield from (f"- name: Wait until it is {name}", "  readyhook.deploy.wait:", "    targets:")
                yield from (f"      - {json.dumps(str(target))}" for target in result[key])
                yield from ["    gone: true"] if name == "gone" else []
                yield from ["  become: true"] if self._task.become else []
                yield from [f"  delegate_to: {json.dumps(self._task.delegate_to)}"] if self._task.delegate_to else []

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
