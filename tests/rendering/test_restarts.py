"""A restart that became due stays due until it has succeeded."""

import contextlib
import json
import os
import signal
import subprocess
import threading
import time

import pytest

import readyhook
from readyhook.changes import record as restarts
from readyhook.files import local_file
from tests.rendering import children
from tests.support import programs


@pytest.fixture
def render(tmp_path):
    return lambda value, restarts="app", **options: readyhook.render_env(
        tmp_path / "a.env", {"A": value}, restarts=restarts, **options
    )


def test_many_changes_make_one_restart_for_each_name(render):
    calls = []
    render(1, ["app", "proxy"])
    render(2, ["app", "proxy"])
    assert [readyhook.restart("app", lambda: calls.append(1)) for _ in range(2)] == [True, False]
    assert (calls, readyhook.restart_due("app"), readyhook.restart_due("proxy")) == ([1], False, True)
    assert (render(2).restart_due, render(2, "proxy").restart_due) == (False, True)
    assert not render(2, mode=0o640).restart_due


def test_a_failed_or_killed_restart_stays_due(render):
    render(1)
    with pytest.raises(ZeroDivisionError):
        readyhook.restart("app", lambda: 1 / 0)
    assert children.run(lambda: readyhook.restart("app", lambda: os.kill(os.getpid(), signal.SIGKILL))) == "killed"
    change = render(1)
    assert (change.changed, change.restart_due) == (False, True)
    assert readyhook.restart("app", int)
    assert not readyhook.restart_due("app")


def test_a_change_during_the_restart_keeps_it_due(render):
    render(1)
    assert readyhook.restart("app", lambda: render(2))
    assert readyhook.restart("app", int)
    assert not readyhook.restart_due("app")


def test_a_restart_cannot_slip_in_between_the_record_and_the_rename(tmp_path, render, monkeypatch):
    render(1, None)
    loaded = []
    restarter = threading.Thread(
        target=readyhook.restart, args=("app", lambda: loaded.append((tmp_path / "a.env").read_text()))
    )
    write = local_file.LocalFile.write
    monkeypatch.setattr(local_file.LocalFile, "write", lambda *a: (restarter.start(), restarter.join(0.3), write(*a)))
    render(2)
    restarter.join()
    assert (loaded, readyhook.restart_due("app")) == (["A=2\n"], False)


def test_rivals_restart_once(render):
    render(1)
    rivals = [children.start(lambda: readyhook.restart("app", lambda: time.sleep(0.1))) for _ in range(5)]
    assert sorted(finish() for finish in rivals) == [False] * 4 + [True]


def test_a_name_that_no_render_has_registered_is_a_slip_unless_nothing_could_have_been_meant(render, caplog):
    render(1, None)
    render(1, "haproxy")
    assert not readyhook.restart("haproxy", pytest.fail)
    assert caplog.messages == []
    with pytest.raises(readyhook.UsageError, match="did you mean haproxy"):
        readyhook.restart("ha-proxi", pytest.fail)
    assert not readyhook.restart("web", pytest.fail)
    assert "no render has registered the restart web" in caplog.text
    render(2, "haproxy")
    with pytest.raises(readyhook.UsageError, match="haproxy is due"):
        readyhook.restart("web", pytest.fail)
    assert readyhook.restart("web", int, force=True)


def test_juju_units_do_not_share_restarts(render, monkeypatch, state_dir):
    monkeypatch.setenv("JUJU_UNIT_NAME", "cni-node/0")
    render(1)
    assert (state_dir / "units/cni-node-0/restarts/app.json").exists()
    monkeypatch.setenv("JUJU_UNIT_NAME", "cni-node/1")
    assert not readyhook.restart_due("app")
    monkeypatch.setenv("JUJU_UNIT_NAME", "cni-node/0")
    assert readyhook.restart_due("app")


def test_where_the_state_lives(monkeypatch):
    assert restarts.Ledger("/given").folder == "/given/restarts"
    monkeypatch.delenv("READYHOOK_STATE_DIR")
    monkeypatch.setenv("HOME", "/home/a")
    monkeypatch.setenv("XDG_STATE_HOME", "/xdg")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert restarts.Ledger().folder == "/var/lib/readyhook/restarts"
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert restarts.Ledger().folder == "/xdg/readyhook/restarts"
    monkeypatch.setenv("XDG_STATE_HOME", "relative")
    assert restarts.Ledger().folder == "/home/a/.local/state/readyhook/restarts"


def test_a_name_stays_inside_the_state_directory(render, state_dir):
    names = ["../up", "a/b", "a%2Fb", "..", "Restart é", "getty@tty1.service"]
    render(1, names)
    assert len(list(state_dir.rglob("*.json"))) == len(list((state_dir / "restarts").iterdir())) == len(names)
    assert all(readyhook.restart(name, int) for name in names)


