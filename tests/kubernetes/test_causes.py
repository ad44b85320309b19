"""The root cause. Scheduling, claims and quotas are the real controllers' work; we speak for the kubelet."""

import time

import pytest

from readyhook.kubernetes.client.api import Api
from tests.kubernetes.space import (
    claim,
    conditions,
    definition,
    late_class,
    pod,
    service,
    thing,
    volume,
    workload,
    write_manifest,
)
from tests.support import programs
from tests.support.processes import eventually
from tests.waiting.looks import stuck

pytestmark = pytest.mark.slow

RUNNING = {"name": "main", "ready": False, "state": {"running": {"startedAt": "2020-01-01T00:00:00Z"}}}


def waiting(reason, message="", **status):
    state = {"waiting": {"reason": reason, "message": message}}
    return {"name": "main", "image": "example.test/app:1", "state": state, **status}


def with_claims(name, storage_class, replicas):
    templates = [claim("data", storage_class)]
    return workload(
        "StatefulSet", name, replicas=replicas, podManagementPolicy="Parallel", volumeClaimTemplates=templates
    )


def test_a_stack_with_one_claim_that_cannot_bind_leads_with_it_and_turns_ready_with_a_volume(space, tmp_path):
    storage, group = f"local-storage-{space.name}", f"{space.name}.rabbitmq.test"
    space.create(late_class(storage), volume(f"{space.name}-0", storage), definition("RabbitmqCluster", group))
    stack = [
        workload("StatefulSet", "galera", replicas=3, podManagementPolicy="Parallel"),
        *(workload("Deployment", name) for name in ("keystone", "memcached", "swift-proxy")),
        workload("Job", "swift-ring"),
        claim("backup", storage),
        service("glance"),
        thing("RabbitmqCluster", "rabbitmq", f"{group}/v1"),
        with_claims("glance", storage, 1),
    ]
    glance = space.create(*stack)
    first = space.pods(1, "glance")[0]
    space.patch(glance, spec={"replicas": 2})
    unscheduled = eventually(lambda: space.get(pod("glance-1")))
    space.run_pods(1, "memcached")
    for each in space.pods(3, "galera"):
        space.plane.report(each, phase="Running", containerStatuses=[RUNNING])
        message = "Readiness probe failed: wsrep_local_state_comment (Donor/Desynced) differs from Synced"
        space.event(each, "Unhealthy", message)
    space.plane.report(first, phase="Running", podIP="192.0.2.7", containerStatuses=[RUNNING])
    space.event(first, "Unhealthy", 'Readiness probe failed: Get "http://192.0.2.7:9292/healthcheck": EOF')
    for app, missing in ("swift-proxy", 'configmap "swift-ring-files"'), ("keystone", 'secret "glance-scripts"'):
        space.event(
            space.pods(1, app)[0], "FailedMount", f'MountVolume.SetUp failed for volume "v" : {missing} not found'
        )
    for each in space.pods(8):
        space.event(each, "FailedToRetrieveImagePullSecret", "Unable to retrieve some image pull secrets (regcred)")
    space.event(unscheduled, "FailedScheduling", "Precondition failed: UID in precondition: 1", uid="an-earlier-pod")
    space.shows("k8s:pod/glance-1", "no free volume")

    manifest = write_manifest(tmp_path / "stack.yaml", *stack)
    cause = f"pod/glance-1 cannot be scheduled: claim data-glance-1 is Pending, no free volume of class {storage}"
    for target in "k8s:workloads", manifest:
        flags = "--kubeconfig", space.plane.kubeconfig, "-n", space.name, "--quiet"
        causes = "data-glance-1 is", "Donor/Desynced", "swift-ring-files", "glance-scripts", "/healthcheck"
        # A busy machine needs longer to read all the evidence.
        for timeout in 2, 8, 30:
            done = programs.readyhook("wait", target, "--timeout", timeout, *flags)
            if all(each in done.stderr for each in causes):
                break
        lines = done.stderr.splitlines()
        assert done.returncode == 124
        assert len(lines) < 15
        assert lines[0].endswith(f" s: {cause}"), done.stderr
        for once in causes:
            assert done.stderr.count(once) == 1, done.stderr
        for noise in "pull secret", "precondition", "backup", "memcached":
            assert noise not in done.stderr
    report = space.check("k8s:statefulset/glance")
    assert (report.reason, report.details[0]) == ("0 of 2 replicas ready", cause)

    added = space.create(volume(f"{space.name}-1", storage))

    def scheduled():
        # The scheduler may look before the volume is in its cache, and would then not look again for minutes.
        space.patch(added, metadata={"annotations": {"touched": str(time.time())}})
        return space.get(unscheduled)["spec"].get("nodeName")

    eventually(lambda: time.sleep(0.5) or scheduled())
    space.run_pods(3, "galera")
    space.run_pods(2, "glance")
    space.patch(stack[-2], status={"conditions": conditions(AllReplicasReady=True)})
    with space.kubelet():
        assert space.wait("k8s:workloads", manifest)


