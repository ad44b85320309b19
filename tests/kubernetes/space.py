"""A namespace of a test's own on the real control plane, and the objects that tests put in it."""

import contextlib
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import readyhook
from tests.support.processes import eventually

GROUPS = {
    "apps/v1": ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"),
    "autoscaling/v2": ("HorizontalPodAutoscaler",),
    "batch/v1": ("CronJob", "Job"),
    "storage.k8s.io/v1": ("StorageClass",),
    "rbac.authorization.k8s.io/v1": ("Role", "RoleBinding"),
    "apiextensions.k8s.io/v1": ("CustomResourceDefinition",),
    "apiregistration.k8s.io/v1": ("APIService",),
}
CLUSTER_WIDE = ("APIService", "CustomResourceDefinition", "Namespace", "Node", "PersistentVolume", "StorageClass")


def thing(kind, name, api_version=None, labels=None, **fields):
    api_version = api_version or next((group for group, kinds in GROUPS.items() if kind in kinds), "v1")
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **fields}


def pod_spec(container=None, **spec):
    # Unless it really runs, it has a probe, and so is ready as soon as a test says so.
    container = container or {}
    probe = {} if "command" in container else {"readinessProbe": {"tcpSocket": {"port": 80}}}
    # With no kubelet to confirm it, only a pod without a grace period can be deleted.
    containers = [{"name": "main", "image": "example.test/app:1", **probe, **container}]
    return {"containers": containers, "terminationGracePeriodSeconds": 0, **spec}


def pod(name, labels=None, **spec):
    return thing("Pod", name, labels=labels, spec=pod_spec(**spec))


def workload(kind, name, pod=None, **spec):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(**(pod or {}))}
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
    else:
        spec["selector"] = labels if kind == "ReplicationController" else {"matchLabels": labels}
    return thing(kind, name, labels=labels, spec={"template": template, **spec})


