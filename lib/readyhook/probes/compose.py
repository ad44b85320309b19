"""`compose:FILE` and `compose:FOLDER`."""

from __future__ import annotations

import os
import time
from typing import Any

from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..docker import compose_project, compose_source
from ..docker import engine as docker_engine
from ..docker.compose_program import Compose
from ..docker.compose_project import Project, label
from ..docker.compose_source import Source
from ..errors import UsageError
from ..running.processes import CannotRun
from ..services import activation
from ..services import project as project_verdicts
from ..services.judge import Judge
from .base import Probe

# Asking Compose costs a tenth of a second. Its answer also rests on files that we do not watch, such as .env.
_MODEL_LIFETIME = 10.0


class ComposeProbe(Probe):
    """Ready when each service of a Compose project has all its replicas, and each of those is ready.

    `compose:FILE` and `compose:FOLDER` look at the services of the active profiles, of which there must be one. Each
    container is judged as for `docker:`. The project is gone when its files have no containers, even if the files
    themselves have been removed.
    """

    OPTIONS = frozenset({"max_restarts"})

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        path = text.partition(":")[2]
        if not path:
            raise UsageError("compose: must be followed by a file or a folder, as in compose:/srv/app/compose.yaml")
        self._paths = compose_source.absolute(path)
        # Raises now for what could never be a compose file.
        Source(self._paths)
        self._guard = activation.Guard(docker_engine.locate(os.environ), strict=options.gone)
        self._known: tuple[object, float, Project] | None = None

    def attempt(self, attempt: Attempt) -> Outcome:
        with self._guard.engine(attempt) as engine:
            attempt.stage = "no answer from the file system"
            source = Source(self._paths)
            if source.missing:
                if self.options.gone:
                    return _remains(compose_project.made_from(engine, source))
                raise NotYet(source.missing if source.is_folder else "there is no such file", cheap=True)
            try:
                project = self._project(attempt, source)
            except (UsageError, CannotRun) as error:
                # The file, or an env file that it names, may still be on its way.
                return Outcome(WAITING, str(error), retry_after=1)
            except NotYet as error:
                return error.outcome._replace(retry_after=1)
            if self.options.gone:
                own = [each for each in project.summaries(engine) if label(each, "service") in project.services]
                return _remains(own + compose_project.made_from(engine, source))
            if not project.services:
                return Outcome(WAITING, "it has no service", "if they all have profiles, set COMPOSE_PROFILES")
            judge = Judge.of_target(attempt.session, self, self.options)
            return project_verdicts.verdict(engine, project, project.containers(engine), judge)

    def _project(self, attempt: Attempt, source: Source) -> Project:
        version = [(status.st_ino, status.st_size, status.st_ctime_ns) for status in map(os.stat, source.files)]
        if not self._known or self._known[0] != version or time.monotonic() > self._known[1]:
            # The `docker` command asks the engine for its version, whatever it is to do.
            self._guard.clear(attempt)
            project = Project(source, Compose.open(attempt, source)[1])
            self.secrets = {*self.secrets, *project.secrets()}
            self._known = version, time.monotonic() + _MODEL_LIFETIME, project
        return self._known[2]


def _remains(summaries: list[dict[str, Any]]) -> Outcome:
    count = len({each["Id"] for each in summaries})
    if not count:
        return Outcome(WAITING, "the project has no containers", absent=True)
    # They may be left from when the file had another name for its project.
    projects = ", ".join(sorted({label(each, "project") for each in summaries}))
    return Outcome(READY, f"it has {count} container{'s' if count > 1 else ''}, in project {projects}")
