"""These tasks count as failing when they are early, and as safe to repeat.

- A GET with `uri`, and `get_url` from localhost.
- `curl --fail`, `wget --spider`, `pg_isready`, `mysqladmin ping` or `status`, a `SELECT 1` with `mysql` or `psql`,
  `rabbitmq-diagnostics check_running` and `kubectl wait`.
- A query that ends in `grep`, or whose `failed_when` asks for something in its output.
- A module that sets a state in MySQL, PostgreSQL, MongoDB, RabbitMQ, InfluxDB, Grafana, Keycloak or Kubernetes, right
  after that server is started or installed.
- Custom resources that are applied after other objects.
"""

from __future__ import annotations

import re

from .. import patterns
from ..project import polls
from ..syntax.shell import Command
from ..syntax.tasks import Task
from . import causes, objects, steps, targets
from .causes import Cause
from .steps import Step

# The modules that bring a server to a state, so that a second try does no harm, and what that server is called.
_SERVER_OF = {
    r"mysql_\w+": r"mysql|maria|percona",
    r"postgresql_\w+": r"postgres",
    r"mongodb_\w+": r"mongo",
    r"rabbitmq_\w+": r"rabbit",
    r"influxdb_\w+": r"influx",
    r"grafana_\w+": r"grafana",
    r"keycloak_\w+": r"keycloak",
    r"k8s": r"k3s|k0s|rke2|kube-apiserver",
}
# These act each time that they run, or succeed with no server.
_NO_STATE = patterns.lazy(r"\w+_(?:query|script|copy|shell|publish|write|ping|pg_hba|replication|shutdown)")
# The arguments with which each program only reads, and fails until its server answers.
# `redis-cli ping` is missing since it succeeds on an error, and `nc -z` since a forwarder satisfies it.
_SELECTS_ONE = r"(?:.* )?-\w*[ec] (?i:select (?:1|version\(\)));?"
_PINGS = {
    "curl": r"(?:.* )?(?:-[a-zA-Z]*f[a-zA-Z]*|--fail(?:-with-body)?)(?: .*)?",
    "mariadb": _SELECTS_ONE,
    "mysql": _SELECTS_ONE,
    "mysqladmin": r"(?:-\S+ (?:[^-\s]\S* )?)*(?:ping|status)(?: -.*)?",
    "pg_isready": r".*",
    "psql": _SELECTS_ONE,
    "rabbitmq-diagnostics": r"(?:-q )?check_running",
    "wget": r".*--spider\b.*",
}
_ANSWERED = patterns.lazy(rf"{polls.SUCCEEDS}|@\.rc *== *0|@\.status *(?:== *200|in *[\[(][\d, ]+[\])]|is defined)")
_CLIENT_PROGRAMS = patterns.lazy(r"(?:mysql|mariadb|psql|mongo|redis-cli|rabbitmq|cqlsh|curl|wget)\w*")
# A failure for want of something. One for an error that shows up would not have happened yet.
_FOR_WANT = patterns.lazy(r"""(?:["'].+["']|\w+\.status) +not in .*|\w+\.(?:rc|status|stdout) *!= *\S+""")
# What these say of a unit or a container is true as soon as it is started: the pause is for it to crash.
_LOOKS_AT_A_START = patterns.lazy(
    r"(?m)(?:^|/)service\b"
    r"|\b(?:systemctl|service_facts|systemd\w*|supervisorctl|pgrep|pidof|ps|inspect|\w+_container_info)\b"
)


def is_a_poll(step: Step, cause: Cause) -> bool:
    """Whether it waits, or is tried until the server that it uses answers."""
    task = step.task
    if polls.is_wait(task) or objects.is_waiting_query(task):
        return True
    is_its_tool = step.command and _until_it_works(task) and causes.names_the_start(step.command.words[0], cause)
    return task.retries and (polls.is_query(task) or _is_client(step) or bool(is_its_tool))


def first_client(following: list[Step], port: str, cause: Cause) -> Step | None:
    """The first step that does something, if it may need more of the server on this port than that it is open."""
    acting = (step for step in steps.with_includes(following) if not causes.is_bystander(step) or _is_client(step))
    step = next(acting, None)
    if not step or _is_client(step) or step.uses_kubernetes:
        return step
    names_the_port = step.command and re.search(rf"(?<![\w.]){re.escape(port)}(?![\w.])", step.text)
    return step if names_the_port or (causes.names_the_start(step.text, cause) and not causes.starts(step)) else None


def _is_client(step: Step) -> bool:
    if step.command:
        return any(_CLIENT_PROGRAMS.fullmatch(word.rpartition("/")[2]) for word in step.command.words)
    is_request = step.task.module == "uri" and not targets.is_public(step.task.arguments.get("url", ""))
    return is_request or bool(server_of(step.task))


def server_of(task: Task) -> str:
    """A pattern for the names of the server that its module needs, if we know the module."""
    return next((server for modules, server in _SERVER_OF.items() if re.fullmatch(modules, task.short_module)), "")


