# SPDX-License-Identifier: Apache-2.0
"""The host's half of `wait`."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from . import speaking
from .readyhook.attempts.options import Options, WaitOptions
from .readyhook.waiting import api


def run(module: AnsibleModule, request: dict[str, Any]) -> dict[str, Any]:
    targets = [api.Target(entry["target"], Options.among(entry)) for entry in request["targets"]]
    whole = WaitOptions.of(WaitOptions.among(request))
    loop = api.prepare(targets, Options.among(request), whole, dry_run=module.check_mode)
    # The lent parser takes seconds over a large manifest, which must not use up the time for its objects.
    loop.reset_clock()
    with speaking.while_it_lasts(request, loop.snapshot, on_abandoned=loop.stop):
        report = loop.run()
    return {"msg": str(report), **report.to_dict(), "failed": not (report.ready or module.check_mode)}
