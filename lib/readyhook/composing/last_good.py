"""A project's last good release in the store of `changes/`, and the way back to it."""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import Any, Callable, NamedTuple, Sequence

from ..attempts.outcome import NotYet
from ..changes import snapshots
from ..changes.failure import NotUp
from ..changes.going_back import GoingBack
from ..changes.record import Ledger, Record
from ..changes.snapshots import Snapshot, Trees
from ..changes.store import Store
from ..docker.compose_project import Project
from ..docker.containers import Container, Ending
from ..errors import UsageError, WriteError
from . import folders, mounts, release
from .anonymous_volumes import Holder
from .operation import Operation
from .release import CALL, FACTS, IMAGES, Call, Facts
from .watching import MOST_CRASHES

# For so long after a release came up, a crash is taken to be its fault, and the release before it is kept too.
_PROBATION = 600.0


class Rejected(NamedTuple):
    """What the way back needs to know of the release that failed. It outlives a kill."""

    services: Sequence[str] = ()
    # Its one-shots that have been started.
    ran: Sequence[str] = ()
    # The paths that hold what its containers have written.
    written: Sequence[str] = ()
    # The anonymous volumes from before it. Each has the fields of a `Holder`.
    holders: Sequence[Sequence[Any]] = ()


# It gets the call to repeat, and raises NotUp.
BringUp = Callable[[Call, Facts, Rejected], None]


