"""An object is ready when it can be used, which each kind shows in its own way.

Nothing is ready while it is being deleted, or while its `observedGeneration` is behind its spec.

| Kind | Ready when |
|---|---|
| Deployment | all replicas are updated and available, and the old ones have been told to stop |
| StatefulSet, DaemonSet | all pods are available, and updated unless `OnDelete` or a partition holds them back |
| ReplicaSet, ReplicationController | all replicas are available |
| Job | it is complete |
| Pod | it is `Ready`, or has succeeded |
| PersistentVolumeClaim | it is bound |
| PersistentVolume | it is available or bound |
| Service | it has a ready endpoint, and a LoadBalancer also an address. An ExternalName is ready at once |
| Node | it is `Ready` and its network is not unavailable, cordoned or not |
| Namespace | it is active |
| CustomResourceDefinition | it is `Established` |
| APIService | it is `Available` |
| HorizontalPodAutoscaler | its workload has `minReplicas` ready replicas |
| other built-in kinds | it exists |

The wait fails for a Deployment that is past its progress deadline, a failed Job, and a failed Pod that no StatefulSet
will make again.

Kubernetes calls a container without a readiness probe ready as soon as it runs. So such a container must also have
stayed up for about 5 s, by the API server's clock. For a Service, one such pod is enough.

A named Job that `ttlSecondsAfterFinished` deletes during the wait keeps its result. One that was deleted before the
wait cannot be told from one that is not yet created.
"""

from __future__ import annotations

import functools
from typing import Callable

from ...attempts.outcome import FAILED, READY, WAITING
from ...formats.documents import at, map_at, maps_at, number_at, text_at, texts_at
from .. import resources
from ..resources import Item
from .assessments import EXISTING, Assessment, by_condition, by_counts, explanation, is_outdated, waiting
from .custom import rules

_FAILED = ("failed", "failed=true")


def judge(item: Item, condition: str | None = None) -> Assessment:
    """Judge by the object alone. A Service that passes still needs endpoints."""
    if condition and condition.lower() == "exists" and not item.is_going:
        return EXISTING
    verdict = obstacle(item)
    if verdict:
        return verdict
    verdict = _rule(item)(item)
    if not condition:
        return verdict
    name, _, status = condition.partition("=")
    explicit = by_condition(item, name, status or "True")
    # A Job is known to fail a moment before it has the condition.
    is_hopeless = verdict.state == FAILED and not (item.is_a(resources.JOBS) and condition.lower() in _FAILED)
    return verdict if explicit.state != READY and is_hopeless else explicit


def obstacle(item: Item) -> Assessment | None:
    """Return what keeps it from passing any test of its status."""
    if item.is_going:
        return waiting(deletion(item))
    return waiting("its controller has not seen the latest change") if has_stale_status(item) else None


def has_stale_status(item: Item) -> bool:
    """Whether its status is about an earlier spec."""
    must_say = _rule(item) in (_deployment, _stateful_set, _daemon_set, _replicas)
    return is_outdated(item, map_at(item.data, "status"), must_say=must_say)


def is_past_deadline(deployment: Item) -> bool:
    return deployment.condition("Progressing").get("reason") == "ProgressDeadlineExceeded"


def deletion(item: Item) -> str:
    """Say how far its deletion has got."""
    if not item.is_leaving:
        return "it is not being deleted"
    finalizers = [*texts_at(item.data, "metadata.finalizers"), *texts_at(item.data, "spec.finalizers")]
    return "it is being deleted" + (f", held by {', '.join(finalizers)}" if finalizers else "")


def _rule(item: Item) -> Callable[[Item], Assessment]:
    return _RULES.get((item.resource.group, item.resource.kind), rules.judge if item.resource.is_custom else _plain)


def _replicas(item: Item, updated: int | None = None, available: str = "availableReplicas") -> Assessment:
    wanted, count = number_at(item.data, "spec.replicas", 1), functools.partial(number_at, item.data.get("status"))
    updated = wanted if updated is None else updated
    ready, total = count("readyReplicas"), count("replicas")
    verdict = by_counts(wanted, ready=ready, updated=updated, available=count(available), total=total)
    return verdict._replace(idle=verdict.state == READY and not wanted)


