"""How objects refer to one another: the keys that they are indexed by, and the verdicts that take more than one."""

from __future__ import annotations

import contextlib
from typing import Iterator

from ...attempts.outcome import READY
from ...formats.documents import Data, at, map_at, maps_at, number_at, text_at
from .. import label_selectors, resources
from ..client.api import Refusal, ignoring
from ..client.cluster import View
from ..client.feeds import Query, Snapshot
from ..resources import Item, Resource
from .assessments import Assessment, waiting

_ANY_FIELDS = "x-kubernetes-preserve-unknown-fields"
_SERVICE_LABEL = "kubernetes.io/service-name"


def owners(item: Item) -> Iterator[str]:
    """The UID of each owner and, for a Deployment's pod, that Deployment's title, which spares us its ReplicaSets."""
    for owner in maps_at(item.data, "metadata.ownerReferences"):
        yield text_at(owner, "uid")
        deployment, _, template = text_at(owner, "name").rpartition("-")
        if owner.get("kind") == "ReplicaSet" and template == item.labels.get("pod-template-hash"):
            yield resources.title("Deployment", deployment)


def labels(item: Item) -> Iterator[str]:
    return (f"{key}={value}" for key, value in item.labels.items())


def pods_of(workload: Item, pods: Snapshot) -> list[Item]:
    return pods.having(owners, workload.title if workload.is_a(resources.DEPLOYMENTS) else workload.uid)


def query_for_pods(item: Item) -> Query:
    return Query(resources.PODS, item.namespace, labels=label_selectors.of_map(_pod_labels(item)))


def selected(item: Item, pods: Snapshot) -> list[Item]:
    """Return the pods that the selector of a workload or a Service matches. An empty one matches none."""
    wanted = [f"{key}={value}" for key, value in _pod_labels(item).items()]
    return [pod for pod in pods.having(labels, wanted[0]) if set(wanted) <= set(labels(pod))] if wanted else []


def _pod_labels(item: Item) -> Data:
    is_plain = item.is_a(resources.CONTROLLERS, resources.SERVICES)
    return map_at(item.data, "spec.selector" if is_plain else "spec.selector.matchLabels")


def claims(pod: Item) -> Iterator[str]:
    """The names of the claims that a pod mounts."""
    for volume in maps_at(pod.data, "spec.volumes"):
        if "ephemeral" in volume:
            yield f"{pod.name}-{volume.get('name')}"
        elif "persistentVolumeClaim" in volume:
            yield text_at(volume, "persistentVolumeClaim.claimName")


def events_of(item: Item, events: Snapshot | None) -> list[Data]:
    """Return an object's events, the newest first, without those of an earlier object of the same name."""
    born = text_at(item.data, "metadata.creationTimestamp")[:19]
    own = [
        event.data
        for event in (events.having(_subject, item.title) if events else ())
        if at(event.data, "involvedObject.uid") == item.uid
        or (not at(event.data, "involvedObject.uid") and last_seen(event.data) >= born)
    ]
    # Times are in whole seconds; within one, the later write is the later event.
    own.sort(key=lambda event: (last_seen(event), text_at(event, "metadata.resourceVersion").zfill(20)), reverse=True)
    return own


def last_seen(event: Data) -> str:
    """Return a time that sorts as text. The old and the new API for events each fill in their own fields."""
    paths = "series.lastObservedTime", "lastTimestamp", "eventTime", "metadata.creationTimestamp"
    return next(filter(None, (text_at(event, path) for path in paths)), "")[:19]


def _subject(event: Item) -> Iterator[str]:
    yield resources.title(text_at(event.data, "involvedObject.kind"), text_at(event.data, "involvedObject.name"))


def by_endpoints(service: Item, view: View) -> Assessment:
    """Raises NotYet."""
    if at(service.data, "spec.type") == "ExternalName":
        return Assessment(READY, "it is a name for something outside the cluster")
    with ignoring(403):
        count = _ready_endpoints(service, view)
        if count:
            return Assessment(READY, f"{count} ready endpoint{'s' * (count > 1)}")
        return waiting("it has no ready endpoint", idle=not at(service.data, "spec.selector"))
    return waiting("cannot see its endpoints: this user may read neither endpointslices nor endpoints")


def _ready_endpoints(service: Item, view: View) -> int:
    label = f"{_SERVICE_LABEL}={service.name}"
    with ignoring(403, 404):
        slices = view.read_at_least(Query(resources.ENDPOINT_SLICES, service.namespace, labels=label))
        listed = [endpoint for each in slices.having(labels, label) for endpoint in maps_at(each.data, "endpoints")]
        # With publishNotReadyAddresses every endpoint is ready, and only `serving` tells. Each is true by default.
        usable = [each for each in listed if False not in map(map_at(each, "conditions").get, ("ready", "serving"))]
        # A pod with two address families is in two slices.
        return len({text_at(each, "targetRef.uid") or str(each.get("addresses")) for each in usable})
    found = view.read_at_least(Query(resources.ENDPOINTS, service.namespace, service.name)).items.get(service.name)
    return sum(len(maps_at(subset, "addresses")) for subset in maps_at(found and found.data, "subsets"))


