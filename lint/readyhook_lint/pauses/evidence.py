"""Read the steps around a pause to see what it was for.

A target is given only if it may be false when the pause begins. Where that is not shown it carries a doubt, which
holds the fix back.
"""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from readyhook import redaction

from .. import patterns
from ..project import polls, roles
from ..project.source import Source
from ..syntax import jinja
from ..syntax.tasks import Task
from . import (
    aftermath,
    containers,
    health_checks,
    namespaces,
    objects,
    purpose,
    started,
    staying,
    targets,
    unit_files,
    units,
)
from .in_tasks import Pause
from .steps import PLACEMENT, Around, Step
from .targets import Target

_STARTS_KUBERNETES = patterns.lazy(r"(?i)api.?server|\bapi\b|kubelet|kubeadm|\bk3s\b|\brke2|control.plane")
_NOT_FOR_A_PORT = patterns.lazy(r"(?i)network|sync|replicat|elect|join|regist(?:er|ration)|propagat|mount|notice")
_FOR_READINESS = patterns.lazy(r"(?i)\b(?:nodes?|pods?|cluster)\b.{0,40}\b(?:ready|running|up|start)\b")
_FOR_THE_CLOCK = patterns.lazy(r"(?i)(?:time|clock|ntp).{0,40}sync")
_KEEPS_TIME = patterns.lazy(r"chrony|timesyncd|\bntpd?\b")
_HOST = patterns.lazy(rf"(?:kube-api:)?(?:\w+://)?((?:{jinja.EXPRESSION}|[^/?])+)")
_ALWAYS_THERE = ("/proc/", "/sys/", "/etc/resolv.conf", "/etc/hosts")
_KNOWN_VARIABLES = {"KUBECONFIG", "K8S_AUTH_KUBECONFIG", "PATH"}


class Evidence(NamedTuple):
    step: Step  # the one that shows it
    target: Target
    polled: float | None  # the seconds that the polls after the pause allow

    @property
    def is_for_each_item(self) -> bool:
        return self.step.task.loops and self.step.task.loop_variable in _names_used(self.target, self.step)


def for_pause(pause: Pause, around: Around, source: Source) -> Evidence | None:
    goes_down = purpose.lets_go_down(pause, source)
    for step, target in _candidates(pause, around):
        passed = [each.task for each in around.later[: around.later.index(step)]] if step in around.later else []
        if target and (target.options.get("gone") or not goes_down) and _is_usable(target, step, pause, passed):
            later = {each.task: each.source for each in around.later}
            allowed = [polls.seconds_allowed(task, file) for task, file in later.items()]
            polled = None if None in allowed else sum(filter(None, allowed))
            doubt = target.doubt or _doubt(target, step, source)
            if not doubt and step in around.earlier and _has_company(step, around):
                doubt = "the pause may also be for another task before it"
            if not doubt and around.may_be_for_a_file:
                doubt = "a task after the pause may need a file that is yet to be written"
            return Evidence(step, target._replace(doubt=doubt), polled)
    return None


def _candidates(pause: Pause, around: Around) -> Iterator[tuple[Step, Target | None]]:
    before, after = around.before, around.after
    may_see_the_old_one = before and purpose.disrupts(before)
    if after and aftermath.kills_for_good(after):
        return
    if before and _FOR_THE_CLOCK.search(pause.task.node.get("name").text) and _KEEPS_TIME.search(before.text):
        yield before, aftermath.CLOCK
    if tested := staying.tested_by(pause, around):
        yield tested
        return
    if after and polls.is_wait(after.task):
        # Any other wait would ask for more than the play does.
        command = polls.kubectl_wait(after.task)
        if command and command.kubectl_verb == "rollout":
            # Like ours it knows the new generation from the old, but it fails on an object that is not there yet.
            target = objects.rolled_out_by(after, command)
            is_known = before and before.command and before.command.kubectl_verb in ("rollout", "patch")
            if target and (is_known or not may_see_the_old_one):
                yield after, target._replace(doubt="an operator may not have begun the rollout yet")
        elif command and not may_see_the_old_one and (target := objects.awaited_by(after, command)):
            yield after, target._replace(doubt="the objects may still be ready from before")
        elif before and after.task.module == "wait_for" and started.waits_for_the_old_one(before):
            yield after, _behind_the_port(after.task, before)
        elif before and started.waits_for_the_old_one(before) and polls.is_met_by_nothing(after.task):
            yield before, started.target(before, around.earlier) if started.unit(before) else None
        elif before and objects.is_change(before) and polls.is_met_by_nothing(after.task):
            # The pause is there because the poll would pass before the pods exist.
            target = objects.changed_by(before, around.earlier)
            if target and target.texts and not target.options.get("gone"):
                yield before, target
        return
    needed = _needed(pause, after, around) if after and not may_see_the_old_one else None
    if after and needed and not _has_answered(needed, around):
        is_shown = not before or started.waits_for_the_old_one(before) or (before.command and before.command.background)
        doubt = None if is_shown else "nothing shows that it is down when the pause begins"
        yield after, needed._replace(doubt=needed.doubt or doubt or (before and _too_little(needed, before)))
    if before and (reader := _reader_of_a_file(before, around)):
        yield reader
    if before and not after and started.unit(before) and started.waits_for_the_old_one(before):
        yield before, health_checks.of_role(before)
    for step in (step for step in around.earlier if not step.is_passive):
        target = started.target(step, around.earlier)
        if target is objects.SETTINGS or (not target and started.leaves_all_as_it_is(step)):
            continue
        comes_back = target and target.options.get("gone") and after and targets.needed_by(after.task, after.command)
        if _is_unrelated(step, pause):
            break
        is_a_server = started.unit(step) or containers.is_start(step)
        if not comes_back and not (is_a_server and _NOT_FOR_A_PORT.search(pause.task.node.get("name").text)):
            yield step, target and _with_companions(target, step, around)
        break
    if before and before.task.is_on("wait"):
        return
    if before and after and objects.is_change(before) and not may_see_the_old_one:
        yield after, objects.read_by(after, around.earlier)
    if before and not may_see_the_old_one:
        yield before, namespaces.filled_by(before)
    if after and not may_see_the_old_one and _FOR_READINESS.search(pause.task.node.get("name").text):
        yield after, objects.listed_by(after)


