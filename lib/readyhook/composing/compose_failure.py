"""Say why one of Compose's commands has failed, and for which service. Its own error seldom names one."""

from __future__ import annotations

import re

from ..attempts.outcome import FAILED, Outcome
from ..docker import compose_program
from ..docker.compose_project import Project, Service
from ..redaction import mask
from ..running.processes import Finished

_PROGRESS = re.compile(r"(Container|Network|Volume|Image) \S+ +[A-Z]\w+$|\w+ \S+ +\.\.\.( \w+)?$")
# What a line of progress is about, and its verb.
_EVENT = re.compile(r"(?m)^ *(?:Container |Image |Service |service:)?(\S+?)(?::\d+)? +([A-Z][a-z]+)\b")
_UNDER_WAY = "Creating", "Recreate", "Starting", "Stopping", "Removing", "Pulling", "Building"
_LAST_COMPLAINTS = 4


def explained(verb: str, finished: Finished, project: Project | None) -> Outcome:
    hidden = project.unquotable_values() if project else ()
    said = [mask(line, hidden) for line in compose_program.complaints(finished) if not _PROGRESS.match(line)]
    *before, last = said or ["it gave no reason"]
    details = list(dict.fromkeys(line for line in before if not line.endswith(last)))[-_LAST_COMPLAINTS:]
    names = _at_fault(project, compose_program.progress(finished)) if project else []
    prefix = f"{' or '.join(names)}: " if names else ""
    return Outcome(FAILED, f"{prefix}Compose's `{verb}` failed: {last}", details=tuple(details))


def _at_fault(project: Project, progress: str) -> list[str]:
    """The services that it has marked with an error, or else those that it left unfinished."""
    last_verbs = {
        name: verb
        for subject, verb in sorted(_EVENT.findall(progress), key=lambda event: event[1] == "Error")
        for name, service in project.services.items()
        if _is_about(subject, project, service)
    }
    failed = [name for name, verb in last_verbs.items() if verb == "Error"]
    unfinished = [name for name, verb in last_verbs.items() if verb in _UNDER_WAY]
    # The builder of release 2 has only lines such as "#1 [web internal] load ...".
    built = [name for name in re.findall(r"(?m)^#\d+ \[(\S+) ", progress)[-1:] if name in project.services]
    return sorted(failed or unfinished or built)


def _is_about(subject: str, project: Project, service: Service) -> bool:
    """It may name the service, its image or a container. One that is being replaced has an ID before its name."""
    own = service.name, service.definition.get("container_name"), service.definition.get("image")
    made_up = rf"{re.escape(project.name)}[-_]{re.escape(service.name)}([-_]\d+)?"
    name = re.sub(r"^[0-9a-f]{12}_", "", subject)
    return name in own or bool(re.fullmatch(made_up, name))
