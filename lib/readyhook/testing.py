"""A pytest plugin that keeps due restarts out of the machine's state, and apart between tests.

pytest loads it wherever Readyhook is installed. For a copy in a charm's lib/, put this in the top conftest.py:

    pytest_plugins = ["readyhook.testing"]
"""

from __future__ import annotations

import uuid
from pathlib import Path
from typing import Iterator

import pytest


@pytest.fixture(scope="session", autouse=True)
def _readyhook_states(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Fixtures that outlast a test have a directory too."""
    folder = tmp_path_factory.mktemp("readyhook")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("READYHOOK_STATE_DIR", str(folder / "shared"))
        yield folder


@pytest.fixture(autouse=True)
def readyhook_state_dir(_readyhook_states: Path) -> Iterator[Path]:
    """This test's own state directory. The first render that has `restarts` makes it."""
    folder = _readyhook_states / uuid.uuid4().hex
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("READYHOOK_STATE_DIR", str(folder))
        yield folder
