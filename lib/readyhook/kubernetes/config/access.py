"""A wait finds its cluster as kubectl does, and needs neither kubectl nor a client library.

It takes the first of these: the option `kubeconfig`; the files of `KUBECONFIG`, or else `~/.kube/config`; the address
in `KUBERNETES_MASTER`; the service account of the pod. `ca_file`, `insecure`, `cert_file` and `key_file` override the
kubeconfig.

- Of a cluster it reads `server`, `certificate-authority`, `insecure-skip-tls-verify`, `tls-server-name`, and a
  `proxy-url` with `http://` or `socks5://`.
- Of a user it reads client certificates, `token`, `tokenFile`, `username` and `password`, `as` and its kin, `exec`
  plugins, and an `auth-provider`'s stored `id-token`, which it does not renew.
- A kubeconfig, certificate or token file that is missing or empty is waited for, since a cluster writes them as it is
  set up. One that is invalid when the wait begins is a usage error.
- A kubeconfig's credentials go only over https. Inline keys are never written to disk.
- An exec plugin gets no terminal. It runs once for all targets, and again when its credentials expire or are refused.
- Under Ansible the paths are the host's, and the files never leave it.
"""

from __future__ import annotations

import contextlib
import os
import re
from typing import NamedTuple
from urllib.parse import quote

from ... import textfiles
from ...attempts.options import Options
from ...errors import UsageError
from ...net import http_client, proxies, tls, urls
from . import kubeconfig
from .kubeconfig import Context, Entry

_SERVICE_NAMES = ("kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local")


class Identity(NamedTuple):
    # The value of the header of that name.
    authorization: str = ""
    certificate: bytes = b""
    key: bytes = b""

    def __repr__(self) -> str:
        return "Identity(...)"


class Access:
    """The settings as they are at this moment.

    The constructor raises UsageError for settings that are wrong, and NotYet for a file that is not there yet.
    """

    def __init__(self, options: Options, url: urls.Url | None = None) -> None:
        context = _context_at(url, options) if url else _context(options)
        self.cluster = cluster = context.cluster
        self.url = url or _server(cluster)
        # Doubled slashes get a bare 404 from the API server.
        self.prefix = re.sub("/+", "/", self.url.path).rstrip("/")
        self.namespace = context.namespace or "default"
        proxy = cluster.text("proxy-url")
        self.proxy = proxies.parse(proxy, f"proxy-url of {cluster.title}") if proxy else proxies.for_url(self.url)
        # Like kubectl, send no credentials of a kubeconfig in plain text.
        self._user = user = context.user if self.url.scheme == "https" else Entry({})
        self.headers = [*_impersonation(user), *options.headers]
        self.insecure = options.insecure or (not options.ca_file and cluster.get("insecure-skip-tls-verify", bool))
        self.authority = self._authority(options) if self.url.scheme == "https" and not options.insecure else b""
        self.identity = self._identity(options)
        self.plugin = user.part("exec") if user.get("exec", dict) and not any(self.identity) else None
        self.route(self.identity)

    def route(self, identity: Identity) -> http_client.Route:
        """Raises UsageError if a certificate or the key cannot be used."""
        parts = {
            "certificate authority": self.authority,
            "client certificate": identity.certificate,
            "key": identity.key,
        }
        pems = [tls.Pem(f"the Kubernetes {title}", content) if content else None for title, content in parts.items()]
        context = tls.context(*pems, verify=not self.insecure) if self.url.scheme == "https" else None
        return http_client.Route(self.url, context, self.cluster.text("tls-server-name") or None, self.proxy)

    def _authority(self, options: Options) -> bytes:
        if options.ca_file:
            return kubeconfig.read_awaited(options.ca_file, "the CA file")
        authority = self.cluster.pem("certificate-authority")
        if authority and self.insecure:
            raise UsageError(f"{self.cluster.title} has both a certificate-authority and insecure-skip-tls-verify")
        return authority

    def _identity(self, options: Options) -> Identity:
        if options.key_file and not options.cert_file:
            raise UsageError("key_file needs cert_file")
        if options.cert_file:
            certificate = kubeconfig.read_awaited(options.cert_file, "the client certificate")
            key = kubeconfig.read_awaited(options.key_file, "the key") if options.key_file else certificate
        else:
            certificate, key = self._user.pem("client-certificate"), self._user.pem("client-key")
            if certificate and not key:
                raise UsageError(f"{self._user.title} has a client-certificate but no client-key")
        given = next((value for name, value in options.headers if name.lower() == "authorization"), "")
        if not given and self.url.user:
            given = http_client.basic(self.url.user, self.url.password)
        return Identity(given or _authorization(self._user), certificate, key if certificate else b"")