def test_the_stored_format(render, state_dir, tmp_path):
    record = state_dir / "restarts/app.json"
    render(1)
    original = [1, "", str(tmp_path / "a.env"), None]
    assert json.loads(record.read_text()) == {
        "format": 2,
        "name": "app",
        "changes": 1,
        "restarted": 0,
        "originals": [original],
    }
    assert state_dir.stat().st_mode & 0o777 == 0o700
    record.write_text('{"format": 1, "name": "app", "changes": 7, "restarted": 7}')
    assert not readyhook.restart_due("app")
    record.write_text('{"format": 3}')
    with pytest.raises(readyhook.WriteError, match="newer Readyhook"):
        render(2)
    assert not render(1, None)


@pytest.mark.parametrize("damage", [b"", b"\xff\0", b"[]", b'{"format": 1, "changes": "1", "restarted": "1"}'])
def test_a_damaged_record_counts_as_due(render, state_dir, damage):
    render(1)
    (state_dir / "restarts/app.json").write_bytes(damage)
    assert readyhook.restart("app", int)
    assert not readyhook.restart_due("app")


def test_an_action_that_has_not_run_clears_nothing(render):
    async def coroutine():
        pass

    def generator():
        yield

    render(1)
    for action in coroutine, generator:
        with pytest.raises(readyhook.RenderError, match="has not run"):
            readyhook.restart("app", action)
    assert readyhook.restart_due("app")


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: False, "its action returned False"),
        (lambda: subprocess.CompletedProcess(["app", "--password=hunter22"], 5), "its action failed with exit code 5"),
        (lambda: subprocess.CompletedProcess([], -9), "its action failed with signal 9"),
        (lambda: subprocess.call(["false"]), "its action failed with exit code 1"),
        (lambda: subprocess.Popen(["false"]), "its action failed with exit code 1"),
        (lambda: readyhook.check("file:/nowhere"), "there is no such file"),
        *((lambda result=result: result, None) for result in [True, None, 0, "", subprocess.CompletedProcess([], 0)]),
    ],
)
def test_an_action_that_says_it_has_failed_is_an_error(render, action, cause):
    render(1)
    asked = []
    with pytest.raises(readyhook.NotReady, match=f"{cause}(?s:.*)stays due") if cause else contextlib.nullcontext():
        readyhook.restart("app", action, ready=lambda: not asked.append(1))
    assert (readyhook.restart_due("app"), bool(asked)) == (bool(cause), not cause)


def test_it_stays_due_until_the_service_is_ready(render, tmp_path):
    render(1)
    marker = tmp_path / "up"
    with pytest.raises(readyhook.NotReady, match=r"no such file\n.*\nthe restart of app stays due") as raised:
        readyhook.restart("app", int, ready=[f"file:{tmp_path}", f"file:{marker}"], timeout=0.3)
    assert raised.value.report.timed_out
    assert programs.readyhook("restart", "app", f"--ready=file:{marker}", "-t0.1", "--", "true").returncode == 124
    assert readyhook.restart("app", marker.touch, ready=f"file:{marker}", stable=0)
    assert not readyhook.restart("app", pytest.fail, ready="file:/nowhere")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either a function to call or a unit"),
        ({"action": pytest.fail, "unit": "app"}, "either a function to call or a unit"),
        ({"action": "systemctl restart app"}, "a function to call, not str"),
        ({"action": pytest.fail, "reload": True}, "reload needs a unit"),
        ({"action": pytest.fail, "stable": 1}, "stable needs a unit"),
        ({"action": pytest.fail, "ready": "htp://api"}, "did you mean http"),
        ({"action": pytest.fail, "ready": "file:/", "timeout": 0}, "timeout must be more than 0"),
        ({"action": pytest.fail, "ready": "file:/", "stable": 301}, r"shorter than the timeout \(300 s\)"),
        *(({"unit": name}, "unit must") for name in ["", "a b", "app*", "getty@", []]),
    ],
)
def test_wrong_options_are_refused_before_anything_is_restarted(render, given, message):
    render(1)
    with pytest.raises(readyhook.UsageError, match=message):
        readyhook.restart("app", **given)


def test_in_a_hook_the_wait_is_short(monkeypatch):
    monkeypatch.setenv("JUJU_UNIT_NAME", "api/0")
    with pytest.raises(readyhook.UsageError, match=r"shorter than the timeout \(20 s\)"):
        readyhook.restart("app", int, ready="file:/", stable=30)


def test_a_host_without_systemctl_is_named_as_the_cause(render, monkeypatch):
    render(1)
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(readyhook.NotReady, match="cannot run systemctl") as raised:
        readyhook.restart("app", unit="app")
    assert (raised.value.report.failed, readyhook.restart_due("app")) == (True, True)
