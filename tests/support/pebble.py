"""A real Pebble. It is in no package registry, so its tests skip unless it is on PATH."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import ops
import pytest

from .processes import eventually, running
from .programs import need, need_root


def _program():
    found = shutil.which("pebble")
    # Debian's and PyPI's programs of that name are others.
    if not found or subprocess.run([found, "version", "--client"], capture_output=True, timeout=30).returncode:
        pytest.skip("Canonical's pebble is not on PATH")
    return found


@contextlib.contextmanager
def pebble(user="root", path=None):
    """It sees this machine's files. `folder` belongs to its user, and `path` is where it finds programs."""
    need_root()
    program, account = _program(), pwd.getpwnam(user)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        os.chown(folder, account.pw_uid, account.pw_gid)
        become = [need("setpriv"), f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
        env = {"PEBBLE": str(folder / "pebble"), "PATH": path or "/usr/sbin:/usr/bin:/sbin:/bin"}
        with running([*become, program, "run", "--create-dirs"], folder / "log", stop=signal.SIGTERM, env=env):
            client = ops.pebble.Client(str(folder / "pebble/.pebble.socket"))
            container = ops.Container("app", mock.MagicMock(), client)
            eventually(container.can_connect)
            yield SimpleNamespace(container=container, folder=folder)
