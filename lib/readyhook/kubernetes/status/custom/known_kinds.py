"""Some popular custom kinds have a rule of their own.

They are Argo CD's Application (synced and healthy), Argo's Rollout, SealedSecret, Elasticsearch (all nodes; yellow will
do), KServe's InferenceService, MachineConfigPool, OLM's Subscription, CloudNativePG's Cluster, MinIO's Tenant,
Flagger's Canary and GitOps Promoter's promotions.

Configuration that no controller answers is ready once it exists: ServiceMonitor, PrometheusRule and their kin, that of
Istio and MetalLB, Argo's templates and projects, and Crossplane's Composition and ProviderConfig.
"""

from __future__ import annotations

from typing import Callable

from ....attempts.outcome import READY
from ....formats.documents import at, map_at, maps_at, number_at, text_at
from ...resources import WORKLOAD_GENERATION, Item, Resource
from ..assessments import Assessment, by_condition, waiting
from . import words

# Configuration that a controller reads and does not answer, although the definition may leave room for a status.
_WITHOUT_STATUS = {
    "apiextensions.crossplane.io": "Composition CompositionRevision EnvironmentConfig",
    "argoproj.io": "AnalysisTemplate AppProject ClusterAnalysisTemplate ClusterWorkflowTemplate CronWorkflow "
    "WorkflowTemplate",
    "extensions.istio.io": "WasmPlugin",
    "gateway.networking.k8s.io": "ReferenceGrant",
    "metallb.io": "BFDProfile BGPAdvertisement BGPPeer Community IPAddressPool L2Advertisement",
    "monitoring.coreos.com": "AlertmanagerConfig PodMonitor Probe PrometheusRule ScrapeConfig ServiceMonitor",
    "networking.istio.io": "DestinationRule EnvoyFilter Gateway ProxyConfig ServiceEntry Sidecar VirtualService",
    "security.istio.io": "AuthorizationPolicy PeerAuthentication RequestAuthentication",
    "snapshot.storage.k8s.io": "VolumeSnapshotClass",
    "telemetry.istio.io": "Telemetry",
}
# These have no status subresource, which is all that a user who may not read definitions can see.
_WITH_STATUS = {"argoproj.io": "Application Workflow"}
# The last words in the names of kinds that run to an end.
_RUNS = ("job", "run", "workflow", "backup", "restore", "experiment", "migration", "build", "task", "snapshot")
# A kind's own word for ready.
_GOOD_STATES = {
    ("flagger.app", "Canary"): "Initialized",
    ("minio.min.io", "Tenant"): "Initialized",
    ("operators.coreos.com", "Subscription"): "AtLatestKnown",
    ("postgresql.cnpg.io", "Cluster"): "Cluster in healthy state",
}


def never_has_status(item: Item) -> bool:
    if item.resource.kind.endswith("ProviderConfig") and item.resource.group.endswith(
        (".crossplane.io", ".upbound.io")
    ):
        return True
    # Flux fetches no index from a registry, so it has nothing to report.
    is_registry = _key(item.resource) == ("source.toolkit.fluxcd.io", "HelmRepository")
    return _is_in(_WITHOUT_STATUS, item.resource) or (is_registry and at(item.data, "spec.type") == "oci")


def always_has_status(resource: Resource) -> bool:
    return _is_in(_WITH_STATUS, resource)


def runs_to_an_end(resource: Resource) -> bool:
    name = words.split(resource.kind)
    return bool(name) and name[-1] in _RUNS and not {"cron", "scheduled", "scaled"}.intersection(name)


def good_state(resource: Resource) -> str | None:
    return _GOOD_STATES.get(_key(resource))


def by_own_rule(item: Item) -> Assessment | None:
    """Return None to leave the verdict to the general rules."""
    rule = _RULES.get(_key(item.resource))
    return rule(item) if rule else None


def _application(item: Item) -> Assessment:
    """Argo CD calls an application healthy before it has applied any of it, and while it applies a change."""
    for path, good in ("health.status", "Healthy"), ("sync.status", "Synced"):
        value = text_at(item.data, f"status.{path}")
        if value != good:
            return waiting(f"its {path} is {value or 'not there yet'}")
    if item.data.get("operation") or text_at(item.data, "status.operationState.phase") in ("Running", "Terminating"):
        return waiting("a sync is under way")
    return Assessment(READY, "it is synced and healthy")


def _elasticsearch(item: Item) -> Assessment | None:
    wanted = sum(number_at(each, "count") for each in maps_at(item.data, "spec.nodeSets"))
    available = number_at(item.data, "status.availableNodes")
    return waiting(f"{available} of {wanted} nodes available") if available < wanted else None


def _rollout(item: Item) -> Assessment | None:
    """One that takes its template from a Deployment has a second generation to catch up with."""
    observed = number_at(item.data, "status.workloadObservedGeneration")
    is_behind = 0 < observed < item.annotated_number(WORKLOAD_GENERATION)
    return waiting("its controller has not seen the latest change to its workload") if is_behind else None


def _inference_service(item: Item) -> Assessment | None:
    """It stays Ready with the old model while the new one loads, or fails to."""
    transition = text_at(item.data, "status.modelStatus.transitionStatus")
    is_behind = item.condition("Ready", "True") and transition not in ("", "UpToDate")
    return waiting(f"its modelStatus.transitionStatus is {transition}") if is_behind else None


def _promotion(item: Item) -> Assessment | None:
    """Ready says only that GitOps Promoter has looked, and not that the change has arrived."""
    for branch in maps_at(item.data, "status.environments") or [map_at(item.data, "status")]:
        active = text_at(branch, "active.dry.sha")
        is_promoted = active and active == text_at(branch, "proposed.dry.sha")
        if item.condition("Ready", "True") and not is_promoted:
            return waiting("the proposed commit is not active yet")
    return None


def _key(resource: Resource) -> tuple[str, str]:
    return resource.group, resource.kind


def _is_in(table: dict[str, str], resource: Resource) -> bool:
    return resource.kind in table.get(resource.group, "").split()


_RULES: dict[tuple[str, str], Callable[[Item], Assessment | None]] = {
    ("argoproj.io", "Application"): _application,
    ("argoproj.io", "Rollout"): _rollout,
    ("bitnami.com", "SealedSecret"): lambda item: by_condition(item, "Synced"),
    ("elasticsearch.k8s.elastic.co", "Elasticsearch"): _elasticsearch,
    ("machineconfiguration.openshift.io", "MachineConfigPool"): lambda item: by_condition(item, "Updated"),
    ("promoter.argoproj.io", "ChangeTransferPolicy"): _promotion,
    ("promoter.argoproj.io", "PromotionStrategy"): _promotion,
    ("serving.kserve.io", "InferenceService"): _inference_service,
}
