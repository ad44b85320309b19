"""What a custom resource's status says outside its conditions: states, flags, errors and counts."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from ....attempts.outcome import READY, WAITING
from ....formats.documents import Data, at, map_at, maps_at, number_at, text_at
from ...resources import Item
from ..assessments import Assessment, by_counts, waiting
from . import words
from .words import Sense

_MAIN_STATES = ("phase", "state", "status", "currentState", "overallStatus", "health", "health.status")
_STATE_WORDS = ("phase", "state", "status", "health", "result", "compliant", "stage")
_FLAGS = ("ready", "readyToUse", "healthy", "pass")
_ONLY_OF_EVENTS = {"phase", "state", "status", "reason", "message", "time", "timestamp", "at"}
_GOOD_COUNTS = frozenset({"ready", "available", "healthy"})
_OTHER_COUNTS = frozenset({"not", "non", "min", "max"})
# What a bare `ready` is a part of. The empty one is a bare `total` or `desired`.
_PLAIN_TOTALS = [("size",), ("instances",), ("replicas",), ()]
_ERRORS = ("error", "error.message", "errorMessage", "failureMessage", "failureReason")


class State(NamedTuple):
    # Under `status`.
    path: str
    value: str

    @property
    def sense(self) -> Sense:
        return words.sense_of_state(self.value)

    @property
    def is_amiss(self) -> bool:
        return self.sense in (Sense.BAD, Sense.BUSY)

    def __str__(self) -> str:
        return f"its {self.path} is {self.value}"


def main_states(status: Data) -> list[State]:
    """Return those that are about the object as a whole."""
    return [State(path, text_at(status, path)) for path in _MAIN_STATES if text_at(status, path)]


def other_states(status: Data) -> list[State]:
    """Return those such as `certificateStatus` and `jobStatus.state`, which may be about a part."""
    paths = []
    for key, value in status.items():
        name = words.split(key)
        is_of_another_time = name[:1] in (("desired",), ("target",)) or words.is_of_the_past(key)
        if name and name[-1] in _STATE_WORDS and (not is_of_another_time or "operation" in name):
            paths += [f"{key}.{inner}" for inner in _STATE_WORDS] if isinstance(value, dict) else [key]
    # One entry for each controller that serves it.
    paths += [f"statuses.{key}.state" for key in map_at(status, "statuses")]
    return [State(path, text_at(status, path)) for path in paths if path not in _MAIN_STATES and text_at(status, path)]


def nested_states(status: Data) -> list[State]:
    """Return those such as `provisioning.state`. They cannot speak for the whole, but they can cast doubt on it."""
    paths = (f"{key}.{inner}" for key in status if not words.is_of_the_past(key) for inner in ("phase", "state"))
    return [State(path, text_at(status, path)) for path in paths if text_at(status, path)]


def part_objections(status: Data) -> Iterator[Assessment]:
    """Yield the members of its lists, such as nodes or environments, that have failed or are not there yet."""
    for key in status:
        parts = [] if key == "conditions" or words.is_of_the_past(key) else maps_at(status, key)
        for number, part in enumerate(parts):
            # A state with only its time is an entry of a history, whatever the list is called.
            if all(_ONLY_OF_EVENTS.intersection(words.split(field)) for field in part):
                continue
            found = [
                str(State(f"{key}[{number}].{each.path}", each.value)) for each in main_states(part) if each.is_amiss
            ]
            found += [
                f"its {key}[{number}].{flag} is false" for flag in ("ready", "applied") if part.get(flag) is False
            ]
            yield from map(waiting, found)


def errors(status: Data) -> Iterator[Assessment]:
    return (waiting(f"its {path} is: {text_at(status, path)}") for path in _ERRORS if text_at(status, path))


def by_flag(status: Data) -> Assessment | None:
    for key in _FLAGS:
        if isinstance(status.get(key), bool):
            return Assessment(READY if status[key] else WAITING, f"status.{key} is {str(status[key]).lower()}")
    return None


def by_replicas(item: Item) -> Assessment | None:
    """Judge as for a Deployment or a DaemonSet, if it counts as they do."""
    status = map_at(item.data, "status")
    if number_at(status, "desiredNumberScheduled"):
        wanted, ready = number_at(status, "desiredNumberScheduled"), number_at(status, "numberReady")
        updated = wanted if _holds_pods_back(item) else number_at(status, "updatedNumberScheduled", wanted)
        return by_counts(wanted, ready=ready, updated=updated, available=ready, total=0, noun="pods")
    total = number_at(status, "replicas")
    counts = [status[key] for key in ("readyReplicas", "availableReplicas") if type(status.get(key)) is int]
    if not counts and type(status.get("updatedReadyReplicas")) is int:
        counts = [status["updatedReadyReplicas"]]
    if not counts:
        return _by_fraction(status)
    wanted = number_at(item.data, "spec.replicas", number_at(status, "desiredReplicas", total))
    if not wanted and not item.is_scaled_to_zero:
        return None
    if type(status.get("updatedReplicas")) is not int or _holds_pods_back(item):
        updated = total = max(wanted, total)
    else:
        updated = status["updatedReplicas"]
    # With shards or an autoscaler there are more than the spec says, and then all of them count.
    wanted = wanted and max(wanted, min(updated, total))
    return by_counts(wanted, ready=counts[0], updated=updated, available=counts[-1], total=total)


def shortfalls(item: Item) -> Iterator[Assessment]:
    """Yield the counts such as `readyInstances` that are below what the spec or the status asks for."""
    spec, status = map_at(item.data, "spec"), map_at(item.data, "status")
    parts = [(f"{key}.", map_at(spec, key), map_at(status, key)) for key in status if not words.is_of_the_past(key)]
    for prefix, asked, shown in [("", spec, status), *parts]:
        counts = [{_noun(key): value for key, value in each.items() if type(value) is int} for each in (asked, shown)]
        for key, count in shown.items():
            name = words.split(key)
            if type(count) is not int or _GOOD_COUNTS.isdisjoint(name) or _OTHER_COUNTS.intersection(name):
                continue
            noun = tuple(word for word in name if word not in _GOOD_COUNTS)
            # `by_replicas` knows more about those of the whole.
            nouns = [] if noun == ("replicas",) and not prefix else [noun] if noun else _PLAIN_TOTALS
            wanted = next((each[noun] for each in counts for noun in nouns if noun in each), 0)
            if count < wanted:
                yield waiting(f"its {prefix}{key} is {count} of {wanted}")


def _noun(key: str) -> tuple[str, ...]:
    """`desiredNodes` and `totalNodes` count what `nodes` does."""
    return tuple(word for word in words.split(key) if word not in ("desired", "total", "expected"))


def _holds_pods_back(item: Item) -> bool:
    strategy = map_at(item.data, "spec.updateStrategy")
    partition = strategy.get("partition") or at(strategy, "rollingUpdate.partition")
    return bool(partition) or strategy.get("type") == "OnDelete"


def _by_fraction(status: Data) -> Assessment | None:
    """Judge by a `2/3` that is meant for a column of `kubectl get`."""
    for key, value in {**map_at(status, "scale"), **status}.items():
        counts = re.fullmatch(r"([0-9]{1,9})/([1-9][0-9]{0,8})", value) if isinstance(value, str) else None
        if counts and {"ready", "replicas"}.intersection(words.split(key)):
            return Assessment(READY if counts[1] == counts[2] else WAITING, f"its {key} is {value}")
    return None
