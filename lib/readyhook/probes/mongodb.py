"""`mongodb://`."""

from __future__ import annotations

import struct

from ..attempts import options
from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Scope
from ..errors import UsageError
from ..net import bson, faults, parameters, urls
from ..net.connection import Connection
from . import service, several_hosts

_HEADER = struct.Struct("<iiii")
_OP_MSG = 2013
_REQUEST_ID = 1
# No flags, and a section that is one document.
_ONE_DOCUMENT = bytes(5)
_COMMAND_NOT_FOUND = 59
_NEEDS_PRIMARY = {
    "primary": True,
    **dict.fromkeys(["primaryPreferred", "secondary", "secondaryPreferred", "nearest"], False),
}
# MongoDB's names for parameters that other clients have too.
_TLS_NAMES = {
    "tlsCAFile": "ssl_ca",
    "tlsCertificateKeyFile": "ssl_cert",
    "tlsInsecure": "skip_verify",
    "tlsAllowInvalidCertificates": "skip_verify",
}


class _Server(service.ServiceProbe):
    """One host of the URL."""

    OPTIONS = service.ServiceProbe.OPTIONS - options.PASSWORD
    PORT = 27017
    PARAMETERS = service.ServiceProbe.PARAMETERS.union(
        _TLS_NAMES, ["tls", "ssl", "tlsAllowInvalidHostnames", "replicaSet", "readPreference"]
    )
    IGNORED = parameters.TUNING.union(
        ["auth*", "w", "journal", "readConcern*", "readPreferenceTags", "maxStaleness*", "appName", "*compress*"],
        ["directConnection", "heartbeat*", "localThreshold*", "server*", "uuidRepresentation", "waitQueue*"],
    )

    def configure(self) -> None:
        given = self.parameters
        self._set = given.get("replicaSet")
        self._needs_primary = parameters.choice(given, ["readPreference"], _NEEDS_PRIMARY) is not False
        any_name = parameters.choice(given, ["tlsAllowInvalidHostnames"], {"true": True, "false": False})
        self.parameters = {_TLS_NAMES.get(name, name): value for name, value in given.items()}
        self.configure_tls()
        self.check_name = self.check_name and not any_name

    def attempt(self, attempt: Scope) -> Outcome:
        try:
            with self.session(attempt) as connection:
                reply = _ask(connection, "hello")
                # Its name before version 4.4.2.
                if reply.get("code") == _COMMAND_NOT_FOUND:
                    reply = _ask(connection, "isMaster")
        except faults.Closed as error:
            if self.options.tls:
                raise
            return error.outcome._replace(hint="a server that insists on TLS does that: add ?tls=true")
        if reply.get("ok") != 1:
            return Outcome(WAITING, f"it refuses hello: {reply.get('errmsg', 'no reason is given')}")
        return self._judge(reply)

    def _judge(self, reply: dict[str, object]) -> Outcome:
        name, primary = reply.get("setName"), reply.get("primary")
        if not name and reply.get("isreplicaset"):
            hint = "run rs.initiate() on one member, or rs.add() for this one on the primary"
            return Outcome(WAITING, "it has no replica set configuration, and so no primary", hint)
        if self._set and name != self._set:
            return Outcome(
                WAITING, f"it is in {f'the replica set {name}' if name else 'no replica set'}, not {self._set}"
            )
        if reply.get("isWritablePrimary") or reply.get("ismaster"):
            role = "a router" if reply.get("msg") == "isdbgrid" else "a standalone server"
            return Outcome(READY, f"it is the primary of {name}" if name else f"it is {role}")
        if reply.get("arbiterOnly"):
            return Outcome(WAITING, f"it is an arbiter of {name}, which holds no data", "wait for another member")
        if not reply.get("secondary"):
            return Outcome(WAITING, "it is neither primary nor secondary: it is starting, syncing or recovering")
        if self._needs_primary and not primary:
            hint = (
                "an election needs a majority of the members; for reads alone, add ?readPreference=secondaryPreferred"
            )
            return Outcome(WAITING, f"it is a secondary of {name}, which has no primary", hint)
        if self._needs_primary and primary == reply.get("me"):
            return Outcome(WAITING, f"it has been elected the primary of {name}, but takes no writes yet")
        return Outcome(READY, f"it is a secondary of {name}")


class MongoProbe(several_hosts.SeveralHostsProbe):
    """Ready when one host is a standalone server, a router, a primary, or a secondary that has a primary.

    `mongodb://HOST[:PORT][,HOST...][/?replicaSet=NAME]`. For a unix socket write `mongodb://%2Frun%2Fmongodb.sock`.

    - It needs no driver and no login. A user and a password in the URL are never sent, so they are not checked.
    - With a `readPreference` other than `primary`, a secondary is ready without a primary.
    - `tls`, `tlsCAFile`, `tlsCertificateKeyFile`, `tlsInsecure`, `tlsAllowInvalidCertificates` and
      `tlsAllowInvalidHostnames` are honoured.
    - `mongodb+srv://` is refused: list the hosts.
    """

    HOST = _Server
    OPTIONS = _Server.OPTIONS

    def one_for_each_host(self, text: str, url: urls.Url, hosts: list[str]) -> list[str]:
        if url.scheme != "mongodb":
            raise UsageError("mongodb+srv:// is not looked up: list the hosts, as in mongodb://db1,db2,db3/?tls=true")
        # `hello` needs no login, so the user and the password are left out.
        places = (f"/?unix_socket={host}&" if urls.decoded(host).startswith("/") else f"{host}/?" for host in hosts)
        return [f"mongodb://{place}{url.query}".rstrip("/?&") for place in places]


def _ask(connection: Connection, command: str) -> dict[str, object]:
    body = _ONE_DOCUMENT + bson.encode({command: 1, "$db": "admin"})
    connection.send(_HEADER.pack(_HEADER.size + len(body), _REQUEST_ID, 0, _OP_MSG) + body)
    length, _, answers, operation = _HEADER.unpack(connection.read(_HEADER.size))
    if (answers, operation) != (_REQUEST_ID, _OP_MSG):
        raise faults.wrong_protocol("MongoDB's")
    try:
        return bson.scalars(connection.read(length - _HEADER.size)[len(_ONE_DOCUMENT) :])
    except ValueError:
        raise faults.wrong_protocol("MongoDB's") from None
