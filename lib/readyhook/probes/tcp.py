"""`HOST:PORT`, `tcp://HOST:PORT` and `unix:///PATH`."""

from __future__ import annotations

import contextlib
import math
import os
import re
import time

from ..attempts import matching, options
from ..attempts.options import Options
from ..attempts.outcome import MAX_REPLY_BYTES, READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..net import greetings, mysql, urls
from ..net.connection import Connection, connect
from ..net.faults import Closed, Silent
from ..redaction import mask_url
from .base import Probe

# A port forwarder, such as Docker's, accepts and then closes when nothing listens behind it. This is how long we
# watch for that, and how long once we have seen it happen.
_GRACE = 0.025
_GRACE_BEHIND_FORWARDER = 0.25
_MAX_SOCKET_PATH = 107
# How long a server that is known to greet gets for that, and for its answer to our goodbye.
_PATIENCE = 1.5
_MYSQL_PORT = 3306
# A server that is busy may greet too late for us to hear. After this many silent connections, one waits for it.
_SILENT_CONNECTIONS = 10


class TcpProbe(Probe):
    """Ready when the port or socket accepts a connection.

    `HOST:PORT`, `tcp://HOST:PORT`, `unix:///PATH`

    - One that accepts and at once closes without a word is not ready. A port forwarder, such as Docker's, does that
      while nothing listens behind it.
    - `expect_text` and `expect_json` test the server's greeting.
    - It has gone when the connection is refused, or the socket does not exist.
    """

    OPTIONS = options.CONTENT

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        self._grace = _GRACE
        self._silences = 0
        self._greets = False
        self._host, self._port, self._path = "", 0, None
        scheme, _, rest = text.partition(":")
        if scheme.lower() == "unix" and not rest.isdigit():
            self._path = rest[2:] if rest.startswith("//") else rest
            if not 0 < len(os.fsencode(self._path)) <= _MAX_SOCKET_PATH:
                raise UsageError(f"{text} needs a path of at most {_MAX_SOCKET_PATH} bytes, as in unix:///run/app.sock")
            return
        url = urls.parse(text if "://" in text else f"tcp://{text}")
        if url.path.strip("/") or url.query or url.user or url.password is not None:
            raise UsageError(f"{mask_url(text)} must be just a host and a port")
        self._host, self._port = url.host, url.port

    def attempt(self, attempt: Attempt) -> Outcome:
        began = time.monotonic()
        with connect(attempt, self._host, self._port, self._path) as connection:
            if self.options.expect_text or self.options.expect_json:
                return self._await_greeting(connection)
            # The close, too, has to cross the network.
            grace = self._grace + min(2 * (time.monotonic() - began), 0.5)
            if self._may_greet_late():
                grace = max(grace, min(_PATIENCE, attempt.remaining() / 2))
            attempt.stage = "connected, but too late to see it stay open"
            try:
                with contextlib.suppress(Closed), connection.step_limit(grace):
                    greeting = connection.receive()
                    if greeting:
                        self._end_politely(connection, greeting)
                        return Outcome(READY, "it accepts connections and greets")
            except Silent:
                self._silences += 1
                return Outcome(READY, "it accepts connections")
        self._grace = _GRACE_BEHIND_FORWARDER
        raise NotYet(
            "it accepts and then closes without a word",
            "a port forwarder, such as Docker's, does that while nothing listens behind it",
        )

    def _await_greeting(self, connection: Connection) -> Outcome:
        greeting, fault = b"", "connected, but no greeting"
        while len(greeting) < MAX_REPLY_BYTES:
            connection.scope.stage = fault
            # A server that has greeted waits for us, so a wrong greeting does not get the whole deadline.
            data = b""
            with contextlib.suppress(Silent), connection.step_limit(1 if greeting else math.inf):
                data = connection.receive()
            if not data:
                break
            greeting += data
            fault = matching.mismatch(connection.scope, self.options, greeting, "the greeting")
            if not fault:
                break
        self._end_politely(connection, greeting)
        return Outcome(WAITING, fault) if fault else Outcome(READY, "the greeting is as expected")

    def _may_greet_late(self) -> bool:
        is_mysql = self._port == _MYSQL_PORT and not self._silences
        return self._greets or is_mysql or self._silences == _SILENT_CONNECTIONS

    def _end_politely(self, connection: Connection, greeting: bytes) -> None:
        """Some servers block a host for abrupt ends or frequent connections."""
        greeter = greetings.greeter_of(greeting)
        if not greeter:
            return
        scope = connection.scope
        self._greets, scope.rest = True, greeter.rest
        with contextlib.suppress(NotYet, mysql.Refused), connection.step_limit(min(_PATIENCE, scope.remaining() / 2)):
            if greeter is greetings.MYSQL:
                mysql.log_in_without_password(connection)
            elif greeter.goodbye and re.search(greeter.complete, greeting):
                connection.send(greeter.goodbye)
