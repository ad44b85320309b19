"""`redis://` and `rediss://`, and the same for Valkey."""

from __future__ import annotations

import contextlib
import re

from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..net import parameters
from ..net.connection import Connection
from ..net.faults import Closed, wrong_protocol
from . import service

_LOGIN_ERRORS = ("-WRONGPASS", "-ERR invalid password", "-ERR AUTH", "-ERR Client sent AUTH")
_UNAVAILABLE = ("-LOADING", "-MASTERDOWN", "-CLUSTERDOWN", "-BUSY")
# Each is refused while the data loads, and an account that is kept from PING and INFO may have one of them.
_READS = (("EXISTS", "readyhook:absent"), ("GET", "readyhook:absent"), ("DBSIZE",))
_LONE_WORD = 'a lone word before the "@" is tried as the password; for a user, write USER:PASSWORD@'


class RedisProbe(service.ServiceProbe):
    """Ready when Redis or Valkey has loaded its data.

    `redis://[USER:PASSWORD@]HOST[:PORT][/NUMBER]`, or `valkey://`. With TLS, `rediss://` or `valkeys://`.

    - A replica must have synced once, and a cluster's state must be `ok`. Only an account that may use `INFO` can see
      these.
    - Without a password, a request to log in counts as ready. Only a login shows whether the data has loaded.
    - An account that may not use `INFO` tries `EXISTS`, `GET` or `DBSIZE`. One that may use none of these, nor `PING`,
      is ready once it has logged in.
    - In `redis://WORD@HOST` the word is tried as the password, and then as a user who needs none.
    - The parameters are `db`, `username`, `password`, `unix_socket`, and those for TLS.
    """

    PORT = 6379
    PARAMETERS = parameters.TLS | {"unix_socket", "db", "database", "username", "password"}
    IGNORED = parameters.TUNING.union(
        ["health_check_interval", "decode_responses", "encoding*", "protocol", "family", "lib_name", "lib_version"],
        ["*prefix", "max_active_conns", "client_class"],
    )
    PASSWORD_VARIABLE = "REDISCLI_AUTH"
    TLS_SCHEMES = ("rediss", "valkeys")

    def configure(self) -> None:
        self.configure_tls()
        self.resource = self.parameters.get("db") or self.parameters.get("database") or self.resource
        if not re.fullmatch("[0-9]*", self.resource):
            raise UsageError(f"the path or db of {self.label} must be a database's number")
        user = self.url.user
        # The arguments of AUTH, to be tried in turn.
        self._logins: list[list[str]] = []
        if self.password:
            # Before Redis 6 there were no users, and AUTH took only a password.
            self._logins = [[self.password] if user in (None, "default") else [str(user), self.password]]
        elif user and user != "default":
            # To redis-cli a lone word before the "@" is the password; to other clients, a user who needs none.
            self._logins = [[user], [user, ""]]
            self.secrets.add(user)
            self.label = re.sub("://[^/?#]*@", "://***@", self.label, count=1)

    def attempt(self, attempt: Attempt) -> Outcome:
        with self.session(attempt) as connection:
            refusal = self._log_in(connection)
            if refusal and self.password:
                return refusal
            reply = _ask(connection, "PING")
            if reply.startswith("-NOAUTH") and not self.password:
                hint = "only a login can show whether it has finished loading its data"
                return refusal or Outcome(READY, "it accepts connections, and asks for a login", hint)
            if reply != "+PONG" and not reply.startswith("-NOPERM"):
                return Outcome(WAITING, reply[1:])
            fault = self._fault(connection)
        if fault:
            return Outcome(WAITING, fault)
        return Outcome(READY, "it answers PING" if reply == "+PONG" else "it accepts the login")

    def _log_in(self, connection: Connection) -> Outcome | None:
        """Return the refusal, if there is one."""
        replies = []
        for login in self._logins:
            replies.append(_ask(connection, "AUTH", *login))
            if replies[-1] == "+OK":
                return None
        if replies and replies[0].startswith(_LOGIN_ERRORS):
            refusal = service.login_refused(replies[0][1:], self.password)
            return refusal if self.password else refusal._replace(hint=_LONE_WORD)
        return Outcome(WAITING, replies[0][1:]) if replies else None

    def _fault(self, connection: Connection) -> str:
        """Look for what PING does not show."""
        try:
            info = _fields(_ask(connection, "INFO"))
        except Closed:
            # That is how twemproxy refuses a command.
            return ""
        refusal = "" if info else _refusal_to_read(connection)
        if refusal:
            return refusal
        if info.get("loading") == "1":
            return "it is loading its data"
        # For "never", older releases count the seconds since 1970.
        if re.fullmatch("-1|[0-9]{10,}", info.get("master_link_down_since_seconds", "")):
            return "it is a replica, and has not yet synced with its master"
        if info.get("cluster_enabled") == "1":
            state = _fields(_ask(connection, "CLUSTER", "INFO")).get("cluster_state", "ok")
            return "" if state == "ok" else f"the cluster's state is {state}"
        if self.resource.strip("0"):
            reply = _ask(connection, "SELECT", self.resource)
            return "" if reply == "+OK" else reply[1:]
        return ""


def _refusal_to_read(connection: Connection) -> str:
    with contextlib.suppress(Closed):
        for words in _READS:
            reply = _ask(connection, *words)
            if not reply.startswith(("-NOPERM", "-ERR")):
                return reply[1:] if reply.startswith(_UNAVAILABLE) else ""
    return ""


def _ask(connection: Connection, *words: str) -> str:
    """Return a status, a number or an error with its sign, or a bulk string after a "$"."""
    encoded = [word.encode(errors="surrogateescape") for word in words]
    connection.send(b"*%d\r\n" % len(encoded) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in encoded))
    line = connection.read_line()
    if re.fullmatch(rb"\$[0-9]{1,9}", line):
        line = b"$" + connection.read(int(line[1:]) + 2)
    elif not line.startswith((b"+", b"-")) and not re.fullmatch(rb":[0-9]+|\$-1", line):
        raise wrong_protocol("Redis's")
    return line.decode(errors="replace")


def _fields(reply: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+):(.*?)\r$", reply[1:], re.MULTILINE))
