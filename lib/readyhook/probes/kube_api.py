"""`kube-api` and `kube-api:URL`."""

from __future__ import annotations

import contextlib
import re

from ..attempts import options
from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..formats.documents import text_at
from ..kubernetes.client.login import Login, RequestSettings
from ..net import certificates, http_client, urls
from ..redaction import mask_url
from . import web
from .base import Probe

_FIRST_MINOR_WITH_READYZ = 16


class ApiServerProbe(Probe):
    """Ready when the Kubernetes API server passes `/readyz`, or `/healthz` if it is too old for that.

    `kube-api` for the kubeconfig's server, `kube-api:URL` for that one

    The reason names the checks that fail. `kube-api:URL` uses a kubeconfig's credentials only if you name the
    kubeconfig or the context, or if a context is for that very server.
    """

    OPTIONS = options.TLS | {"headers", "kubeconfig", "context"}

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(mask_url(text), options)
        url = None
        if text.partition(":")[2]:
            url = urls.parse_web(web.address_after_prefix(text, "kube-api:https://HOST:6443"))
            if url.query:
                raise UsageError(f"{self.label} takes no parameters")
            # People paste the address that they used to poll.
            url = url._replace(path=re.sub("/(readyz|healthz|livez)/*$", "", url.path))
        self._names_server = url is not None
        self._login = Login(options, url)
        self._inspector = certificates.Inspector()
        self.secrets = self._login.secrets

    def attempt(self, attempt: Attempt) -> Outcome:
        settings = self._login.request_settings(attempt, attempt.session)
        try:
            with http_client.Client(attempt, settings.route, self._inspector) as client:
                status, outcome = _ask(client, settings, "/readyz")
                if status == 404 or (status == 403 and _predates_readyz(client, settings)):
                    status, outcome = _ask(client, settings, "/healthz")
        except NotYet as error:
            where = "" if self._names_server else f"{settings.route.url!r}: "
            return error.outcome._replace(reason=where + error.outcome.reason)
        if status == 401:
            self._login.refused()
        return outcome


def _ask(client: http_client.Client, settings: RequestSettings, path: str) -> tuple[int, Outcome]:
    response = client.get(settings.prefix + path, settings.headers)
    status, body = response.status, response.read_some()[0]
    if status == 500 and b"[-]" not in body:
        body = client.get(f"{settings.prefix}{path}?verbose", settings.headers).read_some()[0]
    reason, hint = f"{path} answered {status}", settings.hint(status, body)
    if status == 200 and not body.lstrip().startswith(b"<"):
        return status, Outcome(READY, reason)
    failing = re.findall(r"^\[-\](\S+)", body.decode("utf-8", "replace"), re.MULTILINE)
    if failing:
        reason += f"; failing: {', '.join(failing)}"
    elif status == 200:
        reason, hint = f"{reason}, but with a web page", hint or "this is not a Kubernetes API server"
    elif status == 404:
        hint = hint or "it has neither /readyz nor /healthz: is this the API server's address?"
    elif status == 403:
        hint = "; ".join(filter(None, ("a starting server says this until its roles exist", hint)))
    return status, Outcome(WAITING, reason, hint, retry_after=response.retry_after())


def _predates_readyz(client: http_client.Client, settings: RequestSettings) -> bool:
    """Such a server refuses the path that it does not know. A newer one's /healthz passes too early to stand in."""
    with contextlib.suppress(NotYet):
        version = re.match(
            r"v1\.(\d{1,3})\.", text_at(client.get(f"{settings.prefix}/version", settings.headers).json(), "gitVersion")
        )
        return version is not None and int(version[1]) < _FIRST_MINOR_WITH_READYZ
    return False
