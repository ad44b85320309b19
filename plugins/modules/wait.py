#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
"""Wait until services are really ready."""

from __future__ import annotations

DOCUMENTATION = r"""
module: wait
short_description: Wait until services are really ready, and name the cause if they are not
version_added: 0.1.0
author: The Readyhook authors (!UNKNOWN)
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
      - The kinds are C(HOST:PORT), C(tcp://), C(unix://), C(http://), C(https://), C(dns:NAME), C(file:PATH),
        C(cmd:COMMAND), C(kube-api), C(kube-api:URL), C(k8s:KIND/NAME), C(k8s:KIND?selector=LABELS), C(k8s:workloads),
        C(k8s-file:MANIFEST), C(etcd:URL), C(postgres://), C(mysql://), C(galera://), C(redis://), C(valkey://),
        C(memcached://), C(amqp://), C(rabbit://), C(mongodb://), C(kafka://), C(grpc://), C(docker:CONTAINER),
        C(podman:CONTAINER), C(compose:FILE), C(cni:DIR), C(mesos:URL), C(systemd:UNIT), C(systemd:UNIT?listening=PORT),
        C(process:NAME), C(process:/PIDFILE), C(interface:NAME) and C(interface:NAME?address=IP).
      - Paths are those of the host.
    type: list
    elements: raw
    required: true
  timeout:
    description: One deadline for all targets, in seconds or as C(90s) or C(5m). It is 300 s, or 5 s with O(once).
    type: raw
  once:
    description: Try each target a single time.
    type: bool
    default: false
  any:
    description: One ready target is enough.
    type: bool
    default: false
  in_order:
    description: Try each target only once those before it are ready.
    type: bool
    default: false
  gone:
    description: Wait for evidence of absence instead, such as a refused connection or no such object.
    type: bool
    default: false
  stable:
    description:
      - How long a target must stay ready. The clock starts again at each lapse.
      - Without it, a unit, container or pod that has no readiness signal of its own must have been up for a few
        seconds. V(0) turns that off.
    type: raw
  interval:
    description:
      - A fixed pause between attempts. By default it starts at 50 ms and grows to half a second.
      - For a command it grows from 0.1 s to 5 s, and a slow command rests for as long as it ran.
    type: raw
  name:
    description: What the report calls a target.
    type: str
  max_restarts:
    description:
      - A container, unit or pod that crashes more often than this during the wait has failed. By default there is no
        limit.
      - For C(systemd:), each restart by the unit's C(Restart=) during the wait counts.
    type: int
  expect_status:
    description: The HTTP statuses that count as ready, such as C(200), C(2xx) or C(200-399). By default C(2xx).
    type: raw
  expect_text:
    description:
      - A regular expression that the HTTP body, TCP greeting, file or command's output must match, or a list of
        alternatives.
      - For C(systemd:), C(docker:) and C(podman:), it is searched for in the log of the current run.
    type: raw
  expect_json:
    description: A map of dotted paths to the values that the same content must hold as JSON. A list gives alternatives.
    type: raw
  expect:
    description:
      - An expression that the JSON of an HTTP body, a file, a command's output or each Kubernetes object must meet,
        such as C(num_up_osds == num_osds and num_osds >= 3). Of a list, all must be met.
      - Its syntax is Python's, without braces. It has paths, comparisons, C(in), C(and), C(or), C(not), arithmetic,
        C(len), C(all), C(any) and generators, and C(self) is the whole document. A missing path means waiting.
    type: raw
  fail_if:
    description:
      - An expression like O(expect) that fails the task as soon as it is met. Of a list, one is enough. A missing path
        never meets it.
    type: raw
  keep_reply:
    description:
      - Return the JSON or text that made each target ready, as RV(targets[].reply).
      - Only the target's own credentials are masked in it, so use C(no_log) for a reply that holds other secrets.
    type: bool
    default: false
  headers:
    description: HTTP headers to send. They never follow a redirect to another server.
    type: dict
  method:
    description: The HTTP method, V(GET) or V(HEAD).
    type: str
    default: GET
  unix_socket:
    description: Send HTTP requests to this socket instead of the URL's host.
    type: path
  tls:
    description: Insist on TLS to a database, cache, broker or gRPC server. The other TLS options imply it.
    type: bool
    default: false
  ca_file:
    description: Trust the certificates of this PEM file instead of the system's.
    type: path
  insecure:
    description: Do not verify the server's certificate.
    type: bool
    default: false
  cert_file:
    description: A client certificate in PEM form.
    type: path
  key_file:
    description: The key of O(cert_file), if it is not in that file.
    type: path
  password:
    description: The password, for a URL that holds none.
    type: str
  password_env:
    description: The environment variable on the host that holds the password.
    type: str
  password_file:
    description: The file on the host that holds the password.
    type: path
  query:
    description:
      - For PostgreSQL and MySQL, one statement whose first value must be true. It is run read-only, and a table that
        is missing is waited for.
    type: str
  min_cluster_size:
    description: The least number of nodes in a Galera cluster.
    type: int
  kubeconfig:
    description: The kubeconfig on the host, which is waited for. By default it is found as kubectl finds it.
    type: path
  context:
    description: The kubeconfig's context.
    type: str
  namespace:
    description: The Kubernetes namespace, or V(*) for all. By default that of the kubeconfig's context.
    type: str
  field_selector:
    description: A field selector for Kubernetes objects.
    type: str
  min_count:
    description: For a selection of Kubernetes objects, that many ready ones are enough, and fewer are not.
    type: int
  condition:
    description:
      - The condition that Kubernetes objects must have instead of passing the test for their kind, such as V(Ready) or
        V(Degraded=False). With V(exists) they only need to be there.
    type: str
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
