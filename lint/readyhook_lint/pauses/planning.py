"""`--unsafe-fixes` moves the time of a pause to the task that needs it, and never guesses what the pause was for.

| The pause is | It becomes |
|---|---|
| the `delay` of a `wait_for` | that much more `timeout`; for a container's port, a wait for that port |
| before a poll | more `timeout` or `retries` for that poll |
| before a task that fails when it is early and is safe to repeat | `until`, every 2 s for twice the pause |
| before a task that names its server | a wait for that Kubernetes API, MySQL, PostgreSQL, Redis or web server |
| after the project's own manifest of workloads is applied | a wait for `k8s-file:FILE` |
| after a command that reboots the host | Ansible's `reboot`, in place of all up to the login |

Every comment stays, and a length that is a variable stays one. A wait keeps the pause's name, `when`, `tags` and
`vars`. It takes the host, user and conditions of the task that showed its target, and allows twice the pause and at
least 300 s. A server may open its port before it can answer, so a client after the poll of a port is retried too.

A pause gets no fix in these cases:

- The next test could pass at once: it waits for an absence, searches a log, looks at the unit itself, asks a public
  URL, or is a listing that is only printed.
- A later task judges the content of the next one's result, or branches on its failure.
- The next task is in another file, has conditions or tags that the pause lacks, or runs once for all hosts.
- After the poll of a port comes a client that is not safe to repeat, or that is in another file.
- The `delay` is before a file that a later task uses, or that no earlier step makes.
- A wait would lack a variable, a file, an environment or a login of the task that shows its target.
- The pause is a handler, has a loop or a result, uses braces or anchors, or is in the middle of a script.
- It is in a charm or a compose file.
"""

from __future__ import annotations

from typing import Callable, Iterator, NamedTuple

from ..findings import Fault, Fix
from ..project import polls
from ..project.source import Edit, Source
from ..syntax.tasks import Task
from . import causes, checks, early_passes, editing, in_tasks, lengthening, objects, reboots, steps, targets, waits
from .causes import Motion
from .editing import HeldBack
from .in_tasks import Pause
from .steps import Step

_SOONER = "the play will go on as soon as the test passes"
_NEEDS_US = "the wait needs the readyhook.deploy collection, and fails if it is never met"
_OLD_INSTANCE = "without it, the next test could pass on an old instance or a stale status"
_OPEN_PORT = "the next task needs more than an open port, and is not safe to repeat"


class _Plan(NamedTuple):
    words: str  # they go on from the name of the pause
    change: Callable[[], tuple[list[Edit], str | None]]  # the edits and the task to show; raises HeldBack
    risk: str = _SOONER


def planned(fault: Fault, pause: Pause, source: Source) -> Fault:
    """The fault with its advice, and with the first fix that can be made."""
    held: Fault | None = None
    for plan in _Planner(pause, source).plans():
        said = fault._replace(message=f"{fault.message}{plan.words}")
        try:
            edits, shown = plan.change()
        except HeldBack as reason:
            held = held or said._replace(fix=Fix.by_hand(str(reason)))
        else:
            return said._replace(fix=Fix.unsafe(edits, plan.risk), suggestion=shown)
    advice = "readyhook.deploy.observe, in its place, shows what it is for"
    if pause.task.module == in_tasks.OBSERVE:
        advice = "put the wait that it suggests in its place"
    return held or fault._replace(message=f"{fault.message}; {advice}")


