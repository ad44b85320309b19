"""Find the containers that are being stopped. Docker goes on with a stop whose caller has gone, and until its end
calls the container running."""

from __future__ import annotations

import contextlib
import signal
import time
from typing import Iterable

from .containers import Container
from .engine import Inspector, Refused


def mark(engine: Inspector, containers: Iterable[Container]) -> None:
    """Give the status "stopping" to each that has been sent its stop signal within its grace period."""
    running = {each.id: each for each in containers if each.status == "running"}
    # Another machine's clock may be behind ours, and its engine would wait for our present.
    if not (running and engine.is_local and engine.dialect.remembered_events):
        return
    now, kills = time.time(), []
    with contextlib.suppress(Refused):
        kills = engine.events(now - max(each.grace_period for each in running.values()) - 1, now, event=["kill"])
    for event in kills:
        actor, sent = event.get("Actor") or {}, event.get("timeNano", 0) / 1e9
        container = running.get(actor.get("ID", ""))
        if container and sent > max(container.started, now - container.grace_period - 1):
            name = f"SIG{container.stop_signal.upper()}".replace("SIGSIG", "SIG")
            stops = container.stop_signal, str(int(getattr(signal, name, 0))), "9"
            if (actor.get("Attributes") or {}).get("signal") in stops:
                container.status = "stopping"


def may_be_forgotten(engine: Inspector, since: float) -> bool:
    """Whether a stop that began after that time may have been pushed out of the engine's events."""
    limit = engine.dialect.remembered_events
    return limit is not None and (not engine.is_local or len(engine.events(since, time.time())) >= limit)
