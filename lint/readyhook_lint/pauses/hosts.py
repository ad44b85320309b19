"""A pause for a host to come back or to boot gives way to Ansible's own `reboot` or `wait_for_connection`."""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

from .. import patterns
from ..project import polls
from ..project.source import Source
from . import before_poll, replacement, started
from .in_tasks import Pause
from .steps import Around, Step

_REBOOT = ["name: Reboot, and wait until the host is back", "ansible.builtin.reboot:"]
_LOGIN = ["name: Wait until a login works", "ansible.builtin.wait_for_connection:"]
_ON_THE_HOST = "it must open the play on that host, with `gather_facts: false`"
_FOR_MORE = "the pause may be for more than the login"
_NOT_DOWN_YET = "a host that is to reboot may not be down yet"
_FOR_A_HOST = patterns.lazy(
    r"(?i)\b(?:hosts?|vms?|machines?|instances?|systems?)\b.{0,40}"
    r"\b(?:boot(?:ing)?|come (?:back|up|online)|reconnect)\b"
)
_FOR_A_LOGIN = patterns.lazy(r"(?i)boot|\bssh|log ?in\b|come (?:up|online)|start.?up|reachable|\bto (?:start|be up)\b")
_REBOOT_VARIABLE = patterns.lazy(r"\{\{ *\w*reboot_(?:command|cmd) *\}\}")
_FOR_A_BOOT = patterns.lazy(r"(?i)\b(?:boot(?:ing|up)?|ssh)\b")


class Advice(NamedTuple):
    step: Step | None
    words: str  # HERE stands for the step
    suggestion: str | None
    held_back: str


def advice(pause: Pause, around: Around, source: Source) -> Advice | None:
    earlier = [step for step in around.earlier if not step.is_passive and step.task.module != "pause"]
    waits = list(itertools.takewhile(lambda step: polls.is_wait(step.task), around.active_later))
    if earlier and (reboot := _for_a_reboot(pause, earlier, waits)):
        return reboot
    if waits or pause.is_delay or next(iter(earlier), None) != around.before:
        return None
    return _for_a_login(pause, earlier, around, source)


def _for_a_reboot(pause: Pause, earlier: list[Step], waits: list[Step]) -> Advice | None:
    # A pause may make up for a poll of the port, which opens before a login works.
    passed = list(
        itertools.takewhile(lambda step: polls.is_wait(step.task) and step.task.module == "wait_for", earlier)
    )
    cause = earlier[0] if pause.is_delay else next(iter(earlier[len(passed) :]), earlier[0])
    means_it_to_be_down = waits and polls.is_met_by_nothing(waits[-1].task)
    if not _reboots(cause) or any(replacement.runs_on(cause.task)) or means_it_to_be_down:
        return None
    total = (pause.seconds or 0) + sum(polls.seconds_allowed(each.task, each.source) or 0 for each in waits + passed)
    kept = replacement.kept_lines(cause.task, "become")
    return Advice(
        cause,
        "HERE reboots the host, so use the reboot module, which sees it go and come back",
        replacement.shown([*_REBOOT, f"  reboot_timeout: {max(600, round(total))}", *kept]),
        "it replaces the task that reboots, the pause and the waits around it",
    )


def _for_a_login(pause: Pause, earlier: list[Step], around: Around, source: Source) -> Advice | None:
    before, name = around.before, pause.task.node.get("name").text
    is_for_a_login = not around.after or bool(_FOR_A_LOGIN.search(name))
    if before and before.task.module == "wait_for" and before.task.arguments.get("port") == "22":
        if polls.is_met_by_nothing(before.task) or pause.task.inherited("connection").text == "local":
            return None
        words = "HERE only shows that the port is open, so wait for a login instead"
        if before_poll.is_for_own_host(before.task):
            return Advice(before, words, _login(pause), _FOR_MORE)
        return Advice(before, words, *_login_elsewhere(pause, around, source)) if is_for_a_login else None
    # Only the pause's own words can show that it is for a machine which was started some steps before.
    causes = earlier if _FOR_A_BOOT.search(name) else earlier[: int(is_for_a_login)]
    if boot := next(filter(started.boots, causes), None):
        words = "HERE starts a machine, so wait for a login to it instead"
        return Advice(boot, words, *_login_elsewhere(pause, around, source))
    if before and (started.waits_for_its_reboot(before) or started.starts_something(before)):
        return None
    ping = next(iter(around.later), None)
    if before and ping and ping.task.short_module in ("ping", "win_ping"):
        host = ping.task.inherited("delegate_to").text
        login = _login(pause, *([f"delegate_to: {replacement.scalar(host)}"] if host else []))
        return Advice(ping, "HERE needs a login, so wait for one instead", login, _NOT_DOWN_YET)
    if around.after or not _FOR_A_HOST.search(name):
        return None
    words = "it is for a host to come up, so wait for a login to that instead"
    login, doubt = _login_elsewhere(pause, around, source)
    return Advice(None, words, login, f"{_NOT_DOWN_YET}, and {doubt}")


def _login_elsewhere(pause: Pause, around: Around, source: Source) -> tuple[str | None, str]:
    """The wait for another host than the play's own, and why it is held back."""
    delegation = _on_the_next_hosts(pause, around, source)
    return _login(pause, *delegation), _FOR_MORE if delegation else _ON_THE_HOST


def _on_the_next_hosts(pause: Pause, around: Around, source: Source) -> list[str]:
    """What takes a wait from a play on the controller to the hosts of the play after it."""
    own = pause.task.parents[0] if pause.task.parents else None
    if not own or own.get("hosts").text not in ("localhost", "127.0.0.1") or pause.task.inherited("connection"):
        return []
    plays = (play for root in source.documents for play in root.items)
    hosts = next((play.get("hosts").text for play in plays if play.start > own.start), "")
    is_still_empty = any(step.task.module == "add_host" for step in around.later)
    if is_still_empty or not re.fullmatch(r"(?!localhost|127\.)[\w:,-]+", hosts):
        return []
    return ['delegate_to: "{{ item }}"', f"loop: \"{{{{ query('inventory_hostnames', '{hosts}') }}}}\""]


def _login(pause: Pause, *more: str) -> str | None:
    timeout = f"{{{{ [600, {pause.expression}] | max }}}}" if pause.expression else max(600, round(pause.seconds or 0))
    lines = [*_LOGIN, f"  timeout: {replacement.scalar(timeout)}", *more, *replacement.kept_lines(pause.task)]
    return replacement.shown(lines)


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
