"""Files and services in a container, on a real Pebble as root and as nobody."""

import dataclasses
import itertools
import os
import pwd
import stat
from unittest import mock

import ops
import pytest
from ops import testing

import readyhook
import readyhook.charm
from readyhook.charm import in_container, pebble, status
from tests.support import pebble as server
from tests.support import services
from tests.support.processes import eventually

from . import examples

pytestmark = pytest.mark.slow
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def root():
    with server.pebble() as started:
        yield started


@pytest.fixture(scope="module")
def rootless():
    with server.pebble("nobody") as started:
        yield started


@pytest.fixture
def folder(root):
    made = root.folder / f"files{next(NUMBERS)}"
    made.mkdir()
    return made


def contents(folder):
    def described(path):
        found = path.lstat()
        return stat.filemode(found.st_mode), found.st_uid, found.st_gid, path.is_file() and path.read_text()

    return {str(path.relative_to(folder)): described(path) for path in folder.rglob("*")}


def old(mode, owner=0, group=0):
    def make(path):
        path.write_text("old")
        os.chown(path, owner, group)
        path.chmod(mode)

    return make


def link_to(target):
    def make(path):
        (path.parent / "folder").mkdir()
        (path.parent / "file").write_text("kept")
        path.symlink_to(target)

    return make


@pytest.mark.parametrize(
    ("prepare", "content", "options"),
    [
        (None, "new", {"owner": 54321}),
        (None, "new", {"group": 54321}),
        (None, "new", {"owner": 54321, "group": 12345, "mode": "2750"}),
        (old(0o640, 54321, 12345), "new", {}),
        (old(0o640, 54321, 12345), "old", {"owner": 777}),
        (old(0o640, 54321, 12345), "old", {"group": "root"}),
        (old(0o4755), "new", {}),
        (old(0o2644, 1, 1), "new", {"validate": "grep -q new %s"}),
        (old(0o4755), "old", {"mode": "4755"}),
        (old(0o4755), "old", {"mode": "0755"}),
        (old(0o755), "old", {"mode": "4755"}),
        (link_to("file"), None, {}),
        (link_to("folder"), None, {}),
        (link_to("nowhere"), None, {}),
    ],
)
def test_a_file_ends_up_as_a_local_one_does(root, folder, prepare, content, options):
    def result(place, wrap):
        place.mkdir()
        # From 1.32 Pebble writes no file with a star in its name.
        path = place / ("é [1]*.conf" if content is None else "é [1]?.conf")
        if prepare:
            prepare(path)
        write = readyhook.remove if content is None else lambda to, **more: readyhook.render_file(to, content, **more)
        return [write(wrap(path), **options).outcome for _ in range(2)], contents(place)

    inside = result(folder / "inside", lambda path: in_container(root.container, path))
    assert inside == result(folder / "local", str)


def test_a_pebble_without_root_replaces_a_file_of_roots(rootless):
    path, nobody = rootless.folder / "app.conf", pwd.getpwnam("nobody")
    file = in_container(rootless.container, path)
    for options in {}, {"owner": "nobody"}, {"group": nobody.pw_gid}:
        old(0o644)(path)
        assert readyhook.render_file(file, "new", validate="grep -q new %s", **options).outcome == "updated"
        assert contents(rootless.folder)["app.conf"] == ("-rw-r--r--", nobody.pw_uid, nobody.pw_gid, "new")
    for mode, options in (0o644, {"owner": "root"}), (0o644, {"owner": "no-such-user"}), (0o4755, {}):
        old(mode)(path)
        with pytest.raises(readyhook.WriteError, match=r"not permitted|unknown user"):
            readyhook.render_file(file, "new", restarts="app", **options)
        assert (path.read_text(), readyhook.restart_due("app"), list(path.parent.glob(".app*"))) == ("old", False, [])
    (rootless.folder / "closed").mkdir()
    with pytest.raises(readyhook.WriteError, match="permission denied"):
        readyhook.render_file(in_container(rootless.container, rootless.folder / "closed/new"), "", restarts="app")
    assert not readyhook.restart_due("app")


def test_a_validator_runs_in_the_container_and_a_refusal_leaves_nothing(root, folder):
    file = in_container(root.container, folder / "new/deep/app.env")
    complain = ["sh", "-c", 'echo "$PEBBLE: bad $(cat "$0") in $0"; exit 4', "%s"]
    with pytest.raises(readyhook.RenderError) as raised:
        readyhook.render_env(file, {"DB_PASSWORD": "hunter22"}, validate=complain, restarts="app")
    assert f"sh rejected it with exit code 4: {root.folder}/pebble: bad *** in {file.name}" in str(raised.value)
    assert "hunter22" not in str(raised.value)
    with pytest.raises(readyhook.RenderError, match="cannot run no-such-program in container app"):
        readyhook.render_env(file, {"A": "1"}, validate="no-such-program %s", restarts="app")
    assert (contents(folder), readyhook.restart_due("app")) == ({}, False)
    assert readyhook.render_env(file, {"A": "1"}, validate=["sh", "-c", "case $0 in *.env) ;; *) exit 1; esac", "%s"])
    assert sorted(contents(folder)) == ["new", "new/deep", "new/deep/app.env"]


