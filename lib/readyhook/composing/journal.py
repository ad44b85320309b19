"""Keep a change's steps: one for each name, in the order in which they were last worked on."""

from __future__ import annotations

import time

from ..docker.containers import Container, Containers
from .change import OUTCOMES, UNCHANGED, ComposeChange, ServiceContainer, Step


class Journal:
    def __init__(self, change: ComposeChange, *, dry_run: bool) -> None:
        self._change, self._dry_run = change, dry_run
        self._steps: dict[str, Step] = {}
        self._began: dict[str, float] = {}

    def note(self, step: Step, began: float | None = None) -> None:
        """`began` is on the monotonic clock, and is now by default."""
        old = self._steps.pop(step.name, step)
        self._steps[step.name] = min(old, step, key=lambda each: OUTCOMES.index(each.outcome))
        self._change.steps = list(self._steps.values())
        if step.outcome != UNCHANGED:
            self._began.setdefault(step.name, began or time.monotonic())
            self.done(step.name)

    def done(self, name: str) -> None:
        """Let its step last until now."""
        if name in self._began and not self._dry_run:
            self._steps[name].elapsed = round(time.monotonic() - self._began[name], 3)

    def lasted(self, container: Container) -> None:
        """Let the step of a one-shot last until it ended, which may be a while before we looked."""
        if container.service in self._began:
            step, ago = self._steps[container.service], max(0.0, time.time() - container.finished)
            step.elapsed = max(step.elapsed, round(time.monotonic() - ago - self._began[container.service], 3))

    def list_containers(self, found: Containers) -> None:
        for name in self._steps.keys() & found.keys():
            self._steps[name].containers = [ServiceContainer(each.name, each.ports) for each in found[name]]
