"""With `rollback`, a release that does not come up gives way to the last one that did.

Pass it on every call: a release is kept when it comes up, and the first has nothing to go back to. A release is
rejected if it fails, times out or crashes three times, or if Compose rejects its files. The way back gets as much time
again. The call still fails with the first cause. If it is killed, the next call finishes the rollback.

These go back:

- the compose files, with those that they include or extend, and the env files. A new override is taken away;
- the mounted files and folders that count, and a link such as `current` on the way to them;
- image tags, for the whole engine;
- the call's `path` and `env_files`, and the variables of the process that the files use;
- each container's anonymous volumes, if the release had detached them.

These do not:

- what is in volumes and writable folders, logs, and a writable file that a container may have written;
- the machine's own files: those directly in `/etc`, its certificates and SSH keys, and the system's under `/usr`,
  `/lib`, `/bin`, `/run` and `/var/log`;
- what a one-shot has done.

Services that did not change are left alone, and those that the release added are removed. No one-shot runs during a
rollback. One that was replaced gets a container with the label `readyhook.has-run`, which counts as done. The next
release that changes the one-shot runs it, as Compose would. So a migration must bear being run twice.

A release is on probation for ten minutes after it came up. If a later call finds that one of its new containers failed
in that time, or has been crashing since, a rollback returns to the release before it.

The copies lie under `compose/` in the state directory, and only its user can read them. A release may have 64 MiB.
Rejected files are kept as those of a restart are. Images are held under the names `readyhook-last-good`,
`readyhook-earlier` and `readyhook-rejected`. `docker image prune --all` removes them, and `compose_down` does not.
"""

from __future__ import annotations

import contextlib
import time
from typing import TYPE_CHECKING, Any, Sequence

from ..attempts.outcome import NotYet
from ..attempts.report import NotReady, TargetReport
from ..attempts.scope import Cancelled
from ..changes.failure import NotUp
from ..changes.record import Ledger
from ..docker.compose_program import FilesRejected
from ..docker.compose_project import Project, label, of_project
from ..docker.containers import Containers, all_of
from ..errors import UsageError, WriteError
from . import memory
from .anonymous_volumes import Holder
from .change import CREATED, RECREATED
from .check_mode import PendingFile
from .options import UpOptions
from .planning import Plan
from .up import Up

if TYPE_CHECKING:
    from ..changes.snapshots import Snapshot
    from .last_good import LastGood, Rejected
    from .release import Call, Facts


