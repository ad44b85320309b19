#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Write many files in one remote call."""

from __future__ import annotations

DOCUMENTATION = r"""
module: files
short_description: Write many files in one remote call
version_added: 0.2.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.files
  - readyhook.deploy.options.render
  - readyhook.deploy.options.list
  - readyhook.deploy.options.env_format
  - readyhook.deploy.options.compose_format
  - readyhook.deploy.options.nested_format
description:
  - Does for each file what its own module would, in the order of the list.
  - Every file is checked, staged and validated before the first is written, so bad input changes nothing. A validator
    therefore sees the other files as they were.
  - Each option but O(files) and O(prune) is a default, for the files whose kind takes it.
options:
  files:
    description: A map for each file, with its C(kind) and the options of that kind's module.
    type: list
    elements: dict
    required: true
  kind:
    description:
      - V(file) is as by M(readyhook.deploy.config_file), V(env) M(readyhook.deploy.env_file), V(compose)
        M(readyhook.deploy.compose_file), V(cni) M(readyhook.deploy.cni_config), V(yaml) M(readyhook.deploy.yaml_file),
        V(json) M(readyhook.deploy.json_file) and V(unit) M(readyhook.deploy.unit_file).
    type: str
    choices: [file, env, compose, cni, yaml, json, unit]
    default: file
  path:
    description: The file on the host. Each entry of O(files) has its own.
    type: path
    required: false
    aliases: [dest]
  variables:
    description: The content of an env file.
    type: dict
  definition:
    description: The content of a compose file.
    type: dict
  config:
    description: The content of a CNI config.
    type: dict
  data:
    description: The content of a YAML or JSON file, or of a unit.
    type: raw
"""

EXAMPLES = r"""
- name: Write the application's files
  readyhook.deploy.files:
    owner: app
    restarts: app
    files:
      - path: /etc/app/app.conf
        src: app.conf.j2
      - path: /etc/app/app.env
        kind: env
        variables:
          DB_PASSWORD: "{{ db_password }}"
      - path: /etc/app/logging.yml
        kind: yaml
        data: "{{ app_logging }}"
      - path: /etc/app/old.conf
        state: absent
  notify: Restart app
"""

RETURN = r"""
results:
  description:
    - What its own module would return for each file, in the order of O(files). That is C(path), C(changed), C(outcome),
      C(changed_keys), C(restart_due) and C(backup_file).
    - Those that were pruned follow.
    - If the host refuses a write, it has the files before that one.
  returned: success
  type: list
  elements: dict
restart_due:
  description: Whether that is so for any of the files.
  returned: always
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry_point, files_task

if __name__ == "__main__":
    entry_point.serve(AnsibleModule(**entry_point.SETTINGS), files_task.run)
