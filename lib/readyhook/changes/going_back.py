"""With `rollback`, a failed restart leaves the service up on the last files that worked, or says why it could not.

The watched and the rendered files are put back, with their modes, owners and links. New files are taken away. The
service is then brought up in the ordinary way, unless it never read the rejected files. The call still fails with the
first cause, and afterwards nothing is due. If it is killed, the next call finishes the rollback.

| In the state directory | Holds |
|---|---|
| `kept/NAME/` | the files that last worked. Watched ones are copied only by a call with `rollback` |
| `rejected/NAME/TIME/` | what each of the last five rollbacks replaced or took away, under its own path |
| `taken-away/NAME/` | every new file that a rollback took away, once for each content, until you delete it |

So no file is lost, though the rejected version of one that was put back lasts only five rollbacks. Only the directory's
user can read the copies.

A charm renders its files in every hook. So in a Juju hook, files that have been rejected within the last hour are put
back without another try, and a service that is still starting is left to start. `force` tries them again.

There is no way back from a first deployment, from a cause that is no file, or for a file outside `watch` that a link
leads to. The restart then stays due. Files count as good once the service has stayed up on them for `stable`, so make
that longer than it takes to crash. Root takes no way back from another user's state directory.
"""

from __future__ import annotations

import itertools
import os
import time
from typing import Any, Callable, Mapping, Sequence

from ..errors import WriteError
from ..files.systems import FileSystem
from ..listing import listed
from . import snapshots
from .failure import NotUp
from .juju import is_a_hook
from .record import Ledger, Record
from .snapshots import Place, Trees, is_within
from .store import Store
from .way_back import Repair, WayBack

_MAX_NAMED = 5
_SECONDS_REJECTED = 3600
# It gets the time at which the first rejected file was written. It sees to it that the service runs the files that have
# been put back, and clears the record. It raises NotUp.
BringUp = Callable[[float], None]


