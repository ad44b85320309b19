"""Among several objects some are idle: they hold nothing up, and the report names them.

- A workload with no replicas, a paused Deployment that is not ready, and a suspended Job.
- A Service without pods, or an autoscaler below its minimum, whose workload has no replicas or is paused.
- A Service with neither a selector nor endpoints.
- A claim with `WaitForFirstConsumer` that no pod uses.
- A DaemonSet that matches no node.
- A custom resource that has no status and is not going to get one.

A wait that names one of these goes on, except that a workload with no replicas is ready.

Among several objects, two failures are waited for. One is a failed pod that has a controller. The other is a rollout
that was past its progress deadline at the first look, as CoreDNS is until a CNI arrives.

Idle objects do not count towards `min_count`, and with `min_count` a failed one does not end the wait.
"""

from __future__ import annotations

from typing import Iterable, Iterator, NamedTuple

from ...attempts.outcome import FAILED, READY, WAITING, Outcome
from ...listing import listed
from ..client.cluster import View
from ..client.feeds import Feed
from ..resources import Item
from . import causes, diagnosis, expressions
from .assessments import Assessment
from .causes import Cause, Depth
from .judging import Examiner
from .selections import Gap, Member

_MAX_CAUSES = 8
# Among all namespaces, causes are sought in so many, since each takes its own lists.
_MAX_NAMESPACES = 5


class Judged(NamedTuple):
    item: Item
    verdict: Assessment


