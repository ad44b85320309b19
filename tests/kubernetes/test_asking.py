"""The user's own tests: expect, fail_if, min_count, all namespaces and max_restarts."""

import base64
import json

import pytest

import readyhook
from readyhook.kubernetes.client import cluster
from tests.kubernetes.space import Space, Steps, definition, pod, service, thing, workload, write_manifest
from tests.support import programs
from tests.waiting.looks import wait_through

pytestmark = pytest.mark.slow


def failure(space, *targets, **options):
    with pytest.raises(readyhook.NotReady) as caught:
        space.wait(*targets, **options)
    assert caught.value.report.failed, caught.value.report
    return caught.value.report.targets[0]


def test_expect_stands_in_for_the_kind_and_keeps_the_causes(space):
    space.create(workload("Deployment", "web", replicas=2))
    first, _ = space.pods(2)
    options = {"expect": "status.readyReplicas >= 1", **space.options}
    report = space.shows("k8s:deploy/web", "it has no status.readyReplicas", **options)
    assert "no report from the kubelet yet" in str(report)
    report = wait_through("k8s:deploy/web", "it has no", lambda: space.plane.report(first), **options)
    assert report.reason == "status.readyReplicas is 1"
    assert not space.check("k8s:deploy/web")
    assert not space.check("k8s:deploy/web?condition=Available", **options)


def test_expect_sees_the_whole_object_beside_a_target_that_does_not(space):
    made = workload("Deployment", "web", replicas=0)
    made["metadata"]["annotations"] = {"example.test/owner": "ops"}
    space.create(made, thing("ConfigMap", "settings", data={"mode": "fast"}))
    tests = [
        'kind == "Deployment" and apiVersion == "apps/v1"',
        'metadata.annotations["example.test/owner"] == "ops"',
        'spec.template.spec.containers[0].image == "example.test/app:1"',
    ]
    settings = readyhook.target("k8s:cm/settings", expect='data.mode == "fast"', keep_reply=True)
    report = space.wait("k8s:deploy/web", "k8s:cm/settings", readyhook.target("k8s:deploy/web", expect=tests), settings)
    assert report.targets[3].reply["data"] == {"mode": "fast"}
    assert [
        each["kind"] for each in space.check("k8s:cm", field_selector="metadata.name=settings", keep_reply=True).reply
    ] == ["ConfigMap"]


def test_a_status_from_before_the_latest_change_meets_neither_expect_nor_fail_if(space):
    group = f"{space.name}.example.test"
    made = space.create(definition("Backup", group), thing("Backup", "one", f"{group}/v1", spec={"try": 1}))
    target = f"k8s:backup.{group}/one"
    options = {"expect": 'status.phase == "Saved"', "fail_if": 'status.phase == "Broken"'}
    space.patch(made, status={"phase": "Broken", "observedGeneration": 1})
    assert failure(space, target, **options).reason == 'fail_if is met: status.phase is "Broken"'
    assert "fail_if is met" in failure(space, target, gone=True, fail_if=options["fail_if"]).reason
    space.patch(made, spec={"try": 2})
    for each in target, f"{target}?condition=exists":
        assert space.check(each, **options)[1:3] == ("waiting", "its controller has not seen the latest change")

    done = [{"type": "Done", "status": "True", "observedGeneration": 1}]
    space.patch(made, status={"phase": "Saved", "observedGeneration": 2, "conditions": done})
    assert space.check(target, **options).ready
    report = space.check(target, expect='any(c.type == "Done" and c.status == "True" for c in status.conditions)')
    assert report.reason == "these conditions are from before the latest change: Done"
    assert space.check(target).hint.endswith('expect: status.phase == "Saved"')


def test_fail_if_alone_leaves_the_test_for_the_kind_and_watches_what_is_ready(space, tmp_path):
    settings = thing("ConfigMap", "settings")
    space.create(settings, pod("slow"))
    spoil = Steps({"pod/slow": lambda: space.patch(settings, data={"state": "bad"})})
    manifest = write_manifest(tmp_path / "m.yaml", settings, pod("slow"))
    report = failure(space, manifest, fail_if='data.state == "bad"', on_change=spoil)
    assert report.reason == 'configmap/settings: fail_if is met: data.state is "bad"'


@pytest.mark.parametrize(
    ("options", "state"),
    [
        ({"expect": "len(data.greeting) > 0", "keep_reply": True}, "ready"),
        ({"expect": 'data.greeting == "x"'}, "waiting"),
        ({"expect": "data.greeting > 1"}, "waiting"),
        ({"expect": "data[data.greeting]"}, "waiting"),
        ({"expect": 'all(data[key] == "x" for key in data)'}, "waiting"),
        ({"expect": 'metadata.annotations.copy == "x"'}, "waiting"),
        ({"fail_if": 'data.greeting != "x"'}, "failed"),
    ],
)
def test_the_values_of_a_secret_never_show(space, options, state):
    value = base64.b64encode(b"hunter2hunter2").decode()
    secret = thing("Secret", "one", data={"greeting": value})
    secret["metadata"]["annotations"] = {"copy": value}
    space.create(secret)
    for target in "k8s:secret/one", "k8s:secrets":
        report = space.check(target, **options)
        assert report.state == state
        assert value not in f"{report} {report.to_dict()}"


