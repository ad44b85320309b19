"""A pause before a look at what was just started tests that it stays up. To repeat the look would prove nothing."""

from __future__ import annotations

import math

from .. import patterns, polls
from . import clients, containers, started, units
from .in_tasks import Pause
from .steps import Around, Step
from .targets import Target

_LOOKS_AT_UNITS = patterns.lazy(r"service_facts|systemctl.* (?:is-active|status)\b|^service \S+ status|^journalctl ")
_LOOKS_AT_CONTAINERS = patterns.lazy(
    r"^(?:\S*/)?(?:docker|podman)(?:[ -]compose)?\b.* (?:ps|inspect|logs)\b|(?:docker|podman)_container_info:"
)


def tested_by(pause: Pause, around: Around) -> tuple[Step, Target] | None:
    """The step that starts it, and the wait."""
    after = around.after
    start = next(filter(started.waits_for_the_old_one, around.earlier), None)
    seconds = math.ceil(pause.seconds or 0) if not pause.is_variable else f"{{{{ {pause.expression} }}}}"
    if not start or pause.is_delay or (pause.is_variable and not pause.expression):
        return None
    if unit := started.unit(start):
        is_tested = after and (start == around.before or unit in after.text) and _looks_at(unit, after)
        is_said = start == around.before and "stabili" in pause.task.node.get("name").text.lower()
        # A known server has a better test.
        is_said = (
            is_said
            and not units.well_known(unit)
            and not (after and (polls.is_query(after.task) or clients.asks_a_server(after)))
        )
        return (start, units.staying_up(unit, seconds)) if is_tested or is_said else None
    name = containers.name_of(start)
    if not after or not name or not _LOOKS_AT_CONTAINERS.search(after.text):
        return None
    if "health" in after.text.lower():
        return start, Target("it to be healthy", [name], {}, "without a health check it is ready once it runs")
    doubt = "the pause seems to test that it stays up, and a shorter `stable` may do"
    return start, Target("it to stay up", [name], {"stable": seconds}, doubt)


def _looks_at(unit: str, step: Step) -> bool:
    only_asks = step.task.module.startswith("systemd") and step.task.arguments.keys() == {"name"}
    # To start it again shows whether it was still up.
    is_a_test = started.unit(step) == unit and step.task.arguments.get("state") == "started"
    is_a_test = is_a_test and bool(step.task.node.get("register") or step.task.node.get("check_mode"))
    return only_asks or is_a_test or bool(_LOOKS_AT_UNITS.search(step.text))
