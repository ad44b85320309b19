"""Give a rollback's containers the anonymous volumes that the rejected release took from them.

Compose passes an anonymous volume on only from the container that it replaces. So it is given one to replace: a holder,
which has the volumes and never runs.
"""

from __future__ import annotations

import re
from typing import Iterable, Mapping, NamedTuple, Sequence

from ..attempts.outcome import NotYet
from ..docker.compose_source import COMPOSE_LABEL
from ..docker.containers import Container
from ..docker.engine import Engine

_NUMBER = f"{COMPOSE_LABEL}.container-number"


class Holder(NamedTuple):
    """One replica of a service, with the name of its anonymous volume at each path."""

    service: str
    number: str
    name: str
    image: str
    volumes: Mapping[str, str]

    def present(self, containers: Iterable[Container]) -> Container | None:
        """The container that is this replica now."""
        return next((each for each in containers if _replica(each) == (self.service, self.number)), None)

    def updated(self, containers: Iterable[Container]) -> Holder:
        """If plain Compose has since given it other volumes, those hold its data."""
        present = self.present(containers)
        now = _anonymous(present) if present else {}
        return self._replace(volumes={path: now.get(path, name) for path, name in self.volumes.items()})

    def is_needed(self, containers: Sequence[Container], replicas: int) -> bool:
        """`containers` are those of its service."""
        present = self.present(containers)
        return not self.volumes.keys() <= _anonymous(present).keys() if present else len(containers) < replicas

    def create(self, engine: Engine, project: str) -> None:
        own = {"project": project, "service": self.service, "oneoff": "False", "config-hash": "none"}
        labels = {_NUMBER: self.number, **{f"{COMPOSE_LABEL}.{key}": value for key, value in own.items()}}
        mounts = [{"Type": "volume", "Source": name, "Target": path} for path, name in self.volumes.items()]
        host = {"Mounts": mounts, "NetworkMode": "none"}
        settings = {"Image": self.image, "Cmd": ["true"], "Labels": labels, "HostConfig": host}
        if engine.request("POST", "/containers/create", data=settings, name=self.name) is None:
            raise NotYet(f"{self.service}: the engine no longer has its image, {self.image}")


def holders(containers: Iterable[Container]) -> list[Holder]:
    return [
        Holder(*_replica(each), each.name, each.image_name, _anonymous(each)) for each in containers if _anonymous(each)
    ]


def _replica(container: Container) -> tuple[str, str]:
    return container.service, container.labels.get(_NUMBER, "1")


def _anonymous(container: Container) -> dict[str, str]:
    return {path: name for path, name in container.volumes.items() if re.fullmatch(r"[0-9a-f]{64}", name)}
