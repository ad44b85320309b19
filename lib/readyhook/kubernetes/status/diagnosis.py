"""An object that is not ready is followed to its pods, and they to their claims, containers and events.

A Service is followed by its selector, and a custom resource by what it owns. Pods that share a cause share a line. The
causes that are least likely to pass come first: a failure, a claim, a quota, scheduling, an image, a missing object, a
crash, other warnings, and a failing probe. Among all namespaces, causes are sought in the first five that hold the wait
up.

A container that crashes, and an init container that has not ended, show their last lines. Those lines and the output of
probes are masked for the pod's variables, its commands and its Secrets. If the user may not read those Secrets, they
are not shown.
"""

from __future__ import annotations

import functools
import re

from ...attempts.outcome import FAILED, READY
from ...formats.documents import Data, at, map_at, maps_at, number_at, text_at
from .. import resources
from ..client.cluster import View
from ..client.feeds import Query
from ..resources import Item
from . import pod_causes, readiness, relations
from .assessments import explanation
from .causes import Cause, Depth

_NO_VOLUME = re.compile(r"persistent ?volume|free storage", re.IGNORECASE)
_AWAITING_POD = ("WaitForFirstConsumer", "WaitForPodScheduled")
_SCALING_UP = ("TriggeredScaleUp", "Nominated")
# What a custom resource is followed to.
_OWNED = resources.STATEFUL_SETS, resources.DEPLOYMENTS, resources.DAEMON_SETS, resources.JOBS, resources.PODS


def causes_of(item: Item, view: View) -> list[Cause]:
    """Return what lies beneath the object's own status, as far as it can be seen."""
    if item.is_going:
        return []
    if item.is_a(resources.PODS):
        # One that is ready may still fall short of the user's own test.
        return _of_pod(item, view) if readiness.judge(item).state != READY else []
    if item.is_a(resources.CLAIMS):
        return _of_claim(item, view)
    if item.is_a(resources.SERVICES):
        return _of_service(item, view)
    if item.is_a(*resources.POD_MAKERS):
        return _of_workload(item, view)
    return _of_custom(item, view) if item.resource.is_custom and item.namespace else []


def _events(item: Item, view: View) -> list[Data]:
    return relations.events_of(item, view.evidence(Query(resources.EVENTS, item.namespace)))


def _warning(item: Item, view: View) -> list[Cause]:
    """Return the object's latest event, if that is a warning."""
    latest = [event for event in _events(item, view)[:1] if event.get("type") == "Warning"]
    return [Cause(Depth.WARNING, item.title, explanation(event) or ": a warning") for event in latest]


def _of_pods(pods: list[Item], view: View) -> list[Cause]:
    unready = [pod for pod in pods if not pod.is_leaving and readiness.judge(pod).state != READY]
    return [cause for pod in unready for cause in _of_pod(pod, view)]


def _of_workload(item: Item, view: View) -> list[Cause]:
    found = view.evidence(relations.query_for_pods(item))
    pods = relations.pods_of(item, found) if found else []
    # A pod that has failed and been replaced, as after an eviction, is history.
    current = [pod for pod in pods if at(pod.data, "status.phase") != "Failed"]
    if item.is_a(resources.JOBS) and readiness.judge(item).state == FAILED:
        current = pods
    return [*_of_creation(item, len(current), view), *_of_pods(current or pods, view)]


def _of_creation(item: Item, pods: int, view: View) -> list[Cause]:
    failure = item.condition("ReplicaFailure", "True")
    if item.is_a(resources.STATEFUL_SETS, resources.DAEMON_SETS, resources.JOBS):
        counts = "spec.replicas", "spec.parallelism", "status.desiredNumberScheduled"
        tries = [event for event in _events(item, view) if event.get("reason") in ("FailedCreate", "SuccessfulCreate")]
        wanted = max(number_at(item.data, path) for path in counts)
        if tries and tries[0]["reason"] == "FailedCreate" and pods < wanted:
            failure = tries[0]
    if not failure:
        return []
    # The name of the refused pod differs with each try.
    message = re.sub(r'^.*?pods "[^"]*" is forbidden: |^Error creating: ', "", text_at(failure, "message"))
    return [Cause(Depth.CREATION, item.title, f"cannot create pods: {message}")]


def _of_pod(pod: Item, view: View) -> list[Cause]:
    events = _events(pod, view)
    status = map_at(pod.data, "status")
    if status.get("phase") == "Failed" and status.get("reason"):
        return [Cause(Depth.WARNING, pod.title, f"failed{explanation(status)}")]
    if not at(pod.data, "spec.nodeName") and status.get("phase") == "Pending" and not status.get("containerStatuses"):
        return _of_scheduling(pod, events, view)
    return pod_causes.of_scheduled(pod, events, functools.partial(_exists, view, pod.namespace), view)


def _exists(view: View, namespace: str, kind: str, name: str) -> bool:
    resource = resources.SECRETS if kind == "secret" else resources.CONFIG_MAPS
    found = view.evidence(Query(resource, namespace, name), watch=False)
    # The event names the cause, so the report need not say that this could not be read.
    view.unseen.pop(resource.plural, None)
    return found is not None and name in found.items