def _until_it_works(task: Task) -> bool:
    """Whether its `until`, if it has one, asks for no more than success."""
    return all(map(_ANSWERED.fullmatch, polls.clauses(task)))


def asks_for_an_answer(step: Step) -> bool:
    """Whether it asks only that a server answers. Any other test may pass on a status from before a change."""
    task = step.task
    if task.module == "wait_for":
        return "port" in task.arguments
    is_a_ping = task.module == "uri" or [*map(_is_a_ping, _commands(step))] == [True]
    return is_a_ping and _until_it_works(task) and all(".stdout" not in each for each in _failures(task))


def passes_at_once(step: Step) -> bool:
    """Whether it asks for what is so from the moment of a start, or for somebody else's server."""
    text = "\n".join(each.text for each in steps.of(step.task, step.source))
    if _LOOKS_AT_A_START.search(text if step.command else step.task.module):
        return "healthy" not in " ".join([text, *step.task.node.get("until").texts])
    return any(map(targets.is_public, re.findall(r"""https?://[^\s"',]+""", text)))


def can_be_retried(step: Step, cause: Cause, following: list[Step]) -> bool:
    """Whether the task fails until what the pause was for has happened, and only then has any effect."""
    task = step.task
    if any(task.node.get(key) for key in ("until", "retries", "delay", "async")) or passes_at_once(step):
        return False
    failures = _failures(task)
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
    if objects.applies_custom_resources(step, cause.earlier):
        return len(task.commands()) < 2 and not failures
    if server_of(task):
        is_a_state = task.arguments.get("state", "present") in ("present", "absent", "enabled")
        return is_a_state and not _NO_STATE.fullmatch(task.short_module) and not failures
    return _is_a_test(step, failures)


def statuses(task: Task) -> list[str]:
    """Those with which a uri task succeeds."""
    return task.argument("status_code").texts or [task.arguments.get("status_code", "200")]


def never_fails(task: Task) -> bool:
    return task.node.get("failed_when").truth is False


def _failures(task: Task) -> list[str]:
    return [] if never_fails(task) else task.node.get("failed_when").texts


def _commands(step: Step) -> list[Command]:
    """Those of its task that do something, without a sleep that opens it."""
    commands = [each.command for each in steps.active(steps.of(step.task, step.source)) if each.command]
    return commands[1:] if commands and commands[0].program == "sleep" else commands


def _is_a_test(step: Step, failures: list[str]) -> bool:
    """Whether a script only reads, and its verdict is the task's."""
    commands = _commands(step)
    if not commands or commands[-1] is not step.task.commands()[-1]:
        return False
    writes = re.search(r">(?!&| */dev/null)", commands[0].script.text)
    reads = polls.only_reads(commands[0]) or ("curl" not in commands[0].script.text and _is_a_ping(commands[0]))
    if writes or not reads or any(each.followed_by != "|" for each in commands[:-1]):
        return False
    if any(each.program not in ("grep", "jq", "head", "tail", "tr", "cut") for each in commands[1:]):
        return False
    # A file, such as a log, may hold the answer from an earlier run.
    if commands[0].program in ("cat", "grep", "ls", "stat", "test") or "logs" in commands[0].words:
        return False
    return any(".stdout" in each for each in failures) or _fails_when_early(commands[-1])


def _is_a_ping(command: Command) -> bool:
    programs = [word.rpartition("/")[2] for word in command.words]
    first = 0
    # A database's image first starts a server that has only a socket, and then stops it again.
    if "exec" in programs and re.search(r"127\.0\.0\.1|://", " ".join(command.words)):
        first = next((index for index, name in enumerate(programs) if name in _PINGS), 0)
    arguments = _PINGS.get(programs[first])
    return bool(arguments and re.fullmatch(arguments, " ".join(command.words[first + 1 :])))


def _fails_when_early(command: Command) -> bool:
    if command.program == "grep":
        return not any(re.fullmatch(r"-\w*v\w*|--invert-match", word) for word in command.words)
    return _is_a_ping(command)


def _is_judged_later(step: Step, following: list[Step]) -> bool:
    """Whether a later task may want more of its result than that it succeeded."""
    result = step.task.node.get("register").text
    judges = [each.task for each in following if each.task is not step.task and each.task.module != "debug"]
    # Running out of retries marks a result as failed, whatever `failed_when` says.
    outcome = "" if never_fails(step.task) else r"| is |\.failed"
    harmless = rf"\.(?:status|rc)\b| is (?:not )?(?:defined|skipped){outcome}"
    for judge in judges if result else ():
        # A failure that picks a branch of the play may be the usual outcome.
        is_a_branch = step.task.ignores_failure and judge.module not in ("assert", "fail")
        use = rf"(?<![\w.]){re.escape(result)}\b" + ("" if is_a_branch else f"(?!{harmless})")
        if re.search(use, " ".join([*_judging(judge), *judge.conditions])):
            return True
    return False


def _judging(task: Task) -> list[str]:
    """What it asserts, or keeps as a fact that another task may judge."""
    return [*task.arguments.values()] if task.module == "set_fact" else task.argument("that").texts
