"""The containers that start, end or turn healthy."""

from __future__ import annotations

import os
import shutil
import time
from typing import NamedTuple

from ..attempts.outcome import FAILED, READY, NotYet, Outcome
from ..attempts.scope import Scope
from ..docker import engine as docker_engine
from ..docker.containers import Container
from ..docker.engine import Engine, Inspector
from ..docker.podman_command import PodmanCommand
from ..services import activation
from ..services import container as adapter
from ..services.state import Crash
from .engine_events import EngineEvents
from .events import Log
from .published import Published
from .source import Source

# The engine's events say which containers to look at. It forgets them quickly, so the list is read now and then too.
_LIST_EVERY = 3.0
# Of those that are not running at the start, only the newest are judged.
_MOST_STOPPED = 50
# A container that comes and is removed again within this time, and does not fail, is noise.
_BRIEF = 10.0
_ASLEEP_REST = 1.0


class SeenContainer(NamedTuple):
    container: Container
    target: str
    # What that target says, and whether it was met at the start.
    outcome: Outcome
    was_ready: bool
    changed: float
    published: Published


class Containers(Source):
    SUBJECT = "containers"
    PACE = 0.25
    KIND = "docker"

    def __init__(self, log: Log, scope: Scope) -> None:
        super().__init__(log, scope)
        # By ID. They are kept while the engine is away, when `answers` is false.
        self.seen: dict[str, SeenContainer] = {}
        self.answers = False
        # Also of containers that have gone: names by ID, and by published port.
        self.names: dict[str, str] = {}
        self.publishers: dict[int, str] = {}
        # Whether each name was ready at the start. If that is not known, it counts as ready.
        self.at_start: dict[str, bool] = {}
        self.unserved_at_start: set[int] = set()
        # Those of the start that have been removed.
        self.removed: list[str] = []
        self._engine: Engine | None = None
        self._path: str | None = None
        self._has_begun = False
        self._listed: dict[str, object] = {}
        self._stale: set[str] = set()
        self._began = time.time()
        self._events = EngineEvents(self._began)
        self._next_list = self._next_try = 0.0

    def look(self, *, last: bool) -> None:
        if self.log.now() < self._next_try:
            return
        try:
            engine = self._connect()
            if engine:
                self._ask(engine, last)
            self.answers = bool(engine)
        except docker_engine.Asleep:
            self.answers, self._next_try = False, self.log.now() + _ASLEEP_REST
        except NotYet:
            self.answers = False
            raise
        # With no engine to ask, no container was ready.
        self._has_begun = True

    def close(self) -> None:
        if self._engine:
            self._engine.__exit__()

    def _connect(self) -> Inspector | None:
        if not self._engine:
            guard = activation.Guard(docker_engine.locate(os.environ), strict=True)
            self._path, self._engine = guard.socket_path, guard.engine(self.scope)
        if self._path and not os.access(self._path, os.W_OK):
            if _is_missing(self._path):
                return None
            raise NotYet(f"this user may not use {self._path}", "it takes root, or a member of the group docker")
        return self._engine

    def _ask(self, engine: Inspector, last: bool) -> None:
        if last or not self.answers or self.log.now() >= self._next_list:
            self._read_list(engine)
        self._stale |= self._events.read(engine)
        for key, seen in list(self.seen.items()):
            if 0 < seen.outcome.ready_in <= time.monotonic() - seen.container.read_at:
                self._stale.add(key)
        # Those that we know go first, so that a container ends before its replacement starts.
        for key in sorted(self._stale, key=lambda key: key not in self.seen):
            self._inspect(engine, key)
            self._stale.discard(key)
        for seen in self.seen.values():
            seen.published.look(self.log, last=last)

    def _read_list(self, engine: Inspector) -> None:
        summaries = engine.containers()
        listed = {each["Id"]: (each.get("State"), each.get("Status", "").partition("(")[2][:9]) for each in summaries}
        changed = {key for key in {*listed, *self._listed} if listed.get(key) != self._listed.get(key)}
        if not self._listed:
            changed -= set([each["Id"] for each in summaries if each.get("State") == "exited"][_MOST_STOPPED:])
        if not self._has_begun:
            self.at_start = {name.lstrip("/"): True for each in summaries for name in each.get("Names") or ()}
        self._stale |= changed
        self._listed, self._next_list = dict(listed), self.log.now() + _LIST_EVERY

    def _inspect(self, engine: Inspector, key: str) -> None:
        found, before = engine.inspect("containers", key), self.seen.get(key)
        if found is None:
            self._note_removal(key)
            return
        container = Container(found)
        name, is_new = container.name, container.started >= self._began
        outcome = self.judge.verdict(adapter.read(container, engine)._replace(details=tuple, last_crash=Crash))
        if before and before.container.started == container.started and container.is_up:
            published = before.published
        else:
            published = Published(container, f"{self.KIND}:{name}", found, is_new=is_new)
        self.names[key] = name
        self.publishers.update(dict.fromkeys(published.ports, name))
        changed = before.changed if before else 0.0
        for when, reason in self._changes(before.container if before else None, container, outcome):
            changed = self.log.ago(time.time() - when)
            self.log.add(changed, f"{self.KIND}:{name}", reason)
        if not self._has_begun:
            self.at_start[name] = outcome.state == READY and container.created < self._began
            self.unserved_at_start |= set() if is_new else published.unserved
        was_ready = self.at_start.get(name, False)
        self.seen[key] = SeenContainer(container, f"{self.KIND}:{name}", outcome, was_ready, changed, published)

    def _changes(self, before: Container | None, now: Container, outcome: Outcome) -> list[tuple[float, str]]:
        """With their times by the engine's clock."""
        changes = []
        if now.finished > (before.finished if before else self._began):
            changes.append((now.finished, self._ending(now, outcome)))
        started = now.started > (before.started if before else self._began)
        if started:
            changes.append((now.started, "started"))
        elif before and now.error and not before.error:
            changes.append((time.time(), outcome.reason.partition(" ")[2]))
        elif before and {before.status, now.status} == {"running", "paused"}:
            changes.append((time.time(), f"is {now.status}"))
        turned = started or (before and before.health != now.health)
        if turned and now.status == "running" and now.health in ("healthy", "unhealthy"):
            when = self._events.time_of(now.id, "health_status")
            is_recent = when > max(now.started, time.time() - _LIST_EVERY)
            changes.append((when if is_recent else time.time(), f"is {now.health}"))
        return sorted(changes, key=lambda change: change[0])

    def _ending(self, container: Container, outcome: Outcome) -> str:
        if outcome.state == FAILED:
            return f"has failed: {outcome.reason}"
        if container.status == "exited":
            return "ran and exited 0" if outcome.state == READY else "has stopped"
        # The engine forgets the code when it starts a container again.
        code = self._events.exit_code(container.id) if container.status == "running" else str(container.exit_code)
        return f"exited with code {code}" if code else "exited"

    def _note_removal(self, key: str) -> None:
        seen, code = self.seen.pop(key, None), self._events.exit_code(key)
        killed = code in ("137", "143")
        self._events.forget(key)
        if not seen:
            return
        container = seen.container
        if container.name in self.at_start and container.name not in self.removed:
            self.removed.append(container.name)
        passing = container.name not in self.at_start and time.time() - container.created < _BRIEF
        if passing and (killed or code in ("", "0")):
            self.log.forget(seen.target)
        else:
            ending = f"exited with code {code} and " if code and container.is_up and not killed else ""
            self.log.add(self.log.now(), seen.target, f"{ending}was removed")


class PodmanContainers(Containers):
    """Those of this user. Each look runs a program."""

    SUBJECT = "Podman's containers"
    PACE = 0.5
    KIND = "podman"

    def __init__(self, log: Log, scope: Scope, docker: Containers) -> None:
        super().__init__(log, scope)
        # A port is the host's, whichever engine's container has it.
        self.names, self.publishers, self.unserved_at_start = docker.names, docker.publishers, docker.unserved_at_start

    def _connect(self) -> Inspector | None:
        return PodmanCommand(self.scope) if shutil.which("podman") else None


def _is_missing(path: str) -> bool:
    """What is in a folder that we may not enter may well be there."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
