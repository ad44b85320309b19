"""`docker:CONTAINER`."""

from __future__ import annotations

import os
import re
import time

from ..attempts import matching
from ..attempts.options import Options
from ..attempts.outcome import READY, NotYet, Outcome
from ..attempts.scope import Attempt
from ..docker import engine as docker_engine
from ..docker import stops
from ..docker.compose_source import COMPOSE_LABEL
from ..docker.containers import Container
from ..docker.engine import Inspector
from ..docker.logs import RunLog
from ..errors import UsageError, did_you_mean
from ..redaction import mask_url
from ..services import activation
from ..services import container as adapter
from ..services.judge import Judge
from .base import Probe

_HINT_LIFETIME = 5.0
_LOG = "the log of this run"
# Each look at a log has the engine read its whole file.
_LOG_PAUSE = 0.1


class ContainerProbe(Probe):
    """One container, by its name or ID."""

    OPTIONS = frozenset({"expect_text", "max_restarts"})
    KIND: str

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        self._name = text.partition(":")[2].lstrip("/")
        if not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_.-]*", self._name):
            raise UsageError(f"{mask_url(text)!r} must name a container, as in {self.KIND}:web")
        self._hint, self._hint_expires = "", 0.0
        self._log = RunLog()

    def look(self, attempt: Attempt, engine: Inspector) -> Outcome:
        found = engine.inspect("containers", self._name) if self._is_unambiguous(engine) else None
        if found is None:
            raise NotYet("there is no such container", self._others(engine), absent=True)
        container = Container(found)
        stops.mark(engine, [container])
        judge, state = Judge.of_target(attempt.session, self, self.options), adapter.read(container, engine)
        if not (state.is_up_so_far and self.options.expect_text) or self.options.gone:
            return judge.verdict(state)
        said = self._log.search(container, engine, lambda log: matching.examine(attempt, self.options, log, _LOG))
        state = state.with_signal(said.state == READY, matching.after(state.words, said).reason)
        return judge.verdict(state)._replace(retry_after=_LOG_PAUSE)

    def _is_unambiguous(self, engine: Inspector) -> bool:
        """The engine takes a name that it lacks for the start of an ID, and `db` begins one ID in 256."""
        return not re.fullmatch(r"[0-9a-f]{1,11}", self._name) or bool(engine.containers(name=[f"^/?{self._name}$"]))

    def _others(self, engine: Inspector) -> str:
        if not self.options.gone and time.monotonic() >= self._hint_expires:
            self._hint_expires = time.monotonic() + _HINT_LIFETIME
            services = {
                name.lstrip("/"): (summary.get("Labels") or {}).get(f"{COMPOSE_LABEL}.service")
                for summary in engine.containers()
                for name in summary.get("Names") or ()
            }
            named = sorted(name for name, service in services.items() if service == self._name)
            if named:
                self._hint = f"{self._name} is a Compose service: write {self.KIND}:{named[0]}, or compose:FILE"
            else:
                self._hint = did_you_mean(self._name, services).lstrip("; ")
        return self._hint


class DockerProbe(ContainerProbe):
    """Ready when the container is healthy, has stayed up without a health check, or is a one-shot that exited 0.

    `docker:CONTAINER` takes its name, or 12 or more digits of its ID.

    - One that has exited with an error, and that nothing will restart, fails the wait at once with its last ten log
      lines. One that is unhealthy shows its check's output.
    - `expect_text` also waits for a line in the log of its present run.
    - It is gone when a working engine has no such container. A stopped one is still there.
    - A wait never starts an engine that is stopped behind systemd's `docker.socket`.
    """

    KIND = "docker"

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        self._guard = activation.Guard(docker_engine.locate(os.environ), strict=options.gone)

    def attempt(self, attempt: Attempt) -> Outcome:
        with self._guard.engine(attempt) as engine:
            return self.look(attempt, engine)
