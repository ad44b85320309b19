"""The `fixed-pause` rule."""

from __future__ import annotations

from typing import Iterator

from ..findings import Fault, Rule
from ..pauses import in_compose, in_tasks
from ..project.source import Source

_COST = "is too short on a slow day and wasted on every other"
_IN_A_HOOK = f"{_COST}, and holds the machine's hook lock; wait for the thing itself, as with readyhook.charm.wait"
_IN_COMPOSE = f"{_COST}; give what it waits for a health check, and depend on that with `condition: service_healthy`"


def check(source: Source) -> Iterator[Fault]:
    if source.kind == "yaml":
        yield from _in_tasks(source)
        for offset, seconds in in_compose.sleeps(source) if "sleep " in source.text else ():
            yield Fault(offset, f"{_named(seconds)} {_IN_COMPOSE}", seconds=seconds)
    else:
        yield from _in_a_charm(source)


def _in_a_charm(source: Source) -> Iterator[Fault]:
    from ..pauses import in_python
    from ..project import charms  # a playbook need not load Python's parser

    if charms.is_charm_code(source) or charms.is_run_by_a_charm(source):
        if source.kind == "python":
            for span, seconds, site in in_python.sleeps(source.python):
                from ..pauses import in_hooks

                fault = Fault(span[0], f"{_named(seconds)} {_IN_A_HOOK}", span, seconds=seconds)
                yield in_hooks.in_python(fault, site, source)
        else:
            commands = [command for command, _ in source.commands("sleep")]
            for command, seconds in in_tasks.sleeps(commands):
                from ..pauses import in_hooks

                fault = Fault(command.offset("sleep"), f"{_named(seconds)} {_IN_A_HOOK}", seconds=seconds)
                yield in_hooks.in_shell(fault, command, commands, source)


def _in_tasks(source: Source) -> Iterator[Fault]:
    for pause in in_tasks.pauses(source):
        from ..pauses import advice, purpose, steps  # most runs find no pause, and need not load these

        around = steps.around(pause, source)
        if purpose.is_meant(pause, around, source):
            continue
        message = f"{_named(pause.seconds)} {_COST}"
        if pause.task.module == "wait_for":
            sleeper = "the delay of wait_for" if pause.is_delay else "wait_for with no port or path"
            message = f"{sleeper} only sleeps: {message}"
        yield advice.advised(
            Fault(pause.offset, message, pause.task.span, seconds=pause.seconds), pause, around, source
        )


def _named(seconds: float | None) -> str:
    return "a fixed pause" if seconds is None else f"a fixed pause of {seconds:.10g} s"


RULE = Rule(
    name="fixed-pause",
    summary="A task or a hook sleeps for a fixed time instead of waiting for something",
    why="A pause is too short on a slow day and wasted on every other. It finds `pause` with a time, `wait_for` with "
    "a `delay` or with no port or path, `sleep` in a shell, command or raw task or before a Compose service's command, "
    "and `time.sleep` or `sleep` outside any loop in a charm and the scripts that it names. Prompts, warnings, chances "
    "to abort, polls, retries, the intervals of loops, jitter, a test's schedule, a playbook that only "
    "sleeps, and sleeps in the background or of under half a second in a script are left alone.\n"
    "The tasks around a pause often show what it was for: a unit, a container or objects just started, a server used "
    "next, or a poll that only needs the pause's time. Then the finding shows the task that replaces it. "
    "`--unsafe-fixes` writes that task only if it is shown to be right; a wait needs the `readyhook.deploy` "
    "collection. With no such evidence nothing is guessed: `readyhook.deploy.observe` shows what happens during the "
    "pause.",
    example="tasks/main.yml",
    before="- name: Wait for the API\n  ansible.builtin.pause:\n    seconds: 45\n\n"
    "- name: Create the DNS add-on\n  ansible.builtin.command: kubectl --server=http://c40:8080 create -f dns.yaml\n",
    after="- name: Wait for the API\n  readyhook.deploy.wait:\n    targets:\n      - kube-api:http://c40:8080\n\n"
    "- name: Create the DNS add-on\n  ansible.builtin.command: kubectl --server=http://c40:8080 create -f dns.yaml\n",
    check=check,
)
