"""Which tasks fail when they come too early, and which of those are safe to repeat."""

from __future__ import annotations

import re

from .. import patterns
from ..project import polls
from ..syntax.shell import Command
from ..syntax.tasks import Task
from . import objects, steps, targets
from .causes import Cause, Motion
from .steps import Step

# These modules bring a server to a state, so a second try does no harm. The name of what was started must fit.
_CLIENT_MODULES = patterns.lazy(r"(mysql|postgres|mongo|rabbit|influx)(?:ql|db|mq)?_(?!query|script|copy|shell|pub)\w+")
_CLIENT_PROGRAMS = patterns.lazy(r"(?:mysql|mariadb|psql|mongo|redis-cli|rabbitmq|cqlsh|curl|wget)\w*")
_FAILS_ON_A_STATUS = patterns.lazy(r"-[a-zA-Z]*f[a-zA-Z]*|--fail(?:-with-body)?")
# A failure for want of something. One for an error that shows up would not have happened yet.
_FOR_WANT = patterns.lazy(r"""(?:["'].+["']|\w+\.status) +not in .*|\w+\.(?:rc|status|stdout) *!= *\S+""")
# What these say of a unit or a container is true as soon as it is started: the pause is for it to crash.
_LOOKS_AT_A_START = patterns.lazy(
    r"\b(?:systemctl|service|service_facts|systemd\w*|supervisorctl|pgrep|pidof|ps|inspect|\w+_container_info)\b"
)


def is_client(step: Step, port: str = "") -> bool:
    """Whether it needs more of a server than an open port."""
    if step.command and port and re.search(rf"(?<![\w.]){re.escape(port)}(?![\w.])", step.text):
        return True
    if step.command:
        return any(_CLIENT_PROGRAMS.fullmatch(word.rpartition("/")[2]) for word in step.command.words)
    is_request = step.task.module == "uri" and not targets.is_public(step.task.arguments.get("url", ""))
    return is_request or bool(re.match(r"mysql_|postgresql_|mongodb_|rabbitmq_|influxdb_", step.task.short_module))


def passes_at_once(step: Step) -> bool:
    """Whether it asks for what is so from the moment of a start, or for somebody else's server."""
    text = " ".join(each.text for each in steps.of(step.task, step.source))
    if _LOOKS_AT_A_START.search(text if step.command else step.task.module):
        return "healthy" not in " ".join([text, *step.task.node.get("until").texts])
    return any(map(targets.is_public, re.findall(r"""https?://[^\s"',]+""", text)))


def can_be_retried(step: Step, cause: Cause, following: list[Step]) -> bool:
    """Whether the task fails until what the pause was for has happened, and only then has any effect."""
    task = step.task
    if any(task.node.get(key) for key in ("until", "retries", "delay", "async")) or passes_at_once(step):
        return False
    failures = [] if never_fails(task) else task.node.get("failed_when").texts
    if never_fails(task) and (task.loops or not (task.runs_commands or task.module == "uri")):
        return False
    if not all(map(_FOR_WANT.fullmatch, failures)) or task.module == "raw" or _is_judged_later(step, following):
        return False
    # A refused request has no reply, and Ansible does not retry a task whose condition cannot be worked out.
    if not task.runs_commands and re.search(r"json|content", " ".join(failures + task.node.get("changed_when").texts)):
        return False
    if task.module == "uri":
        accepts_silence = re.search(r"-1|50[234]|\{", " ".join([*statuses(task), *failures]))
        return polls.is_query(task) and not accepts_silence and not task.has_hidden_arguments
    if task.module == "get_url":
        return bool(re.match(r"https?://(?:localhost|127\.0\.0\.1)\b", task.arguments.get("url", ""))) and not failures
    if client := _CLIENT_MODULES.fullmatch(task.short_module):
        started = cause.step.text.lower().replace("maria", "mysql") if cause.step else ""
        is_a_state = task.arguments.get("state", "present") in ("present", "absent", "enabled")
        return is_a_state and client[1] in started and not failures
    if objects.applies_custom_resources(step, [*cause.earlier]):
        return bool(cause.step and objects.is_change(cause.step)) and len(task.commands()) < 2 and not failures
    return cause.motion is not Motion.OTHER and _is_a_test(step, failures)


def statuses(task: Task) -> list[str]:
    """Those with which a uri task succeeds."""
    return task.argument("status_code").texts or [task.arguments.get("status_code", "200")]


def never_fails(task: Task) -> bool:
    return task.node.get("failed_when").truth is False


def _is_a_test(step: Step, failures: list[str]) -> bool:
    """Whether a script only reads, and its verdict is the task's."""
    commands = [each.command for each in steps.active(steps.of(step.task, step.source)) if each.command]
    commands = commands[commands[0].program == "sleep" :] if commands else []
    if not commands or commands[-1] is not step.task.commands()[-1] or re.search(r">(?!&| */dev/null)", _script(step)):
        return False
    if not polls.only_reads(commands[0]) or any(each.followed_by != "|" for each in commands[:-1]):
        return False
    if any(each.program not in ("grep", "jq", "head", "tail", "tr", "cut") for each in commands[1:]):
        return False
    # A file, such as a log, may hold the answer from an earlier run.
    if commands[0].program in ("cat", "grep", "ls", "stat", "test") or "logs" in commands[0].words:
        return False
    return any(".stdout" in each for each in failures) or _fails_when_early(commands[-1])


def _script(step: Step) -> str:
    return step.command.script.text if step.command else ""


def _fails_when_early(command: Command) -> bool:
    words = command.words
    if command.program == "grep":
        return not any(re.fullmatch(r"-\w*v\w*|--invert-match", word) for word in words)
    if command.program == "curl":
        return any(map(_FAILS_ON_A_STATUS.fullmatch, words))
    return "pg_isready" in (command.program, *words) or (command.program == "mysqladmin" and "ping" in words)


def _is_judged_later(step: Step, following: list[Step]) -> bool:
    """Whether a later task may want more of its result than that it succeeded."""
    result = step.task.node.get("register").text
    judges = (each.task for each in following if each.task is not step.task and each.task.module != "debug")
    conditions = " ".join(text for task in judges for text in (*task.argument("that").texts, *task.conditions))
    # Running out of retries marks a result as failed, whatever `failed_when` says.
    outcome = "" if never_fails(step.task) else r"| is |\.failed"
    harmless = rf"\.(?:status|rc)\b| is (?:not )?(?:defined|skipped){outcome}"
    return bool(result and re.search(rf"(?<![\w.]){re.escape(result)}\b(?!{harmless})", conditions))
