"""A pause in front of a task that needs its outcome can go, if that task is repeated until it passes."""

from __future__ import annotations

import math

from .. import patterns
from ..project import polls
from ..project.source import Edit, Source
from ..syntax import jinja
from ..syntax.tasks import Task
from . import before_poll, clients, replacement
from .in_tasks import Pause
from .steps import Around, Step

_DELAY = 5
_RESULT = "outcome"
_TESTS = frozenset(("grep", "test", "ls", "cat", "curl", "nc", "ping", "pgrep", "pg_isready", "dig", "nslookup"))
# A failure for want of something. One for an error that shows up would not have happened yet.
_FOR_WANT = patterns.lazy(r"\bnot in\b|\bis not\b|!=|<|^not\b|(?<!\.rc )(?<!\.rc)== *(?:0\b|\"\"|'')|\bis failed")
_SEARCHES = patterns.lazy(r"""["'}] +(?:not +)?in +\w+\.stdout|\.stdout\S* +is (?:not )?search""")
_OPENING_SLEEP = patterns.lazy(r"sleep +(?:[\w.]+|\{\{[^{}]*\}\}) *(?:&&|;|(?=\n))\s*(?=[\w/.])")
# These need no server of the play's own, so the task that does may come after them.
_LOCAL = patterns.lazy(r"cron|user|group|pip|apt|yum|dnf|package|setup|(?:.*\.)?(?:firewalld|ufw)")


def as_a_poll(pause: Pause, around: Around, source: Source) -> tuple[Step, str] | None:
    """The task that needs the outcome, and the same task as it is repeated."""
    check = _next_check(pause, around)
    if not check or check.task.retries or not (pause.seconds or pause.expression):
        return None
    task, text = check.task, check.source.text
    opening = _OPENING_SLEEP.match(text, pause.offset) if task is pause.task else None
    if replacement.obstacle_in_spelling(task, text) or (task is pause.task and not (opening and _opens(pause))):
        return None
    result = task.node.get("register").text
    conditions, more = _judgement(check, around, result or _RESULT), []
    if not conditions and around.runs_with(check, pause) and clients.needs_the_outcome(check, pause, around, source):
        conditions = _success(task, result or _RESULT)
        # `failed_when` does not cover running out of retries.
        more = ["ignore_errors: true"] if task.ignores_failure and not task.inherited("ignore_errors") else []
    if not conditions:
        return None
    lines = [] if result else [f"register: {_RESULT}"]
    lines += ["until:", *(f"  - {replacement.scalar(condition)}" for condition in conditions)]
    lines += [f"retries: {replacement.scalar(_retries(pause))}", f"delay: {_DELAY}", *more]
    start, end = task.span
    indent = " " * (start - text.rfind("\n", 0, start) - 1)
    edits = [Edit(end, end, "".join(f"\n{indent}{line}" for line in lines))]
    poll = before_poll.shown(check, edits + ([Edit(*opening.span(), "")] if opening else []))
    return (check, poll) if poll else None


def _next_check(pause: Pause, around: Around) -> Step | None:
    steps = around.later[1:] if pause.is_delay else around.later
    steps = [step for step in steps if not _LOCAL.fullmatch(step.task.module)]
    # A script that only handles files may be the query.
    check = next((step for step in steps if not step.is_passive or (polls.is_query(step.task) and step.command)), None)
    # What follows the wait_for of a delay may need more than the open port.
    if pause.is_delay and not (check and check.task.module == "uri" and pause.task.arguments.get("port", "22") != "22"):
        return None
    return check


def _opens(pause: Pause) -> bool:
    """Whether the sleep comes first in its script, so that the rest can be repeated without it."""
    return pause.task.commands()[:1] == [pause.command] and not pause.task.loops


def _retries(pause: Pause) -> int | str:
    """Enough for twice the pause."""
    if pause.seconds:
        return max(3, math.ceil(2 * pause.seconds / _DELAY))
    return f"{{{{ {pause.expression} * 2 // {_DELAY} + 3 }}}}"


def _success(task: Task, result: str) -> list[str]:
    """What shows that the server has served a task."""
    failures = task.node.get("failed_when").texts
    if task.module == "uri" and not polls.is_query(task):
        # After any other answer the request may have had its effect.
        return [f"{result}.status not in [-1, 502, 503]"]
    if task.ignores_failure and not polls.is_query(task):
        return []  # it may fail on every run but the first
    if failures and task.ignores_failure:
        if task.runs_commands:
            return [f"{result}.rc == 0"]
        return [f"{result}.status == 200"] if task.module == "uri" else []
    return [f"{result} is not failed"] if not failures or any(map(_FOR_WANT.search, failures)) else []


def _judgement(check: Step, around: Around, result: str) -> list[str]:
    """The conditions of a query that is judged once."""
    task, later = check.task, (step.task for step in around.later[around.later.index(check) :])
    judge = next((each for each in later if each is not task and each.module != "debug"), None)
    conditions = [] if task.loops else _conditions(task, judge, result)
    # Nobody searches what an action prints.
    is_searched = _SEARCHES.search(" ".join([*conditions, *task.node.get("failed_when").texts]))
    is_query = polls.is_query(task) or polls.says_it_only_reads(task) or (is_searched and polls.may_only_read(task))
    return conditions if is_query else []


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