class Deployment(Up):
    def __init__(self, path: object, options: UpOptions, pending: Sequence[PendingFile] = ()) -> None:
        if options.rollback and not options.wait:
            raise UsageError("rollback must see whether the project comes up, so it cannot go with wait=False")
        super().__init__(path, options, pending)
        self._ledger = Ledger(memory.releases_folder(self.identity("")))
        self._last_good: LastGood | None = None
        self._release: Snapshot | None = None
        self._way_back: _WayBack | None = None

    def perform(self) -> None:
        began, project = time.time(), None
        try:
            self.start()
            project = self._project
            if self._options.rollback and self._last_good:
                self._raise_with_summary(self._last_good.resume())
            self._bring_up_or_go_back(began)
        except FilesRejected as error:
            if not self._options.rollback or self.dry_run:
                raise
            self._go_back_from_rejected_files(error, project, began)
        if self._last_good and self._release:
            try:
                is_new = any(step.outcome in (CREATED, RECREATED) for step in self.change.steps)
                self._last_good.remember(self._release, is_new=is_new)
                return
            except WriteError as error:
                self.warn(f"no rollback can return to this release: {error}")
        if self._last_good and self.change:
            # The one that is kept is no longer the last that came up.
            self._last_good.forget()

    def take_turn(self, project: str) -> bool:
        """Once a project has a last good release, calls without `rollback` keep that up to date too."""
        if self.dry_run or self._last_good or not (self._options.rollback or project in self._ledger.names()):
            return super().take_turn(project)
        last_good = self._last_good_of(project)
        if self._options.rollback:
            self._ledger.state.refuse_if_anothers()
        before = last_good.record.rollbacks
        waited = super().take_turn(project)
        if last_good.record.rollbacks > before:
            raise NotUp.of(self.subject, f"another call has just rolled back the files of {project}")
        self._last_good = last_good
        return waited

    def snapshot(self) -> list[TargetReport]:
        return self._way_back.snapshot() if self._way_back else super().snapshot()

    def note_started(self) -> None:
        """The files are read before the wait, during which those of the next release may arrive."""
        if self._last_good and self._options.wait:
            from . import release

            try:
                self._release = release.take(self, self._project)
            except (UsageError, WriteError) as error:
                self.warn(f"no rollback can return to this release: {error}")

    def _plan(self, found: Containers, names: Sequence[str]) -> Plan:
        if self._last_good:
            self._last_good.note_containers(all_of(found))
        return super()._plan(found, names)

    def _bring_up_or_go_back(self, began: float) -> None:
        try:
            with self.reporting():
                self.bring_up()
        except NotReady as error:
            # Anything else is no fault of the release, as when the engine is down.
            if not (self._options.rollback and self._last_good and (error.report.failed or error.report.timed_out)):
                raise
            self.extend()
            self._raise_with_summary(self._last_good.go_back(NotUp(error.report), self._project, began))

    def _go_back_from_rejected_files(self, error: FilesRejected, project: Project | None, began: float) -> None:
        """They do not say which project they are of, so it is the one that last came up from them."""
        for name in [] if self._last_good else self._ledger.names():
            if self._last_good_of(name).came_from_these_files():
                self.take_turn(name)
                break
        # The fault may be in the caller's choice of services.
        if not self._last_good or (self.chosen and "no such service" in str(error).lower()):
            raise error
        self._raise_with_summary(self._last_good.resume())
        self._raise_with_summary(self._last_good.go_back(NotUp.of(self.subject, str(error), code=2), project, began))

    def _raise_with_summary(self, failure: NotUp | None) -> None:
        """Add the one-shots that have run, and what runs now."""
        if failure is None or not self._last_good:
            return
        ran = self._way_back.rejected.ran if self._way_back else ()
        not_undone = "was started by the rejected release; what it did is not undone, and it will run with the next"
        lines = [failure.ending, *(f"{name} {not_undone}" for name in ran)]
        self.extend()
        with contextlib.suppress(NotYet, Cancelled):
            listed = self.engine.containers(label=of_project(self._last_good.project))
            running = {f"{label(each, 'service')} ({each['Image']})" for each in listed if each["State"] == "running"}
            lines.append(f"running now: {', '.join(sorted(running)) or 'nothing'}")
        failure.ending = "\n".join(lines)
        raise failure

    def _bring_back(self, call: Call, facts: Facts, rejected: Rejected) -> None:
        assert self._last_good
        try:
            self._way_back = _WayBack(self, self._options, self._last_good.project, call, facts, rejected)
            self._way_back.run()
        except NotReady as error:
            raise NotUp(error.report) from None
        except UsageError as error:
            raise NotUp.of(self.subject, str(error)) from None

    def _last_good_of(self, project: str) -> LastGood:
        # Most calls need none of this.
        from .last_good import LastGood

        return LastGood(self, self._ledger, project, self._bring_back)


class _WayBack(Up):
    """The ordinary way up, on the files that have been put back, in the turn of the call that failed."""

    def __init__(
        self, failed: Up, options: UpOptions, project: str, call: Call, facts: Facts, rejected: Rejected
    ) -> None:
        active = {*(() if failed.chosen else facts.active), *(rejected.services or failed.chosen)}
        services = sorted(active.intersection(facts.services)) or facts.active
        given = {"project_name": project, "env_files": list(call.env_files), "services": services}
        super().__init__(
            list(call.paths), UpOptions.of({**given, "timeout": options.timeout, "stable": options.stable})
        )
        self.variables, self._turn_of = call.variables, project
        self.change, self.journal, self.secrets = failed.change, failed.journal, failed.secrets
        self.rejected, self._facts = rejected, facts

    def _refuse_others(self, summaries: Sequence[dict[str, Any]]) -> None:
        """The other files that made containers are those of the rejected release."""

    def _refuse_harm(self, plan: Plan) -> None:
        """These values and volumes are those with which it worked."""

    def _plan(self, found: Containers, names: Sequence[str]) -> Plan:
        plan = super()._plan(found, names)
        plan.go_back(self._facts.done, [Holder(*each) for each in self.rejected.holders])
        return plan

    def _orphans(self, summaries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        added = set(self.rejected.services).difference(self._facts.services)
        return [each for each in summaries if label(each, "service") in added]
