"""`mysql://`. The handshake is ours; a login with a password, or a query, goes through PyMySQL."""

from __future__ import annotations

import contextlib
import math
from typing import Any, Iterator

from ..attempts import queries
from ..attempts.outcome import FAILED, READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt, Scope
from ..net import mysql, parameters
from ..net.connection import Connection
from ..net.faults import TlsFault
from ..net.mysql import Refused
from . import service

_HOST_NOT_ALLOWED = 1130
_ACCESS_DENIED = {1045, 1698}
# No right to the database; an unsupported way to log in; an expired password; a locked account; TLS is required.
_LOGIN_NEEDED = {*_ACCESS_DENIED, 1044, 1251, 1862, 3118, 3955, 4151, 3159}
# MySQL 8.4 feigns an account for an unknown user, with a way to log in that may be switched off.
_LOGIN_NEEDED.add(1524)
# Wrong syntax, and a write in a read-only transaction.
_HOPELESS_QUERY = {1064, 1792}
# A TLS fault breaks off the handshake, and by default a server blocks a host after 100 of those.
_TLS_FAULT_PAUSE = 10.0


class MysqlProbe(service.ServiceProbe):
    """Ready when MySQL or MariaDB accepts connections.

    `mysql://[USER[:PASSWORD]@]HOST[:PORT][/DATABASE]`, or `mariadb://`, with any `+driver`

    - Without a password, a request to log in counts as ready. Failed logins can lock an account, so the URL's user is
      tried only over a socket, or with an empty password as in `root:@`.
    - With a password, it logs in and runs a query. That needs PyMySQL. The default user is `root`. A Galera node must
      not have `wsrep_reject_queries` set.
    - A login uses TLS where it is offered, unless the URL has `ssl-mode=DISABLED`.
    - The parameters are `user`, `password`, `unix_socket` or `socket`, and those for TLS. `read_default_file` is
      refused.
    """

    OPTIONS = service.ServiceProbe.OPTIONS | {"query"}
    PORT = 3306
    PARAMETERS = parameters.TLS | {"unix_socket", "socket", "socket_path", "user", "password"}
    IGNORED = parameters.TUNING.union(
        ["charset", "collation", "*encoding", "use_unicode", "binary_prefix", "*timezone", "loc", "parse_time"],
        ["autocommit", "sql_mode", "init_command", "local_infile", "compress", "use_compression", "client_flag"],
        ["*multi*", "*prep*", "*batch*", "interpolate_params", "max_allowed_packet", "zero_date_time_behavior"],
        ["plugin", "program_name", "server_version", "auth_plugin", "allow_native_passwords", "use_pure"],
    )
    PASSWORD_VARIABLE = "MYSQL_PWD"

    def configure(self) -> None:
        self.unix_socket = self.unix_socket or self.parameters.get("socket") or self.parameters.get("socket_path")
        self._tls_if_offered = self.configure_tls().wanted is None and not self.unix_socket
        self.pymysql: Any = (
            service.driver(self.label, "PyMySQL", "pymysql") if self.password or self.options.query else None
        )

    def attempt(self, attempt: Attempt) -> Outcome:
        try:
            return self.examine(attempt)
        except Refused as error:
            if error.code in _ACCESS_DENIED:
                return service.login_refused(str(error), self.password)
            return Outcome(WAITING, str(error), retry_after=service.LOGIN_PAUSE if error.code in _LOGIN_NEEDED else 0)
        except TlsFault as error:
            return error.outcome._replace(retry_after=_TLS_FAULT_PAUSE)

    def examine(self, attempt: Attempt) -> Outcome:
        if self.options.query:
            return self.by_query(attempt)
        if self.pymysql:
            self.query(attempt, "SELECT 1")
            return Outcome(READY, "it accepts the login and answers a query")
        try:
            self._log_in_without_password(attempt)
        except Refused as error:
            if error.code not in _LOGIN_NEEDED and (error.code != _HOST_NOT_ALLOWED or self.url.user):
                raise
            return Outcome(READY, "it accepts connections, and asks for a login", retry_after=service.LOGIN_PAUSE)
        return Outcome(READY, "it accepts connections")

    def by_query(self, attempt: Attempt) -> Outcome:
        try:
            return queries.verdict(next(iter(self.query(attempt, str(self.options.query), read_only=True)), None))
        except Refused as error:
            if error.code not in _HOPELESS_QUERY:
                raise
            return Outcome(FAILED, f"the query is refused: {error}")

    @contextlib.contextmanager
    def connect(self, scope: Scope) -> Iterator[Connection]:
        with super().connect(scope) as connection:
            self._check_greeting(mysql.receive(connection)[1])
            if self.options.tls:
                mysql.ask_for_tls(connection, self.resource)
            yield connection

    def _log_in_without_password(self, attempt: Attempt) -> None:
        # A few failed logins can lock a real account, so it is used only where it may well need no password.
        user = self.url.user if self.unix_socket or self.url.password == "" else None
        with self.session(attempt) as connection:
            mysql.log_in_without_password(connection, user or mysql.NOBODY, self.resource, tls=self.options.tls)

    def _check_greeting(self, packet: bytes) -> bool:
        """Return whether the server offers TLS. Raises NotYet."""
        offers_tls = mysql.offers_tls(packet)
        if self.options.tls and not offers_tls:
            raise TlsFault("the server does not offer TLS")
        return offers_tls

    def query(self, attempt: Attempt, statement: str, *, read_only: bool = False) -> list[Any]:
        """Log in and return the rows; of a user's query, which is `read_only`, the first. Raises Refused and NotYet."""
        with super().connect(attempt) as connection, service.interruptible(attempt, connection.sock.fileno()):
            # Older PyMySQL goes on in the clear if the server offers no TLS, so we see the greeting first.
            encrypted = self._check_greeting(mysql.peek(connection)) and (self.options.tls or self._tls_if_offered)
            attempt.stage = "connected, but no answer to the login"
            database = self.pymysql.Connection(
                host=self.server_name,
                user=self.url.user or "root",
                password=(self.password or "").encode(errors="surrogateescape"),
                database=self.resource or None,
                ssl=self.tls_context() if encrypted else None,
                ssl_disabled=not encrypted,
                autocommit=None,
                defer_connect=True,
            )
            # It cannot tell that the socket which it is handed is a local one, where passwords go unencrypted.
            database._secure = bool(self.unix_socket)
            try:
                database.connect(connection.sock)
                with contextlib.closing(database), database.cursor() as cursor:
                    attempt.stage = "logged in, but no answer to a query"
                    if read_only:
                        self._restrict(cursor, attempt.remaining())
                    cursor.execute(statement)
                    rows = list(cursor.fetchall())
                    self._check_serving(database, cursor)
                    return rows
            except self.pymysql.MySQLError as error:
                attempt.remaining()
                raise self._explained(attempt, error) from None

    def _restrict(self, cursor: Any, seconds: float) -> None:
        cursor.execute("SET SESSION TRANSACTION READ ONLY")
        cursor.execute("SET SESSION sql_select_limit = 1")
        # The server would go on with a query that we have given up on. MariaDB and MySQL each know one of these.
        for limit in f"max_statement_time = {seconds:.3f}", f"max_execution_time = {math.ceil(seconds * 1000)}":
            with contextlib.suppress(self.pymysql.MySQLError):
                cursor.execute(f"SET SESSION {limit}")

    def _check_serving(self, database: Any, cursor: Any) -> None:
        """A Galera node that rejects queries still answers those that read no table. Raises NotYet."""
        try:
            cursor.execute("SHOW GLOBAL VARIABLES LIKE 'wsrep_reject_queries'")
        except self.pymysql.MySQLError:
            # Other servers that speak this protocol may not know the statement.
            if database.open:
                return
            raise
        for *_, value in cursor.fetchall():
            if value in ("ALL", "ALL_KILL"):
                hint = "it is set for maintenance; SET GLOBAL wsrep_reject_queries=NONE ends that"
                raise NotYet(f"wsrep_reject_queries is {value}", hint)

    def _explained(self, attempt: Attempt, error: Exception) -> Exception:
        if self.options.tls and type(error.__context__).__module__ == "ssl":
            # Our own handshake meets the same fault, and can say more about it.
            with self.session(attempt):
                pass
        return Refused(*error.args) if len(error.args) == 2 else NotYet(str(error))
