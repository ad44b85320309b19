"""Edits that give a task the time of a pause: a longer timeout, more retries, or its first retries."""

from __future__ import annotations

import math
import re

from ..project import polls, roles
from ..project.source import Edit, Source
from ..syntax import jinja
from ..syntax.tasks import Task
from ..syntax.yaml_nodes import Node
from . import checks
from .editing import HeldBack, indent_at, require_plain, scalar
from .in_tasks import Pause

_RESULT = "ready_check"
_DELAY = 2
_BY_HAND = "the time that it allows is written in a way that cannot be added to"
_DELAY_PARAMETER = r"""\s+delay=(?:"[^"]*"|'[^']*'|\{\{[^{}]*\}\}|\d+)(?![^\s"'])"""


def more_time(pause: Pause, poll: Task, source: Source) -> list[Edit]:
    """Raises HeldBack."""
    text = source.text
    if poll.retries and not pause.is_delay:
        delay = roles.with_defaults(poll.node.get("delay").text or polls.DELAY, poll, source)
        if not re.fullmatch(r"0*[1-9]\d{0,8}", delay):
            raise HeldBack("the poll's `delay` is unknown, and with it the number of retries to add")
        return _adding(poll.node, "retries", polls.RETRIES, _times(pause, int(delay)), text)
    more = _times(pause, 1)
    if poll.value.get("wait").truth:
        return _adding(poll.value, "wait_timeout", polls.WAIT_TIMEOUT, more, text)
    if poll.module not in polls.TIMEOUTS or poll.has_hidden_arguments:
        raise HeldBack(_BY_HAND)
    # Its timeout stands in a map, or else beside its other arguments.
    for name in "timeout", "port", "path", "sleep", "connect_timeout", "delay":
        for holder in poll.value, poll.value.get("args"), poll.node.get("args"):
            if holder.get(name):
                return _adding(holder, "timeout", polls.TIMEOUTS[poll.module], more, text)
        if name in poll.arguments:
            break
    return _adding_to_parameters(poll, more, text)


def retries(pause: Pause, task: Task, text: str) -> list[Edit]:
    """Have a task tried for twice the pause, which costs time only on a slow day. Raises HeldBack."""
    require_plain(task, text)
    result, count = task.node.get("register").text or _RESULT, _times(pause, _DELAY)
    lines = [] if task.node.get("register") else [f"register: {result}"]
    condition = f"{result} is not failed"
    if checks.never_fails(task):
        statuses = ", ".join(checks.statuses(task))
        condition = f"{result}.rc == 0" if task.runs_commands else f"{result}.status in [{statuses}]"
        condition = f"ansible_check_mode or {condition}"
        # `failed_when` does not cover running out of retries.
        lines += [] if task.node.get("ignore_errors") else ["ignore_errors: true"]
    tries = max(2 * count, 3) if isinstance(count, int) else f"{{{{ 2 * ({count}) }}}}"
    lines += [f"until: {condition}", f"retries: {scalar(tries)}", f"delay: {_DELAY}"]
    start, end = task.span
    end = (text + "\n").index("\n", end)
    return [Edit(end, end, "".join(f"\n{indent_at(text, start)}{line}" for line in lines))]


def without_delay(task: Task, text: str) -> Edit:
    """A comment on the line of the delay stays. Raises HeldBack."""
    for holder in task.value, task.node.get("args"):
        if "delay" in holder.pairs and len(holder.entries) > 1:
            key, value = holder.pairs["delay"]
            if text[holder.start] == "{":
                comma = re.compile(r"\s*,\s*").match(text, value.end)
                start = key.start if comma else len(text[: key.start].rstrip().rstrip(","))
                return Edit(start, comma.end() if comma else value.end, "")
            if comment := re.compile(r"[ \t]+(?=#)").match(text, value.end):
                return Edit(key.start, comment.end(), "")
            return Edit(text.rfind("\n", 0, key.start), (text + "\n").index("\n", value.end), "")
    first = re.compile(_DELAY_PARAMETER[3:] + " +").match(text, task.value.start)
    if found := first or re.compile(_DELAY_PARAMETER).search(text, task.value.start, task.value.end):
        return Edit(*found.span(), "")
    raise HeldBack("the delay cannot be taken out cleanly")


def _times(pause: Pause, seconds: int) -> int | str:
    """How many steps of that length cover the pause: a number, or Jinja if a variable gives its length."""
    if not pause.is_variable:
        return math.ceil((pause.seconds or 0) / seconds)
    if not pause.expression:
        raise HeldBack("the length of the pause cannot be written as one expression")
    return pause.expression if seconds == 1 else f"{pause.expression} // {seconds} + 1"


def _sum(given: str, more: int | str) -> str:
    if re.fullmatch(r"[1-9]\d{0,8}", given):
        return str(int(given) + more) if isinstance(more, int) else f"{{{{ {given} + {more} }}}}"
    if variable := re.fullmatch(r"\{\{([^{}\n]*)\}\}", given):
        return f"{{{{ {jinja.operand(variable[1])} | int + {more} }}}}"
    raise HeldBack(_BY_HAND)


def _adding(holder: Node, key: str, default: str, more: int | str, text: str) -> list[Edit]:
    """Raise the number under a key of a map, or add the key."""
    if re.search(r"(?<![^\s\[{,])[&*]\w", text[holder.start : holder.end]):
        raise HeldBack("the poll is written with anchors")
    value = holder.get(key)
    total = _sum(value.text if value else default, more)
    total = total if total.isdigit() else scalar(total)
    if value:
        return [Edit(value.start, value.end, total)]
    # Not beside a delay, which may be on its way out.
    names = [name for name, _ in holder.entries]
    last = ([name for name in names if name.text != "delay" or key == "retries"] or names)[-1].start
    return [Edit(last, last, f"{key}: {total}" + (", " if text[holder.start] == "{" else f"\n{indent_at(text, last)}"))]


def _adding_to_parameters(poll: Task, more: int | str, text: str) -> list[Edit]:
    """The same for `key=value` arguments."""
    value = poll.value.get("module") or poll.value
    if value.pairs:
        raise HeldBack(_BY_HAND)
    if not value.text:
        require_plain(poll, text)
        line = f"\n{indent_at(text, poll.key.start)}  timeout: {scalar(_sum(polls.TIMEOUTS[poll.module], more))}"
        end = (text + "\n").index("\n", poll.key.end)
        return [Edit(end, end, re.sub(r'"(\d+)"', r"\1", line))]
    total = _sum(poll.arguments.get("timeout", polls.TIMEOUTS[poll.module]), more)
    if re.search(r"""["']|: | #""", total):
        raise HeldBack(_BY_HAND)
    given = re.compile(r"""(?<!\w)timeout=["']?(\d+|\{\{[^{}]*\}\})""").search(text, value.start, value.end)
    if given:
        return [Edit(*given.span(1), total)]
    anchor = re.compile(r"(?<!\w)(?:port|path|sleep)=").search(text, value.start, value.end)
    if not anchor or "timeout" in poll.arguments:
        raise HeldBack(_BY_HAND)
    end = value.end if value.plain else anchor.start()
    return [Edit(end, end, f" timeout={total}" if value.plain else f"timeout={total} ")]
