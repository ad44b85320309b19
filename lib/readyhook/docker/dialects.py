"""What differs between the releases of Compose, and between engines. No other code asks which one it has.

Compose 2 and 5 need no telling apart: where they decide differently, their own dry run says how.
"""

from __future__ import annotations

import time
from typing import Any, Mapping, Sequence

from ..durations import timestamp

# Podman has no state for the moment between a crash and the restart. A restart that is not made by then never comes.
_RESTARTS_WITHIN = 5.0
_PODMAN_STATES = {"configured": "created", "initialized": "created", "stopped": "exited"}


class ComposeDialect:
    """Releases 2 and later."""

    # Whether it has `--dry-run`, prints JSON, and can take down some services alone.
    has_dry_run = prints_json = takes_down_services = True
    standard_input = "-"
    every_profile: Sequence[str] = ("--profile", "*")
    # The networks that it makes though `config` does not print them.
    unprinted_networks: Sequence[str] = ()

    def operands(self, services: Sequence[str]) -> list[str]:
        return ["--", *services]

    def selection(self, services: Sequence[str]) -> list[str]:
        """The words that have `config` enable the profiles of these services."""
        return self.operands(services)

    def override(self, model: Mapping[str, Any], services: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """A file that lays these settings over the services."""
        return {"services": {name: settings for name, settings in services.items() if settings}}


class FirstComposeDialect(ComposeDialect):
    """Release 1, which was written in Python and which Ubuntu 20.04 and Debian 12 ship."""

    has_dry_run = prints_json = takes_down_services = False
    standard_input = "/dev/stdin"
    every_profile = ()
    unprinted_networks = ("default",)

    def operands(self, services: Sequence[str]) -> list[str]:
        return [*services]

    def selection(self, services: Sequence[str]) -> list[str]:
        return []

    def override(self, model: Mapping[str, Any], services: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """It knows no `pull_policy`, and insists that all files have the same version."""
        labelled = {name: {"labels": each["labels"]} for name, each in services.items() if "labels" in each}
        return {**({"version": model["version"]} if "version" in model else {}), "services": labelled}


def of_compose(version: bytes) -> ComposeDialect | None:
    """Take what `version` prints. None is for podman-compose, which neither labels nor replaces as Compose does."""
    if b"podman-compose version" in version:
        return None
    return FirstComposeDialect() if version.startswith(b"docker-compose version 1.") else ComposeDialect()


def is_of_podman_compose(labels: Mapping[str, str]) -> bool:
    return "io.podman.compose.project" in labels


class EngineDialect:
    """Docker's, with either image store."""

    # How many events it remembers, if a stop that is under way shows in nothing else.
    remembered_events: int | None = 256
    description_path = "/containers/{}/json"
    # Whether a network cannot be removed while a stopped container is on it.
    stopped_containers_hold_networks = False
    # Whether a container cannot be removed while another shares one of its namespaces.
    sharers_hold_containers = False

    def description(self, found: dict[str, Any]) -> dict[str, Any]:
        """A container's description, in Docker's terms."""
        return found

    def events_query(self, since: float, until: float) -> dict[str, str]:
        return {"since": f"{since:.9f}", "until": f"{until:.9f}"}

    def digests_built_images(self, info: Mapping[str, Any]) -> bool:
        """Whether an image that was built here has `RepoDigests`, as one that was pulled has."""
        return ["driver-type", "io.containerd.snapshotter.v1"] in (info.get("DriverStatus") or ())


class PodmanDialect(EngineDialect):
    remembered_events = None
    stopped_containers_hold_networks = sharers_hold_containers = True
    # Its Docker API leaves out whether a container was stopped, and calls one that is stopping "running".
    description_path = "/v4.0.0/libpod/containers/{}/json"

    def description(self, found: dict[str, Any]) -> dict[str, Any]:
        state, host = dict(found.get("State") or {}), found.get("HostConfig") or {}
        state["Status"] = _PODMAN_STATES.get(state.get("Status", ""), state.get("Status", ""))
        state["Health"] = state.get("Health") or state.get("Healthcheck")
        policy = host.get("RestartPolicy") or {}
        tries_left = not 0 < policy.get("MaximumRetryCount", 0) <= found.get("RestartCount", 0)
        retries = policy.get("Name") == "on-failure" and state.get("ExitCode") and tries_left
        restarts = (retries or policy.get("Name") in ("always", "unless-stopped")) and not state.get("StoppedByUser")
        is_recent = time.time() - timestamp(state.get("FinishedAt")) < _RESTARTS_WITHIN
        if state["Status"] == "exited" and restarts and is_recent:
            state["Status"] = "restarting"
        return {**found, "State": state, "Image": f"sha256:{found.get('Image', '')}"}

    def events_query(self, since: float, until: float) -> dict[str, str]:
        """With an `until` that has passed, it ends the reply before it has read its log."""
        return {"since": f"{since:.9f}", "stream": "false"}

    def digests_built_images(self, info: Mapping[str, Any]) -> bool:
        return True


def of_engine(server_header: str) -> EngineDialect:
    return PodmanDialect() if server_header.startswith("Libpod/") else EngineDialect()
