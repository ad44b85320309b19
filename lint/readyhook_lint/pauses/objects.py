"""The Kubernetes objects that a step has just changed, as targets of a wait."""

from __future__ import annotations

import re
from typing import Any, Iterator

from readyhook.errors import Malformed

from .. import patterns
from ..project import roles
from ..project.source import Source
from ..syntax import jinja, yaml_nodes
from ..syntax.shell import Command
from ..syntax.yaml_nodes import Node
from . import namespaces, targets
from .steps import Step
from .targets import Target

_WORKLOAD = patterns.lazy(r"(?i)(?:deploy(?:ment)?|statefulset|daemonset|replicaset|job|pod)s?(?:\.apps)?|sts|ds")
# These have nothing to become, or never say that they are ready.
_INERT = patterns.lazy(
    r"(?i)ConfigMap|Secret|Namespace|Project(?:Request)?|Service(?:Account)?|(?:Cluster)?Role(?:Binding)?|\w+Class|List"
    r"|Ingress|Route|\w+Policy|LimitRange|ResourceQuota|CronJob|PersistentVolume|PodDisruptionBudget|\w+Configuration"
    r"|Subscription|OperatorGroup|CatalogSource|MachineConfig|\w+Monitor|NetworkAttachmentDefinition|OAuth|Config"
    r"|SecurityContextConstraints|Endpoints|ImageStream|BuildConfig|Template|Pipeline|Task|subs?"
    r"|APIServer|Proxy|ApplicationSet"
)
# But a pause may well be for what these set off.
_SLOW = patterns.lazy(r"Subscription|CatalogSource|\w*Config|OAuth|ImageStream|List|APIServer|Proxy|ApplicationSet")
SETTINGS = Target("", [], {})  # what a step that has only changed settings leaves to wait for
_CHANGES = ("apply", "create", "replace", "scale", "patch", "set", "rollout", "delete")
_TAKES_A_VALUE = patterns.lazy(
    r"-[nlpfocs]|--(?:namespace|selector|patch|type|replicas|kubeconfig|(?:kube-)?context|for|timeout|values|version"
    r"|set(?:-\w+)?|repo|output|server)"
)
_ACCESS = patterns.lazy(
    r"--token|--as\b|--server|\s-s\s|--user|--cluster|\bapi_key\b|\busername\b|microk8s|_certs?[:=]|--insecure"
)
_LOOKUP = patterns.lazy(
    r"""\{\{ *lookup\(['"](?:ansible\.builtin\.)?(template|file)['"], *(?:['"]([^'"]+)['"]|(\w+)) *\)"""
    r"(?: *\| *from_yaml\w*)? *\}\}"
)
_CUSTOM_GROUP = patterns.lazy(r"[\w.-]+\.\w+(?<!\.k8s\.io)(?<!\.openshift\.io)/\w+")
_UNSEEN = "the manifest is not in sight, and one that holds only settings is ready at once"
_CUSTOM = "an object of this kind may never say that it is ready, or may still say so from before"
_NO_PODS = "the objects may be gone already, and the pods that outlast them are not in sight"
_BY_LABEL = "it counts on the chart to label its objects with the release"


def changed_by(step: Step, earlier: list[Step]) -> Target | None:
    task, command = step.task, step.command
    if command and command.program == "helm":
        return _by_helm(step, command)
    if command and (command.kubectl_verb == "expose" or "policy" in command.words[1:3]):
        return SETTINGS
    if command:
        return _by_kubectl(step, command, earlier) if command.kubectl_verb in _CHANGES else None
    given = task.arguments
    if task.short_module not in ("k8s", "k8s_scale", "helm") or "host" in given or task.is_on("wait"):
        return None
    options = targets.module_options(task)
    gone = "absent" in (given.get("state"), given.get("release_state"))
    if task.short_module == "helm":
        namespace = {"namespace": given["release_namespace"]} if given.get("release_namespace") else {}
        return _release(given.get("name") or given.get("release_name"), {**options, **namespace}, gone)
    if "://" in given.get("src", ""):
        return None
    if given.get("src"):
        return _manifests(task.for_each_item(given["src"]), options, gone, step, earlier)
    return _of_definitions(_definitions(step), given, options, gone)