def test_a_container_without_programs():
    with server.pebble(path="/nowhere") as bare:
        path = bare.folder / "run.sh"
        old(0o755)(path)
        assert readyhook.render_file(in_container(bare.container, path), "new")
        with pytest.raises(readyhook.RenderError, match="set-id bits need chmod"):
            readyhook.render_file(in_container(bare.container, path), "newer", mode="4755")
        assert path.read_text() == "new"


def add(started, script, checks=None, **settings):
    name = f"app{next(NUMBERS)}"
    (started.folder / name).write_text(script)
    service = {"override": "replace", "command": f"sh {started.folder / name}", **settings}
    started.container.add_layer(name, {"services": {name: service}, "checks": checks or {}})
    return name


def test_a_service_that_dies_keeps_its_restart_due_and_is_never_ready(rootless, tmp_path):
    container = rootless.container
    name = add(rootless, 'echo "cannot log in with $TOKEN"; sleep 1.5; exit 1', environment={"TOKEN": "hunter22"})
    target = pebble(container, name)
    assert readyhook.check(pebble(container))
    assert readyhook.check(target).reason == f"pebble:app/{name}: it is not running"
    assert readyhook.check(pebble(container, f"{name}x")).reason.endswith(f"no such service; did you mean {name}?")
    readyhook.render_file(tmp_path / "a", "a", restarts="app")
    with pytest.raises(readyhook.NotReady) as raised:
        readyhook.restart("app", lambda: container.restart(name), ready=target, timeout=3)
    [seen] = raised.value.report.targets
    assert "it has been restarted and has not yet stayed up for 10 s" in [each.reason for each in seen.history]
    assert "log: cannot log in with ***" in seen.details[0]
    assert readyhook.restart_due("app")
    container.stop(name)


def test_a_service_that_dies_of_a_signal_keeps_its_restart_due(rootless, tmp_path):
    container = rootless.container
    script = 'trap "sleep 0.3; echo line 7 is wrong; exit 1" HUP; while :; do sleep 0.05; done'
    name = add(rootless, script, **{"on-failure": "ignore"})
    target = readyhook.target(pebble(container, name), name="app")
    container.start(name)
    readyhook.wait(target, timeout=30)
    readyhook.render_file(tmp_path / "a", "a", restarts="app")
    assert readyhook.restart("app", lambda: None, ready=target, timeout=2)
    readyhook.render_file(tmp_path / "a", "b", restarts="app")
    with pytest.raises(readyhook.NotReady, match="log: line 7 is wrong"):
        readyhook.restart("app", lambda: container.send_signal("SIGHUP", name), ready=target)
    assert readyhook.restart_due("app")


def test_yaml_and_json_are_compared_and_merged(rootless):
    for render, text in (readyhook.render_yaml, "a: {b: 1}  # kept\n"), (readyhook.render_json, '{"a": {"b": 1}}'):
        path = rootless.folder / render.__name__
        path.write_text(text)
        file = in_container(rootless.container, path)
        assert not render(file, {"a": {"b": 1}})
        assert render(file, {"a": {"c": 2}}, merge=True, validate="grep -q c %s").outcome == "updated"
        assert not render(path, {"a": {"b": 1, "c": 2}})
        assert ("# kept" in path.read_text()) == ("# kept" in text)


def test_a_service_that_fails_at_once_is_blocked(root):
    name = add(root, "echo password=hunter22; exit 3", **{"on-failure": "ignore"})
    with pytest.raises(ops.pebble.ChangeError) as raised:
        root.container.restart(name)
    said = status(raised.value)
    assert (said.name, "exited quickly with code 3" in said.message) == ("blocked", True)
    assert "hunter22" not in said.message
    assert readyhook.check(pebble(root.container, name)).failed


def test_a_check_counts_only_once_it_has_passed_for_this_run():
    with server.pebble() as started:
        container, marker = started.container, started.folder / "healthy"
        command = {"command": f"cat {marker}"}
        checks = {
            "often": {"override": "replace", "level": "ready", "period": "500ms", "timeout": "400ms", "exec": command},
            "other": {"override": "replace", "period": "500ms", "timeout": "400ms", "exec": {"command": "false"}},
        }
        name = add(started, "exec sleep 600", checks)
        target = pebble(container, name)
        container.start(name)
        assert "its check often fails: exit status 1" in readyhook.check(target, timeout=30).reason
        marker.touch()
        assert readyhook.wait(target, timeout=30)
        rare = {"override": "replace", "level": "ready", "period": "1h", "exec": command}
        container.add_layer("rare", {"checks": {"rare": rare}})
        assert container.get_check("rare").status == ops.pebble.CheckStatus.UP
        assert readyhook.check(target).reason.endswith("its check rare has not run since it started")
        if getattr(container.get_check("rare"), "successes", None) is None:
            return  # an older Pebble cannot be told to run a check
        # It passes for the old process.
        container.pebble._request("POST", "/v1/checks/refresh", body={"name": "rare"})
        container.restart(name)
        assert readyhook.check(target, timeout=30).reason.endswith("its check rare has not run since it started")