def _context(options: Options) -> Context:
    config = kubeconfig.Kubeconfig(options.kubeconfig)
    pod = kubeconfig.in_cluster()
    if not config.empty:
        context = config.context(options.context)
        return context._replace(namespace=pod.namespace) if pod and not context.namespace else context
    if not options.kubeconfig and not options.context:
        if os.environ.get("KUBERNETES_MASTER"):
            return Context(Entry({"server": os.environ["KUBERNETES_MASTER"]}, "KUBERNETES_MASTER"))
        if pod:
            return pod
    raise config.absence()


def _context_at(url: urls.Url, options: Options) -> Context:
    """Credentials that the user did not name go only to the server that they are for."""
    if options.kubeconfig or options.context:
        return _context(options)
    # Over plain HTTP a kubeconfig has nothing to add but a proxy, which is not worth a wait on it.
    if url.scheme == "http":
        return Context()
    with contextlib.suppress(UsageError):
        config = kubeconfig.Kubeconfig(None)
        for name in config.context_names:
            with contextlib.suppress(UsageError):
                context = config.context(name)
                if _address(_server(context.cluster)) == _address(url):
                    return context
    pod = kubeconfig.in_cluster()
    if pod and (url.host in _SERVICE_NAMES or _address(_server(pod.cluster)) == _address(url)):
        return pod
    return Context()


def _address(url: urls.Url) -> tuple[str, str, str]:
    return url.scheme, url.authority, url.path.strip("/")


def _server(cluster: Entry) -> urls.Url:
    server = cluster.text("server").strip()
    if not server:
        raise UsageError(f"{cluster.title} has no server")
    if "://" not in server:
        secured = any(map(cluster.fields.get, ("certificate-authority", "certificate-authority-data")))
        server = f"{'https' if secured or cluster.get('insecure-skip-tls-verify', bool) else 'http'}://{server}"
    try:
        return urls.parse_web(server)
    except UsageError as error:
        raise UsageError(f"the server of {cluster.title}: {error}") from None


def _authorization(user: Entry) -> str:
    token, path = user.text("token"), user.path("tokenFile")
    if path and (not token or os.path.exists(path)):
        token = textfiles.decode(kubeconfig.read_awaited(path, "the token file"), path)
    provider = user.part("auth-provider")
    if provider.fields and not token:
        token = provider.part("config").text("id-token")
        if not token:
            raise UsageError(f"{provider.title} is not supported; use an exec plugin")
    if token.strip():
        return f"Bearer {token.strip()}"
    return http_client.basic(user.text("username"), user.text("password")) if user.text("username") else ""


def _impersonation(user: Entry) -> list[tuple[str, str]]:
    extra = user.part("as-user-extra")
    headers = [("User", user.text("as")), ("Uid", user.text("as-uid"))]
    headers += [("Group", group) for group in user.texts("as-groups")]
    headers += [(f"Extra-{quote(key, safe='')}", value) for key in extra.fields for value in extra.texts(key)]
    return [(f"Impersonate-{name}", value) for name, value in headers if value]
