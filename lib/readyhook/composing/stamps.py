"""Each container gets the label `readyhook.stamp`, with digests of what it was made from.

Whatever may hold a secret is digested with a key, `compose/key` in the state directory. So the label is no help in
guessing a secret. Compose's own hash still covers the environment, so prefer `secrets`. A label of format 1, from
Readyhook 0.2 or before, has no key, and stays until its container is next replaced. An upgrade restarts nothing.

A project that plain Compose started is taken over without a restart, if its containers match the files and no mounted
file is newer than they are. The same goes for one that another user or machine brought up, with another key. A plain
`docker compose up` recreates a stamped container once, since its files lack the label.
"""

# Compose's own hash will not do: it misses mounted files, and in some releases env files. The digests are in a label so
# that no crash can part them from their container.

from __future__ import annotations

import functools
import hashlib
import hmac
import json
import os
from typing import Any, Mapping

from ..docker import compose_source
from ..docker.compose_project import Project, Service
from ..docker.containers import Container
from ..docker.engine import Engine
from ..listing import first_of
from ..redaction import variable_secrets
from . import folders, injected, mounts
from .memory import Key

LABEL = "readyhook.stamp"
# On an image that we have had built: the digest of its `build` settings.
BUILD_LABEL = "readyhook.build"
_FORMAT = 2
_CANONICAL = json.JSONEncoder(sort_keys=True, default=str)
# These say when or how often a container runs, or have a digest of their own.
_NOT_THE_CONTAINER = {"depends_on", "develop", "env_file", "environment", "profiles", "pull_policy", "scale"}


class Stamp:
    """A service as its files have it now. `injected` has the text of what Compose copies into its containers."""

    def __init__(self, project: Project, service: Service, injected: Mapping[str, str], key: Key) -> None:
        self._project, self._service, self._injected, self._key = project, service, injected, key
        self._files = mounts.of(project, service)
        self.folders = folders.of(project, service, self._keyed)
        self.networks = {name: _digest((project.model.get("networks") or {}).get(name)) for name in service.networks}
        self.build = self._of_build(service.definition.get("build"))

    def label(self) -> str:
        """Each is new, since Compose replaces a container whose labels differ from those that it is given."""
        return json.dumps(
            {
                "format": _FORMAT,
                "key": self._key.id,
                "definition": self._definition(_FORMAT),
                "environment": _digest(self._service.environment, self._keyed),
                "variables": _digest(sorted(self._service.environment)),
                "networks": self.networks,
                "files": {file.path: file.mark(self._keyed) for file in self._files},
                "injected": _digest(self._injected, self._keyed),
                "folders": {each.path: each.place for each in self.folders},
                "contents": {each.path: each.mark() for each in self.folders},
                "build": self.build,
                "serial": os.urandom(4).hex(),
            },
            separators=(",", ":"),
        )

    def can_read(self, container: Container) -> bool:
        """Not if it has no stamp, or one with another's key. Only Compose can then compare its definition."""
        old = read(container)
        return old is not None and old.get("key", self._key.id) == self._key.id

    def difference(self, container: Container, engine: Engine) -> str:
        """Say how a container differs, or return ""."""
        stored = read(container) or {}
        old = stored if self.can_read(container) else {}
        digest = self._keyed if "key" in old else _unkeyed
        if old and old["definition"] != self._definition(old["format"]):
            return "its definition changed"
        if old:
            other_environment = old["environment"] != _digest(self._service.environment, digest)
        else:
            other_names = stored.get("variables") != _digest(sorted(self._service.environment))
            other_environment = bool(stored and (other_names or self.changed_variables(container)))
        if other_environment:
            return self.changed_variables(container) or "its environment changed"
        for name in self.changed_networks(container):
            return f"the network {name} changed"
        for file in self._files:
            mark = old.get("files", {}).get(file.path)
            # A guess, so not for the first release's containers, which an upgrade must leave running.
            put_back = mark and is_complete(container) and file.may_have_been_put_back(mark, container)
            if put_back or file.changed_since(mark, container, digest):
                return f"{file.path} changed"
        for reason in filter(None, (self._of_folder(each, container) for each in self.folders)):
            return reason
        if not self._injected or old.get("injected") == _digest(self._injected, digest):
            return ""
        path = injected.stale(engine, container, self._injected)
        return f"its {path or 'secrets or configs'} changed" if path or "injected" in old else ""

    def lacks_injected(self, container: Container, engine: Engine) -> bool:
        """Compose makes a container first, and may then fail to copy a secret into it."""
        is_new = container.status == "created" and not container.is_stand_in
        return is_new and any(injected.read(engine, container, path) is None for path in self._injected)

    def is_build(self, label: str) -> bool:
        """Whether a build's label is that of these settings, as far as our key can tell."""
        settings, _, key = label.rpartition("-")[0].partition("-")
        is_anothers = key not in ("", self._key.id) and self.build.startswith(f"{settings}-")
        return is_anothers or label in (self.build, _digest(self._service.definition.get("build")))

    def changed_networks(self, container: Container) -> list[str]:
        old = (read(container) or {}).get("networks", {})
        return [name for name, digest in self.networks.items() if old.get(name, digest) != digest]

    def may_need_building(self, container: Container) -> bool:
        old = read(container)
        if not old:
            return False
        return not self.is_build(old["build"]) if "build" in old else old["definition"] != self._definition(1)

    def _of_folder(self, folder: folders.MountedFolder, container: Container) -> str:
        old = read(container) or {}
        if old.get("folders", {}).get(folder.path, folder.place) != folder.place:
            return f"{folder.path} is now {folder.place}"
        mark = old.get("contents", {}).get(folder.path)
        if mark and folder.was_replaced(mark, container):
            return f"{folder.path} was replaced"
        if mark and self.can_read(container):
            return f"{folder.path} changed" if folder.changed_since(mark) else ""
        # Folders did not count under format 1, and what changed before the upgrade must restart nothing.
        since = max(container.created, container.started, self._key.made if old.get("format") == 1 else 0)
        return f"{folder.path} changed" if folder.changed_after(since) else ""

    def _of_build(self, build: Any) -> str:
        """An image serves many users, so only its secret-looking arguments take the key."""
        arguments = (build.get("args") if isinstance(build, dict) else None) or {}
        secrets = variable_secrets(arguments)
        if not secrets:
            return _digest(build)
        shown = {**build, "args": {name: value for name, value in arguments.items() if str(value) not in secrets}}
        return f"{_digest(shown)}-{self._key.id}-{_digest(build, self._keyed)}"

    def _definition(self, label_format: int) -> str:
        definition = _definition(self._project, self._service, with_spellings=label_format == 1)
        return _digest(definition, _unkeyed if label_format == 1 else self._keyed)

    def _keyed(self, content: bytes) -> str:
        return hmac.new(self._key.secret, content, "sha256").hexdigest()[:16]

    def changed_variables(self, container: Container) -> str:
        """Name those that it has with another value, or return ""."""
        wanted = {name: str(value) for name, value in self._service.environment.items() if value is not None}
        names = sorted(name for name, value in wanted.items() if container.environment.get(name) != value)
        return f"its environment changed ({', '.join(first_of(names, 5))})" if names else ""


