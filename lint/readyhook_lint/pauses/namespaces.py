"""The namespace of objects that are out of sight: those of a URL, a kustomization or an application of OpenShift's."""

from __future__ import annotations

from typing import Any

from . import targets
from .steps import Step
from .targets import Target

_DOUBT = "its objects are not in sight, and the namespace may hold others"
_UNREAD = "its objects are not in sight"
# Others' workloads there may never be ready.
_SHARED = (None, "default", "kube-system")
# By a part of the URL of the project's own manifest.
_OF_ADD_ONS = {
    "/cert-manager/": "cert-manager",
    "/ingress-nginx/": "ingress-nginx",
    "/local-path-provisioner/": "local-path-storage",
    "/longhorn/": "longhorn-system",
    "/metallb/": "metallb-system",
    "/kube-flannel.y": "kube-flannel",
    "/tigera-operator.y": "tigera-operator",
}


def filled_by(step: Step) -> Target | None:
    command, given = step.command, step.task.arguments
    if command and command.kubectl_verb in ("apply", "create", "new-app"):
        source, options = command.option("-f", "--filename") or "", targets.cluster_options(step.task, command)
        is_unseen = command.kubectl_verb == "new-app" or bool(command.option("-k", "--kustomize"))
    elif step.task.short_module == "k8s" and given.get("state", "present") == "present":
        source, options, is_unseen = given.get("src", ""), targets.module_options(step.task), False
    else:
        return None
    if "://" in source and source.endswith("/calico.yaml"):
        return Target("Calico", ["k8s:daemonset/calico-node"], {**options, "namespace": "kube-system"}, _UNREAD)
    if "://" in source and (own := next((name for part, name in _OF_ADD_ONS.items() if part in source), None)):
        options["namespace"] = own
    return workloads(options) if is_unseen or "://" in source else None


def workloads(options: dict[str, Any]) -> Target | None:
    is_shared = options.get("namespace") in _SHARED
    return None if is_shared else Target("its namespace's workloads", ["k8s:workloads"], options, _DOUBT)
