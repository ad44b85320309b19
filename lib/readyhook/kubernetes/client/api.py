"""Read from the Kubernetes API over a few connections that stay open for the whole wait."""

from __future__ import annotations

import contextlib
import json
import threading
import time
from typing import Iterator, Mapping
from urllib.parse import urlencode

from ...attempts.outcome import NotYet
from ...attempts.scope import Session
from ...formats.documents import Data, at, number_at, text_at
from ...net import certificates, http_client
from ...net.server_clock import ServerClock
from .background import BackgroundScope
from .login import Login

_MAX_REPLY = 128 * 2**20
_MAX_EVENT = 16 * 2**20
_AT_ONCE = 3
# A request that takes longer may be hanging, and no longer keeps others waiting.
_LONGEST_TURN = 2.0


class Refusal(NotYet):
    """The API server answered, but not with what was asked for."""

    def __init__(self, status: int, body: object, hint: str = "", retry_after: float = 0.0) -> None:
        self.status = status
        self.body = body
        message, reason = text_at(body, "message"), f"the API server answered {http_client.describe(status)}"
        if message and not reason.endswith(message):
            reason += f": {message}"
        delay = retry_after or number_at(body, "details.retryAfterSeconds") or status in (403, 429)
        super().__init__(reason, hint, retry_after=float(delay))


@contextlib.contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    """Leave the block if the server refuses with one of these."""
    try:
        yield
    except Refusal as refusal:
        if refusal.status not in statuses:
            raise


class _Connection(BackgroundScope):
    """A connection that is lent to one request at a time, and takes on that request's time limit and stage."""

    def __init__(self, session: Session, route: http_client.Route, inspector: certificates.Inspector) -> None:
        self.route = route
        self.borrower = BackgroundScope(session)
        super().__init__(session)
        self.client = http_client.Client(self, route, inspector)

    def remaining(self) -> float:
        return self.borrower.remaining()

    @property
    def stage(self) -> str:
        return self.borrower.stage

    @stage.setter
    def stage(self, stage: str) -> None:
        self.borrower.stage = f"the API server {self.route.url!r}: {stage}"


class Api:
    """Its methods raise Refusal or another NotYet, whose outcome never claims that anything is absent."""

    def __init__(self, session: Session, login: Login) -> None:
        self.session = session
        self.login = login
        self.clock = ServerClock()
        self._inspector = certificates.Inspector()
        self._turns = threading.Condition()
        self._turns_began: list[float] = []
        self._lending = threading.Lock()
        self._idle: list[_Connection] = []
        session.on_cancel(self._close_idle)

    def get(
        self, background: BackgroundScope, path: str, query: Mapping[str, object] | None = None, accept: str = ""
    ) -> Data:
        background.stage = "no answer from the API server"
        with self._turn(background), self._reply(background, path, query or {}, accept) as response:
            return _decoded(response.read(_MAX_REPLY))

    def read(self, background: BackgroundScope, path: str, query: Mapping[str, object]) -> bytes:
        """A body that is not JSON."""
        with self._turn(background), self._reply(background, path, query, "*/*,") as response:
            return response.read(_MAX_EVENT)

    def require_ready_server(self, background: BackgroundScope) -> bool:
        """Return True or raise. A server that will not say is taken to be ready."""
        try:
            with ignoring(403, 404), self._reply(background, "/readyz", {}, "*/*,") as response:
                response.read()
        except Refusal as refusal:
            raise NotYet(f"the API server is not ready: /readyz answered {refusal.status}") from None
        return True

    @contextlib.contextmanager
    def stream(
        self, background: BackgroundScope, path: str, query: Mapping[str, object], accept: str
    ) -> Iterator[Iterator[Data]]:
        """Enter the block once the server has agreed to a watch."""
        with self._reply(background, path, query, accept) as response:
            yield (_decoded(line) for line in response.lines(_MAX_EVENT) if line.strip())

    @contextlib.contextmanager
    def _turn(self, background: BackgroundScope) -> Iterator[None]:
        with self._turns:
            while sum(time.monotonic() - each < _LONGEST_TURN for each in self._turns_began) >= _AT_ONCE:
                self._turns.wait(min(background.remaining(), 0.25))
            began = time.monotonic()
            self._turns_began.append(began)
        try:
            yield
        finally:
            with self._turns:
                self._turns_began.remove(began)
                self._turns.notify()

    @contextlib.contextmanager
    def _reply(
        self, background: BackgroundScope, path: str, query: Mapping[str, object], accept: str
    ) -> Iterator[http_client.Response]:
        settings = self.login.request_settings(background, self.session)
        parameters = urlencode({name: value for name, value in query.items() if value}, errors="surrogateescape")
        headers = [("Accept", f"{accept}application/json"), *settings.headers]
        try:
            with self._borrowed(background, settings.route) as client:
                asked = time.time()
                response = client.get(settings.prefix + path + (parameters and f"?{parameters}"), headers)
                self.clock.note(response.header("Date"), asked)
                if response.status == 200:
                    yield response
                    return
                body = response.read_some()[0]
        except Refusal:
            raise
        except NotYet as error:
            # That the server has gone is no evidence that its objects have.
            raise NotYet(f"the API server {settings.route.url!r}: {error.outcome.reason}", error.outcome.hint) from None
        if response.status == 401:
            self.login.refused()
        status: Data = {}
        with contextlib.suppress(NotYet):
            status = _decoded(body)
        raise Refusal(response.status, status, settings.hint(response.status, body), response.retry_after())

    @contextlib.contextmanager
    def _borrowed(self, background: BackgroundScope, route: http_client.Route) -> Iterator[http_client.Client]:
        with self._lending:
            connection = self._idle.pop() if self._idle else None
        if connection and connection.route != route:
            connection.client.close()
            connection = None
        connection = connection or _Connection(self.session, route, self._inspector)
        connection.borrower = background
        try:
            yield connection.client
        except BaseException:
            connection.client.close()
            raise
        with self._lending:
            self._idle.append(connection)
        if self.session.cancelled:
            self._close_idle()

    def _close_idle(self) -> None:
        with self._lending:
            connections, self._idle = self._idle, []
        for connection in connections:
            connection.client.close()


def refusal_in(event: Data) -> Refusal:
    """A watch reports its errors, such as 410 Gone, as events in a reply that began with 200."""
    return Refusal(number_at(event, "object.code", 500), at(event, "object"))


def _decoded(body: bytes) -> Data:
    with contextlib.suppress(ValueError, RecursionError):
        data = json.loads(body)
        if isinstance(data, dict):
            return data
    raise NotYet("the reply is not a JSON object", "is this the address of a Kubernetes API server?")