def read(container: Container) -> dict[str, Any] | None:
    """Return a container's stamp, or None if it has none in a format that this release knows."""
    return _parsed(container.labels.get(LABEL, ""))


@functools.lru_cache(maxsize=256)
def _parsed(label: str) -> dict[str, Any] | None:
    try:
        stamp = json.loads(label)
    except ValueError:
        return None
    return stamp if isinstance(stamp, dict) and stamp.get("format") in (1, _FORMAT) else None


def is_complete(container: Container) -> bool:
    """Whether it has a stamp, and not one of the first release, which looked at less before it made one."""
    return "serial" in (read(container) or {})


def _definition(project: Project, service: Service, *, with_spellings: bool) -> list[object]:
    """Part of the label's format: any change here would recreate every container."""
    own = {
        key: value
        for key, value in service.definition.items()
        if key not in _NOT_THE_CONTAINER and not key.startswith("x-") and value is not None
    }
    own["deploy"] = {key: value for key, value in own.get("deploy", {}).items() if key != "replicas" and value}
    dotenv = [os.path.join(project.source.folder, ".env")]
    grants = [
        (grant, compose_source.variable(name, dotenv).spelling if name and with_spellings else "")
        for *_, grant in mounts.grants(project, service)
        for name in [grant.get("environment")]
    ]
    # Only a volume's name counts: its other settings cannot change without the loss of its data.
    names = [project.declared("volumes", volume.get("source")).get("name") for volume in mounts.volumes(service)]
    return [own, grants, names]


def _unkeyed(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _digest(value: object, digest: mounts.Digest = _unkeyed) -> str:
    return digest(_CANONICAL.encode(value).encode())