def test_the_web_app_is_not_active_while_its_service_keeps_crashing(root, folder, monkeypatch):
    charm = examples.load("web-app")
    monkeypatch.setattr(charm, "ENV_FILE", str(folder / "app.env"))
    monkeypatch.setattr(ops.Unit, "get_container", lambda _unit, _name: root.container)
    serve = f"cd {folder}; echo $1 >word; while test ! -e broken; do sleep 0.1; done; sleep 1.5; exit 1"
    (folder / "serve").write_text(serve)
    context = testing.Context(charm.WebAppCharm)
    with services.postgres() as database:
        database.promote()
        offer = {"endpoints": f"127.0.0.1:{database.port}", "username": "app", "password": "x"}
        state = testing.State(
            config={"command": f"sh {folder}/serve"},
            containers=[testing.Container("app")],
            relations=[testing.Relation("database", remote_app_data=offer)],
        )
        state = context.run(context.on.config_changed(), state)
        assert state.unit_status == ops.ActiveStatus()
        state = dataclasses.replace(state, config={"command": f"sh {folder}/serve again"})
        with mock.patch.object(ops.Container, "restart", side_effect=MemoryError), pytest.raises(
            Exception, match="Mem"
        ):
            context.run(context.on.config_changed(), state)
        state = context.run(context.on.config_changed(), state)
        assert (state.unit_status, (folder / "word").read_text()) == (ops.ActiveStatus(), "again\n")
        (folder / "broken").touch()
        for moment in "backoff", ops.pebble.ServiceStatus.ACTIVE:
            eventually(lambda moment=moment: root.container.get_service("app").current == moment)
            state = context.run(context.on.update_status(), state)
            assert state.unit_status.name == "waiting"
    root.container.stop("app")


def test_files_in_a_container_are_validated_there_and_rolled_back(rootless):
    container, folder = rootless.container, rootless.folder / "settings"
    conf, watched = in_container(container, folder / "app.conf"), in_container(container, folder)
    name = add(rootless, f"sleep 1.2; grep -rq bad {folder} && exit 3; exec sleep 600", **{"on-failure": "ignore"})
    given = {"ready": pebble(container, name), "rollback": True, "timeout": 30}
    given["validate"] = ["sh", "-c", f'test -n "$PEBBLE" && ! grep -r invalid {folder}']

    def restart(**more):
        return readyhook.restart("app", lambda: container.restart(name), **given, **more)

    readyhook.render_file(conf, "one", restarts="app", mode="0640")
    (folder / "link").symlink_to("app.conf")
    assert [restart(watch=watched), restart(watch=watched)] == [True, False]
    before = contents(folder)
    readyhook.render_file(conf, "invalid", restarts="app", mode="0600")
    with pytest.raises(readyhook.NotReady, match=r"sh rejected the files(?s:.*)rolled back"):
        restart()
    assert contents(folder) == before
    container.push(folder / "new.conf", "bad")
    (folder / "link").unlink()
    with pytest.raises(readyhook.NotReady, match=r"it has failed(?s:.*)rolled back") as raised:
        restart(watch=watched)
    assert (raised.value.rolled_back, sorted(contents(folder)), os.readlink(folder / "link")) == (
        True,
        sorted(before),
        "app.conf",
    )
    assert readyhook.check(pebble(container, name))


def test_a_rollback_that_outlasts_its_hook_does_not_start_anew(rootless, monkeypatch):
    """Each hook renders the charm's config, bad or not. The service is slow for as long as it lacks `go`."""
    monkeypatch.setenv("JUJU_UNIT_NAME", "app/0")
    container, folder, starts = rootless.container, rootless.folder, []
    conf, go, up = folder / "slow.conf", folder / "slow.go", folder / "slow.up"
    script = f"sleep 1.2; grep -q bad {conf} && exit 3; until test -e {go}; do sleep 0.1; done; touch {up}; sleep 600"
    name = add(rootless, script, **{"on-failure": "ignore"})

    def start():
        starts.append(conf.read_text())
        up.unlink(missing_ok=True)
        container.restart(name)

    def hook(content, timeout=60, **more):
        readyhook.render_file(in_container(container, conf), content, restarts="app")
        ready = [pebble(container, name), f"file:{up}"]
        try:
            readyhook.restart("app", start, ready=ready, rollback=True, timeout=timeout, stable=1.5, **more)
        except readyhook.NotReady as error:
            return conf.read_text(), error.rolled_back, status(error).name
        return conf.read_text()

    go.touch()
    assert hook("good") == "good"
    go.unlink()
    assert [hook("bad", timeout=4)[:2] for _ in range(2)] == [("good", False)] * 2
    go.touch()
    assert [hook("bad") for _ in range(2)] == [("good", True, "blocked")] * 2
    assert (starts, readyhook.restart_due("app")) == (["good", "bad", "good"], False)
    assert hook("bad", force=True)[:2] == ("good", True)
    assert (hook("better"), starts[3:]) == ("better", ["bad", "good", "better"])
    container.stop(name)
