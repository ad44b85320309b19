"""What is said of one object, and the tests that built-in and custom kinds share."""

from __future__ import annotations

from typing import NamedTuple

from ...attempts.outcome import READY, WAITING
from ...formats.documents import Data, number_at, text_at
from ..resources import Item
from .causes import Cause


class Assessment(NamedTuple):
    state: str
    reason: str
    # Nothing is going to happen to it, and nothing is wrong with that, so it does not hold up a set of objects.
    idle: bool = False
    hint: str = ""
    # It has failed by the user's own test, which no other object can make up for.
    by_request: bool = False
    # Causes in pods that count as ready, which `diagnosis` does not look at.
    causes: tuple[Cause, ...] = ()


EXISTING = Assessment(READY, "it exists")


def waiting(reason: str, *, idle: bool = False, hint: str = "") -> Assessment:
    return Assessment(WAITING, reason, idle, hint)


def explanation(condition: Data) -> str:
    """Return a condition's reason and message, with a colon before them if there are any."""
    reason, message = text_at(condition, "reason"), text_at(condition, "message")
    return "".join(f": {part}" for part in dict.fromkeys((reason, message)) if part)


def is_outdated(item: Item, report: Data, *, must_say: bool = False) -> bool:
    """Whether a status or a condition is about an earlier spec."""
    generation = number_at(item.data, "metadata.generation")
    # To a controller that never sets it, zero is the same as nothing.
    observed = number_at(report, "observedGeneration") or (0 if must_say else generation)
    return observed < generation


def by_condition(item: Item, name: str, status: str = "True") -> Assessment:
    condition = item.condition(name)
    if not condition:
        others = ", ".join(dict.fromkeys(text_at(each, "type") for each in item.conditions))
        return waiting(f"it has no {name} condition" + (f", only {others}" if others else ""))
    seen = f"{condition['type']} is {condition.get('status')}"
    if is_outdated(item, condition):
        return waiting(f"{seen}, but from before the latest change")
    return Assessment(READY, seen) if item.condition(name, status) else waiting(seen + explanation(condition))


def by_counts(
    wanted: int, *, ready: int, updated: int, available: int, total: int, noun: str = "replicas"
) -> Assessment:
    """`updated` is how many are as new as they need to be."""
    if ready < wanted:
        return waiting(f"{ready} of {wanted} {noun} ready")
    if updated < wanted:
        return waiting(f"{max(updated, 0)} of {wanted} {noun} updated")
    if available < wanted:
        return waiting(f"{available} of {wanted} {noun} ready for minReadySeconds")
    if total > wanted:
        return waiting(f"{total - wanted} old or surplus {noun} still there")
    return Assessment(READY, f"{wanted} of {wanted} {noun} ready")