def _deployment(item: Item) -> Assessment:
    verdict = _replicas(item, number_at(item.data, "status.updatedReplicas"))
    if verdict.state == READY:
        return verdict
    if at(item.data, "spec.paused"):
        return waiting(f"{verdict.reason}; the rollout is paused", idle=True)
    if is_past_deadline(item):
        return Assessment(FAILED, f"the rollout is past its progress deadline, with {verdict.reason}")
    return verdict


def _stateful_set(item: Item) -> Assessment:
    updated = None
    if not _updates_on_delete(item):
        held_back = number_at(item.data, "spec.updateStrategy.rollingUpdate.partition")
        updated = number_at(item.data, "status.updatedReplicas") + held_back
    # Before 1.22 there is neither minReadySeconds nor a count of the available.
    return _replicas(item, updated, "availableReplicas" if at(item.data, "spec.minReadySeconds") else "readyReplicas")


def _daemon_set(item: Item) -> Assessment:
    count = functools.partial(number_at, item.data.get("status"))
    wanted, ready = count("desiredNumberScheduled"), count("numberReady")
    if not wanted:
        return waiting("no node matches its selector and tolerations", idle=True)
    updated = wanted if _updates_on_delete(item) else count("updatedNumberScheduled")
    return by_counts(wanted, ready=ready, updated=updated, available=count("numberAvailable"), total=0, noun="pods")


def _updates_on_delete(item: Item) -> bool:
    return text_at(item.data, "spec.updateStrategy.type") == "OnDelete"


def _job(item: Item) -> Assessment:
    # FailureTarget comes first, and stays alone for as long as the pods take to stop.
    failure = item.condition("Failed", "True") or item.condition("FailureTarget", "True")
    if failure:
        return Assessment(FAILED, f"the job failed{explanation(failure)}")
    if item.condition("Complete", "True"):
        return Assessment(READY, "complete")
    if at(item.data, "spec.suspend"):
        return waiting("the job is suspended", idle=True)
    done, wanted = number_at(item.data, "status.succeeded"), number_at(item.data, "spec.completions", 1)
    return waiting(f"{done} of {wanted} completions")


def _pod(item: Item) -> Assessment:
    phase = text_at(item.data, "status.phase") or "Pending"
    if phase == "Succeeded":
        return Assessment(READY, "it has run to the end")
    if phase == "Failed":
        reason = f"the pod failed{explanation(map_at(item.data, 'status'))}"
        # A StatefulSet makes another of the same name.
        return waiting(reason) if item.controller.get("kind") == "StatefulSet" else Assessment(FAILED, reason)
    if item.condition("Ready", "True"):
        return by_condition(item, "Ready")
    return waiting("Running, but not ready" if phase == "Running" else phase)


def _by_phase(*good: str) -> Callable[[Item], Assessment]:
    def rule(item: Item) -> Assessment:
        phase = text_at(item.data, "status.phase") or "Pending"
        return Assessment(READY if phase in good else WAITING, phase)

    return rule


def _service(item: Item) -> Assessment:
    if at(item.data, "spec.type") == "LoadBalancer" and not maps_at(item.data, "status.loadBalancer.ingress"):
        return waiting("its load balancer has no address")
    return _plain(item)


def _node(item: Item) -> Assessment:
    if item.condition("Ready", "True") and item.condition("NetworkUnavailable", "True"):
        return by_condition(item, "NetworkUnavailable", "False")
    verdict = by_condition(item, "Ready")
    cordoned = verdict.state == READY and at(item.data, "spec.unschedulable")
    # A playbook waits for a rebooted node before it uncordons it.
    return verdict._replace(reason=f"{verdict.reason}, and it is cordoned") if cordoned else verdict


def _definition(item: Item) -> Assessment:
    return by_condition(item, "NamesAccepted" if item.condition("NamesAccepted", "False") else "Established")


def _plain(_item: Item) -> Assessment:
    return EXISTING


_RULES: dict[tuple[str, str], Callable[[Item], Assessment]] = {
    ("", "Namespace"): _by_phase("Active"),
    ("", "Node"): _node,
    ("", "PersistentVolume"): _by_phase("Available", "Bound"),
    ("", "PersistentVolumeClaim"): _by_phase("Bound"),
    ("", "Pod"): _pod,
    ("", "ReplicationController"): _replicas,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
    ("apiregistration.k8s.io", "APIService"): lambda item: by_condition(item, "Available"),
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "Deployment"): _deployment,
    ("apps", "ReplicaSet"): _replicas,
    ("apps", "StatefulSet"): _stateful_set,
    ("batch", "Job"): _job,
}
