#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Write a compose file, only if it would mean something else to Compose."""

from __future__ import annotations

DOCUMENTATION = r"""
module: compose_file
short_description: Write a compose file, only if it would mean something else to Compose
version_added: 0.1.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.files
  - readyhook.deploy.options.render
  - readyhook.deploy.options.compose_format
description:
  - Writes YAML that Compose reads back exactly, without the obsolete C(version) key. Text from O(src) or O(content)
    keeps its comments, anchors and tags.
  - A file that already means the same is left alone, whatever its key order, quoting or comments.
options:
  definition:
    description:
      - The file as data. Its strings are literal unless O(interpolate) is set.
      - Quote ports such as C("22:22"), which Ansible's YAML reads as a number. A float in C(environment) or C(labels)
        is refused.
    type: dict
"""

EXAMPLES = r"""
- name: Write the compose file from data
  readyhook.deploy.compose_file:
    path: /etc/app/compose.yaml
    definition:
      services:
        web:
          image: "nginx:{{ nginx_version }}"
          env_file: [app.env]
          ports: ["8080:80"]

- name: Write it from the role's template, if Compose accepts the result
  readyhook.deploy.compose_file:
    path: /etc/app/compose.yaml
    src: compose.yaml.j2
    validate: docker compose -f %s config --quiet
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
  description: The services that were added, changed or removed.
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
