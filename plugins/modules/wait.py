#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Wait until services are really ready."""

from __future__ import annotations

DOCUMENTATION = r"""
module: wait
short_description: Wait until services are really ready, and name the cause if they are not
version_added: 0.1.0
author: The Readyhook authors (!UNKNOWN)
extends_documentation_fragment:
  - readyhook.deploy.options.wait
description:
  - Tries all targets at once, from the host, under one deadline, and returns the moment that they are ready.
  - On failure the message gives each target's reasons in the order that they were seen, with a hint where there is
    evidence for one.
  - The host needs only Python 3.8. A database login or a gRPC check also needs its driver there; if the host lacks it,
    use C(delegate_to).
  - Kubernetes targets need no client, kubectl or YAML library on the host. The controller lends it a parser, so
    kubeconfigs and manifests stay there.
  - An option that describes a target applies to every target that can use it. It can also be set on a single target.
  - A task that lasts says on standard error what it is waiting for, unless the variable C(readyhook_progress) is false.
options:
  targets:
    description:
      - What to wait for. Each entry is text, a map with C(target) and options of its own, or a map with C(host) and
        C(port).
      - Examples are C(db:5432), C(https://api/health), C(postgres://db), C(systemd:api?listening=8080), C(docker:web),
        C(k8s:deployment/web), C(file:PATH) and C(cmd:COMMAND). The collection's C(docs/reference/targets.md) has all.
      - Paths are those of the host.
    type: list
    elements: raw
    required: true
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details:
      - The tasks before it have started nothing, so it looks once, runs no C(cmd:) target, and does not fail for a
        target that is not ready.
  diff_mode:
    description: Returns what has changed when in diff mode.
    support: full
    details: A wait changes nothing.
  async:
    description: Can be used with the C(async) keyword.
    support: full
"""

EXAMPLES = r"""
- name: Wait for the Kubernetes API
  readyhook.deploy.wait:
    targets:
      - kube-api:http://c40:8080
    timeout: 2m

- name: Wait for everything in a manifest, and for the pods of another application
  readyhook.deploy.wait:
    targets:
      - k8s-file:/etc/kubernetes/addons/dns.yaml
      - k8s:pods?selector=app=web
    kubeconfig: /etc/kubernetes/admin.conf
    namespace: shop

- name: Wait for the database, the broker and the API together
  readyhook.deploy.wait:
    targets:
      - target: galera://monitor@db1
        password: "{{ monitor_password }}"
        min_cluster_size: 3
      - amqp://broker
      - target: https://api.internal/health
        expect_json:
          status: UP

- name: Wait until the restarted service listens
  readyhook.deploy.wait:
    targets:
      - systemd:api?listening=8080
    max_restarts: 2

- name: Wait until every OSD is up, and keep the counts
  readyhook.deploy.wait:
    targets:
      - cmd:ceph osd stat -f json
    expect: num_up_osds == num_osds and num_osds >= 3
    keep_reply: true
  register: osds

- name: Wait until the old etcd has let go of its port
  readyhook.deploy.wait:
    targets:
      - host: 127.0.0.1
        port: 4001
    gone: true
"""

RETURN = r"""
ready:
  description: Whether the wait was met.
  returned: unless an option is wrong
  type: bool
timed_out:
  description: Whether the deadline ended it.
  returned: unless an option is wrong
  type: bool
reason:
  description: One line on why it is not ready; empty if it is.
  returned: unless an option is wrong
  type: str
elapsed:
  description: The seconds that it took.
  returned: unless an option is wrong
  type: float
targets:
  description: The last that was seen of each target, in the order given.
  returned: unless an option is wrong
  type: list
  elements: dict
  contains:
    target:
      description: The target, with its secrets masked.
      type: str
    state:
      description: V(ready), V(waiting) or V(failed).
      type: str
    reason:
      description: What was last seen.
      type: str
    hint:
      description: A likely cause, or empty.
      type: str
    details:
      description: Further lines about the reason.
      type: list
      elements: str
    attempts:
      description: How often it was tried.
      type: int
    history:
      description: Each distinct C(reason), with the seconds C(elapsed) when it was first seen.
      type: list
      elements: dict
    elapsed:
      description: The seconds until it was ready or failed, or until the wait ended.
      type: float
    gone:
      description: Whether the wait was for it to go.
      type: bool
    reply:
      description: The JSON or text that made it ready, or null if it is not ready.
      returned: with O(keep_reply)
      type: raw
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry_point, wait_task

if __name__ == "__main__":
    entry_point.serve(AnsibleModule(**entry_point.SETTINGS), wait_task.run)
