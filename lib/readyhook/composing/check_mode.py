"""Say what would come of the files that earlier tasks, in Ansible's check mode, have only said they change."""

from __future__ import annotations

import contextlib
import json
import os
import re
from typing import Any, Iterator, NamedTuple, Sequence

from ..attempts.scope import Scope
from ..docker.compose_program import Compose
from ..docker.compose_project import Project
from ..docker.compose_source import is_among
from ..errors import UsageError
from . import mounts
from .change import CREATED, RECREATED, Step
from .planning import Plan


class PendingFile(NamedTuple):
    path: str
    # The variables or the services that would change, if that is known.
    keys: Sequence[str]


def steps(scope: Scope, compose: Compose, plan: Plan, pending: Sequence[PendingFile]) -> Iterator[Step]:
    project = plan.project
    raw: dict[str, Any] = {}
    # This form still has each `env_file` and `${NAME}`.
    with contextlib.suppress(UsageError):
        raw = compose.model(scope, "--no-interpolate") if pending else {}
    written = raw.get("services") or {}
    for file in pending:
        reason = f"{file.path} would have changed"
        for name in project.services:
            is_in_a_folder = any(folder.counts(file.path) for folder in plan.stamps[name].folders)
            if is_in_a_folder or _depends_on(project, name, written.get(name), file):
                yield Step(name, RECREATED, reason)
        if is_among(file.path, project.source.files):
            yield from (Step(name, CREATED, reason) for name in file.keys if name not in {*written, *project.services})


def _depends_on(project: Project, name: str, written: dict[str, Any] | None, file: PendingFile) -> bool:
    service, source = project.services[name], project.source
    if is_among(file.path, source.files):
        return name in file.keys or not file.keys
    listed = (written or {}).get("env_file") or ()
    env_files = [
        each["path"] if isinstance(each, dict) else each for each in ([listed] if isinstance(listed, str) else listed)
    ]
    paths = [*(each.path for each in mounts.watched(project, service)), *env_files]
    if is_among(file.path, [os.path.join(source.folder, path) for path in paths]):
        return True
    if not is_among(file.path, source.variable_files):
        return False
    used = set(re.findall(r"\$\{?(\w+)", json.dumps(written, default=str).replace("$$", "")))
    used.update(grant.definition.get("environment", "") for grant in mounts.grants(project, service))
    # A variable that is listed without a value takes it from there too.
    environment = (written or {}).get("environment") or {}
    used.update(key for key in environment if not isinstance(environment, dict) or environment[key] is None)
    return written is None or not file.keys or not used.isdisjoint(file.keys)
