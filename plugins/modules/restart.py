#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Carry out a due restart, or note that it has been carried out."""

from __future__ import annotations

DOCUMENTATION = r"""
module: restart
short_description: Bring a service to its files, and go back if they break it
version_added: 0.1.0
author: The Readyhook authors (!UNKNOWN)
description:
  - Put it at the end of a role with O(watch), and the service is restarted whenever its files are not those that it
    last came up with, whichever task changed them. It needs no handler.
  - A file task with C(restarts) records on the host that a restart is due, and reports C(changed) until this module
    clears it. So a play that dies before its handlers restarts the service on its next run.
  - As a handler it restarts whenever it is notified, unless O(force=false).
  - Run it as the same user as the file task, since each user has a record of their own.
options:
  name:
    description: The name that the file tasks give in C(restarts); with O(watch), any.
    type: str
    required: true
  unit:
    description:
      - A systemd unit to restart if the restart is due, or a list of them. The manager is reloaded first if their
        files have changed.
      - The restart is cleared once they have stayed up. Otherwise the task fails with the cause, and it stays due.
      - For a target or a one-shot, the services that are C(PartOf) it must stay up too.
    type: raw
  reload:
    description:
      - Reload O(unit) instead. It is still restarted if it is not running, cannot reload, or has another unit file,
        drop-in, C(EnvironmentFile), credential or socket than it came up with.
    type: bool
    default: false
  watch:
    description:
      - Files and folders of settings, of at most 10,000 files and 64 MiB. The restart is also due when their content is
        not what the service last came up with.
      - A unit that has started since their last change, and is up, is not restarted.
    type: list
    elements: path
  validate:
    description: A command, without C(%s), that must accept the files where they lie before the service is touched.
    type: raw
  rollback:
    description:
      - If O(validate) fails or the service does not come up, put back the watched and the rendered files as they last
        worked, and bring the service up on those. The task still fails, and says where the rejected files are kept.
    type: bool
    default: false
  force:
    description: Make the restart due now, for a cause that is no file. In a handler it is true by default.
    type: bool
  start:
    description:
      - Start a unit that is not running, even if nothing is due. A command is run if a target of O(ready) is not there.
    type: bool
    default: false
  ready:
    description:
      - What must be ready before the restart is cleared, as the C(targets) of M(readyhook.deploy.wait). It goes with
        O(unit), O(command) and O(state).
    type: list
    elements: raw
  timeout:
    description: One deadline for O(unit) and O(ready), in seconds or as C(90s) or C(5m). It is 300 s.
    type: raw
  stable:
    description: How long the unit and the targets must stay up. By default that is 3 s for a unit, and 0 for the rest.
    type: raw
  command:
    description:
      - Runs only if the restart is due, and must exit 0. It is text or a list of words, and has no shell.
      - A plain C(systemctl restart) or C(reload) is carried out as O(unit) would be.
    type: raw
  state:
    description:
      - V(done) clears the restart, after other handlers have carried it out.
      - A change that arrived from elsewhere after the play's last file task keeps it due.
    type: str
    choices: [done]
  state_dir:
    description: Where the host keeps due restarts, if the file tasks name a place.
    type: path
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: It runs and clears nothing, and reports whether it would, and for which files.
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
- name: Bring nginx to its files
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
  description: The command's output.
  returned: if the command ran
  type: str
stderr:
  description: The command's error output.
  returned: if the command ran
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry_point, restart_task

if __name__ == "__main__":
    entry_point.serve(AnsibleModule(**entry_point.SETTINGS), restart_task.run)
