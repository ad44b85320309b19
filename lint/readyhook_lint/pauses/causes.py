"""The steps before a pause decide whether the test after it could pass too soon, on an old instance or a stale status.

They are followed through includes, roles and flushed handlers, on every way that leads to the pause.

| Before the pause | Its time may go to |
|---|---|
| one start: of a unit, a container, a machine or a background job; the creation of objects; `reboot` | any test |
| other steps after a start or an installation, or no step | a test that asks only for an answer, such as a GET |
| a command that creates something by name | a poll for that name |
| a change of workloads | `kubectl rollout status`, or `k8s_info` with `wait` |
| several starts, an unknown command alone, or a file that was just written | nothing |
| a reload, a kill, a reboot command or a restart that does not wait | nothing |

The `delay` of a `wait_for` goes in all but the last case. One of a minute or more, or of unknown length, goes only
after a start.
"""

from __future__ import annotations

import enum
import itertools
import re
from typing import NamedTuple, Sequence

from .. import patterns
from ..project import polls
from ..project.source import Source
from . import objects, steps
from .in_tasks import Pause
from .steps import Step

_SERVICES = ("service", "systemd", "systemd_service", "sysvinit", "supervisorctl", "win_service")
_CONTAINERS = patterns.lazy(r"(?:docker|podman)_(?:container|compose(?:_v2)?|service)|docker")
_PACKAGES = ("apt", "dnf", "package", "yum")
_MANAGERS = ("systemctl", "service", "supervisorctl")
_ENGINES = ("docker", "podman", "docker-compose", "podman-compose")
_MACHINES = patterns.lazy(
    r"ec2(?:_instance)?|gce|\w+_(?:instance|virtualmachine|droplet|vm)|(?:os_|hcloud_)?server|virt|proxmox(?:_kvm)?"
    r"|vmware_guest(?:_powerstate)?|lx[cd]_container"
)
_RUNNING = ("present", "started", "running", "active", "poweredon", "powered-on")
# This only ever holds a fix back, so it may match too much.
_TAKES_DOWN = patterns.lazy(
    r"(?i)re-?(?:start|boot|load|set|creat|deploy)|shut.?down|power|kexec|upgrad|terminat|come back|back (?:up|online)"
    r"|(?<![a-z])(?:p?kill(?:all)?|stop(?:ped|ping)?|halt|down|drain|hup|bounce|init 6)(?![a-z])"
)
_ALTERS = patterns.lazy(r"(?i)updat|upgrad|patch|chang|switch")
_ONLY_SIGNALS = patterns.lazy(r"reload|kill|reboot|poweroff|kexec|halt|stack|service update")
_COMMON_WORDS = {"compose", "docker", "item", "latest", "name", "restart", "server", "service", "start", "systemctl"}
# These neither start nor stop anything.
_BYSTANDERS = patterns.lazy(
    r"assert|fail|file|find|stat|slurp|ping|setup|(?:line|block)infile|replace|firewalld|ufw|iptables|\w+_(?:facts|info)"
    r"|cron|mkdir|chmod|chown|cat|grep|tee"
)


class Motion(enum.IntEnum):
    """From the most to the least that is known."""

    STARTING = 1  # something is coming up, and nothing from before can answer for it
    NOTHING = 2  # no step before it does anything
    SINCE_A_START = 3  # a step that we do not know follows a start or an installation, and nothing has stopped since
    OTHER = 4  # a step does something that we do not know
    UNSEEN = 5  # the steps before it are not in sight
    STOPPING = 6  # an old instance may answer for a while yet


class Cause(NamedTuple):
    motion: Motion
    step: Step | None = None
    earlier: Sequence[Step] = ()  # the nearest first
    is_one_of_several: bool = False  # a pause after it may be for any of several starts

    @property
    def host_was_down(self) -> bool:
        return bool(self.step and (_starts_a_machine(self.step) or self.step.task.module == "wait_for"))


def of(pause: Pause, source: Source) -> Cause:
    causes = [_in_history(history) for history in steps.histories(pause, source)]
    cause = max(causes, key=lambda each: each.motion, default=Cause(Motion.UNSEEN))
    words = f"{pause.task.node.get('name').text} {pause.task.arguments.get('prompt', '')} {source.name}"
    if cause.motion is not Motion.STARTING and _TAKES_DOWN.search(words):
        return cause._replace(motion=Motion.STOPPING)
    return cause


def _in_history(earlier: list[Step]) -> Cause:
    acting = [step for step in earlier if not is_bystander(step)]
    if acting and starts(start := acting[0]):
        # A server that was told to go a moment ago may still hold the port.
        lingering = (step for step in acting[1:3] if not starts(step) and _leaves_going(step, step.text))
        if not _has_ended_the_old(start) and any(lingering):
            return Cause(Motion.STOPPING, start, earlier)
        others = [each for each in acting[1:2] if starts(each) and _subject(each) != _subject(start)]
        is_many = start.task.loops and len(start.task.loop[1].items) != 1
        return Cause(Motion.STARTING, start, earlier, is_many or any(not polls.is_wait(each.task) for each in others))
    unknown = list(itertools.takewhile(lambda step: not starts(step), acting))
    for step in unknown:
        if _leaves_going(step, step.text_and_name):
            return Cause(Motion.STOPPING, step, earlier)
    if not acting:
        return Cause(Motion.NOTHING, None, earlier)
    follows_a_start = _in_history(acting[len(unknown) :]).motion is Motion.STARTING or _installs(acting[0])
    # After a poll, the pause is for more than the answer that the poll has had.
    is_new = follows_a_start and not any(_ALTERS.search(step.text_and_name) or step.task.retries for step in unknown)
    return Cause(Motion.SINCE_A_START if is_new else Motion.OTHER, acting[0], earlier)


