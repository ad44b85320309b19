# SPDX-License-Identifier: Apache-2.0
"""Let the hosts of one task share one pause, as they do with Ansible's own.

A module runs on only as many hosts at once as there are forks. Each later group would pause anew, and would look at
its hosts long after they had settled.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import time
from typing import Any

from ansible import constants
from ansible.playbook.handler import Handler


def already_passed(task: Any, task_vars: dict[str, Any]) -> float:
    """The seconds since the task began on other hosts, if this one has had to wait for a fork. In doubt, 0."""
    forks, batch = task_vars.get("ansible_forks") or 0, task_vars.get("ansible_play_batch") or ()
    # Only then is it certain that every host had ended the task before when the first began this one.
    in_step = getattr(task.get_play(), "strategy", "") in ("linear", "ansible.builtin.linear", "mitogen_linear")
    repeats = task.loop is not None or task.loop_with or task.until or task.retries or isinstance(task, Handler)
    if not (in_step and 0 < forks < len(batch)) or repeats or task.async_val or task.throttle:
        return 0.0
    name = hashlib.sha256(json.dumps([task._uuid, sorted(batch)]).encode()).hexdigest()
    host, now = task_vars["inventory_hostname"], time.monotonic()
    # The folder is this run's own, and goes with it.
    with contextlib.suppress(OSError, ValueError), open(
        os.path.join(constants.DEFAULT_LOCAL_TMP, name), "a+b", 0
    ) as file:
        file.write(json.dumps([host, now]).encode() + b"\n")
        file.seek(0)
        starts = [json.loads(line) for line in file.read().splitlines()]
        hosts = [each for each, _ in starts]
        # A host that is there twice shows that the task has come round again.
        if len(set(hosts)) == len(hosts) and hosts.index(host) >= forks:
            return max(0.0, now - float(starts[0][1]))
    return 0.0
