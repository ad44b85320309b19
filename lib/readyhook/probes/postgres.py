"""`postgres://`. The start of a session is ours; a login with a password goes through psycopg."""

from __future__ import annotations

import contextlib
import functools
import math
import re
from typing import Any, Sequence

from ..attempts import queries
from ..attempts.options import Options
from ..attempts.outcome import FAILED, READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt, Scope
from ..errors import UsageError
from ..net import failover
from ..net.libpq import security, startup
from ..net.libpq.settings import Server, Settings
from ..redaction import mask_url
from . import service
from .base import Probe

# What each kind of session asks, the answer that it needs, and what any other answer means.
_SESSIONS = {
    "read-write": ("SHOW transaction_read_only", "off", "its sessions are read-only"),
    "read-only": ("SHOW transaction_read_only", "on", "its sessions are not read-only"),
    "primary": ("SELECT pg_catalog.pg_is_in_recovery()::text", "false", "it is a standby, not a primary"),
    "standby": ("SELECT pg_catalog.pg_is_in_recovery()::text", "true", "it is a primary, not a standby"),
}
# No right to the database, and one that is closed to connections.
_OF_ONE_DATABASE = (startup.INVALID_LOGIN, startup.NO_SUCH_DATABASE, "42501", "55000")
# Wrong syntax, and a write in a read-only transaction.
_HOPELESS_QUERY = "42601", "25006"


class _DatabaseRefused(NotYet):
    """This database did not let us in, and another might."""


