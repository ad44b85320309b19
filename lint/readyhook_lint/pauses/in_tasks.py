"""Fixed pauses in Ansible tasks and in shell scripts."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from readyhook import pauses

from .. import patterns
from ..project import roles
from ..project.source import Source
from ..syntax import jinja
from ..syntax.shell import Command
from ..syntax.tasks import Task

OBSERVE = "readyhook.deploy.observe"

_JITTER = patterns.lazy(r"(?i)random|shuf|jitter|splay")
_OBSERVE_DEFAULT = "45"
_SHORTEST = 0.5


class Pause(NamedTuple):
    task: Task
    offset: int
    seconds: float | None
    lengths: list[str]  # as they are written, spelled as for `sleep`
    command: Command | None = None  # the sleep, in a task that runs commands
    is_delay: bool = False  # of a wait_for that goes on to wait for something

    @property
    def is_variable(self) -> bool:
        return pauses.seconds(self.lengths) is None

    @property
    def expression(self) -> str | None:
        """Its seconds in Jinja, if one variable gives them."""
        lengths = [length for length in self.lengths if length != "0"]
        variable = re.fullmatch(r"\{\{([^{}]*)\}\}([sm]?)", lengths[0]) if len(lengths) == 1 else None
        if not variable:
            return None
        length = jinja.operand(variable[1])
        return f"({length} | float * 60) | int" if variable[2] == "m" else f"{length} | int"


def pauses_of(task: Task, source: Source) -> Iterator[Pause]:
    if task.retries or "rescue" in task.sections:
        return
    found = []
    if task.module in ("pause", "wait_for", OBSERVE):
        is_delay = task.module == "wait_for" and (pauses.is_a_poll(task.arguments) or task.has_hidden_arguments)
        lengths = _lengths(task, is_delay)
        if lengths and not _JITTER.search(" ".join(lengths)):
            found.append(Pause(task, task.offset, None, lengths, is_delay=is_delay))
    elif task.commands("sleep") and not _is_detached(task):
        found = [Pause(task, each.offset("sleep"), None, each.words[1:], each) for each, _ in sleeps(task.commands())]
    for pause in found:
        seconds = pauses.seconds([roles.with_defaults(length, task, source) for length in pause.lengths])
        if seconds != 0:
            yield pause._replace(seconds=seconds)


def sleeps(commands: list[Command]) -> Iterator[tuple[Command, float | None]]:
    polling = _polling_functions(commands)
    for index, command in enumerate(commands):
        lengths = command.words[1:]
        if command.program != "sleep" or command.loops or command.background or not lengths:
            continue
        if lengths[0] in ("inf", "infinity") or _JITTER.search(" ".join(lengths)) or _is_brief(pauses.seconds(lengths)):
            continue
        before, after = commands[index - 1 : index] if index else [], commands[index + 1 : index + 2]
        is_retry = before and after and before[0].followed_by == "||" and before[0].words == after[0].words
        is_a_grace = any(map(is_hard_kill, commands[index + 1 : index + 4]))
        if not is_retry and not is_a_grace and polling.isdisjoint(group.function for group in command.groups):
            yield command, pauses.seconds(lengths)


def is_hard_kill(command: Command) -> bool:
    """A wait in place of the grace before it would fail on the very process that it is for."""
    is_kill = not {"kill", "pkill", "killall"}.isdisjoint([command.program, *command.words[1:3]])
    return is_kill and any(re.fullmatch(r"(?:-|--signal=)?(?:9|(?:SIG)?KILL)", word) for word in command.words)


def _is_brief(seconds: float | None) -> bool:
    """Such a sleep paces a dialogue with a program, and costs nothing."""
    return seconds is not None and seconds < _SHORTEST


def _polling_functions(commands: list[Command]) -> set[str]:
    """The shell functions that call themselves, or are only ever called in a loop or in the background."""
    defined = {group.function for command in commands for group in command.groups if group.function}
    repeated: set[str] = set()
    once: set[str] = set()
    recursive: set[str] = set()
    for call in (command for command in commands if command.words[0] in defined):
        is_recursive = any(group.function == call.words[0] for group in call.groups)
        (recursive if is_recursive else repeated if call.loops or call.background else once).add(call.words[0])
    return recursive | (repeated - once)


def _lengths(task: Task, is_delay: bool) -> list[str]:
    given = task.arguments
    if task.module == OBSERVE:
        return [f"{given['minutes']}m" if "minutes" in given else given.get("seconds", _OBSERVE_DEFAULT)]
    # A variable may give a wait_for its port, and then it sleeps no longer than one that has a port.
    return pauses.lengths(task.module, {**given, "port": "1"} if is_delay else given)


def _is_detached(task: Task) -> bool:
    """Whether the play goes on without it, it stands in for a long job, or it lets a task answer before a reboot."""
    if not task.node.get("async"):
        return False
    poll = task.node.get("poll").text
    goes_down = any(command.program in ("reboot", "shutdown", "poweroff") for command in task.commands())
    is_a_dummy = all(command.program in ("sleep", "echo") for command in task.commands())
    return is_a_dummy or poll == "0" or jinja.is_templated(poll) or goes_down
