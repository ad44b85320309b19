"""The `hand-made-wait` rule."""

from __future__ import annotations

import math
import re
from typing import Iterator

from ..findings import Fault, Fix, Rule
from ..pauses import editing, hand_made, steps, waits
from ..project import polls
from ..project.source import Source
from ..syntax import jinja
from ..syntax.tasks import Task

_MESSAGE = "this poll can be a readyhook.deploy.wait, which ends sooner and says why it failed"
_RISK = "the wait needs the readyhook.deploy collection"
_DROPPED = ("args", "register", "until", "retries", "delay", "changed_when")


def check(source: Source) -> Iterator[Fault]:
    for task in source.tasks:
        target = hand_made.target(steps.Step(task, next(iter(task.commands()), None), source))
        if not target:
            continue
        fault = Fault(task.offset, _MESSAGE, task.span)
        seconds = polls.seconds_allowed(task, source)
        if not target.texts or any(re.search(r"[$`\n]", text) for text in target.texts):
            yield fault._replace(fix=Fix.by_hand("its condition cannot be carried over exactly"))
            continue
        lines = waits.module_lines(target, math.ceil(seconds) if seconds else None)
        lines += ["delegate_to: localhost"] if task.key.text == "local_action" else []
        kept = [*(editing.loop_lines(task) if task.loops else ()), *editing.kept_lines(task, *editing.PLACEMENT)]
        obstacle = target.doubt or _obstacle(task, source) or (None if seconds else "its time is unknown")
        try:
            editing.require_plain(task, source.text)
            fix = Fix.unsafe([editing.rewriting(task, lines, source.text, _DROPPED)], _RISK)
        except editing.HeldBack as reason:
            fix = Fix.by_hand(str(reason))
        yield fault._replace(fix=Fix.by_hand(obstacle) if obstacle else fix, suggestion=editing.shown(lines + kept))


def _obstacle(task: Task, source: Source) -> str | None:
    result = task.node.get("register").text
    if result and polls.is_result_read(result, task, source):
        return f"`{result}` is used later, and a wait's result has other keys"
    if any(task.node.get(keyword) for keyword in ("failed_when", "notify", "async")) or task.module == "raw":
        return "the task does more than wait"
    if task.has_hidden_arguments and not task.runs_commands:
        return "a variable or `module_defaults` may give it more arguments"
    times = [task.node.get("retries").text, task.node.get("delay").text]
    times += [task.arguments.get(name, "") for name in ("timeout", "wait_timeout")]
    times += [command.option("--timeout") or "" for command in task.commands()]
    if any(map(jinja.is_templated, times)):
        return "the time that it allows is a variable, which an inventory may set"
    return None


RULE = Rule(
    name="hand-made-wait",
    summary="A poll could be a wait with the same condition and time",
    why="This rule moves a repository over, and runs only when it is named in `select`. It finds `wait_for`, and "
    "polls with `uri`, `systemctl is-active`, `kubectl wait`, `kubectl rollout status` and `k8s_info`. "
    "`--unsafe-fixes` rewrites them. It holds back if the registered result is used later, if the time is a variable, "
    "or if the condition cannot be carried over exactly. A `wait_for` with a `delay` is rewritten only once "
    "`fixed-pause` has taken the delay out. The wait allows `retries` times `delay`, plus the time of each attempt.\n"
    "A wait is stricter in three ways. These are not ready: a port that closes each connection at once, a unit that "
    "keeps crashing, and an object whose controller has not seen its latest change.",
    example="tasks/main.yml",
    before="- name: Wait for the API\n  ansible.builtin.uri:\n    url: http://localhost:8080/health\n"
    "  register: health\n  until: health.status == 200\n  retries: 12\n  delay: 10\n",
    after="- name: Wait for the API\n  readyhook.deploy.wait:\n    targets:\n      - http://localhost:8080/health\n"
    '    expect_status: "200"\n    timeout: 120\n',
    check=check,
)
