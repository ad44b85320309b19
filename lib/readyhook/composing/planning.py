"""What we see and Compose does not: which containers must be replaced, and why. Nothing here changes anything."""

from __future__ import annotations

import functools
from typing import Any, Collection, Mapping, Sequence

from ..docker.compose_project import Project, Service
from ..docker.containers import HAS_RUN_LABEL, Container, Containers
from ..docker.dialects import ComposeDialect
from ..docker.engine import Engine
from . import mounts, repairs, stamps
from .anonymous_volumes import Holder
from .memory import Key
from .networks import Networks
from .stamps import Stamp


class Plan:
    """For `names`, which come after all that they depend on. `found` has the containers of the whole project."""

    def __init__(
        self,
        engine: Engine,
        project: Project,
        found: Containers,
        injected: Mapping[str, Mapping[str, str]],
        names: Sequence[str],
        key: Key,
        dialect: ComposeDialect,
    ) -> None:
        self._engine, self.project, self.found, self.names = engine, project, found, names
        self.injected, self._dialect = injected, dialect
        self.image = functools.lru_cache(maxsize=None)(functools.partial(engine.inspect, "images"))
        self.stamps = {name: Stamp(project, service, injected[name], key) for name, service in project.services.items()}
        self.networks = Networks(engine, project, found, self.stamps)
        # The services that mount a path which is missing, and which a one-shot before them may yet write.
        self.deferred = self._awaiting_files()
        self.may_fetch = True
        # The one-shots that get a container which is not to be started.
        self._have_run: Collection[str] = ()
        # In a rollback, the replicas that must get their anonymous volumes back.
        self.holders: list[Holder] = []
        # Why each service that has containers needs new ones.
        self.reasons: dict[str, str] = {}
        for name in names:
            service = project.services[name]
            for container in found[name] if service.replicas else ():
                reason = self._obsolete(service, container) or self._lost_namespace_or_volumes(service, container)
                if reason:
                    self.reasons.setdefault(name, reason)

    @property
    def has_work(self) -> bool:
        """Whether Compose has anything to do that we can foresee."""
        services = [self.project.services[name] for name in self.names]
        return bool(self.reasons or self.networks.outdated) or any(
            len(self.found[each.name]) != each.replicas
            or each.refreshes_image
            or each.definition.get("models")
            or any(volume.get("type") == "image" for volume in mounts.volumes(each))
            for each in services
        )

    @property
    def unstamped(self) -> list[str]:
        """The services of which only Compose can say whether their containers match the files."""
        unread = [name for name in self.names if not all(map(self.stamps[name].can_read, self.found[name]))]
        return [name for name in unread if name not in self.reasons and self.project.services[name].replicas]

    def sharers(self, replaced: Collection[str]) -> list[str]:
        """The services whose containers must go before these can, in the order in which they can."""
        names: list[str] = []
        for name in self.names if self._engine.dialect.sharers_hold_containers else ():
            if self.found[name] and not self.project.services[name].joins.isdisjoint([*replaced, *names]):
                names.insert(0, name)
        return names

    def override(self, *, may_pull: bool = True) -> dict[str, Any]:
        """The stamps for Compose: a container's own if it may stay, so that Compose finds it as it made it."""
        services: dict[str, dict[str, Any]] = {}
        for name, stamp in self.stamps.items():
            stays = self.found[name] and name not in self.reasons
            text = self.found[name][0].labels.get(stamps.LABEL) if stays else stamp.label()
            services[name] = {"labels": {stamps.LABEL: text.replace("$", "$$")}} if text else {}
            if self.found[name][0].labels.get(HAS_RUN_LABEL) if stays else name in self._have_run:
                services[name].setdefault("labels", {})[HAS_RUN_LABEL] = "true"
            if not (may_pull and self.may_fetch):
                services[name]["pull_policy"] = "never"
            if "build" in self.project.services[name].definition:
                services[name]["build"] = {"labels": {stamps.BUILD_LABEL: stamp.build}}
        return self._dialect.override(self.project.model, services)

    def go_back(self, done: Collection[str], holders: Sequence[Holder]) -> None:
        """Make it the plan of a rollback, which takes the images that are there and runs none of these one-shots."""
        self.may_fetch, self._have_run, self.deferred = False, done, set()
        for name in (name for name in self.names if name in done):
            if not all(each.is_stand_in or (each.status, each.exit_code) == ("exited", 0) for each in self.found[name]):
                self.reasons.setdefault(name, "it had run, and is not to run again")
        for holder in (each for each in holders if each.service in self.names):
            containers = self.found[holder.service]
            if holder.is_needed(containers, self.project.services[holder.service].replicas):
                self.holders.append(holder)
                if containers:
                    self.reasons.setdefault(holder.service, "it had lost an anonymous volume")

    def replace_network(self, name: str) -> None:
        """Take Compose's word that the network of this name differs from the files."""
        for key in (key for key, each in self.networks.actual.items() if each["Name"] == name):
            self.networks.outdated += [] if key in self.networks.outdated else [key]
            for user in filter(self.found.__getitem__, self.networks.users([key])):
                self.reasons.setdefault(user, f"the network {key} changed")

    def _awaiting_files(self) -> set[str]:
        waiting: set[str] = set()
        for name in self.names:
            service = self.project.services[name]
            writers = self.project.one_shots.intersection(self.project.with_needs(service.needs), self.names)
            absent = not all(each.exists for each in mounts.sources(self.project, service))
            if (absent and writers) or waiting & service.needs.keys():
                waiting.add(name)
        return waiting

    def _obsolete(self, service: Service, container: Container) -> str:
        if container.status in ("dead", "removing"):
            return "its container was half removed"
        if repairs.is_successor(self.project, container):
            return repairs.REASON
        reason = self.stamps[service.name].difference(container, self._engine)
        if not reason and self._has_old_image(container):
            return moved(service, container)
        return reason or self.networks.difference(service, container) or self._other_volume(service, container)

    def with_a_new_image(self) -> list[str]:
        """The services whose image is another since the plan was made."""
        self.image.cache_clear()
        return [name for name in self.names if any(map(self._has_old_image, self.found[name]))]

    def _has_old_image(self, container: Container) -> bool:
        image = self.image(container.image_name)
        manifests = {each.get("ID") for each in (image or {}).get("Manifests") or ()}
        return bool(image and image["Id"] != container.image_id and container.image_manifest not in manifests)

    def _other_volume(self, service: Service, container: Container) -> str:
        for volume in mounts.volumes(service):
            name = self.project.declared("volumes", volume.get("source")).get("name")
            if name and volume.get("type") == "volume" and container.volumes.get(volume["target"], name) != name:
                return f"the volume {volume['source']} is now {name}"
        return ""

    def _lost_namespace_or_volumes(self, service: Service, container: Container) -> str:
        """A container holds on to the very namespaces and volumes that another had when it was given them."""
        for name in sorted((service.joins | service.borrows) & self.found.keys()):
            others = self.found[name]
            if name in self.reasons or not others or min(each.created for each in others) > container.created:
                return f"it shares {'a namespace' if name in service.joins else 'volumes'} with {name}, which is new"
        for name in sorted(service.joins & self.found.keys()) if container.status == "running" else ():
            if self.found[name][0].started > container.started or not self.found[name][0].is_up:
                return f"it shares a namespace with {name}, which was restarted"
        return ""


def moved(service: Service, container: Container) -> str:
    return f"{service.definition.get('image', container.image_name)} now names another image"
