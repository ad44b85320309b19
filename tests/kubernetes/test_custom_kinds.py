"""The ways in which operators write a status."""

import json
import time

import pytest

import readyhook
from readyhook.kubernetes.resources import WORKLOAD_GENERATION, Item, Resource
from readyhook.kubernetes.status import readiness
from readyhook.kubernetes.status.custom import staleness
from tests.kubernetes.space import conditions, definition, thing

READY = conditions(Ready=True)


def judged(status, kind="Widget.example.test", annotations=None, **spec):
    name, _, group = kind.partition(".")
    metadata = {"generation": 2, "namespace": "shop", "annotations": annotations}
    return readiness.judge(
        Item(Resource(group, "v1", "", name), {"metadata": metadata, "spec": spec, "status": status})
    )


def entry(name, status=True, reason="", minute=None):
    time = {} if minute is None else {"lastTransitionTime": f"2030-01-01T00:{minute:02}:00Z"}
    return {"type": name, "status": str(status), "reason": reason, **time}


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ({"conditions": conditions(Ready=True, Available=False)}, "waiting"),
        ({"conditions": conditions(Ready=True, Reconciling=True)}, "waiting"),
        ({"conditions": conditions(Ready=False, Stalled=True)}, "waiting"),
        ({"conditions": conditions(Ready=True), "observedGeneration": "1"}, "waiting"),
        ({"conditions": conditions(DatabaseReady=True, ApiReady="Unknown")}, "waiting"),
        ({"conditions": conditions(AllReplicasReady=True, ReconcileSuccess=False)}, "waiting"),
        ({"conditions": conditions(Available=True, Degraded=True)}, "waiting"),
        ({"conditions": conditions(Available=True, Progressing=False)}, "ready"),
        ({"conditions": conditions(Accepted=True, Programmed=False)}, "waiting"),
        ({"conditions": conditions(NotReady=True)}, "waiting"),
        ({"conditions": conditions(Synced=True)}, "waiting"),
        ({"parents": [{"conditions": conditions(Accepted=True, ResolvedRefs=True)}]}, "ready"),
        ({"parents": [{"conditions": conditions(Accepted=True, ResolvedRefs=False)}]}, "waiting"),
        ({"ancestors": [{"conditions": conditions(Accepted=each)} for each in (True, False)]}, "waiting"),
        ({"parents": []}, "waiting"),
        ({"phase": "Running"}, "ready"),
        ({"phase": "Failed"}, "waiting"),
        ({"ready": False, "phase": "Running"}, "waiting"),
        ({"observedGeneration": 2}, "waiting"),
        ({"conditions": conditions(Ready=True, LastBackupSucceeded=False, BackupFailed=True)}, "ready"),
        ({"conditions": conditions(Ready=True, Active=False), "phase": "Serving"}, "ready"),
        ({"conditions": [entry("Ready", reason="NoErrors")]}, "ready"),
        ({"conditions": [entry("Ready", reason="Progressing")]}, "waiting"),
        ({"conditions": [entry("Ready", reason="RollingUpdateComplete")]}, "ready"),
        ({"lifecycleState": "STABLE"}, "ready"),
        ({"conditions": [entry("Available"), entry("Progressing", reason="NewReplicaSetAvailable")]}, "ready"),
        ({"conditions": conditions(FolderSynchronized=True, SpecError=False)}, "ready"),
        ({"conditions": conditions(Valid=True, Attached="Unknown")}, "waiting"),
        ({"conditions": conditions(Valid=True), "phase": "Sleeping"}, "waiting"),
        ({"ingress": [{"conditions": conditions(Admitted=True)}]}, "ready"),
        ({"state": "WidgetRunning"}, "ready"),
        ({"state": "DisksReady"}, "waiting"),
        ({"state": "NOT_READY"}, "waiting"),
        ({"status": "Succeeded"}, "ready"),
        ({"readyToUse": True}, "ready"),
        ({"certificateStatus": "Active"}, "ready"),
        ({"operationalStatus": "OK", "provisioning": {"state": "inspecting"}}, "waiting"),
        ({"phase": "Running", "phaseChanges": [{"phase": "Pending", "time": "2030"}]}, "ready"),
        ({"phase": "Running", "history": [{"state": "Failed", "version": "1"}]}, "ready"),
    ],
)
def test_a_status(status, state):
    assert judged(status).state == state


