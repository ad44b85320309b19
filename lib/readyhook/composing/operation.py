"""What `up` and `down` share: the deadline, the lock, the engine, Compose, and the report of a failure."""

from __future__ import annotations

import abc
import contextlib
import functools
import os
import time
from typing import Any, Callable, Iterator, Mapping, Sequence

from ..attempts import options as attempt_options
from ..attempts.outcome import FAILED, WAITING, NotYet, Outcome
from ..attempts.report import NotReady, Report, TargetReport
from ..attempts.scope import Attempt, Cancelled, Scope
from ..docker import compose_project, compose_source
from ..docker import engine as docker_engine
from ..docker.compose_program import Compose
from ..docker.compose_project import Project
from ..docker.compose_source import Source
from ..errors import UsageError
from ..probes.base import Probe
from ..redaction import mask
from ..running.processes import CannotRun
from ..waiting.loop import Loop
from ..waiting.progress import Progress
from . import compose_failure, ownership, turns
from .background import Background
from .change import REMOVED, ComposeChange, Step
from .head_start import HeadStart
from .journal import Journal
from .options import Options

# For progress: what Compose's commands do, and what the run does between them.
_DOING = {"--no-start": "making containers, and any missing images", "pull": "pulling", "build": "building"}
_DOING.update(up="starting", stop="stopping", rm="removing", down="stopping and removing containers")
_ROUTINE = "asking Compose and the engine about the project"