class _Planner:
    def __init__(self, pause: Pause, source: Source) -> None:
        self.pause, self.source, self.text = pause, source, source.text
        self.cause = causes.of(pause, source)
        self.later = steps.later(pause, source)

    def plans(self) -> Iterator[_Plan]:
        pause, cause = self.pause, self.cause
        if tasks := reboots.tasks_around(pause, self.source):
            line = self.source.position(tasks[0].offset)[0]
            yield _Plan(f" after the reboot on line {line}; use the reboot module", lambda: self._reboot(tasks))
            return
        if pause.is_delay:
            yield from self._for_a_delay()
            return
        if "targets" in pause.task.arguments or any(step.is_pause for step in steps.active(cause.earlier)[:1]):
            return
        after = next(iter(steps.active(self.later)), None)
        start = cause.step
        if start and (made := objects.made_by(start, cause.earlier)) and not self._may_need_more(after):
            words = f" after the manifest on line {start.line}" if start.source is self.source else " after a manifest"
            yield _Plan(f"{words}; wait for its objects", lambda: self._wait(made, start), _NEEDS_US)
        if after:
            yield from self._before(after)

    def _before(self, after: Step) -> Iterator[_Plan]:
        cause = self.cause
        if checks.is_a_poll(after, cause):
            if not early_passes.poll_needs_its_pause(after, cause):
                words = f" before the poll on line {after.line}; give that poll the time"
                yield _Plan(words, lambda: self._lengthen(after))
            return
        if checks.can_be_retried(after, cause, self.later) and not early_passes.may_meet_the_old(after, cause):
            words = f" before line {after.line}, which fails if it is early; retry that task instead"
            yield _Plan(words, lambda: self._retry(after))
        elif (server := targets.named_by(after)) and cause.motion <= Motion.NOTHING and not cause.is_one_of_several:
            words = f" before line {after.line}, which names its server; wait for that server"
            yield _Plan(words, lambda: self._wait(server, after), _NEEDS_US)

    def _may_need_more(self, after: Step | None) -> bool:
        """Whether the objects may become ready only through the next step."""
        return bool(after and objects.is_change(after) and not objects.applies_custom_resources(after, self.later))

    def _for_a_delay(self) -> Iterator[_Plan]:
        task = self.pause.task
        if early_passes.is_forwarded(task, self.cause) and not polls.is_met_by_nothing(task):
            words = " before a container's port; wait for the server behind it"
            yield _Plan(words, self._wait_behind_port, _NEEDS_US)
        else:
            yield _Plan("; add it to the timeout instead", self._without_delay)

    def _require_no_old_instance(self) -> None:
        if early_passes.poll_needs_its_delay(self.pause, self.later[0], self.cause):
            raise HeldBack(_OLD_INSTANCE)

    def _without_delay(self) -> tuple[list[Edit], str | None]:
        self._require_no_old_instance()
        task = self.pause.task
        if "path" in task.arguments and any(task.arguments["path"] in step.text for step in self.later[1:]):
            raise HeldBack("a later task uses the file, which may be there before it is whole")
        edits = [lengthening.without_delay(task, self.text), *lengthening.more_time(self.pause, task, self.source)]
        whole = editing.merged(task, edits, self.text)
        return [whole, *self._beyond_the_port(task)], editing.shown_task(task, whole, self.text)

    def _wait_behind_port(self) -> tuple[list[Edit], str | None]:
        self._require_no_old_instance()
        edit, shown = waits.for_a_port(self.pause, self.source)
        return [edit, *self._beyond_the_port(self.pause.task)], shown

    def _beyond_the_port(self, poll: Task) -> list[Edit]:
        """A server may open its port before it can answer, so a client after the poll of a port gets the time too."""
        port = poll.arguments.get("port") if poll.module == "wait_for" else None
        if not port or polls.is_met_by_nothing(poll) or reboots.is_login_poll(poll):
            return []
        following = [step for step in self.later if step.task.number > poll.number]
        client = checks.first_client(following, port, self.cause)
        if not client:
            return []
        if client.source is not self.source:
            raise HeldBack(_OPEN_PORT)
        if client.task.retries:
            edits = lengthening.more_time(self.pause._replace(is_delay=False), client.task, self.source)
        elif checks.can_be_retried(client, self.cause, following):
            edits = lengthening.retries(self.pause, client.task, self.text)
        else:
            raise HeldBack(_OPEN_PORT)
        self._require_length_known_at(client.task)
        return [editing.merged(client.task, edits, self.text)]

    def _lengthen(self, poll: Step) -> tuple[list[Edit], str | None]:
        task = poll.task
        if task.node.get("async"):
            raise HeldBack("`async` limits the time that the poll can be given")
        if polls.kubectl_wait(task) and not task.retries:
            # kubectl fails at once on an object that is not there yet.
            if len(task.commands()) > 1 or task.node.get("failed_when"):
                raise HeldBack("the task does more than wait")
            return self._retry(poll)
        edits, shown = self._moving(poll, lengthening.more_time(self.pause, task, self.source))
        return edits + self._beyond_the_port(task), shown

    def _retry(self, check: Step) -> tuple[list[Edit], str | None]:
        return self._moving(check, lengthening.retries(self.pause, check.task, self.text))

    def _moving(self, step: Step, edits: list[Edit]) -> tuple[list[Edit], str | None]:
        """Take the pause out, and make the edits that give its time to a later step."""
        pause, task = self.pause, step.task
        if task is pause.task:
            whole = editing.merged(task, [editing.without_first_sleep(pause, self.text), *edits], self.text)
            return [whole], None
        self._require_runs_instead(task)
        self._require_length_known_at(task)
        whole = editing.merged(task, edits, self.text)
        return [editing.without_pause(pause, self.source), whole], editing.shown_task(task, whole, self.text)

    def _require_runs_instead(self, task: Task) -> None:
        """The task must run wherever and whenever the pause mattered, or what follows it has no wait at all."""
        own, start = self.pause.task, self.cause.step.task if self.cause.step else None
        conditions = {*own.conditions, *(start.conditions if start else ()), "not ansible_check_mode"}
        is_once = task.inherited("run_once").truth and not (start and start.inherited("run_once").truth)
        is_tagged_so = own.tags <= task.tags and "never" not in task.tags - own.tags
        is_beside = task.parents[: len(own.parents)] == own.parents
        if not conditions.issuperset(task.conditions) or is_once or not is_tagged_so or not is_beside:
            raise HeldBack("the task after it may not run wherever the pause does")
        is_elsewhere = start and editing.runs_on(task) != editing.runs_on(start)
        if self.cause.host_was_down and is_elsewhere and task.module != "wait_for_connection":
            raise HeldBack("the task after it runs on a host that may not be up yet")

    def _require_length_known_at(self, task: Task) -> None:
        own = self.pause.task
        is_conditional = not set(own.conditions) <= set(task.conditions) and self.pause.seconds is None
        if self.pause.is_variable and (own.node.get("vars") or own.loops or is_conditional):
            raise HeldBack("the variable that gives its length may not be defined for the task after it")

    def _wait(self, target: targets.Target, model: Step) -> tuple[list[Edit], str | None]:
        if self.cause.host_was_down and not any(editing.runs_on(model.task)):
            raise HeldBack("the task after it runs on a host that may not be up yet")
        return waits.instead_of(self.pause, target, model, self.source)

    def _reboot(self, tasks: list[Task]) -> tuple[list[Edit], str | None]:
        lines, edits = reboots.replacement(tasks, self.source)
        return edits, editing.shown([*lines, *editing.kept_lines(tasks[0], "become")])
