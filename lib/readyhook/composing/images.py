"""Have Compose pull and build before anything is stopped. Its `up` does that for a missing image, and this the rest."""

from __future__ import annotations

import os
import re
from typing import Any, Mapping, Sequence

from ..attempts.outcome import FAILED, Outcome
from ..docker.compose_project import Service
from . import stamps
from .operation import Operation, OperationFailed
from .planning import Plan


class Images:
    def __init__(self, operation: Operation, *, pull: bool, build: bool) -> None:
        self._operation, self._pull, self._build = operation, pull, build

    @property
    def are_due(self) -> bool:
        """Whether the caller has asked for newer ones, and they have not been fetched yet."""
        return self._pull or self._build

    def fetch(self, plan: Plan) -> None:
        if not plan.may_fetch:
            return
        services = [plan.project.services[name] for name in plan.names if plan.project.services[name].replicas]
        buildable = [each for each in services if "build" in each.definition]
        # One service may run the image that another builds.
        made_here = set(map(self._name, buildable))
        for service in services:
            # Compose would notice only when it comes to this service's container.
            if self._name(service) not in made_here and not _may_be_pulled(service) and self._lacks(service):
                reason = f"{service.name}: No such image: {service.definition['image']}, and it may not be pulled"
                raise OperationFailed(Outcome(FAILED, reason))
        # A network or a container is removed before `up` runs, and some services may have to be left to a later `up`.
        everything = bool(plan.networks.outdated or plan.deferred or plan.sharers(plan.reasons))
        built = [each for each in buildable if self._build or self._is_stale(plan, each)]
        pulled = [
            each
            for each in services
            if self._name(each) not in map(self._name, built) and _may_be_pulled(each)
            if self._pull or (everything and (each.refreshes_image or self._lacks(each)))
        ]
        self._pull_images(plan, [each.name for each in pulled if self._name(each) not in made_here])
        optional = [each.name for each in pulled if self._name(each) in made_here]
        self._pull_images(plan, optional, "--ignore-pull-failures")
        if everything:
            always = [each for each in buildable if each.definition.get("pull_policy") == "build"]
            built += [each for each in buildable if each not in built and (each in always or self._lacks(each))]
        if built:
            operands = self._operation.operands([each.name for each in built])
            words = "build", *(["--pull"] if self._pull and self._build else []), *operands
            self._operation.command(*words, override=plan.override())
        self._pull = self._build = False

    def _pull_images(self, plan: Plan, names: Sequence[str], *flags: str) -> None:
        # With a policy of `missing` in a file, newer releases would skip an image that is there.
        always = {name: {"pull_policy": "always"} for name in names}
        if names:
            override = self._operation.compose.dialect.override(plan.project.model, always)
            self._operation.command("pull", "--quiet", *flags, *self._operation.operands(names), override=override)

    def _is_stale(self, plan: Plan, service: Service) -> bool:
        """Compose builds only an image that is missing, and would run one that was built with other settings."""
        stamp, build = plan.stamps[service.name], service.definition["build"]
        context = build if isinstance(build, str) else build.get("context", ".")
        # A host that pulls what was built elsewhere seldom has the sources.
        if os.path.isabs(context) and not os.path.isdir(context):
            return False
        image = plan.image(self._name(service)) or {}
        label = ((image.get("Config") or {}).get("Labels") or {}).get(stamps.BUILD_LABEL)
        if label and not self._is_pulled(service, image):
            return not stamp.is_build(label)
        # Any other image is taken to be the one that is wanted, until the settings change under its containers.
        return any(map(stamp.may_need_building, plan.found[service.name]))

    def _is_pulled(self, service: Service, image: Mapping[str, Any]) -> bool:
        """Its label is then another machine's. Where built images have digests too, only the caller's wish tells."""
        if not (image.get("RepoDigests") and _may_be_pulled(service)):
            return False
        return self._pull or service.refreshes_image or not self._operation.engine.digests_built_images()

    def _lacks(self, service: Service) -> bool:
        return self._operation.engine.inspect("images", self._name(service)) is None

    def _name(self, service: Service) -> str:
        name: str = service.definition.get("image") or f"{self._operation.compose.name}-{service.name}"
        return re.sub(":latest$", "", name)


def _may_be_pulled(service: Service) -> bool:
    return "image" in service.definition and service.definition.get("pull_policy") not in ("never", "build")
