"""Have Compose read a project's files while the command is still importing the code that needs them.

Each takes about a tenth of a second. So this module and those that it imports must not import the engine's client.
"""

from __future__ import annotations

import gc
import time

from ..attempts.scope import Scope
from ..docker import compose_source
from ..docker.compose_program import Compose
from .background import Background
from .options import Options


class HeadStart:
    """Compose does not outlive the block. Making it raises UsageError."""

    def __init__(self, path: object, options: Options) -> None:
        paths = compose_source.absolute(path)
        source = compose_source.Source(paths, options.project_name, options.profiles, options.env_files)
        self.scope = Scope(time.monotonic() + options.timeout)
        self.opened = None if source.missing else Background(lambda: Compose.open(self.scope, source, options.services))

    def __enter__(self) -> HeadStart:
        # Searching what the imports make for garbage, now and at the exit, would cost a tenth of the command's time.
        gc.disable()
        return self

    def imports_are_done(self) -> None:
        gc.freeze()
        gc.enable()

    def __exit__(self, *_: object) -> None:
        gc.enable()
        self.scope.cancel()
        self.scope.await_release(time.monotonic() + 1)
