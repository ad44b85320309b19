"""The base of every probe that asks a web server."""

from __future__ import annotations

import contextlib
import re
from typing import Iterator, NamedTuple
from urllib.parse import urljoin

from ..attempts import options
from ..attempts.options import Options
from ..attempts.outcome import WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..net import certificates, cookies, http_client, proxies, tls, urls
from ..redaction import header_secrets, looks_secret, mask_url, secrets_in
from .base import Probe

_REDIRECTS = {301, 302, 303, 307, 308}
_MAX_REDIRECTS = 10
_PLAIN_TO_TLS = re.compile(r"HTTP request (was sent )?to (an )?HTTPS|plain HTTP to an SSL|requires TLS", re.IGNORECASE)


class Reply(NamedTuple):
    response: http_client.Response
    # Where the redirects led.
    route: http_client.Route


class WebProbe(Probe):
    OPTIONS = options.TLS | options.PASSWORD | {"headers", "unix_socket"}

    @classmethod
    def expects_password(cls, text: str) -> bool:
        return re.search("://[^/?#]+@", text) is not None

    def __init__(self, text: str, options: Options, address: str) -> None:
        super().__init__(mask_url(text), options)
        self.url = urls.parse_web(address)
        self._inspector = certificates.Inspector()
        self._headers = list(options.headers)
        password = urls.password(self.url, options)
        if (self.url.user or password) and not any(name.lower() == "authorization" for name, _ in self._headers):
            self._headers.append(("Authorization", http_client.basic(self.url.user, password)))
        self.secrets.update(header_secrets(self._headers))
        self.secrets.add((self.url.user if password is None else password) or "")
        self.secrets.update(secrets_in(address))
        # Raises now for a file or a proxy that could never work.
        self._route(self.url)
        if options.ca_file or options.cert_file or options.key_file:
            tls.context_for(options)

    @contextlib.contextmanager
    def get(self, attempt: Attempt, url: urls.Url) -> Iterator[Reply]:
        """Follow redirects to a reply, whose connection stays open for the block. Raises NotYet."""
        jar = cookies.Jar()
        for hop in range(_MAX_REDIRECTS + 1):
            route = self._route(url)
            with http_client.Client(attempt, route, self._inspector) as client:
                path = f"{url.path}?{url.query}" if url.query else url.path
                headers = jar.added_to(url, self._headers if self._is_own_server(url) else ())
                try:
                    response = client.send(self.options.method, path, headers)
                except NotYet as error:
                    if not hop:
                        raise
                    # The target itself answered, so it is neither absent nor cheap to ask.
                    raise NotYet(f"redirected to {url!r}: {error.outcome.reason}", error.outcome.hint) from None
                location = response.header("Location")
                if response.status not in _REDIRECTS - self.options.expect_status or not location:
                    yield Reply(response, route)
                    return
            jar.keep(url, headers, response.headers("Set-Cookie"))
            try:
                url = urls.parse_web(urljoin(f"{url!r}{path}", location.encode("latin-1").decode(errors="replace")))
            except ValueError:
                raise NotYet(f"HTTP {response.status} redirects to something that is not an HTTP URL") from None
        raise NotYet(f"more than {_MAX_REDIRECTS} redirects")

    def refusal(self, reply: Reply) -> Outcome:
        """Return the outcome for an unwanted status, with whatever the evidence suggests."""
        response, route = reply
        status, said = response.status, response.start_of_body()
        hints = [http_client.proxy_hint(route) if not route.context else ""]
        if "//" in route.url.path and 400 <= status < 500:
            hints.append("the path has a doubled slash (//); the base URL probably ends in a slash")
        if status == 400 and not route.context and _PLAIN_TO_TLS.search(said):
            hints.append(http_client.SPEAKS_TLS)
        elif status == 400 and route.context and "SSL certificate" in said:
            hints.append(tls.WANTS_CERTIFICATE)
        elif status in (401, 403):
            hints.append(self._login_hint(route.url))
        elif status >= 500 and re.fullmatch(r"[^\n<{\[]{1,160}", said) and not looks_secret(said):
            hints.append(f"the server said: {said}")
        return Outcome(
            WAITING, http_client.describe(status), "; ".join(filter(None, hints)), retry_after=response.retry_after()
        )

    def _login_hint(self, url: urls.Url) -> str:
        if not self._headers:
            return "no credentials were given: put a user in the URL with its password, or add a header"
        if not self._is_own_server(url):
            return f"it redirected to {url!r}, and credentials do not follow a redirect to another server"
        return "the server does not accept the credentials that were given"

    def _is_own_server(self, url: urls.Url) -> bool:
        """Whether the target's credentials may go to this URL."""
        upgraded = (self.url.scheme, self.url.port, url.scheme, url.port) == ("http", 80, "https", 443)
        return url.host == self.url.host and (upgraded or (url.scheme, url.port) == (self.url.scheme, self.url.port))

    def _route(self, url: urls.Url) -> http_client.Route:
        settings = self.options
        if not self._is_own_server(url):
            settings = settings.replace(cert_file=None, key_file=None, unix_socket=None)
        context = tls.context_for(settings) if url.scheme == "https" else None
        proxy = None if settings.unix_socket else proxies.for_url(url)
        if proxy and proxy.password:
            self.secrets.add(proxy.password)
        return http_client.Route(url, context, proxy=proxy, unix_socket=settings.unix_socket)


def address_after_prefix(text: str, example: str) -> str:
    """Return the URL of a target such as `etcd:http://host`. Raises UsageError."""
    kind, _, address = text.partition(":")
    if not re.match("https?://", address, re.IGNORECASE):
        raise UsageError(f"{kind}: must be followed by an http or https URL, as in {example}")
    return address