class PostgresProbe(Probe):
    """Ready when PostgreSQL accepts connections: it is not starting, recovering or full.

    `postgres://[USER[:PASSWORD]@]HOST[:PORT][,HOST...][/DATABASE]`, or `postgresql://`, with any `+driver`. For a unix
    socket write `postgres:///DATABASE?host=/run/postgresql`.

    - Without a password, a request to log in counts as ready, as with `pg_isready`. A server that trusts the user must
      also answer a query.
    - With a password, it logs in and runs a query. That needs psycopg or psycopg2.
    - A hot standby is ready. To wait for a server that takes writes, add `?target_session_attrs=primary`. Only a
      session shows that, so a server that asks for a login then needs a password.
    - PgBouncer lets a client in whether or not it has a server. If it asks for a login, give a password.
    - Of several hosts, one that is up and refuses the login or the database ends the list, as in libpq.

    A setting comes from the URL, else from the service that `service` or `PGSERVICE` names, else from its variable.

    | Setting | Variable | Default |
    |---|---|---|
    | `host`, `hostaddr` | `PGHOST`, `PGHOSTADDR` | the socket in `/var/run/postgresql` |
    | `port` | `PGPORT` | 5432 |
    | `user` | `PGUSER` | `postgres`, where libpq takes your own name |
    | `dbname` | `PGDATABASE` | the user's name, and then `postgres` |
    | `password`, `passfile` | `PGPASSWORD`, `PGPASSFILE` | `~/.pgpass`, if it is private and a driver is installed |
    | `options` | `PGOPTIONS` | |
    | `target_session_attrs` | `PGTARGETSESSIONATTRS` | `any` |
    | `sslmode` | `PGSSLMODE` | `prefer` |
    | `sslrootcert` | `PGSSLROOTCERT` | `~/.postgresql/root.crt`, and then the system's |
    | `sslcert`, `sslkey` | `PGSSLCERT`, `PGSSLKEY` | the files in `~/.postgresql` |

    - Where the URL has no `sslmode`, the option `tls` means `verify-full`. So does a TLS file in the URL, unless
      `PGSSLMODE` is `require` or more. `sslrootcert=system` means it too.
    - `insecure` cannot ask for less than `PGSSLMODE`.
    - libpq's other settings, such as `channel_binding` and `sslcrl`, hold only for a login with a password. The driver
      then reads the CA file itself, and needs the root certificate in it, in UTF-8.
    """

    OPTIONS = service.ServiceProbe.OPTIONS | {"query"}

    @classmethod
    def tls_is_optional(cls, text: str) -> bool:
        return not re.search(f"[?&]ssl(mode)?=(true|{'|'.join(security.INSISTING)})", text)

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(mask_url(text), options)
        self._settings = settings = Settings(text, options)
        self._starters = [startup.Starter(settings, server) for server in settings.servers]
        # A pooler accepts a login whether or not there is a server behind it, so there is always a query.
        self._query = _SESSIONS[settings.session][0] if settings.session else "SELECT 1"
        stored = {
            settings.stored_password(server, name) or "" for server in settings.servers for name in settings.databases
        }
        self.secrets.update(settings.secrets, stored)
        self._driver: Any = None
        if settings.password or any(stored):
            # Nobody asked for the password file, so it cannot make a driver necessary.
            with contextlib.suppress(*(() if settings.password else (UsageError,))):
                self._driver = service.driver(self.label, "psycopg", "psycopg", "psycopg2")

    def attempt(self, attempt: Attempt) -> Outcome:
        looks = [(str(each.server), functools.partial(self._examine, each)) for each in self._starters]
        return failover.first_ready(attempt, looks)

    def _examine(self, starter: startup.Starter, scope: Scope) -> Outcome:
        """Raises NotYet where libpq would go on to the next host."""
        refusals = []
        for database in self._settings.databases:
            try:
                return self._enter(scope, starter, database)
            except _DatabaseRefused as error:
                refusals.append(error.outcome)
        others = tuple(
            f"with the database postgres: {each.reason}" for each in refusals if each.reason != refusals[0].reason
        )
        return refusals[0]._replace(details=others)

    def _enter(self, scope: Scope, starter: startup.Starter, database: str) -> Outcome:
        settings = self._settings
        password = self._driver and (settings.password or settings.stored_password(starter.server, database))
        try:
            answers = starter.start(scope, database, [] if password else self._statements(scope))
        except startup.Refused as refusal:
            if refusal.trusted or not refusal.code.startswith(startup.INVALID_LOGIN):
                return self._refused(refusal, lenient=not (password or settings.session or self.options.query))
            answers = None
        if password:
            return self._log_in(scope, starter.server, database, password)
        if answers is not None:
            return self._verdict(answers, "it accepts connections")
        if self.options.query:
            raise NotYet("it asks for a login, without which the query cannot be run", "give a password")
        if settings.session:
            hint = "give a password, or leave out target_session_attrs"
            raise NotYet(f"it asks for a login, without which it does not show whether it is {settings.session}", hint)
        return Outcome(READY, "it accepts connections, and asks for a login")

    def _refused(self, refusal: startup.Refused, *, lenient: bool) -> Outcome:
        code, settings = refusal.code, self._settings
        # The names that we made up need not exist.
        if lenient and (
            (code.startswith(startup.INVALID_LOGIN) and not settings.named_user)
            or (code == startup.NO_SUCH_DATABASE and not settings.named_database)
        ):
            return Outcome(READY, "it accepts connections")
        if code == startup.NOT_NOW:
            raise NotYet(str(refusal), refusal.detail)
        if code.startswith(_OF_ONE_DATABASE):
            raise _DatabaseRefused(str(refusal), refusal.detail)
        return Outcome(WAITING, str(refusal), refusal.detail)

    def _statements(self, scope: Scope) -> list[str]:
        if not self.options.query:
            return [self._query]
        # The server would go on with a query that we have given up on.
        limit = f"SET LOCAL statement_timeout = {math.ceil(scope.remaining() * 1000)}"
        return [self._query, "BEGIN READ ONLY", limit, self.options.query, "ROLLBACK"]

    def _verdict(self, answers: Sequence[startup.Answer], reason: str) -> Outcome:
        session, first = self._settings.session, answers[0]
        answer = first.row[0] if first.row else ""
        # From a database in SQL_ASCII, psycopg gives bytes.
        text = answer.decode(errors="replace") if isinstance(answer, bytes) else str(answer)
        if session and text != _SESSIONS[session][1]:
            raise NotYet(_SESSIONS[session][2] if text else f"it does not say whether it is {session}")
        if not self.options.query:
            return Outcome(READY, reason)
        for each in answers[1:]:
            if each.error:
                # These quote the value at fault.
                said = f"it meets a value that does not fit ({each.code})" if each.code.startswith("22") else each.error
                return Outcome(FAILED if each.code in _HOPELESS_QUERY else WAITING, f"the query fails: {said}")
        return queries.verdict(answers[-2].row)

    def _log_in(self, scope: Scope, server: Server, database: str, password: str) -> Outcome:
        """Raises NotYet."""
        scope.stage = "connected, but no answer to the login"
        scope.requests += 2
        settings = self._driver_settings(scope, server)
        try:
            connection = self._driver.connect(**settings, dbname=database, password=password)
        except self._driver.Error as error:
            scope.remaining()
            # The drivers give no code for a failed login.
            said = _said(error)
            if "authentication failed" not in said:
                raise _DatabaseRefused(said, retry_after=service.LOGIN_PAUSE) from None
            # Another database would only add to the failed logins, which can lock an account.
            return service.login_refused(said, password)
        try:
            with contextlib.closing(connection), service.interruptible(scope, connection.fileno()):
                scope.stage = "logged in, but no answer to a query"
                connection.autocommit = True
                answers = [self._ask(connection, statement) for statement in self._statements(scope)]
        except self._driver.Error as error:
            scope.remaining()
            raise NotYet(_said(error), retry_after=service.LOGIN_PAUSE) from None
        return self._verdict(answers, "it accepts the login and answers a query")

    def _ask(self, connection: Any, statement: str) -> startup.Answer:
        cursor = connection.cursor()
        try:
            cursor.execute(statement)
        except self._driver.Error as error:
            code = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)
            if statement == self._query or not code:
                raise
            return startup.Answer((), f"{error.diag.message_primary} ({code})", code)
        return startup.Answer((cursor.description and cursor.fetchone()) or ())

    def _driver_settings(self, scope: Scope, server: Server) -> dict[str, object]:
        settings: dict[str, object] = {
            **self._settings.for_the_driver,
            **self._settings.security.for_the_driver(),
            "host": server.host,
            # Even if empty, or libpq would fill it in from the environment.
            "hostaddr": server.address,
            "port": server.port,
            "user": self._settings.user,
            "target_session_attrs": "any",
            "application_name": "readyhook",
            "connect_timeout": math.ceil(scope.remaining()),
        }
        return {name: value for name, value in settings.items() if value is not None}


def _said(error: Exception) -> str:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return next((line for line in lines if "FATAL:" in line), lines[0]).rpartition("FATAL:")[2].strip()
