"""Tasks that wait by asking again, as opposed to actions that are tried again."""

from __future__ import annotations

import re

from readyhook import pauses

from .. import patterns
from ..syntax.shell import Command
from ..syntax.tasks import Task
from . import roles
from .source import Source

# What Ansible takes when a task names none.
TIMEOUTS = {"wait_for": "300", "wait_for_connection": "600", "readyhook.deploy.wait": "300"}
RETRIES, DELAY, WAIT_TIMEOUT = "3", "5", "120"
SUCCEEDS = r"@ is (?:succeeded|success|successful|not failed)|not @\.failed"  # as a pattern for `clauses`

_READING_MODULE = patterns.lazy(r".*_(?:info|facts)|stat|find|slurp|ping|setup")
_READING_MODE = patterns.lazy(r"get\w*|query|list|status|info")
_READING_WORD = patterns.lazy(r"get|ls|list|show|status|stat|describe|inspect|ps|logs|health|ping|info|is-active|--raw")
_READING_PROGRAMS = frozenset("cat dig grep ls nslookup nc netstat pg_isready pgrep pidof ping ss stat test".split())  # noqa: SIM905
_SENDS = patterns.lazy(r"-[A-Za-z]*[dFTOo]|--(?:data.*|form|upload-file|output)|(?:-X)?(?:POST|PUT|PATCH|DELETE)")
_ACTING_WORD = patterns.lazy(r"add|apply|create|delete|destroy|install|label|patch|pull|push|remove|restart|rm|upgrade")
_SUCCESS = patterns.lazy(r"\bis (?:not )?(?:succe|fail)|\| *(?:succe|fail)|\.failed\b|\.rc *== *0")
_ABSENCE = patterns.lazy(
    r"""(?<!\.rc)(?<!\.rc )== *(?:-1|["']?0\b|""|''|\[\])|\bnot in\b|\.rc *(?:!= *0|== *1)|is failed"""
)
_PRESENCE = patterns.lazy(r"""^(?!.*\bnot\b).*(?:["'] in |> *0|>= *1|== *["'][A-Za-z]|\[0\].* is defined)""")
_NAMED_SO = patterns.lazy(r"(?i)\bwait|\bpoll")


def is_wait(task: Task) -> bool:
    if task.module == "wait_for":
        return pauses.is_a_poll(task.arguments)
    if task.module in TIMEOUTS or kubectl_wait(task):
        return True
    condition = " ".join(task.node.get("until").texts)
    if not condition:
        return False
    is_named_so = bool(_NAMED_SO.search(task.node.get("name").text)) and not _acts(task)
    # A query that is merely repeated until it works may go over a bad line.
    return is_named_so or (is_query(task) and not _SUCCESS.search(condition))


def clauses(task: Task) -> list[str]:
    """The parts of `until` that must all hold, with `@` for the result."""
    name = task.node.get("register").text
    parts = [part.strip() for text in task.node.get("until").texts for part in re.split(r"\s+and\s+", text)]
    parts = [re.sub(rf"(?<![\w.'\"]){re.escape(name)}\b", "@", part) if name else part for part in parts]
    return parts or ["@ is succeeded"]


def is_query(task: Task) -> bool:
    """Whether it only reads, so that it may be repeated."""
    if task.runs_commands:
        return any(map(only_reads, task.commands())) and not _acts(task)
    if task.module == "uri":
        return task.arguments.get("method", "GET").upper() in ("GET", "HEAD") and "dest" not in task.arguments
    modes = (task.arguments.get(name, "") for name in ("mode", "command", "state"))
    return bool(_READING_MODULE.fullmatch(task.short_module)) or any(map(_READING_MODE.fullmatch, modes))


def is_met_by_nothing(task: Task) -> bool:
    """Whether a poll waits for an absence, and so succeeds before what it is about has begun."""
    if task.module == "wait_for":
        return task.arguments.get("state") in ("stopped", "absent", "drained")
    conditions = task.node.get("until").texts
    parts = [part for each in conditions for part in ([each] if " or " in each else each.split(" and "))]
    needs_something = any(_PRESENCE.search(part) and not _ABSENCE.search(part) for part in parts)
    return (not needs_something and any(map(_ABSENCE.search, conditions))) or task.is_on("gone")


def kubectl_wait(task: Task) -> Command | None:
    """Its `kubectl wait` or `kubectl rollout status`."""
    for command in task.commands("wait") or task.commands("rollout"):
        if command.kubectl_verb == "wait" or (command.kubectl_verb == "rollout" and "status" in command.words):
            return command
    return None


def seconds_allowed(task: Task, source: Source) -> float | None:
    """For how long a task keeps trying: 0 if it tries once, None if that is unknown."""

    def number(text: str) -> float | None:
        return pauses.seconds([roles.with_defaults(text, task, source)])

    once: float | None = 0
    if command := kubectl_wait(task):
        once = number(command.option("--timeout") or ("30" if command.kubectl_verb == "wait" else "600"))
    elif task.module in TIMEOUTS and is_wait(task):
        once = number(task.arguments.get("timeout", TIMEOUTS[task.module]))
    elif task.is_on("wait"):
        once = number(task.arguments.get("wait_timeout", WAIT_TIMEOUT))
    if not task.retries:
        return once
    retries, delay = number(task.node.get("retries").text or RETRIES), number(task.node.get("delay").text or DELAY)
    return None if once is None or retries is None or delay is None else once + retries * (once + delay)


def is_result_read(name: str, task: Task, source: Source) -> bool:
    start, end = task.span
    # A file that registers the same name reads its own result.
    own = re.compile(rf"register: *{re.escape(name)}\b")
    return _reads(name, source.text[:start] + source.text[end:]) or any(
        _reads(name, text) and not own.search(text)
        for under in (roles.folder_of(source) or source.folder, "")  # the nearest first, to spare the rest
        for _, text in source.project.texts_with(name, source.path, under)
    )


def _reads(name: str, text: str) -> bool:
    """A task's own `register` and `until`, and comments, are no use of another task's result."""
    for use in re.finditer(rf"{re.escape(name)}\b(?<![\w-]{re.escape(name)})", text):
        line = text[text.rfind("\n", 0, use.start()) + 1 : use.start()]
        if not re.match(r"[ \t-]*(?:#|register:|until:|name:(?!.*\{\{))", line):
            return True
    return False


def _acts(task: Task) -> bool:
    return any(_ACTING_WORD.fullmatch(word) for command in task.commands() for word in command.words[1:])


def only_reads(command: Command) -> bool:
    if command.program == "curl":
        return not any(_SENDS.fullmatch(word) for word in command.words[1:])
    if any(map(_ACTING_WORD.fullmatch, command.words[1:])):
        return False
    is_reader = command.program in _READING_PROGRAMS or "pg_isready" in command.words  # also through `docker exec`
    return is_reader or any(map(_READING_WORD.fullmatch, command.words[1:]))
