"""What the steps of a change need of the thing that reads the files."""

from __future__ import annotations

import abc
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from .record import Record

Definitions = Mapping[str, Any]


class Try(NamedTuple):
    """One go at bringing a service up."""

    record: Record
    # By `time.monotonic`.
    deadline: float
    # Call it just before the service is touched, with any of the record's `replacing`, `marks` and `definitions`.
    note: Callable[..., None]
    # A failure will be rolled back, so it should be found soon.
    has_way_back: bool = False
    # The files are those that last worked.
    is_way_back: bool = False


class Service(abc.ABC):
    # Those that a record keeps a count for.
    units: Sequence[str] = ()

    @abc.abstractmethod
    def bring_up(self, attempt: Try) -> Definitions:
        """Have it read the files, and see it come up. Return what to record as `definitions`. Raises NotUp."""

    @abc.abstractmethod
    def is_running(self) -> bool | None:
        """None if there is no telling."""

    def last_read(self) -> float:
        """When it was last started or reloaded, by anyone and by `time.time`; or 0 if that is not known."""
        return 0.0

    def is_serving(self) -> bool:
        """False if it is seen not to run, or not to be ready."""
        return self.is_running() is not False

    def adopt(self, record: Record, changed: float) -> Definitions | None:
        """If it is sure to have come up by itself since that time, return what to record. In doubt, None."""
        return None
