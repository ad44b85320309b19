import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support import programs, systemd
from tests.support.docker import shared_engine  # noqa: F401


@pytest.fixture(scope="package")
def system(tmp_path_factory):
    with systemd.systemd(tmp_path_factory.mktemp("systemd")) as manager:
        yield manager


@pytest.fixture(scope="package")
def as_nobody():
    """The command, run by a user who may not be able to read the checkout or its Python."""
    programs.need_root()
    python = shutil.which("python3", path=os.defpath) or programs.missing("the system's python3")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        shutil.copytree(programs.ROOT / "lib/readyhook", Path(folder, "readyhook"))
        become = [programs.need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
        yield [*become, "env", "--chdir", folder, python, "-m", "readyhook"]
