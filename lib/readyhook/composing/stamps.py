"""Digests of what a container was made from. They are kept in a label, so no crash can part them from it.

Compose's own hash will not do: it misses mounted files, and in some releases env files.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
from typing import Any, Mapping

from ..docker import compose_source
from ..docker.compose_project import Project, Service
from ..docker.containers import Container
from ..docker.engine import Engine
from . import injected, mounts

LABEL = "readyhook.stamp"
# On an image that we have had built: the digest of its `build` settings.
BUILD_LABEL = "readyhook.build"
_FORMAT = 1
_CANONICAL = json.JSONEncoder(sort_keys=True, default=str)
# These say when or how often a container runs, or have a digest of their own.
_NOT_THE_CONTAINER = {"depends_on", "develop", "env_file", "environment", "profiles", "pull_policy", "scale"}


class Stamp:
    """A service as its files have it now. `injected` has the text of what Compose copies into its containers."""

    def __init__(self, project: Project, service: Service, injected: Mapping[str, str]) -> None:
        self._service = service
        self._injected = injected
        self._files = mounts.of(project, service)
        self._folders = mounts.linked_folders(project, service)
        self.networks = {name: _digest((project.model.get("networks") or {}).get(name)) for name in service.networks}
        self._definition = _digest(_definition(project, service))
        self._environment = _digest(service.environment)
        self.build = _digest(service.definition.get("build"))

    def label(self) -> str:
        """Each is new, since Compose replaces a container whose labels differ from those that it is given."""
        return json.dumps(
            {
                "format": _FORMAT,
                "definition": self._definition,
                "environment": self._environment,
                "networks": self.networks,
                "files": {file.path: file.mark() for file in self._files},
                # The first release wrote none of these.
                "injected": _digest(self._injected),
                "folders": self._folders,
                "build": self.build,
                "serial": os.urandom(4).hex(),
            },
            separators=(",", ":"),
        )

    def difference(self, container: Container, engine: Engine) -> str:
        """Say how a container differs, or return "". Of one without a stamp it knows only the files."""
        old = read(container) or {}
        if old:
            if old["definition"] != self._definition:
                return "its definition changed"
            if old["environment"] != self._environment:
                return f"its environment changed{self._changed_variables(container)}"
            for name in self.changed_networks(container):
                return f"the network {name} changed"
        for file in self._files:
            mark = old.get("files", {}).get(file.path)
            # A guess, so not for the first release's containers, which an upgrade must leave running.
            put_back = mark and is_complete(container) and file.may_have_been_put_back(mark, container)
            if put_back or file.changed_since(mark, container):
                return f"{file.path} changed"
        for path, place in self._folders.items():
            if old.get("folders", {}).get(path, place) != place:
                return f"{path} is now {place}"
        if not self._injected or old.get("injected") == _digest(self._injected):
            return ""
        path = injected.stale(engine, container, self._injected)
        return f"its {path or 'secrets or configs'} changed" if path or "injected" in old else ""

    def changed_networks(self, container: Container) -> list[str]:
        old = (read(container) or {}).get("networks", {})
        return [name for name, digest in self.networks.items() if old.get(name, digest) != digest]

    def may_need_building(self, container: Container) -> bool:
        old = read(container)
        if not old:
            return False
        return bool(old["build"] != self.build if "build" in old else old["definition"] != self._definition)

    def _changed_variables(self, container: Container) -> str:
        wanted = {name: str(value) for name, value in self._service.environment.items() if value is not None}
        names = sorted(name for name, value in wanted.items() if container.environment.get(name) != value)
        return f" ({', '.join(names[:5])}{', ...' if len(names) > 5 else ''})" if names else ""


def read(container: Container) -> dict[str, Any] | None:
    """Return a container's stamp, or None if it has none in a format that this release knows."""
    return _parsed(container.labels.get(LABEL, ""))


@functools.lru_cache(maxsize=256)
def _parsed(label: str) -> dict[str, Any] | None:
    try:
        stamp = json.loads(label)
    except ValueError:
        return None
    return stamp if isinstance(stamp, dict) and stamp.get("format") == _FORMAT else None


def is_complete(container: Container) -> bool:
    """Whether it has a stamp, and not one of the first release, which looked at less before it made one."""
    return "serial" in (read(container) or {})


def _definition(project: Project, service: Service) -> list[object]:
    """Part of the label's format: any change here would recreate every container."""
    own = {
        key: value
        for key, value in service.definition.items()
        if key not in _NOT_THE_CONTAINER and not key.startswith("x-") and value is not None
    }
    own["deploy"] = {key: value for key, value in own.get("deploy", {}).items() if key != "replicas" and value}
    dotenv = [os.path.join(project.source.folder, ".env")]
    grants = [
        (grant, compose_source.variable(grant["environment"], dotenv).spelling if "environment" in grant else "")
        for *_, grant in mounts.grants(project, service)
    ]
    # Only a volume's name counts: its other settings cannot change without the loss of its data.
    names = [project.declared("volumes", volume.get("source")).get("name") for volume in mounts.volumes(service)]
    return [own, grants, names]


def _digest(value: object) -> str:
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:16]
