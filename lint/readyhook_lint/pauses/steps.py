"""The steps that run before and after a pause."""

from __future__ import annotations

import itertools
from typing import Iterable, Iterator, NamedTuple

from readyhook import pauses

from ..project import roles
from ..project.source import Source
from ..syntax.shell import Command
from ..syntax.tasks import Task
from .in_tasks import OBSERVE, Pause

_REACH = 8  # tasks on each side
_MAX_DEPTH = 3  # of includes
_MOST_HISTORIES = 8
# These neither start nor use a service, and need no file that one writes.
_PASSIVE_MODULES = ("add_host", "copy", "debug", "include_vars", "set_fact", "tempfile", "template")
_PASSIVE_PROGRAMS = ("echo", "printf", "true", ":", "set", "export", "date", "cd", "source", ".")


class Step(NamedTuple):
    task: Task
    command: Command | None
    source: Source

    @property
    def is_passive(self) -> bool:
        if self.command:
            return self.command.program in _PASSIVE_PROGRAMS
        return self.task.module in _PASSIVE_MODULES and not self.task.is_on("remote_src")

    @property
    def is_pause(self) -> bool:
        if self.command:
            return self.command.program == "sleep"
        only_sleeps = self.task.module == "wait_for" and not pauses.is_a_poll(self.task.arguments)
        return only_sleeps or self.task.module in ("pause", OBSERVE)

    @property
    def uses_kubernetes(self) -> bool:
        if self.command:
            return self.command.kubectl_verb not in (None, "config") or self.command.program == "helm"
        return self.task.short_module.partition("_")[0] in ("k8s", "helm")

    @property
    def text(self) -> str:
        """The command, or the module with its arguments."""
        if self.command:
            return " ".join(self.command.words)
        nodes = self.task.value, self.task.node.get("args")
        return " ".join([self.task.module, *(self.source.text[node.start : node.end] for node in nodes if node)])

    @property
    def text_and_name(self) -> str:
        return f"{self.text} {self.task.node.get('name').text}"

    @property
    def line(self) -> int:
        return self.source.position(self.task.offset)[0]


def of(task: Task, source: Source) -> list[Step]:
    return [Step(task, command, source) for command in task.commands()] or [Step(task, None, source)]


def later(pause: Pause, source: Source) -> list[Step]:
    """Those of its own file and play, which a fix can edit. A delay is followed by its own poll."""
    own = of(pause.task, source)
    own = own[[step.command for step in own].index(pause.command) + (not pause.is_delay) :]
    tasks = itertools.islice(_beside(pause.task, source, 1), _REACH)
    return own + [step for task in tasks for step in of(task, source)]


def with_includes(steps: list[Step]) -> Iterator[Step]:
    """The same, with the first steps of an included file in the place of its include."""
    for step in steps:
        file = roles.included(step.task, step.source)
        yield from (each for task in roles.tasks_of(file)[:_REACH] for each in of(task, file)) if file else [step]


def active(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if not step.is_passive]


def histories(pause: Pause, source: Source) -> list[list[Step]]:
    """For each way that leads to the pause, through includes and handlers, the steps before it, the nearest first.

    There is none if the ways are not known.
    """
    own = of(pause.task, source)
    own = own[: [step.command for step in own].index(pause.command)][::-1]
    ways = list(itertools.islice(_ways(pause.task, source, _REACH, _MAX_DEPTH), _MOST_HISTORIES + 1))
    return [own + way for way in ways] if len(ways) <= _MOST_HISTORIES else []


def _ways(task: Task, source: Source, reach: int, depth: int) -> Iterator[list[Step]]:
    before = (each for other in _beside(task, source, -1) for each in _backwards(other, source, _MAX_DEPTH))
    tasks = list(itertools.islice(before, reach))
    steps = [step for other, file in tasks for step in of(other, file)[::-1]]
    callers = roles.callers(source) if depth and len(tasks) < reach and not _play(task) else []
    for file, caller in callers:
        yield from (steps + way for way in _ways(caller, file, reach - len(tasks), depth - 1))
    is_included_unseen = roles.folder_of(source) and not source.name.startswith("main.") and not _play(task)
    if not callers and (active(steps) or not is_included_unseen):
        yield steps


def _beside(task: Task, source: Source, direction: int) -> Iterator[Task]:
    tasks = roles.tasks_of(source)
    for number in range(task.number + direction, len(tasks) if direction > 0 else -1, direction):
        if _play(tasks[number]) != _play(task):
            return
        if "rescue" not in tasks[number].sections:
            yield tasks[number]


def _backwards(task: Task, source: Source, depth: int) -> Iterator[tuple[Task, Source]]:
    """The task, or the tasks that it stands for, the last first."""
    inner: list[tuple[Source, Task]] = []
    if task.module == "meta" and task.value.text == "flush_handlers":
        notified = _notified(roles.tasks_of(source)[: task.number], source, _MAX_DEPTH)
        inner = [(file, each) for file, each in roles.handlers(source) if roles.topics(each) & notified]
    elif not task.loops and (file := roles.included(task, source)):
        inner = [(file, each) for each in roles.tasks_of(file) if "rescue" not in each.sections]
    if not inner or not depth:
        yield task, source
        return
    for home, each in reversed(inner):
        yield from _backwards(each, home, depth - 1)


def _notified(tasks: list[Task], source: Source, depth: int) -> set[str]:
    names = {name for task in tasks for name in task.node.get("notify").texts}
    files = filter(None, (roles.included(task, source) for task in tasks)) if depth else ()
    return names.union(*(file.project.once(_notified_in, file, depth - 1) for file in files))


def _notified_in(source: Source, depth: int) -> set[str]:
    return _notified(roles.tasks_of(source), source, depth)


def _play(task: Task) -> tuple[int, bool] | None:
    """Where its play starts, and whether it is one of the play's handlers."""
    is_in_a_play = task.parents and task.parents[0].get("hosts")
    return (task.parents[0].start, task.sections[0] == "handlers") if is_in_a_play else None
