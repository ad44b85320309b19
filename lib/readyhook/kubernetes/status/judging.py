"""The verdict on each object of one target: by its kind or the user's tests, its neighbours, and what came before."""

from __future__ import annotations

from ...attempts.options import Options
from ...attempts.outcome import FAILED, READY, WAITING
from ...formats.documents import at
from .. import resources
from ..client.cluster import View
from ..config.parameters import Parameters
from ..resources import Item, Resource
from . import expressions, readiness, relations
from .assessments import Assessment, waiting
from .custom import known_kinds, staleness
from .pods import Pods
from .selections import Member


class Examiner:
    """It lasts for the whole wait. An object is `alone` if the target names it, so that it counts even when idle."""

    def __init__(self, options: Options, wanted: Parameters, *, alone: bool) -> None:
        self.options, self.wanted, self.alone = options, wanted, alone
        self._pods = Pods(options, everywhere=wanted.is_everywhere)
        # The Deployments that have been within their progress deadline at some time during the wait.
        self._were_in_time: set[str] = set()
        self._gets_status: dict[Resource, bool] = {}

    def verdict(self, member: Member, view: View) -> Assessment:
        """Raises NotYet."""
        item, options = member.item, self.options
        if item.is_a(resources.DEPLOYMENTS) and not readiness.is_past_deadline(item):
            self._were_in_time.add(item.uid)
        crashing = self._pods.crashing(item, view)
        if crashing:
            return crashing
        asked = None
        if (options.expect or options.fail_if) and not readiness.has_stale_status(item):
            asked = expressions.judge(view.attempt, options, item)
            # An object that is being deleted does not fail the wait, unless the wait is for it to go.
            if asked.state == FAILED and (options.gone or not item.is_going):
                return asked
        if options.gone:
            return waiting(readiness.deletion(item))
        if not options.expect:
            verdict = self._by_kind(member, view)
            return asked if asked and asked.state != READY and verdict.state == READY else verdict
        condition = self.wanted.condition
        before = readiness.obstacle(item) or (readiness.judge(item, condition) if condition else None)
        if before and before.state != READY:
            return waiting(before.reason)
        assert asked
        return asked._replace(reason=asked.reason or "expect is met")

    def _by_kind(self, member: Member, view: View) -> Assessment:
        item = member.item
        verdict = readiness.judge(item, self.wanted.condition)
        if verdict.state == FAILED:
            return self._unless_recoverable(item, verdict, view)
        if self.wanted.condition or readiness.obstacle(item):
            return verdict
        if item.is_a(resources.SERVICES) and verdict.state == READY:
            verdict = relations.by_endpoints(item, view)
            if verdict.state != READY and not self.alone and relations.has_only_parked_workloads(item, view):
                return waiting("the workload behind it is parked", idle=True)
        if item.is_a(resources.AUTOSCALERS):
            return relations.by_scaled_workload(item, view)
        if item.is_a(resources.CLAIMS) and relations.lacks_consumer(item, view):
            return waiting("Pending until a pod uses it (WaitForFirstConsumer), and none does", idle=True)
        is_silent = item.resource.is_custom and verdict.state != READY and not at(item.data, "status")
        if is_silent and not self._will_get_status(member, view):
            return waiting("it has no status; if it never will, use condition=exists", idle=True)
        if verdict.state != READY:
            return verdict
        if item.resource.is_custom:
            return staleness.by_time(item, view.cluster.api.clock.now()) or verdict
        return self._pods.unsettled(item, view) or verdict

    def _unless_recoverable(self, item: Item, failure: Assessment, view: View) -> Assessment:
        if item.is_a(resources.PODS) and item.controller and not self.alone:
            # Its controller may try again.
            return failure._replace(state=WAITING)
        if item.is_a(resources.DEPLOYMENTS):
            if relations.was_rolled_back(item, view):
                return waiting("it is being rolled back")
            # CoreDNS is past its deadline until a CNI arrives, which may be just what the caller has installed.
            if not self.alone and item.uid not in self._were_in_time:
                return failure._replace(state=WAITING)
        return failure

    def _will_get_status(self, member: Member, view: View) -> bool:
        resource = member.item.resource
        if resource not in self._gets_status:
            declared = known_kinds.always_has_status(resource) or relations.declares_status(resource, view)
            self._gets_status[resource] = member.has_status if declared is None else declared
        return self._gets_status[resource]
