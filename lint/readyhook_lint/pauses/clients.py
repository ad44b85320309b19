"""Steps that fail until what a pause is for has happened, and may then be tried again."""

from __future__ import annotations

import re

from .. import patterns
from ..project import polls
from ..project.source import Source
from ..syntax.shell import Command
from . import objects, purpose, started, targets
from .in_tasks import Pause
from .steps import Around, Step

_PROGRAMS = patterns.lazy(
    r"mysql|mariadb|psql|create(?:db|user)|pg_isready|mongo(?:sh)?|cqlsh|nodetool|influx|vault|consul|nomad|ldap\w+|ipa"
    r"|hdfs|ceph|gluster|pcs|openstack|monit|ping|nc|ssh(?:-keyscan)?|scp|wget|.+(?:admin|cli|client)"
    r"|(?!(?:system|sys|journal|apache2?|hostname|timedate|locale|login|audit|network|resolve)ctl).+ctl"
)
_MODULES = patterns.lazy(
    r"(?:mysql|postgresql|mongodb|rabbitmq|influxdb|grafana|keycloak|jenkins|ldap|consul|zabbix|ipa)_.+"
    r"|win_(?:domain|dns)_.+|(?:docker|podman)_(?:container_exec|compose_v2_exec)|k8s_exec"
)
_FAMILIES = patterns.lazy(r"(mysql|maria)|(postgres|psql|pg_)|(mongo)|(rabbit)|(redis)|(influx)|(ldap|slapd)")
_FAILS_ON_A_STATUS = patterns.lazy(r"-[sSkL]*f[sSkL]*|--fail")
_OWN_URL = patterns.lazy(r"https?://(?:localhost|127\.0\.0\.1|\{\{[^{}]*\}\}:(?:\d|\{\{))")
_CLOUD = patterns.lazy(r"ec2|iam|aws|rds|elb|ecs|efs|s3|dynamodb|route53|azure|az|gcp|gcloud|os")
_DELETES = patterns.lazy(r"""state[:=] *["']?absent|\b(?:delete|detach|release|remove|destroy)\b""")


def needs_the_outcome(step: Step, pause: Pause, around: Around, source: Source) -> bool:
    before = around.before
    if step.task.node.get("async") or not _tells_its_failure(step):
        return False
    if before and (_needs_an_operator(step, before, around) or needs_the_cloud(step, before)):
        return True
    if before and started.waits_for_its_reboot(before):
        # It returns once a login works, which is before the host's other servers do.
        return asks_a_server(step) and _program(step) not in ("ping", "nc", "ssh", "ssh-keyscan", "scp")
    is_started = before is not None and started.starts_a_server(before)
    # A pause right before a test that may end the play is there for that test.
    is_a_test = polls.is_query(step.task) and not step.task.ignores_failure and step == around.after
    if not (is_started or is_a_test or pause.is_delay or purpose.says_it_is_for_a_start(pause, source)):
        return False
    if step.uses_kubernetes:
        return _needs_the_cluster(step, around)
    if before and not is_started and _program(before) == _program(step):
        return False  # the same server has just answered
    if not before or not is_started:
        return asks_a_server(step)
    ours, theirs = _family(_program(step)), _family(started.subject(before))
    return (asks_a_server(step) and (ours == theirs or not ours or not theirs)) or _is_named_after(step, before)


def _tells_its_failure(step: Step) -> bool:
    """Whether the task fails when this step does, and does nothing else that would be done again."""
    commands = step.task.commands()
    return not commands or (
        step.command is commands[-1]
        and all(each.program in (".", "cd", "export", "set", "sleep", "source") for each in commands[:-1])
    )


def _program(step: Step) -> str:
    return step.command.program if step.command else step.task.short_module.partition("_")[0]


def _family(name: str) -> int:
    """The same number for a well-known server and for its clients, and 0 for anything else."""
    found = _FAMILIES.search(name)
    return found.lastindex or 0 if found else 0


def asks_a_server(step: Step) -> bool:
    command, task = step.command, step.task
    if task.module == "uri":
        return not targets.is_public(task.arguments.get("url", ""))
    if task.module == "get_url":
        return bool(_OWN_URL.match(task.arguments.get("url", "")))
    if not command:
        return bool(_MODULES.fullmatch(task.short_module)) or task.module.startswith("microsoft.ad.")
    if command.program in ("curl", "wget"):
        is_strict = command.program == "wget" or any(map(_FAILS_ON_A_STATUS.fullmatch, command.words))
        return is_strict and any(map(_OWN_URL.match, command.words))
    return bool(_PROGRAMS.fullmatch(command.program)) or _runs_a_client_inside(command)


def _runs_a_client_inside(command: Command) -> bool:
    """Anything else would work in a container as soon as that runs."""
    if command.program not in ("docker", "podman", "docker-compose") or "exec" not in command.words:
        return False
    inside = command.words[command.words.index("exec") + 2 :]
    return any(_PROGRAMS.fullmatch(word.rpartition("/")[2]) for word in inside if word[:1] != "-" and "=" not in word)


def _is_named_after(step: Step, start: Step) -> bool:
    """Whether it is a program or a module of the unit's own: `{{ shop_bin }}/add-user` after the unit shop."""
    if started.starts_something(step) or not (step.command or "_" in step.task.short_module):
        return False
    own = step.command.words[0] if step.command else step.task.short_module
    if _program(step) in ("docker", "podman"):
        return started.unit(start) in (_program(step), f"{_program(step)}.service")
    return purpose.share_a_name(own, started.subject(start))


def _needs_the_cluster(step: Step, around: Around) -> bool:
    """Whether it is the first use of a cluster, or a command in a pod that was just made."""
    if step.command and step.command.kubectl_verb in ("exec", "logs", "cp", "rsh"):
        return bool(around.before and objects.is_change(around.before))
    is_repeatable = not step.command or step.command.kubectl_verb in ("apply", "label", "annotate", "patch", "taint")
    return is_repeatable and step.task.short_module != "k8s_info" and not any(e.uses_kubernetes for e in around.earlier)


def _needs_an_operator(step: Step, before: Step, around: Around) -> bool:
    """Whether it applies custom resources, right after objects that may be their operator."""
    if not objects.is_change(before) or purpose.disrupts(before):
        return False
    earlier = around.later[: around.later.index(step)][::-1] + around.earlier
    return objects.applies_custom_resources(step, earlier) and not objects.applies_custom_resources(before, earlier)


def needs_the_cloud(step: Step, before: Step) -> bool:
    """A cloud refuses to delete what is still in use, and to use what it has not finished making."""
    if not _is_same_api(step, before) or polls.is_query(before.task) or polls.is_query(step.task):
        return False
    if _DELETES.search(step.arguments):
        return True
    names = [*before.task.defined_names, *before.task.argument("name").texts]
    return not _DELETES.search(before.arguments) and any(name in step.arguments for name in names if len(name) > 3)


def _is_same_api(step: Step, other: Step) -> bool:
    if _CLOUD.fullmatch(_program(step)) and _CLOUD.fullmatch(_program(other)):
        return True
    ours, theirs = (each.task.module.rpartition(".")[0] for each in (step, other))
    return ours == theirs and bool(ours) and not re.match(r"ansible\.|community\.|kubernetes\.|containers\.", ours)
