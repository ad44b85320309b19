"""The engine is found as `docker` finds it.

That is `DOCKER_HOST`, with `DOCKER_TLS_VERIFY` and `DOCKER_CERT_PATH`; or else `DOCKER_CONTEXT` or the current context;
or else `/var/run/docker.sock`. An `ssh://` address is refused: run on that host.

Compose is `docker compose`, or else `docker-compose`, or with `DOCKER_HOST` set `podman compose`.

For Podman, enable `podman.socket`, set `DOCKER_HOST` to `unix:///run/podman/podman.sock`, and install Docker's Compose.
A Quadlet's container is a unit, so use `restart` for it, with its `.container` file in `watch`. Give its image a tag
that does not move, since that rollback puts back only files.
"""

from __future__ import annotations

import abc
import hashlib
import json
import os
import time
from typing import Any, Mapping, NamedTuple
from urllib.parse import quote, urlencode

from .. import textfiles
from ..attempts.options import Options
from ..attempts.outcome import NotYet
from ..attempts.scope import Scope
from ..errors import UsageError
from ..net import http_client, tls, urls
from ..net.faults import Denied
from ..net.server_clock import ServerClock
from ..redaction import mask_url
from . import dialects

_DEFAULT_HOST = "unix:///var/run/docker.sock"
# The list of a few thousand containers fits.
_MAX_REPLY_BYTES = 16 * 1024 * 1024


class Endpoint(NamedTuple):
    address: str
    # None for plain HTTP.
    tls: Options | None = None

    def route(self) -> http_client.Route:
        """Raises UsageError."""
        scheme, separator, rest = self.address.partition("://")
        if scheme == "unix" and rest:
            return http_client.Route(urls.Url("http", "docker", 80), unix_socket=rest)
        if separator and scheme != "tcp":
            raise UsageError(
                f"the Docker engine at {mask_url(self.address)} is not at a unix:// or tcp:// address; "
                "run this on the engine's host"
            )
        url = urls.parse(self.address if separator else f"tcp://{self.address}", 2376 if self.tls else 2375)
        return http_client.Route(url, tls.context_for(self.tls) if self.tls else None)


def locate(environment: Mapping[str, str]) -> Endpoint:
    """Return the engine that `docker` would use in this environment. Raises UsageError."""
    home = environment.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")
    address = environment.get("DOCKER_HOST", "").strip()
    if not address:
        context = environment.get("DOCKER_CONTEXT") or _read_object(f"{home}/config.json").get("currentContext")
        if context and context != "default":
            return _of_context(home, str(context))
    verify = bool(environment.get("DOCKER_TLS_VERIFY"))
    wants_tls = verify or environment.get("DOCKER_TLS")
    settings = _tls_files(environment.get("DOCKER_CERT_PATH") or home, insecure=not verify) if wants_tls else None
    return Endpoint(address or _DEFAULT_HOST, settings)


def _of_context(home: str, name: str) -> Endpoint:
    folder = hashlib.sha256(os.fsencode(name)).hexdigest()
    try:
        endpoint = _read_object(f"{home}/contexts/meta/{folder}/meta.json")["Endpoints"]["docker"]
        address, insecure = str(endpoint["Host"]), bool(endpoint.get("SkipTLSVerify"))
    except (KeyError, TypeError):
        raise UsageError(f"there is no Docker context {name} in {home}; set DOCKER_HOST") from None
    keys = f"{home}/contexts/tls/{folder}/docker"
    return Endpoint(address, _tls_files(keys, insecure) if insecure or os.path.isdir(keys) else None)


def _tls_files(folder: str, insecure: bool) -> Options:
    paths = [f"{folder}/{name}.pem" for name in ("ca", "cert", "key")]
    ca_file, cert_file, key_file = (path if os.path.exists(path) else None for path in paths)
    return Options(ca_file=ca_file, cert_file=cert_file, key_file=key_file, insecure=insecure)