def service(name, **spec):
    return thing("Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80}], **spec})


def claim(name, storage_class):
    size = {"requests": {"storage": "1Gi"}}
    spec = {"storageClassName": storage_class, "accessModes": ["ReadWriteOnce"], "resources": size}
    return thing("PersistentVolumeClaim", name, spec=spec)


def volume(name, storage_class):
    spec = {"storageClassName": storage_class, "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    return thing("PersistentVolume", name, spec={**spec, "hostPath": {"path": "/nonexistent"}})


def late_class(name):
    return thing(
        "StorageClass", name, provisioner="kubernetes.io/no-provisioner", volumeBindingMode="WaitForFirstConsumer"
    )


def definition(kind, group, *, short=(), status=True, properties=None):
    fields = {"properties": properties} if properties else {"x-kubernetes-preserve-unknown-fields": True}
    schema = {"openAPIV3Schema": {"type": "object", **fields}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    names = {"kind": kind, "plural": f"{kind.lower()}s", "shortNames": list(short)}
    versions = [{**version, "subresources": {"status": {}} if status else {}}]
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": versions}
    return thing("CustomResourceDefinition", f"{names['plural']}.{group}", spec=spec)


def conditions(**statuses):
    return [{"type": name, "status": str(status)} for name, status in statuses.items()]


class Space:
    def __init__(self, plane):
        self.plane = plane
        self.name = plane.new_namespace()
        self.options = {"kubeconfig": plane.kubeconfig, "namespace": self.name}

    def path(self, item, *, collection=False):
        root = "/apis" if "/" in item["apiVersion"] else "/api"
        within = "" if item["kind"] in CLUSTER_WIDE else f"/namespaces/{self.name}"
        plural = item["kind"].lower() + ("es" if item["kind"].endswith("s") else "s")
        return f"{root}/{item['apiVersion']}{within}/{plural}" + ("" if collection else f"/{item['metadata']['name']}")

    def create(self, *items):
        """Return the last, as the server has it."""
        for item in items:
            made = self.plane.request("POST", self.path(item, collection=True), item)
            if item["kind"] == "CustomResourceDefinition":
                served = "/apis/{group}/v1/{names[plural]}".format(**item["spec"])
                eventually(lambda served=served: self.plane.get(served))
        return made

    def get(self, item):
        return self.plane.get(self.path(item))

    def patch(self, item, **fields):
        return self.plane.request("PATCH", self.path(item) + ("/status" if "status" in fields else ""), fields)

    def delete(self, item):
        self.plane.request("DELETE", self.path(item))

    def pods(self, count, app=None):
        """Return the pods once that many have a node."""

        def scheduled():
            found = [{"apiVersion": "v1", "kind": "Pod", **each} for each in self.plane.pods(self.name)]
            found = [each for each in found if app is None or each["metadata"]["labels"].get("app") == app]
            found = [each for each in found if each["spec"].get("nodeName")]
            return found if len(found) == count else None

        return eventually(scheduled)

    def run_pods(self, count, app=None):
        for each in self.pods(count, app):
            self.plane.report(each)

    @contextlib.contextmanager
    def kubelet(self):
        """Report every pod that gets a node as ready, or as having succeeded if it is a Job's."""
        done = threading.Event()

        def work():
            while not done.wait(0.05):
                for each in self.plane.pods(self.name):
                    if each["spec"].get("nodeName") and each["status"]["phase"] == "Pending":
                        one_shot = each["spec"]["restartPolicy"] == "Never"
                        # It may have been deleted since.
                        with contextlib.suppress(AssertionError):
                            self.plane.report(each, **({"phase": "Succeeded"} if one_shot else {}))

        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(work)
            try:
                yield
            finally:
                done.set()
            working.result()

    def event(self, item, reason, message, kind="Warning", uid=None, **fields):
        about = {"kind": item["kind"], "name": item["metadata"]["name"], "namespace": self.name}
        about["uid"] = item["metadata"]["uid"] if uid is None else uid
        event = thing("Event", f"e-{uuid.uuid4()}", involvedObject=about, type=kind, reason=reason, message=message)
        self.create({**event, **fields})

    def allow(self, *rules):
        """Return the options of a user who has only these rights. A rule is verbs, resources and optional names."""
        listed = [
            {"apiGroups": ["*"], "verbs": verbs.split(), "resources": kinds.split(), "resourceNames": list(names)}
            for verbs, kinds, *names in rules
        ]
        binding = {"roleRef": {"kind": "Role", "name": "some"}, "subjects": [{"kind": "User", "name": "limited"}]}
        self.create(thing("Role", "some", rules=listed), thing("RoleBinding", "some", **binding))
        first = listed[0]
        asked = {"namespace": self.name, "verb": first["verbs"][0], "resource": first["resources"][0]}
        review = {
            "spec": {"user": "limited", "resourceAttributes": {**asked, "name": "".join(first["resourceNames"][:1])}}
        }
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: self.plane.request("POST", path, review)["status"]["allowed"])
        return {"kubeconfig": self.plane.write_kubeconfig("limited")}

    def check(self, target, **options):
        return readyhook.check(target, timeout=30, **{**self.options, **options}).targets[0]

    def wait(self, *targets, **options):
        return readyhook.wait(*targets, **{"timeout": 60, **self.options, **options})

    def shows(self, target, text, **options):
        """Return the report once it holds the text; the controllers take a moment to get there."""
        reports = []

        def said():
            reports.append(self.check(target, **options))
            return text in f"{reports[-1]}\n{reports[-1].reason}"

        try:
            eventually(said, 30)
        except AssertionError:
            raise AssertionError(f"no {text!r} in:\n{reports[-1]}") from None
        return reports[-1]


def write_manifest(path, *items):
    path.write_text("".join(f"---\n{json.dumps(item)}\n" for item in items))
    return f"k8s-file:{path}"


class Steps(dict):
    """An `on_change` that takes each step, in order, once the reason holds its key. It ends up empty."""

    def __call__(self, report):
        if self and next(iter(self)) in report.reason:
            self.pop(next(iter(self)))()
