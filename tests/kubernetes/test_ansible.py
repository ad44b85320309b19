"""The wait module and the add-ons playbook, over SSH to a host with no client, no YAML library and no packages."""

import base64
import json
import re
import shutil
import threading

import pytest

from tests.kubernetes.space import thing, workload
from tests.support import programs
from tests.support.ansible import run_playbook, run_tasks
from tests.support.kubernetes import ControlPlane
from tests.support.processes import eventually

pytestmark = pytest.mark.slow

DNS = """\
apiVersion: v1
kind: ServiceAccount
metadata: {name: dns, namespace: "{{ addon_namespace }}"}
---
apiVersion: v1
kind: Secret
metadata: {name: dns, namespace: "{{ addon_namespace }}"}
stringData: {password: correct-horse}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dns, namespace: "{{ addon_namespace }}"}
spec:
  replicas: {{ dns_replicas }}
  selector: {matchLabels: {app: dns}}
  template:
    metadata: {labels: {app: dns}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: dns
          image: example.test/dns:1
          readinessProbe: {tcpSocket: {port: 53}}
          resources: {requests: {cpu: 0.1}}
"""


@pytest.fixture
def hosts(ssh_hosts, tmp_path):
    return {"target": {**ssh_hosts["target"], "ansible_async_dir": str(tmp_path / "jobs")}}


def wait(name, *targets, keywords=None, **options):
    arguments = {key: str(value) for key, value in options.items()}
    return {"name": name, "readyhook.deploy.wait": {"targets": list(targets), **arguments}, **(keywords or {})}


def calls(run, task):
    """Count the modules that a task ran, by the log of -vvv."""
    return run.output.partition(f"TASK [{task}]")[2].partition("TASK [")[0].count("Using module file")