class LastGood:
    """That of one project on one engine. Its methods raise WriteError."""

    def __init__(self, operation: Operation, ledger: Ledger, project: str, bring_up: BringUp) -> None:
        self._operation, self._ledger, self.project, self._bring_up = operation, ledger, project, bring_up
        self._store = Store(ledger.state, project)
        self._earlier = Store(ledger.state, project, "earlier.json")
        # The containers as the call found them, and whether they had crashed on probation.
        self._before: Sequence[Container] | None = None
        self._has_crashed = False
        self._tags = release.Tags(operation, project)

    @property
    def record(self) -> Record:
        return self._ledger.read(self.project) or Record()

    @property
    def call(self) -> Call | None:
        stored = self._noted(CALL)
        return Call(*stored) if stored else None

    def came_from_these_files(self) -> bool:
        call, ours = self.call, release.call_of(self._operation, ())
        return call is not None and call._replace(variables={}) == ours

    def note_containers(self, containers: Sequence[Container]) -> None:
        """Take the first that a call finds. If they show that their release was not good after all, step back."""
        if self._before is not None:
            return
        self._before, earlier = containers, self._noted(FACTS, self._earlier)
        if not earlier:
            return
        # Only those that the release on probation has made, and no one-shots.
        began, done = Facts(*earlier).time, Facts(*(self._noted(FACTS) or earlier)).done
        suspects = [each for each in containers if each.created > began and each.service not in done]
        for container in filter(self._crashed_on_probation, suspects):
            self._has_crashed = True
            self._store.set_good(self._earlier.good())
            self._operation.warn(f"{container.service} crashed soon after its release, so no rollback returns to that")

    def remember(self, snapshot: Snapshot, *, is_new: bool) -> None:
        """`is_new` if containers have been made for it."""
        self._store.keep(snapshot.data)
        earlier = self._store.good() if is_new else self._earlier.good()
        if earlier and is_new:
            for name, image in self._images(earlier).items():
                with contextlib.suppress(OSError):
                    self._tags.hold(name, "readyhook-earlier", image)
            self._earlier.set_good(earlier)
        elif earlier and not self._has_crashed and time.time() > self._earlier.good_since() + _PROBATION:
            earlier = {}
            self._earlier.set_good(earlier)
        for name, image in self._images(snapshot.trees).items():
            try:
                self._tags.hold(name, "readyhook-last-good", image)
            except OSError as error:
                raise WriteError(f"cannot keep the image {name}: {error}") from None
        self._store.set_good(snapshot.trees)
        trees = *snapshot.trees.values(), *earlier.values()
        self._store.keep_only({entry.content for tree in trees for entry in tree.values()})
        self._clear()

    def forget(self) -> None:
        self._earlier.set_good({})
        self._store.set_good({})
        self._store.keep_only(())
        self._clear()

    def resume(self) -> NotUp | None:
        """Finish a rollback that was killed, if there is one, and return its first cause."""
        record = self.record
        if not (record.going_back and self.call):
            return None
        going_back = self._going_back(Rejected(**record.marks))
        return going_back.finish(record.going_back) if going_back.is_under_way(record) else None

    def go_back(self, failure: NotUp, project: Project | None, began: float) -> NotUp:
        """`project` is None if Compose has rejected the files. `began` is when the call did, by `time.time`."""
        if not self.call:
            failure.ending = "it could not be rolled back: no release is known that came up under `rollback`"
            return failure
        try:
            rejected = self._rejected(project, began)
            self._ledger.update(self.project, lambda old: old._replace(marks=rejected._asdict()))
            return self._going_back(rejected).begin(failure, was_running=True)
        except (NotYet, UsageError, WriteError) as error:
            failure.ending = f"it could not be rolled back: {error}"
        return failure

    def _crashed_on_probation(self, container: Container) -> bool:
        """Only the last crash has a time. Short runs on average show that the first was early too."""
        has_failed = container.status == "exited" and container.ending(self._operation.engine) is Ending.FAILED
        is_looping = container.restarts > MOST_CRASHES and time.time() < container.finished + _PROBATION
        mean_run = (container.finished - self._earlier.good_since()) / (container.restarts + 1)
        return (has_failed or is_looping) and mean_run < _PROBATION

    def _images(self, trees: Trees) -> dict[str, bytes | None]:
        """The ID that each name had."""
        entries = (each for (system, _), tree in trees.items() if system == IMAGES for each in tree.items())
        return {name: self._store.content(entry.content) for name, entry in entries}

    def _rejected(self, project: Project | None, began: float) -> Rejected:
        facts, engine = Facts(*self._noted(FACTS)), self._operation.engine
        written = [path for path, mark in facts.writable.items() if _holds_work(path, mark, began)]
        holders = [Holder(*each).updated(self._before or ()) for each in facts.holders]
        if not project:
            return Rejected(written=written, holders=holders)
        written += [path for path in folders.writable_places(project, project.services) if os.path.isdir(path)]
        ran = [
            name
            for name, listed in project.containers(engine).items()
            if any(each.started > facts.time for each in listed)
            if name in {*project.one_shots, *facts.done} or release.has_run(engine, listed)
        ]
        return Rejected(sorted(project.services), sorted(ran), written, holders)

    def _going_back(self, rejected: Rejected) -> GoingBack:
        facts, good = Facts(*self._noted(FACTS)), self._store.good()
        call = release.Note(CALL, release.call_of(self._operation, list(Call(*self._noted(CALL)).variables)))
        # What the last good release had there is config, whoever mounts it now.
        kept = {path for tree in good.values() for path in tree}
        data = [os.path.realpath(path) for path in rejected.written if path in facts.writable or path not in kept]
        written = {
            root: [*own, *(os.path.relpath(path, root) for path in data if snapshots.is_within(path, root))]
            for root, own in facts.folders.items()
        }
        roots = [(system, path) for system, path in good if system != FACTS and path not in data]

        def take_the_way_up(_rejected_since: float) -> None:
            try:
                # By now the note holds the last good call.
                self._bring_up(Call(*json.loads(call.data)), facts, rejected)
            except NotUp:
                self._clear()
                raise
            self._clear(rollbacks=1)

        systems = {"": release.Files(written), IMAGES: self._tags, CALL: call}
        return GoingBack(self.project, self._ledger, systems, roots, take_the_way_up)

    def _clear(self, *, rollbacks: int = 0) -> None:
        self._ledger.update(self.project, lambda old: Record(rollbacks=old.rollbacks + rollbacks))

    def _noted(self, name: str, store: Store | None = None) -> Any:
        entry = (store or self._store).good().get((name, name), {}).get(name)
        return json.loads((entry and self._store.content(entry.content)) or "null")


def _holds_work(path: str, mark: list[Any], began: float) -> bool:
    """Whether a writable file has been written by a container, as far as one can tell."""
    try:
        return mounts.MountedFile(path, True, os.stat(path)).holds_work(mark, snapshots.digest, began)
    except OSError:
        return False
