"""The steps that run before and after a pause, through includes and handlers."""

from __future__ import annotations

import itertools
from typing import Iterator, NamedTuple

from ..project import polls, roles
from ..project.source import Source
from ..syntax import jinja
from ..syntax.shell import Command
from ..syntax.tasks import Task
from .in_tasks import Pause

# A wait must look from the same host, and as the same user, as the task that showed its target.
PLACEMENT = ("delegate_to", "connection", "run_once", "become", "become_user")

_REACH = 8  # tasks on each side
_MAX_DEPTH = 3  # of includes
_MOST_CALLERS = 4
# These neither start nor use a service, so the evidence may lie beyond them.
_PASSIVE_MODULES = frozenset(
    """add_host assert blockinfile copy debug fail file include_vars lineinfile ping set_fact slurp stat template
    tempfile""".split()  # noqa: SIM905
)
_PASSIVE_PROGRAMS = frozenset("echo printf true : set export cat grep tee mkdir rm cp chmod date cd".split())  # noqa: SIM905
_READING_MODULES = ("slurp", "stat", "lineinfile", "blockinfile", "file")
_READING_PROGRAMS = ("cat", "grep", "cp", "chmod")


class Step(NamedTuple):
    task: Task
    command: Command | None
    source: Source
    via: tuple[Task, ...] = ()  # the includes that lead from the pause's file to it

    @property
    def is_passive(self) -> bool:
        if self.task.retries and polls.is_wait(self.task):
            return False
        return self.command.program in _PASSIVE_PROGRAMS if self.command else self.task.module in _PASSIVE_MODULES

    @property
    def looks_at_files(self) -> bool:
        """Whether it may need a file that something has yet to write."""
        return self.command.program in _READING_PROGRAMS if self.command else self.task.module in _READING_MODULES

    @property
    def uses_kubernetes(self) -> bool:
        if self.command:
            return self.command.kubectl_verb not in (None, "config") or self.command.program == "helm"
        return self.task.short_module.partition("_")[0] == "k8s" or self.task.short_module in ("helm", "kube")

    @property
    def text(self) -> str:
        return " ".join(self.command.words) if self.command else self.source.text[slice(*self.task.span)]

    @property
    def arguments(self) -> str:
        """Like `text`, but without what the task is named, when it runs and whom it notifies."""
        if self.command:
            return self.text
        nodes = self.task.value, self.task.node.get("args")
        return " ".join(self.source.text[node.start : node.end] for node in nodes if node)

    @property
    def conditions(self) -> list[str]:
        return [condition for task in (*self.via, self.task) for condition in task.conditions]


class Around(NamedTuple):
    """Both lists have the nearest step first."""

    earlier: list[Step]
    later: list[Step]

    @property
    def before(self) -> Step | None:
        return next((step for step in self.earlier if not step.is_passive), None)

    @property
    def after(self) -> Step | None:
        return next((step for step in self.later if not step.is_passive), None)

    @property
    def active_later(self) -> list[Step]:
        return [step for step in self.later if not step.is_passive]

    @property
    def may_be_for_a_file(self) -> bool:
        """Whether a step on the way to `after` could be what the pause is for."""
        return any(step.looks_at_files for step in itertools.takewhile(lambda step: step.is_passive, self.later))

    def runs_with(self, step: Step, pause: Pause) -> bool:
        """Whether a later step runs whenever the pause matters. If not, the next would be left with no wait at all."""
        shared = [*pause.task.conditions, *(self.before.conditions if self.before else ())]
        ours = jinja.names_used(" ".join(shared)) | {step.task.loop_variable, "ansible_check_mode"}
        return all(ours & jinja.names_used(part) for condition in step.conditions for part in condition.split(" and "))


class _Placed(NamedTuple):
    task: Task
    source: Source
    via: tuple[Task, ...] = ()


