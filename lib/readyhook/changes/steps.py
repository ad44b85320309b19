"""A restart acts only if something has changed, and is done only when the service runs its new files.

1. **After a successful call the service runs today's files**, and a second call does nothing.
2. **A restart stays due until it has succeeded**, even if the process dies. A change that arrives meanwhile keeps it
   due. A crash can cost a needless restart, never a lost one.
3. **A change that `validate` rejects never touches the running service.**
4. **Restarts of one name take turns**, so an action must not start its own restart again. An interrupted call holds up
   no later one.

In `watch`, the content of files counts, and where links lead. So does the file behind a link. A link to a folder is
followed only if you name it. Modes, owners and times make nothing due. Past 10,000 files or 64 MiB the call is refused.
With `rollback`, so is a folder that plainly holds a database.

A unit that is up, and has started since its watched files last changed, is not restarted. That holds at the first call,
and after a role's own handler. An action's first call is always due.

Without `watch` or `force`, a name that no render has registered is refused if a similar one has been, or if another is
due. Otherwise there is a warning. One name may serve several calls with a unit each.
"""

# The steps of a change: see what is due, check it, act, see the service come up, or go back.

from __future__ import annotations

import contextlib
import functools
import os
import threading
import time
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from ..errors import UsageError, WriteError
from ..files.systems import FileSystem
from . import snapshots
from .failure import Abandoned, NotUp
from .going_back import GoingBack
from .record import Ledger, Record
from .service import Service, Try
from .snapshots import Place, Root, Snapshot
from .store import Store

_MOST_ROUNDS = 3
_SAY_AFTER = 1.0
# As `counted`, it matches no files.
_UNSEEN = "unseen"
# A folder that holds one of these is a database's.
_SIGNS_OF_DATA = frozenset({"PG_VERSION", "ibdata1", "aria_log_control", "WiredTiger", "dump.rdb", "appendonlydir"})
_SQLITE = b"SQLite format 3\0"


class Request(NamedTuple):
    name: str
    ledger: Ledger
    seconds: float
    # By name: each that a watched or a rendered file may lie in.
    systems: Mapping[str, FileSystem]
    watch: Sequence[Root] = ()
    # It gets the seconds that it may take and the files as they are, and raises NotUp if it rejects them.
    validate: Callable[[float, Snapshot], None] | None = None
    rollback: bool = False
    force: bool = False
    start: bool = False


class Due(NamedTuple):
    is_due: bool
    # The titles of the files that have made it so, as far as they are known.
    files: Sequence[str] = ()


