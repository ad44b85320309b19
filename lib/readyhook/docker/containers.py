"""A one-shot is a container that is meant to exit, which Docker does not record.

It is *known* to be one if another service depends on it with `service_completed_successfully`, or if it has the label
`readyhook.one-shot: "true"`. A known one-shot is not ready until it has exited 0. Any other container is ready once it
has run for 3 s, so **label a one-shot that takes longer**. One that others need only with `required: false` may fail,
with a warning.

Most servers exit 0 when they are stopped. So for a container that has exited, the first row that fits decides:

| Evidence | It is |
|---|---|
| `restart: always` or `unless-stopped` | stopped |
| the engine's events show that it was stopped or killed | stopped |
| it ran out of memory | failed |
| it is a known one-shot, and the events show that it ended by itself with any code but 0 | failed |
| exit code 130, 137 or 143, or 255 from an engine that died | stopped |
| any other code but 0 | failed |
| it is a known one-shot | done |
| it publishes a port | stopped |
| the events show that it ended by itself | done |
| it has passed a health check | stopped |
| none of these | done |

Docker keeps only its last 256 events, and none across a restart. So **give every server a restart policy**.

`compose_up` starts a failed container again. If that may be a one-shot, it is watched for twice as long as it ran
before. Where that would be more than 20 s, the call fails with the earlier cause instead.
"""

from __future__ import annotations

import contextlib
import enum
import time
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence

from ..durations import timestamp
from ..redaction import variable_secrets
from . import mounted_secrets
from .compose_source import COMPOSE_LABEL
from .engine import Inspector, Refused

# "true" on a container that is meant to exit. Without it, one that is still running cannot be told from a server.
ONE_SHOT_LABEL = "readyhook.one-shot"
# "true" on a one-shot's container that a rollback has made and will not start, since the one before it had run.
HAS_RUN_LABEL = "readyhook.has-run"

# The exit codes of SIGINT, SIGKILL and SIGTERM, and the one that the engine records when it died with the container.
_ENDED_FROM_OUTSIDE = {130, 137, 143, 255}


class Ending(enum.Enum):
    DONE = enum.auto()  # a one-shot that exited 0
    FAILED = enum.auto()  # it gave up by itself, and nothing will start it again
    STOPPED = enum.auto()  # it should still be running


class Port(NamedTuple):
    """A published port, under the names that a compose file has for its parts."""

    host_ip: str
    published: int
    target: int
    protocol: str


