"""Compose reads the files and makes the containers; Readyhook adds the changes that Compose cannot see, and says why.

1. **After a successful call, the project is what Compose would have made** from those files. Each container has
   today's environment, secrets and mounted files.
2. **A second call does nothing.** A one-shot that is done does not run again.
3. **No volume is lost or detached unless the files say so.** Nothing is removed that the named files did not make.
4. **Pulls and builds come before anything is stopped.** After a failure or a kill, the old files or the new ones can
   be brought up.
5. **Calls on one project take turns**, if they run in one network namespace.

As with Compose, every changed container is replaced first. Each is then started once its `depends_on` is met. A network
whose settings changed is replaced, and a volume whose settings changed is kept.

- An image is built when it is missing or its `build` settings have changed. A changed Dockerfile or context needs the
  option `build`.
- With Podman or Docker's containerd store, an image that Readyhook built elsewhere is built again if its sources are
  there, unless the call has `pull`.
- A `post_start` hook that fails is an error only once, since its container is running.
- A project is known by its name, so take it down before you rename it.
- With Compose 2.29, a setting that was only taken out of a network is not seen if plain Compose made the containers.
"""

from __future__ import annotations

from typing import Any, Sequence

from ..attempts.outcome import FAILED, Outcome
from ..docker.compose_project import Project, label
from ..docker.containers import Containers
from ..errors import UsageError
from . import blanks, check_mode, injected, memory, ownership, repairs, starting
from .check_mode import PendingFile
from .converging import Converger
from .operation import Operation, OperationFailed
from .options import UpOptions
from .planning import Plan
from .watching import ContainerWatch

_MOST_ROUNDS = 3
_ORPHANED = "it is no longer in the file"


class Up(Operation):
    def __init__(self, path: object, options: UpOptions, pending: Sequence[PendingFile] = ()) -> None:
        """`pending` is for a dry run."""
        super().__init__(path, options)
        self._options, self._pending = options, pending
        self._watch = ContainerWatch(self, options)
        self._converger = Converger(self, options, self._refuse_harm)
        self._injected: dict[str, dict[str, str]] = {}
        # Compose reads the files for itself, so what it made may be newer than our stamps say.
        self._files_changed = False

    def perform(self) -> None:
        self.start()
        self.bring_up()

    def start(self) -> None:
        """Read the files, in the project's turn."""
        self._use_project(self.load_in_turn())
        self._key = memory.key(make=not self.dry_run)

    def bring_up(self) -> None:
        if self.dry_run:
            self._dry_run()
            return
        for _ in range(_MOST_ROUNDS):
            self._files_changed = False
            plan, orphans = self._survey()
            acted = self._converger.converge(plan, orphans)
            # Only now, so that nothing is lost to a failed pull; and before any start, which may need their ports.
            if self._options.rollback:
                # A rollback needs them, for their anonymous volumes.
                for summary in orphans:
                    self.order(summary["Id"], "stop")
            else:
                self.remove(orphans, _ORPHANED)
            found = self._project.containers(self.engine) if acted else plan.found
            # One of them may have had a name that is now free again.
            if orphans and repairs.mend(self, self._project, found):
                found = self._project.containers(self.engine)
            starting.Starter(self, self._watch).start(plan, found, self._renew)
            if acted:
                self._reload()
            if not self._files_changed:
                break
        else:
            raise OperationFailed(Outcome(FAILED, "its files keep changing while it is brought up"))
        project = self._project
        if self.change:
            found = project.containers(self.engine)
        self.note_started()
        if self._options.wait:
            found = self._watch.until_all_are_ready(project, found)
        if self._options.rollback:
            self.remove(orphans, _ORPHANED)
        self.journal.list_containers(found)

    def note_started(self) -> None:
        """Called once every container matches the files and has been started."""

    def _use_project(self, project: Project) -> None:
        for name in project.providers:
            raise UsageError(f"{name} is run by a provider, which only `docker compose up` can do")
        self._project, self._injected = project, injected.contents(self.scope, self.compose, project)
        self.secrets.update(project.known_secrets)

    def _reload(self) -> None:
        before = self._project.model, self._injected
        self._use_project(self.load())
        self._files_changed |= before != (self._project.model, self._injected)

    def _survey(self) -> tuple[Plan, list[dict[str, Any]]]:
        """Return the plan for the whole project, and the containers whose services have gone. Raises UsageError."""
        project, names = self._project, self._project.in_order()
        summaries = project.summaries(self.engine)
        self._refuse_others(summaries)
        found = project.containers(self.engine, names, summaries)
        cut_short = [name for name in names if any(repairs.is_successor(project, each) for each in found[name])]
        if not self.dry_run and repairs.mend(self, project, found):
            found = project.containers(self.engine, names)
        plan = self._plan(found, names)
        plan.reasons.update({name: plan.reasons.get(name, repairs.REASON) for name in cut_short})
        for name in names:
            if any(plan.stamps[name].lacks_injected(each, self.engine) for each in found[name]):
                plan.reasons.setdefault(name, "its container lacks its secrets or configs")
        return plan, self._orphans(summaries)

    def _refuse_others(self, summaries: Sequence[dict[str, Any]]) -> None:
        ownership.refuse_others_containers(self._project, summaries, "up")
        ownership.refuse_partial_view(self._project.source, summaries, self._project.services, "up")

    def _refuse_harm(self, plan: Plan) -> None:
        """Called with a plan that has Compose's own reasons too."""
        ownership.refuse_to_detach(self.engine, plan.project, plan.found)
        blanks.refuse(self, plan)
        if not (self._options.pull or self._options.build):
            starting.refuse_missing_checks(plan)

    def _renew(self, names: list[str]) -> Plan:
        self._reload()
        project, names = self._project, [name for name in self._project.in_order() if name in names]
        plan = self._plan(project.containers(self.engine), names)
        self._converger.converge(plan, ())
        return plan

    def _plan(self, found: Containers, names: Sequence[str]) -> Plan:
        return Plan(self.engine, self._project, found, self._injected, names, self._key, self.compose.dialect)

    def _orphans(self, summaries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        project = self._project
        strays = [each for each in summaries if label(each, "service") not in project.services]
        strays = [each for each in strays if project.source.made(each.get("Labels") or {})]
        # A call for some services leaves all others alone.
        if not strays or self.chosen:
            return []
        names = self.services_of_all_profiles()
        return self.only_ours([each for each in strays if label(each, "service") not in names])

    def _dry_run(self) -> None:
        plan, orphans = self._survey()
        self.remove(orphans, _ORPHANED)
        project = self._project
        foreseen = [
            *self._converger.foresee(plan, orphans),
            *check_mode.steps(self.scope, self.compose, plan, self._pending),
        ]
        for step in foreseen:
            self.journal.note(step)
        for name in plan.names:
            self.journal.note(starting.step_for(self.engine, project, name, plan.found[name]))
        self.journal.list_containers(plan.found)
        if self._options.pull or self._options.build:
            self.warn("a dry run cannot tell whether a pull or a build would give a newer image")
