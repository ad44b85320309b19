"""The containers that start, end or turn healthy, and the published ports that come to have a server behind them."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import time
from typing import Any, NamedTuple

from ..attempts import crashes
from ..attempts.outcome import FAILED, READY, NotYet, Outcome
from ..attempts.scope import Scope
from ..docker import engine as docker_engine
from ..docker.containers import Container
from ..docker.engine import Engine, Refused
from ..net import listeners
from . import activation, owners
from .events import Log
from .source import Source

_ACTIONS = ["create", "start", "die", "health_status", "pause", "unpause", "rename", "destroy"]
# The engine's events say which containers to look at. It forgets them quickly, so the list is read now and then too.
_LIST_EVERY = 3.0
_EVENTS_OVERLAP = 0.5
# Of those that are not running at the start, only the newest are judged.
_MOST_STOPPED = 50
# A container that comes and is removed again within this time, and does not fail, is noise.
_BRIEF = 10.0
_ASLEEP_REST = 1.0


class Seen(NamedTuple):
    container: Container
    # What `docker:NAME` says.
    outcome: Outcome
    changed: float
    # Its first process, if we can see that.
    pid: int
    # When a server came to listen behind each published port; None if that was before the start.
    served: dict[int, float | None]


class Containers(Source):
    SUBJECT = "containers"
    PACE = 0.25

    def __init__(self, log: Log, scope: Scope) -> None:
        super().__init__(log, scope)
        # By ID. They are kept while the engine is away, when `answers` is false.
        self.seen: dict[str, Seen] = {}
        self.answers = False
        # Also of containers that have gone: names by ID, and by published port.
        self.names: dict[str, str] = {}
        self.published: dict[int, str] = {}
        # Whether each name was ready at the start. If that is not known, it counts as ready.
        self.at_start: dict[str, bool] = {}
        self.unserved_at_start: set[int] = set()
        # Those of the start that have been removed.
        self.removed: list[str] = []
        self._engine: Engine | None = None
        self._path: str | None = None
        self._has_begun = False
        self._listed: dict[str, object] = {}
        self._events: dict[tuple[str, str], dict[str, Any]] = {}
        self._stale: set[str] = set()
        self._asked = self._began = time.time()
        self._next_list = self._next_try = 0.0

    def look(self, *, last: bool) -> None:
        if self.log.now() < self._next_try:
            return
        try:
            engine = self._connect()
            if engine:
                self._ask(engine, last)
            self.answers = bool(engine)
        except activation.Asleep:
            self.answers, self._next_try = False, self.log.now() + _ASLEEP_REST
        except NotYet:
            self.answers = False
            raise
        # With no engine to ask, no container was ready.
        self._has_begun = True

    def close(self) -> None:
        if self._engine:
            self._engine.__exit__()

    def _connect(self) -> Engine | None:
        if not self._engine:
            endpoint = docker_engine.locate(os.environ)
            self._path = endpoint.route().unix_socket
            self._engine = Engine(activation.Guarded(self.scope, self._path), endpoint)
        if self._path and not os.access(self._path, os.W_OK):
            with contextlib.suppress(PermissionError):
                try:
                    os.stat(self._path)
                except (FileNotFoundError, NotADirectoryError):
                    return None
            raise NotYet(f"this user may not use {self._path}", "it takes root, or a member of the group docker")
        return self._engine

    def _ask(self, engine: Engine, last: bool) -> None:
        if last or not self.answers or self.log.now() >= self._next_list:
            self._read_list(engine)
        self._read_events(engine)
        for key, seen in list(self.seen.items()):
            if seen.outcome.reason == crashes.UNPROVEN and time.time() - seen.container.started >= crashes.PROVEN_AFTER:
                self._stale.add(key)
        # Those that we know go first, so that a container ends before its replacement starts.
        for key in sorted(self._stale, key=lambda key: key not in self.seen):
            self._inspect(engine, key)
            self._stale.discard(key)
        for key, seen in list(self.seen.items()):
            if not _published(seen.container).keys() <= {port for port, since in seen.served.items() if since is None}:
                self.seen[key] = self._look_inside(seen)

    def _read_list(self, engine: Engine) -> None:
        summaries = engine.containers()
        listed = {each["Id"]: (each.get("State"), each.get("Status", "").partition("(")[2][:9]) for each in summaries}
        changed = {key for key in {*listed, *self._listed} if listed.get(key) != self._listed.get(key)}
        if not self._listed:
            changed -= set([each["Id"] for each in summaries if each.get("State") == "exited"][_MOST_STOPPED:])
        if not self._has_begun:
            self.at_start = {name.lstrip("/"): True for each in summaries for name in each.get("Names") or ()}
        self._stale |= changed
        self._listed, self._next_list = dict(listed), self.log.now() + _LIST_EVERY

    def _read_events(self, engine: Engine) -> None:
        now = time.time()
        with contextlib.suppress(Refused):
            since = min(max(self._asked - _EVENTS_OVERLAP, self._began), now)
            for event in engine.events(since, now, type=["container"], event=_ACTIONS):
                key = (event.get("Actor") or {}).get("ID", ""), event.get("Action", "").partition(":")[0]
                if key[0] and event.get("timeNano", 0) > self._events.get(key, {}).get("timeNano", 0):
                    self._events[key] = event
                    self._stale.add(key[0])
        self._asked = now

    def _inspect(self, engine: Engine, key: str) -> None:
        found, before = engine.inspect("containers", key), self.seen.get(key)
        if found is None:
            return self._note_removal(key)
        container = Container(found)
        name, outcome = container.name, container.judge(engine)
        self.names[key] = name
        self.published.update(dict.fromkeys(_published(container), name))
        pid = (found.get("State") or {}).get("Pid", 0)
        same_run = before and before.container.started == container.started and container.is_up
        seen = Seen(
            container,
            outcome,
            before.changed if before else 0.0,
            pid if pid and owners.container_of(pid) == key else 0,
            before.served if before and same_run else {},
        )
        for when, reason in self._changes(before.container if before else None, container, outcome):
            seen = seen._replace(changed=self.log.ago(time.time() - when))
            self.log.add(seen.changed, f"docker:{name}", reason)
        if not before and container.started < self._began:
            seen = seen._replace(served=dict.fromkeys(_served(seen)))
        if not self._has_begun and container.started < self._began:
            self.at_start[name] = outcome.state == READY
            self.unserved_at_start |= _published(container).keys() - seen.served.keys() if seen.pid else set()
        self.seen[key] = seen
        return None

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
            when = self._events.get((now.id, "health_status"), {}).get("timeNano", 0) / 1e9
            changes.append(
                (when if when > max(now.started, time.time() - _LIST_EVERY) else time.time(), f"is {now.health}")
            )
        return sorted(changes, key=lambda change: change[0])

    def _ending(self, container: Container, outcome: Outcome) -> str:
        if outcome.state == FAILED:
            return f"has failed: {outcome.reason}"
        if container.status == "exited":
            return "ran and exited 0" if outcome.state == READY else "has stopped"
        # The engine forgets the code when it starts a container again.
        code = self._exit_code(container.id) if container.status == "running" else str(container.exit_code)
        return f"exited with code {code}" if code else "exited"

    def _exit_code(self, key: str) -> str:
        return str(
            ((self._events.get((key, "die"), {}).get("Actor") or {}).get("Attributes") or {}).get("exitCode", "")
        )

    def _note_removal(self, key: str) -> None:
        seen, code = self.seen.pop(key, None), self._exit_code(key)
        killed = code in ("137", "143")
        for action in _ACTIONS:
            self._events.pop((key, action), None)
        if not seen:
            return
        container = seen.container
        if container.name in self.at_start and container.name not in self.removed:
            self.removed.append(container.name)
        passing = container.name not in self.at_start and time.time() - container.created < _BRIEF
        if passing and (killed or code in ("", "0")):
            self.log.forget(f"docker:{container.name}")
        else:
            ending = f"exited with code {code} and " if code and container.is_up and not killed else ""
            self.log.add(self.log.now(), f"docker:{container.name}", f"{ending}was removed")

    def _look_inside(self, seen: Seen) -> Seen:
        """Docker's forwarder has the port from the container's start, so only this tells when it begins to serve."""
        now, ports = self.log.now(), _published(seen.container)
        served = {port: seen.served.get(port, now) for port in _served(seen)}
        for port in (
            sorted(served.keys() ^ seen.served.keys()) if seen.pid and os.path.exists(f"/proc/{seen.pid}") else ()
        ):
            verb = "listens on" if port in served else "no longer listens on"
            self.log.add(now, f"docker:{seen.container.name}", f"{verb} {ports[port]}, which is published as {port}")
        return seen._replace(served=served)


def _published(container: Container) -> dict[int, int]:
    """The container's own port for each of the host's."""
    return {port.published: port.target for port in container.ports if port.protocol == "tcp"}


def _served(seen: Seen) -> set[int]:
    ports = _published(seen.container)
    inside = listeners.seen_by(str(seen.pid)) if seen.pid and ports else ()
    addresses = ((ipaddress.ip_address(each.address.replace("::ffff:", "")), each.port) for each in inside)
    reachable = {port for address, port in addresses if not address.is_loopback}
    return {port for port, own in ports.items() if own in reachable}
