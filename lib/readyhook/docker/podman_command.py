"""Ask Podman about containers through its command, since its socket is seldom on."""

from __future__ import annotations

import json
from typing import Any, Mapping, Sequence

from .. import textfiles
from ..attempts.outcome import NotYet
from ..attempts.scope import Scope
from ..durations import timestamp
from ..redaction import mask
from ..running import processes
from .dialects import PodmanDialect
from .engine import Inspector, Refused

# Docker's names for the events that Podman names otherwise.
_ACTIONS = {"died": "die", "remove": "destroy"}


class PodmanCommand(Inspector):
    """It sees the containers of the user who runs it."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(PodmanDialect())
        self._scope = scope

    def inspect(self, kind: str, name: str) -> dict[str, Any] | None:
        asked = self._run(kind.rstrip("s"), "inspect", "--", name)
        if asked.returncode and b"no such container" in asked.stderr:
            return None
        return next(map(self.dialect.description, self._objects(asked)), None)

    def containers(self, **filters: list[str]) -> list[dict[str, Any]]:
        return self._objects(self._run("ps", "--all", "--format=json", *_flags(filters)))

    def events(self, since: float, until: float, **filters: list[str]) -> list[dict[str, Any]]:
        actions = filters.pop("event")
        asked = self._run("events", "--stream=false", "--format=json", f"--since={since:.9f}", *_flags(filters))
        events = map(_as_dockers, self._objects(asked._replace(stdout=b"[%s]" % b",".join(asked.stdout.splitlines()))))
        return [
            each for each in events if each["timeNano"] <= until * 1e9 and (not actions or each["Action"] in actions)
        ]

    def log(self, container_id: str, *, framed: bool, tail: int = 0, since: float = 0.0, first: int = 0) -> bytes:
        """Of a log that is longer than 16 MiB it gives the end."""
        part = [f"--tail={tail}"] if tail else ["--timestamps", f"--since={since:.9f}"]
        asked = self._run("--log-level=error", "logs", *part, container_id, merge=True)
        if asked.returncode:
            raise Refused(f"podman cannot read its log ({asked.ending})")
        return asked.stderr

    def _run(self, *words: str, merge: bool = False) -> processes.Finished:
        try:
            return processes.run(self._scope, ["podman", *words], limit=textfiles.MAX_BYTES, merge=merge)
        except processes.CannotRun as error:
            raise NotYet(str(error), "install Podman, or put it on PATH") from None

    def _objects(self, asked: processes.Finished) -> list[dict[str, Any]]:
        if asked.returncode:
            raise Refused(f"podman failed: {mask(asked.last_line) or asked.ending}")
        try:
            return list(map(dict, json.loads(asked.stdout) or ()))
        except (ValueError, TypeError, RecursionError):
            raise NotYet("cannot read what podman prints") from None


def _flags(filters: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"--filter={name}={value}" for name, values in filters.items() for value in values]


def _as_dockers(event: Mapping[str, Any]) -> dict[str, Any]:
    """Before release 5 the time is text, under another name."""
    action, code = event.get("Status", ""), event.get("ContainerExitCode", 0)
    return {
        "Action": _ACTIONS.get(action, action),
        "Actor": {"ID": event.get("ID"), "Attributes": {"exitCode": str(code)}},
        "timeNano": event.get("timeNano") or timestamp(event.get("Time")) * 1e9,
    }
