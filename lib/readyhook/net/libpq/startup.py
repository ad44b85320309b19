"""The start of a session, as far as it goes without a password."""

from __future__ import annotations

import contextlib
import re
import struct
from typing import TYPE_CHECKING, Iterator, NamedTuple, Sequence

from ...attempts.outcome import NotYet
from ...attempts.scope import Scope
from ..connection import Connection, connect
from ..faults import Closed, TlsFault, wrong_protocol
from .settings import Server, Settings

if TYPE_CHECKING:
    from .. import certificates

INVALID_LOGIN, NO_SUCH_DATABASE, NOT_NOW = "28", "3D000", "57P03"
_SSL_REQUEST = struct.pack("!II", 8, 80877103)
_PROTOCOL_3 = struct.pack("!HH", 3, 0)
_LOGIN_ACCEPTED = b"\0\0\0\0"
# PgBouncer gives every refusal this one code, and never translates its messages.
_POOLER_REFUSAL = "08P01"
_POOLER_LOGIN = re.compile("SSL required|no such user|authentication failed", re.IGNORECASE)


class Refused(Exception):
    """The server sent an error, before or after it had `trusted` us."""

    def __init__(self, content: bytes, *, trusted: bool) -> None:
        fields = {field[:1]: field[1:] for field in content.decode(errors="replace").split("\0")}
        self.code, said = fields.get("C", ""), fields.get("M", "it refuses connections")
        super().__init__(f"{said} ({self.code})")
        self.detail, self.trusted = fields.get("D", ""), trusted
        if self.code == _POOLER_REFUSAL and _POOLER_LOGIN.search(said):
            self.code = INVALID_LOGIN
        elif self.code == _POOLER_REFUSAL and said.lower().startswith("no such database"):
            self.code = NO_SUCH_DATABASE


class Answer(NamedTuple):
    """To one statement: its first row, or an error that the session has outlived."""

    row: Sequence[object]
    error: str = ""
    code: str = ""


class Starter:
    """Starts sessions with one server."""

    def __init__(self, settings: Settings, server: Server) -> None:
        self._settings, self.server = settings, server
        self._mode = "disable" if server.unix_socket else settings.security.mode
        self._inspector: certificates.Inspector | None = None

    def start(self, scope: Scope, database: str, statements: Sequence[str]) -> list[Answer] | None:
        """Return the answer to each statement, or None if the server wants a login.

        Raises Refused and NotYet.
        """
        first: Refused | NotYet
        with self._connect(scope) as connection:
            encrypted = self._mode not in ("disable", "allow")
            try:
                encrypted = encrypted and self._encrypt(connection)
                return self._converse(connection, database, statements)
            except (Refused, TlsFault, Closed) as error:
                final = isinstance(error, Refused) and (error.trusted or error.code == NOT_NOW)
                if final or self._mode != ("prefer" if encrypted else "allow"):
                    raise
                first = error
        # As in libpq, these two modes have a second try the other way.
        scope.requests += 2
        with self._connect(scope) as connection:
            if not encrypted and not self._encrypt(connection):
                raise first
            try:
                return self._converse(connection, database, statements)
            except Refused as error:
                # Of two refusals, that of plain text may be only for being plain.
                telling = isinstance(first, Refused) and not first.code.startswith(INVALID_LOGIN)
                raise first if encrypted and telling and not error.trusted else error from None

    def _connect(self, scope: Scope) -> contextlib.AbstractContextManager[Connection]:
        server = self.server
        path = server.unix_socket and re.sub("^@", "\0", server.unix_socket)
        return connect(scope, server.address or server.host, server.port, path)

    @contextlib.contextmanager
    def _before_tls(self, scope: Scope) -> Iterator[Connection]:
        with self._connect(scope) as connection:
            _offers_tls(connection)
            yield connection

    def _encrypt(self, connection: Connection) -> bool:
        """Return whether the server agreed to TLS. Raises NotYet."""
        security, name = self._settings.security, self.server.host
        if not _offers_tls(connection):
            if security.insists:
                raise TlsFault("the server does not offer TLS")
            return False
        from .. import certificates

        self._inspector = self._inspector or certificates.Inspector()
        with self._inspector.explaining(lambda: self._before_tls(connection.scope), name):
            connection.start_tls(security.context(), name)
        version = connection.sock.version() or ""  # type: ignore[attr-defined]
        if version < (security.least_version or ""):
            raise TlsFault(f"the server speaks {version}, and ssl_min_protocol_version is {security.least_version}")
        return True

    def _converse(self, connection: Connection, database: str, statements: Sequence[str]) -> list[Answer] | None:
        settings = self._settings
        words = ["user", settings.user, "database", database, "application_name", "readyhook"]
        words += ["options", settings.server_options] if settings.server_options else []
        _send(connection, b"", _PROTOCOL_3 + "\0".join([*words, "", ""]).encode())
        trusted = False
        while True:
            kind, content = _receive(connection, b"ERSKNZv")
            if kind == b"E":
                raise Refused(content, trusted=trusted)
            if kind == b"R" and content != _LOGIN_ACCEPTED:
                return None
            trusted = trusted or kind == b"R"
            if kind == b"Z":
                answers = [_ask(connection, each) for each in statements]
                _send(connection, b"X", b"")
                return answers


def _offers_tls(connection: Connection) -> bool:
    connection.send(_SSL_REQUEST)
    # Unbuffered: nothing that was sent in the clear may be read as if it came after the handshake.
    answer = connection.receive(1)
    if not answer:
        raise Closed("the connection was closed")
    if answer not in (b"S", b"N"):
        raise TlsFault(
            "the server sent an error instead of starting TLS" if answer == b"E" else "the reply is not PostgreSQL's"
        )
    return answer == b"S"


def _ask(connection: Connection, query: str) -> Answer:
    connection.scope.stage = "logged in, but no answer to a query"
    _send(connection, b"Q", f"{query}\0".encode())
    row: Sequence[object] = ()
    refusal = None
    while True:
        try:
            kind, content = _receive(connection, b"ESNZTDCA")
        except Closed as error:
            raise refusal or NotYet(error.outcome.reason) from None
        if kind == b"E":
            # If the session outlives it, as in a pooler's own console, it is an answer all the same.
            refusal = Refused(content, trusted=True)
        elif kind == b"D" and not row and len(content) >= 6:
            # The length of the first column follows the count of all.
            length = int.from_bytes(content[2:6], "big", signed=True)
            row = [None if length < 0 else content[6 : 6 + length].decode(errors="replace")]
        elif kind == b"Z":
            return Answer(row, str(refusal), refusal.code) if refusal else Answer(row)


def _send(connection: Connection, kind: bytes, content: bytes) -> None:
    connection.send(kind + struct.pack("!I", len(content) + 4) + content)


def _receive(connection: Connection, kinds: bytes) -> tuple[bytes, bytes]:
    kind, length = struct.unpack("!cI", connection.read(5))
    if kind not in kinds or not 4 <= length <= 65536:
        raise wrong_protocol("PostgreSQL's")
    return kind, connection.read(length - 4)
