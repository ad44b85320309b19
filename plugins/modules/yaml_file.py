#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Write a YAML file, only if it would mean something else."""

from __future__ import annotations

DOCUMENTATION = r"""
module: yaml_file
short_description: Write a YAML file, only if it would mean something else
version_added: 0.2.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.files
  - readyhook.deploy.options.render
  - readyhook.deploy.options.nested_format
description:
  - Writes data so that every YAML parser reads it back exactly. Text from O(src) or O(content) must be valid.
  - A file is left alone if it means the same in both YAML 1.1 and 1.2, whatever its quoting or comments. The order of
    keys counts in text, but not in O(data).
options:
  data:
    description: The file as a map or a list.
    type: raw
"""

EXAMPLES = r"""
- name: Write the exporter's configuration
  readyhook.deploy.yaml_file:
    path: /etc/exporter/config.yml
    data:
      listen: "{{ exporter_address }}"
      modules: "{{ exporter_modules }}"
    restarts: exporter

- name: Change one setting of the package's file
  readyhook.deploy.yaml_file:
    path: /etc/prometheus/prometheus.yml
    merge: true
    data:
      global:
        scrape_interval: 30s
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
