"""Evidence that a custom resource's status is older than its spec, where no `observedGeneration` says so."""

from __future__ import annotations

import re

from ....durations import timestamp
from ....formats.documents import map_at, number_at, text_at
from ...resources import Item
from ..assessments import Assessment, waiting
from . import words

# An operator writes nothing if a change leaves the status as it is. After this long, that is the likelier cause.
_TIME_TO_ANSWER = 30.0
_WORDS_FOR_SEEN = {"observed", "reconciled", "synced"}


def by_content(item: Item) -> Assessment | None:
    """Return what the status itself shows."""
    status, generation = map_at(item.data, "status"), number_at(item.data, "metadata.generation")
    if any(0 < number_at(status, key) < generation for key in _generation_keys(item)):
        return waiting("its controller has not seen the latest change")
    # A version that is later than the spec's, or beside a spec that has never changed, may be the operator's choice.
    wanted = _release(text_at(item.data, "spec.version")) if generation > 1 else []
    for key in "version", "currentVersion":
        shown = _release(text_at(status, key))
        ours, theirs = wanted[: len(shown)], shown[: len(wanted)]
        if theirs < ours or (theirs != ours and "" < item.status_written < item.spec_written):
            return waiting(f"its status has version {status[key]}, and its spec {item.data['spec']['version']}")
    return None


def by_time(item: Item, now: float) -> Assessment | None:
    """Return what the API server's record of the writes shows. `now` is by its clock."""
    says_itself = _generation_keys(item) or any(number_at(each, "observedGeneration") for each in item.conditions)
    if says_itself or number_at(item.data, "metadata.generation") < 2:
        return None
    if "" < item.status_written < item.spec_written and now < timestamp(item.spec_written) + _TIME_TO_ANSWER:
        return waiting("its status is from before the latest change")
    return None


def _generation_keys(item: Item) -> list[str]:
    """Those such as `lastReconciledGeneration`, but not `workloadObservedGeneration`, which is of another object."""
    status = map_at(item.data, "status")
    names = {key: set(words.split(key)) - {"last"} for key in status if number_at(status, key)}
    return [key for key, name in names.items() if len(name) == 2 and name - _WORDS_FOR_SEEN == {"generation"}]


def _release(version: str) -> list[int]:
    """`15` agrees with `v15.4-debian`, and a channel's name with anything."""
    numbers = re.match(r"v?([0-9]{1,9}(?:\.[0-9]{1,9})*)(?![0-9a-zA-Z])", version)
    return list(map(int, numbers[1].split("."))) if numbers else []