class Steps:
    """A single use. Its methods raise UsageError before anything is touched, NotUp and WriteError."""

    def __init__(self, request: Request, service: Service, warn: Callable[[str], object]) -> None:
        self._request, self._service, self._warn = request, service, warn
        self._name, self._ledger = request.name, request.ledger
        self._store = Store(request.ledger.state, request.name)
        self._deadline = time.monotonic() + request.seconds
        self.abandoned = threading.Event()
        self.is_waiting_for_its_turn = False

    def foresee(self) -> Due:
        """What `run` would act on. It changes nothing."""
        record, now = self._record(), self._snapshot()
        differing = self._uncounted(record, now)
        if differing and not self._is_due(record) and self._service.adopt(record, now.last_change) is not None:
            differing = []
        is_due = self._request.force or differing or self._is_due(record) or self._must_start()
        return Due(bool(is_due), self._files_behind(record, now) if is_due else [])

    def run(self) -> Due:
        """Return what it has acted on."""
        request, first = self._request, self._record()
        if not (request.watch or request.force or request.start or self._is_due(first)):
            return Due(False)
        with self._turn():
            if self._record().rollbacks > first.rollbacks:
                raise NotUp.of(self._name, f"another call has just rolled back the files of {self._name}")
            try:
                return self._in_turn()
            except NotUp as failure:
                failure.ending = failure.ending or f"the restart of {self._name} stays due"
                raise
            finally:
                with contextlib.suppress(WriteError):
                    self._ledger.update(self._name, self._tidied)

    def clear_for_others(self, up_to: int) -> None:
        """Note that a restart by other means has covered that many changes."""
        self._clear(up_to, {}, is_rollback=False)
        self._ledger.update(self._name, self._tidied)

    def _in_turn(self) -> Due:
        request, now = self._request, self._snapshot()
        record = self._record()
        if request.rollback and self._going_back().is_under_way(record):
            raise self._going_back().finish(record.going_back)
        for system, path in (root for root, tree in now.trees.items() if not tree and root not in self._store.good()):
            self._warn(f"there is nothing yet to watch at {request.systems[system].title(path)}")
        force = request.force
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            record, force = self._count(now, force=force), False
            if request.rollback:
                self._store.keep(now.data)
            if not (self._is_due(record) or self._must_start()):
                # Modes, owners and the list itself may have changed.
                good = self._store.good()
                if now.last_change >= self._store.good_since() or good != {**good, **now.trees}:
                    self._remember(now)
                return Due(False)
            if request.rollback and not request.force and (again := self._going_back().repeat(record)):
                raise again
            was_running = self._service.is_running() if request.rollback else None
            try:
                self._validate(now)
                checked, now = now, self._snapshot() if request.validate else now
                if checked.digest == now.digest and self._record().changes == record.changes:
                    return self._act(record, now)
            except NotUp as failure:
                if not request.rollback:
                    raise
                if failure.is_inconclusive:
                    failure.ending = (
                        f"that says nothing of the files, so they stay, and the restart of {self._name} stays due"
                    )
                    raise
                # A render has come meanwhile, and its caller counts on it.
                if self._record().changes == record.changes or not rounds_left:
                    raise self._going_back().begin(failure, was_running=was_running) from failure.__cause__
                now = self._snapshot()
        raise NotUp.of(self._name, "its files keep changing while they are validated")

    def _count(self, now: Snapshot, *, force: bool) -> Record:
        """Record what has changed among the watched files, so that it stays due whatever becomes of them or of us."""
        record = self._record()
        differs = bool(self._uncounted(record, now))
        may_adopt = differs and not (force or self._is_due(record))
        adopted = self._service.adopt(record, now.last_change) if may_adopt else None
        if adopted is not None:
            self._remember(now)
            known = {**record.definitions, **adopted}
            return self._ledger.update(self._name, lambda old: old._replace(definitions=known, counted=""))
        if differs or force:
            digest = now.digest if self._request.watch else record.counted
            return self._ledger.update(self._name, lambda old: old.with_a_change()._replace(counted=digest))
        return self._ledger.update(self._name, lambda old: old)

    def _act(self, record: Record, now: Snapshot) -> Due:
        acted_on = Due(True, self._files_behind(record, now))
        self._bring_up(record, now)
        later = self._snapshot().differences(now.trees)
        if later:
            self._ledger.update(self._name, Record.with_a_change)
            moved = self._request.systems[later[0][0]].title(later[0][1])
            self._warn(
                f"{moved} changed during the restart, which stays due; if the service writes it, do not watch it"
            )
        return acted_on

    def _bring_up(self, record: Record, now: Snapshot, *, is_way_back: bool = False) -> None:
        note, has_way_back = functools.partial(self._note, record.changes), self._request.rollback and not is_way_back
        definitions = self._service.bring_up(Try(record, self._deadline, note, has_way_back, is_way_back))
        self._remember(now)
        self._clear(record.changes, definitions, is_rollback=is_way_back)

    def _note(self, changes: int, **fields: Any) -> None:
        def noted(record: Record) -> Record:
            # Of a try for files that are no longer there, only that it has happened still counts.
            kept = (
                fields if record.changes == changes else {key: fields[key] for key in fields.keys() & {"definitions"}}
            )
            return record._replace(tried=changes, **kept)

        self._ledger.update(self._name, noted)

    def _clear(self, changes: int, definitions: Mapping[str, Any], *, is_rollback: bool) -> None:
        def cleared(record: Record) -> Record:
            record = record.cleared(changes, self._service.units)._replace(
                rejected=record.rejected if is_rollback else {}
            )
            known = {**record.definitions, **definitions}
            return record._replace(definitions=known, rollbacks=record.rollbacks + is_rollback, counted=counted)

        # A call that watches nothing may have brought the service up on other files than those that are kept.
        counted = _UNSEEN if not self._request.watch and self._store.good() else ""
        self._ledger.update(self._name, cleared)

    def _remember(self, now: Snapshot) -> None:
        """These files work."""
        if now.trees and self._request.rollback:
            self._store.keep(now.data)
        if now.trees:
            self._store.set_good({**self._store.good(), **now.trees})

    def _going_back(self) -> GoingBack:
        roots = [(system.name, path) for system, path in self._request.watch]
        return GoingBack(self._name, self._ledger, self._request.systems, roots, self._bring_back)

    def _bring_back(self, rejected_since: float) -> None:
        record, service = self._record(), self._service
        # Something else may have stopped the service, or have had it read the rejected files.
        is_touched = record.tried or service.last_read() > rejected_since or not service.is_serving()
        now, self._deadline = self._snapshot(), time.monotonic() + self._request.seconds
        self._validate(now)
        if is_touched:
            # An earlier hook may have begun this way back.
            self._bring_up(
                record._replace(**{"replacing": {}, **record.going_back.get("try", {})}), now, is_way_back=True
            )
        else:
            self._remember(now)
            self._clear(record.changes, {}, is_rollback=True)

    def _validate(self, now: Snapshot) -> None:
        if self._request.validate:
            self._request.validate(self._deadline - time.monotonic(), now)

    def _record(self) -> Record:
        return self._ledger.read(self._name) or Record()

    def _is_due(self, record: Record) -> bool:
        return record.due or any(map(record.is_due_for, self._service.units))

    def _must_start(self) -> bool:
        return self._request.start and self._service.is_running() is False

    def _uncounted(self, record: Record, now: Snapshot) -> list[Place]:
        """What the service has not come up with, unless that has made it due already."""
        if not self._request.watch or record.counted == now.digest:
            return []
        differing = now.differences(self._store.good())
        if differing or not now.times:
            return differing
        # They are as they were, but someone may have had the service read other ones meanwhile.
        since = self._store.good_since()
        is_in_doubt = record.counted or (
            since < now.last_change and since < self._service.last_read() < now.last_change
        )
        return [max(now.times, key=now.times.__getitem__)] if is_in_doubt else []

    def _files_behind(self, record: Record, now: Snapshot) -> list[str]:
        places = {*now.differences(self._store.good()), *(each.place for each in record.originals)}
        return sorted(f"{path} in container {system}" if system else path for system, path in places)

    def _snapshot(self) -> Snapshot:
        request, state = self._request, self._ledger.state
        now = snapshots.take(request.watch, leaving_out=os.path.abspath(state.top))
        if request.watch and not any(now.trees.values()) and not now.trees.keys() & self._store.good().keys():
            raise UsageError(f"there is nothing to watch at {request.watch[0].system.title(request.watch[0].path)}")
        if request.rollback:
            state.refuse_if_anothers()
        for (system, _), tree in now.trees.items() if request.rollback else ():
            for path, entry in tree.items():
                if os.path.basename(path) in _SIGNS_OF_DATA or now.data.get(entry.content, b"").startswith(_SQLITE):
                    title = request.systems[system].title(path)
                    raise UsageError(f"{title} is part of a database, which is never rolled back; watch only settings")
        return now

    def _tidied(self, record: Record) -> Record:
        """Drop the copies that no way back needs."""
        first = {each.place: each for each in reversed(record.originals)}
        originals = tuple(each for each in record.originals if each is first[each.place] or each.change > record.tried)
        entries = [each.entry for each in originals if each.entry]
        entries += [entry for tree in self._store.good().values() for entry in tree.values()]
        self._store.keep_only({entry.content for entry in entries})
        return record._replace(originals=originals)

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        began, other = time.monotonic(), f"another restart of {self._name}"

        def sleep(seconds: float) -> None:
            if self.abandoned.wait(seconds):
                raise Abandoned(f"it was interrupted while it waited for {other}")
            if not self.is_waiting_for_its_turn and time.monotonic() - began > _SAY_AFTER:
                self.is_waiting_for_its_turn = True
                self._warn(f"waiting for {other} to end")

        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(self._ledger.turn(self._name, self._request.seconds, sleep))
            except TimeoutError:
                reason = f"{other} is still under way after {self._request.seconds:g} s"
                raise NotUp.of(self._name, reason, timed_out=True) from None
            self.is_waiting_for_its_turn = False
            yield
