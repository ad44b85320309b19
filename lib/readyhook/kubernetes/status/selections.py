"""Which objects a target means at this moment."""

from __future__ import annotations

import collections
from typing import Callable, Iterator, NamedTuple, Sequence

from ...formats.documents import at
from .. import label_selectors, resources
from ..client.api import Refusal
from ..client.cluster import View
from ..client.discovery import Catalogue, Served
from ..client.feeds import Query
from ..config.manifests import Reference
from ..config.parameters import Parameters
from ..resources import Item

# How often to ask whether a kind has been installed.
_REDISCOVER = 0.5
_MOSTLY_PARTS = (resources.REPLICA_SETS, resources.CONTROLLERS, resources.PODS)


class Member(NamedTuple):
    item: Item
    # Its kind has a status for a controller to fill in.
    has_status: bool = True


class Gap(NamedTuple):
    """Something that should be there and is not."""

    title: str
    reason: str
    hint: str = ""
    # We can be sure of it.
    certain: bool = True
    # The Job that was there, and was deleted because it had ended.
    expired: Item | None = None


def named(view: View, kind: str, name: str, wanted: Parameters) -> Iterator[Member | Gap]:
    served = _served(view, lambda catalogue: catalogue.named(kind))
    if served is None:
        yield _unknown_kind(view, kind, f"{kind}/{name}")
    elif wanted.is_everywhere and served.resource.namespaced:
        items = [item for item in _selected(view, served.resource, wanted, name) if item.name == name]
        yield from (Member(item, served.has_status) for item in items)
        if not items:
            yield Gap(resources.title(served.resource.kind, name), "not found in any namespace")
    else:
        yield _by_name(view, served, name, wanted, 1)


def matching(view: View, kind: str, wanted: Parameters) -> Iterator[Member | Gap]:
    served = _served(view, lambda catalogue: catalogue.named(kind))
    if served is None:
        yield _unknown_kind(view, kind, kind)
        return
    items = _selected(view, served.resource, wanted)
    if served.resource == resources.PODS and not wanted.condition and not wanted.has_expect:
        items = _without_replaced(items) or items
    yield from (Member(item, served.has_status) for item in items)
    if not items:
        yield _nothing(served.resource.plural, wanted, namespaced=served.resource.namespaced)


def workloads(view: View, wanted: Parameters, *, with_parts: bool) -> Iterator[Member | Gap]:
    """Unless `with_parts`, an object is left to the workload that manages it, and a CronJob's runs are left out."""
    items: list[Item] = []
    for resource in resources.WORKLOADS:
        try:
            items += _selected(view, resource, wanted)
        except Refusal as refusal:
            # These are seldom more than parts of other workloads, whose status covers them. They outlive those, though.
            if refusal.status != 403 or with_parts or resource not in _MOSTLY_PARTS:
                raise
            view.note_denied(resource)
    if not with_parts:
        managers = {"CronJob", *(resource.kind for resource in resources.POD_MAKERS)}
        # A selector may match a pod and not the workload that made it.
        uids = {item.uid for item in items}
        items = [item for item in items if item.is_a(resources.CLAIMS) or not _is_managed(item, managers, uids, wanted)]
        items = _without_replaced(items)
    yield from map(Member, items)
    if not items:
        yield _nothing("workloads", wanted, namespaced=True)


def referenced(view: View, references: Sequence[Reference], wanted: Parameters) -> Iterator[Member | Gap]:
    counts = collections.Counter((each.kind, each.namespace) for each in references)
    kinds: dict[tuple[str, str], Served | None] = {}
    for api_version, kind, name, namespace in references:
        if (api_version, kind) not in kinds:
            kinds[api_version, kind] = _served(view, lambda catalogue: catalogue.of_manifest(api_version, kind))  # noqa: B023
        served = kinds[api_version, kind]
        if served:
            place = wanted._replace(namespace=namespace or wanted.namespace)
            yield _by_name(view, served, name, place, counts[kind, namespace])
        else:
            group = api_version.rpartition("/")[0]
            yield _unknown_kind(view, kind + (group and f".{group}"), resources.title(kind, name), typed=False)


def _served(view: View, find: Callable[[Catalogue], Served | None]) -> Served | None:
    return find(view.catalogue()) or find(view.catalogue(_REDISCOVER))


def _unknown_kind(view: View, kind: str, title: str, *, typed: bool = True) -> Gap:
    catalogue, group = view.catalogue(), kind.lower().partition(".")[2]
    reason = f"the server has no kind {kind}"
    near = catalogue.near(kind) if typed else ""
    if near:
        return Gap(title, reason, f"did you mean {near}?", certain=False)
    silent = sorted({name for name in catalogue.silent if not group or name in group or name.startswith(group)})
    if silent:
        return Gap(title, reason, f"it may be in a group that does not answer: {', '.join(silent)}", certain=False)
    # A server that is starting has yet to learn of its custom kinds.
    view.require_ready_server()
    return Gap(title, reason, "is its CustomResourceDefinition installed?")


def _by_name(view: View, served: Served, name: str, wanted: Parameters, expected: int) -> Member | Gap:
    resource = served.resource
    namespace = wanted.namespace if resource.namespaced else ""
    query = Query(resource, namespace, name, fields=wanted.field_selector, whole=wanted.needs_whole)
    found = view.read_at_least(query, expected)
    if name in found.items:
        return Member(found.items[name], served.has_status)
    where = (namespace and f" in namespace {namespace}") + (wanted.field_selector and f" with {wanted.field_selector}")
    return Gap(resources.title(resource.kind, name), f"not found{where}", expired=found.expiring.get(name))


def _selected(view: View, resource: resources.Resource, wanted: Parameters, name: str = "") -> list[Item]:
    namespace = wanted.namespace if resource.namespaced and not wanted.is_everywhere else ""
    query = Query(resource, namespace, name, wanted.selector, wanted.field_selector, wanted.needs_whole)
    found = view.read_at_least(query)
    items = (item for item in found.items.values() if label_selectors.matches(wanted.selector, item.labels))
    return sorted(items, key=lambda item: (item.namespace, item.name))


def _nothing(plural: str, wanted: Parameters, *, namespaced: bool) -> Gap:
    selectors = ",".join(filter(None, (wanted.selector, wanted.field_selector)))
    place = "any namespace" if wanted.is_everywhere else f"namespace {wanted.namespace}"
    where = f" in {place}" if namespaced else ""
    return Gap("", f"no {plural}{where} match {selectors}" if selectors else f"there are no {plural}{where}")


def _is_managed(item: Item, managers: set[str], uids: set[str], wanted: Parameters) -> bool:
    owner = item.controller
    if owner.get("kind") not in managers:
        return False
    return owner["kind"] == "CronJob" or owner.get("uid") in uids or not (wanted.selector or wanted.field_selector)


def _without_replaced(items: list[Item]) -> list[Item]:
    """Leave out failed pods that their controller makes up for: evicted ones, and a Job's earlier tries."""
    failed = {item.uid for item in items if item.is_a(resources.PODS) and at(item.data, "status.phase") == "Failed"}
    trying = {item.controller.get("uid") for item in items if item.uid not in failed}
    return [
        item
        for item in items
        if item.uid not in failed
        or not item.controller
        or (item.controller.get("kind") == "Job" and item.controller.get("uid") not in trying)
    ]
