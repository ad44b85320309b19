"""The pytest plugin gives each test an empty state directory, and offers the fixture `readyhook_host`.

pytest loads it wherever Readyhook is installed, and `-p no:readyhook.testing` turns it off. For a copy in a charm's
`lib/`, put this in the top `conftest.py`:

    pytest_plugins = ["readyhook.testing"]

The fixture `readyhook_state_dir` is the directory's path. The plugin works through `READYHOOK_STATE_DIR`, and leaves
that alone if you have set it. A test that clears the whole environment must set it again.
"""

# It runs in unrelated projects too, so it only sets a variable around each test. It makes no directory, adds no fixture
# to a test, and calls nothing there that a test may have mocked.

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import tempfile
from os import environ
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generator, Iterator

import pytest

from .. import stand_in

if TYPE_CHECKING:
    from .host import Host

_VARIABLE = "READYHOOK_STATE_DIR"


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_StateDirs())


class _StateDirs:
    def __init__(self) -> None:
        self._root = f"{tempfile.gettempdir()}/readyhook-tests-{os.urandom(12).hex()}"
        self._numbers = itertools.count()

    @pytest.fixture
    def readyhook_state_dir(self) -> Path:
        """This test's state directory. The first render that has `restarts` makes it."""
        os.makedirs(self._root, mode=0o700, exist_ok=True)
        return Path(environ[_VARIABLE])

    @pytest.fixture
    def readyhook_host(self, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Host]:
        """Stands in for the machine: Readyhook lets no time pass, runs no program and opens no socket."""
        from .host import Host

        host = Host(tmp_path_factory.mktemp("host"), kept=[tmp_path_factory.getbasetemp(), Path(self._root)])
        before, stand_in.current = stand_in.current, host
        yield host
        stand_in.current = before

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        with self._using(str(next(self._numbers))):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, Any, None]:
        """Fixtures that outlast a test have a directory of their own."""
        with contextlib.nullcontext() if fixturedef.scope == "function" else self._using("shared"):
            yield

    def pytest_unconfigure(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)

    @contextlib.contextmanager
    def _using(self, name: str) -> Iterator[None]:
        """A value that is not ours stays, whether it was set before the block or within it."""
        before, folder = environ.get(_VARIABLE), f"{self._root}/{name}"
        if not before or before.startswith(self._root):
            environ[_VARIABLE] = folder
        try:
            yield
        finally:
            if environ.get(_VARIABLE) == folder:
                del environ[_VARIABLE]
                if before is not None:
                    environ[_VARIABLE] = before
