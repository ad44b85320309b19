# SPDX-License-Identifier: Apache-2.0
"""The host's half of `observe`."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .readyhook.attempts.options import Options
from .readyhook.observing import api
from .readyhook.observing.options import ObserveOptions
from .readyhook.waiting.api import Target


def run(module: AnsibleModule, request: dict[str, Any]) -> dict[str, Any]:
    targets = [Target(entry["target"], Options.among(entry)) for entry in request["targets"]]
    whole = ObserveOptions.of(ObserveOptions.among(request))
    observation = api.prepare(targets, {}, whole, dry_run=module.check_mode).run()
    observation.unseen += request["unseen"]
    said = "not observed in check mode, where nothing has been started" if module.check_mode else str(observation)
    return {"msg": said, **observation.to_dict()}
