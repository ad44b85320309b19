"""The `ignored-kubectl-error` rule."""

from __future__ import annotations

from typing import Iterator

from ..findings import Fault, Rule
from ..project.source import Source


def check(source: Source) -> Iterator[Fault]:
    for task in source.tasks:
        if task.ignores_failure and not task.node.get("register"):
            commands = task.commands("create") or task.commands("apply")
            verb = next((each.kubectl_verb for each in commands if each.kubectl_verb in ("create", "apply")), None)
            if verb:
                advice = "use `apply`, and let it fail" if verb == "create" else "let it fail"
                message = f"every error of this `{verb}` is ignored, even a bad manifest"
                yield Fault(task.offset, f"{message}; {advice}, or test its result", task.span)


RULE = Rule(
    name="ignored-kubectl-error",
    summary="`kubectl` or `oc` creates or applies something with errors ignored and no `register`",
    why='The intent is usually to get past "already exists". It also gets past a refused connection, a missing right '
    "and a bad manifest, so the play succeeds and the object is not there. `apply` accepts an object that exists.",
    example="tasks/main.yml",
    before="- name: Create the DNS add-on\n  ansible.builtin.command: kubectl create -f dns.yaml\n"
    "  ignore_errors: true\n",
    after="- name: Create the DNS add-on\n  ansible.builtin.command: kubectl apply -f dns.yaml\n",
    check=check,
)
