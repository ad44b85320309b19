"""Statuses that the real controllers pass through too quickly to catch, and those of no known shape."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from readyhook.kubernetes import resources
from readyhook.kubernetes.resources import Item, Resource
from readyhook.kubernetes.status import pod_causes, readiness

CUSTOM = Resource("example.test", "v1", "widgets", "Widget")
DONE = {"observedGeneration": 2, "replicas": 2, "readyReplicas": 2, "updatedReplicas": 2, "availableReplicas": 2}
PAST_DEADLINE = "the rollout is past its progress deadline"
STALLED = [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]


def judged(resource, status, **spec):
    data = {"metadata": {"generation": 2}, "spec": {"replicas": 2, **spec}, "status": status}
    return readiness.judge(Item(resource, data))[:2]


@pytest.mark.parametrize(
    ("changes", "state", "reason"),
    [
        ({"observedGeneration": None}, "waiting", "its controller has not seen the latest change"),
        ({"observedGeneration": 1, "conditions": STALLED}, "waiting", "its controller has not seen the latest change"),
        ({"updatedReplicas": 1}, "waiting", "1 of 2 replicas updated"),
        ({"availableReplicas": 1}, "waiting", "1 of 2 replicas ready for minReadySeconds"),
        ({"replicas": 3}, "waiting", "1 old or surplus replicas still there"),
        (
            {"replicas": 3, "conditions": STALLED},
            "failed",
            f"{PAST_DEADLINE}, with 1 old or surplus replicas still there",
        ),
        ({"conditions": STALLED}, "ready", "2 of 2 replicas ready"),
    ],
)
def test_a_deployment(changes, state, reason):
    assert judged(resources.DEPLOYMENTS, {**DONE, **changes}) == (state, reason)


@pytest.mark.parametrize(("strategy", "state"), [("RollingUpdate", "waiting"), ("OnDelete", "ready")])
def test_a_daemon_set_whose_pods_are_ready_but_old(strategy, state):
    status = {"observedGeneration": 2, "desiredNumberScheduled": 2, "numberReady": 2, "numberAvailable": 2}
    assert judged(resources.DAEMON_SETS, status, updateStrategy={"type": strategy})[0] == state


WORDS = st.sampled_from(
    [
        *("conditions", "type", "status", "Ready", "True", "phase", "state", "ready", "waiting", "terminated"),
        *("reason", "message", "observedGeneration", "containerStatuses", "podIPs", "ip", "replicas"),
        *("readyReplicas", "updatedReplicas", "parents", "listeners", "lastTransitionTime", "jobStatus", "", "Failed"),
    ]
)
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner)
)


@given(ANYTHING, st.sampled_from([CUSTOM, *resources.WORKLOADS]), st.sampled_from([None, "Ready"]))
def test_a_status_of_any_shape_gets_a_verdict(status, resource, condition):
    item = Item(resource, {"status": status})
    assert readiness.judge(item, condition).reason
    assert pod_causes.of_scheduled(item, [], lambda *_: False, view=None)