def _too_little(needed: Target, before: Step) -> str | None:
    """Why the one server that is used next may not be all that the pause is for."""
    if before.task.loops:
        return "the task before it starts several things, and the next may need them all"
    unit = started.unit(before)
    is_a_port = "//" not in needed.texts[0] and "kube-api" not in needed.texts[0]
    return started.OPENS_ITS_PORT_EARLY if unit and is_a_port and started.opens_its_port_early(unit, before) else None


def _behind_the_port(poll: Task, before: Step) -> Target | None:
    """To wait_for, the port of a container or of a database that is still starting is open. A wait looks further."""
    given, unit = poll.arguments, started.unit(before)
    if "port" not in given or given.get("state", "started") != "started" or "search_regex" in given:
        return None
    scheme = containers.SCHEMES.get(roles.with_defaults(given["port"], poll, before.source), "")
    scheme = scheme or (units.scheme_of(unit) if unit else "")
    if not scheme and unit and not unit_files.runs_containers(unit, before):
        return None
    target = targets.server(given.get("host", "127.0.0.1"), given["port"], scheme)
    return target._replace(doubt="its port is open before it can answer, and the pause may be for more than an answer")


def _is_unrelated(step: Step, pause: Pause) -> bool:
    """Whether both run under conditions, and those have nothing in common."""
    ours, theirs = (jinja.names_used(" ".join(each)) for each in (pause.task.conditions, step.conditions))
    is_about_its_result = ours & set(step.task.defined_names) or "changed" in " ".join(pause.task.conditions)
    return bool(ours and theirs) and ours.isdisjoint(theirs) and not is_about_its_result


def _with_companions(target: Target, step: Step, around: Around) -> Target:
    """Add what the steps right before it have started, on the same host and under the same conditions."""

    def setting(each: Step) -> tuple[object, ...]:
        task = each.task
        place = [task.inherited(keyword).text for keyword in PLACEMENT]
        return each.source.path, task.parents, each.conditions, place, task.key.text == "local_action"

    for other in around.earlier[around.earlier.index(step) + 1 :] if target.texts else ():
        if other.is_passive:
            continue
        is_plain = not other.task.loops and not other.task.node.get("vars") and not other.task.node.get("environment")
        theirs = started.target(other, around.earlier) if is_plain and setting(other) == setting(step) else None
        if theirs is objects.SETTINGS:
            continue
        if not theirs or not theirs.texts or theirs.options != target.options or _is_unusable(_written(theirs)):
            break
        if texts := [text for text in theirs.texts if text not in target.texts]:
            doubt = target.doubt or "the pause may be for only some of the tasks before it"
            target = Target("all that was started or changed", texts + target.texts, target.options, doubt)
    return target


def _is_unusable(written: str) -> bool:
    return bool(re.search(r"[$`\n]|\{%", written) or redaction.secrets_in(written))


def _has_company(step: Step, around: Around) -> bool:
    """Whether it is not the last step before the pause, or the one before it has started something too."""
    active = [each for each in around.earlier if not each.is_passive]
    return step != active[0] or any(
        started.starts_something(each) and started.target(each, around.earlier) is not objects.SETTINGS
        for each in active[1:2]
    )


def _reader_of_a_file(before: Step, around: Around) -> tuple[Step, Target] | None:
    """The next step, if it reads a file that what was just started is to write."""
    step = next((step for step in around.later if step.task.module not in ("debug", "set_fact")), None)
    if not step or before.uses_kubernetes:
        return None
    path = _file_read_by(step, before)
    # Debian starts what it installs.
    is_its_package = before.task.module in ("apt", "package") and purpose.share_a_name(path, started.subject(before))
    if not (is_its_package or started.starts_something(before) or started.starts_a_server(before)):
        return None
    is_known = any(path in each.text for each in around.earlier if each.task.module != "stat")
    if not path.startswith(("/", "{{")) or path.startswith(_ALWAYS_THERE) or is_known:
        return None
    return step, Target("that file", [f"file:{path}"], {}, "the file may be there from before, or be half written")


