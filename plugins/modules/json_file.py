#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Write a JSON file, only if it would mean something else."""

from __future__ import annotations

DOCUMENTATION = r"""
module: json_file
short_description: Write a JSON file, only if it would mean something else
version_added: 0.2.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.files
  - readyhook.deploy.options.render
  - readyhook.deploy.options.nested_format
description:
  - Writes data as JSON. Text from O(src) or O(content) must be valid.
  - A file that already holds the same JSON is left alone, whatever its key order or layout.
options:
  data:
    description: The file as a map or a list.
    type: raw
"""

EXAMPLES = r"""
- name: Limit the size of Docker's logs, and keep its other settings
  readyhook.deploy.json_file:
    path: /etc/docker/daemon.json
    merge: true
    data:
      log-opts:
        max-size: 50m
    restarts: docker
  notify: Restart Docker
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
