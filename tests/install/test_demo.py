import re
import subprocess
import sys

import pytest

from tests.support.programs import ROOT

pytestmark = pytest.mark.slow


def test_the_demo_shows_what_it_promises():
    done = subprocess.run([sys.executable, ROOT / "demo/run.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"demo/before.yml:\d+:\d+: fixed-pause", done.stdout)
    assert "then HTTP 200 OK" in done.stdout
    assert re.findall(r"changed=(\d+)", done.stdout) == ["3", "0", "3", "3"]
    assert "rolled back: kiosk runs on the files that last worked" in done.stdout
    assert re.findall("^(.*)DB_PASSWORD=(.*)", done.stdout, re.MULTILINE) == [("+", "***"), ("", "masked-in-the-diff")]
    timeline = done.stdout.rpartition("PLAY RECAP")[2].partition("TIMELINE")[2]
    assert re.search(r"Let things settle  demo/halfway.yml:\d+\n +nothing changed", timeline)
    assert re.search(r"Wait for the till  demo/halfway.yml:\d+\n.* was ready after .*\n$", timeline)
