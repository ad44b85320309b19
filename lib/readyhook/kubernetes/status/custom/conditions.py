"""What a custom resource's conditions say."""

from __future__ import annotations

from typing import Iterator

from ....attempts.outcome import READY
from ....formats.documents import Data, text_at
from ...resources import Item
from ..assessments import Assessment, by_condition, explanation, waiting
from . import words
from .words import Sense

# Where there is no condition that ends in Ready, these stand for it.
_TELLING = (
    *("available", "healthy", "established", "accepted", "admitted", "programmed", "resolvedrefs"),
    *("complete", "completed", "succeeded"),
)
# These count against an object even beside Ready: the first when they are false, the others when they are true.
_NEEDED = ("synced", "reconciled", "reconcilesuccess", "available", "healthy", "installed")
_UNWANTED = ("fallback", "notready", "partiallyready", "invalidspec", "reconcileerror", "reconcilefailed")
# Crossplane and others report these long before the thing itself is there.
_EARLY = ("synced", "installed", "provisioned", "applied")
# Some operators leave these true, and add Ready after them.
_STAGES = ("pending", "creating", "initializing", "provisioning", "starting", "installing", "error", "failed")


def objections(item: Item) -> Iterator[Assessment]:
    """Yield what speaks against the object, whatever else looks good."""
    # Ready sums up the parts, and an operator may not count a failed backup among them.
    is_summed_up = bool(item.condition("Ready"))
    for condition in _current(item):
        if _tells_against_whole(condition) or (not is_summed_up and _tells_against(condition)):
            yield waiting(f"{condition['type']} is {condition.get('status')}{explanation(condition)}")


def _tells_against_whole(condition: Data) -> bool:
    name, parts, reason = _name(condition), words.split(condition["type"]), words.sense(text_at(condition, "reason"))
    if name == "progressing":
        return reason is Sense.BAD or (reason is Sense.BUSY and _status(condition) == "true")
    if _status(condition) != "true":
        return name in _NEEDED and _status(condition) == "false"
    if name in ("ready", *_TELLING):
        return reason is Sense.BAD or (name == "ready" and reason is Sense.BUSY)
    return (
        name in _UNWANTED or parts[-1:] in (("updating",), ("upgrading",)) or (len(parts) == 1 and _is_bad(condition))
    )


def _tells_against(condition: Data) -> bool:
    parts, reason = words.split(condition["type"]), words.sense(text_at(condition, "reason"))
    if _name(condition) == "progressing":
        # A Deployment's stays true after the rollout, and many operators copy that.
        return _status(condition) != "false" and reason is not Sense.GOOD
    if words.is_of_the_past(condition["type"]):
        return False
    if _is_bad(condition):
        return _status(condition) == "true"
    is_lacking = _is_good(condition) and _status(condition) == "false"
    return is_lacking and (reason is Sense.BAD or parts[-1] in ("available", "healthy"))


def by_readiness(item: Item) -> Assessment | None:
    """Judge by the conditions that are meant to say whether it is ready, if it has any."""
    current = _current(item)
    ready = [each for each in current if _name(each) == "ready"]
    parts = [each for each in current if words.split(each["type"])[-1:] == ("ready",) and _is_good(each)]
    telling = [each for each in current if _name(each) in _TELLING]
    return _all_true(item, ready or parts or telling)


def by_achievements(item: Item) -> Assessment | None:
    """Judge by conditions such as `DashboardSynchronized`. They say less, so no other may be in doubt."""
    wanted = [each for each in _current(item) if not _is_bad(each)]
    good = [each for each in wanted if _is_good(each)]
    if all(_name(each) in _EARLY for each in good):
        return None
    return _all_true(item, [*good, *wanted])


def _all_true(item: Item, conditions: list[Data]) -> Assessment | None:
    verdicts = [by_condition(item, each["type"]) for each in conditions]
    return next((each for each in verdicts if each.state != READY), verdicts[0] if verdicts else None)


def _current(item: Item) -> list[Data]:
    """Leave out the entries that later ones have overtaken, where conditions are kept as a history."""
    entries = [each for each in item.conditions if text_at(each, "type")]
    if item.is_scaled_to_zero:
        # Nothing is meant to be available.
        entries = [each for each in entries if _name(each) != "available" or _status(each) == "true"]
    newest = {_name(each): place for place, each in enumerate(entries)}
    latest = [entries[place] for place in sorted(newest.values())]
    ready = item.condition("Ready", "True")
    # In a history each entry is a state that was entered, so that all are true.
    if not ready or any(_status(each) != "true" for each in entries):
        return latest
    place, recurs = latest.index(ready), len(latest) < len(entries)
    return [each for each in latest[:place] if not recurs and not _was_superseded(each, ready)] + latest[place:]


def _was_superseded(earlier: Data, ready: Data) -> bool:
    began_before = "" < text_at(earlier, "lastTransitionTime") < text_at(ready, "lastTransitionTime")
    return _name(earlier) in ("notready", "partiallyready") or (_name(earlier) in _STAGES and began_before)


def _is_bad(condition: Data) -> bool:
    return words.sense(condition["type"]) in (Sense.BAD, Sense.BUSY)


def _is_good(condition: Data) -> bool:
    return words.sense(condition["type"]) is Sense.GOOD


def _name(condition: Data) -> str:
    return text_at(condition, "type").lower()


def _status(condition: Data) -> str:
    return str(condition.get("status")).lower()