def _definitions(step: Step) -> list[tuple[Node, str]]:
    """The objects that a module is given inline, or by a template or a lookup, each with its file's text."""
    task = step.task
    inline = task.argument("definition") or task.argument("resource_definition")
    lookup = _LOOKUP.fullmatch(inline.text)
    name = task.arguments.get("template") or task.argument("template").get("path").text
    name = (lookup[2] or f"{{{{ {lookup[3]} }}}}") if lookup else name
    if not name:
        return [] if inline.text else [(inline, "")]
    folder = "files" if lookup and lookup[1] == "file" else "templates"
    return _objects_in([roles.find(step.source, each, folder) for each in task.for_each_item(name)])


def _objects_in(files: list[Source | None]) -> list[tuple[Node, str]]:
    """None if one of them is unknown."""
    found = []
    for file in files:
        if not file or _hides_its_objects(file.text):
            return []
        try:
            found += [(root, file.text) for root in yaml_nodes.parse(jinja.blank(file.text)) if root.pairs]
        except Malformed:
            return []
    return found


def _hides_its_objects(template: str) -> bool:
    """Whether a loop or a condition may decide which objects it makes, and not only what is in the last one."""
    return "{%" in template and bool(re.search(r"(?m)^(?:kind|metadata|spec):", template.partition("{%")[2]))


def _defined(root: Node, text: str, given: dict[str, str], options: dict[str, Any], gone: bool) -> Target | None:
    def written(node: Node) -> str:
        return text[node.start : node.end].strip("\"'") if jinja.UNKNOWN in node.text else node.text

    kind = root.get("kind").text or given.get("kind")
    name = written(root.get("metadata").get("name")) or given.get("name")
    namespace = written(root.get("metadata").get("namespace")) or options.get("namespace")
    options = {**options, **({"namespace": namespace} if namespace else {})}
    if kind == "Subscription" and not gone and namespace and (package := written(root.get("spec").get("name"))):
        # OLM puts this label on the ClusterServiceVersion that it installs.
        target = f"k8s:clusterserviceversion?selector=operators.coreos.com/{package}.{namespace}"
        return Target("the operator", [target], options, "an operator that is being upgraded is ready from before")
    is_emptied = "0" in (given.get("replicas"), root.get("spec").get("replicas").text)
    return _object(kind, name, options, gone) if kind and name and not is_emptied else None


def _of_definitions(
    roots: list[tuple[Node, str]], given: dict[str, str], options: dict[str, Any], gone: bool
) -> Target | None:
    kinds = [root.get("kind").text or given.get("kind", "") for root, _ in roots]
    if kinds and not gone and all(_INERT.fullmatch(kind) and not _SLOW.fullmatch(kind) for kind in kinds):
        return SETTINGS
    return targets.together([_defined(root, text, given, options, gone) for root, text in roots])


def listed_by(step: Step) -> Target | None:
    """The nodes, or the workloads of a namespace, that a query lists."""
    named, options = _asked_for(step)
    if [name.lower().rstrip("s") for name in named] == ["node"]:
        return Target("the nodes", ["k8s:nodes"], options, "a node that has not joined yet is not waited for")
    return (
        namespaces.workloads(options)
        if len(named) == 1 and _WORKLOAD.fullmatch(named[0].replace("all", "pods"))
        else None
    )


def _asked_for(step: Step) -> tuple[list[str], dict[str, Any]]:
    given = step.task.arguments
    if step.command and step.command.kubectl_verb == "get":
        return _named(step.command, "get"), targets.cluster_options(step.task, step.command)
    if step.task.short_module == "k8s_info" and "host" not in given:
        return [given[key] for key in ("kind", "name") if key in given], targets.module_options(step.task)
    return [], {}


def read_by(step: Step, earlier: list[Step]) -> Target | None:
    """What a query names or lists. Settings that no earlier step names are an operator's to make."""
    named, options = _asked_for(step)
    if len(named) == 1:
        return listed_by(step)
    if len(named) != 2 or step.task.ignores_failure:
        return None
    if _WORKLOAD.fullmatch(named[0]):
        target = _object(named[0], named[1], options, False)
        return target and target._replace(doubt="the object may be ready from before")
    if named[0].lower() not in ("secret", "route") or any(named[1] in each.text for each in earlier):
        return None
    text = f"k8s:{named[0].lower()}/{named[1]}"
    return Target("that object", [text], {**options, "condition": "exists"}, "the object may be there from before")