def around(pause: Pause, source: Source) -> Around:
    own = _steps(_Placed(pause.task, source))
    index = [step.command for step in own].index(pause.command)
    earlier, later = own[:index][::-1], own[index + (not pause.is_delay) :]
    for steps, direction in (earlier, -1), (later, 1):
        for placed in itertools.islice(_onward(pause.task, source, direction, _MAX_DEPTH), _REACH):
            steps += _steps(placed)[::direction]
    return Around(earlier, later)


def _steps(placed: _Placed) -> list[Step]:
    commands: list[Command | None] = [*placed.task.commands()]
    return [Step(placed.task, command, placed.source, placed.via) for command in commands or [None]]


def _onward(task: Task, source: Source, direction: int, depth: int) -> Iterator[_Placed]:
    """The tasks that run after this one, or before it. Past the end of its file they are those of its callers."""
    tasks = roles.tasks_of(source)
    index = tasks.index(task)
    is_handler = roles.is_handler(task, source) and not _is_one_handler(source)
    for other in (tasks[number] for number in range(index + direction, len(tasks) if direction > 0 else -1, direction)):
        if _play(other) != _play(task):
            return
        if "rescue" not in other.sections and (not is_handler or _run_together(task, other, source)):
            yield from _expanded(_Placed(other, source), direction)
    callers = roles.callers(source) if depth and not _play(task) else []
    if len(callers) <= _MOST_CALLERS and not any(caller.loops for _, caller in callers):
        ways = [_onward(caller, file, direction, depth - 1) for file, caller in callers]
        # As far as they all go on in the same way.
        for first, *others in zip(*ways):
            if any(_place(other) != _place(first) for other in others):
                return
            yield first


def _is_one_handler(source: Source) -> bool:
    """Whether a handler includes the file, so that its tasks always run together."""
    callers = [] if source.name.startswith("main.") else roles.callers(source)
    return bool(callers) and all(task.module == "include_tasks" for _, task in callers)


def _place(placed: _Placed) -> tuple[str, int]:
    return placed.source.path, placed.task.offset


def _expanded(placed: _Placed, direction: int) -> Iterator[_Placed]:
    task, source, via = placed
    inner: list[_Placed] = []
    if task.module == "meta" and task.value.text == "flush_handlers":
        tasks = roles.tasks_of(source)
        notified = _notified(tasks[: tasks.index(task)], source, _MAX_DEPTH)
        inner = [
            _Placed(each, file, (*via, task)) for file, each in roles.handlers(source) if roles.topics(each) & notified
        ]
    elif not task.loops and (file := roles.included(task, source)):
        inner = [_Placed(each, file, (*via, task)) for each in roles.tasks_of(file) if "rescue" not in each.sections]
    if not inner or len(via) >= _MAX_DEPTH:
        yield placed
        return
    for each in inner[::direction]:
        yield from _expanded(each, direction)


def _notified(tasks: list[Task], source: Source, depth: int) -> set[str]:
    names = {name for task in tasks for name in task.node.get("notify").texts}
    files = filter(None, (roles.included(task, source) for task in tasks)) if depth else ()
    return names.union(*(_notified(roles.tasks_of(file), file, depth - 1) for file in files))


def _run_together(handler: Task, other: Task, source: Source) -> bool:
    """Handlers that stand together need not run together."""
    if handler.parents and handler.parents[-1].get("block") and handler.parents == other.parents:
        return True
    ours, theirs = roles.topics(handler), roles.topics(other)
    if ours & theirs or ours & set(other.node.get("notify").texts) or theirs & set(handler.node.get("notify").texts):
        return True
    lists = [
        set(task.node.get("notify").texts)
        for topic in ours
        for file in roles.mentioning(source, topic)
        for task in roles.tasks_of(file)
    ]
    return any(names & ours for names in lists) and all(names & theirs for names in lists if names & ours)


def _play(task: Task) -> tuple[int, str] | None:
    return (task.parents[0].start, task.sections[0]) if task.parents and task.parents[0].get("hosts") else None
