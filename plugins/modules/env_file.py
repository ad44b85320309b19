#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Write an env file from which its readers get exactly the values given."""

from __future__ import annotations

DOCUMENTATION = r"""
module: env_file
short_description: Write an env file from which its readers get exactly the values given
version_added: 0.1.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.files
  - readyhook.deploy.options.render
  - readyhook.deploy.options.env_format
description:
  - Quotes each value as its readers need. A value that they cannot all read back is refused, with its key and the
    reason.
  - A file that already gives those readers the same values is left alone, whatever its order, quoting or comments.
options:
  variables:
    description:
      - The variables. Booleans are written as C(true) and C(false), and null as nothing.
      - A float is refused, because Ansible has by then read C(1.10) as C(1.1). Quote it.
    type: dict
"""

EXAMPLES = r"""
- name: Write the application's environment
  readyhook.deploy.env_file:
    path: /etc/app/app.env
    variables:
      LOG_DIR: /var/log/app
      DB_PASSWORD: "{{ db_password }}"
    restarts: app
  notify: Restart app

- name: Change one variable in a package's defaults
  readyhook.deploy.env_file:
    path: /etc/default/etcd
    readers: [systemd, shell]
    merge: true
    variables:
      ETCD_NAME: "{{ inventory_hostname }}"
    unset: [ETCD_DEBUG]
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
  description: The variables that were added, changed or removed.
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
