"""Choose what takes the place of a pause in a task."""

from __future__ import annotations

from ..findings import Fault
from ..project import polls
from ..project.source import Source
from . import before_check, before_poll, clients, evidence, hosts, purpose, replacement, steps, targets
from .in_tasks import Pause

_OBSERVE = "run it once as readyhook.deploy.observe, with the same `seconds`, to see what happens meanwhile"


def advised(fault: Fault, pause: Pause, around: steps.Around, source: Source) -> Fault:
    def saying(advice: str, step: steps.Step | None = None) -> Fault:
        return fault._replace(
            message=f"{fault.message}; {advice.replace('HERE', _place(step, source) if step else '', 1)}"
        )

    def by_hand(said: Fault, suggestion: str | None, reason: str) -> Fault:
        return said._replace(suggestion=suggestion, held_back=f"{reason}; make the change by hand")

    before, after = around.before, around.after
    if host := hosts.advice(pause, around, source):
        return by_hand(saying(host.words, host.step), host.suggestion, host.held_back)
    too_soon = purpose.may_end_too_soon(pause, around, source)
    found = evidence.for_pause(pause, around, source)
    # The play's own test says more than a guess from what was started.
    is_a_guess = (
        not found
        or found.target.doubt == targets.MAY_BE_A_PROXY
        or (found.step in around.earlier and found.target.doubt and "stable" not in found.target.options)
    )
    may_repeat = not too_soon or bool(before and after and clients.needs_the_cloud(after, before))
    if is_a_guess and may_repeat and (check := before_check.as_a_poll(pause, around, source)):
        said = saying("HERE needs the outcome and is tried once, so repeat it until it passes instead", check[0])
        return by_hand(said, check[1], "the test may pass before all that the pause is for has happened")
    takes_the_time = not too_soon and before_poll.can_take_the_time(pause, around)
    if found and found.target.texts and not (is_a_guess and takes_the_time):
        said = saying(f"going by HERE, wait for {found.target.what} instead", found.step)
        return replacement.propose(said, pause, found, source)
    if after and takes_the_time:
        way = "HERE already polls" if polls.is_wait(after.task) else "HERE is tried again if it fails"
        way = "it polls anyway, so the delay can go" if pause.is_delay else f"{way}, so give it the time"
        said = saying(f"{way}, unless the pause keeps it from seeing an older instance or a stale status", after)
        return before_poll.propose(said, pause, after, around, source)
    if found:
        return saying(f"going by HERE, {found.target.doubt}", found.step)
    if too_soon and (purpose.lets_go_down(pause, source) or (after and polls.is_wait(after.task))):
        return saying(
            f"it seems to let something stop or begin first, so wait for that with `gone` or `expect`; {_OBSERVE}"
        )
    return saying(f"nothing near it shows what it is for, so {_OBSERVE}")


def _place(step: steps.Step, source: Source) -> str:
    line = step.source.position(step.task.offset)[0]
    return f"line {line}" if step.source.path == source.path else f"{source.project.relative(step.source.path)}:{line}"
