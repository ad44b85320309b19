"""A command that reboots the host, with the pauses and polls after it, becomes Ansible's own `reboot`."""

from __future__ import annotations

import itertools
import math
import re

from .. import patterns
from ..project import polls, roles
from ..project.source import Edit, Source
from ..syntax import jinja
from ..syntax.shell import Command
from ..syntax.tasks import Task
from . import editing, in_tasks, steps
from .editing import HeldBack
from .in_tasks import Pause

_DEFAULT_TIMEOUT = 600
_REBOOT = patterns.lazy(
    r"reboot(?: now)?|systemctl reboot|(?:tel)?init 6|shutdown (?:-r|--reboot)(?: (?:now|\+?[01])(?: .*)?)?"
)
_SSH_PORT = patterns.lazy(r"22|\{\{.*(?:ssh|ansible)_port.*")
_OWN_HOST = patterns.lazy(
    r"\{\{[ (]*(?:(?:hostvars\[)?inventory_hostname|ansible_(?:facts\W+)?(?:ssh_host|host|fqdn|default_ipv4))\b"
)
# They were there because the connection broke.
_DROPPED = ("args", "async", "poll", "ignore_errors", "ignore_unreachable", "failed_when", "changed_when")


def is_login_poll(task: Task) -> bool:
    is_ssh = task.module == "wait_for" and _SSH_PORT.fullmatch(task.arguments.get("port", ""))
    return bool(is_ssh) or task.module == "wait_for_connection"


def is_for_another_host(poll: Task) -> bool:
    """Whether it polls the hosts of a list, which are not the one that the play is on."""
    return poll.loops and poll.loop_variable in jinja.names_used(poll.arguments.get("host", ""))


def tasks_around(pause: Pause, source: Source) -> list[Task]:
    """The task that reboots and those that wait for the host, if the pause is one of them."""

    def waits(task: Task) -> bool:
        return is_login_poll(task) or all(step.is_pause for step in steps.of(task, source))

    tasks, first = source.tasks, pause.task.number
    while first and waits(tasks[first]):
        first -= 1
    if not any(map(_reboots, tasks[first].commands())):
        return []
    following = list(itertools.takewhile(waits, tasks[first + 1 :]))
    # A pause after the host is back is for something else.
    ups = [n for n, task in enumerate(following) if is_login_poll(task) and not polls.is_met_by_nothing(task)]
    if not ups and any(map(is_login_poll, following)):
        return []  # the host is meant to be down
    following = following[: ups[0] + 1] if ups else following
    return [tasks[first], *following] if pause.task in following else []


def replacement(tasks: list[Task], source: Source) -> tuple[list[str], list[Edit]]:
    """The lines of the module, and the edits. Raises HeldBack."""
    reboot, *waits = tasks
    text, result = source.text, reboot.node.get("register").text
    others = [each for each in reboot.commands() if each.program not in ("sleep", "sync") and not _reboots(each)]
    if others or reboot.loops or reboot.arguments.keys() & {"creates", "removes"} or reboot.module == "raw":
        raise HeldBack("the task does more than reboot")
    if any(editing.runs_on(reboot)) or (reboot.parents and reboot.parents[0].get("hosts").text == "localhost"):
        raise HeldBack("the task may not reboot the host that the play is on")
    if result and re.search(rf"\b{re.escape(result)}\.(?!changed|skipped|failed)", text):
        raise HeldBack(f"`{result}` is used later, and the result of `reboot` has other keys")
    for task in waits:
        if task.parents != reboot.parents or not _OWN_HOST.match(task.arguments.get("host", "{{ ansible_host")):
            raise HeldBack("a wait after the reboot is in another block, or may be for another host")
    if roles.is_handler(reboot, source):
        raise HeldBack("a handler may be notified by its name")
    editing.require_plain(reboot, text)
    lines = ["ansible.builtin.reboot:", f"  reboot_timeout: {editing.scalar(_timeout(reboot, waits, source))}"]
    if "sudo" in reboot.commands()[0].script.text and not reboot.node.get("become"):
        lines.append("become: true")
    edits = [editing.removal(task, source) for task in waits]
    return lines, [editing.rewriting(reboot, lines, text, _DROPPED), *edits]


def _timeout(reboot: Task, waits: list[Task], source: Source) -> int | str:
    """All the time that the waits allowed, and at least Ansible's default. Raises HeldBack."""
    times = [pause for task in waits for pause in in_tasks.pauses_of(task, source)]
    for poll in filter(is_login_poll, waits):
        timeout = poll.arguments.get("timeout", polls.TIMEOUTS[poll.module])
        times.append(Pause(poll, poll.offset, polls.seconds_allowed(poll, source), [timeout]))
    variables = [each for each in times if each.is_variable or each.seconds is None]
    fixed = math.ceil(sum(each.seconds or 0 for each in times if each not in variables))
    for each in variables:
        task = each.task
        is_defined = not task.node.get("vars") and not task.loops and set(task.conditions) <= set(reboot.conditions)
        if not each.expression or task.retries or not is_defined:
            raise HeldBack("the time that the host is allowed is a variable that the reboot may not have")
    total = " + ".join([*(str(each.expression) for each in variables), *([str(fixed)] if fixed else [])])
    return f"{{{{ [{_DEFAULT_TIMEOUT}, {total}] | max }}}}" if variables else max(fixed, _DEFAULT_TIMEOUT)


def _reboots(command: Command) -> bool:
    return bool(_REBOOT.fullmatch(" ".join([command.program, *command.words[1:]])))
