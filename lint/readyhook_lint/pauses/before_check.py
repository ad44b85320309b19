"""A pause in front of a query that must give a certain answer can go, if the query is repeated until it does."""

from __future__ import annotations

import math
import re

from .. import patterns, polls
from ..source import Edit
from ..syntax import jinja
from ..syntax.tasks import Task
from . import before_poll, objects, purpose, replacement, started
from .in_tasks import Pause
from .steps import Around, Step

_DELAY = 5
_RESULT = "outcome"
_TESTS = frozenset(("grep", "test", "ls", "cat", "curl", "nc", "ping", "pgrep", "pg_isready", "dig", "nslookup"))
_ASKS_A_SERVER = patterns.lazy(
    r"\bpg_isready\b|(?:mysql|mariadb-)admin .*\bping\b|\bcurl .*(?<!\S)(?:-[sSkL]*f|--fail)"
)
_OWN_URL = patterns.lazy(r"https?://(?:localhost|127\.0\.0\.1|\{\{[^{}]*\}\}:(?:\d|\{\{))")
_FOR_A_START = patterns.lazy(r"(?i)\bto (?:come up|start|(?:be|become) (?:up|ready|available))\b")
# A failure for want of something. One for an error that shows up would not have happened yet.
_FOR_WANT = patterns.lazy(r"\bnot in\b|\bis not\b|!=|<|^not\b|(?<!\.rc )(?<!\.rc)== *(?:0\b|\"\"|'')|\bis failed")


def as_a_poll(pause: Pause, around: Around) -> tuple[Step, str] | None:
    """The next query, and the task that repeats it."""
    # What follows the wait_for of a delay may need more than the open port.
    steps = around.later[1:] if pause.is_delay else around.later
    check = next((step for step in steps if step.command or not step.is_passive), None)
    if pause.is_delay and not (check and check.task.module == "uri" and pause.task.arguments.get("port", "22") != "22"):
        return None
    if not check or check.task is pause.task or check.task.retries or check.task.loops or not pause.seconds:
        return None
    task, text = check.task, check.source.text
    needs_an_operator = _needs_an_operator(check, around)
    is_a_client = needs_an_operator or _is_a_client(check, around.before)
    is_query = polls.is_query(task) or polls.says_it_only_reads(task)
    if not (is_query or is_a_client) or replacement.obstacle_in_spelling(task, text):
        return None
    result = task.node.get("register").text
    later = (step.task for step in around.later[around.later.index(check) :])
    judge = next((each for each in later if each is not task and each.module != "debug"), None)
    conditions = _conditions(task, judge, result or _RESULT) if is_query else []
    if (
        not conditions
        and _fails_until_it_is_up(task, is_a_client)
        and (needs_an_operator or _is_for_a_start(pause, around))
    ):
        conditions = [f"{result or _RESULT} is not failed"]
    if not conditions:
        return None
    lines = [] if result else [f"register: {_RESULT}"]
    lines += ["until:", *(f"  - {replacement.scalar(condition)}" for condition in conditions)]
    lines += [f"retries: {max(3, math.ceil(2 * pause.seconds / _DELAY))}", f"delay: {_DELAY}"]
    start, end = task.span
    indent = " " * (start - text.rfind("\n", 0, start) - 1)
    poll = before_poll.shown(check, [Edit(end, end, "".join(f"\n{indent}{line}" for line in lines))])
    return (check, poll) if poll else None


def _needs_an_operator(step: Step, around: Around) -> bool:
    """Whether it applies custom resources, right after objects that may be their operator."""
    before, earlier = around.before, around.later[: around.later.index(step)][::-1] + around.earlier
    if not before or not objects.is_change(before) or len(step.task.commands()) > 1 or purpose.disrupts(before):
        return False
    return objects.applies_custom_resources(step, earlier) and not objects.applies_custom_resources(before, earlier)


def _is_a_client(step: Step, before: Step | None) -> bool:
    """Whether it may be repeated, and uses the unit that was just started: `rabbitmq_user` after rabbitmq-server."""
    task, unit = step.task, started.unit(before) if before else None
    if not unit or task.node.get("async"):
        return False
    if task.module == "get_url":
        return bool(_OWN_URL.match(task.arguments.get("url", "")))
    client = re.match(
        r"[a-z]{4,}?(?=ctl$|adm(?:in)?$|[_-]|$)", step.command.program if step.command else task.short_module
    )
    may_be_repeated = polls.is_query(task) and len(task.commands()) == 1 if step.command else "_" in task.short_module
    return bool(client and may_be_repeated and unit.replace("mariadb", "mysql").startswith(client[0]))


def _fails_until_it_is_up(task: Task, is_a_client: bool) -> bool:
    if task.ignores_failure or task.node.get("failed_when"):
        return False
    commands = task.commands()
    asks = len(commands) == 1 and _ASKS_A_SERVER.search(" ".join(commands[0].words))
    return bool(is_a_client or asks or task.module == "uri")


def _is_for_a_start(pause: Pause, around: Around) -> bool:
    is_shown = around.before and started.waits_for_the_old_one(around.before)
    return bool(is_shown or pause.is_delay or _FOR_A_START.search(pause.task.node.get("name").text))


def _conditions(task: Task, judge: Task | None, result: str) -> list[str]:
    """What must hold for the play to go on, by the task's own word or by that of the `assert` or `fail` after it."""
    failures = task.node.get("failed_when").texts
    if failures and not task.ignores_failure:
        # Of any other program the exit status only says that it ran.
        if _TESTS.isdisjoint(command.program for command in task.commands()):
            failures = [each for each in failures if ".rc" not in each]
        return [f"{result} is not failed"] if any(map(_FOR_WANT.search, failures)) else []
    last = task.commands()[-1].words if task.commands() else []
    if (
        last[:1] == ["grep"]
        and not any(word.startswith("-") and "v" in word for word in last)
        and not task.ignores_failure
    ):
        return [f"{result} is not failed"]
    if not judge or judge.loops or judge.node.get("vars"):
        return []
    if judge.module == "assert":
        wanted = [each for each in judge.argument("that").texts if result in jinja.names_used(each)]
        is_absence = all(map(polls.ABSENCE.search, wanted))
        return [] if is_absence else wanted
    failures = judge.node.get("when").texts if judge.module == "fail" else []
    if not any(result in jinja.names_used(each) and _FOR_WANT.search(each) for each in failures):
        return []
    return [] if any(map(jinja.is_templated, failures)) else [" or ".join(f"not ({each})" for each in failures)]
