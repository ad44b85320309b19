#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Pause, and say what the pause was waiting for."""

from __future__ import annotations

DOCUMENTATION = r"""
module: observe
short_description: Pause, and say what the pause was waiting for
version_added: 0.2.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.options.observe
description:
  - Put it in the place of M(ansible.builtin.pause). It takes the same time and changes nothing, but watches the host's
    TCP ports, Unix sockets, systemd units and containers, and prints the M(readyhook.deploy.wait) to paste.
  - Unless the task has C(no_log), its report is shown on standard error.
  - It connects to nothing that it discovers, and does not fail for what it sees.
  - The host needs only Python 3.8. Without root it reports what its user may see, and says what it could not.
options:
  minutes:
    description: How long to pause in minutes, instead of O(seconds).
    type: float
  targets:
    description:
      - Targets of M(readyhook.deploy.wait) to try from the start to the end. The result says when each became ready,
        whether it lapsed, and whether it was ready from the start.
      - Each entry is text, a map with C(target) and options of its own, or a map with C(host) and C(port).
    type: list
    elements: raw
notes:
  - Ansible runs a task on only as many hosts at once as it has forks. So that the play pauses once, hosts that get no
    fork in time are not observed, and their results say so.
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: The tasks before it have started nothing, so it checks its options and returns at once.
  diff_mode:
    description: Returns what has changed when in diff mode.
    support: full
    details: It changes nothing.
  async:
    description: Can be used with the C(async) keyword.
    support: full
seealso:
  - module: readyhook.deploy.wait
"""

EXAMPLES = r"""
- name: Pause for the API server, and see what for
  readyhook.deploy.observe:
    seconds: 45
  become: true

- name: Try out the wait that is to replace the pause
  readyhook.deploy.observe:
    seconds: 45
    targets:
      - systemd:kube-apiserver?listening=6443
      - target: https://127.0.0.1:6443/readyz
        ca_file: /etc/kubernetes/pki/ca.crt
"""

RETURN = r"""
elapsed:
  description: The seconds that it observed.
  returned: success
  type: float
events:
  description: What changed, in order.
  returned: success
  type: list
  elements: dict
  contains:
    elapsed:
      description: The seconds from the start.
      type: float
    target:
      description: What changed, such as C(systemd:api), C(docker:web) or C(127.0.0.1:8080).
      type: str
    reason:
      description: How it changed, such as C(is active).
      type: str
quiet_after:
  description: The seconds until the last change, or 0 if there was none.
  returned: success
  type: float
suggested:
  description: Targets for what came up during the pause or just before it, in the order that it did.
  returned: success
  type: list
  elements: str
suggested_gone:
  description: The same for a wait with C(gone).
  returned: success
  type: list
  elements: str
targets:
  description: What became of each of O(targets), in the order given.
  returned: success
  type: list
  elements: dict
  contains:
    target:
      description: The target, with its secrets masked.
      type: str
    state:
      description: V(ready), V(waiting) or V(failed), at the end.
      type: str
    reason:
      description: What was last seen.
      type: str
    ready_after:
      description: The seconds until it was first ready, or null.
      type: float
    ready_from_start:
      description: Whether it was ready at once, and so proves nothing.
      type: bool
    lapses:
      description: How often it ceased to be ready.
      type: int
    failed_after:
      description: The seconds until a wait for it would have failed, or null.
      type: float
    gone:
      description: Whether it was to go.
      type: bool
notes:
  description: What to know before you take a suggestion.
  returned: success
  type: list
  elements: str
unseen:
  description: What it could not see, each with the cause.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry_point, observe_task

if __name__ == "__main__":
    entry_point.serve(AnsibleModule(**entry_point.SETTINGS), observe_task.run)
