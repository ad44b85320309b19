#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Carry out a due restart, or note that it has been carried out."""

from __future__ import annotations

DOCUMENTATION = r"""
module: restart
short_description: Restart a service whose files have changed, and go back if they break it
version_added: 0.1.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.options.restart
description:
  - Put it at the end of a role with O(watch), and the service is restarted whenever its files are not those that it
    last came up with, whichever task changed them. It needs no handler.
  - A file task with C(restarts) records on the host that a restart is due, and reports C(changed) until this module
    clears it. So a play that dies before its handlers restarts the service on its next run.
  - As a handler it restarts whenever it is notified, unless O(force=false).
  - Give one of O(unit), O(command) and O(state). O(ready) goes with each, and is written as the C(targets) of
    M(readyhook.deploy.wait).
  - Run it as the same user as the file task, since each user has a record of their own.
options:
  name:
    description: The name that the file tasks give in C(restarts); with O(watch), any.
    type: str
    required: true
  command:
    description:
      - Runs only if the restart is due, and must exit 0. It is text or a list of words, and has no shell.
      - A plain C(systemctl restart) or C(reload) is carried out as O(unit) would be.
    type: raw
  state:
    description:
      - V(done) clears the restart, after other handlers have carried it out.
      - It comes after the restart, so a C(file:) target with C(expect_text) is refused. It would match old lines too.
      - A change that arrived from elsewhere after the play's last file task keeps it due.
    type: str
    choices: [done]
attributes:
  check_mode:
    description: Can run in check mode.
    support: partial
    details:
      - It runs and clears nothing, and reports whether it would, and for which files. It sees what is on disk and what
        this collection's file tasks would write, but not what other modules would.
  diff_mode:
    description: Returns what has changed when in diff mode.
    support: none
  async:
    description: Can be used with the C(async) keyword.
    support: full
seealso:
  - module: readyhook.deploy.config_file
  - module: readyhook.deploy.env_file
"""

EXAMPLES = r"""
# At the end of any role.
- name: Reload nginx if its files have changed
  readyhook.deploy.restart:
    name: nginx
    unit: nginx
    reload: true
    watch: [/etc/nginx]
    validate: nginx -t
    ready: http://localhost/health
    rollback: true

# A handler on its own.
- name: Restart the API
  readyhook.deploy.restart:
    name: api
    unit: api
    ready: http://localhost:8080/health

- name: Restart etcd
  readyhook.deploy.restart:
    name: etcd
    command: snap restart etcd
    ready: etcd:http://localhost:2379

# Two handlers that listen to the same topic, in this order.
- name: Restart app
  ansible.builtin.service:
    name: app
    state: restarted

- name: Note that app has been restarted
  readyhook.deploy.restart:
    name: app
    state: done
"""

RETURN = r"""
restart_due:
  description: Whether the restart is still due.
  returned: unless an option is wrong
  type: bool
rolled_back:
  description: Whether the task has failed, and the service is up on the files that last worked.
  returned: unless an option is wrong
  type: bool
files:
  description: The watched and the rendered files that made the restart due.
  returned: success
  type: list
  elements: str
report:
  description: Why the service did not come up, in the form that M(readyhook.deploy.wait) returns.
  returned: if it did not
  type: dict
rc:
  description: The command's exit code.
  returned: if the command ran
  type: int
stdout:
  description: The first 1 MiB of the command's output, with secrets masked.
  returned: if the command ran
  type: str
stderr:
  description: The same of its error output.
  returned: if the command ran
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry_point, restart_task

if __name__ == "__main__":
    entry_point.serve(AnsibleModule(**entry_point.SETTINGS), restart_task.run)
