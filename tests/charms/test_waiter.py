"""`Retry.later` with targets, in a charm that runs as a real process under a stand-in for Juju."""

import os
import pickle
import signal

import ops
import pytest
from ops import testing

import readyhook
import readyhook.charm
from readyhook.waiting import api
from tests.support import pebble as server
from tests.support import systemd
from tests.support.processes import eventually

from .juju import Agent

pytestmark = pytest.mark.slow

CHARM = """
import os, ops, readyhook, readyhook.charm
os.chdir(os.environ["FOLDER"])

class Charm(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        self.retry = readyhook.charm.Retry(self, self.look)
        framework.observe(self.on.config_changed, self.look)

    def look(self, _=None):
        if os.path.exists("up"):
            self.unit.status = ops.ActiveStatus()
        else:
            self.retry.later(%s)

ops.main(Charm)
"""
WITH_PEBBLE = """
import os, ops, readyhook, readyhook.charm
folder = os.environ["FOLDER"]

class Charm(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        self.reconcile = readyhook.charm.Reconciler(self, self.run, on=[self.on.config_changed])

    def run(self):
        container = ops.Container("app", self.model._backend, ops.pebble.Client(%r))
        service = {"override": "replace", "command": f"sh -c 'echo >>{folder}/starts; exec sleep 600'"}
        check = {"override": "replace", "level": "ready", "period": "200ms", "exec": {"command": f"cat {folder}/up"}}
        container.add_layer("app", {"services": {"app": service}, "checks": {"up": check}}, combine=True)
        app = readyhook.charm.pebble(container, "app")
        readyhook.restart("app", lambda: container.restart("app"), ready=app, timeout=1)
        return readyhook.charm.check(app)

ops.main(Charm)
"""
WITH_A_UNIT = """
import ops, readyhook, readyhook.charm

class Charm(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        self.reconcile = readyhook.charm.Reconciler(self, self.run, on=[self.on.config_changed])

    def run(self):
        readyhook.render_file("app.conf", "new", restarts="app")
        readyhook.restart("app", unit=%r, timeout=2, stable=0.1)
        return ops.ActiveStatus()

ops.main(Charm)
"""
RETRY = "hooks/readyhook-retry"


@pytest.fixture
def deploy(tmp_path):
    made = []
    yield lambda source: made.append(Agent(tmp_path, source)) or made[0]
    for agent in made:
        agent.close()


def test_one_waiter_brings_the_charm_back_and_shows_no_secret(deploy, tmp_path):
    agent = deploy(CHARM % "'cmd:sh -c \"test -e up\" --password=hunter22'")
    for hook in "config-changed", "update-status":
        agent.run(hook)
        [line] = eventually(agent.waiters).values()
    stored = [path.read_bytes() for path in agent.charm.parent.glob("readyhook/**/*") if path.is_file()]
    assert stored
    assert "hunter22" not in repr([line, stored, agent.lines("log")])
    assert RETRY not in agent.lines("begun")
    (tmp_path / "up").touch()
    eventually(lambda: agent.status == "active" and not agent.waiters())
    assert agent.lines("ended")[2:] == [RETRY]


def test_a_lost_waiter_leaves_the_retry_to_the_next_hook(deploy, tmp_path):
    agent = deploy(CHARM % "'file:up'")
    agent.run("config-changed")
    [pid] = eventually(agent.waiters)
    os.kill(pid, signal.SIGKILL)
    (tmp_path / "up").touch()
    agent.run("leader-elected")
    assert agent.status == "active"


@pytest.mark.parametrize("end", ["stop", "upgrade", "deadline"])
def test_a_waiter_ends_without_a_hook(deploy, end):
    agent = deploy(CHARM % ("'file:up', timeout=2" if end == "deadline" else "'file:up'"))
    agent.run("config-changed")
    eventually(agent.waiters)
    if end == "stop":
        agent.run("stop")
    elif end == "upgrade":
        (agent.charm / ".juju-charm").write_text("ch:app-2")
    eventually(lambda: not agent.waiters())
    assert RETRY not in agent.lines("begun")


def test_a_failed_target_brings_the_charm_back_ever_more_seldom(deploy, tmp_path):
    (tmp_path / "state.json").write_text('{"broken": true}')
    failing = "readyhook.target('file:state.json', expect='up == true', fail_if='broken == true')"
    counting = 'print(os.environ.get("READYHOOK_IDLE_WAKES"), file=open("idle", "a"), flush=True)\nops.main'
    agent = deploy((CHARM % failing).replace("ops.main", counting))
    agent.run("config-changed")
    eventually(lambda: agent.lines("idle")[:3] == ["None", "1", "2"])
    agent.run("stop")


def test_a_slow_pebble_service_is_started_once_and_brings_the_charm_back(deploy, tmp_path):
    with server.pebble() as started:
        agent = deploy(WITH_PEBBLE % started.container.pebble.socket_path)
        for hook in "config-changed", "update-status":
            agent.run(hook)
            assert agent.status == "waiting"
        (tmp_path / "up").touch()
        eventually(lambda: agent.status == "active" and not agent.waiters())
    assert (len(agent.lines("starts")), agent.lines("ended")[-1]) == (1, RETRY)


def test_a_slow_unit_is_started_once_and_brings_the_charm_back(tmp_path_factory):
    with systemd.systemd(tmp_path_factory.mktemp("systemd")) as system:
        folder = system.folder / "juju"
        gate = f"ExecStartPost=/bin/sh -c 'until test -e {folder}/up; do sleep 0.05; done'"
        agent = Agent(folder, WITH_A_UNIT % system.add(f"echo >>{folder}/starts; exec sleep 600", gate))
        for hook in "config-changed", "update-status":
            agent.run(hook, inside=system.enter)
            assert agent.status == "waiting"
        (folder / "up").touch()
        eventually(lambda: agent.status == "active" and RETRY in agent.lines("ended"))
        assert len(agent.lines("starts")) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"expect": "n >= 3 and name == 'a'", "fail_if": "len(errors) > 0"},
        {"expect_json": {"a.b": ["x", 1]}, "expect_text": "up", "expect_status": "2xx", "headers": {"A": "b"}},
    ],
)
def test_a_targets_options_reach_another_process(options):
    [probe] = api.probes_for(["http://user:hunter22@127.0.0.1:1/"], options, dry_run=False)
    copy = pickle.loads(pickle.dumps(probe.recipe))
    assert (copy.subject, set(vars(copy.options))) == ("http://user:hunter22@127.0.0.1:1/", set(options))


def test_a_function_is_refused_but_passed_over_in_a_report():
    context = testing.Context(ops.CharmBase, meta={"name": "app"})
    with context(context.on.start(), testing.State()) as manager:
        retry, report = readyhook.charm.Retry(manager.charm, print), readyhook.check(lambda: False)
        with pytest.raises(readyhook.UsageError, match="cannot wait for <lambda>"):
            retry.later(lambda: True)
        retry.later(report)
        assert pickle.loads(pickle.dumps(report)).reason == report.reason
        manager.run()