def test_replicas_whose_claims_have_the_same_fault_share_a_line(space):
    space.create(late_class(space.name), with_claims("db", space.name, 2))
    line = "pod/db-0 and pod/db-1 cannot be scheduled: claims data-db-0 and data-db-1 are Pending, no free volume"
    assert len(space.shows("k8s:sts/db", line).details) == 1


@pytest.mark.parametrize("binds_late", [False, True])
def test_of_a_pods_two_claims_only_the_one_at_fault_is_blamed(space, binds_late):
    on_demand = {**late_class(f"{space.name}-csi"), "provisioner": "csi.example.test"}
    space.create(late_class(space.name), on_demand)
    space.create(claim("fine", f"{space.name}-csi"), claim("stuck", space.name if binds_late else ""))
    eventually(lambda: "WaitForFirstConsumer" in space.plane.kubectl("events", "-n", space.name, "--for=pvc/fine"))
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in ("fine", "stuck")]
    space.create(pod("db", volumes=volumes))
    assert len(space.shows("k8s:pod/db", "pod/db cannot be scheduled: claim stuck is Pending").details) == 1


def test_a_provisioner_that_does_nothing_is_named(space):
    space.create(thing("StorageClass", space.name, provisioner="csi.example.test"), with_claims("db", space.name, 1))
    space.shows("k8s:sts/db", "claim data-db-0 is Pending, csi.example.test has not provisioned a volume")


def test_too_little_cpu_is_said_once_for_all_pods_and_the_late_claim_is_not_blamed(space):
    greedy = {"container": {"resources": {"requests": {"cpu": "64"}}}}
    greedy["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    space.create(late_class(space.name), claim("data", space.name), workload("Deployment", "web", greedy, replicas=5))
    report = space.shows("k8s:deploy/web", "and 2 more cannot be scheduled")
    assert len(report.details) == 1
    assert "1 Insufficient cpu" in report.details[0]
    assert "preemption" not in report.details[0]


def test_a_taint_and_a_cluster_that_scales_up(space):
    space.plane.add_node(space.name, taints=[{"key": "dedicated", "value": "db", "effect": "NoSchedule"}])
    try:
        made = space.create(pod("one", nodeSelector={"kubernetes.io/hostname": space.name}))
        space.shows("k8s:pod/one", "untolerated taint")
        space.event(made, "TriggeredScaleUp", "pod triggered scale-up", "Normal")
        assert space.shows("k8s:pod/one", "the cluster is scaling up").state == "waiting"
    finally:
        space.delete(thing("Node", space.name))


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "Job"])
def test_a_quota_that_stops_pods_being_created(space, kind):
    quota = space.create(thing("ResourceQuota", "small", spec={"hard": {"pods": "0"}}))
    eventually(lambda: space.get(quota)["status"].get("used"))
    space.create(workload(kind, "web"))
    space.shows(f"k8s:{kind}/web", f"{kind.lower()}/web cannot create pods: exceeded quota: small")


