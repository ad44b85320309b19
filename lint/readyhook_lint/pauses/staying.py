"""A pause before a look at what was just started tests that it stays up. To repeat the look would prove nothing."""

from __future__ import annotations

import math

from .. import patterns
from ..project import polls
from . import clients, containers, started, units
from .in_tasks import Pause
from .steps import Around, Step
from .targets import Target

_LOOKS_AT_UNITS = patterns.lazy(r"service_facts|systemctl.* (?:is-active|status)\b|^service \S+ status|^journalctl ")
_LOOKS_AT_CONTAINERS = patterns.lazy(
    r"^(?:\S*/)?(?:docker|podman)(?:[ -]compose)?\b.{0,200} (?:ps|inspect|logs)\b|(?:docker|podman)_container_info:"
)


def tested_by(pause: Pause, around: Around) -> tuple[Step, Target] | None:
    """The step that shows it, and the wait."""
    if pause.is_delay or (pause.is_variable and not pause.expression):
        return None
    seconds = f"{{{{ {pause.expression} }}}}" if pause.is_variable else math.ceil(pause.seconds or 0)
    after, start = around.after, next(filter(started.waits_for_the_old_one, around.earlier), None)
    if start and (unit := started.unit(start)):
        return (start, units.staying_up(unit, seconds)) if _is_for(unit, start, pause, around) else None
    if not after or not _LOOKS_AT_CONTAINERS.search(after.text):
        return None
    if start:
        step, name = start, containers.name_of(start)
    elif not around.before and after.task.short_module == "docker_container_info" and "name" in after.task.arguments:
        # A play that only verifies has no start, but names the container.
        step, name = after, f"docker:{after.task.arguments['name']}"
    else:
        return None
    if not name:
        return None
    if "health" in after.text.lower():
        return step, Target("it to be healthy", [name], {}, "without a health check it is ready once it runs")
    doubt = "the pause seems to test that it stays up, and a shorter `stable` may do"
    return step, Target("it to stay up", [name], {"stable": seconds}, doubt)


def _is_for(unit: str, start: Step, pause: Pause, around: Around) -> bool:
    after, is_last = around.after, start == around.before
    if after and (is_last or unit in after.text) and _looks_at(unit, after):
        return True
    has_a_better_test = units.well_known(unit) or (
        after and (polls.is_query(after.task) or clients.asks_a_server(after))
    )
    return is_last and "stabili" in pause.task.node.get("name").text.lower() and not has_a_better_test


def _looks_at(unit: str, step: Step) -> bool:
    only_asks = step.task.module.startswith("systemd") and step.task.arguments.keys() == {"name"}
    # To start it again shows whether it was still up.
    is_a_test = started.unit(step) == unit and step.task.arguments.get("state") == "started"
    is_a_test = is_a_test and bool(step.task.node.get("register") or step.task.node.get("check_mode"))
    return only_asks or is_a_test or bool(_LOOKS_AT_UNITS.search(step.text))
