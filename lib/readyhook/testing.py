"""A pytest plugin that keeps due restarts out of the machine's state, and apart between tests.

pytest loads it wherever Readyhook is installed. For a copy in a charm's lib/, put this in the top conftest.py:

    pytest_plugins = ["readyhook.testing"]
"""

from __future__ import annotations

import os
import uuid
from pathlib import Path
from typing import Iterator

import pytest

_VARIABLE = "READYHOOK_STATE_DIR"


@pytest.fixture(scope="session", autouse=True)
def _readyhook_states(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Fixtures that outlast a test have a directory too."""
    yield from _using(tmp_path_factory.mktemp("readyhook") / "shared")


@pytest.fixture(autouse=True)
def readyhook_state_dir(_readyhook_states: Path) -> Iterator[Path]:
    """This test's own state directory. The first render that has `restarts` makes it."""
    yield from _using(_readyhook_states.with_name(uuid.uuid4().hex))


def _using(folder: Path) -> Iterator[Path]:
    """Not pytest.MonkeyPatch, for lack of which every test would fail under a distribution's older pytest."""
    before = os.environ.get(_VARIABLE)
    os.environ[_VARIABLE] = str(folder)
    yield folder
    os.environ.pop(_VARIABLE, None)
    if before is not None:
        os.environ[_VARIABLE] = before
