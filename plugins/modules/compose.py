#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Bring a Compose project to its file, or take it down."""

from __future__ import annotations

DOCUMENTATION = r"""
module: compose
short_description: Bring a Compose project to its file, or take it down
version_added: 0.1.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.options.compose
description:
  - Compares the Docker engine with the project's files, so it needs no handler. Run it every time.
  - Recreates only the services whose definition, environment, mounted config or image has changed, and brings
    back a container that was stopped or removed.
  - A one-shot that exited 0 is not run again. One that fails is an error with the end of its log.
  - The engine is found as C(docker) finds it. Set E(DOCKER_HOST) with the C(environment) keyword.
  - A task that lasts says on standard error what it is waiting for, unless the variable C(readyhook_progress) is false.
requirements:
  - C(docker compose) or C(docker-compose) on the host
options:
  path:
    description:
      - The compose file on the host, a list of them, or a folder, which stands for the files that Compose would read
        there.
      - If the project's containers were made from more files than these, the task fails and names them.
    type: raw
    required: true
  state:
    description: V(down) stops and removes the project's containers and networks, even if its file has gone.
    type: str
    choices: [up, down]
    default: up
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details:
      - A file that an earlier task of this collection would have changed shows as the recreation that it would cause.
      - If the files or the engine are not there yet, it warns and reports a change.
  diff_mode:
    description: Returns what has changed when in diff mode.
    support: full
  async:
    description: Can be used with the C(async) keyword.
    support: full
seealso:
  - module: readyhook.deploy.compose_file
  - module: readyhook.deploy.wait
"""

EXAMPLES = r"""
- name: Bring the application to its files, and wait until it is healthy
  readyhook.deploy.compose:
    path: /srv/app/compose.yaml
    timeout: 2m

- name: Bring up two services of a project that has several files, with the newest images
  readyhook.deploy.compose:
    path: [/srv/shop/compose.yaml, /srv/shop/compose.prod.yaml]
    env_files: [/srv/shop/prod.env]
    services: [web, worker]
    pull: true

- name: Take it down and keep its data
  readyhook.deploy.compose:
    path: /srv/app/compose.yaml
    state: down
"""

RETURN = r"""
path:
  description: The absolute path of the first compose file, or of the folder.
  returned: unless an option is wrong
  type: str
steps:
  description: What became of each service, in order. After a failure, the steps that were begun.
  returned: unless an option is wrong
  type: list
  elements: dict
  contains:
    name:
      description: The service, or C(network NAME) or C(volume NAME).
      type: str
    outcome:
      description: V(unchanged), V(created), V(recreated), V(started), V(restarted), V(scaled) or V(removed).
      type: str
    reason:
      description: Why. It names variables and files, never their content.
      type: str
    containers:
      description:
        - The service's containers, each with its C(name) and its published C(ports).
        - A port has C(host_ip), C(published), C(target) and C(protocol).
      type: list
      elements: dict
    elapsed:
      description: The seconds from when work on it began until it was started, or as a one-shot had ended.
      type: float
rolled_back:
  description: Whether the task has failed, and the last good release is up again.
  returned: unless an option is wrong
  type: bool
report:
  description: Why it failed, in the form that M(readyhook.deploy.wait) returns.
  returned: when the engine is down, Compose or a one-shot fails, or the time is up
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import compose_task, entry_point

if __name__ == "__main__":
    entry_point.serve(AnsibleModule(**entry_point.SETTINGS), compose_task.run)