def unwrapped(text):
    """Return the text with whatever is encoded in it decoded, at any depth."""
    runs = (run[: len(run) // 4 * 4] for run in re.findall(r"[A-Za-z0-9+/]{40,}", text))
    return text + "".join(unwrapped(base64.b64decode(run).decode("latin-1")) for run in runs)


def test_a_playbook_waits_while_the_api_server_starts_and_kubectl_succeeds_the_first_time(tmp_path, hosts):
    manifest, began = tmp_path / "kube-dns.json", tmp_path / "began"
    manifest.write_text(json.dumps(workload("Deployment", "kube-dns")))
    with ControlPlane(tmp_path / "plane") as plane:
        plane.start_etcd()
        late = tmp_path / "plane/late.kubeconfig"

        def set_up():
            eventually(began.exists, 120)
            shutil.copy(plane.kubeconfig, late)
            plane.start_api()

        # The command shows when the wait is under way, which is when the cluster's set-up begins.
        tasks = [
            wait("api", f"cmd:touch {began}", "kube-api", f"kube-api:{plane.url}/", kubeconfig=late, in_order=True),
            {
                "name": "create",
                "command": {"argv": plane.kubectl_command("create", "-n", "kube-system", "-f", str(manifest))},
            },
        ]
        starter = threading.Thread(target=set_up)
        starter.start()
        try:
            run = run_tasks(tmp_path, tasks, hosts=hosts).succeeded()
        finally:
            starter.join()
    assert run["create"]["stdout"] == "deployment.apps/kube-dns created"
    assert run["api"]["targets"][1]["attempts"] > 1


def test_yaml_on_a_bare_host_takes_one_call_and_its_values_stay_there(space, tmp_path, hosts):
    leaf = space.plane.client_ca.issue_cert("admin", common_name="admin", organization_name="system:masters")
    certificate, key = (
        base64.b64encode(pem.bytes()).decode() for pem in (leaf.cert_chain_pems[0], leaf.private_key_pem)
    )
    config = space.plane.folder / f"{space.name}.kubeconfig"
    inline = f"client-certificate-data: {certificate}\n    client-key-data: {key}"
    config.write_text(space.plane.kubeconfig.read_text().replace("token: admin-token", inline), newline="\r\n")
    as_json = space.plane.folder / f"{space.name}.json"
    as_json.write_text(space.plane.kubectl("config", "view", "--raw", "--output=json"))
    folder = tmp_path / "manifests"
    folder.mkdir()
    (folder / "a.yaml").write_text("apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData: {p: correct-horse}")
    (folder / "b.yml").write_text("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n")
    (tmp_path / "broken").write_text("clusters:\n\t- correct-horse\n")
    space.create(thing("Secret", "a"), thing("ConfigMap", "b"), workload("Deployment", "web"))
    space.pods(1)
    here = {"kubeconfig": config, "namespace": space.name}
    tolerant, background = {"ignore_errors": True}, {"async": 60, "poll": 1}
    late = config.with_suffix(".late")
    tasks = [
        wait("plain", f"127.0.0.1:{space.plane.port}"),
        wait("json", "k8s:cm/b", kubeconfig=as_json, namespace=space.name),
        wait("yaml", "kube-api", f"k8s-file:{folder}", **here),
        wait("background", f"k8s-file:{folder}", **here, keywords=background),
        wait("unready", "k8s:deploy/web", **here, once=True, timeout=30, keywords=tolerant),
        wait("broken", "kube-api", kubeconfig=tmp_path / "broken", keywords=tolerant),
        wait("dry", f"k8s-file:{tmp_path}/unwritten.yaml", **here, keywords={"check_mode": True}),
        # A kubeconfig that appears during the task.
        wait("late", f"cmd:cp {config} {late}", "kube-api", kubeconfig=late, in_order=True, keywords=background),
    ]
    run = run_tasks(tmp_path, tasks, "-vvv", hosts=hosts).succeeded()
    assert [calls(run, task) for task in ("plain", "json", "yaml")] == [1, 1, 1]
    assert run["yaml"]["targets"][1]["reason"] == run["background"]["targets"][0]["reason"] == "2 of 2 objects ready"
    assert run["unready"]["status"] == "failed"
    assert "no report from the kubelet" in run["unready"]["msg"]
    assert (
        run["broken"]["msg"] == f"{tmp_path}/broken is not valid YAML at line 2: it is indented with a tab; use spaces"
    )
    assert run["late"]["ready"]
    assert "unwritten.yaml" in run["dry"]["reason"]
    everything = unwrapped(run.output + json.dumps(run.records))
    for secret in key[60:100], leaf.private_key_pem.bytes().decode().splitlines()[1], "correct-horse", "admin-token":
        assert secret not in everything


def test_the_addons_playbook_installs_then_changes_nothing_and_repairs_drift(space, tmp_path, hosts):
    (tmp_path / "dns.yaml.j2").write_text(DNS)
    variables = {
        "addons_manifests": ["dns.yaml.j2"],
        "addons_kubeconfig": str(space.plane.kubeconfig),
        "addons_directory": str(tmp_path / "addons"),
        "addons_kubectl": str(tmp_path / "kubectl"),
        "addon_namespace": space.name,
        "dns_replicas": 2,
    }
    # Over SSH, kubectl would keep its cache in the real home folder.
    (tmp_path / "kubectl").write_text(f'#!/bin/sh\nHOME={tmp_path} exec {programs.need("kubectl")} "$@"\n')
    (tmp_path / "kubectl").chmod(0o755)

    def play(*flags):
        name = "readyhook.deploy.kubernetes_addons"
        return run_playbook(tmp_path, name, "-e", json.dumps(variables), *flags, hosts=hosts).succeeded()

    dns = workload("Deployment", "dns")
    assert play("--check").changed == ["Render the manifest"]
    assert space.get(dns) is None
    with space.kubelet():
        assert play().changed == ["Render the manifest", "Apply the manifest"]
        assert space.get(dns)["status"]["readyReplicas"] == 2
        assert play().changed == []
        space.patch(dns, spec={"replicas": 1})
        assert play().changed == ["Apply the manifest"]
    assert space.get(dns)["status"]["readyReplicas"] == 2


def test_the_addons_playbook_says_which_variables_it_needs(tmp_path):
    run = run_playbook(tmp_path, "readyhook.deploy.kubernetes_addons")
    assert "addons_manifests must be a list" in run["Check the variables"]["msg"]