def _has_ended_the_old(start: Step) -> bool:
    return start.task.module == "wait_for" or (_is_managed(start) and "restart" in start.text)


def _installs(step: Step) -> bool:
    """A package's scripts start its server, and return only when an older one has ended."""
    return step.task.module in _PACKAGES and step.task.arguments.get("state", "present") in ("present", "installed")


def _leaves_going(step: Step, words: str) -> bool:
    """Whether something may still be on its way down after this step."""
    has_ended = _is_managed(step) and not _returns_early(step) and not _ONLY_SIGNALS.search(step.text)
    return bool(_TAKES_DOWN.search(words)) and not has_ended


def _is_managed(step: Step) -> bool:
    """Whether it goes through a service manager or a container engine, which returns only when a stop is over."""
    if step.command:
        return step.command.program in (*_MANAGERS, *_ENGINES) and "exec" not in step.command.words
    return step.task.short_module in _SERVICES or bool(_CONTAINERS.fullmatch(step.task.short_module))


def is_bystander(step: Step) -> bool:
    task = step.task
    if task.module in ("wait_for", "wait_for_connection"):
        return not polls.is_met_by_nothing(task)
    if task.module in _SERVICES:
        return "state" not in task.arguments
    if step.command and step.command.program == "systemctl":
        return bool({"enable", "daemon-reload"} & set(step.command.words)) and "--now" not in step.command.words
    name = step.command.program if step.command else task.short_module
    return step.is_passive or step.is_pause or bool(_BYSTANDERS.fullmatch(name))


def _returns_early(step: Step) -> bool:
    in_background = step.command and (step.command.background or "--no-block" in step.command.words)
    return bool(in_background or step.task.node.get("async") or step.task.is_on("no_block"))


def starts(step: Step) -> bool:
    """Whether something is on its way up after this step, and any earlier instance of it has ended."""
    task, command = step.task, step.command
    if task.module == "wait_for":
        return task.arguments.get("state") == "stopped"
    if _returns_early(step):
        is_a_job = command and (command.background or task.node.get("poll").text == "0")
        return bool(is_a_job) and not _TAKES_DOWN.search(step.source.text[slice(*task.span)])
    if objects.creates(step):
        return not _ALTERS.search(step.text_and_name)
    if starts_a_container(step) or _starts_a_machine(step):
        return True
    if not command:
        is_start = task.short_module in _SERVICES and task.arguments.get("state") in ("started", "restarted")
        return is_start or task.short_module in ("reboot", "win_reboot")
    if command.program in _MANAGERS or "/init.d/" in command.words[0]:
        return bool({"start", "restart", "--now"} & set(command.words)) and "disable" not in command.words
    return "start" in command.words[1:3] or bool(re.fullmatch(r"start[\w-]*\.sh", command.program))


def starts_a_container(step: Step) -> bool:
    if not step.command:
        state = step.task.arguments.get("state", "started")
        return bool(_CONTAINERS.fullmatch(step.task.short_module)) and state in (*_RUNNING, "restarted")
    words = set(step.command.words)
    is_detached = "up" in words or ("run" in words and any(re.fullmatch(r"-[it]*d[it]*|--detach", w) for w in words))
    return (
        step.command.program in _ENGINES and "exec" not in words and bool(is_detached or words & {"start", "restart"})
    )


def _starts_a_machine(step: Step) -> bool:
    if step.command:
        return step.command.program in ("virsh", "qm", "pct", "lxc") and "start" in step.command.words
    given = step.task.arguments
    is_start = given.get("state", "present") in _RUNNING and given.get("command", "start") == "start"
    return is_start and bool(_MACHINES.fullmatch(step.task.short_module))


def names_the_start(text: str, cause: Cause) -> bool:
    """Whether the text shares a word with what was started."""
    start = cause.step
    if cause.motion is not Motion.STARTING or not start:
        return False
    names = start.text if start.command else f"{_subject(start)} {start.task.arguments.get('image', '')}"
    words = set(re.findall(r"[a-z]{4,}", names.lower())) - _COMMON_WORDS
    return any(word in text.lower() for word in words)


def has_started(cause: Cause, server: str) -> bool:
    """Whether the step before the pause starts or installs a server whose name fits the pattern."""
    start = cause.step
    names = start.task.for_each_item(start.text) if start and (starts(start) or _installs(start)) else []
    return any(re.search(server, name.lower()) for name in names)


def has_created(cause: Cause, poll: Step) -> bool:
    """Whether the poll asks by name for what the command before it has created, which has no earlier status."""
    command = cause.step.command if cause.step else None
    if not command or cause.motion > Motion.OTHER or "create" not in command.words[1:-1]:
        return False
    words, names = command.words, [name for name in command.options("--name") if name]
    if not names and not any(word.startswith("-") for word in words[-2:]):
        names = words[-1:]
    asked = poll.command.script.text if poll.command else poll.task.arguments.get("name", "")
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", asked) for name in names)


def _subject(step: Step) -> str:
    return step.command.words[-1] if step.command else step.task.arguments.get("name", "")
