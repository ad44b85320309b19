"""The charms as Ubuntu 20.04 runs them: on Python 3.8 with ops 2.23, and cni-node as a real process."""

import json
import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support import programs
from tests.support.docker import private_engine
from tests.support.programs import ROOT

from . import examples

pytestmark = pytest.mark.slow

TOOLS = "action-get action-set config-get is-leader relation-get relation-ids relation-list relation-set status-set"
CLUSTER = "contrail-kubernetes-config"
FILES = ["etc/contrail/common_cni.env", "etc/contrail/contrail-kubernetes-node/docker-compose.yaml"]


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    requirements = ["-r", ROOT / "charms/cni-node/requirements.txt", "ops[testing]==2.23.*"]
    for_the_tests = ["hypothesis", "pytest", "pytest-timeout", "ruamel.yaml", "trustme"]
    folder = tmp_path_factory.mktemp("old-ops")
    return programs.make_venv(folder, programs.need_python("3.8"), *requirements, *for_the_tests) / "python"


def test_the_other_tests_pass_with_the_old_ops(old_python, tmp_path):
    # The real process below covers the engine.
    wanted = "not missing_engine and (not test_waiter or pebble)"
    chosen = ["-p", "readyhook.testing", "--ignore", __file__, "-k", wanted, Path(__file__).parent]
    done = subprocess.run(
        [old_python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/run", *chosen],
        cwd=ROOT,
        env={**os.environ, "PYTHONPATH": str(ROOT / "lib")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


class Unit:
    """cni-node as it is packed, on a machine that is the engine's mount namespace."""

    def __init__(self, folder, python, engine):
        self._folder, self._python, self._engine = folder, python, engine
        self.root = Path(f"/proc/{engine.pid}/root")
        self.log = folder / "log"
        for name in "etc", "opt", "var/lib", "var/log":
            upper, work = folder / "upper" / name, folder / "work" / name
            upper.mkdir(parents=True)
            work.mkdir(parents=True)
            mount = ["mount", "-t", "overlay", "none", "-o", f"lowerdir=/{name},upperdir={upper},workdir={work}"]
            tried = subprocess.run(self._inside(*mount, f"/{name}"), capture_output=True, text=True)
            if tried.returncode:
                pytest.skip(f"this machine refuses an overlay mount: {tried.stderr.strip()}")
        described = self._unpack(folder / "charm")
        defaults = {name: option["default"] for name, option in described["config"]["options"].items()}
        self.model = {"config": {**defaults, **examples.IMAGE_CONFIG}, "relations": {}}
        self.tools = folder / "tools"
        self.tools.mkdir()
        for name in TOOLS.split():
            self.add_tool(name, f"#!{python} -IS\n{Path(__file__).with_name('hook_tool.py').read_text()}")
        self.add_tool("juju-log", f'#!/bin/sh\necho "$*" >>{self.log}\n')
        self.add_tool("apt-get", "#!/bin/sh\necho the machine has an engine already >&2\nexit 1\n")

    def _unpack(self, charm):
        shutil.copytree(ROOT / "charms/cni-node/src", charm / "src")
        shutil.copytree(ROOT / "lib/readyhook", charm / "lib/readyhook")
        described = yaml.safe_load((ROOT / "charms/cni-node/charmcraft.yaml").read_text())
        (charm / "metadata.yaml").write_text(json.dumps({k: described[k] for k in ("name", "subordinate", "requires")}))
        (charm / "actions.yaml").write_text(json.dumps(described["actions"]))
        return described

    def _inside(self, *command):
        return [programs.need("nsenter"), "--mount", f"--target={self._engine.pid}", *map(str, command)]

    def add_tool(self, name, script):
        (self.tools / name).write_text(script)
        (self.tools / name).chmod(0o755)

    def relate(self, number, name, **theirs):
        self.model["relations"].setdefault(number, {"name": name, "app": f"app{number}", "ours": {}})["theirs"] = theirs

    def dispatch(self, hook, relation=None, returncode=0):
        """Run a hook, or "actions/NAME", and return the unit's status."""
        model = self._folder / "model.json"
        model.write_text(json.dumps(self.model))
        env = {
            "PATH": f"{self.tools}:{programs.SEARCH_PATH}",
            "PYTHONPATH": str(self._folder / "charm/lib"),
            "DOCKER_HOST": self._engine.host,
            "MODEL": str(model),
            "JUJU_CHARM_DIR": str(self._folder / "charm"),
            "JUJU_DISPATCH_PATH": hook if "/" in hook else f"hooks/{hook}",
            "JUJU_MODEL_NAME": "test",
            "JUJU_UNIT_NAME": "cni-node/0",
            "JUJU_VERSION": "3.6.0",
        }
        if "/" in hook:
            env.update(JUJU_ACTION_NAME=hook.partition("/")[2], JUJU_ACTION_UUID="1")
        if relation:
            name, app = (self.model["relations"][relation][key] for key in ("name", "app"))
            env.update(JUJU_RELATION=name, JUJU_RELATION_ID=f"{name}:{relation}")
            env.update(JUJU_REMOTE_APP=app, JUJU_REMOTE_UNIT=f"{app}/0")
        command = self._inside(self._python, self._folder / "charm/src/charm.py")
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == (returncode, "", ""), self.log.read_text()
        self.model = json.loads(model.read_text())
        return ": ".join(filter(None, self.model["status"]))

    @property
    def runs(self):
        path = self.root / "var/log/contrail/cni/runs"
        return path.read_text().splitlines() if path.exists() else []


def test_the_installer_runs_once_and_again_only_when_it_must(old_python, tmp_path):
    programs.need("docker-compose")
    with private_engine() as engine:
        engine.import_image(examples.INSTALLER_IMAGE, {"entrypoint": examples.INSTALLER})
        unit = Unit(tmp_path, old_python, engine)
        for hook in "install", "config-changed", "start":
            assert unit.dispatch(hook) == "waiting: waiting for the cni relation"
        unit.relate("1", "cni")
        assert unit.dispatch("cni-relation-joined", "1") == f"blocked: needs the {CLUSTER} relation"
        assert unit.model["relations"]["1"]["ours"] == {"cni-conf-file": "10-contrail.conf"}
        unit.relate("2", CLUSTER)
        assert unit.dispatch(f"{CLUSTER}-relation-changed", "2") == f"waiting: waiting for cluster_name from {CLUSTER}"
        assert not engine.runs()

        unit.relate("2", CLUSTER, cluster_name="k8s", nested_mode="False")
        assert unit.dispatch(f"{CLUSTER}-relation-changed", "2") == "active"
        assert unit.runs == ["SYS_NOTICE|k8s||"]
        written = [(unit.root / name).stat() for name in FILES]
        assert {(stat.S_IMODE(each.st_mode), each.st_uid, each.st_gid) for each in written} == {(0o600, 0, 0)}
        made = engine.inspect("contrail-kubernetes-node-vrouter-cni-1")["HostConfig"]
        assert (made["NetworkMode"], made["LogConfig"]["Config"]["max-file"]) == ("host", "5")

        for hook in "config-changed", "update-status", "upgrade-charm", "actions/status":
            assert unit.dispatch(hook) == "active"
        assert unit.model["results"]["status"] == "active"
        assert len(unit.runs) == 1
        assert [(unit.root / name).stat().st_ctime_ns for name in FILES] == [each.st_ctime_ns for each in written]

        unit.model["config"]["log-level"] = "SYS_DEBUG"
        assert unit.dispatch("config-changed") == "active"
        assert unit.runs[1:] == ["SYS_DEBUG|k8s||"]

        # The hook is killed at its first call of Docker or Compose, which comes after the files are written.
        password = "$2a$10$hunter22 #x"
        unit.relate("2", CLUSTER, nested_mode="True", nested_mode_config=json.dumps({"KEYSTONE_PASSWORD": password}))
        unit.add_tool("docker", "#!/bin/sh\nkill -KILL $PPID\n")
        unit.dispatch(f"{CLUSTER}-relation-changed", "2", returncode=-signal.SIGKILL)
        assert "KUBEMANAGER_NESTED_MODE=1" in (unit.root / FILES[0]).read_text()
        assert len(unit.runs) == 2
        (unit.tools / "docker").unlink()
        assert unit.dispatch(f"{CLUSTER}-relation-changed", "2") == "active"
        assert unit.dispatch("update-status") == "active"
        assert unit.runs[2:] == [f"SYS_DEBUG||1|{password}"]

        assert unit.dispatch("stop") == "maintenance: stopped"
        assert not engine.runs()
        assert not any((unit.root / name).exists() for name in FILES)
    assert "vrouter-cni: recreated: its environment changed (LOG_LEVEL)" in unit.log.read_text()
    assert not any(word in unit.log.read_text() for word in ("hunter22", "obsolete", "WARNING"))
