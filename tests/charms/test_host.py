"""The fixture `readyhook_host`, and the manual's charms under it."""

import dataclasses
import os
import socket
import subprocess
import tempfile
import time

import ops
import pytest
from ops import testing

import readyhook
import readyhook.charm

from . import examples

META = {"meta": {"name": "api", "peers": {"restart": {"interface": "rolling_op"}}}}
META["config"] = {"options": {"db": {"type": "string"}}}


@pytest.fixture
def host(readyhook_host, monkeypatch):
    used = []
    for owner, name in (subprocess.Popen, "__init__"), (socket.socket, "__init__"), (time, "sleep"):
        monkeypatch.setattr(owner, name, lambda *_, owner=owner, **__: used.append(owner))
    yield readyhook_host
    assert not used


def manuals(name):
    found = {"__name__": __name__}
    exec(examples.from_the_manual(name), found)
    return found[name]


def test_a_slow_unit_is_restarted_once(host):
    context = testing.Context(manuals("ApiCharm"), **META)
    for config in {}, {"db": "nonsense"}:
        state = context.run(context.on.config_changed(), testing.State(config=config))
        assert (state.unit_status.name, list(state.deferred)) == ("blocked", [])
    host.answer("systemd:api", ready=False, reason="it is starting")
    state = testing.State(config={"db": "postgres://db"})
    for event in context.on.config_changed(), context.on.start():
        state = context.run(event, state)
        assert state.unit_status == ops.WaitingStatus("systemd:api.service: it is starting")
        assert (host.restarts, host.awaited) == (["api"], ["systemd:api.service"])
    host.answer("systemd:api.service")
    state = context.run(context.on.start(), state)
    assert (state.unit_status, host.restarts, host.awaited, list(state.deferred)) == (
        ops.ActiveStatus(),
        ["api"],
        [],
        [],
    )
    host.answer("systemd:api", failed=True)
    assert context.run(context.on.update_status(), state).unit_status.name == "blocked"


def test_a_retry_comes_after_the_hooks_handlers_and_only_if_they_have_not_reconciled():
    seen = []

    class Charm(ops.CharmBase):
        def __init__(self, framework):
            super().__init__(framework)
            framework.observe(self.on.start, self.on_start)
            self.reconcile = readyhook.charm.Reconciler(self, self.run, on=[self.on.install])

        def on_start(self, _):
            seen.append("start")

        def run(self):
            seen.append("run")
            if len(seen) > 4:
                raise TimeoutError("not Pebble's")
            return ops.WaitingStatus()

    context, state = testing.Context(Charm, meta={"name": "api"}), testing.State()
    for event in context.on.install(), context.on.install(), context.on.start():
        state = context.run(event, state)
    assert seen == ["run", "run", "start", "run"]
    with pytest.raises(Exception, match="not Pebble's"):
        context.run(context.on.install(), state)


@pytest.mark.parametrize(
    ("answered", "target", "fits"),
    [
        ("redis://db", "redis://app:hunter22@db:6379/1", True),
        ("postgres://db", "postgres://db2", False),
        ("db:5432", "db:54321", False),
        ("database", readyhook.target("db:1", name="database"), True),
        ("https://api", readyhook.target("https://api/health", ca_file="/no/such/file", stable=5), True),
        ("db:1", readyhook.target("db:1", gone=True), True),
        ("<lambda>()", lambda: 1 / 0, True),
    ],
)
def test_an_answer_and_the_targets_that_it_fits(host, answered, target, fits):
    assert readyhook.wait(target)
    host.answer(answered, ready=False)
    report = readyhook.charm.wait(target)
    assert (report.ready, report.timed_out) == (not fits, fits)


