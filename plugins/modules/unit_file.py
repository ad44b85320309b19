#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Write a systemd unit or drop-in, only if it would mean something else."""

from __future__ import annotations

DOCUMENTATION = r"""
module: unit_file
short_description: Write a systemd unit or drop-in, only if it would mean something else
version_added: 0.3.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.files
  - readyhook.deploy.options.render
  - readyhook.deploy.options.exact_format
description:
  - Reads the file as systemd does, so that comments and layout make no change.
  - A line that systemd would pass over is refused.
options:
  data:
    description:
      - A map of sections, each a map of settings. A list repeats its key.
      - C(Environment) may be a map, whose values arrive as they are. Other values are in systemd's syntax.
    type: dict
"""

EXAMPLES = r"""
- name: Give the service its environment
  readyhook.deploy.unit_file:
    path: /etc/systemd/system/app.service.d/environment.conf
    data:
      Service:
        Environment:
          DB_PASSWORD: "{{ db_password }}"
    restarts: app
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
  description: The settings, such as V(Service.ExecStart), that were added, changed or removed.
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
