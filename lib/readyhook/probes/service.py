"""A password comes from the URL, else from an option, else from the variable that the service's own client reads.

- In a URL it is percent-decoded. Write `/`, `?` and `#` as `%2F`, `%3F` and `%23`.
- The options are `password`, `password_env` and `password_file`. Other users can see a command's arguments, so in a
  shell prefer the last two.
- The variables are `PGPASSWORD`, `MYSQL_PWD` and `REDISCLI_AUTH`.
- A password for the whole wait goes to a web URL that names no user only if no other target can use it.
- A refused login is not repeated within a second. No password, token or header value appears in a report.

The extras `postgres`, `mysql` and `grpc` install the drivers. In Ansible, `delegate_to` a host that has the driver.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
import socket
from typing import TYPE_CHECKING, Any, Iterator
from urllib.parse import unquote

from ..attempts import options
from ..attempts.options import Options
from ..attempts.outcome import WAITING, NotYet, Outcome
from ..attempts.scope import Scope
from ..errors import UsageError
from ..net import dialing, parameters, urls
from ..net.connection import Connection, connect
from ..redaction import mask_url
from .base import Probe

if TYPE_CHECKING:
    import ssl

    from ..net import certificates

# Failed logins are logged and can lock an account, so they are not repeated at full speed.
LOGIN_PAUSE = 1.0


class ServiceProbe(Probe):
    """What the probes of databases, caches and brokers share: a URL, a password, optional TLS and a driver."""

    OPTIONS = options.TLS | options.PASSWORD | {"tls"}
    PORT: int | None = None
    PARAMETERS = frozenset({"unix_socket"})
    # Those that applications keep in their URLs and that have no say in connecting; "*" stands for anything.
    IGNORED: frozenset[str] = frozenset()
    # The variable that the service's own client takes a password from.
    PASSWORD_VARIABLE = ""
    # The schemes that ask for TLS. A hint names the first.
    TLS_SCHEMES: tuple[str, ...] = ()
    TLS_PORT: int | None = None

    @classmethod
    def tls_is_optional(cls, text: str) -> bool:
        return not (cls._has_tls_scheme(text) or ("?" in text and parameters.asks_for_tls(text)))

    @classmethod
    def _has_tls_scheme(cls, text: str) -> bool:
        return text.partition(":")[0].lower() in cls.TLS_SCHEMES

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(mask_url(text), options)
        secure = self._has_tls_scheme(text)
        self.url = urls.parse(text, (secure and self.TLS_PORT) or self.PORT, needs_host=False)
        self.parameters = parameters.read(self.url, self.PARAMETERS, self.IGNORED)
        self.url = self.url._replace(
            user=self.parameters.get("user") or self.parameters.get("username") or self.url.user
        )
        self.unix_socket = self.parameters.get("unix_socket")
        self.check_name = True
        # The database, virtual host or service that the URL's path names.
        self.resource = unquote(self.url.path[1:])
        self.password = None
        if "password" in self.OPTIONS:
            self.password = self.parameters.get("password") or urls.password(self.url, options, self.PASSWORD_VARIABLE)
        elif self.url.user or self.url.password is not None:
            raise UsageError(f"a {self.url.scheme}:// target takes no user or password")
        self.secrets.add(self.password or "")
        if re.search("[\ud800-\udfff]", f"{self.url.user}{self.resource}"):
            raise UsageError(f"the user and the path of {self.label} must be UTF-8")
        if secure:
            self.options = options.replace(tls=True)
        self.configure()
        if not (self.url.host or self.unix_socket):
            raise UsageError(f"{self.label} names no host")
        if "\0" in f"{self.url.user}{self.password}{self.resource}{''.join(self.parameters.values())}":
            raise UsageError(f"{self.label} cannot have a NUL in its user, password, path or parameters")
        if self.options.tls:
            # Raises now for a file that could never work.
            self.tls_context()

    def configure(self) -> None:
        """Take in whatever else the URL says. Raises UsageError."""

    def configure_tls(self) -> parameters.Tls:
        """For a probe that takes `parameters.TLS`. They can turn TLS on, but not off. Raises UsageError."""
        asked = parameters.tls(self.parameters)
        changes: dict[str, object] = {**asked.files, "tls": self.options.tls or bool(asked.wanted)}
        if asked.verify is False:
            changes["insecure"] = True
        self.options, self.check_name = self.options.replace(**changes), asked.check_name
        return asked

    def connect(self, scope: Scope) -> contextlib.AbstractContextManager[Connection]:
        """Connect as far as where TLS would begin. Raises NotYet."""
        return connect(scope, self.url.host, self.url.port, self.unix_socket)

    @contextlib.contextmanager
    def session(self, scope: Scope) -> Iterator[Connection]:
        """Connect, with TLS if it is asked for. Raises NotYet."""
        with self.connect(scope) as connection:
            if self.options.tls:
                with self.inspector.explaining(lambda: self.connect(scope), self.server_name):
                    connection.start_tls(self.tls_context(), self.server_name)
            try:
                yield connection
            except NotYet as error:
                # A TLS server closes on plain text, or answers it with an alert.
                if self.options.tls or not self.TLS_SCHEMES or error.outcome.hint or not self.speaks_tls(scope):
                    raise
                raise NotYet(error.outcome.reason, f"this port speaks TLS: use {self.TLS_SCHEMES[0]}://") from None

    def speaks_tls(self, scope: Scope) -> bool:
        return self.inspector.describe(lambda: self.connect(scope), self.server_name) is not None

    @property
    def server_name(self) -> str:
        return self.url.host or "localhost"

    def tls_context(self) -> ssl.SSLContext:
        from ..net import tls

        # TLS that nobody asked for is better than none, but has nothing to verify the server by.
        options = self.options if self.options.tls else Options(insecure=True)
        return tls.context_for(options, check_name=self.check_name)

    @functools.cached_property
    def inspector(self) -> certificates.Inspector:
        from ..net import certificates

        return certificates.Inspector()


def driver(label: str, package: str, *modules: str) -> Any:
    """Import the first of the modules that is installed. Raises UsageError."""
    for name in modules:
        with contextlib.suppress(ImportError):
            return importlib.import_module(name)
    raise UsageError(
        f"{label} needs the driver {package}, which this Python lacks: install it, "
        "or in Ansible use delegate_to to wait from a host that has it"
    )


def login_refused(said: str, password: str | None) -> Outcome:
    hint = "check the user and the password; the account may also not have been created yet"
    if not password:
        hint = "no password was given: put it in the URL, or use password_env or password_file"
    return Outcome(WAITING, f"the login is refused: {said}", hint, retry_after=LOGIN_PAUSE)


@contextlib.contextmanager
def interruptible(scope: Scope, descriptor: int) -> Iterator[None]:
    """Let the scope interrupt a socket that a driver owns, whatever the driver wraps it in."""
    twin = socket.socket(fileno=socket.dup(descriptor))
    with scope.holding(lambda: dialing.interrupt(twin), twin.close):
        yield
