"""Describe a project's running containers during the tenth of a second in which Compose reads its files."""

from __future__ import annotations

import contextlib
import re
import threading
from typing import Any

from ..attempts.outcome import NotYet
from ..attempts.scope import Cancelled, Scope
from . import compose_project
from .compose_source import Source
from .engine import Endpoint, Engine

_AGE = re.compile(r"^Up [^(]*")


class Lookahead:
    """It looks from a thread for the length of a block. Whatever it has missed is asked for later, as ever."""

    def __init__(self, deadline: float, endpoint: Endpoint, source: Source) -> None:
        self._scope, self._endpoint, self._source = Scope(deadline), endpoint, source
        self._seen: dict[str, tuple[dict[str, Any], dict[str, Any] | None]] = {}

    def __enter__(self) -> Lookahead:
        with contextlib.suppress(RuntimeError):
            threading.Thread(target=self._look, name="readyhook", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._scope.cancel()

    def take(self, summary: dict[str, Any]) -> dict[str, Any] | None:
        """Return a container's description once, if this newer summary shows that it still holds."""
        before, description = self._seen.pop(summary["Id"], ({}, None))
        return description if _telling(before) == _telling(summary) else None

    def _look(self) -> None:
        with contextlib.suppress(NotYet, Cancelled), Engine(self._scope, self._endpoint) as engine:
            for summary in compose_project.made_from(engine, self._source):
                if summary.get("State") == "running":
                    self._seen[summary["Id"]] = summary, engine.inspect("containers", summary["Id"])


def _telling(summary: dict[str, Any]) -> list[object]:
    """A stop, a pause, a rename or a change of health shows in these.

    A start brings new endpoints. Of a container that has none, it shows only in the age.
    """
    networks, status = summary.get("NetworkSettings") or {}, summary.get("Status") or ""
    has_endpoint = any((each or {}).get("EndpointID") for each in (networks.get("Networks") or {}).values())
    return [summary.get("Names"), summary.get("State"), networks, _AGE.sub("", status) if has_endpoint else status]
