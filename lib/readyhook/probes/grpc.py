"""`grpc://` and `grpcs://`: the standard health service, through grpcio."""

from __future__ import annotations

import contextlib
from typing import Any

from .. import redaction, textfiles
from ..attempts import options
from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Attempt
from . import service

_STATUSES = ("UNKNOWN", "SERVING", "NOT_SERVING", "SERVICE_UNKNOWN")
_HINTS = {
    "UNIMPLEMENTED": "the server has no health service; wait for its port with HOST:PORT",
    "UNAUTHENTICATED": "the health service wants credentials: add a header, or check the one that was given",
}


class GrpcProbe(service.ServiceProbe):
    """Ready when the standard gRPC health service says `SERVING`.

    `grpc://HOST:PORT[/SERVICE]`, `grpc://?unix_socket=PATH`. With TLS, `grpcs://`.

    Without a service it asks about the whole server. It needs the package grpcio-health-checking. It takes `headers`,
    but not `insecure`.
    """

    # grpcio has no way to leave a certificate unverified.
    OPTIONS = (service.ServiceProbe.OPTIONS | {"headers"}) - options.PASSWORD - {"insecure"}
    TLS_SCHEMES = ("grpcs",)

    def configure(self) -> None:
        package = "grpcio-health-checking"
        self._grpc = service.driver(self.label, package, "grpc")
        self._messages = service.driver(self.label, package, "grpc_health.v1.health_pb2")
        self._stubs = service.driver(self.label, package, "grpc_health.v1.health_pb2_grpc")
        self.secrets.update(redaction.header_secrets(self.options.headers))

    def attempt(self, attempt: Attempt) -> Outcome:
        # Our own connection finds the address that answers, and names a cause more exactly than the driver.
        with self.session(attempt) as connection:
            peer = connection.sock.getpeername()
        address = f"unix:{self.unix_socket}"
        if not self.unix_socket:
            address = f"ipv6:[{peer[0]}]:{peer[1]}" if ":" in peer[0] else f"ipv4:{peer[0]}:{peer[1]}"
        attempt.stage = "connected, but no answer to the health check"
        attempt.requests += 2
        with contextlib.closing(self._channel(address)) as channel:
            call = self._stubs.HealthStub(channel).Check.future(
                self._messages.HealthCheckRequest(service=self.resource),
                timeout=attempt.remaining(),
                metadata=[(name.lower(), value) for name, value in self.options.headers],
            )
            with attempt.holding(call.cancel, channel.close):
                code = call.code().name
            attempt.remaining()
        if code != "OK":
            return self._refusal(attempt, code, call.details())
        number = call.result().status
        status = _STATUSES[number] if 0 <= number < len(_STATUSES) else str(number)
        return Outcome(READY if status == "SERVING" else WAITING, f"its health is {status}")

    def _refusal(self, attempt: Attempt, code: str, details: str) -> Outcome:
        if code == "NOT_FOUND":
            return Outcome(WAITING, f"the health service does not know the service {self.resource!r}")
        hint = _HINTS.get(code, "")
        if code == "UNAVAILABLE" and not self.options.tls and self.speaks_tls(attempt):
            hint = "this port speaks TLS: use grpcs://"
        return Outcome(WAITING, f"the health check ended in {code}: {details}", hint)

    def _channel(self, address: str) -> Any:
        # A shared pool would remember a failure, and back off from a server that is up by now.
        settings = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        named = [*settings, ("grpc.default_authority", "localhost" if self.unix_socket else self.url.authority)]
        if not self.options.tls:
            return self._grpc.insecure_channel(address, named)
        import ssl

        given = self.options
        files = (
            given.ca_file or ssl.get_default_verify_paths().cafile,
            given.key_file or given.cert_file,
            given.cert_file,
        )
        credentials = self._grpc.ssl_channel_credentials(
            *(path and textfiles.read_text(path).encode() for path in files)
        )
        return self._grpc.secure_channel(address, credentials, named)
