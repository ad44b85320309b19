"""What an observation found, as data, as text and as JSON."""

from __future__ import annotations

from typing import Any, Sequence

from .. import listing
from .events import Event
from .given_targets import GivenResult

_MOST_EVENTS_IN_TEXT = 40


class Observation:
    """What `observe` found.

    Its attributes are the keys of the module's result. `to_dict()` gives those as data, and `str()` as text for people.
    """

    def __init__(
        self,
        elapsed: float,
        events: Sequence[Event] = (),
        *,
        suggested: Sequence[str] = (),
        suggested_gone: Sequence[str] = (),
        targets: Sequence[GivenResult] = (),
        notes: Sequence[str] = (),
        unseen: Sequence[str] = (),
    ) -> None:
        self.elapsed = elapsed
        self.events = list(events)
        # Each was not met at the start and was at the end: the first as it is, the second with `gone`.
        self.suggested, self.suggested_gone = list(suggested), list(suggested_gone)
        self.targets = list(targets)
        self.notes, self.unseen = list(notes), list(unseen)

    @property
    def quiet_after(self) -> float:
        """The seconds until the last change; 0 if there was none."""
        return max((event.elapsed for event in self.events), default=0.0)

    def __repr__(self) -> str:
        return f"<Observation {self._headline()}>"

    def __str__(self) -> str:
        # A target that was ready from the start is no change, and has its own line below.
        events = [str(event) for event in self.events if event.elapsed]
        half = _MOST_EVENTS_IN_TEXT // 2
        if len(events) > _MOST_EVENTS_IN_TEXT:
            events[half:-half] = [" " * 11 + listing.and_more(len(events) - 2 * half)]
        lines = [self._headline(), *events, *map(str, self.targets)]
        lines += _under("wait instead for: ", self.suggested)
        lines += _under("wait with gone for: ", self.suggested_gone)
        if events and not (self.suggested or self.suggested_gone or self.targets):
            lines.append("no wait to suggest: no target would tell the end from the start")
        return "\n".join(
            [*lines, *(f"note: {each}" for each in self.notes), *(f"not seen: {each}" for each in self.unseen)]
        )

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        return {
            "elapsed": self.elapsed,
            "events": [dict(event._asdict()) for event in self.events],
            "quiet_after": self.quiet_after,
            "suggested": self.suggested,
            "suggested_gone": self.suggested_gone,
            "targets": [each.to_dict() for each in self.targets],
            "notes": self.notes,
            "unseen": self.unseen,
        }

    def _headline(self) -> str:
        after = f" after {self.quiet_after:.1f} s" if self.quiet_after else ""
        return f"{round(self.elapsed, 0 if self.elapsed >= 10 else 1):g} s observed; nothing changed{after}"


def _under(heading: str, entries: Sequence[str]) -> list[str]:
    return [f"{' ' * len(heading) if number else heading}{entry}" for number, entry in enumerate(entries)]
