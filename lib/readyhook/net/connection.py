"""A connection that ends with its scope, whatever the other side does."""

from __future__ import annotations

import contextlib
import io
import math
import socket
from typing import TYPE_CHECKING, Any, Iterator

from ..attempts.outcome import MAX_REPLY_BYTES, NotYet
from ..attempts.scope import Scope
from . import dialing, greetings
from .faults import Closed, Silent

if TYPE_CHECKING:
    import ssl


class Connection:
    """Its methods raise NotYet for the other side's faults, and Cancelled when the scope ends."""

    def __init__(self, scope: Scope, sock: socket.socket) -> None:
        self.scope = scope
        self.sock = sock
        self._patience = math.inf
        self._has_spoken = self._has_heard = False
        self.reader = _Reader(_Stream(self))

    def send(self, data: bytes) -> None:
        self._has_spoken = True
        with self._blocking():
            self.sock.sendall(data)

    def receive(self, limit: int = 65536, flags: int = 0) -> bytes:
        """Return what arrives next, or b"" at the end. It bypasses `reader`, so use one or the other."""
        with self._blocking():
            data = self.sock.recv(limit, flags)
        if self._has_spoken and not self._has_heard and self._is_a_greeting(data):
            self.scope.rest = greetings.REST_AFTER_A_MISTAKE
        self._has_heard = True
        return data

    @staticmethod
    def _is_a_greeting(first: bytes) -> bool:
        """Whether we have talked over the greeting of a server that counts that. Redis, too, says +OK."""
        return not first.startswith(b"+") and greetings.greeter_of(first) is not None

    def read(self, size: int) -> bytes:
        """Read exactly that many bytes."""
        if not 0 <= size <= MAX_REPLY_BYTES:
            raise NotYet("the reply is in another protocol, or larger than 1 MiB")
        data = self.reader.read(size)
        if len(data) < size:
            raise Closed("the connection was closed before a whole reply")
        return data

    def read_line(self, limit: int = 4096) -> bytes:
        line = self.reader.readline(limit)
        if len(line) < limit and not line.endswith(b"\n"):
            raise Closed("the connection was closed before a whole reply")
        return line.rstrip(b"\r\n")

    def start_tls(self, context: ssl.SSLContext, server_name: str) -> None:
        self.scope.stage = "connected, but no answer to the TLS handshake"
        self.reader = _Reader(_Stream(self))
        with self._blocking():
            self.sock = secured = context.wrap_socket(
                self.sock, server_hostname=server_name.rstrip("."), do_handshake_on_connect=False
            )
            # A cancel during the line above found no socket to interrupt.
            self.scope.remaining()
            secured.do_handshake()
        self.scope.stage = "connected, but no reply"

    @contextlib.contextmanager
    def step_limit(self, seconds: float) -> Iterator[None]:
        """Within the block, a step that takes longer than this raises Silent."""
        self._patience = seconds
        try:
            yield
        finally:
            self._patience = math.inf

    @contextlib.contextmanager
    def _blocking(self) -> Iterator[None]:
        try:
            self.sock.settimeout(min(self._patience, self.scope.remaining() + self.scope.SLACK))
            yield
        except OSError as error:
            self.scope.remaining()
            raise Silent(self.scope.stage) if isinstance(error, socket.timeout) else _explained(error) from None
        # An interrupted read looks like a clean end of the stream.
        self.scope.remaining()


def _explained(error: OSError) -> NotYet:
    if isinstance(error, ConnectionError):
        return Closed("the connection was reset")
    if type(error).__module__ == "ssl":
        from . import tls

        return tls.explained(error)
    return NotYet(f"the connection failed: {error.strerror or error}")


class _Stream(io.RawIOBase):
    def __init__(self, connection: Connection) -> None:
        self._receive = connection.receive

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._receive(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _Reader(io.BufferedReader):
    def close(self) -> None:
        """http.client closes its file after each response, but the connection may serve another."""

    def flush(self) -> None:
        """It flushes it too, perhaps when the stream beneath has been collected; Python 3.13 prints that error."""


@contextlib.contextmanager
def connect(scope: Scope, host: str, port: int, unix_socket: str | None = None) -> Iterator[Connection]:
    """Connect to the unix socket if there is one, or else to the host. Raises NotYet."""
    sock = dialing.dial_unix(scope, unix_socket) if unix_socket else dialing.dial(scope, host, port)
    connection = Connection(scope, sock)
    with scope.holding(lambda: dialing.interrupt(connection.sock), lambda: connection.sock.close()):
        scope.stage = "connected, but no reply"
        yield connection
