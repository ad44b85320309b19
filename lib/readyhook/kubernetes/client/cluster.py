"""A wait needs `list` and `watch` on the kinds that it waits for, and makes do with less.

With `list` alone, or `get` for a named object, it polls. The report says what it could not see.

| For | The user needs |
|---|---|
| a Service | `list` on `endpointslices` or `endpoints` |
| a Service's being idle | `list` on `deployments` and `statefulsets` |
| `k8s:workloads` | `list` on its kinds. It can do without pods, ReplicaSets and ReplicationControllers |
| an autoscaler | `list` on its workload. Otherwise its own count stands in, which includes unready pods |
| a workload's staying up | `list` on `pods`. Otherwise the time since its status changed stands in |
| `max_restarts` | `list` on `pods` |
| causes | `list` on `pods`, `events` and `persistentvolumeclaims` |
| a container's last lines | `get` on `pods/log`, and on the pod's `secrets` and `configmaps` |

Of Secrets and ConfigMaps only the metadata is read, except to mask a log, and for `expect`, `fail_if` or `keep_reply`.
"""

from __future__ import annotations

import contextlib
import functools
import math
import threading
import time

from ...attempts.outcome import NotYet
from ...attempts.scope import Attempt, Session
from ..resources import Resource
from . import discovery
from .api import Api, Refusal, ignoring
from .background import Latest
from .feeds import Feed, Query, Snapshot
from .login import Login

# Each watch takes a connection. Objects beyond these are polled.
_VERDICT_WATCHES = 12
_EVIDENCE_WATCHES = 6
# Beyond this many names or selectors of one kind, one feed of the whole namespace serves them all.
_NARROW_FEEDS = 2

# How old a list may be: for a final verdict, for objects that are awaited, for evidence, and for the rest.
_FRESH = 0.1
_POLLED = 0.25
_EVIDENCE = 3.0
_SETTLED = 10.0


class Cluster:
    def __init__(self, session: Session, login: Login) -> None:
        self.api = Api(session, login)
        self.catalogue = Latest(session, functools.partial(discovery.discover, self.api))
        self.readiness = Latest(session, self.api.require_ready_server)
        self.verdict_watches = threading.Semaphore(_VERDICT_WATCHES)
        self.evidence_watches = threading.Semaphore(_EVIDENCE_WATCHES)
        self._feeds: dict[Query, Feed] = {}
        self._narrow: dict[Query, set[Query]] = {}
        self.denied: set[Query] = set()
        self._choosing = threading.Lock()

    def feed(self, query: Query) -> Feed:
        with self._choosing:
            if query not in self._feeds:
                self._feeds[query] = Feed(self.api, query)
            return self._feeds[query]

    def covering(self, query: Query, expected: int) -> Query:
        """Return the query itself, or that of the whole namespace if there are or will be many like it."""
        wide = query._replace(name="", labels="")
        with self._choosing:
            narrow = self._narrow.setdefault(wide, set())
            if wide in self.denied:
                return query
            if wide in self._feeds or expected > _NARROW_FEEDS or len(narrow | {query}) > _NARROW_FEEDS:
                return wide
            narrow.add(query)
            return query


class View:
    """Reads for one verdict, and notes what it has read so that it can be watched.

    Each feed is read once, so that all parts of the verdict, and its causes, are about the same moment.
    """

    def __init__(self, cluster: Cluster, attempt: Attempt, *, fresh: bool) -> None:
        self.cluster = cluster
        # The feeds behind the latest reads. The caller may empty it to learn what one object's verdict rests on.
        self.touched: dict[Feed, None] = {}
        # The kinds that could not be read for evidence, and why.
        self.unseen: dict[str, str] = {}
        self.attempt = attempt
        self._fresh = fresh
        self.began = time.monotonic()
        self._judged: dict[Feed, Snapshot] = {}
        self._caught_up: set[Feed] = set()
        self._evidence: dict[Feed, Snapshot | None] = {}
        # Until when evidence is worth waiting for. By default only the first list of each is, and briefly.
        self.evidence_until = -math.inf
        # How many objects evidence will be sought for.
        self.unready_count = 1

    def catalogue(self, max_age: float = math.inf) -> discovery.Catalogue:
        return self.cluster.catalogue.get(self.attempt, self.began - max_age)

    def require_ready_server(self) -> None:
        self.cluster.readiness.get(self.attempt, self.began - _FRESH)

    def read(self, query: Query, name: str = "") -> Snapshot:
        """Return exactly the objects of the query, and have changes to the named one wake us. Raises NotYet."""
        feed = self.cluster.feed(query)
        feed.listen(self.attempt.wake, name)
        self.touched[feed] = None
        max_age = _FRESH if self._fresh else _POLLED if feed.awaited else _SETTLED
        try:
            if feed not in self._judged:
                self._judged[feed] = feed.read(self.attempt, self.began - max_age)
        except Refusal as refusal:
            if refusal.status == 404:
                # Its definition may have been removed.
                self.catalogue(_POLLED)
            raise
        return self._judged[feed]

    def read_at_least(self, query: Query, expected: int = 1) -> Snapshot:
        """Like `read`, but other objects of the namespace may be there too."""
        chosen = self.cluster.covering(query, expected)
        if chosen != query:
            with ignoring(403, 405):
                return self.read(chosen, query.name)
            # A role may allow single objects by name, but not the list.
            self.cluster.denied.add(chosen)
        return self.read(query, query.name)

    def catch_up(self, snapshot: Snapshot) -> Snapshot:
        """Replace what `read` gave by a new list, if the verdict may end the wait. Raises NotYet."""
        feed = next(each for each, read in self._judged.items() if read is snapshot)
        if self._fresh and feed not in self._caught_up:
            self._judged[feed] = feed.read_anew(self.attempt)
            self._caught_up.add(feed)
        return self._judged[feed]

    def evidence(self, query: Query, *, watch: bool = True) -> Snapshot | None:
        """Return at least the objects of the query, or None. Evidence never holds up or spoils a verdict."""
        final = self.evidence_until > self.began
        for feed, snapshot in self._judged.items():
            if (final or feed.awaited) and feed.query.covers(query):
                return snapshot if feed.query.namespace == query.namespace else snapshot.within(query.namespace)
        feed = self.cluster.feed(self.cluster.covering(query, self.unready_count))
        if feed not in self._evidence:
            self._evidence[feed] = None
            newer_than = self.began - (_POLLED if final else _EVIDENCE)
            until = max(self.evidence_until, feed.created + 0.3)
            try:
                if final and not self.attempt.session.once:
                    with contextlib.suppress(NotYet):
                        self._evidence[feed] = feed.read_anew(self.attempt, until)
                self._evidence[feed] = self._evidence[feed] or feed.read(self.attempt, newer_than, until)
            except NotYet as error:
                self.unseen[query.resource.plural] = error.outcome.reason
                if isinstance(error, Refusal) and error.status == 403:
                    self.note_denied(query.resource)
            if watch and not final:
                feed.watch(self.cluster.evidence_watches)
        return self._evidence[feed]

    def note_denied(self, resource: Resource) -> None:
        self.unseen[resource.plural] = "this user may not list them"

    def await_changes(self, feeds: dict[Feed, None]) -> None:
        for feed in feeds:
            feed.awaited = True
            if not self.attempt.session.once:
                feed.watch(self.cluster.verdict_watches)
