#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Write a CNI network config that runtimes can use."""

from __future__ import annotations

DOCUMENTATION = r"""
module: cni_config
short_description: Write a CNI network config that runtimes can use
version_added: 0.1.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.files
  - readyhook.deploy.options.render
  - readyhook.deploy.options.exact_format
description:
  - Checks the config against the CNI specification and the extension of O(path), and warns if runtimes would pick
    another file of that directory.
  - A file that already holds the same JSON is left alone.
options:
  config:
    description: The config as data. A list of plugins needs a O(path) that ends in C(.conflist).
    type: dict
"""

EXAMPLES = r"""
- name: Write the pod network
  readyhook.deploy.cni_config:
    path: /etc/cni/net.d/10-pods.conflist
    config:
      cniVersion: 1.0.0
      name: pods
      plugins:
        - type: bridge
          bridge: cni0
          ipam:
            type: host-local
            subnet: 10.22.0.0/16

- name: Remove the config that came before it
  readyhook.deploy.cni_config:
    path: /etc/cni/net.d/05-old.conf
    state: absent
"""

RETURN = r"""
path:
  description: The file, with C(~) and variables expanded.
  returned: success
  type: str
outcome:
  description:
    - V(unchanged), V(created), V(updated) or V(removed); or V(tidied) if the file was touched but means the same.
  returned: success
  type: str
changed_keys:
  description: The top-level keys that were added, changed or removed.
  returned: success
  type: list
  elements: str
restart_due:
  description:
    - Whether one of O(restarts) is due, from this run or an earlier one. Without O(restarts), whether the meaning
      changed.
  returned: success
  type: bool
backup_file:
  description: The copy of the old file, or null if none was made.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry_point, file_task

if __name__ == "__main__":
    entry_point.serve(AnsibleModule(**entry_point.SETTINGS), file_task.run)
