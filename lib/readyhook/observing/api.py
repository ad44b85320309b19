"""`observe`: check what the caller asks for, and pause."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Iterable, Mapping

from ..attempts.options import Options
from ..errors import UsageError
from ..waiting import api as waiting
from .observation import Observation
from .observer import Observer
from .options import SECONDS, ObserveOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..attempts.signatures import TargetOptions


def observe(
    *targets: waiting.OneOrMany, seconds: float | str | datetime.timedelta = SECONDS, **options: Unpack[TargetOptions]
) -> Observation:
    """Pause, and say what happened on this host meanwhile and what to wait for instead.

    ```python
    print(readyhook.observe("http://localhost:8080/health", seconds=45))
    ```

    It returns an `Observation`, and never fails for what it sees. Any targets, with their options, are tried
    throughout. It raises `UsageError` before it pauses.
    """
    return prepare(targets, options, ObserveOptions.of({"seconds": seconds})).run()


def prepare(
    targets: Iterable[waiting.OneOrMany], options: Mapping[str, object], whole: ObserveOptions, *, dry_run: bool = False
) -> Observer:
    """Check a whole request and start its clock; for the front ends too. Raises UsageError.

    A dry run is checked like the real thing, but takes no time and tries nothing.
    """
    probes = waiting.probes_for(targets, options, dry_run=dry_run)
    for name in () if probes else Options.checked(options):
        raise UsageError(f"{name} is an option of a target, and none is given")
    for probe in probes:
        if (probe.options.stable or 0) >= whole.seconds > 0:
            raise UsageError(
                f"stable ({probe.options.stable:g} s) must be shorter than the pause ({whole.seconds:g} s)"
            )
        if not dry_run:
            probe.require_inputs()
    return Observer(probes, 0.0 if dry_run else whole.seconds)
