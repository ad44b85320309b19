"""A custom resource is judged by how its status is written, so kinds that Readyhook has never seen work too.

These rules guess, and on a new kind they can call ready what is not. For a step that must not come early, write an
`expect`. Only `fail_if` and `max_restarts` make a custom resource fail, since its operator may try again.

It is not ready if any of these holds:

- Its `phase`, `state`, `status` or `health` tells of a failure or of work under way, as `Failed`, `red` and `Upgrading`
  do. That also goes for a member of a list, unless the list is a history.
- A condition such as `Synced`, `Available` or `Healthy` is false, or one such as `Reconciling` or `Degraded` is true. A
  good condition with a reason such as `JobFailed` counts too.
- `ready`, `readyToUse` or `healthy` is false.
- Fewer replicas are ready or updated than the spec asks for, or a count such as `readyInstances` is below its total.
- Its status is older than its spec, going by a field such as `lastReconciledGeneration` or `version`. Without an
  `observedGeneration`, the operator gets 30 s after a change to write a new status.
- It has no `Ready` condition, and has an `error` or a part that is not available.

Otherwise the first of these that it has decides:

1. The condition `Ready`.
2. All its conditions that end in `Ready`.
3. All it has of `Available`, `Healthy`, `Established`, `Accepted`, `Admitted`, `Programmed`, `ResolvedRefs`,
   `Complete`, `Completed` and `Succeeded`.
4. A flag such as `ready`, or a phase such as `Running`. `Running` is not ready for a kind that runs to an end, such as
   a Backup, a Workflow or a Job.
5. A condition such as `Valid`, if no other is in doubt. `Synced` alone is not enough.
6. Its count of replicas.
7. Fields such as `jobStatus.state`, if all are good.

With none of them it is waited for, and the hint has an `expect` that fits its status. A Gateway API route is judged for
each of its parents, a policy for each ancestor, and an OpenShift Route for each router.

An object without a status is waited for if its CustomResourceDefinition provides for one, and is otherwise idle. If it
never gets one, use `condition=exists`.
"""

from __future__ import annotations

import json
import keyword
from typing import Iterator

from ....attempts.outcome import READY
from ....formats.documents import map_at, text_at
from ...resources import Item
from ..assessments import EXISTING, Assessment, explanation, waiting
from . import conditions, fields, gateways, known_kinds, staleness, words
from .fields import State
from .words import Sense


def judge(item: Item) -> Assessment:
    """A custom resource never fails, since only its operator knows whether it will try again."""
    if known_kinds.never_has_status(item):
        return next(conditions.objections(item), EXISTING)
    if not map_at(item.data, "status"):
        return waiting("it has no status yet", hint="if it never gets one, use condition=exists")
    attached = [] if item.conditions else list(gateways.attachments(item))
    verdicts = [_by_status(each) if isinstance(each, Item) else each for each in attached]
    if verdicts:
        return next((verdict for verdict in verdicts if verdict.state != READY), verdicts[0])
    verdict = known_kinds.by_own_rule(item) or _by_status(item)
    return (verdict.state == READY and staleness.by_content(item)) or verdict


def _by_status(item: Item) -> Assessment:
    declared = conditions.by_readiness(item)
    # The operator's own account of what is wrong is the best reason.
    if declared and declared.state != READY:
        return declared
    return next(_objections(item), None) or declared or _by_lesser_signs(item) or _undecided(item)


def _objections(item: Item) -> Iterator[Assessment]:
    status = map_at(item.data, "status")
    for state in fields.main_states(status):
        if _sense(item, state) in (Sense.BAD, Sense.BUSY):
            yield waiting(f"{state}{explanation(status)}")
    yield from conditions.objections(item)
    yield from gateways.listener_objections(item)
    if words.sense(text_at(status, "reason")) is Sense.BAD and " " not in status["reason"]:
        yield waiting(f"its status says{explanation(status)}")
    yield from (each for each in (fields.by_flag(status), fields.by_replicas(item)) if each and each.state != READY)
    yield from fields.shortfalls(item)
    # A run may succeed although one of its steps had to be tried again.
    if not known_kinds.runs_to_an_end(item.resource):
        yield from fields.part_objections(status)
    if not item.condition("Ready"):
        yield from fields.errors(status)


def _by_lesser_signs(item: Item) -> Assessment | None:
    status = map_at(item.data, "status")
    flag, main, others = fields.by_flag(status), fields.main_states(status), fields.other_states(status)
    if flag:
        return flag
    for state in others:
        if state.is_amiss:
            return waiting(str(state))
    if main:
        return _by_states(item, main[:1])
    others += fields.nested_states(status) if others else []
    if known_kinds.runs_to_an_end(item.resource):
        return _by_states(item, others)
    return conditions.by_achievements(item) or fields.by_replicas(item) or _by_states(item, others)


def _by_states(item: Item, states: list[State]) -> Assessment | None:
    are_good = all(_sense(item, state) in (Sense.GOOD, Sense.RUNNING) for state in states)
    return Assessment(READY, str(states[0])) if states and are_good else None


def _sense(item: Item, state: State) -> Sense:
    if state.value == known_kinds.good_state(item.resource):
        return Sense.GOOD
    sense = words.sense_of_state(state.value, item.resource.kind)
    return Sense.BUSY if sense is Sense.RUNNING and known_kinds.runs_to_an_end(item.resource) else sense


def _undecided(item: Item) -> Assessment:
    status = map_at(item.data, "status")
    states = fields.main_states(status) or [*fields.other_states(status), *fields.nested_states(status)]
    names = list(dict.fromkeys(filter(None, (text_at(each, "type") for each in item.conditions))))
    if states:
        reason = str(next((each for each in states if each.sense is Sense.UNKNOWN), states[0]))
    elif names:
        reason = f"none of its conditions tells of readiness: {', '.join(names)}"
    else:
        reason = "its status does not say whether it is ready"
    fitting = next(_fitting_expressions(item, states), None)
    return waiting(reason, hint=f"if it is ready as it stands, say so with expect: {fitting}" if fitting else "")


def _fitting_expressions(item: Item, states: list[State]) -> Iterator[str]:
    """Yield expressions that are true of the status, the likeliest to tell of readiness first."""
    for state in sorted(states, key=lambda each: each.sense is not Sense.UNKNOWN):
        yield f"{_path(*state.path.split('.'))} == {json.dumps(state.value, ensure_ascii=False)}"
    for condition in reversed(item.conditions):
        if text_at(condition, "type") and condition.get("status") == "True":
            name = json.dumps(condition["type"], ensure_ascii=False)
            yield f'any(c.type == {name} and c.status == "True" for c in status.conditions)'
    status = {key: value for key, value in map_at(item.data, "status").items() if key != "observedGeneration"}
    # Other text is left out, since an operator may keep a token in its status.
    yield from (f"{_path(key)} == {json.dumps(value)}" for key, value in status.items() if isinstance(value, int))
    yield from (f"len({_path(key)}) > 0" for key, value in status.items() if value and not isinstance(value, float))
    yield "status.observedGeneration == metadata.generation" if "observedGeneration" in item.data["status"] else ""


def _path(*keys: str) -> str:
    steps = (f".{key}" if key.isidentifier() and not keyword.iskeyword(key) else f"[{json.dumps(key)}]" for key in keys)
    return "status" + "".join(steps)
