"""Stop and remove a project, even if its files have been removed first."""

from __future__ import annotations

import contextlib
import time
from typing import Any

from ..docker import compose_project
from ..docker.compose_project import Project, label, of_project
from ..docker.engine import Refused
from ..errors import UsageError
from . import ownership
from .change import REMOVED, UNCHANGED, Step
from .operation import Operation
from .options import DownOptions

_REASON = "the project was taken down"


class Down(Operation):
    def __init__(self, path: object, options: DownOptions) -> None:
        super().__init__(path, options)
        self._volumes = options.volumes

    def perform(self) -> None:
        try:
            project = None if self.source.missing else self.load_in_turn()
        except UsageError:
            # Only the files say which volumes are their own.
            if self._volumes or not self._made():
                raise
            project = None
        if project:
            self._with_compose(project)
        else:
            self._by_labels()
        if not self.change:
            reason = (
                "nothing that the files made is there"
                if project
                else "there is no such file, and no container was made from it"
            )
            self.journal.note(Step(self.source.path, UNCHANGED, reason))

    def _made(self) -> list[dict[str, Any]]:
        summaries = compose_project.made_from(self.engine, self.source)
        return [each for each in summaries if not self.chosen or label(each, "service") in self.chosen]

    def _with_compose(self, project: Project) -> None:
        summaries, began = project.summaries(self.engine), time.monotonic()
        ownership.refuse_others_containers(project, summaries, "down")
        ownership.refuse_partial_view(self.source, summaries, project.services, "down")
        if self.chosen and not self.compose.dialect.takes_down_services:
            raise UsageError("release 1 of Compose can take down only a whole project")
        strays = [each for each in summaries if label(each, "service") not in {*project.services, *project.providers}]
        if not self.chosen:
            self._remove_strays(self.only_ours([each for each in strays if self.source.made(each["Labels"])]))
        services = {label(each, "service") for each in summaries}.intersection(self.chosen or project.services)
        things = self._things(project)
        if self.dry_run and self.chosen:
            things = {name for name in things if self._serves_only(name, services)}
        for name in sorted(services):
            self.journal.note(Step(name, REMOVED, _REASON))
        if not self.dry_run and (services or things or project.providers):
            operands = self.operands(self.chosen) if self.chosen else []
            self.command("down", *(["--volumes"] if self._volumes else []), *operands)
            # What is still in use stays, and what depends on a chosen service may go with it.
            things -= self._things(project)
            left = {label(each, "service") for each in project.summaries(self.engine)}
            services |= {label(each, "service") for each in summaries} - left if self.chosen else set()
        for name in [*sorted(services), *sorted(things)]:
            self.journal.note(Step(name, REMOVED, _REASON), began)

    def _remove_strays(self, strays: list[dict[str, Any]]) -> None:
        """Compose stops those of a profile that is not active, since it knows their hooks."""
        if strays and not self.dry_run:
            known = sorted({label(each, "service") for each in strays}.intersection(self.services_of_all_profiles()))
            if known:
                self.command("stop", *self.operands(known))
        self.remove(strays, _REASON)

    def _serves_only(self, thing: str, services: set[str]) -> bool:
        kind, _, name = thing.partition(" ")
        return all(label(each, "service") in services for each in self.engine.containers(**{kind: [name]}))

    def _things(self, project: Project) -> set[str]:
        """The networks and volumes that the file declares, and that Compose made and would remove."""
        mine = of_project(project.name)
        kinds = {"network": self.engine.networks(label=mine)}
        kinds["volume"] = self.engine.volumes(label=mine) if self._volumes else []
        return {
            f"{kind} {thing['Name']}"
            for kind, things in kinds.items()
            for thing in things
            if label(thing, kind) in {*self.compose.dialect.unprinted_networks, *(project.model.get(f"{kind}s") or ())}
        }

    def _by_labels(self) -> None:
        summaries, path = self._made(), self.source.path
        if summaries and self._volumes:
            raise UsageError(f"there is no compose file {path} to say which volumes are its own")
        projects = sorted({label(summary, "project") for summary in summaries})
        if len(projects) > 1:
            raise UsageError(f"{path} made the projects {', '.join(projects)}; give the name of one")
        if projects and self.take_turn(projects[0]):
            summaries = [each for each in self._made() if label(each, "project") in projects]
        ownership.refuse_partial_view(self.source, summaries, (), "down")
        self.remove(summaries, _REASON)
        removed = {summary["Id"] for summary in summaries}
        for project in projects:
            mine = of_project(project)
            if all(summary["Id"] in removed for summary in self.engine.containers(label=mine)):
                for network in self.engine.networks(label=mine):
                    # Refused while a container of another project is on it.
                    with contextlib.suppress(Refused):
                        if not self.dry_run:
                            self.engine.request("DELETE", f"/networks/{network['Id']}")
                        self.journal.note(Step(f"network {network['Name']}", REMOVED, _REASON))
