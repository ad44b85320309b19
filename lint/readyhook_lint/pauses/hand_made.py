"""The target that has the same condition as a hand-made poll."""

from __future__ import annotations

import re
from typing import Any

from ..project import polls
from . import objects, targets
from .steps import Step
from .targets import Target

_INEXACT = Target([], {})
_LITERAL = r"""\d+|'[\w ./-]*'|"[\w ./-]*\""""
_PATH = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[\d+\])*"
_WAIT_FOR = {"host", "port", "path", "state", "timeout", "sleep", "connect_timeout", "msg", "search_regex"}
_K8S_INFO = {"kind", "name", "namespace", "kubeconfig", "context", "api_version", "label_selectors"}
_K8S_WAIT = {"wait", "wait_condition", "wait_timeout", "wait_sleep"}


def target(step: Step) -> Target | None:
    """None if it is no poll of a known kind. One whose condition cannot be carried over has no `texts`."""
    task = step.task
    if task.module == "wait_for" and polls.is_wait(task):
        is_a_check = task.arguments.get("state") == "stopped" and task.arguments.get("timeout") == "1"
        return None if is_a_check else _wait_for(step)  # that a port is free
    if step.command and (task.retries or polls.kubectl_wait(task)):
        return _command(step)
    if task.module == "uri" and task.retries and task.arguments.get("method", "GET").upper() == "GET":
        return _uri(step)
    if task.short_module == "k8s_info" and (task.retries or task.is_on("wait")):
        return _k8s_info(step)
    return None


def _wait_for(step: Step) -> Target:
    given = step.task.arguments
    state = given.get("state", "started")
    is_up = state in ("started", "present")
    if set(given) - _WAIT_FOR or step.task.retries or given.keys() >= {"port", "path"}:
        return _INEXACT
    options: dict[str, Any] = {"expect_text": given["search_regex"]} if "search_regex" in given else {}
    if "path" in given and (is_up or (state == "absent" and not options)):
        return Target([f"file:{given['path']}"], options if is_up else {"gone": True})
    # To wait_for, a port that does not answer at all has stopped too.
    if not is_up:
        return _INEXACT
    return targets.server(given.get("host", "127.0.0.1"), given["port"], "tcp")._replace(options=options)


def _uri(step: Step) -> Target:
    task = step.task
    found = targets.of_plain_get(task)
    if not found or not found.texts[0].startswith(("http://", "https://", "{{")):
        return _INEXACT
    statuses = set(found.options.get("expect_status", "200").split(","))
    options, expected = dict(found.options), []
    for clause in polls.clauses(step.task):
        if status := re.fullmatch(r"@\.status *(?:== *(\d+)|in *[\[(]([\d, ]+)[\])])", clause):
            statuses &= set(re.findall(r"\d+", status[1] or status[2]))
        elif field := re.fullmatch(rf"@\.json\.({_PATH}) *== *({_LITERAL})", clause):
            expected.append(f"{field[1]} == {field[2]}")
        elif (text := re.fullmatch(r"""(['"])([^'"\\{]+)\1 in @\.content""", clause)) and "expect_text" not in options:
            options["expect_text"] = re.escape(text[2])
        elif not re.fullmatch(rf"{polls.SUCCEEDS}|@\.(?:json|status) is defined", clause):
            return _INEXACT
    # uri follows a redirect even if its status is listed.
    if not statuses or any(status.startswith("3") for status in statuses):
        return _INEXACT
    options.update(expect_status=",".join(sorted(statuses)), **({"expect": " and ".join(expected)} if expected else {}))
    return found._replace(options=options)


def _command(step: Step) -> Target | None:
    command = polls.kubectl_wait(step.task) or step.command
    asks_systemd = command and command.program == "systemctl" and "is-active" in command.words
    if not command or not (asks_systemd or polls.kubectl_wait(step.task)):
        return None
    is_plain = len(step.task.commands()) == 1 and not step.task.arguments.keys() & {"creates", "removes"}
    works = rf"{polls.SUCCEEDS}|@\.rc *== *0"
    if asks_systemd:
        words = [word for word in command.words[1:] if word not in ("is-active", "--quiet", "-q")]
        is_active = rf"""{works}|@\.stdout *== *['"]active['"]"""
        is_plain = (
            is_plain and len(words) == 1 and all(re.fullmatch(is_active, each) for each in polls.clauses(step.task))
        )
        return Target([f"systemd:{words[0]}"], {}) if is_plain else _INEXACT
    found = objects.awaited_by(step, command) or objects.rolled_out_by(step, command)
    is_plain = is_plain and all(re.fullmatch(works, each) for each in polls.clauses(step.task))
    if not found or not is_plain or objects.has_own_access(step):
        return _INEXACT
    if command.kubectl_verb == "rollout" and not command.option("--timeout"):
        return found._replace(doubt="`rollout status` has no deadline here, and a wait always has one")
    return found


def _k8s_info(step: Step) -> Target:
    task, given = step.task, step.task.arguments
    labels = ",".join(task.argument("label_selectors").texts).replace(" ", "") if "label_selectors" in given else None
    is_selection = labels is not None and (not re.fullmatch(r"[\w./=,-]+", labels) or "name" in given)
    # Without a namespace the module looks in all of them.
    is_plain = {"kind", "namespace"} <= set(given) <= _K8S_INFO | _K8S_WAIT
    if not is_plain or is_selection or objects.has_own_access(step):
        return _INEXACT
    group = given.get("api_version", "v1").rpartition("/")[0]
    text = f"k8s:{given['kind'].lower()}{f'.{group}' if group else ''}"
    text += f"/{given['name']}" if "name" in given else f"?selector={labels}" if labels else ""
    options = {**targets.module_options(task), "condition": "exists"}
    if task.is_on("wait"):
        wanted = task.argument("wait_condition")
        if task.retries or not task.argument("wait").truth or wanted.pairs.keys() - {"status"} != {"type"}:
            return _INEXACT
        status = wanted.get("status").truth if wanted.get("status") else True
        condition = wanted.get("type").text + ("" if status else "=False")
        doubt = "`k8s_info` passes if no such object ever appears, and a wait does not"
        return _INEXACT if status is None else Target([text], {**options, "condition": condition}, doubt)
    expected, must_exist = [], False
    for clause in polls.clauses(step.task):
        field = re.fullmatch(rf"(?:@\.resources\[0\]|@\.resources\.0)\.({_PATH}) *== *({_LITERAL})", clause)
        if field and "name" in given:
            expected.append(f"{field[1]} == {field[2]}")
        elif re.fullmatch(r"@\.resources(?: *\| *length *(?:> *0|>= *1))?", clause):
            must_exist = True
        elif clause != "@.resources is defined":
            return _INEXACT
    if not expected and not must_exist:
        return _INEXACT
    return Target([text], {**options, **({"expect": " and ".join(expected)} if expected else {})})
