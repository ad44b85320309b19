"""A call that would do harm, or that cannot do what Compose would, is refused before it changes anything.

| The call would | The way out |
|---|---|
| leave out a file that the containers were made from | Name every file, or move away one that no longer counts |
| replace a container or use a volume that another folder's files made | Give each application a `name:` |
| change a container's value by a variable that is not set | Set it, or write `${NAME:-}` |
| replace a network that a running container outside the call is on | Stop that, or include its service |
| wait for `service_healthy` of a service with no health check | Add the check |
| run a `provider` service | Use `docker compose up` |
| use podman-compose, or containers that it made | Use Docker's Compose |
| on Podman, lose an anonymous volume of a container that shares a namespace | Name the volume |

`shop/docker` and `blog/docker` are both the project `docker`. If two folders are releases of one application, name the
project on purpose: with `project_name`, `name:` or `COMPOSE_PROJECT_NAME`.
"""

# This module says which containers the named files answer for. What other files have made is never undone.

from __future__ import annotations

import os
from typing import Any, Collection, Sequence

from ..docker import dialects
from ..docker.compose_project import Project, label
from ..docker.compose_source import Source, files_of, is_among
from ..docker.containers import Containers
from ..docker.engine import Engine
from ..errors import UsageError
from . import mounts


def refuse_others_containers(project: Project, summaries: Sequence[dict[str, Any]], verb: str) -> None:
    """Raise UsageError if the call would replace a container of another application, or use its volume."""
    source = project.source
    volumes = {
        project.declared("volumes", key).get("name", f"{project.name}_{key}")
        for key in project.model.get("volumes") or ()
        if not project.declared("volumes", key).get("external")
    }
    for summary in summaries:
        labels, name = summary.get("Labels") or {}, summary["Names"][0].lstrip("/")
        if dialects.is_of_podman_compose(labels):
            raise UsageError(f"podman-compose made {name}, which Compose cannot see; take the project down with that")
        # Compose names a project after the folder of its first file.
        first = next(iter(files_of(labels)), source.files[0])
        if is_among(first, source.files) or is_among(os.path.dirname(first), [source.folder]) or _has_gone(first):
            continue
        shares_a_volume = any(each.get("Name") in volumes for each in summary.get("Mounts") or ())
        if (label(summary, "service") in project.services or shares_a_volume) and not project.is_named:
            call = source.call(
                verb, [source.path] if source.is_folder else source.files, source.env_files, project.name
            )
            raise UsageError(
                f"{name} was made from {first}, whose folder also gives the project name {project.name}; if this is "
                "another application, give it a name of its own with `name:`, and only if it is another release of "
                f"that one, name the project on purpose, as in `{call}` or with project_name"
            )


def _has_gone(path: str) -> bool:
    """What is in a folder that we may not enter may well be there."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


def refuse_partial_view(
    source: Source, summaries: Sequence[dict[str, Any]], services: Collection[str], verb: str
) -> None:
    """Raise UsageError if the containers came from more files than were named, and those are still there."""
    files: list[str] = []
    env_files: list[str] = []
    for summary in summaries:
        labels = summary.get("Labels") or {}
        if not source.made(labels) and label(summary, "service") not in services:
            continue
        own = list(filter(os.path.exists, files_of(labels)))
        # As many files in another place are a new release of the same project.
        if _others(own, source.files) and (source.made(labels) or len(own) > len(source.files)):
            files += [file for file in own if file not in files]
        own = list(filter(os.path.exists, files_of(labels, "environment_file")))
        if verb == "up" and _others(own, source.variable_files) and len(own) > len(source.env_files):
            env_files += [file for file in own if file not in env_files]
    unnamed = _others(files, source.files) + _others(env_files, source.variable_files)
    if unnamed:
        call = source.call(verb, files + _others(source.files, files), env_files or source.env_files)
        raise UsageError(
            f"the project's containers were also made from {', '.join(unnamed)}; name every file, as in `{call}`, "
            "or move away one that no longer counts"
        )


def is_all_ours(source: Source, summary: dict[str, Any]) -> bool:
    files = files_of(summary.get("Labels") or {})
    return bool(files) and not _others(files, source.files)


def refuse_to_detach(engine: Engine, project: Project, found: Containers) -> None:
    """Raise UsageError if a volume would be left behind that a file which has gone may have asked for."""
    for name, containers in found.items():
        service = project.services[name]
        for container in [] if service.borrows else containers:
            files = files_of(container.labels)
            if len(files) <= len(project.source.files):
                continue
            image = engine.inspect("images", container.image_id) or {}
            kept = {each["target"]: each.get("source") for each in mounts.volumes(service)}
            for target, volume in container.volumes.items():
                if target in kept:
                    stays = project.declared("volumes", kept[target]).get("name", volume) == volume
                else:
                    stays = target in ((image.get("Config") or {}).get("Volumes") or ())
                if not stays:
                    raise UsageError(
                        f"{name} has the volume {volume} at {target}, and was also made from "
                        f"{', '.join(_others(files, project.source.files))}; give it that volume in the files that are "
                        "left, or take the project down first"
                    )


def _others(paths: Sequence[str], named: Sequence[str]) -> list[str]:
    return [path for path in paths if not is_among(path, named)]
