"""What `compose_up` or `compose_down` did, and why."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from ..docker.containers import Port

UNCHANGED = "unchanged"
CREATED = "created"
RECREATED = "recreated"
STARTED = "started"
RESTARTED = "restarted"
SCALED = "scaled"
REMOVED = "removed"
# Of two things that were done to a service, its step names the one that comes first here.
OUTCOMES = (REMOVED, CREATED, RECREATED, SCALED, RESTARTED, STARTED, UNCHANGED)


class ServiceContainer(NamedTuple):
    name: str
    ports: list[Port]


class _StepFields(NamedTuple):
    name: str
    outcome: str
    reason: str


class Step(_StepFields):
    """What became of a service, or of the project's "network NAME" or "volume NAME". It unpacks into those three."""

    # Those that the service has afterwards.
    containers: Sequence[ServiceContainer] = ()
    # The seconds from when work on it began until it was started, or as a one-shot had ended.
    elapsed: float = 0.0

    def __str__(self) -> str:
        return f"{self.name}: {self.outcome}: {self.reason}"

    def to_dict(self) -> dict[str, Any]:
        containers = [
            {"name": name, "ports": [dict(port._asdict()) for port in ports]} for name, ports in self.containers
        ]
        return {**self._asdict(), "containers": containers, "elapsed": self.elapsed}


class ComposeChange:
    """What `compose_up` or `compose_down` did, and why.

    It has `path`, `changed`, `warnings` and `steps`. It is true when `changed`, and `str()` gives a line for each step.
    A step has a `name`, an `outcome`, a `reason`, the seconds `elapsed`, and the service's `containers`.

    | Outcome | The service |
    |---|---|
    | `unchanged` | matches its files and is running, or is a one-shot that is done |
    | `created` | had no container. So a one-shot whose container was pruned runs again |
    | `recreated` | has another definition, environment, image, network, config, secret or mounted file |
    | `started` | was stopped, paused or never started, or had failed |
    | `restarted` | was stopped by Compose, to replace a service that it depends on |
    | `scaled` | had another number of replicas |
    | `removed` | is no longer in the files, under any profile. Its volumes stay |
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self.steps: list[Step] = []
        self.warnings: list[str] = []

    @property
    def changed(self) -> bool:
        return any(step.outcome != UNCHANGED for step in self.steps)

    def __bool__(self) -> bool:
        return self.changed

    def __repr__(self) -> str:
        return f"<ComposeChange {', '.join(f'{step.name} {step.outcome}' for step in self.steps) or UNCHANGED}>"

    def __str__(self) -> str:
        return "\n".join(map(str, self.steps))

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        warnings = {"warnings": self.warnings} if self.warnings else {}
        return {
            "path": self.path,
            "changed": self.changed,
            "steps": [step.to_dict() for step in self.steps],
            **warnings,
        }