class Survey:
    """The constructor raises NotYet if the objects cannot be read."""

    def __init__(self, view: View, found: Iterable[Member | Gap], examiner: Examiner) -> None:
        self.view = view
        self.holdups: list[Judged] = []
        self.gaps: list[Gap] = []
        # The feeds in which a change could end the wait.
        self.awaited: dict[Feed, None] = {}
        # The feeds behind all of it.
        self.read: dict[Feed, None] = {}
        self._ready: list[Judged] = []
        self._idle: list[Item] = []
        self._examiner, self._alone, self._gone = examiner, examiner.alone, examiner.options.gone
        self._least, self._everywhere = examiner.wanted.min_count, examiner.wanted.is_everywhere
        for entry in found:
            if self._holds_up(entry):
                self.awaited.update(view.touched)
            self.read.update(view.touched)
            view.touched.clear()
        self.holdups.sort(key=lambda holdup: holdup.verdict.state != FAILED)

    @property
    def state(self) -> str:
        """In a wait for objects to go, READY means that they have."""
        # Towards a count, another object may yet make up for one that has failed.
        if any(each.state == FAILED and (each.by_request or not self._least) for _, each in self.holdups):
            return FAILED
        if self._least:
            return READY if len(self._ready) >= self._least else WAITING
        return WAITING if self.holdups or any(not (self._gone and gap.certain) for gap in self.gaps) else READY

    def outcome(self) -> Outcome:
        if self._gone and self.state != FAILED:
            return self._outcome_for_gone()
        if self.state == READY:
            return Outcome(READY, "; ".join([self._success(), *self._unseen_lines()]), reply=self._reply())
        if not self.holdups and len(self.gaps) == 1 and (self._alone or self._least or not self.gaps[0].title):
            return Outcome(WAITING, self.gaps[0].reason, self.gaps[0].hint)
        lines = causes.summarize(self._causes(), _MAX_CAUSES)
        if self._alone:
            reason = self._reason_of_named(self.holdups[0])
        elif self._least and self.state == WAITING:
            reason = self._count()
        else:
            reason = lines.pop(0)
            titles = [self._title(holdup.item) for holdup in self.holdups] + [gap.title for gap in self.gaps]
            lines.append(f"{self._count()}; not ready: {listed(titles, 12)}")
        details = *lines, *self._unseen_lines()
        by_request = any(holdup.verdict.by_request for holdup in self.holdups)
        return Outcome(self.state, reason, self._hint(), details, by_request=by_request)

    def _holds_up(self, entry: Member | Gap) -> bool:
        if isinstance(entry, Gap) and entry.expired and not self._gone:
            entry = Member(entry.expired)
        if isinstance(entry, Gap):
            self.gaps.append(entry)
            return not self._gone
        verdict = self._examiner.verdict(entry, self.view)
        if verdict.idle and not self._alone:
            self._idle.append(entry.item)
            return False
        (self._ready if verdict.state == READY else self.holdups).append(Judged(entry.item, verdict))
        return verdict.state != READY

    def _causes(self) -> Iterator[Cause]:
        self.view.unready_count = len(self.holdups)
        followed = list(dict.fromkeys(holdup.item.namespace for holdup in self.holdups))[:_MAX_NAMESPACES]
        for item, verdict in self.holdups:
            is_followed = not verdict.idle and (item.namespace in followed or not self._everywhere)
            beneath = [*verdict.causes, *diagnosis.causes_of(item, self.view)] if is_followed else []
            if self._everywhere:
                beneath = [_placed(cause, item) for cause in beneath]
            yield from beneath
            if self._alone:
                continue
            if verdict.state == FAILED:
                yield Cause(Depth.FAILURE, self._title(item), f": {verdict.reason}")
            elif not beneath or self._examiner.wanted.has_expect:
                yield Cause(Depth.STATUS, self._title(item), f": {verdict.reason}")
        yield from (Cause(Depth.ABSENCE, gap.title, f": {gap.reason}") for gap in self.gaps)

    def _title(self, item: Item) -> str:
        return _in_namespace(item.title, item) if self._everywhere else item.title

    def _reason_of_named(self, judged: Judged) -> str:
        place = self._everywhere and judged.item.namespace
        return f"in {place}: {judged.verdict.reason}" if place else judged.verdict.reason

    def _reply(self) -> object:
        if not self._examiner.options.keep_reply:
            return None
        replies = [expressions.reply(each.item) for each in self._ready]
        return replies[0] if self._alone and not (self._everywhere and self._ready[0].item.namespace) else replies

    def _outcome_for_gone(self) -> Outcome:
        """The loop turns this around: it takes READY for "still there", and needs `absent` to end the wait."""
        if self.holdups:
            present = (Cause(Depth.STATUS, self._title(item), f": {seen.reason}") for item, seen in self.holdups)
            lines = causes.summarize(present, _MAX_CAUSES)
            reason = self._reason_of_named(self.holdups[0]) if self._alone else lines[0]
            return Outcome(READY, reason, details=tuple(lines[1:]))
        doubts = [gap for gap in self.gaps if not gap.certain]
        if doubts:
            return Outcome(WAITING, doubts[0].reason, doubts[0].hint)
        reason = self.gaps[0].reason if len(self.gaps) == 1 else f"none of the {len(self.gaps)} objects is there"
        return Outcome(WAITING, reason, absent=True)

    def _count(self) -> str:
        total = len(self._ready) + len(self.holdups) + len(self.gaps)
        idle = f", and {len(self._idle)} idle" if self._idle else ""
        needed = f"; {self._least} needed" if self._least else ""
        return f"{len(self._ready)} of {total} objects ready{needed}{idle}"

    def _success(self) -> str:
        if self._alone:
            return self._reason_of_named(self._ready[0])
        return self._count() + (f": {listed(map(self._title, self._idle), 3)}" if self._idle else "")

    def _hint(self) -> str:
        hints = [gap.hint for gap in self.gaps if gap.hint]
        # Advice on how to test one object would lead astray while another has a fault of its own.
        if self.holdups and all(holdup.verdict.hint for holdup in self.holdups):
            item, verdict = self.holdups[0]
            hints.append(verdict.hint if self._alone else f"{self._title(item)}: {verdict.hint}")
        return hints[0] if hints else ""

    def _unseen_lines(self) -> Iterator[str]:
        unseen = self.view.unseen
        for why in dict.fromkeys(unseen.values()):
            yield f"could not see {listed([kind for kind in unseen if unseen[kind] == why], 8)}: {why}"


def _placed(cause: Cause, item: Item) -> Cause:
    return cause._replace(subject=_in_namespace(cause.subject, item), claim=_in_namespace(cause.claim, item))


def _in_namespace(name: str, item: Item) -> str:
    return f"{name} in {item.namespace}" if name and item.namespace else name