def awaited_by(step: Step, command: Command) -> Target | None:
    """What a `kubectl wait` for a condition waits for. It fails on an object that is not there yet; ours does not."""
    if command.kubectl_verb != "wait":
        return None
    condition = re.fullmatch(r"(?i)condition=(\w+(?:=\w+)?)", command.option("--for") or "")
    named, selector = _named(command, "wait"), command.option("-l", "--selector")
    if not condition or not 0 < len(named) < 3 or {"-A", "--all-namespaces"} & set(command.words):
        return None
    text = f"k8s:{'/'.join(named)}" + (f"?selector={selector}" if selector else "")
    options = {**targets.cluster_options(step.task, command), "condition": condition[1][0].upper() + condition[1][1:]}
    return Target("the same objects", [text], options)


def rolled_out_by(step: Step, command: Command) -> Target | None:
    """What a `kubectl rollout status` waits for."""
    named = _named(command, "rollout")[1:] if command.kubectl_verb == "rollout" else []
    return _object(named[0], named[1], targets.cluster_options(step.task, command), False) if len(named) == 2 else None


def has_own_access(step: Step) -> bool:
    """Whether it may reach its cluster by more than a kubeconfig and a context that we can see."""
    has_defaults = any(holder.get("module_defaults") for holder in step.task.holders)
    if step.task.argument("kubeconfig").pairs:
        return True
    return bool(
        has_defaults or _ACCESS.search(step.text) or (step.command and jinja.is_templated(step.command.program))
    )


def applies_custom_resources(step: Step, earlier: list[Step]) -> bool:
    """Such a step may be repeated, and fails until their operator has brought its definitions and its webhook."""
    command, given = step.command, step.task.arguments
    if command and command.kubectl_verb == "apply":
        roots = _objects_in([targets.content_of(file, step, earlier) for file in command.options("-f", "--filename")])
    elif step.task.short_module == "k8s" and given.get("state", "present") == "present":
        src = given.get("src")
        roots = _objects_in([targets.content_of(src, step, earlier)]) if src else _definitions(step)
    else:
        return False
    return any(_CUSTOM_GROUP.fullmatch(root.get("apiVersion").text) for root, _ in roots)


def is_change(step: Step) -> bool:
    if step.command:
        is_helm = step.command.program == "helm" and bool({"install", "upgrade"} & set(step.command.words))
        return is_helm or (step.command.kubectl_verb in _CHANGES and "status" not in step.command.words)
    return step.task.short_module in ("k8s", "k8s_scale", "helm")


def _by_kubectl(step: Step, command: Command, earlier: list[Step]) -> Target | None:
    verb, options = command.kubectl_verb or "", targets.cluster_options(step.task, command)
    if command.option("--server", "-s") or any(word.startswith("--dry-run") for word in command.words):
        return None
    given = (each for file in command.options("-f", "--filename") for each in step.task.for_each_item(file))
    files = [targets.from_chdir(step.task, file) for file in given]
    has_waited = verb == "delete" and "--wait=false" not in command.words
    if files:
        if verb not in ("apply", "create", "replace", "delete") or any(map(targets.is_no_file, files)):
            return None
        return _manifests(files, options, verb == "delete", step, earlier)
    named = _named(command, verb)
    if verb in ("rollout", "set"):
        named = named[1:] if verb == "set" or named[:1] in (["restart"], ["undo"]) else []
    if len(named) != 2 or has_waited or command.option("--replicas") == "0":
        return None
    target = _object(named[0], named[1], options, verb == "delete")
    if not target or (verb != "delete" and not _WORKLOAD.fullmatch(named[0])):
        return None
    return target._replace(doubt="a patch need not start a rollout") if verb == "patch" else target