class GoingBack:
    """`begin` and `finish` return the first cause, with how things stand as its ending."""

    def __init__(
        self, name: str, ledger: Ledger, systems: Mapping[str, FileSystem], roots: Sequence[Place], bring_up: BringUp
    ) -> None:
        self._name, self._ledger, self._systems = name, ledger, systems
        self._roots, self._bring_up = roots, bring_up
        self._store = Store(ledger.state, name)

    def is_under_way(self, record: Record) -> bool:
        """Whether a call was killed during one. If a file has been changed since, that is a new change to try."""
        if not record.going_back:
            return False
        left = {_fingerprint(each) for each in self._way(record).repairs() if each.is_of_content and each.present}
        if left <= set(record.going_back["rejected"]):
            return True
        self._ledger.update(self._name, Record.with_a_change)
        return False

    def repeat(self, record: Record) -> NotUp | None:
        """Go back at once if these very files have just been rejected."""
        last = record.rejected
        if not last or time.time() > last["until"] or last["definitions"] != record.definitions:
            return None
        if last["files"] != [_fingerprint(each) for each in self._way(record).repairs()]:
            return None
        return self.begin(NotUp.of(self._name, last["cause"]), was_running=None, earlier=last)

    def begin(self, failure: NotUp, *, was_running: bool | None, earlier: Mapping[str, Any] | None = None) -> NotUp:
        record = self._ledger.read(self._name) or Record()
        try:
            way = self._way(record)
            repairs = way.repairs()
            obstacle = self._why_not(record, repairs, was_running) or way.lacks(repairs)
            if obstacle:
                return self._stays_due(failure, f"it could not be rolled back: {obstacle}")
            noted = {
                "cause": failure.cause,
                "folder": self._store.new_rejection(),
                "rejected": [_fingerprint(each) for each in repairs],
                "files": [
                    self._title(each.place) + ("" if each.good else " (new, so taken away)")
                    for each in repairs
                    if each.is_of_content or each.good
                ],
                "changed": self._first_change(repairs),
                "until": earlier["until"] if earlier else time.time() + _SECONDS_REJECTED,
                "try": earlier["try"] if earlier else {},
            }
            self._ledger.update(
                self._name, lambda old: old._replace(going_back=noted, changes=old.changes + (not old.due))
            )
        except WriteError as error:
            return self._stays_due(failure, f"it could not be rolled back: {error}")
        return self.finish(noted, failure)

    def finish(self, noted: Mapping[str, Any], failure: NotUp | None = None) -> NotUp:
        """`noted` is the record's `going_back`."""
        failure = failure or NotUp.of(self._name, noted["cause"])
        files, kept = listed(noted["files"], _MAX_NAMED), self._store.rejection_path(noted["folder"])

        def put_back(record: Record) -> Record:
            # The record's lock keeps renders out meanwhile.
            if record.going_back != noted:
                raise WriteError("a render has just changed the files again")
            self._way(record).take(noted["folder"])
            return record

        try:
            self._ledger.update(self._name, put_back)
        except WriteError as error:
            return self._stays_due(failure, f"it could not be rolled back: {error}")
        where = f"; what was rejected is in {kept}" if os.path.isdir(kept) else ""
        try:
            self._bring_up(noted["changed"])
        except NotUp as second:
            is_starting = second.report.timed_out
            self._ledger.update(self._name, lambda old: _ended(old, noted if is_starting else None))
            state = "are not up yet" if is_starting and is_a_hook() else "fail too"
            return self._stays_due(failure, f"put back {files}{where}; but those {state}: {second.cause}")
        self._ledger.update(self._name, lambda old: _ended(old, {**noted, "try": {}}))
        failure.rolled_back = True
        failure.ending = f"rolled back: {self._name} runs on the files that last worked; put back {files}{where}"
        return failure

    def _way(self, record: Record) -> WayBack:
        """Raises WriteError."""
        for each in record.originals:
            if each.system not in self._systems:
                raise WriteError(f"{each.path} is in container {each.system}; name that in ready or in watch")
        state = os.path.abspath(self._ledger.state.top)
        return WayBack(self._store, self._systems, self._good(), record.originals, state)

    def _good(self) -> Trees:
        """What is known of the watched files, also from a call that watched a part of them, or a folder above."""
        kept = self._store.good()
        good = {root: kept[root] for root in self._roots if root in kept}
        for system, root in set(self._roots) - kept.keys():
            near = [path for each, path in kept if each == system and _overlap(path, root)]
            # Of two that overlap, nothing says which is the newer.
            for path in () if any(_overlap(*pair) for pair in itertools.combinations(near, 2)) else near:
                tree = kept[system, path]
                if is_within(path, root):
                    good[system, path] = tree
                elif root in tree:
                    good[system, root] = {each: entry for each, entry in tree.items() if is_within(each, root)}
        return good

    def _why_not(self, record: Record, repairs: Sequence[Repair], was_running: bool | None) -> str:
        is_known = self._good()
        has_worked = is_known or record.restarted or was_running or any(each.entry for each in record.originals)
        if not has_worked or (not repairs and not is_known and not record.originals):
            return "no files are known with which it has worked"
        return "" if repairs else "none of its files differs from those with which it last came up"

    def _first_change(self, repairs: Sequence[Repair]) -> float:
        """Of a file that has gone, its folder tells the time."""
        paths = [
            (system, path if each.present else os.path.dirname(path))
            for each in repairs
            for system, path in [each.place]
        ]
        times = [found.changed for system, path in paths for found in self._systems[system].find(path)]
        return min([*times, time.time()])

    def _title(self, place: Place) -> str:
        return self._systems[place[0]].title(place[1])

    def _stays_due(self, failure: NotUp, what_happened: str) -> NotUp:
        due = self._ledger.is_due(self._name)
        failure.ending = what_happened + f"\nthe restart of {self._name} stays due" * due
        return failure


def _overlap(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)


def _ended(record: Record, noted: Mapping[str, Any] | None) -> Record:
    """With what the next hook must know of that rollback."""
    if not (noted and is_a_hook()):
        return record._replace(going_back={}, rejected={})
    rejected = {
        "files": noted["rejected"],
        "definitions": record.definitions,
        "cause": noted["cause"],
        "until": noted["until"],
        "try": {"replacing": record.replacing, "marks": record.marks} if record.replacing else noted["try"],
    }
    return record._replace(going_back={}, rejected=rejected)


def _fingerprint(repair: Repair) -> str:
    return snapshots.digest(repr((repair.place, repair.present and repair.present[:2])).encode(errors="replace"))
