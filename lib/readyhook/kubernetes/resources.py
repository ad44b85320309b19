"""The kinds of object that an API server serves, and the objects themselves."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import quote

from ..formats.documents import Data, at, map_at, maps_at, number_at, text_at

# The groups with a dot that Kubernetes itself serves. Others under k8s.io, such as the Gateway API, are custom.
_BUILT_IN = {
    f"{name}.k8s.io"
    for name in (
        *("admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery"),
        *("events", "flowcontrol.apiserver", "internal.apiserver", "metrics", "networking", "node"),
        *("rbac.authorization", "resource", "scheduling", "storage", "storagemigration"),
    )
}


class Resource(NamedTuple):
    group: str
    version: str
    plural: str
    kind: str
    namespaced: bool = True

    @property
    def is_custom(self) -> bool:
        return "." in self.group and self.group not in _BUILT_IN

    def path(self, namespace: str, name: str = "") -> str:
        """Without a namespace it is the path of all of them."""
        root = f"/apis/{self.group}" if self.group else "/api"
        within = f"/namespaces/{namespace}" if self.namespaced and namespace else ""
        return f"{root}/{self.version}{within}/{self.plural}" + (name and f"/{quote(name, safe='')}")


AUTOSCALERS = Resource("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler")
CLAIMS = Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim")
CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")
CONTROLLERS = Resource("", "v1", "replicationcontrollers", "ReplicationController")
DAEMON_SETS = Resource("apps", "v1", "daemonsets", "DaemonSet")
DEFINITIONS = Resource("apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition", False)
DEPLOYMENTS = Resource("apps", "v1", "deployments", "Deployment")
ENDPOINTS = Resource("", "v1", "endpoints", "Endpoints")
ENDPOINT_SLICES = Resource("discovery.k8s.io", "v1", "endpointslices", "EndpointSlice")
EVENTS = Resource("", "v1", "events", "Event")
JOBS = Resource("batch", "v1", "jobs", "Job")
PODS = Resource("", "v1", "pods", "Pod")
REPLICA_SETS = Resource("apps", "v1", "replicasets", "ReplicaSet")
SECRETS = Resource("", "v1", "secrets", "Secret")
SERVICES = Resource("", "v1", "services", "Service")
STATEFUL_SETS = Resource("apps", "v1", "statefulsets", "StatefulSet")
STORAGE_CLASSES = Resource("storage.k8s.io", "v1", "storageclasses", "StorageClass", namespaced=False)

# The annotations that a verdict may need.
REVISION = "deployment.kubernetes.io/revision"
WORKLOAD_GENERATION = "rollout.argoproj.io/workload-generation"

POD_MAKERS = (DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, JOBS, REPLICA_SETS, CONTROLLERS)
WORKLOADS = (*POD_MAKERS, PODS, CLAIMS)


class Item(NamedTuple):
    """One object. The entries of a list do not carry their kind, so it is kept beside them."""

    resource: Resource
    data: Data
    # When the API server last took in a change from a writer of each, as text that sorts; or "".
    spec_written: str = ""
    status_written: str = ""

    @property
    def name(self) -> str:
        return text_at(self.data, "metadata.name")

    @property
    def namespace(self) -> str:
        return text_at(self.data, "metadata.namespace")

    @property
    def uid(self) -> str:
        return text_at(self.data, "metadata.uid")

    @property
    def labels(self) -> Data:
        return map_at(self.data, "metadata.labels")

    @property
    def title(self) -> str:
        return title(self.resource.kind, self.name)

    @property
    def controller(self) -> Data:
        """The reference to the object that manages this one, or an empty map."""
        return next((owner for owner in maps_at(self.data, "metadata.ownerReferences") if owner.get("controller")), {})

    @property
    def is_leaving(self) -> bool:
        return bool(at(self.data, "metadata.deletionTimestamp"))

    @property
    def is_expiring(self) -> bool:
        """Whether it is a Job that has ended and will be deleted for that reason."""
        has_ttl = self.is_a(JOBS) and at(self.data, "spec.ttlSecondsAfterFinished") is not None
        return has_ttl and bool(self.condition("Complete", "True") or self.condition("Failed", "True"))

    @property
    def is_going(self) -> bool:
        """Whether it is being deleted, other than as a Job that has ended and keeps its result."""
        return self.is_leaving and not self.is_expiring

    @property
    def conditions(self) -> list[Data]:
        """The oldest first, if all of them tell their time. Some operators keep a history, at either end."""
        found = maps_at(self.data, "status.conditions")
        return sorted(found, key=_time) if self.resource.is_custom and all(map(_time, found)) else found

    @property
    def is_scaled_to_zero(self) -> bool:
        return number_at(self.data, "spec.replicas", 1) == 0

    def annotated_number(self, name: str) -> int:
        return number_at({"value": map_at(self.data, "metadata.annotations").get(name)}, "value")

    def with_status(self, status: Data) -> Item:
        return self._replace(data={**self.data, "status": status})

    def is_a(self, *resources: Resource) -> bool:
        return any((self.resource.group, self.resource.kind) == (each.group, each.kind) for each in resources)

    def condition(self, name: str, status: str | None = None) -> Data:
        """Return the newest condition of that type, if it has that status, or else an empty map."""
        found = next((each for each in self.conditions[::-1] if text_at(each, "type").lower() == name.lower()), {})
        return found if status is None or str(found.get("status")).lower() == status.lower() else {}


def title(kind: str, name: str) -> str:
    short = {"PersistentVolumeClaim": "pvc", "PersistentVolume": "pv", "CustomResourceDefinition": "crd"}
    return f"{short.get(kind, kind.lower())}/{name}"


def _time(condition: Data) -> str:
    return text_at(condition, "lastTransitionTime") or text_at(condition, "lastUpdateTime")