def _read_object(path: str) -> dict[str, Any]:
    """Docker's client, too, carries on without a file that it cannot read."""
    try:
        content = json.loads(textfiles.read_text(path))
    except (ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


class Refused(NotYet):
    """The engine answered with an error."""


class Asleep(NotYet):
    """The engine is not running, and a connection would start it."""


class Inspector(abc.ABC):
    """One thread's way to ask what containers are doing. Its methods raise NotYet, and answer in Docker's terms."""

    is_local = True

    def __init__(self, dialect: dialects.EngineDialect) -> None:
        self.dialect, self.clock = dialect, ServerClock()

    @abc.abstractmethod
    def inspect(self, kind: str, name: str) -> dict[str, Any] | None:
        """Return one of the "containers" or "images", or None if there is no such thing."""

    @abc.abstractmethod
    def containers(self, **filters: list[str]) -> list[dict[str, Any]]:
        """Return a summary of each container that matches, whether or not it runs."""

    @abc.abstractmethod
    def events(self, since: float, until: float, **filters: list[str]) -> list[dict[str, Any]]:
        """Return what the engine remembers. For Docker that is 256 events at most, and none from before it started."""

    @abc.abstractmethod
    def log(self, container_id: str, *, framed: bool, tail: int = 0, since: float = 0.0, first: int = 0) -> bytes:
        """Return its last `tail` lines; or else, with their times, at least the `first` bytes of those `since` then."""


class Engine(Inspector):
    """The engine's API.

    Paths carry no API version: old engines know no new one, and new engines have dropped the old ones.
    """

    def __init__(self, scope: Scope, endpoint: Endpoint) -> None:
        # Its first reply tells which it is.
        super().__init__(dialects.EngineDialect())
        self.is_local = endpoint.address.startswith("unix://")
        self._name = f"the Docker engine at {mask_url(endpoint.address)}"
        self._client = http_client.Client(scope, endpoint.route())

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def request(
        self, method: str, path: str, /, *, first: int = 0, data: object = None, **query: object
    ) -> bytes | None:
        """Return the body of the reply, or only its `first` bytes; or None if the engine has no such object."""
        fields = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in query.items()}
        target = f"{quote(os.fsencode(path), safe='/:@')}?{urlencode(fields)}"
        sent = b"" if data is None else json.dumps(data).encode()
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(sent)))] if sent else []
        try:
            asked = time.time()
            response = self._client.send(method, target, headers, sent)
            self.clock.note(response.header("Date"), asked)
            self.dialect = dialects.of_engine(response.header("Server"))
            body = response.read_some(first)[0] if first else response.read(_MAX_REPLY_BYTES)
        except Asleep:
            raise
        except NotYet as error:
            # Never absent: containers outlive a stopped engine.
            reason, hint = error.outcome.reason, error.outcome.hint
            if isinstance(error, Denied):
                hint = "it takes root, or a member of the group docker"
            elif error.outcome.absent:
                hint = "start the engine, or set DOCKER_HOST"
            raise NotYet(f"cannot reach {self._name}: {reason}", hint, cheap=error.outcome.cheap) from None
        if response.status < 400:
            return body
        message = _message(body)
        # A bare 404 comes from something else, such as a proxy, and says nothing about the object.
        if response.status == 404 and "no such" in message.lower():
            return None
        hint = "set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH" if b"to an HTTPS server" in body else ""
        raise Refused(f"{self._name} answered HTTP {response.status}: {message}".rstrip(": "), hint)

    def inspect(self, kind: str, name: str) -> dict[str, Any] | None:
        if kind == "images":
            return self._described(f"/images/{name}/json", manifests=1)
        path = self.dialect.description_path
        found = self._described(path.format(name))
        if found and path != self.dialect.description_path:
            found = self._described(self.dialect.description_path.format(name))
        return found and self.dialect.description(found)

    def digests_built_images(self) -> bool:
        info = self._json(self.request("GET", "/info") or b"")
        return self.dialect.digests_built_images(info)

    def containers(self, **filters: list[str]) -> list[dict[str, Any]]:
        return self._objects(self._json(self.request("GET", "/containers/json", all=1, filters=filters) or b""))

    def networks(self, **filters: list[str]) -> list[dict[str, Any]]:
        return self._objects(self._json(self.request("GET", "/networks", filters=filters) or b""))

    def remove_network(self, network: Mapping[str, Any]) -> None:
        """The containers on it must have been stopped."""
        holders = self.containers(network=[network["Name"]]) if self.dialect.stopped_containers_hold_networks else []
        for summary in holders:
            self.request("POST", f"/networks/{network['Id']}/disconnect", data={"Container": summary["Id"]})
        self.request("DELETE", f"/networks/{network['Id']}")

    def volumes(self, **filters: list[str]) -> list[dict[str, Any]]:
        reply = self._json(self.request("GET", "/volumes", filters=filters) or b"")
        return self._objects(reply.get("Volumes") if isinstance(reply, dict) else reply)

    def events(self, since: float, until: float, **filters: list[str]) -> list[dict[str, Any]]:
        query: dict[str, Any] = {**self.dialect.events_query(since, until), "filters": filters}
        body = self.request("GET", "/events", **query) or b""
        events = self._objects([self._json(line) for line in body.splitlines() if line.strip()])
        return events if "until" in query else [each for each in events if each.get("timeNano", 0) <= until * 1e9]

    def log(self, container_id: str, *, framed: bool, tail: int = 0, since: float = 0.0, first: int = 0) -> bytes:
        """In a log that is `framed`, each piece follows eight bytes, of which the last four are its length."""
        part: dict[str, Any] = {"tail": tail} if tail else {"timestamps": 1, "since": f"{since:.9f}"}
        # Twice as much, since the frames take less room than the times.
        stream = self.request("GET", f"/containers/{container_id}/logs", first=2 * first, stdout=1, stderr=1, **part)
        pieces, offset = [], 0
        while framed and stream and offset < len(stream):
            end = offset + 8 + int.from_bytes(stream[offset + 4 : offset + 8], "big")
            pieces.append(stream[offset + 8 : end])
            offset = end
        return b"".join(pieces) if framed else stream or b""

    def _described(self, path: str, **query: Any) -> dict[str, Any] | None:
        body = self.request("GET", path, **query)
        if body is None:
            return None
        found = self._json(body)
        if not isinstance(found, dict) or "Id" not in found:
            raise self._foreign()
        return found

    def _objects(self, found: Any) -> list[dict[str, Any]]:
        # Go writes an empty list as null.
        if found is not None and not (isinstance(found, list) and all(isinstance(each, dict) for each in found)):
            raise self._foreign()
        return found or []

    def _json(self, body: bytes) -> Any:
        try:
            return json.loads(body)
        except (ValueError, RecursionError):
            raise self._foreign() from None

    def _foreign(self) -> NotYet:
        return NotYet(f"what answers as {self._name} does not speak Docker's API")


def _message(body: bytes) -> str:
    try:
        return str(json.loads(body)["message"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return ""
