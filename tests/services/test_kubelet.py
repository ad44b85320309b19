"""Pods on a real kubelet, and whether the statuses that other tests write are like its own."""

import base64
import concurrent.futures

import pytest

import readyhook
from tests.kubernetes import test_causes as written
from tests.kubernetes.space import Space, pod, service, thing, workload
from tests.support import node
from tests.support.kubernetes import RUNNING_POD
from tests.support.processes import eventually

pytestmark = pytest.mark.slow

SECRET = {"envFrom": [{"secretRef": {"name": "keys"}}]}


def container(script, **more):
    return {"image": node.IMAGE, "command": ["sh", "-c", script], **more}


@pytest.fixture(scope="module")
def space(cluster):
    """All of its pods start at once."""
    space = Space(cluster)
    lacking = {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "db", "key": "a"}}}]}
    space.create(
        thing("Secret", "keys", data={"LEDGER": base64.b64encode(b"correct horse").decode()}),
        pod("crashing", container=container("echo cannot open $LEDGER; exit 3", **SECRET)),
        pod(
            "stuck",
            container=container("sleep 600"),
            initContainers=[container("echo no db yet; sleep 600", name="setup")],
        ),
        pod("unpulled"),
        pod("unset", container=container("sleep 600", **lacking)),
        pod(
            "unmounted",
            container=container("sleep 600", volumeMounts=[{"name": "rings", "mountPath": "/r"}]),
            volumes=[{"name": "rings", "configMap": {"name": "rings"}}],
        ),
        pod(
            "unready",
            container=container(
                "sleep 600",
                readinessProbe={
                    "exec": {"command": ["sh", "-c", "echo no quorum for $LEDGER; exit 1"]},
                    "periodSeconds": 1,
                },
                **SECRET,
            ),
        ),
        workload("Deployment", "sound", {"container": container("sleep 600")}),
    )
    return space


@pytest.fixture(scope="module")
def no_logs(space):
    return space.allow(("list watch", "pods events statefulsets"))


def test_a_crash_is_reported_with_its_last_lines_and_without_its_secrets(space):
    assert "correct" not in str(space.shows("k8s:pod/crashing", "log: cannot open ***"))


def test_an_init_container_that_does_not_end_shows_its_last_lines(space):
    report = space.shows("k8s:pod/stuck", "log:")
    assert report.details == ["pod/stuck: init container setup is running, but not ready", "log: no db yet"]


def test_without_the_right_to_read_logs_the_rest_of_the_report_stays(space, no_logs):
    report = space.shows("k8s:pod/crashing", "could not see pods/log: this user may not read them", **no_logs)
    assert ("exit code 3" in report.details[0], len(report.details)) == (True, 2)


def test_nothing_in_front_of_a_crashing_pod_is_ready(cluster):
    def fails(kind, space):
        crashing = {"container": container("sleep 1.5; exit 3")}
        space.create(workload("Deployment" if kind == "Service" else kind, "app", crashing), service("app"))
        with pytest.raises(readyhook.NotReady, match="has crashed once"):
            space.wait(f"k8s:{kind}/app", max_restarts=0)

    kinds = ["StatefulSet", "DaemonSet", "Service"]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(fails, kinds, [Space(cluster) for _ in kinds]))


def test_without_the_right_to_list_pods_a_workload_must_still_stay_up(cluster):
    space = Space(cluster)
    limited = space.allow(("list watch", "deployments"))
    space.create(workload("Deployment", "app", {"container": container("sleep 600")}))
    assert "has not yet stayed up" in space.wait("k8s:deploy/app", **limited).targets[0].history[-2].reason


def paths(value, path=""):
    """Where it has values, and of which type."""
    if isinstance(value, dict):
        return {each for key in value for each in paths(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {each for entry in value for each in paths(entry, path)}
    return {(path, value if path.endswith("waiting.reason") else type(value))}


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("unset", written.waiting("CreateContainerConfigError"), 'cannot start container main: secret "db" not found'),
        ("unpulled", written.waiting("ImagePullBackOff"), "cannot pull image example.test/app:1: failed to pull"),
        ("unready", written.RUNNING, "cannot pass the readiness probe: no quorum for ***"),
        (
            "unmounted",
            {"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}},
            'configmap "rings" not found',
        ),
        ("crashing", {**written.RUNNING, **written.CRASHED, "state": {}}, "is in a crash loop, with exit code 3"),
    ],
)
def test_the_statuses_that_other_tests_write_are_like_the_kubelets(space, name, status, cause):
    eventually(lambda: paths(status) <= paths(space.get(pod(name))["status"].get("containerStatuses", [])), 90)
    space.shows(f"k8s:pod/{name}", cause)


def test_the_status_that_other_tests_write_for_a_ready_pod_is_like_the_kubelets(space):
    space.wait("k8s:deploy/sound")
    [real] = [each["status"] for each in space.plane.pods(space.name) if each["metadata"]["name"].startswith("sound")]
    assert paths(RUNNING_POD) <= paths(real)
    assert RUNNING_POD["phase"] == real["phase"]
