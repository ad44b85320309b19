"""HTTP/1.1 over a connection that the deadline can interrupt. The standard library parses the replies."""

from __future__ import annotations

import base64
import contextlib
import http.client
import io
import ssl
from typing import Any, Iterable, Iterator, NamedTuple
from urllib.parse import quote

from ..attempts import parsing
from ..attempts.outcome import MAX_REPLY_BYTES, NotYet
from ..attempts.scope import Scope
from ..version import __version__
from . import certificates, socks
from .connection import Connection, connect
from .faults import Closed
from .urls import Url

SPEAKS_TLS = "this port speaks TLS: use https://"


class NotHttp(NotYet):
    """What came back was no HTTP reply."""


class Route(NamedTuple):
    """How to reach one server. It speaks TLS if there is a context."""

    url: Url
    context: ssl.SSLContext | None = None
    server_name: str | None = None
    proxy: Url | None = None
    unix_socket: str | None = None


class Response:
    def __init__(self, connection: Connection, method: str) -> None:
        self._connection = connection
        with _parsing():
            while True:
                self._raw = http.client.HTTPResponse(self, method=method)  # type: ignore[arg-type]
                self._raw.begin()
                if self._raw.status >= 200 or self._raw.status == 101:
                    break
        self.status = self._raw.status

    def makefile(self, _mode: str) -> Any:
        """The one thing that http.client asks of a socket."""
        return self._connection.reader

    @property
    def reusable(self) -> bool:
        return self._raw.isclosed() and not self._raw.will_close

    def header(self, name: str) -> str:
        return self._raw.getheader(name) or ""

    def headers(self, name: str) -> list[str]:
        return self._raw.headers.get_all(name) or []

    def read_some(self, limit: int = MAX_REPLY_BYTES) -> tuple[bytes, bool]:
        """Return the body up to the limit, and whether that is all of it. The limit holds before gzip and after."""
        with _parsing():
            body = self._raw.read(limit + 1)
        if len(body) <= limit and self._raw.length:
            raise Closed("the connection was closed in the middle of the reply")
        whole = len(body) <= limit
        body = self._unpacked(body, limit + 1, whole=whole)
        return body[:limit], whole and len(body) <= limit

    def _unpacked(self, body: bytes, limit: int, *, whole: bool) -> bytes:
        """We ask for no compression, but a store of files or a CDN may send it all the same."""
        if self.header("Content-Encoding").strip().lower() not in ("gzip", "x-gzip"):
            return body
        import gzip
        import zlib

        unpacked = bytearray()
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
                while len(unpacked) < limit and (piece := file.read1(min(65536, limit - len(unpacked)))):
                    unpacked += piece
                    self._connection.scope.remaining()
        except (EOFError, OSError, zlib.error) as error:
            if whole or not isinstance(error, EOFError):
                raise NotYet(f"HTTP {self.status}, but the body is not the gzip that its header announces") from None
        return bytes(unpacked)

    def read(self, limit: int = MAX_REPLY_BYTES) -> bytes:
        body, whole = self.read_some(limit)
        if not whole:
            raise _too_large(limit)
        return body

    def json(self, limit: int = MAX_REPLY_BYTES) -> Any:
        try:
            return parsing.load_json(self.read(limit))
        except (ValueError, RecursionError):
            raise NotYet(f"HTTP {self.status}, but the reply is not JSON") from None

    def lines(self, limit: int = MAX_REPLY_BYTES) -> Iterator[bytes]:
        """Yield the lines of a streamed body as they arrive; the limit is for each."""
        pending = b""
        while True:
            with _parsing():
                data = self._raw.read1(65536)
            if not data:
                return
            *whole, pending = (pending + data).split(b"\n")
            yield from whole
            if len(pending) > limit:
                raise _too_large(limit)

    def start_of_body(self) -> str:
        """Return the start of the body for a hint, without letting a slow one hold up the verdict."""
        with contextlib.suppress(NotYet), self._connection.step_limit(0.1), _parsing():
            return self._unpacked(self._raw.read1(2048), 2048, whole=False).decode("utf-8", "replace").strip()
        return ""

    def retry_after(self) -> float:
        """Return the seconds that the server asks us to stay away for, or 0."""
        value = self.header("Retry-After").strip()
        if value.isascii() and value.isdigit():
            return float(value)
        if not value:
            return 0.0
        import email.utils
        import time

        with contextlib.suppress(ValueError, TypeError, IndexError, OverflowError):
            return max(0.0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
        return 0.0


class Client:
    """Requests to one server, from one thread, over one connection for as long as the server keeps it open."""

    def __init__(self, scope: Scope, route: Route, inspector: certificates.Inspector | None = None) -> None:
        self._scope = scope
        self._route = route
        self._inspector = inspector or certificates.Inspector()
        self._open = contextlib.ExitStack()
        self._last: tuple[Connection, Response] | None = None

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._last = None
        self._open.close()

    def get(self, path: str, headers: Iterable[tuple[str, str]] = ()) -> Response:
        """Send a request for a path with its query, and read the head of the reply. Raises NotYet."""
        return self.send("GET", path, headers)

    def send(self, method: str, path: str, headers: Iterable[tuple[str, str]] = (), body: bytes = b"") -> Response:
        """Like `get`, for any request that does no harm if it arrives twice. The headers must give a body's length."""
        request = self._request(method, path, headers) + body
        self._scope.requests += 1
        if self._last and self._last[1].reusable:
            # The server may have closed an idle connection, which is no fault.
            with contextlib.suppress(Closed):
                return self._exchange(self._last[0], method, request)
        self.close()
        route = self._route
        name = route.server_name or route.url.host
        connection = self._open.enter_context(self._tunnel())
        if route.context:
            with self._inspector.explaining(self._tunnel, name):
                connection.start_tls(route.context, name)
        try:
            return self._exchange(connection, method, request)
        except (Closed, NotHttp) as error:
            if route.context or route.proxy or self._inspector.describe(self._tunnel, name) is None:
                raise
            raise NotYet(error.outcome.reason, SPEAKS_TLS) from None

    def _exchange(self, connection: Connection, method: str, request: bytes) -> Response:
        self._last = None
        self._scope.stage = "connected, but no whole HTTP reply"
        connection.send(request)
        response = Response(connection, method)
        self._scope.stage = f"HTTP {response.status}, but the body has not ended"
        self._last = connection, response
        return response

    def _request(self, method: str, path: str, headers: Iterable[tuple[str, str]]) -> bytes:
        url, proxy = self._route.url, self._route.proxy
        host = url.authority.rpartition(":")[0] if url.port == (443 if self._route.context else 80) else url.authority
        target = quote(
            path if path.startswith("/") else f"/{path}", safe="%/?:@!$&'()*+,;=[]~", errors="surrogateescape"
        )
        defaults = [("Host", host), ("User-Agent", f"readyhook/{__version__}"), ("Accept", "*/*")]
        if proxy and proxy.scheme == "http" and not self._route.context:
            target = f"http://{host}{target}"
            defaults += _proxy_login(proxy)
        given = list(headers)
        names = {name.lower() for name, _ in given}
        return _head(f"{method} {target}", [*(pair for pair in defaults if pair[0].lower() not in names), *given])

    @contextlib.contextmanager
    def _tunnel(self) -> Iterator[Connection]:
        """Connect as far as where TLS would begin."""
        url, proxy = self._route.url, self._route.proxy
        if proxy is None:
            with connect(self._scope, url.host, url.port, self._route.unix_socket) as connection:
                yield connection
            return
        with contextlib.ExitStack() as stack:
            try:
                connection = stack.enter_context(connect(self._scope, proxy.host, proxy.port))
            except NotYet as error:
                reason = f"cannot reach the proxy {proxy.authority}: {error.outcome.reason}"
                raise NotYet(reason, proxy_hint(self._route)) from None
            self._scope.stage = f"no reply from the proxy {proxy.authority}"
            if proxy.scheme != "http":
                try:
                    socks.open_tunnel(connection, proxy, url)
                except NotYet as error:
                    raise NotYet(f"the proxy {proxy.authority}: {error.outcome.reason}") from None
            elif self._route.context:
                connection.send(_head(f"CONNECT {url.authority}", [("Host", url.authority), *_proxy_login(proxy)]))
                status = Response(connection, "CONNECT").status
                if status // 100 != 2:
                    raise NotYet(f"the proxy {proxy.authority} answered HTTP {status}", proxy_hint(self._route))
            yield connection


def describe(status: int) -> str:
    """Name a status by its standard phrase; the server's own could say anything."""
    try:
        return f"HTTP {status} {http.HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"


def basic(user: str | None, password: str | None) -> str:
    """Return the value of an Authorization header."""
    return "Basic " + base64.b64encode(f"{user or ''}:{password or ''}".encode("utf-8", "surrogateescape")).decode()


def proxy_hint(route: Route) -> str:
    if route.proxy is None:
        return ""
    return f"the request went to the proxy {route.proxy.authority}; to go direct, add {route.url.host} to no_proxy"


def _proxy_login(proxy: Url) -> list[tuple[str, str]]:
    return [("Proxy-Authorization", basic(proxy.user, proxy.password))] if proxy.user else []


def _head(request_line: str, headers: Iterable[tuple[str, str]]) -> bytes:
    lines = [f"{request_line} HTTP/1.1", *(f"{name}: {value}" for name, value in headers), "", ""]
    if any("\r" in line or "\n" in line for line in lines):
        raise NotYet("cannot send a header or a token that holds a line break")
    return "\r\n".join(lines).encode("utf-8", "surrogateescape")


def _too_large(limit: int) -> NotYet:
    return NotYet(f"the reply is larger than the limit of {limit / 2**20:g} MiB")


@contextlib.contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except http.client.RemoteDisconnected:
        raise Closed("the connection was closed without a reply") from None
    except http.client.IncompleteRead:
        raise Closed("the connection was closed in the middle of the reply") from None
    except (http.client.HTTPException, ValueError):
        raise NotHttp("the reply is not valid HTTP") from None
