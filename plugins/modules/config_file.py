#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Write any file safely, and remember the restart that it needs."""

from __future__ import annotations

DOCUMENTATION = r"""
module: config_file
short_description: Write any file safely, and remember the restart that it needs
version_added: 0.1.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.files
  - readyhook.deploy.options.render
description:
  - Writes a template or text in one remote operation. Any difference in its bytes is a change.
  - After a crash the host has the old file or the new one, and a restart that became due stays due.
"""

EXAMPLES = r"""
- name: Write the proxy's configuration
  readyhook.deploy.config_file:
    path: /etc/haproxy/haproxy.cfg
    src: haproxy.cfg.j2
    validate: haproxy -c -f %s
    backup: true
    restarts: haproxy
  notify: Reload haproxy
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
  description: Always empty, since the file's format is not known.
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
