"""A restart that takes longer than a hook, and what else makes one of a Pebble service due."""

import contextlib
import http.client
import time

import ops
import pytest
from ops import testing

import readyhook
import readyhook.charm


@pytest.fixture
def hook(tmp_path):
    """Each call is one try; it returns whether the restart is cleared, and how often the action has run."""
    calls = []

    def run(content="1", ready=f"file:{tmp_path}/up", action=lambda: None):
        readyhook.render_file(tmp_path / "conf", content, restarts="app")
        with contextlib.suppress(readyhook.NotReady):
            readyhook.restart("app", lambda: calls.append(1) or action(), ready=ready, timeout=0.5)
        return not readyhook.restart_due("app"), len(calls)

    return run


@pytest.fixture
def in_a_hook(monkeypatch):
    monkeypatch.setenv("JUJU_UNIT_NAME", "app/0")


def test_an_action_runs_once_for_each_change(hook, in_a_hook, tmp_path):
    assert [hook(), hook(), hook("2"), hook("2")] == [(False, 1), (False, 1), (False, 2), (False, 2)]
    (tmp_path / "up").touch()
    assert hook("2") == (True, 2)


def test_it_runs_again_if_it_or_a_target_has_failed_or_after_an_hour(hook, in_a_hook, monkeypatch):
    def broken():
        raise readyhook.Failed

    assert [hook(action=lambda: False), hook(), hook(ready=broken), hook()] == [(False, n) for n in (1, 2, 3, 3)]
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert hook() == (False, 4)


def test_outside_a_hook_it_runs_again_unless_the_service_is_up(hook, tmp_path):
    assert [hook(), hook()] == [(False, 1), (False, 2)]
    (tmp_path / "up").touch()
    assert hook() == (True, 2)


@pytest.fixture
def container():
    context = testing.Context(ops.CharmBase, meta={"name": "app", "containers": {"app": {}}})
    state = testing.State(containers=[testing.Container("app", can_connect=True)])
    with context(context.on.start(), state) as manager:
        yield manager.charm.unit.get_container("app")
        manager.run()


def add(container, name="app", **settings):
    container.add_layer(name, {"services": {name: {"override": "replace", "command": "a", **settings}}}, combine=True)


def test_a_changed_layer_is_a_change(container):
    def restart(action=lambda: container.restart("app"), **more):
        return readyhook.restart("app", action, ready=readyhook.charm.pebble(container, "app"), **more)

    assert restart(lambda: add(container) or container.restart("app"), start=True)
    add(container, summary="only words")
    add(container, "other")
    assert not restart()
    add(container, environment={"A": "1"})
    assert [restart(), restart()] == [True, False]


def test_a_service_that_is_stopped_is_started_again(container, hook):
    add(container)
    app = readyhook.charm.pebble(container, "app")
    assert [hook(ready=app), hook(ready=app, action=lambda: container.start("app"))] == [(False, 1), (True, 2)]


@pytest.mark.parametrize("rollback", [False, True])
@pytest.mark.parametrize("error", [TimeoutError(), http.client.RemoteDisconnected(), ops.pebble.ConnectionError()])
def test_a_pebble_that_is_busy_or_hangs_up_is_waiting(container, tmp_path, error, rollback):
    def action():
        raise error

    readyhook.render_file(tmp_path / "conf", "new", restarts="app")
    with pytest.raises(readyhook.NotReady) as raised:
        readyhook.restart("app", action, ready=readyhook.charm.pebble(container, "app"), rollback=rollback)
    assert readyhook.charm.status(raised.value) == ops.WaitingStatus("pebble:app/app: Pebble does not answer")
    assert (readyhook.restart_due("app"), (tmp_path / "conf").read_text()) == (True, "new")


def test_files_that_were_rolled_back_are_not_tried_in_every_hook(in_a_hook, tmp_path, monkeypatch):
    conf, starts = tmp_path / "conf", []

    def hook(content):
        readyhook.render_file(conf, content, restarts="app")
        with contextlib.suppress(readyhook.NotReady):
            readyhook.restart("app", lambda: starts.append(conf.read_text()) or starts[-1] != "bad", rollback=True)
        return conf.read_text()

    assert [hook(each) for each in ("good", "bad", "bad", "bad")] == ["good"] * 4
    assert starts == ["good", "bad", "good"]
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert ([hook("bad"), hook("better")], starts[3:]) == (["good", "better"], ["bad", "good", "better"])
