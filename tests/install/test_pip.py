import json
import subprocess
import sys

import pytest

from tests.support import fakes
from tests.support.programs import make_venv, need_python

pytestmark = pytest.mark.slow

CHARM = """
import sys
import ops, ops.testing, readyhook, readyhook.charm

class Charm(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.start, self.on_start)

    def on_start(self, event):
        readyhook.render_compose("compose.yaml", {"version": "2.4", "services": {"app": {"image": "app"}}})
        self.unit.status = readyhook.charm.status(readyhook.check(sys.argv[1]))

context = ops.testing.Context(Charm, meta={"name": "app"})
print(context.run(context.on.start(), ops.testing.State()).unit_status.name, readyhook.__file__)
"""


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, which is so tested too."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, repository], check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize(("source", "version"), [("git", "3.8"), ("wheel", "newest")])
def test_a_charm_and_both_commands_work(source, version, wheel, repository, tmp_path):
    requirement = wheel if source == "wheel" else f"git+file://{repository}"
    bin = make_venv(tmp_path / "venv", need_python(version), requirement, "ops[testing]")

    def run(program, *words):
        return subprocess.run([bin / program, *words], cwd=tmp_path, capture_output=True, text=True)

    with fakes.http_server(200) as server:
        charm = run("python", "-c", CHARM, server.url)
        assert run("readyhook", "wait", server.url).returncode == 0
    assert charm.stdout.startswith(f"active {tmp_path}/venv/"), charm.stderr
    assert "version" not in (tmp_path / "compose.yaml").read_text()

    (tmp_path / "hook.py").write_text("import yaml\nyaml.load(open('x'))\n")
    findings = json.loads(run("readyhook-lint", "hook.py", "compose.yaml", "--format", "json").stdout)
    assert [(each["path"], each["rule"]) for each in findings] == [("hook.py", "unsafe-yaml-load")]
