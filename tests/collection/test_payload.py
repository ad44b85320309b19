"""What a task sends to its host, each time that it runs."""

import base64
import io
import re
import zipfile

import pytest

from tests.support import ansible

pytestmark = pytest.mark.slow


def test_a_wait_ships_no_part_of_the_core_that_it_cannot_use(tmp_path):
    env = {"ANSIBLE_KEEP_REMOTE_FILES": "1", "ANSIBLE_REMOTE_TMP": str(tmp_path / "kept")}
    ansible.run_tasks(tmp_path, [{"readyhook.deploy.wait": {"targets": ["file:/"]}}], env=env).succeeded()
    text = next(tmp_path.glob("kept/*/AnsiballZ_wait.py")).read_text()
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(max(re.findall(r"[\w+/=]+", text), key=len)))) as payload:
        parts = set(re.findall(r"module_utils/readyhook/(\w+)/", " ".join(payload.namelist())))
    assert "waiting" in parts
    assert parts.isdisjoint({"rendering", "composing", "restarting", "observing", "cli"})