def test_a_missing_config_map_stops_being_the_cause_once_it_is_there(space):
    space.create(pod("one"))
    (one,) = space.pods(1)
    space.plane.report(one, containerStatuses=[waiting("ContainerCreating")])
    space.event(one, "FailedMount", 'MountVolume.SetUp failed for volume "rings" : configmap "rings" not found')
    space.event(one, "FailedMount", "Unable to attach or mount volumes: timed out waiting for the condition")
    assert space.check("k8s:pod/one").details == ['pod/one cannot start: configmap "rings" not found']
    space.create(thing("ConfigMap", "rings"))
    assert space.check("k8s:pod/one").details == ["pod/one: container main is not running yet"]


CRASHED = {"restartCount": 4, "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}
DENIED = 'Failed to pull image "example.test/app:1": rpc error: code = Unknown desc = pull access denied'


@pytest.mark.parametrize(
    ("status", "events", "cause"),
    [
        (
            waiting("CreateContainerConfigError", 'secret "db" not found'),
            {},
            'cannot start container main: secret "db" not found',
        ),
        (waiting("ErrImagePull", "manifest unknown"), {}, "cannot pull image example.test/app:1: manifest unknown"),
        (
            waiting("ImagePullBackOff", 'Back-off pulling image "example.test/app:1"'),
            {"Failed": DENIED, "FailedToRetrieveImagePullSecret": "Unable to retrieve some image pull secrets"},
            "cannot pull image example.test/app:1: pull access denied; its image pull secret cannot be read",
        ),
        (
            waiting("CrashLoopBackOff", "back-off 40s restarting failed container", **CRASHED),
            {"BackOff": "Back-off restarting failed container", "Unhealthy": "Readiness probe failed: refused"},
            "cannot stay up: container main is in a crash loop, with exit code 137 (OOMKilled)",
        ),
        (
            {**RUNNING, **CRASHED},
            {},
            "cannot stay up: container main is in a crash loop, with exit code 137 (OOMKilled)",
        ),
        (
            RUNNING,
            {"Unhealthy": "Readiness probe failed: no quorum\n", "FailedMount": 'configmap "earlier" not found'},
            "cannot pass the readiness probe: no quorum",
        ),
        (
            waiting("ContainerCreating"),
            {"FailedCreatePodSandBox": "Failed to create pod sandbox: no CNI plugin"},
            "cannot start: Failed to create pod sandbox: no CNI plugin",
        ),
    ],
)
def test_what_a_kubelet_reports(space, status, events, cause):
    space.create(workload("StatefulSet", "db", replicas=2, podManagementPolicy="Parallel"))
    for each in space.pods(2):
        space.plane.report(each, containerStatuses=[status])
        for reason, message in events.items():
            space.event(each, reason, message)
    report = space.check("k8s:sts/db")
    assert (report.state, report.details) == ("waiting", [f"pod/db-0 and pod/db-1 {cause}"])


def test_an_init_container_is_looked_at(space):
    space.create(pod("one", initContainers=[{"name": "setup", "image": "example.test/setup:1"}]))
    crashing = waiting("CrashLoopBackOff", name="setup", lastState={"terminated": {"exitCode": 2}})
    space.plane.report(
        space.pods(1)[0], initContainerStatuses=[crashing], containerStatuses=[waiting("PodInitializing")]
    )
    assert "init container setup is in a crash loop, with exit code 2" in space.check("k8s:pod/one").details[0]


def test_probe_failures_that_differ_only_in_the_address_share_a_line(space):
    space.create(workload("Deployment", "web", replicas=2))
    for address, each in zip(["192.0.2.1", "192.0.2.12"], space.pods(2)):
        space.plane.report(each, phase="Running", podIP=address, containerStatuses=[RUNNING])
        space.event(each, "Unhealthy", f'Readiness probe failed: Get "http://{address}:80/up": EOF')
    (line,) = space.check("k8s:deploy/web").details
    assert line.endswith('cannot pass the readiness probe: Get "http://POD:80/up": EOF')


def test_output_is_withheld_from_a_user_who_may_not_read_the_secrets_to_mask_in_it(space, monkeypatch):
    # There is no kubelet to serve a log.
    monkeypatch.setattr(Api, "read", lambda *_: b"cannot open correct horse")
    uses_secret = {"container": {"envFrom": [{"secretRef": {"name": "keys"}}]}}
    space.create(thing("Secret", "keys", stringData={"LEDGER": "correct horse"}))
    space.create(*(pod(name, **uses_secret) for name in ("crashing", "failing", "refusing")))
    crashing, *probed = space.pods(3)
    space.plane.report(crashing, phase="Running", containerStatuses=[{**waiting("CrashLoopBackOff"), **CRASHED}])
    for each, output in zip(probed, ["no correct horse", "HTTP probe failed with statuscode: 503"]):
        space.plane.report(each, phase="Running", containerStatuses=[RUNNING])
        space.event(each, "Unhealthy", f"Readiness probe failed: {output}")
    assert "log: cannot open ***" in str(space.check("k8s:pods"))
    report = str(space.check("k8s:pods", **space.allow(("list watch", "pods events"))))
    assert "correct" not in report
    assert "statuscode: 503" in report
    assert "could not see pods/log: this user may not read the secrets to mask in them" in report


def test_events_of_an_earlier_pod_of_the_same_name_are_left_out(space):
    earlier = space.create(pod("one"))
    space.event(earlier, "FailedMount", 'secret "old" not found')
    space.event(earlier, "FailedMount", 'secret "older" not found', uid="", lastTimestamp="2020-01-01T00:00:00Z")
    space.delete(earlier)
    eventually(lambda: not space.get(earlier))
    space.create(pod("one"))
    space.pods(1)
    assert space.check("k8s:pod/one").details == ["pod/one: no report from the kubelet yet"]


def test_another_workloads_pods_are_not_blamed_although_the_selector_matches_them(space):
    space.create(workload("Deployment", "web"), workload("Job", "web"))
    for each in space.pods(2):
        if "job-name" in each["metadata"]["labels"]:
            space.plane.report(each, containerStatuses=[waiting("ErrImagePull", "denied")])
    assert "denied" in str(space.check("k8s:job/web"))
    assert "denied" not in str(space.check("k8s:deploy/web"))


def test_a_custom_resource_is_followed_to_the_claim_of_its_stateful_set(space):
    group = f"{space.name}.example.test"
    owner = space.create(late_class(space.name), definition("Broker", group), thing("Broker", "mq", f"{group}/v1"))
    servers = with_claims("mq", space.name, 1)
    reference = {"apiVersion": f"{group}/v1", "kind": "Broker", "name": "mq", "uid": owner["metadata"]["uid"]}
    servers["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
    space.create(servers)
    space.shows(f"k8s:broker.{group}/mq", "pod/mq-0 cannot be scheduled: claim data-mq-0 is Pending, no free volume")


@pytest.mark.parametrize(
    ("readable", "unseen"), [("deployments", "pods"), ("deployments pods", "events")], ids=["pods", "events"]
)
def test_without_the_right_to_read_evidence_the_wait_works_and_says_so(space, readable, unseen):
    space.create(workload("Deployment", "web"))
    space.pods(1)
    limited = space.allow(("list watch", readable))
    stuck("k8s:deploy/web", f"could not see {unseen}: this user may not list them", **{**space.options, **limited})
    space.run_pods(1)
    assert space.wait("k8s:deploy/web", **limited)


def test_workloads_can_be_awaited_without_the_right_to_read_pods(space):
    space.create(workload("Deployment", "web"))
    limited = space.allow(("list watch", "deployments statefulsets daemonsets jobs persistentvolumeclaims"))
    assert not space.shows("k8s:workloads", "could not see replicasets, replicationcontrollers and pods", **limited)
    space.run_pods(1)
    assert "could not see" in space.wait("k8s:workloads", **limited).targets[0].reason
