"""The Kubernetes objects that a step changes or waits for, as targets of a wait."""

from __future__ import annotations

import re
from typing import Sequence

from .. import patterns
from ..project import polls, roles
from ..syntax import jinja
from ..syntax.shell import Command
from ..syntax.tasks import Task
from . import targets
from .steps import Step
from .targets import Target

_WORKLOADS = {"Deployment", "StatefulSet", "DaemonSet"}
# These are ready as soon as they exist.
_SETTINGS = patterns.lazy(
    r"ConfigMap|Secret|Namespace|Service(?:Account)?|(?:Cluster)?Role(?:Binding)?|CustomResourceDefinition"
    r"|\w+Class|NetworkPolicy|PodDisruptionBudget|\w+WebhookConfiguration"
)
_EDITS_A_WORKLOAD = patterns.lazy(r" (?:rollout restart|set \w+|scale|patch) .*\b(?:deploy|statefulset|daemonset)")
_LOOKED_UP = patterns.lazy(r"""lookup\( *['"](?:ansible\.builtin\.)?(file|template)['"], *['"]([^'"]+)['"] *[,)]""")
_TAKES_A_VALUE = patterns.lazy(r"-[nlfocs]|--(?:namespace|selector|kubeconfig|context|for|timeout|output|server)")
_ACCESS = patterns.lazy(
    r"--token|--as\b|--server|\s-s\s|--user|--cluster|\bapi_key\b|\busername\b|microk8s|_certs?[:=]|--insecure"
)
_CUSTOM_GROUP = patterns.lazy(r"""(?m)^ *apiVersion: *["']?[\w.-]+\.\w+(?<!\.k8s\.io)(?<!\.openshift\.io)/""")


def creates(step: Step) -> bool:
    """Whether it makes objects that were not there or brings an add-on, so that no status of theirs is stale."""
    if not is_change(step):
        return False
    if not step.command:
        is_an_add_on = step.task.arguments.get("src", "").startswith("https://")
        return is_an_add_on or step.task.argument("definition").get("kind").text == "Subscription"
    if step.command.program == "helm":
        return "install" in step.command.words
    source = step.command.option("-f", "--filename", "-k") or ""
    return bool(source) and (step.command.kubectl_verb == "create" or source.startswith("https://"))


def is_change(step: Step) -> bool:
    if not step.command:
        return step.task.short_module in ("k8s", "helm") and step.task.arguments.get("state") != "absent"
    return step.uses_kubernetes and bool({"apply", "create", "install", "upgrade"} & set(step.command.words))


def changes_workloads(step: Step, earlier: Sequence[Step]) -> bool:
    """Whether it gives workloads their new generation itself."""
    is_helm = (step.command.program if step.command else step.task.short_module) == "helm"
    is_an_edit = step.command and step.uses_kubernetes and _EDITS_A_WORKLOAD.search(step.text)
    return bool(is_an_edit or made_by(step, earlier) or (is_helm and is_change(step)))


def is_waiting_query(task: Task) -> bool:
    return task.short_module == "k8s_info" and bool(task.argument("wait").truth)


def awaits_a_rollout(task: Task) -> bool:
    if command := polls.kubectl_wait(task):
        return command.kubectl_verb == "rollout"
    is_for_a_workload = task.arguments.get("kind") in _WORKLOADS and "wait_condition" not in task.arguments
    return is_waiting_query(task) and is_for_a_workload


def made_by(step: Step, earlier: Sequence[Step]) -> Target | None:
    """The workloads of a manifest that the project holds."""
    task, command = step.task, step.command
    if not is_change(step) or task.loops or task.is_on("wait") or "host" in task.arguments:
        return None
    files, text = _manifests(step, earlier)
    kinds = set(re.findall(r"""(?m)^kind: *["']?([^\s"']+)""", text))
    # An address for a load balancer may never come.
    if not kinds & _WORKLOADS or not all(map(_SETTINGS.fullmatch, kinds - _WORKLOADS)) or "LoadBalancer" in text:
        return None
    options = targets.cluster_options(task, command) if command else targets.module_options(task)
    return Target([f"k8s-file:{file}" for file in files], options) if files else None


def applies_custom_resources(step: Step, earlier: Sequence[Step]) -> bool:
    """Such a step may be repeated, and fails until their operator has brought its definitions and its webhook."""
    if not is_change(step) or (step.command and step.command.kubectl_verb != "apply"):
        return False
    lookup = _LOOKED_UP.search(step.text)
    kind, name = lookup.groups() if lookup else ("template", step.task.arguments.get("template", ""))
    file = roles.find(step.source, name, f"{kind}s")
    return bool(_CUSTOM_GROUP.search(file.text if file else _manifests(step, earlier)[1] or step.text))


def _manifests(step: Step, earlier: Sequence[Step]) -> tuple[list[str], str]:
    """The files that it applies and their text, if the project holds them all."""
    task, command = step.task, step.command
    if not command:
        files = task.argument("src").texts
    elif command.program == "helm" or any(each.program == "cd" for each in task.commands()) or "--dry-run" in step.text:
        files = []
    else:
        files = [targets.from_chdir(task, file) for file in command.options("-f", "--filename")]
    contents = [targets.content_of(file, step, earlier) for file in files]
    return (files, "\n".join(each.text for each in contents if each)) if all(contents) else ([], "")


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
    return Target([text], options)


def rolled_out_by(step: Step, command: Command) -> Target | None:
    """What a `kubectl rollout status` waits for."""
    named = _named(command, "rollout")[1:] if command.kubectl_verb == "rollout" else []
    if len(named) != 2 or jinja.is_templated(named[0]):
        return None
    return Target([f"k8s:{named[0].lower()}/{named[1]}"], targets.cluster_options(step.task, command))


def has_own_access(step: Step) -> bool:
    """Whether it may reach its cluster by more than a kubeconfig and a context that we can see."""
    has_defaults = any(holder.get("module_defaults") for holder in step.task.holders)
    if step.task.argument("kubeconfig").pairs:
        return True
    return bool(
        has_defaults or _ACCESS.search(step.text) or (step.command and jinja.is_templated(step.command.program))
    )


def _named(command: Command, verb: str) -> list[str]:
    """The words after the verb that are no options, with `KIND/NAME` as two."""
    words = command.words[command.words.index(verb) :]
    plain = [
        word
        for previous, word in zip(words, words[1:])
        if not word.startswith("-") and "=" not in word and not _TAKES_A_VALUE.fullmatch(previous)
    ]
    return [part for word in plain for part in word.split("/", 1)]
