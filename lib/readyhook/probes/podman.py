"""`podman:CONTAINER`."""

from __future__ import annotations

from ..attempts.outcome import Outcome
from ..attempts.scope import Attempt
from ..docker.podman_command import PodmanCommand
from .docker import ContainerProbe

# Each look runs a program.
_PAUSE = 0.2


class PodmanProbe(ContainerProbe):
    KIND = "podman"

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.rest = _PAUSE
        return self.look(attempt, PodmanCommand(attempt))