def _of_scheduling(pod: Item, events: list[Data], view: View) -> list[Cause]:
    gates = [text_at(gate, "name") for gate in maps_at(pod.data, "spec.schedulingGates")]
    if gates:
        return [Cause(Depth.SCHEDULING, pod.title, f"cannot be scheduled: gated by {', '.join(gates)}")]
    reports = [pod.condition("PodScheduled", "False"), *(e for e in events if e.get("reason") == "FailedScheduling")]
    # A bind that failed on the UID was meant for an earlier pod of this name.
    messages = [text_at(each, "message") for each in reports if "UID in precondition" not in text_at(each, "message")]
    message = re.sub(r"[.,]? (no new claims to deallocate|preemption:).*", "", next(filter(None, messages), ""))
    text = f"cannot be scheduled: {message.rstrip('.')}"
    if any(event.get("reason") in _SCALING_UP for event in events):
        return [
            Cause(Depth.STATUS, pod.title, f"{text if message else ': not scheduled yet'}; the cluster is scaling up")
        ]
    blocking = [
        Cause(Depth.CLAIM, pod.title, "cannot be scheduled", claim.name, fault)
        for claim in _unbound_claims(pod, view)
        for fault in [_claim_fault(claim, message, view)]
        if fault
    ]
    if blocking or message:
        return blocking or [Cause(Depth.CLAIM if _NO_VOLUME.search(message) else Depth.SCHEDULING, pod.title, text)]
    return [Cause(Depth.START, pod.title, ": not scheduled yet")]


def _unbound_claims(pod: Item, view: View) -> list[Item]:
    names = list(relations.claims(pod))
    found = view.evidence(Query(resources.CLAIMS, pod.namespace)) if names else None
    mounted = [found.items[name] for name in names if name in found.items] if found else []
    return [claim for claim in mounted if at(claim.data, "status.phase") != "Bound"]


def _claim_fault(claim: Item, scheduler_said: str, view: View) -> str:
    """Return what keeps a claim from binding, or "" if it only waits for a pod that something else holds up."""
    phase, volume = text_at(claim.data, "status.phase"), text_at(claim.data, "spec.volumeName")
    if volume:
        return f"{phase}, volume {volume} is {'gone' if phase == 'Lost' else 'missing or does not fit'}"
    storage_class = text_at(claim.data, "spec.storageClassName")
    events = _events(claim, view)
    # The provisioner's complaint alternates with a note that the claim is waiting for it.
    for reason in "ProvisioningFailed", "ExternalProvisioning":
        message = next((text_at(event, "message") for event in events if event.get("reason") == reason), "")
        provisioner = re.search("""provisioner ['"]([^'"]+)""", message) if reason == "ExternalProvisioning" else None
        if message:
            return f"{phase}, " + (f"{provisioner[1]} has not provisioned a volume" if provisioner else message)
    # The scheduler does not say which of a pod's claims it means.
    binds_late = any(event.get("reason") in _AWAITING_POD for event in events[:1])
    unbindable = ("unbound immediate" in scheduler_said and not binds_late) or (
        "available persistent volumes to bind" in scheduler_said and not _is_provisioned(storage_class, view)
    )
    if not unbindable and not any(event.get("reason") == "FailedBinding" for event in events[:1]):
        return ""
    return f"{phase}, no free volume" + (f" of class {storage_class}" if storage_class else ", and no storage class")


def _is_provisioned(storage_class: str, view: View) -> bool:
    """Whether volumes of the class are known to be made on demand, so that none needs to be free."""
    found = view.evidence(Query(resources.STORAGE_CLASSES, ""), watch=False)
    # Few users may read classes, and the cause is named without them.
    view.unseen.pop(resources.STORAGE_CLASSES.plural, None)
    known = found.items.get(storage_class) if found else None
    return known is not None and known.data.get("provisioner") != "kubernetes.io/no-provisioner"


def _of_claim(claim: Item, view: View) -> list[Cause]:
    found = view.evidence(Query(resources.PODS, claim.namespace))
    causes = _of_pods(found.having(relations.claims, claim.name), view) if found else []
    fault = _claim_fault(claim, "", view)
    return [*causes, Cause(Depth.CLAIM, "", "", claim.name, fault)] if fault else causes


def _of_service(service: Item, view: View) -> list[Cause]:
    query = relations.query_for_pods(service)
    found = view.evidence(query) if query.labels else None
    if found is None:
        return _warning(service, view)
    pods = relations.selected(service, found)
    if not pods:
        return [Cause(Depth.STATUS, service.title, f": no pod matches the selector {query.labels}")]
    return _of_pods(pods, view) or _warning(service, view)


def _of_custom(item: Item, view: View) -> list[Cause]:
    causes = []
    for resource in _OWNED:
        found = view.evidence(Query(resource, item.namespace), watch=False)
        for child in found.having(relations.owners, item.uid) if found else ():
            if readiness.judge(child).state != READY:
                causes += causes_of(child, view)
    return causes or _warning(item, view)
