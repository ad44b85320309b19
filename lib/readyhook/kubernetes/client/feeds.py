"""Objects are listed in pages and then watched, and the targets of one wait share their lists and watches.

- Each watched kind in a namespace takes one connection. Beyond 12 watches, and 6 more for causes, lists are polled.
- A 429 is respected for up to 10 s.
- A watch whose server vanishes without closing it is noticed within 25 s.
- A list may hold 100,000 objects.
"""

from __future__ import annotations

import collections
import functools
import math
import re
import threading
import time
from typing import Callable, Iterable, NamedTuple

from ...attempts.outcome import NotYet
from ...attempts.scope import Scope
from ...formats.documents import Data, at, map_at, maps_at, text_at
from .. import resources
from ..resources import Item, Resource
from .api import Api, Refusal, refusal_in
from .background import BackgroundScope, Latest, attempted, in_background

_PAGE = 250
_MAX_OBJECTS = 100_000
# Short, because a watch whose server has vanished looks just like one with nothing to say.
_WATCH_SECONDS = 20
_WATCH_GRACE = 5
# A watch that starts from an older list would be trusted before it has caught up.
_RECENT = 1.0
_DENIED_PAUSE = 30.0
_OF_A_CONTAINER = "readinessProbe", "startupProbe", "restartPolicy"


class Query(NamedTuple):
    resource: Resource
    namespace: str
    name: str = ""
    labels: str = ""
    fields: str = ""
    # Nothing is left out of the objects, since the user's own tests may read any of it.
    whole: bool = False

    @property
    def selectors(self) -> dict[str, object]:
        own = self.name and "metadata.name=" + re.sub(r"([\\,=])", r"\\\1", self.name)
        return {"labelSelector": self.labels, "fieldSelector": ",".join(filter(None, (own, self.fields)))}

    @property
    def is_of_one(self) -> bool:
        return bool(self.name and (self.namespace or not self.resource.namespaced))

    def covers(self, other: Query) -> bool:
        """Whether its objects are sure to include the other's."""
        limits = ((getattr(self, key), getattr(other, key)) for key in ("namespace", "name", "labels", "fields"))
        return self.resource == other.resource and all(own in ("", theirs) for own, theirs in limits)

    def accept(self, suffix: str = "") -> str:
        """Unless we have a use for what a Secret or a ConfigMap holds, the server is asked to keep it."""
        if self.whole or self.resource not in (resources.SECRETS, resources.CONFIG_MAPS):
            return ""
        return f"application/json;as=PartialObjectMetadata{suffix};g=meta.k8s.io;v=v1,"


class Snapshot:
    """The objects at one moment, by name; those of all namespaces by NAMESPACE/NAME."""

    def __init__(self, items: dict[str, Item], expiring: dict[str, Item]) -> None:
        self.items = items
        # The Jobs that were last seen at their end, with a time to live. They may have been deleted since.
        self.expiring = expiring
        self._indexes: dict[object, dict[str, list[Item]]] = {}
        self._parts: dict[str, Snapshot] = {}

    def having(self, keys: Callable[[Item], Iterable[str]], key: str) -> list[Item]:
        """Return the objects among whose keys this one is. The index is built once, for all targets."""
        if keys not in self._indexes:
            index = collections.defaultdict(list)
            for item in self.items.values():
                for each in keys(item):
                    index[each].append(item)
            self._indexes[keys] = index
        return self._indexes[keys].get(key, [])

    def within(self, namespace: str) -> Snapshot:
        """Take one namespace from the objects of all."""
        if namespace not in self._parts:
            own = {item.name: item for item in self.items.values() if item.namespace == namespace}
            self._parts[namespace] = Snapshot(own, {})
        return self._parts[namespace]


class _Store:
    def __init__(self, query: Query, expiring: dict[str, Item]) -> None:
        self._expiring = expiring
        self.version = ""
        self._query = query
        self._items: dict[str, Item] = {}
        self._snapshot: Snapshot | None = None
        self._changing = threading.Lock()

    def apply(self, data: Data, *, deleted: bool = False) -> str:
        """Return the object's name."""
        resource = self._query.resource
        written = [_last_write(data, part) for part in ("spec", "status")]
        map_at(data, "metadata").pop("managedFields", None)
        item = Item(resource, data if self._query.whole else _trimmed(data, resource), *written)
        key = f"{item.namespace}/{item.name}" if resource.namespaced and not self._query.namespace else item.name
        with self._changing:
            self._snapshot = None
            self._expiring.pop(key, None)
            if item.is_expiring:
                self._expiring[key] = item
            if deleted:
                self._items.pop(key, None)
            else:
                self._items[key] = item
        if len(self._items) > _MAX_OBJECTS:
            raise NotYet(f"there are more than {_MAX_OBJECTS:,} {resource.plural}; narrow it with a selector")
        return item.name

    def snapshot(self) -> Snapshot:
        with self._changing:
            self._snapshot = self._snapshot or Snapshot(dict(self._items), dict(self._expiring))
            return self._snapshot