def _file_read_by(step: Step, start: Step) -> str:
    module, given = step.task.module, step.task.arguments
    if step.command:
        words = [word for word in step.command.words[1:] if not word.startswith("-")]
        return words[0] if (step.command.program, len(words)) in (("cat", 1), ("cp", 2)) else ""
    if module in ("slurp", "fetch") or (module == "copy" and step.task.is_on("remote_src")):
        return given.get("src", "")
    # These are as often about a file that has nothing to do with the pause.
    path = given.get("path") or given.get("dest", "")
    is_its_own = module in ("stat", "lineinfile", "replace") and not step.task.is_on("create")
    return path if is_its_own and purpose.share_a_name(path.rpartition("/")[2], started.subject(start)) else ""


def _needed(pause: Pause, after: Step, around: Around) -> Target | None:
    target = targets.needed_by(after.task, after.command)
    if target or not after.command or after.command.kubectl_verb in (None, "", "config"):
        return target
    before = around.before
    about = f"{pause.task.node.get('name').text} {before.text if before and not before.uses_kubernetes else ''}"
    # A variable in place of the program may hold flags that name another server.
    is_shown = _STARTS_KUBERNETES.search(about) and not jinja.is_templated(after.command.program)
    if not is_shown or (before and re.search(r"\b(?:oc|kubectl) |kubeadm (?:init|join)", before.text)):
        return None
    return targets.api_server(after.task, after.command)


def _has_answered(target: Target, around: Around) -> bool:
    """Whether an earlier step has used the same server, and nothing has been started since."""
    host = _HOST.match(target.texts[0])
    for step in (step for step in around.earlier if not step.is_passive):
        if target.texts[0].startswith("kube-api") and step.uses_kubernetes:
            return True
        if started.starts_something(step):
            return False
        other = targets.needed_by(step.task, step.command)
        theirs = other and _HOST.match(other.texts[0])
        if host and theirs and _without_usual_port(theirs[1]) == _without_usual_port(host[1]):
            return True
        port = step.task.arguments.get("port") if step.task.module == "wait_for" else None
        # An open port does not show that a URL on it answers.
        if step.task.module == "reboot" or (
            port and target.texts[0].endswith(f":{port}") and "//" not in target.texts[0]
        ):
            return step.task.module != "reboot" or target.texts[0].endswith(":22")
    return False


def _without_usual_port(address: str) -> str:
    return re.sub(r":(?:80|443)$", "", address)


def _doubt(target: Target, step: Step, source: Source) -> str | None:
    if step.source.path != source.path or step.via:
        return "its target is shown by an included task or a handler, whose host and variables may differ"
    task = step.task
    environments = [holder.get("environment") for holder in task.holders]
    if any(each.text or each.items or each.pairs.keys() - _KNOWN_VARIABLES for each in environments):
        return "the task that shows its target has an environment that the wait would lack"
    if not target.texts or not target.texts[0].startswith("k8s"):
        return None
    if objects.has_own_access(step):
        return "the task that shows its target may reach its cluster in a way that the wait would not"
    return None


def _written(target: Target) -> str:
    return " ".join([*target.texts, *map(str, target.options.values())])


def _names_used(target: Target, step: Step) -> set[str]:
    conditions = step.conditions + step.task.inherited("delegate_to").texts
    return jinja.names_used(" ".join([*re.findall(jinja.EXPRESSION, _written(target)), *conditions]))


def _is_usable(target: Target, step: Step, pause: Pause, passed: list[Task]) -> bool:
    """Whether the target means the same in the place of the pause as it does in its own step."""
    text = _written(target)
    if _is_unusable(text):
        return False
    if any(command.program == "cd" for command in step.task.commands()) and re.search(r"(file|compose):[^/{]", text):
        return False
    if any((dest := task.arguments.get("dest")) and dest in text for task in passed):
        return False
    unknown = {name for task in passed for name in task.defined_names}
    items = step.task.loop[1]
    if step.task.loops and not all(node.text for node in items.items or [items]):
        unknown.add(step.task.loop_variable)
    around_pause = {id(holder.raw) for holder in pause.task.holders}
    holders = [holder for task in (*step.via, step.task) for holder in task.holders]
    unknown.update(*(holder.get("vars").pairs for holder in holders if id(holder.raw) not in around_pause))
    used = _names_used(target, step)
    if step.task.loop_variable in used:
        used |= jinja.names_used(" ".join(items.texts))
    has_other_defaults = any(task.module.endswith("_role") for task in step.via if roles.is_include(task))
    may_change = has_other_defaults or any(task.module == "include_vars" for task in passed)
    return not used & unknown and not (jinja.is_templated(text) and may_change)
