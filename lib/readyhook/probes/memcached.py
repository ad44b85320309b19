"""`memcached://`."""

from __future__ import annotations

import contextlib
import struct

from ..attempts import options
from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..net.faults import Closed, wrong_protocol
from . import service

_BINARY_VERSION_REQUEST = struct.pack("!BB22x", 0x80, 0x0B)
# As long as a binary header, or a server that speaks only that protocol would wait for more.
_TEXT_VERSION_REQUEST = b"version".ljust(22) + b"\r\n"
_BINARY_VERSION_REPLY = b"\x81\x0b"


class MemcachedProbe(service.ServiceProbe):
    """Ready when memcached answers `version`, or asks for a login.

    `memcached://HOST[:PORT]`, `memcached://?unix_socket=PATH`. With TLS, `memcacheds://`.
    """

    OPTIONS = service.ServiceProbe.OPTIONS - options.PASSWORD
    PORT = 11211
    TLS_SCHEMES = ("memcacheds",)

    def configure(self) -> None:
        if self.resource:
            raise UsageError(f"{self.label} must be just a host and a port")

    def attempt(self, attempt: Attempt) -> Outcome:
        # With SASL on, it speaks only the binary protocol and closes on text.
        with contextlib.suppress(Closed):
            return self._in_text(attempt)
        attempt.requests += 2
        with self.session(attempt) as connection:
            connection.send(_BINARY_VERSION_REQUEST)
            if connection.read(2) != _BINARY_VERSION_REPLY:
                raise wrong_protocol("memcached's")
        return Outcome(READY, "it answers in the binary protocol")

    def _in_text(self, attempt: Attempt) -> Outcome:
        with self.session(attempt) as connection:
            connection.send(_TEXT_VERSION_REQUEST)
            reply = connection.read_line().decode(errors="replace")
            if reply.startswith("VERSION "):
                return Outcome(READY, f"it answers, as version {reply[8:]}")
            if reply.startswith(("CLIENT_ERROR unauthenticated", "CLIENT_ERROR authentication")):
                return Outcome(READY, "it accepts connections, and asks for a login")
            if reply.startswith(("ERROR", "SERVER_ERROR", "CLIENT_ERROR")):
                return Outcome(WAITING, reply)
            raise wrong_protocol("memcached's")