def test_min_count_needs_that_many_and_no_more(space):
    assert not space.check("k8s:pods", min_count=1)
    space.create(*(pod(name, {"app": name}, restartPolicy="Never") for name in "abc"))
    first, second, third = space.pods(3)
    space.plane.report(first)
    space.plane.report(third, phase="Failed")
    assert space.check("k8s:pods?selector=app=a&min_count=2").reason == "1 of 1 objects ready; 2 needed"
    report = wait_through("k8s:pods", "1 of 3", lambda: space.plane.report(second), min_count=2, **space.options)
    assert report.reason == "2 of 3 objects ready; 2 needed"
    assert space.check("k8s:pods", min_count=2, fail_if='status.phase == "Failed"').state == "failed"


def test_all_namespaces_keep_objects_of_one_name_apart(space, tmp_path):
    other, name = Space(space.plane), space.name
    for each in space, other:
        each.create(pod(name, {"app": name}))
    other.run_pods(1)
    space.pods(1)
    target, everywhere = f"k8s:pods?selector=app={name}", {**space.options, "namespace": "*"}
    assert space.check(f"k8s:pod/{name}", namespace="*").reason == f"in {name}: Pending"
    assert space.check("k8s:pod/absent", namespace="*").reason == "not found in any namespace"
    assert space.check(f"k8s:workloads?selector=app={name}", namespace="*", min_count=1).ready
    report = wait_through(target, f"pod/{name} in {name}: no report", lambda: space.run_pods(1), **everywhere)
    assert report.reason == "2 of 2 objects ready"
    manifest = write_manifest(tmp_path / "m.yaml", thing("ServiceAccount", "default"))
    assert space.wait(manifest, "k8s:node/worker", **everywhere)
    other.delete(pod(name))
    wait_through(target, f"pod/{name} in {name}", lambda: space.delete(pod(name)), gone=True, **everywhere)
    assert "forbidden" in str(space.check(target, namespace="*", **space.allow(("list", "pods"))))


def crash(space, target, count):
    state = {"waiting": {"reason": "CrashLoopBackOff"}}
    status = {"name": "main", "restartCount": count, "state": state, "lastState": {"terminated": {"exitCode": count}}}
    space.plane.report(target, phase="Running", containerStatuses=[status])


@pytest.fixture
def _lagging_evidence(monkeypatch):
    """What is read only for the causes stays as it was first seen, like a watch that is behind."""
    monkeypatch.setattr(cluster, "_EVIDENCE_WATCHES", 0)
    monkeypatch.setattr(cluster, "_EVIDENCE", 600)


@pytest.mark.usefixtures("_lagging_evidence")
def test_the_causes_of_a_failure_are_no_older_than_the_failure(space):
    space.create(workload("Deployment", "web"))
    (only,) = space.pods(1)
    crash(space, only, 5)

    def spoil(_report):
        crash(space, only, 6)
        space.patch(workload("Deployment", "web"), metadata={"labels": {"state": "bad"}})

    report = failure(space, "k8s:deploy/web", fail_if='metadata.labels.state == "bad"', on_change=spoil)
    assert "crash loop, with exit code 6" in str(report)


@pytest.mark.usefixtures("_lagging_evidence")
@pytest.mark.parametrize("target", ["k8s:pods", "k8s:workloads?namespace=*&selector=app=crasher", "k8s:services"])
def test_only_restarts_during_the_wait_count(space, target):
    made = space.create(service("crasher"), workload("Deployment", "crasher"))
    (only,) = space.pods(1)
    crash(space, only, 5)
    steps = Steps({"exit code 5": lambda: crash(space, only, 6), "exit code 6": lambda: crash(space, only, 7)})
    report = failure(space, target, max_restarts=1, on_change=steps)
    assert "has crashed 2 times during the wait, and max_restarts is 1" in report.reason
    assert "crash loop, with exit code 7" in str(report)
    space.delete(made)


def test_a_pod_that_an_operator_makes_during_the_wait_starts_from_no_restarts(space):
    group = f"{space.name}.example.test"
    made = space.create(definition("Broker", group), thing("Broker", "one", f"{group}/v1"))
    space.patch(made, status={"phase": "Pending"})
    child = workload("StatefulSet", "one")
    owner = {"apiVersion": f"{group}/v1", "kind": "Broker", "name": "one", "uid": made["metadata"]["uid"]}
    child["metadata"]["ownerReferences"] = [owner]

    def start():
        space.create(child)
        crash(space, space.pods(1)[0], 1)

    report = failure(space, f"k8s:broker.{group}/one", max_restarts=0, on_change=Steps({"Pending": start}))
    assert report.reason.startswith("pod/one-0 has crashed once")


def test_the_command_line(space):
    space.create(thing("ConfigMap", "one", labels={"app": space.name}, data={"n": "1"}))
    flags = "--kubeconfig", space.plane.kubeconfig, "-n", "*", "--min-count", 1, "--max-restarts", 0, "--keep-reply"
    target = f"k8s:cm?selector=app={space.name}"
    done = programs.readyhook("wait", target, *flags, "--expect", 'data.n == "1"', "--format", "json", "-t", 30)
    assert json.loads(done.stdout)["targets"][0]["reply"][0]["data"] == {"n": "1"}
