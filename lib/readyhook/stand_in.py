"""The one place where a test puts something in the place of this machine. `testing/host.py` does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Protocol, Sequence

if TYPE_CHECKING:
    import os


class StandIn(Protocol):
    """Each `Any` is a type of the part that asks, which this module lies below."""

    def path(self, path: str | os.PathLike[str]) -> os.PathLike[str]:
        """Where a path of this machine lies instead."""

    def file(self, path: object, *, follow: bool) -> Any:
        """The `Destination` for such a path."""

    def run(self, command: Sequence[str]) -> Any:
        """How a validator has `Finished`."""

    def loop(self, probes: Sequence[Any], options: Any) -> Any:
        """The `Loop` of a wait."""

    def restart(self, name: str, options: Any, action: Callable[[], object] | None) -> tuple[Any, Callable[[], object]]:
        """The options and the action to use instead."""

    def compose(self, path: object, *, wait: bool) -> Any:
        """The `ComposeChange` of a project that is brought up or down."""

    def later(self, probes: Sequence[Any]) -> None:
        """In place of a charm's waiter."""


current: StandIn | None = None
