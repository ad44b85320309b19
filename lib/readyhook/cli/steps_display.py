"""Show the steps of `readyhook up` and `readyhook down` on stderr as they happen."""

from __future__ import annotations

import contextlib
import math
import sys
import threading
import time
from typing import Iterator

from ..composing.change import REMOVED, UNCHANGED
from ..composing.operation import Operation
from ..waiting.narration import Narrator
from .outlet import Outlet

_LOOK_EVERY = 0.1
# A run that is over by then leaves nothing in a log, or in cron's mail, but its result.
_SILENCE_IN_A_LOG = 2.0


@contextlib.contextmanager
def showing(operation: Operation) -> Iterator[None]:
    """A thread looks on, since the operation spends its time inside Compose."""
    ended, outlet = threading.Event(), Outlet(sys.stderr)
    onlooker = threading.Thread(target=_look_on, args=(operation, outlet, ended), name="readyhook", daemon=True)
    with contextlib.suppress(RuntimeError):
        onlooker.start()
    try:
        yield
    finally:
        ended.set()
        if onlooker.is_alive():
            onlooker.join()
        outlet.finish()


def _look_on(operation: Operation, outlet: Outlet, ended: threading.Event) -> None:
    began, silence = time.monotonic(), 0 if sys.stderr.isatty() else _SILENCE_IN_A_LOG
    narrator = Narrator(pause=0, most_a_minute=math.inf, named=False)
    shown: set[str] = set()
    held_back = ""
    while not ended.wait(_LOOK_EVERY):
        elapsed = time.monotonic() - began
        doing = narrator.lines(elapsed, operation.snapshot())
        steps = [step for step in _taken(operation) if step not in shown]
        shown.update(steps)
        held_back += "".join(f"{elapsed:7.1f} s  {line}\n" for line in [*steps, *doing])
        if held_back and elapsed >= silence:
            outlet.write(held_back)
            held_back = ""


def _taken(operation: Operation) -> list[str]:
    """A removal is noted before it begins, and a dry run takes no step."""
    steps = [] if operation.dry_run else operation.change.steps
    return [str(step) for step in steps if step.outcome not in (UNCHANGED, REMOVED)]
