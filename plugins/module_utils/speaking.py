# SPDX-License-Identifier: Apache-2.0
"""Let a module that lasts be followed. One that ends soon pays for an idle thread and nothing else."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import TYPE_CHECKING, Any, Callable, Iterator, Mapping, Sequence

if TYPE_CHECKING:
    from .readyhook.attempts.report import TargetReport

_QUIET_START = 3.0


@contextlib.contextmanager
def while_it_lasts(
    request: Mapping[str, Any],
    snapshot: Callable[[], Sequence[TargetReport]],
    on_abandoned: Callable[[], object] = lambda: None,
) -> Iterator[None]:
    """Both are called from another thread; `on_abandoned` once nobody is left to take the module's result."""
    began, ended = time.monotonic(), threading.Event()

    def speak() -> None:
        # Ansible would add a thread's traceback to the task's result.
        with contextlib.suppress(Exception):
            if not ended.wait(_QUIET_START):
                from . import progress_socket

                progress_socket.serve(request["progress"], began, ended, snapshot, on_abandoned)

    if "progress" in request:
        with contextlib.suppress(RuntimeError):
            threading.Thread(target=speak, name="readyhook", daemon=True).start()
    try:
        yield
    finally:
        ended.set()
