"""An engine's own account of its containers, which says which to look at and what they no longer show."""

from __future__ import annotations

import contextlib
import time
from typing import Any

from ..docker.engine import Inspector, Refused

_ACTIONS = ["create", "start", "die", "health_status", "pause", "unpause", "rename", "destroy"]
# An event is logged a moment after the time that it bears.
_OVERLAP = 0.5


class EngineEvents:
    def __init__(self, began: float) -> None:
        self._began = self._asked = began
        # The last of each action, by the container's ID.
        self._last: dict[str, dict[str, dict[str, Any]]] = {}

    def read(self, engine: Inspector) -> set[str]:
        """Return the IDs of which there is news. Raises NotYet."""
        now, news = time.time(), set()
        with contextlib.suppress(Refused):
            since = min(max(self._asked - _OVERLAP, self._began), now)
            for event in engine.events(since, now, type=["container"], event=_ACTIONS):
                key, action = (event.get("Actor") or {}).get("ID"), event.get("Action", "").partition(":")[0]
                if key and event.get("timeNano", 0) > self._event(key, action).get("timeNano", 0):
                    self._last.setdefault(key, {})[action] = event
                    news.add(key)
        self._asked = now
        return news

    def time_of(self, key: str, action: str) -> float:
        """0 if it is not known."""
        return float(self._event(key, action).get("timeNano", 0) / 1e9)

    def exit_code(self, key: str) -> str:
        """That of its last run to end, or ""."""
        attributes = (self._event(key, "die").get("Actor") or {}).get("Attributes") or {}
        return str(attributes.get("exitCode", ""))

    def forget(self, key: str) -> None:
        self._last.pop(key, None)

    def _event(self, key: str, action: str) -> dict[str, Any]:
        return self._last.get(key, {}).get(action, {})
