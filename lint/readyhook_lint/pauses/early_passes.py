"""Whether the test after a pause, or the poll of a delay, could pass too soon once that time is gone."""

from __future__ import annotations

from ..project import polls
from ..syntax.tasks import Task
from . import causes, checks, editing, objects, reboots, steps
from .causes import Cause, Motion
from .in_tasks import Pause
from .steps import Step

_LONG_DELAY = 60
_WRITERS = ("blockinfile", "copy", "file", "lineinfile", "replace", "template")


def poll_needs_its_pause(poll: Step, cause: Cause) -> bool:
    # A job has its own id, and a workload its generation, if no operator stands between it and the change.
    changes_workloads = cause.step and objects.changes_workloads(cause.step, cause.earlier)
    if poll.task.module == "async_status" or (changes_workloads and objects.awaits_a_rollout(poll.task)):
        return False
    return may_meet_the_old(poll, cause) or _is_met_at_once(poll, cause)


def may_meet_the_old(test: Step, cause: Cause) -> bool:
    """Whether an instance or a status from before the pause could pass the test."""
    before = cause.step
    if before and objects.is_change(before) and objects.applies_custom_resources(test, cause.earlier):
        return cause.motion is Motion.STOPPING
    if cause.is_one_of_several or cause.motion > Motion.OTHER:
        return True
    if server := checks.server_of(test.task):
        return not causes.has_started(cause, server)
    if causes.has_created(cause, test):
        return False
    if before and cause.motion is Motion.STARTING:
        # A cluster's status outlasts the restart of a unit.
        return test.uses_kubernetes and not before.uses_kubernetes
    # A server may notice a file by itself, as Tomcat does an archive, and then go down.
    has_written = any(step.task.module in _WRITERS for step in cause.earlier[:1])
    return cause.motion is Motion.OTHER or has_written or not checks.asks_for_an_answer(test)


def poll_needs_its_delay(delay: Pause, poll: Step, cause: Cause) -> bool:
    task = poll.task
    if task.arguments.get("state") == "stopped":
        return False
    if polls.is_met_by_nothing(task) or _reads_a_log(poll) or cause.motion is Motion.STOPPING:
        return True
    # With no step before it, the file may be there already, and the delay a pause in disguise.
    if "path" in task.arguments and cause.motion in (Motion.NOTHING, Motion.UNSEEN):
        return True
    # Nobody sleeps for a minute in front of a poll, or waits for a host that is up, unless it is to go down first.
    if (delay.seconds or _LONG_DELAY) >= _LONG_DELAY and cause.motion is not Motion.STARTING:
        return True
    has_run_there = any(step.command and not any(editing.runs_on(step.task)) for step in cause.earlier[:1])
    may_be_up = (has_run_there and not reboots.is_for_another_host(task)) or cause.motion is Motion.UNSEEN
    return reboots.is_login_poll(task) and may_be_up and not cause.host_was_down


def is_forwarded(poll: Task, cause: Cause) -> bool:
    """A container's published port is open before its server is."""
    is_bare_port = "port" in poll.arguments and "search_regex" not in poll.arguments
    return is_bare_port and any(map(causes.starts_a_container, cause.earlier))


def _is_met_at_once(poll: Step, cause: Cause) -> bool:
    task = poll.task
    if polls.is_met_by_nothing(task) or checks.passes_at_once(poll) or _reads_a_log(poll):
        return True
    if task.module == "wait_for":
        has_polled = any(step.task.module == "wait_for" for step in steps.active(cause.earlier)[:1])
        is_a_top_folder = task.arguments.get("path", "").rstrip("/").count("/") == 1
        if has_polled or is_a_top_folder or is_forwarded(task, cause):
            return True
    # The host that has just run a task can be logged in to.
    return reboots.is_login_poll(task) and not cause.host_was_down


def _reads_a_log(poll: Step) -> bool:
    """What it looks for may be there from an earlier run."""
    is_search = poll.task.module == "wait_for" and {"path", "search_regex"} <= poll.task.arguments.keys()
    return is_search or bool(poll.command and poll.command.program in ("cat", "grep", "tail", "journalctl"))
