"""The Gateway API, whose routes and policies have a status for each thing that they attach to."""

from __future__ import annotations

from typing import Iterator

from ....formats.documents import Data, map_at, maps_at, text_at
from ...resources import Item
from ..assessments import Assessment, by_condition, waiting


def attachments(item: Item) -> Iterator[Item | Assessment]:
    """Yield the object with each of those statuses in place of its own, and a verdict for a parent that has none."""
    entries, parents = maps_at(item.data, "status.parents"), maps_at(item.data, "spec.parentRefs")
    if not parents:
        # OpenShift's Route has the same under `ingress`.
        routers = [each for each in maps_at(item.data, "status.ingress") if "conditions" in each]
        yield from map(item.with_status, (*entries, *maps_at(item.data, "status.ancestors"), *routers))
        return
    # An entry stays behind when its parent is taken out of the spec, so start from there.
    for parent in parents if entries else ():
        own = [each for each in entries if _target(item, map_at(each, "parentRef")) == _target(item, parent)]
        exact = [each for each in own if _section(map_at(each, "parentRef")) == _section(parent)]
        # Not every controller repeats the section.
        found = exact or [each for each in own if not any(_section(map_at(each, "parentRef")))]
        yield from (item.with_status(entry) for entry in found)
        if not found:
            yield waiting(f"its parent {text_at(parent, 'name')} has not reported on it")


def listener_objections(item: Item) -> Iterator[Assessment]:
    for listener in maps_at(item.data, "status.listeners"):
        part = item.with_status(listener)
        for name in "Accepted", "Programmed", "ResolvedRefs":
            if part.condition(name, "False"):
                yield waiting(f"listener {text_at(listener, 'name')}: {by_condition(part, name).reason}")


def _target(item: Item, reference: Data) -> tuple[str, str, str]:
    namespace = text_at(reference, "namespace") or item.namespace
    return text_at(reference, "kind") or "Gateway", namespace, text_at(reference, "name")


def _section(reference: Data) -> tuple[object, object]:
    return reference.get("sectionName"), reference.get("port")
