# SPDX-License-Identifier: Apache-2.0
"""Offer a module's progress to the action's relay, as a line of JSON for each line to show.

The socket's name is abstract, so it leaves nothing behind and the login user can reach it whoever the module has
become. Any user can, and so a caller hears nothing until it has given the task's secret.
"""

from __future__ import annotations

import contextlib
import hmac
import json
import select
import socket
import sys
import threading
import time
from typing import Callable, Mapping, Sequence

from .readyhook.attempts.report import TargetReport
from .readyhook.waiting.narration import Narrator

_LOOK_EVERY = 0.5


def serve(
    address: Mapping[str, str] | None,
    began: float,
    ended: threading.Event,
    snapshot: Callable[[], Sequence[TargetReport]],
    on_abandoned: Callable[[], object],
) -> None:
    """Run until the module has ended. Without an address, only watch for the controller to go."""
    with contextlib.ExitStack() as stack:
        line = stack.enter_context(contextlib.closing(_Line(address))) if address else None
        pause = 0.0
        while not ended.wait(pause):
            if _is_abandoned():
                on_abandoned()
                return
            now = time.monotonic()
            if line and line.has_listener():
                line.say(now - began, snapshot())
            # With thousands of targets, this must not take the wait's time.
            pause = max(_LOOK_EVERY, 20 * (time.monotonic() - now))


class _Line:
    def __init__(self, address: Mapping[str, str]) -> None:
        self._secret = address["secret"].encode()
        self._listener: socket.socket | None = None
        self._narrator = Narrator()
        self._server = socket.socket(socket.AF_UNIX)
        self._server.setblocking(False)
        self._server.bind(f"\0{address['name']}")
        self._server.listen()

    def has_listener(self) -> bool:
        with contextlib.suppress(OSError):
            caller, _ = self._server.accept()
            with caller:
                caller.settimeout(_LOOK_EVERY / 5)
                if hmac.compare_digest(caller.recv(len(self._secret) + 1), self._secret):
                    self._hang_up()
                    self._listener, self._narrator = caller.dup(), Narrator()
        return self._listener is not None

    def say(self, elapsed: float, reports: Sequence[TargetReport]) -> None:
        try:
            for text in self._narrator.lines(elapsed, reports):
                if self._listener:
                    said = json.dumps({"elapsed": elapsed, "text": text})
                    self._listener.sendall(f"{said}\n".encode(), socket.MSG_NOSIGNAL)
        except OSError:
            self._hang_up()

    def close(self) -> None:
        self._hang_up()
        self._server.close()

    def _hang_up(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None


def _is_abandoned() -> bool:
    poller = select.poll()
    try:
        poller.register(sys.stdout.fileno(), 0)
    except (OSError, ValueError):
        return False  # Mitogen keeps the output in memory
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))