class OperationFailed(Exception):
    """Ends an operation from any depth with a report of this outcome."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.reason)
        self.outcome = outcome


class _Look(Probe):
    def __init__(self, label: str, look: Callable[[Attempt], Outcome]) -> None:
        super().__init__(label, attempt_options.Options())
        self._look = look

    def attempt(self, attempt: Attempt) -> Outcome:
        return self._look(attempt)


class _RemoteEngine(docker_engine.Engine):
    """Asks from a daemon thread. Nothing can interrupt a DNS look-up, and here no wait loop would abandon one."""

    def __init__(self, scope: Scope, endpoint: docker_engine.Endpoint) -> None:
        super().__init__(scope, endpoint)
        self._scope = scope

    def request(
        self, method: str, path: str, /, *, first: int = 0, data: object = None, **query: object
    ) -> bytes | None:
        ask = functools.partial(super().request, method, path, first=first, data=data, **query)
        self._scope.remaining()
        return Background(ask).result(self._scope)


class Operation(abc.ABC):
    """A single use. After a failure, too, `change` holds what has been done."""

    # Once the files have been loaded.
    compose: Compose

    def __init__(self, path: object, options: Options) -> None:
        self.named = compose_source.absolute(path), options.project_name, options.profiles, options.env_files
        self.source = Source(*self.named)
        self.subject, self.chosen = f"compose:{self.source.path}", options.services
        # Laid over those of the process, for Compose.
        self.variables: Mapping[str, str | None] = {}
        self.change = ComposeChange(self.source.path)
        self.journal = Journal(self.change, dry_run=options.dry_run)
        self.dry_run, self._timeout = options.dry_run, options.timeout
        self._began = time.monotonic()
        self._endpoint = docker_engine.locate(os.environ)
        self.secrets: set[str] = set()
        self.scope = Scope(self._began + self._timeout)
        self._held = contextlib.ExitStack()
        self._turn_of = ""
        self.announce_routine()
        self._loaded: Project | None = None
        engine = docker_engine.Engine if self._endpoint.address.startswith("unix://") else _RemoteEngine
        self.engine: docker_engine.Engine = engine(self.scope, self._endpoint)

    def run(self, head_start: HeadStart | None = None) -> ComposeChange:
        """Raises UsageError before anything is changed, and NotReady for whatever goes wrong on the machine."""
        self._head_start = head_start
        try:
            with self.reporting(), self.engine, self._held:
                self.perform()
        finally:
            self._pass_warnings_on()
        return self.change

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn whatever goes wrong on the machine into NotReady."""
        timed_out = False
        try:
            yield
            return
        except (OperationFailed, NotYet) as error:
            outcome = error.outcome
        except CannotRun as error:
            outcome = Outcome(WAITING, str(error))
        except Cancelled:
            outcome, timed_out = Outcome(WAITING, self.scope.stage), True
        elapsed = round(time.monotonic() - self._began, 3)
        report = Report([self._report(outcome, elapsed)], ready=False, timed_out=timed_out, elapsed=elapsed)
        raise NotReady(report) from None

    def extend(self) -> None:
        """Give what follows a failure as much time again."""
        self.scope.deadline = time.monotonic() + self._timeout
        # A request that was cut short has left its connection unusable.
        self.engine.__exit__()

    def announce(self, doing: str | Loop, *, after: float = 0) -> None:
        """Say what the run is busy with from now on, if it still is after so many seconds."""
        self._doing = doing, time.monotonic() + after

    def announce_routine(self) -> None:
        self.announce(_ROUTINE, after=5)

    def snapshot(self) -> list[TargetReport]:
        """What the run is busy with, masked, if that is worth a word. It is meant for another thread."""
        (doing, due), now = self._doing, time.monotonic()
        if isinstance(doing, Loop):
            return [report for report in doing.snapshot() if report.history and not report.ready]
        return [self._report(Outcome(WAITING, doing), now - self._began)] if now >= due else []

    @abc.abstractmethod
    def perform(self) -> None:
        """Do the work, and add its steps to `change`."""

    def load(self) -> Project:
        """Raises UsageError."""
        self.source = Source(*self.named)
        if self.source.missing:
            raise UsageError(self.source.missing)
        self._pass_warnings_on()
        self.compose, model = self._open_compose()
        project = Project(self.source, model, self.chosen)
        if self._turn_of not in ("", project.name):
            raise OperationFailed(Outcome(FAILED, f"its files now name another project, {project.name}"))
        self.compose.name = project.name
        self.secrets.update(project.secrets())
        self._loaded = project
        return project

    def load_in_turn(self) -> Project:
        """Only the files say whose turn to take, and by the time that it comes they may have changed."""
        project = self.load()
        return self.load() if self.take_turn(project.name) else project

    def take_turn(self, project: str) -> bool:
        """It lasts until the end of the run. Return whether it had to be waited for."""
        if self.dry_run or self._turn_of:
            return False
        self._turn_of = project
        self.announce("waiting for another process that is bringing the project up or down", after=1)
        waited = self._held.enter_context(turns.turn(self.scope, self._endpoint.address, project))
        self.announce_routine()
        return waited

    def identity(self, project: str) -> str:
        return turns.identity(self._endpoint.address, project)

    def warn(self, text: str) -> None:
        if text not in self.change.warnings:
            self.change.warnings.append(text)

    def services_of_all_profiles(self) -> list[str]:
        return self.compose.config(self.scope, *self.compose.dialect.every_profile, "config", "--services").split()

    def only_ours(self, strays: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """Of containers that the files no longer have, those that no other file can have made."""
        ours = [each for each in strays if ownership.is_all_ours(self.source, each)]
        for name in sorted(compose_project.label(each, "service") for each in strays if each not in ours):
            self.warn(f"{name} is in none of the files, but stays, since a file that has gone may have made it")
        return ours

    def operands(self, services: Sequence[str]) -> list[str]:
        return self.compose.dialect.operands(services)

    def command(self, *words: str, override: Mapping[str, Any] | None = None) -> None:
        names = ", ".join(word for word in words[1:] if not word.startswith("-"))
        self.announce(_DOING["--no-start"] if "--no-start" in words else f"{_DOING.get(words[0], words[0])} {names}")
        try:
            finished = self.compose.run(self.scope, *words, override=override)
        except Cancelled:
            likely = (
                "; it may be pulling or building an image, or stopping a container" if "--no-start" in words else ""
            )
            self.scope.stage = f"Compose's `{words[0]}` has not finished{likely}"
            raise
        self.announce_routine()
        if finished.returncode:
            raise OperationFailed(compose_failure.explained(words[0], finished, self._loaded))

    def wait(self, look: Callable[[docker_engine.Engine], Outcome]) -> None:
        """Return once a look at the engine says ready. Raises NotReady."""

        def attempt(scope: Attempt) -> Outcome:
            with docker_engine.Engine(scope, self._endpoint) as engine:
                return look(engine)

        self.scope.remaining()
        probes = [self._probe(attempt)]
        loop = Loop(probes, attempt_options.WaitOptions(timeout=self._timeout), self._began)
        self.announce(loop)
        report = loop.run()
        self.announce_routine()
        if not report.ready:
            raise NotReady(report)

    def order(self, container_id: str, verb: str) -> None:
        """Have the engine stop or unpause a container. It keeps to the container's own grace period."""
        self.engine.request("POST", f"/containers/{container_id}/{verb}")

    def remove(self, summaries: list[dict[str, Any]], reason: str) -> None:
        """Stop and remove containers that Compose would not. Their volumes stay."""
        for name in sorted({compose_project.label(summary, "service") for summary in summaries}):
            self.journal.note(Step(name, REMOVED, reason))
            for summary in [] if self.dry_run else summaries:
                if compose_project.label(summary, "service") == name:
                    self.announce(f"stopping and removing {name}")
                    self.discard(summary["Id"])
                    self.announce_routine()
            self.journal.done(name)

    def discard(self, container_id: str) -> None:
        self.order(container_id, "stop")
        self.engine.request("DELETE", f"/containers/{container_id}", force=1)

    def _open_compose(self) -> tuple[Compose, dict[str, Any]]:
        early, self._head_start = self._head_start, None
        if not (early and early.opened):
            return Compose.open(self.scope, self.source, self.chosen, self.variables)
        self.scope.stage = "Compose's `config` has not finished"
        compose, model = early.opened.result(self.scope)
        self.source = compose.source
        return compose, model

    def _pass_warnings_on(self) -> None:
        if self._loaded and self.compose.warnings:
            hidden = self.secrets | self._loaded.unquotable_values()
            for text in self.compose.warnings:
                self.warn(f"Compose: {mask(text, hidden)}")

    def _report(self, outcome: Outcome, elapsed: float) -> TargetReport:
        progress = Progress(self._probe(lambda _attempt: outcome))
        progress.attempts = 1
        progress.record(outcome, elapsed)
        return progress.report(elapsed, final=True)

    def _probe(self, look: Callable[[Attempt], Outcome]) -> Probe:
        probe = _Look(self.subject, look)
        probe.secrets = self.secrets
        return probe
