"""The configs and secrets that Compose copies into a container: inline content, and the values of variables."""

from __future__ import annotations

import contextlib
import io
from typing import Mapping

from ..attempts.scope import Scope
from ..docker.compose_program import Compose
from ..docker.compose_project import Project, unescaped
from ..docker.containers import Container
from ..docker.engine import Engine, Refused
from ..errors import UsageError
from . import mounts


def contents(scope: Scope, compose: Compose, project: Project) -> dict[str, dict[str, str]]:
    """For each service, the text of each such file by its path. `config` shows no value, so Compose is asked twice."""
    grants = {name: list(mounts.grants(project, service)) for name, service in project.services.items()}
    variables = {
        (grant.section, grant.key): grant.definition["environment"]
        for listed in grants.values()
        for grant in listed
        if grant.definition.get("environment")
    }
    values: dict[tuple[str, str], str] = {}
    if variables:
        asked = {"x-readyhook": {name: f"${{{name}:-}}" for name in variables.values()}}
        answers = unescaped(compose.model(scope, override=asked).get("x-readyhook") or {})
        values = {key: str(answers.get(name, "")) for key, name in variables.items()}
        # An included file has variables of its own, which show only here.
        with contextlib.suppress(UsageError):
            raw = compose.model(scope, "--no-interpolate")
            for section, key in variables:
                values[section, key] = (raw.get(section) or {}).get(key, {}).get("x-#value") or values[section, key]
    project.known_secrets.update(value for (section, _), value in values.items() if section == "secrets")
    return {
        name: {
            grant.target: values.get((grant.section, grant.key), grant.definition.get("content", ""))
            for grant in listed
            if grant.definition.get("environment") or grant.definition.get("content")
        }
        for name, listed in grants.items()
    }


def stale(engine: Engine, container: Container, wanted: Mapping[str, str]) -> str:
    """Return the path of one that the container has with other content, or "". One that it has removed says nothing."""
    for path, text in wanted.items():
        if read(engine, container, path) not in (None, text.encode(errors="replace")):
            return path
    return ""


def read(engine: Engine, container: Container, path: str) -> bytes | None:
    import tarfile

    with contextlib.suppress(Refused, tarfile.TarError):
        packed = engine.request("GET", f"/containers/{container.id}/archive", path=path)
        with tarfile.open(fileobj=io.BytesIO(packed or b"")) as archive:
            for file in filter(None, (archive.extractfile(member) for member in archive if member.isfile())):
                return file.read()
    return None
