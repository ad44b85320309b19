"""Ask the judge about the pods behind an object: have they crashed too often, and have they stayed up?"""

from __future__ import annotations

import contextlib

from ...attempts.options import Options
from ...attempts.outcome import FAILED, READY, Outcome
from ...formats.documents import at, number_at
from ...services import pod as adapter
from ...services.judge import Judge
from .. import resources
from ..client.api import Refusal, ignoring
from ..client.cluster import View
from ..client.feeds import Query, Snapshot
from ..resources import Item
from . import pod_causes, relations
from .assessments import Assessment, waiting

_SERVERS = tuple(each for each in resources.POD_MAKERS if each != resources.JOBS)


class Pods:
    """It lasts for the whole wait. Its methods raise NotYet."""

    def __init__(self, options: Options, *, everywhere: bool) -> None:
        self._options, self._everywhere = options, everywhere
        # The UIDs of the pods that the judge has been told of, by namespace.
        self._known: dict[str, set[str]] = {}

    def crashing(self, item: Item, view: View) -> Assessment | None:
        """Return a failure if a pod is over `max_restarts`."""
        if self._options.max_restarts is None or self._options.gone:
            return None
        may_have_pods = item.resource.is_custom and item.namespace and at(item.data, "status")
        if not may_have_pods and not item.is_a(resources.PODS, resources.SERVICES, *resources.POD_MAKERS):
            return None
        namespace = "" if self._everywhere else item.namespace
        found = _unless_denied(view, Query(resources.PODS, namespace))
        if found:
            self._note_new_pods(namespace, found, view)
        elif not item.is_a(resources.PODS):
            view.note_denied(resources.PODS)
        for pod in _pods_of(item, found, view):
            for _, outcome in self._outcomes(pod, view):
                if outcome.state == FAILED:
                    reason = outcome.reason if pod is item else outcome.reason.replace("it", pod.title, 1)
                    return Assessment(FAILED, reason, by_request=True, causes=pod_causes.of_past_crashes(pod, view))
        return None

    def unsettled(self, item: Item, view: View) -> Assessment | None:
        """For an object whose own status says that it is ready, which it does as soon as its containers run."""
        if item.is_a(resources.PODS):
            return self._of_pod(item, view)
        needed = number_at(item.data, "status.readyReplicas") or number_at(item.data, "status.numberReady")
        if item.is_a(resources.SERVICES):
            needed = int(bool(at(item.data, "spec.selector")) and at(item.data, "spec.type") != "ExternalName")
        if not (needed and item.is_a(resources.SERVICES, *_SERVERS)):
            return None
        found = _unless_denied(view, Query(resources.PODS, "") if self._everywhere else relations.query_for_pods(item))
        if found is None:
            return self._of_unseen_pods(item, view)
        pods = _pods_of(item, found, view)
        if item.is_a(resources.DEPLOYMENTS) and sum(map(_is_active, pods)) > needed:
            # Our copy of the pods may be behind that of the Deployment, and an old pod would pass for the new one.
            found = view.catch_up(found)
            pods = _pods_of(item, found, view)
        if len(pods) < needed and item.is_a(resources.DEPLOYMENTS):
            # A ReplicaSet that it has adopted is not named after it.
            pods = [pod for pod in relations.selected(item, found) if pod.namespace == item.namespace]
        ready = [pod for pod in pods if pod.condition("Ready", "True") and not pod.is_leaving]
        doubts = [(pod, verdict) for pod in ready for verdict in [self._of_pod(pod, view)] if verdict]
        if len(ready) - len(doubts) >= needed:
            return None
        if not doubts:
            return waiting("one of its pods is not ready")
        pod, verdict = max(doubts, key=lambda doubt: bool(doubt[1].causes))
        return verdict._replace(reason=f"{pod.title}: {verdict.reason}")

    def _of_pod(self, pod: Item, view: View) -> Assessment | None:
        for name, outcome in self._outcomes(pod, view):
            if outcome.state != READY:
                verdict = waiting(outcome.reason.replace("it", f"container {name}", 1))
                is_after_a_crash = adapter.crashes(pod.data) > 0
                return verdict._replace(causes=pod_causes.of_past_crashes(pod, view) if is_after_a_crash else ())
        return None

    def _of_unseen_pods(self, item: Item, view: View) -> Assessment | None:
        if item.is_a(resources.SERVICES):
            return None
        state = adapter.of_unseen_pods(item.data, item.status_written, view.cluster.api.clock, view.began)
        outcome = self._judge(view).verdict(state)
        return None if outcome.state == READY else waiting(outcome.reason)

    def _outcomes(self, pod: Item, view: View) -> list[tuple[str, Outcome]]:
        states = adapter.read(pod.data, pod.status_written, view.cluster.api.clock, view.began)
        return [(name, self._judge(view).verdict(state)) for name, state in states]

    def _note_new_pods(self, namespace: str, found: Snapshot, view: View) -> None:
        """A pod that was made after the first look has had all its crashes during the wait."""
        is_first_look = namespace not in self._known
        known = self._known.setdefault(namespace, set())
        for pod in (each for each in found.items.values() if each.uid not in known):
            self._judge(view).count_from(pod.uid, adapter.crashes(pod.data) if is_first_look else 0)
            known.add(pod.uid)

    def _judge(self, view: View) -> Judge:
        return Judge.of_target(view.attempt.session, self, self._options)


def _is_active(pod: Item) -> bool:
    return not pod.is_leaving and at(pod.data, "status.phase") not in ("Succeeded", "Failed")


def _unless_denied(view: View, query: Query) -> Snapshot | None:
    with ignoring(403):
        return view.read_at_least(query)
    return None


def _pods_of(item: Item, pods: Snapshot | None, view: View) -> list[Item]:
    if item.is_a(resources.PODS):
        return [item]
    if pods is None:
        return []
    owners = [item]
    for resource in resources.POD_MAKERS if item.resource.is_custom else ():
        with contextlib.suppress(Refusal):
            owners += view.read(Query(resource, item.namespace)).having(relations.owners, item.uid)
    if item.is_a(resources.SERVICES):
        found = relations.selected(item, pods)
    else:
        found = [pod for owner in owners for pod in relations.pods_of(owner, pods)]
    return [pod for pod in found if pod.namespace == item.namespace]
