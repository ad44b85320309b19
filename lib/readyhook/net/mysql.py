"""The handshake of MySQL and MariaDB, as far as it goes without a password."""

from __future__ import annotations

import socket
import struct

from ..attempts.outcome import NotYet
from .connection import Connection
from .faults import wrong_protocol

_LONG_PASSWORD, _WITH_DATABASE, _PROTOCOL_41, _TLS, _SECURE, _PLUGINS = 0x1, 0x8, 0x200, 0x800, 0x8000, 0x80000
_UTF8MB4 = 45
_OK, _ERROR, _QUIT = b"\0", b"\xff", b"\1"
_MAX_PACKET = 65536
# A few failed logins can lock a real account.
NOBODY = "readyhook"


class Refused(Exception):
    """The server sent an error."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{message} ({code})")
        self.code = code


def offers_tls(greeting: bytes) -> bool:
    """Raises NotYet."""
    # After the version come the connection's id, eight random bytes and a filler.
    abilities = greeting.partition(b"\0")[2][13:15]
    if greeting[:1] != b"\x0a" or len(abilities) < 2:
        raise wrong_protocol("MySQL's")
    return bool(int.from_bytes(abilities, "little") & _TLS)


def ask_for_tls(connection: Connection, database: str) -> None:
    _send(connection, 1, _preamble(database, tls=True))


def log_in_without_password(
    connection: Connection, user: str = NOBODY, database: str = "", *, tls: bool = False
) -> None:
    """After the greeting, log in with no password and leave. Raises Refused and NotYet.

    Even a refusal ends the handshake properly, which the server does not count against the host.
    """
    # The empty field is the password.
    fields = [user, "", *filter(None, [database]), "mysql_native_password", ""]
    _send(connection, 2 if tls else 1, _preamble(database, tls=tls) + "\0".join(fields).encode())
    for _ in range(4):
        number, packet = receive(connection)
        if packet.startswith(_OK):
            _send(connection, 0, _QUIT)
            return
        _send(connection, number + 1, b"")
    raise wrong_protocol("MySQL's")


def _preamble(database: str, *, tls: bool) -> bytes:
    abilities = _LONG_PASSWORD | _PROTOCOL_41 | _SECURE | _PLUGINS | _TLS * tls | _WITH_DATABASE * bool(database)
    return struct.pack("<IIB23x", abilities, _MAX_PACKET, _UTF8MB4)


def _send(connection: Connection, number: int, packet: bytes) -> None:
    connection.send(len(packet).to_bytes(3, "little") + bytes([number % 256]) + packet)


def receive(connection: Connection) -> tuple[int, bytes]:
    head = connection.read(4)
    return head[3], _unless_error(connection.read(_length(head)))


def peek(connection: Connection) -> bytes:
    """Return the next packet, and leave it to be read."""
    while True:
        data = connection.receive(_MAX_PACKET + 4, socket.MSG_PEEK)
        if not data:
            raise NotYet("the connection was closed before a whole reply")
        if len(data) >= 4 and len(data) - 4 >= _length(data):
            return _unless_error(data[4:])
        connection.scope.sleep(0.01)


def _length(head: bytes) -> int:
    length = int.from_bytes(head[:3], "little")
    if length > _MAX_PACKET:
        raise wrong_protocol("MySQL's")
    return length


def _unless_error(packet: bytes) -> bytes:
    if packet.startswith(_ERROR):
        # The SQL state is there only once the handshake has begun.
        message = packet[9:] if packet[3:4] == b"#" else packet[3:]
        raise Refused(int.from_bytes(packet[1:3], "little"), message.decode(errors="replace"))
    return packet
