"""`podman:CONTAINER`."""

from __future__ import annotations

from ..attempts.outcome import Outcome
from ..attempts.scope import Attempt
from ..docker.podman_command import PodmanCommand
from .docker import ContainerProbe

# Each look runs a program.
_PAUSE = 0.2


class PodmanProbe(ContainerProbe):
    """Ready when a container of Podman is, by the rules of `docker:`.

    `podman:CONTAINER` runs the `podman` command of the user who waits, so it needs no socket. `expect_text` sees the
    last 16 MiB of the log.
    """

    KIND = "podman"

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.rest = _PAUSE
        return self.look(attempt, PodmanCommand(attempt))