def test_files_validators_and_projects(host, tmp_path):
    folder, given = "/etc/readyhook-test", {"owner": "no-such-user", "validate": "/sbin/nginx -t -c %s"}
    readyhook.render_file(f"{folder}/old.conf", "old", **given)
    readyhook.render_files([{"path": f"{folder}/a.conf", "content": "a"}], prune=f"{folder}/*.conf")
    assert (os.listdir(host.path(folder)), os.path.exists(folder), host.path(tmp_path)) == (["a.conf"], False, tmp_path)
    with tempfile.TemporaryDirectory() as moved:
        readyhook.render_file(f"{moved}/a", "a")
        assert os.listdir(moved) == ["a"]

    def restart():
        return readyhook.restart("web", unit="nginx", reload=True, watch=folder, validate="nginx -t", rollback=True)

    assert [restart(), restart(), host.restarts] == [True, False, ["web"]]
    host.answer("cmd:nginx", ready=False, reason="line 3 is wrong")
    with pytest.raises(readyhook.RenderError, match="line 3 is wrong"):
        readyhook.render_file(f"{folder}/a.conf", "b", **given)
    readyhook.render_file(f"{folder}/a.conf", "b")
    with pytest.raises(readyhook.NotReady, match="line 3 is wrong"):
        restart()
    assert (host.path(f"{folder}/a.conf").read_text(), host.restarts) == ("a", ["web"])

    assert not readyhook.compose_up("/srv/compose.yaml")
    host.answer("compose:/srv/compose.yaml", failed=True)
    with pytest.raises(readyhook.NotReady):
        readyhook.compose_up("/srv/compose.yaml")
    assert not readyhook.compose_down("/srv/compose.yaml")


def test_a_simulated_container_answers_for_itself(host):
    context = testing.Context(examples.load("web-app").WebAppCharm)
    offer = {"endpoints": "db:5432", "username": "app", "password": "x"}
    relation, app = testing.Relation("database", remote_app_data=offer), testing.Container("app", can_connect=True)
    state = context.run(context.on.config_changed(), testing.State(containers=[app], relations=[relation]))
    assert (state.unit_status, host.restarts) == (ops.ActiveStatus(), ["app"])
    with context(context.on.start(), testing.State(containers=[app])) as manager:
        container = manager.charm.unit.get_container("app")
        assert readyhook.render_file(readyhook.charm.in_container(container, "/a"), "a", validate="amtool %s")
        assert not readyhook.check(readyhook.charm.pebble(container, "app"))
        host.answer("pebble:app/app")
        assert readyhook.check(readyhook.charm.pebble(container, "app"))
        manager.run()


@pytest.mark.parametrize("failure", ["slow", "failed", "exception"])
def test_a_rolling_restart_keeps_the_turn_until_its_service_is_up(readyhook_host, monkeypatch, failure):
    pytest.importorskip("charmlibs.rollingops")
    context = testing.Context(manuals("RollingCharm"), **META, unit_id=1)
    peers = testing.PeerRelation("restart", peers_data={0: {}})
    state = context.run(context.on.config_changed(), testing.State(relations=[peers], config={"db": "a"}))
    assert (state.unit_status.name, readyhook_host.restarts) == ("waiting", [])

    def with_the_turn(state):
        now = time.time() + 1
        granted = {"granted_unit": "api/1", "granted_at": str(now)}
        relation = dataclasses.replace(state.get_relation(peers.id), local_app_data=granted)
        state = dataclasses.replace(state, relations=[relation])
        state = context.run(context.on.relation_changed(relation, remote_unit=0), state)
        return state, state.get_relation(peers.id).local_unit_data["state"]

    with monkeypatch.context() as patch:
        readyhook_host.answer("systemd:api", ready=False, failed=failure == "failed")
        if failure == "exception":
            patch.setattr(readyhook, "restart", lambda *_, **__: 1 / 0)
        for _ in range(2):
            state, intent = with_the_turn(state)
            assert intent == "retry-hold"
    readyhook_host.answer("systemd:api")
    state, intent = with_the_turn(state)
    assert (intent, state.unit_status) == ("idle", ops.ActiveStatus())
    assert len(readyhook_host.restarts) == (2 if failure == "failed" else 1)
