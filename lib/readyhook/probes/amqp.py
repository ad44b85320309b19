"""`amqp://`, `amqps://` and `rabbit://`: the opening of an AMQP 0-9-1 connection."""

from __future__ import annotations

import contextlib
import struct

from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Scope
from ..errors import UsageError
from ..net import failover, parameters, urls
from ..net.connection import Connection
from ..net.faults import Closed, wrong_protocol
from . import service, several_hosts

_PROTOCOL_HEADER = b"AMQP\0\0\x09\x01"
_METHOD_FRAME, _FRAME_END, _CONNECTION_CLASS = 1, b"\xce", 10
_START, _START_OK, _TUNE, _TUNE_OK, _OPEN, _OPEN_OK, _CLOSE, _CLOSE_OK = 10, 11, 30, 31, 40, 41, 50, 51
_SUCCESS, _ACCESS_REFUSED = 200, 403


class Refused(Exception):
    """The broker closed the connection, and said why."""

    def __init__(self, arguments: bytes) -> None:
        super().__init__(arguments[3 : 3 + sum(arguments[2:3])].decode(errors="replace"))
        self.code = int.from_bytes(arguments[:2], "big")


class _Broker(service.ServiceProbe):
    PORT = 5672
    PARAMETERS = parameters.TLS | {"server_name_indication"}
    IGNORED = parameters.TUNING.union(
        ["*heartbeat*", "channel_max", "frame_max", "connection_attempts", "connection_name", "locale", "kombu_*"],
        ["rabbit_ha_queues", "rabbit_q*", "rabbit_transient_*", "rabbit_interval_max"],
        ["amqp_*", "fail_if_no_peer_cert"],
    )
    TLS_SCHEMES = ("amqps",)
    TLS_PORT = 5671

    def configure(self) -> None:
        self.configure_tls()
        self._virtual_host = self.resource or "/"
        if len(self._virtual_host.encode()) > 255:
            raise UsageError("a virtual host's name is at most 255 bytes")
        name = self.parameters.get("server_name_indication")
        self._indicated = name and urls.checked_host(name, self.label)

    @property
    def server_name(self) -> str:
        return self._indicated or super().server_name

    def attempt(self, attempt: Scope) -> Outcome:
        try:
            with self.session(attempt) as connection:
                connection.send(_PROTOCOL_HEADER)
                _expect(connection, _START)
                if not self.password:
                    return Outcome(READY, "it accepts connections, and asks for a login")
                self._open(connection)
        except Refused as error:
            if error.code == _ACCESS_REFUSED:
                return service.login_refused(str(error), self.password)
            return Outcome(WAITING, str(error), retry_after=service.LOGIN_PAUSE)
        return Outcome(READY, f"it accepts the login to the virtual host {self._virtual_host}")

    def _open(self, connection: Connection) -> None:
        connection.scope.stage = "connected, but no answer to the login"
        # Without this capability RabbitMQ refuses a login by closing without a word.
        capabilities = _long(_short(b"authentication_failure_close") + b"t\1")
        properties = _long(
            _short(b"product") + b"S" + _long(b"readyhook") + _short(b"capabilities") + b"F" + capabilities
        )
        login = f"\0{self.url.user or 'guest'}\0{self.password}".encode(errors="surrogateescape")
        _send(connection, _START_OK, properties + _short(b"PLAIN") + _long(login) + _short(b"en_US"))
        # We take its limits on channels and frames, and need no heartbeat.
        _send(connection, _TUNE_OK, _expect(connection, _TUNE)[:6] + b"\0\0")
        _send(connection, _OPEN, _short(self._virtual_host.encode()) + b"\0\0")
        _expect(connection, _OPEN_OK)
        with contextlib.suppress(NotYet, Refused), connection.step_limit(0.5):
            _send(connection, _CLOSE, struct.pack("!HBHH", _SUCCESS, 0, 0, 0))
            _expect(connection, _CLOSE_OK)


class AmqpProbe(several_hosts.SeveralHostsProbe):
    """Ready when a broker, such as RabbitMQ, begins an AMQP 0-9-1 connection.

    `amqp://[USER:PASSWORD@]HOST[:PORT][,HOST...][/VHOST]`. With TLS, `amqps://`. In `rabbit://` each host has its own
    login, as OpenStack writes it.

    - With a password, it also logs in and opens the virtual host. The default user is `guest`.
    - The parameters are `server_name_indication` and those for TLS.
    """

    HOST = _Broker
    OPTIONS = _Broker.OPTIONS

    def one_for_each_host(self, text: str, url: urls.Url, hosts: list[str]) -> list[str]:
        if url.scheme != "rabbit":
            return super().one_for_each_host(text, url, hosts)
        start, authority, rest = several_hosts.split(text)
        entries = authority.split(",")
        if len({"@" in entry for entry in entries}) > 1:
            raise UsageError("a rabbit:// URL has a login for each host or for none; in a password, write , as %2C")
        failover.check_count(entries)
        return [start + entry + rest for entry in entries]


def _short(text: bytes) -> bytes:
    return bytes([len(text)]) + text


def _long(text: bytes) -> bytes:
    return struct.pack("!I", len(text)) + text


def _send(connection: Connection, method: int, arguments: bytes) -> None:
    payload = struct.pack("!HH", _CONNECTION_CLASS, method) + arguments
    connection.send(struct.pack("!BH", _METHOD_FRAME, 0) + _long(payload) + _FRAME_END)


def _expect(connection: Connection, method: int) -> bytes:
    """Return the arguments of the next method, which must be this one. Raises Refused and NotYet."""
    head = connection.read(7)
    if head.startswith(b"AMQP"):
        raise NotYet("the broker speaks another version of AMQP than 0-9-1", "wait for its port with HOST:PORT")
    kind, channel, size = struct.unpack("!BHI", head)
    if (kind, channel) != (_METHOD_FRAME, 0):
        raise wrong_protocol("AMQP")
    frame = connection.read(size + 1)
    if frame.startswith(struct.pack("!HH", _CONNECTION_CLASS, _CLOSE)):
        with contextlib.suppress(Closed):
            _send(connection, _CLOSE_OK, b"")
        raise Refused(frame[4:-1])
    if not frame.startswith(struct.pack("!HH", _CONNECTION_CLASS, method)) or not frame.endswith(_FRAME_END):
        raise wrong_protocol("AMQP")
    return frame[4:-1]