class Container:
    """A container, as the engine described it at one moment."""

    def __init__(self, description: dict[str, Any], further_secrets: Callable[[], Iterable[str]] = tuple) -> None:
        """`further_secrets` gives the values to mask in what it prints, besides its variables' and mounts' secrets."""
        self._further_secrets = further_secrets
        self.read_at = time.monotonic()
        self._state = description.get("State") or {}
        self.config = description.get("Config") or {}
        self._host = description.get("HostConfig") or {}
        self.id: str = description["Id"]
        self.name: str = description.get("Name", "").lstrip("/")
        self.status: str = self._state.get("Status", "")
        self.exit_code: int = self._state.get("ExitCode", 0)
        self.ran_out_of_memory = bool(self._state.get("OOMKilled"))
        # Why the engine could not start it.
        self.error: str = self._state.get("Error") or ""
        self.restarts: int = description.get("RestartCount", 0)
        self.image_name: str = self.config.get("Image", "")
        self.image_id: str = description.get("Image", "")
        # With the containerd store: that of the image's content, which unlike its ID is the same for each build.
        self.image_manifest: str = (description.get("ImageManifestDescriptor") or {}).get("digest", "")
        self.pid: int = self._state.get("Pid", 0)
        self.labels: dict[str, str] = self.config.get("Labels") or {}
        self.is_labelled_one_shot = self.labels.get(ONE_SHOT_LABEL) == "true"
        self.service = self.labels.get(f"{COMPOSE_LABEL}.service", "")
        self.environment: dict[str, str] = dict(entry.partition("=")[::2] for entry in self.config.get("Env") or ())
        self.created = timestamp(description.get("Created"))
        self.started = timestamp(self._state.get("StartedAt"))
        self.finished = timestamp(self._state.get("FinishedAt"))
        self.health: str = (self._state.get("Health") or {}).get("Status") or "none"
        self.checks: list[dict[str, Any]] = (self._state.get("Health") or {}).get("Log") or []
        self._network_settings = description.get("NetworkSettings") or {}
        # The ID of each of its networks, by name; "" until it is first started.
        self.networks: dict[str, str] = {
            name: (each or {}).get("NetworkID", "")
            for name, each in (self._network_settings.get("Networks") or {}).items()
        }
        # The name of each volume, by where it is mounted.
        self.volumes: dict[str, str] = {
            each["Destination"]: each.get("Name", "")
            for each in description.get("Mounts") or ()
            if each["Type"] == "volume"
        }
        # The host's path of each bind mount, by where it is mounted.
        self.binds: dict[str, str] = {
            each["Destination"]: each["Source"] for each in description.get("Mounts") or () if each["Type"] == "bind"
        }
        self.publishes_ports = bool(self._host.get("PortBindings"))
        self.stop_signal = str(self.config.get("StopSignal") or "SIGTERM")
        self.grace_period: int = self.config.get("StopTimeout") or 10
        self.log_is_framed = not self.config.get("Tty")

    @property
    def is_up(self) -> bool:
        return self.status in ("running", "restarting", "paused")

    @property
    def is_stand_in(self) -> bool:
        return self.status == "created" and self.labels.get(HAS_RUN_LABEL) == "true"

    @property
    def ports(self) -> list[Port]:
        return sorted(
            Port(
                binding.get("HostIp", ""), int(binding["HostPort"]), int(port.partition("/")[0]), port.partition("/")[2]
            )
            for port, bindings in (self._network_settings.get("Ports") or {}).items()
            for binding in bindings or ()
        )

    @property
    def looks_like_a_service(self) -> bool:
        return self._restarts_always or self.publishes_ports or self._has_passed_a_check

    @property
    def _restarts_always(self) -> bool:
        return (self._host.get("RestartPolicy") or {}).get("Name") in ("always", "unless-stopped")

    @property
    def _has_passed_a_check(self) -> bool:
        # Having a check says less: a migration inherits the one of the server whose image it shares.
        return any(check.get("ExitCode") == 0 for check in self.checks)

    @property
    def retries_without_end(self) -> bool:
        policy = self._host.get("RestartPolicy") or {}
        return self._restarts_always or (policy.get("Name") == "on-failure" and not policy.get("MaximumRetryCount"))

    def ending(self, engine: Inspector, *, one_shot: bool = False) -> Ending:
        """Say why a container has exited. The code alone does not: most servers exit 0 when they are stopped."""
        # Podman remembers a stop, and logs no `kill` for it.
        if self._restarts_always or self._state.get("StoppedByUser"):
            return Ending.STOPPED
        # An event is logged just after the fact, and the engine would wait for an `until` that is still to come.
        until = max(self.started, self.finished, min(time.time(), self.finished + 5))
        events = []
        with contextlib.suppress(Refused):
            events = engine.events(self.started, until, container=[self.id], event=["kill", "die"])
        seen = {event.get("Action") for event in events}
        if "kill" in seen:
            return Ending.STOPPED
        if self.ran_out_of_memory and self.exit_code:
            return Ending.FAILED
        one_shot = one_shot or self.is_labelled_one_shot
        # A script passes on the code of a command that `timeout` or the kernel has ended.
        if self.exit_code in _ENDED_FROM_OUTSIDE and not (seen and (one_shot or self.exit_code == 255)):
            return Ending.STOPPED
        if self.exit_code:
            return Ending.FAILED
        # A server that puts itself in the background exits 0, and its container ends with it.
        is_a_server = self.publishes_ports or (self.looks_like_a_service and not seen)
        return Ending.STOPPED if is_a_server and not one_shot else Ending.DONE

    def secrets(self) -> list[str]:
        """What must be masked in whatever it prints."""
        mounted = mounted_secrets.of_paths(self.binds.values())
        return [*variable_secrets(self.environment), *mounted, *self._further_secrets()]


# By the name of their service.
Containers = Mapping[str, Sequence[Container]]


def all_of(found: Containers) -> list[Container]:
    return [each for listed in found.values() for each in listed]


def any_up(containers: Iterable[Container]) -> bool:
    return any(each.is_up for each in containers)