class Feed:
    def __init__(self, api: Api, query: Query) -> None:
        self.query = query
        self.created = time.monotonic()
        # Some target is held up by these objects, so that without a watch they are worth polling.
        self.awaited = False
        self._api = api
        self._listed = Latest(api.session, self._list)
        self._expiring: dict[str, Item] = {}
        self._store: _Store | None = None
        # The store that a watch is keeping current.
        self._live: _Store | None = None
        self._next_watch = -math.inf
        self._listeners: dict[str, set[Callable[[], None]]] = {}
        self._starting = threading.Lock()

    def read(self, scope: Scope, newer_than: float, until: float = math.inf) -> Snapshot:
        """Return what the watch has seen, or else a list. Raises NotYet. The times are those of `Latest.get`."""
        store = self._store = self._live or self._listed.get(scope, newer_than, until)
        return store.snapshot()

    def read_anew(self, scope: Scope, until: float = math.inf) -> Snapshot:
        """Like `read`, but by a list of its own: a watch or an earlier list may be behind that of another feed."""
        return Latest(self._api.session, self._list).get(scope, -math.inf, until).snapshot()

    def listen(self, wake: Callable[[], None], name: str = "") -> None:
        """Call `wake` whenever a watch sees a change to the object of that name, or to any."""
        self._listeners.setdefault(name, set()).add(wake)

    def watch(self, places: threading.Semaphore) -> None:
        """Start a watch if there is none, it can have one of the places, and the server has not just refused one."""
        with self._starting:
            store, now = self._store, time.monotonic()
            if not store or not store.version or now < self._next_watch or now - self._listed.received > _RECENT:
                return
            if places.acquire(blocking=False):
                self._next_watch = math.inf
                in_background(functools.partial(self._keep_current, store, places))

    def _list(self, background: BackgroundScope) -> _Store:
        query, store, token = self.query, _Store(self.query, self._expiring), ""
        while True:
            background.begin_step()
            parameters = {**query.selectors, "limit": _PAGE, "continue": token}
            try:
                page = self._api.get(background, query.resource.path(query.namespace), parameters, query.accept("List"))
            except Refusal as refusal:
                if refusal.status in (403, 405) and query.is_of_one and not query.fields:
                    return self._get(background)
                raise
            if "items" not in page:
                raise NotYet(f"the reply is not a list of {query.resource.plural}")
            for data in maps_at(page, "items"):
                store.apply(data)
            token, previous = text_at(page, "metadata.continue"), token
            if not token:
                store.version = text_at(page, "metadata.resourceVersion")
                return store
            if token == previous:
                raise NotYet(f"the API server sends the same page of {query.resource.plural} again and again")

    def _get(self, background: BackgroundScope) -> _Store:
        """For a user who may get an object but not list it. There is no version to watch from."""
        query, store = self.query, _Store(self.query, self._expiring)
        try:
            store.apply(
                self._api.get(background, query.resource.path(query.namespace, query.name), accept=query.accept())
            )
        except Refusal as refusal:
            # A bare 404 is about the path, and may come from a proxy.
            if refusal.status != 404 or not at(refusal.body, "details.name"):
                raise
        return store

    def _keep_current(self, store: _Store, places: threading.Semaphore) -> None:
        while True:
            began = time.monotonic()
            error = attempted(BackgroundScope(self._api.session), functools.partial(self._watch_once, store))
            # An end is a matter of course, unless it comes at once.
            if error or time.monotonic() - began < _RECENT:
                break
        status = error.status if isinstance(error, Refusal) else 0
        delay = min(error.outcome.retry_after, _DENIED_PAUSE) if error else 0
        if error and status == 429:
            self._listed.store(error, time.monotonic())
        self._listed.forget()
        self._live = self._store = None
        self._next_watch = max(began + (_DENIED_PAUSE if status in (403, 405) else _RECENT), time.monotonic() + delay)
        places.release()
        self._wake(*self._listeners)

    def _watch_once(self, store: _Store, background: BackgroundScope) -> None:
        query = self.query
        background.begin_step(_WATCH_SECONDS + _WATCH_GRACE)
        parameters = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": _WATCH_SECONDS}
        parameters.update(query.selectors, resourceVersion=store.version)
        with self._api.stream(background, query.resource.path(query.namespace), parameters, query.accept()) as events:
            self._live = store
            for event in events:
                change, data = event.get("type"), map_at(event, "object")
                if change not in ("ADDED", "MODIFIED", "DELETED", "BOOKMARK"):
                    raise refusal_in(event)
                store.version = text_at(data, "metadata.resourceVersion") or store.version
                if change != "BOOKMARK":
                    self._wake("", store.apply(data, deleted=change == "DELETED"))

    def _wake(self, *names: str) -> None:
        for name in names:
            for wake in list(self._listeners.get(name, ())):
                wake()


def _last_write(data: Data, part: str) -> str:
    writers = [each for each in maps_at(data, "metadata.managedFields") if f"f:{part}" in map_at(each, "fieldsV1")]
    return max((text_at(each, "time") for each in writers), default="")


def _trimmed(data: Data, resource: Resource) -> Data:
    """Leave out what no verdict by the kind needs: most annotations, most of a pod template, a schema."""
    metadata, spec = map_at(data, "metadata"), map_at(data, "spec")
    annotations, needed = map_at(metadata, "annotations"), (resources.REVISION, resources.WORKLOAD_GENERATION)
    metadata["annotations"] = {name: annotations[name] for name in needed if name in annotations}
    spec.pop("versions", None)
    if "template" in spec:
        pod = {
            group: [{key: each.get(key) for key in _OF_A_CONTAINER} for each in maps_at(spec, f"template.spec.{group}")]
            for group in ("initContainers", "containers")
        }
        spec["template"] = {"metadata": {"labels": map_at(spec, "template.metadata.labels")}, "spec": pod}
    if resource in (resources.SECRETS, resources.CONFIG_MAPS):
        return {"metadata": metadata}
    return data
