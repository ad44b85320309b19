"""The `fixed-pause` rule."""

from __future__ import annotations

from typing import Iterator

from ..findings import Fault, Rule
from ..pauses import in_compose, in_tasks
from ..project.source import Source

_SLEEPERS = {"wait_for": "this wait_for is ", in_tasks.OBSERVE: "this observe is still "}


def check(source: Source) -> Iterator[Fault]:
    if source.kind != "yaml":
        yield from _in_a_charm(source)
        return
    for pause in (pause for task in source.tasks for pause in in_tasks.pauses_of(task, source)):
        from ..pauses import meant, planning  # most runs find no pause, and need not load these

        if not meant.is_meant(pause, source):
            name = _named(
                pause.seconds, "the delay of wait_for is " if pause.is_delay else _SLEEPERS.get(pause.task.module, "")
            )
            yield planning.planned(Fault(pause.offset, name, pause.task.span, seconds=pause.seconds), pause, source)
    for offset, seconds in in_compose.sleeps(source) if "sleep " in source.text else ():
        advice = "depend on a health check, with `condition: service_healthy`"
        yield Fault(offset, f"{_named(seconds)} before a service's command; {advice}", seconds=seconds)


def _in_a_charm(source: Source) -> Iterator[Fault]:
    from ..pauses import in_python  # a playbook need not load Python's parser
    from ..project import charms

    is_hook = charms.is_charm_code(source)
    if not is_hook and not charms.is_run_by_a_charm(source):
        return
    words = " holds the machine's hook lock" if is_hook else " in a charm's script"
    words += f"; wait for the thing itself, with {charms.wait_for(source)}"
    if source.kind == "python":
        for span, seconds in in_python.sleeps(source.python):
            yield Fault(span[0], _named(seconds) + words, span, seconds=seconds)
    else:
        for command, seconds in in_tasks.sleeps([command for command, _ in source.commands("sleep")]):
            yield Fault(command.offset("sleep"), _named(seconds) + words, seconds=seconds)


def _named(seconds: float | None, subject: str = "") -> str:
    return f"{subject}a fixed pause" + ("" if seconds is None else f" of {seconds:.10g} s")


RULE = Rule(
    name="fixed-pause",
    summary="A task or a hook sleeps for a fixed time instead of waiting for something",
    why="A pause is too short on a slow day and wasted on every other. It finds `pause` with a time, an `observe` "
    "that was left in, `wait_for` with a `delay` or with no port or path, `sleep` in a shell, command or raw task or "
    "before a Compose service's command, and `time.sleep` or `sleep` outside any loop in a charm and its scripts. "
    "Prompts, warnings, chances to abort, polls, retries, the intervals of loops, jitter, the grace before a "
    "`kill -9`, and sleeps in the background or of under half a second in a script are left alone. The `delay` of "
    "`wait_for_connection` is not looked for.\n"
    "`--unsafe-fixes` moves the time to where it is needed: into the timeout of the poll that follows, into retries "
    "of a task that fails when it is too early, into a wait for the server that the next task names or for a manifest "
    "of the project, or into Ansible's `reboot`. Nothing else is guessed: `readyhook.deploy.observe` shows what "
    "happens during any other pause.",
    example="tasks/main.yml",
    before="- name: Wait for the API\n  ansible.builtin.pause:\n    seconds: 45\n\n"
    "- name: Create the DNS add-on\n  ansible.builtin.command: kubectl --server=http://c40:8080 create -f dns.yaml\n",
    after="- name: Wait for the API\n  readyhook.deploy.wait:\n    targets:\n      - kube-api:http://c40:8080\n\n"
    "- name: Create the DNS add-on\n  ansible.builtin.command: kubectl --server=http://c40:8080 create -f dns.yaml\n",
    check=check,
)
