"""Write the readyhook.deploy.wait task that takes the place of a pause."""

from __future__ import annotations

import json
import math
import re

from ..project import polls, roles
from ..project.source import Edit, Source
from ..syntax import jinja
from ..syntax.tasks import Task
from ..syntax.yaml_nodes import ABSENT
from . import editing, objects, targets
from .editing import PLACEMENT, HeldBack, scalar
from .in_tasks import Pause
from .steps import Step
from .targets import Target

_DEFAULT_TIMEOUT = 300
_UNSET: dict[str, str | bool] = {"delegate_to": "{{ inventory_hostname }}", "run_once": False, "become": False}
_DROPPED = ("args", "async", "poll", "changed_when", *PLACEMENT)
_KNOWN_VARIABLES = {"KUBECONFIG", "K8S_AUTH_KUBECONFIG", "PATH"}


def module_lines(target: Target, timeout: int | str | None) -> list[str]:
    options = {**target.options, **({} if timeout in (None, _DEFAULT_TIMEOUT) else {"timeout": timeout})}
    lines = ["readyhook.deploy.wait:", "  targets:", *(f"    - {_entry(text)}" for text in target.texts)]
    return lines + [f"  {name}: {scalar(value)}" for name, value in options.items()]


def _entry(text: str) -> str:
    """A host that a variable supplies stands apart from its port, since it may be an IPv6 address."""
    address = re.fullmatch(rf"tcp://(.*\{{\{{.*):(\d+|{jinja.EXPRESSION})", text)
    return f"{{host: {json.dumps(address[1])}, port: {json.dumps(address[2])}}}" if address else scalar(text)


def instead_of(pause: Pause, target: Target, model: Step, source: Source) -> tuple[list[Edit], str | None]:
    """The edits, and the task to show. It looks from where `model`, which shows its target, runs. Raises HeldBack."""
    task, text = pause.task, source.text
    _require_same_meaning(pause, target, model, source)
    lines = [*module_lines(target, _timeout(pause)), *_placement_lines(task, model.task)]
    conditions = [each for each in model.task.conditions if each not in task.conditions]
    if conditions and task.node.get("when"):
        raise HeldBack("the pause and the task that shows its target have different conditions")
    lines += ["when:", *(f"  - {scalar(condition)}" for condition in conditions)] if conditions else []
    editing.require_only_a_pause(task, text)
    if len(task.commands()) < 2:
        name = [f"name: {scalar(each)}" for each in task.node.get("name").texts]
        return [editing.rewriting(task, lines, text, _DROPPED)], editing.shown(name + lines + editing.kept_lines(task))
    if roles.is_handler(task, source):
        raise HeldBack("a task after a handler would not be notified")
    lines.insert(0, "name: Wait until it is ready")
    edits = [editing.without_last_sleep(pause, text), editing.addition(task, lines, text)]
    return edits, editing.shown(lines + editing.kept_lines(task))


def for_a_port(pause: Pause, source: Source) -> tuple[Edit, str | None]:
    """A wait for the port of a wait_for. Unlike that, it sees through a forwarder. Raises HeldBack."""
    task, given = pause.task, pause.task.arguments
    allowed = polls.seconds_allowed(task, source)
    is_plain = given.keys() <= {"host", "port", "delay", "timeout", "state", "sleep", "connect_timeout", "msg"}
    is_read = any(polls.is_result_read(name, task, source) for name in task.node.get("register").texts)
    if not is_plain or task.has_hidden_arguments or is_read:
        raise HeldBack("the task does more than a wait would")
    if allowed is None or pause.is_variable or jinja.is_templated(given.get("timeout", "")):
        raise HeldBack("the time that it allows is a variable, which an inventory may set")
    editing.require_plain(task, source.text)
    target = targets.server(given.get("host", "127.0.0.1"), given["port"], "tcp")
    lines = module_lines(target, math.ceil(allowed + (pause.seconds or 0)))
    lines += ["delegate_to: localhost"] if task.key.text == "local_action" else []
    shown = None if task.loops else editing.shown(lines + editing.kept_lines(task, *PLACEMENT))
    return editing.rewriting(task, lines, source.text, ("args",)), shown


def _timeout(pause: Pause) -> int | str:
    if not pause.is_variable:
        return max(_DEFAULT_TIMEOUT, 2 * math.ceil(pause.seconds or 0))
    if not pause.expression:
        raise HeldBack("the length of the pause cannot be written as one expression")
    return f"{{{{ [{_DEFAULT_TIMEOUT}, {pause.expression} * 2] | max }}}}"


def _require_same_meaning(pause: Pause, target: Target, model: Step, source: Source) -> None:
    """The target must mean the same in the place of the pause as it does in its own step."""
    task = model.task
    written = " ".join([*target.texts, *map(str, target.options.values())])
    if model.source is not source or re.search(r"[$`\n]|\{%", written) or editing.holds_secret(written):
        raise HeldBack("its target cannot be written out here")
    between = source.tasks[pause.task.number + 1 : task.number]
    own = {id(holder.raw) for holder in pause.task.holders}
    unknown = {name for each in between for name in each.defined_names} | (
        {task.loop_variable} if task.loops else set()
    )
    unknown.update(*(holder.get("vars").pairs for holder in task.holders if id(holder.raw) not in own))
    expressions = [*re.findall(jinja.EXPRESSION, written), *task.conditions, *task.inherited("delegate_to").texts]
    is_made_later = any(each.module == "include_vars" or _writes(each, written) for each in between)
    if unknown & jinja.names_used(" ".join(expressions)) or is_made_later:
        raise HeldBack("its target uses a variable or a file that the pause does not have")
    environments = [holder.get("environment") for holder in task.holders]
    has_environment = any(each.text or each.items or each.pairs.keys() - _KNOWN_VARIABLES for each in environments)
    if has_environment or (target.texts[0].startswith("k8s") and objects.has_own_access(model)):
        raise HeldBack("the task that shows its target may reach it in a way that the wait would not")
    if "raw" in (task.module, pause.task.module):
        raise HeldBack("`raw` suggests a host without Python, which a wait needs")
    may_fail = task.ignores_failure or task.node.get("failed_when") or "never" in task.tags - pause.task.tags
    if may_fail and not target.texts[0].startswith("kube-api"):
        raise HeldBack("the task that shows its target may fail or be left out, so the target may never come")


def _writes(task: Task, paths: str) -> bool:
    return "dest" in task.arguments and task.arguments["dest"] in paths


def _placement_lines(task: Task, model: Task) -> list[str]:
    lines = []
    for keyword in PLACEMENT:
        wanted = editing.placement(model, keyword)
        around = editing.setting(next((each.get(keyword) for each in task.holders[1:] if each.get(keyword)), ABSENT))
        if wanted is None and around is not None:
            wanted = _UNSET.get(keyword)
        if wanted is not None and wanted != around:
            lines.append(f"{keyword}: {scalar(wanted)}")
    return lines