def _named(command: Command, verb: str) -> list[str]:
    """The words after the verb that are no options, with `KIND/NAME` as two."""
    words = command.words[command.words.index(verb) :]
    plain = [
        word
        for previous, word in zip(words, words[1:])
        if not word.startswith("-") and "=" not in word and not _TAKES_A_VALUE.fullmatch(previous)
    ]
    return [part for word in plain for part in word.split("/", 1)]


def _object(kind: str, name: str, options: dict[str, Any], gone: bool) -> Target | None:
    text = f"k8s:{kind.lower()}/{name}"
    if jinja.is_templated(kind):
        return None
    if gone:
        # A controller brings a pod back, and settings are gone at once.
        is_namespace = kind.lower() in ("namespace", "ns", "project")
        if not is_namespace and (
            _INERT.fullmatch(kind) or _WORKLOAD.fullmatch(kind) or kind == "ClusterServiceVersion"
        ):
            return None
        doubt = None if is_namespace else "the object may go at once, and what it owns only later"
        return Target("it to be gone", [text], {**options, "gone": True}, doubt)
    if _INERT.fullmatch(kind):
        return None
    return Target("that object", [text], options, None if _WORKLOAD.fullmatch(kind) else _CUSTOM)


def _manifests(files: list[str], options: dict[str, Any], gone: bool, step: Step, earlier: list[Step]) -> Target | None:
    texts = [f"k8s-file:{file}" for file in files]
    contents = [targets.content_of(file, step, earlier) for file in files]
    if gone:
        pods = [pod for content in contents if content for pod in _pods(content)]
        return Target("its objects to be gone", texts + pods, {**options, "gone": True}, None if pods else _NO_PODS)
    kinds = [kind for each in contents if each for kind in re.findall(r"(?m)^kind: *[\"']?(\w+)", each.text)]
    if not all(contents) or not kinds:
        named = [*files, *step.task.loop[1].texts]
        names = [word for file in named for word in re.findall(r"[A-Za-z]+", file.rpartition("/")[2])]
        is_named_inert = any(_INERT.fullmatch(word) and word.lower() != "service" for word in names)
        return None if is_named_inert else Target("its objects", texts, options, _UNSEEN)
    active = [kind for kind in kinds if not _INERT.fullmatch(kind)]
    is_built_in = all(
        _WORKLOAD.fullmatch(kind) or kind in ("CustomResourceDefinition", "PersistentVolumeClaim", "APIService")
        for kind in active
    )
    if not active or {"Subscription", "OperatorGroup", "CatalogSource"} & set(kinds):
        return _of_definitions(_objects_in(contents), {}, options, gone)
    return Target("its objects", texts, options, None if is_built_in else _CUSTOM)


def _pods(manifest: Source) -> Iterator[str]:
    """The pods of its workloads, which outlast them."""
    for root in roles.documents_of(manifest):
        labels = root.get("spec").get("selector").get("matchLabels").pairs
        selector = ",".join(f"{name}={value.text}" for name, (_, value) in labels.items())
        namespace = root.get("metadata").get("namespace").text
        text = f"k8s:pod?selector={selector}" + (f"&namespace={namespace}" if namespace else "")
        if labels and _WORKLOAD.fullmatch(root.get("kind").text) and not jinja.is_templated(text):
            yield text


def _by_helm(step: Step, command: Command) -> Target | None:
    verb = next((word for word in command.words if word in ("install", "upgrade", "uninstall", "delete")), None)
    if not verb or {"--wait", "--atomic", "--dry-run", "--generate-name", "-g", "plugin"} & set(command.words):
        return None
    options = targets.cluster_options(step.task, command)
    if context := command.option("--kube-context"):
        options["context"] = context
    return _release(next(iter(_named(command, verb)), None), options, verb in ("uninstall", "delete"))


def _release(name: str | None, options: dict[str, Any], gone: bool) -> Target | None:
    if not name:
        return None
    # A claim outlives its release.
    text = f"k8s:{'pod' if gone else 'workloads'}?selector=app.kubernetes.io/instance={name}"
    if gone:
        return Target("the release's pods to be gone", [text], {**options, "gone": True}, _BY_LABEL)
    return Target("the release's workloads", [text], options, _BY_LABEL)