def has_only_parked_workloads(service: Item, view: View) -> bool:
    """Whether it has no pods because the workloads that would make them are meant to have none. Raises NotYet."""
    selector = map_at(service.data, "spec.selector")
    if not selector:
        return False
    behind = [
        workload
        for resource in (resources.DEPLOYMENTS, resources.STATEFUL_SETS)
        for workload in _all_visible(resource, service.namespace, view).items.values()
        if selector.items() <= map_at(workload.data, "spec.template.metadata.labels").items()
    ]
    if not behind or not all(map(_is_parked, behind)):
        return False
    return all(pod.is_leaving for pod in selected(service, _all_visible(resources.PODS, service.namespace, view)))


def _is_parked(workload: Item) -> bool:
    return workload.is_scaled_to_zero or at(workload.data, "spec.paused") is True


def _all_visible(resource: Resource, namespace: str, view: View) -> Snapshot:
    with ignoring(403):
        return view.read(Query(resource, namespace))
    return Snapshot({}, {})


def by_scaled_workload(autoscaler: Item, view: View) -> Assessment:
    """Raises NotYet."""
    least, target = number_at(autoscaler.data, "spec.minReplicas", 1), map_at(autoscaler.data, "spec.scaleTargetRef")
    kind, name = text_at(target, "kind"), text_at(target, "name")
    title, served = resources.title(kind, name), view.catalogue().of_manifest(text_at(target, "apiVersion"), kind)
    # The autoscaler's own count is all that there is for a workload that we cannot read. It includes unready pods.
    count, is_parked, noun = number_at(autoscaler.data, "status.currentReplicas"), False, "replicas"
    found = None
    with ignoring(403):
        found = view.read_at_least(Query(served.resource, autoscaler.namespace, name)) if served else None
    if found:
        if name not in found.items:
            return waiting(f"{title}, which it scales, is not there")
        workload = found.items[name]
        is_parked = _is_parked(workload)
        if not workload.resource.is_custom or at(workload.data, "status.readyReplicas") is not None:
            count, noun = number_at(workload.data, "status.readyReplicas"), "ready replicas"
    reason = f"{title} has {count} {noun}, and the minimum is {least}"
    return Assessment(READY, reason) if count >= least else waiting(reason, idle=is_parked)


def declares_status(resource: Resource, view: View) -> bool | None:
    """Whether a custom kind's schema has a status that can hold anything; None if it does not tell. Raises NotYet."""
    query = Query(resources.DEFINITIONS, "", f"{resource.plural}.{resource.group}", whole=True)
    definition = None
    try:
        with ignoring(403, 404):
            definition = view.read(query).items.get(query.name)
    finally:
        # It is read once, and not worth a watch.
        view.touched.pop(view.cluster.feed(query), None)
    versions = maps_at(definition and definition.data, "spec.versions")
    schema = next(
        (map_at(each, "schema.openAPIV3Schema") for each in versions if each.get("name") == resource.version), {}
    )
    status = map_at(schema, "properties.status")
    if not status:
        return None if not schema or schema.get(_ANY_FIELDS) else False
    return any(status.get(key) for key in ("properties", "additionalProperties", _ANY_FIELDS))


def was_rolled_back(deployment: Item, view: View) -> bool:
    """Whether the ReplicaSet that missed the deadline has been superseded, which its condition is slow to show."""
    message = text_at(deployment.condition("Progressing"), "message")
    with contextlib.suppress(Refusal):
        found = view.read_at_least(query_for_pods(deployment)._replace(resource=resources.REPLICA_SETS))
        sets = sorted(found.having(owners, deployment.uid), key=lambda each: each.annotated_number(resources.REVISION))
        return any(f'"{each.name}"' in message for each in sets[:-1])
    return False


def lacks_consumer(claim: Item, view: View) -> bool:
    """Whether a claim is Pending only because it binds with its first pod, and has none. Raises NotYet."""
    if claim.is_leaving or at(claim.data, "status.phase") != "Pending" or at(claim.data, "spec.volumeName"):
        return False
    if not _binds_late(claim, view):
        return False
    with ignoring(403):
        return not view.read(Query(resources.PODS, claim.namespace)).having(claims, claim.name)
    # A workload whose pod needs the claim holds up the wait by itself.
    view.note_denied(resources.PODS)
    return True


def _binds_late(claim: Item, view: View) -> bool:
    name = text_at(claim.data, "spec.storageClassName")
    if not name:
        return False
    with contextlib.suppress(Refusal):
        found = view.read(Query(resources.STORAGE_CLASSES, ""), name).items.get(name)
        return text_at(found and found.data, "volumeBindingMode") == "WaitForFirstConsumer"
    # Users who are confined to a namespace may not read classes, but the claim's events say the same.
    with contextlib.suppress(Refusal):
        events = events_of(claim, view.read(Query(resources.EVENTS, claim.namespace)))
        return bool(events) and events[0].get("reason") == "WaitForFirstConsumer"
    return False