@pytest.mark.parametrize(
    ("beside", "reason"),
    [
        ({"phase": "Failed", "message": "no disk"}, "its phase is Failed: no disk"),
        ({"state": "ConfigError"}, "its state is ConfigError"),
        ({"phase": "Upgrading"}, "its phase is Upgrading"),
        ({"health": "red"}, "its health is red"),
        ({"reason": "InstallFailed"}, "its status says: InstallFailed"),
        ({"ready": False}, "status.ready is false"),
        ({"members": [{"name": "a", "state": "ok"}, {"name": "b", "state": "error"}]}, "its members[1].state is error"),
        ({"listeners": [{"name": "tls", "conditions": conditions(Accepted=False)}]}, "listener tls: Accepted is False"),
        ({"conditions": conditions(Ready=True, Synced=False)}, "Synced is False"),
        ({"conditions": conditions(Ready=True, Reconciled=False)}, "Reconciled is False"),
        ({"conditions": conditions(Completed=True, Failed=True)}, "Failed is True"),
        ({"conditions": [entry("Complete", reason="JobFailed")]}, "Complete is True: JobFailed"),
        ({"conditions": [*READY, entry("Progressing", False, "Aborted")]}, "Progressing is False: Aborted"),
        ({"conditions": conditions(NodeReady=True, APIServerAvailable=False)}, "APIServerAvailable is False"),
    ],
)
def test_what_is_wrong_outweighs_a_condition_that_looks_good(beside, reason):
    assert judged({"conditions": READY, **beside})[:2] == ("waiting", reason)


@pytest.mark.parametrize(
    ("entries", "state"),
    [
        ([entry("Ready", False), entry("Ready")], "ready"),
        ([entry("Ready"), entry("Ready", False)], "waiting"),
        ([entry("Ready", minute=2), entry("Ready", False, minute=1)], "ready"),
        ([entry("Ready", False, minute=2), entry("Ready", minute=1)], "waiting"),
        ([entry("PartiallyReady"), entry("Ready")], "ready"),
        ([entry("Ready"), entry("PartiallyReady")], "waiting"),
        ([entry("PartiallyReady")], "waiting"),
        ([entry("ready"), entry("error"), entry("ready")], "ready"),
        ([entry("initializing"), entry("ready"), entry("initializing")], "waiting"),
        ([entry("Failed", minute=1), entry("Ready", minute=2)], "ready"),
        ([entry("Failed", minute=1), entry("Completed", minute=2)], "waiting"),
        ([entry("Degraded", minute=1), entry("Ready", minute=2)], "waiting"),
    ],
)
def test_in_a_history_the_newest_decides(entries, state):
    assert judged({"conditions": entries}).state == state


@pytest.mark.parametrize(
    ("parents", "reason"),
    [
        ([{"name": "edge", "sectionName": "https"}], "Accepted is True"),
        ([{"name": "edge", "namespace": "shop", "sectionName": "http"}], "Accepted is False"),
        ([{"name": "edge", "sectionName": "https"}, {"name": "new"}], "its parent new has not reported on it"),
    ],
)
def test_a_route_goes_by_the_parents_that_it_has_now(parents, reason):
    entries = [
        {"parentRef": {"kind": "Gateway", "name": name, "sectionName": section}, "conditions": conditions(Accepted=ok)}
        for name, section, ok in [("old", "https", False), ("edge", "http", False), ("edge", "https", True)]
    ]
    assert judged({"parents": entries}, parentRefs=parents).reason == reason


@pytest.mark.parametrize("kind", ["Workflow.argoproj.io", "EtcdBackup.example.test", "TrainingJob.example.test"])
def test_running_is_not_ready_for_what_runs_to_an_end(kind):
    assert judged({"phase": "Running"}, kind).state == "waiting"
    assert judged({"phase": "Failed", "conditions": conditions(Completed=True)}, kind).state == "waiting"
    assert judged({"phase": "Succeeded", "steps": [{"name": "a", "phase": "Failed"}]}, kind).state == "ready"


@pytest.mark.parametrize(
    ("counts", "spec", "reason"),
    [
        ((3, 3, 3), {"replicas": 3}, "Available is True"),
        ((3, 2, 3), {"replicas": 3}, "2 of 3 replicas ready"),
        ((3, 3, 1), {"replicas": 3}, "1 of 3 replicas updated"),
        ((4, 4, 3), {"replicas": 3}, "1 old or surplus replicas still there"),
        ((3, 3, 1), {"replicas": 3, "updateStrategy": {"partition": 2}}, "Available is True"),
        ((4, 4, 4), {"replicas": 2, "shards": 2}, "Available is True"),
        ((4, 3, 4), {"replicas": 2, "shards": 2}, "3 of 4 replicas ready"),
        ((0, 0, 0), {"replicas": 0}, "0 of 0 replicas ready"),
    ],
)
def test_replicas_are_counted_as_a_deployments_are(counts, spec, reason):
    status = dict(zip(("replicas", "availableReplicas", "updatedReplicas"), counts))
    status["conditions"] = conditions(Available=bool(spec["replicas"]))
    assert judged(status, "DeploymentConfig.apps.openshift.io", **spec).reason == reason


def application(health, sync):
    return {"health": {"status": health}, "sync": {"status": sync}}


