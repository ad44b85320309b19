"""A pause for a host to come back or to boot gives way to Ansible's own `reboot` or `wait_for_connection`."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from .. import patterns, polls
from . import before_poll, replacement, started
from .in_tasks import Pause
from .steps import Around, Step

_REBOOT = ["name: Reboot, and wait until the host is back", "ansible.builtin.reboot:"]
_LOGIN = ["name: Wait until a login works", "ansible.builtin.wait_for_connection:"]
_ON_THE_HOST = "it must open the play on that host, with `gather_facts: false`"
_FOR_A_LOGIN = patterns.lazy(r"(?i)boot|\bssh|log ?in\b|come (?:up|online)|start.?up|reachable|\bto (?:start|be up)\b")
_REBOOT_VARIABLE = patterns.lazy(r"\{\{ *\w*reboot_(?:command|cmd) *\}\}")
_FOR_A_BOOT = patterns.lazy(r"(?i)\b(?:boot(?:ing|up)?|ssh)\b")


class Advice(NamedTuple):
    step: Step
    words: str  # HERE stands for the step
    suggestion: str | None
    held_back: str


def advice(pause: Pause, around: Around) -> Advice | None:
    earlier = [step for step in around.earlier if not step.is_passive and step.task.module != "pause"]
    before, after = next(iter(earlier), None), around.after
    if not before:
        return None
    # A pause may make up for a poll of the port, which opens before a login works.
    passed = list(
        itertools.takewhile(lambda step: polls.is_wait(step.task) and step.task.module == "wait_for", earlier)
    )
    cause = next(iter(earlier[len(passed) :]), before) if not pause.is_delay else before
    waits = list(itertools.takewhile(lambda step: polls.is_wait(step.task), around.active_later))
    replaced = waits + (passed if _reboots(cause) else [])
    total = round((pause.seconds or 0) + sum(polls.seconds_allowed(each.task, each.source) or 0 for each in replaced))
    means_it_to_be_down = waits and polls.is_met_by_nothing(waits[-1].task)
    if _reboots(cause) and not any(replacement.runs_on(cause.task)) and not means_it_to_be_down:
        kept = replacement.kept_lines(cause.task, "become")
        return Advice(
            cause,
            "HERE reboots the host, so use the reboot module, which sees it go and come back",
            replacement.shown([*_REBOOT, f"  reboot_timeout: {max(600, total)}", *kept]),
            "it replaces the task that reboots, the pause and the waits around it",
        )
    if waits or before != around.before:
        return None
    login = replacement.shown([*_LOGIN, f"  timeout: {max(600, total)}", *replacement.kept_lines(pause.task)])
    is_for_a_login = not after or bool(_FOR_A_LOGIN.search(pause.task.node.get("name").text))
    if before.task.module == "wait_for" and before.task.arguments.get("port") == "22":
        words = "HERE only shows that the port is open, so wait for a login instead"
        if before_poll.is_for_own_host(before.task):
            return Advice(before, words, login, "the pause may be for more than the login")
        return (
            Advice(before, words, login, _ON_THE_HOST)
            if is_for_a_login and not polls.is_met_by_nothing(before.task)
            else None
        )
    # Only the pause's own words can show that it is for a machine which was started some steps before.
    for step in earlier if _FOR_A_BOOT.search(pause.task.node.get("name").text) else earlier[: int(is_for_a_login)]:
        if started.boots(step):
            return Advice(step, "HERE starts a machine, so wait for a login to it instead", login, _ON_THE_HOST)
    return None


def _reboots(step: Step) -> bool:
    """Whether its task has the host restart, and returns before that."""
    return any(
        command.program == "reboot"
        or bool(_REBOOT_VARIABLE.fullmatch(command.program))
        or (command.program == "shutdown" and bool({"-r", "--reboot"} & set(command.words)))
        or (command.program == "systemctl" and "reboot" in command.words)
        or [command.program, *command.words[1:]] in (["init", "6"], ["telinit", "6"])
        for command in step.task.commands()
    )
