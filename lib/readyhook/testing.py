"""A pytest plugin that keeps due restarts out of the machine's state, and apart between tests.

pytest loads it wherever Readyhook is installed. For a copy in a charm's lib/, put this in the top conftest.py:

    pytest_plugins = ["readyhook.testing"]

Since it runs in unrelated projects too, it only sets a variable around each test. It makes no directory, adds no
fixture to a test, and calls nothing there that a test may have mocked.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import tempfile
from os import environ
from pathlib import Path
from typing import Any, Generator, Iterator

import pytest

_VARIABLE = "READYHOOK_STATE_DIR"


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_StateDirs())


class _StateDirs:
    def __init__(self) -> None:
        self._root = f"{tempfile.gettempdir()}/readyhook-tests-{os.urandom(12).hex()}"
        self._numbers = itertools.count()
        self._own = ""

    @pytest.fixture
    def readyhook_state_dir(self) -> Path:
        """This test's own state directory. The first render that has `restarts` makes it."""
        os.makedirs(self._root, mode=0o700, exist_ok=True)
        return Path(self._own)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        self._own = f"{self._root}/{next(self._numbers)}"
        with _using(self._own):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, Any, None]:
        """Fixtures that outlast a test have a directory of their own."""
        with contextlib.nullcontext() if fixturedef.scope == "function" else _using(f"{self._root}/shared"):
            yield

    def pytest_unconfigure(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)


@contextlib.contextmanager
def _using(folder: str) -> Iterator[None]:
    before = environ.get(_VARIABLE)
    environ[_VARIABLE] = folder
    try:
        yield
    finally:
        environ.pop(_VARIABLE, None)
        if before is not None:
            environ[_VARIABLE] = before