def promotion(active):
    return {"conditions": READY, "active": {"dry": {"sha": active}}, "proposed": {"dry": {"sha": "new"}}}


def model(transition):
    return {"conditions": READY, "modelStatus": {"transitionStatus": transition}}


@pytest.mark.parametrize(
    ("kind", "spec", "before", "after"),
    [
        ("Application.argoproj.io", {}, application("Healthy", "OutOfSync"), application("Healthy", "Synced")),
        ("SealedSecret.bitnami.com", {}, None, {"conditions": conditions(Synced=True)}),
        ("Subscription.operators.coreos.com", {}, {"state": "UpgradePending"}, {"state": "AtLatestKnown"}),
        ("ChangeTransferPolicy.promoter.argoproj.io", {}, promotion("old"), promotion("new")),
        ("InferenceService.serving.kserve.io", {}, model("InProgress"), model("UpToDate")),
        ("ServiceMonitor.monitoring.coreos.com", {}, {"conditions": conditions(Failed=True)}, None),
        (
            "Elasticsearch.elasticsearch.k8s.elastic.co",
            {"nodeSets": [{"count": 1}, {"count": 2}]},
            {"phase": "Ready", "availableNodes": 2},
            {"phase": "Ready", "availableNodes": 3, "health": "yellow"},
        ),
        (
            "Rollout.argoproj.io",
            {"annotations": {WORKLOAD_GENERATION: "2"}},
            {"phase": "Healthy", "workloadObservedGeneration": "1"},
            {"phase": "Healthy", "workloadObservedGeneration": "2"},
        ),
    ],
)
def test_a_kind_with_a_rule_of_its_own(kind, spec, before, after):
    assert [judged(status, kind, **spec).state for status in (before, after)] == ["waiting", "ready"]


@pytest.mark.parametrize(
    "status",
    [
        {"phase": 'Humming "along"'},
        {"job-status": {"state": "Humming"}},
        {"conditions": conditions(Tuned=True)},
        {"in": 3},
        {"token": "hunter2"},
        {"observedGeneration": 2},
    ],
)
def test_when_we_cannot_tell_the_hint_has_an_expect_that_fits(status, tmp_path):
    hint = judged(status).hint
    assert "hunter2" not in hint
    for content, state in (status, "ready"), ({}, "waiting"):
        (tmp_path / "object.json").write_text(json.dumps({"metadata": {"generation": 2}, "status": content}))
        report = readyhook.check(f"file:{tmp_path}/object.json", expect=hint.partition("with expect: ")[2])
        assert report.targets[0].state == state


@pytest.mark.parametrize(
    ("status", "spec", "reason"),
    [
        ({"instances": 3, "readyInstances": 1}, {}, "its readyInstances is 1 of 3"),
        ({"instances": 2, "readyInstances": 2}, {"instances": 3}, "its readyInstances is 2 of 3"),
        ({"totalNodes": 2, "availableNodes": 0}, {}, "its availableNodes is 0 of 2"),
        ({"proxy": {"ready": 1}}, {"proxy": {"size": 2}}, "its proxy.ready is 1 of 2"),
        ({"instances": 3, "readyInstances": 3, "notReadyInstances": 0}, {}, "Ready is True"),
        ({"lastReconciledGeneration": 1}, {}, "its controller has not seen the latest change"),
        ({"version": "15.4"}, {"version": "16"}, "its status has version 15.4, and its spec 16"),
        ({"version": "v16.1-debian"}, {"version": "16"}, "Ready is True"),
        ({"version": "16.1"}, {"version": "latest"}, "Ready is True"),
    ],
)
def test_its_own_counts_and_versions_speak_against_ready(status, spec, reason):
    assert judged({"conditions": READY, **status}, **spec).reason == reason


@pytest.mark.slow
def test_a_status_from_before_the_change_waits_for_the_operator(space):
    group = f"{space.name}.example.test"
    store, target = thing("Store", "db", f"{group}/v1", spec={"memory": "1Gi"}), f"k8s:store.{group}/db"
    space.create(definition("Store", group), store)
    space.patch(store, status={"conditions": READY})
    # The server's record has whole seconds.
    time.sleep(1.1)
    space.patch(store, metadata={"labels": {"colour": "red"}})
    assert space.shows(target, "Ready is True")
    space.patch(store, spec={"memory": "2Gi"})
    assert space.check(target)[1:3] == ("waiting", "its status is from before the latest change")
    space.patch(store, status={"memory": "2Gi"})
    assert space.check(target).ready


def test_an_operator_that_has_nothing_to_write_holds_a_wait_up_for_half_a_minute():
    item = Item(
        Resource("a.test", "v1", "", "A"), {"metadata": {"generation": 2}}, "1970-01-01T00:01:00Z", "1970-01-01"
    )
    assert [bool(staleness.by_time(item, now)) for now in (89, 90)] == [True, False]
