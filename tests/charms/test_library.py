"""`readyhook.charm`, under `ops.testing`."""

import os
import socket
import subprocess
import sys
from unittest import mock

import ops
import pytest
from ops import testing

import readyhook
import readyhook.charm
from readyhook.changes.state_folder import StateFolder
from readyhook.charm import in_container
from tests.support import fakes

META = {"name": "example", "containers": {"app": {}}}


def fail():
    raise readyhook.Failed("the disk is gone")


def test_a_report_becomes_a_status(tmp_path):
    def status(*targets):
        return readyhook.charm.status(readyhook.charm.check(*targets))

    missing = readyhook.target(f"file:{tmp_path}/none", name="marker")
    assert status(lambda: True) == ops.ActiveStatus()
    assert status(missing) == ops.WaitingStatus("marker: there is no such file")
    assert status(missing, fail) == ops.BlockedStatus("fail(): the disk is gone (and 1 more)")
    long = status(f"file:{tmp_path}/{'x' * 200}").message
    assert long.endswith("...: there is no such file")
    assert len(long) <= 120
    assert readyhook.charm.status(readyhook.RenderError("x" * 200)) == ops.BlockedStatus("x" * 117 + "...")


def test_a_wait_is_short_and_does_not_raise():
    answers = iter([False, False, True])
    assert readyhook.charm.wait(lambda: next(answers))
    assert readyhook.charm.wait(lambda: False, timeout=0.2).timed_out
    for function in readyhook.charm.wait, readyhook.charm.check:
        with pytest.raises(readyhook.UsageError, match="at most 60 s"):
            function(lambda: True, timeout="5m")


@pytest.mark.parametrize("asks_in", ["config_changed", "look_action", "collect_unit_status"])
def test_a_retry_comes_once_in_each_run_until_it_succeeds(asks_in):
    calls, world = [], {"ask": True, "ready": False}

    class Charm(ops.CharmBase):
        def __init__(self, framework):
            super().__init__(framework)
            self.retry = readyhook.charm.Retry(self, self.again)
            framework.observe(getattr(self.on, asks_in), self.ask)

        def ask(self, _):
            if world["ask"]:
                self.retry.later()
                self.retry.later()

        def again(self):
            calls.append(world["ready"])
            if not world["ready"]:
                self.retry.later()

    context = testing.Context(Charm, meta={"name": "example"}, actions={"look": {}})
    first = context.on.action("look") if asks_in == "look_action" else context.on.config_changed()
    state = context.run(first, testing.State())
    assert (calls, len(state.deferred)) == ([], 1)
    state = context.run(first, state)
    assert (calls, len(state.deferred)) == ([False], 1)
    world["ask"] = False
    assert not context.run(context.on.stop(), state).deferred
    assert calls == [False]
    world["ready"] = True
    for _ in range(2):
        state = context.run(context.on.update_status(), state)
    assert (calls, list(state.deferred)) == ([False, True], [])


def test_a_due_restart_outlives_a_failed_hook_and_an_upgrade_and_belongs_to_one_unit(tmp_path):
    restarted = []

    class Charm(ops.CharmBase):
        def __init__(self, framework):
            super().__init__(framework)
            framework.observe(self.on.config_changed, self.write)
            framework.observe(self.on.upgrade_charm, self.restart)

        def write(self, _):
            readyhook.render_env(tmp_path / "app.env", {"A": "1"}, restarts="app")
            raise RuntimeError("the hook fails")

        def restart(self, _):
            readyhook.restart("app", lambda: restarted.append(self.unit.name))

    def run(event, unit):
        # Each run has a new charm directory, and no stored state.
        context = testing.Context(Charm, meta={"name": "example"}, unit_id=unit)
        context.run(getattr(context.on, event)(), testing.State())

    with pytest.raises(Exception, match="the hook fails"):
        run("config_changed", 0)
    for unit in 1, 0, 0:
        run("upgrade_charm", unit)
    assert restarted == ["example/0"]


def test_the_core_does_not_import_ops(tmp_path):
    script = "import readyhook, sys; [getattr(readyhook, n) for n in readyhook.__all__]; print('ops' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def connected(can_connect):
    context = testing.Context(ops.CharmBase, meta=META)
    state = testing.State(containers=[testing.Container("app", can_connect=can_connect)])
    return context(context.on.update_status(), state)


@pytest.fixture
def container():
    with connected(True) as manager:
        yield manager.charm.unit.get_container("app")
        manager.run()


def test_a_container_gives_the_same_outcomes_as_a_local_file(container, tmp_path):
    def outcomes(path):
        steps = [
            lambda **more: readyhook.render_env(path, {"A": "1", "B": "é $x"}, dry_run=True, **more),
            lambda **more: readyhook.render_env(path, {"A": "1", "B": "é $x"}, **more),
            lambda **more: readyhook.render_env(path, {"B": "é $x", "A": 1}, **more),
            lambda **more: readyhook.render_env(path, {"A": "1", "B": "é $x"}, mode="0640", **more),
            lambda **more: readyhook.render_env(path, {"C": "2"}, merge=True, **more),
            lambda **more: readyhook.render_compose(path, {"services": {"web": {"image": "a"}}}, **more),
            lambda **more: readyhook.render_file(path, b"\xff\r\n", **more),
            lambda **more: readyhook.render_file(path, b"\xff\r\n", **more),
            lambda **more: readyhook.remove(path, **more),
            lambda **more: readyhook.remove(path, **more),
        ]
        for step in steps:
            change = step(restarts="app")
            yield change.outcome, list(change.changed_keys), readyhook.restart("app", lambda: None)

    seen = list(outcomes(in_container(container, "/etc/app/deep/app.env")))
    assert seen == list(outcomes(tmp_path / "deep/app.env"))
    assert [outcome for outcome, _, _ in seen] == (
        [
            "created",
            "created",
            "unchanged",
            "tidied",
            "updated",
            "updated",
            "updated",
            "unchanged",
            "removed",
            "unchanged",
        ]
    )


def test_mode_and_owner_in_a_container(container):
    file = in_container(container, "/app.env")
    readyhook.render_env(file, {"A": "1"}, owner=os.geteuid(), group=os.getegid())
    assert container.list_files("/app.env")[0].permissions == 0o600
    container.push("/app.env", "# Kept.\nA=1\n", permissions=0o644)
    assert readyhook.render_env(file, {"A": "1"}, mode="0400").outcome == "tidied"
    assert container.pull("/app.env").read() == "# Kept.\nA=1\n"
    found = container.list_files("/app.env")[0]
    assert found.permissions == 0o400
    assert not readyhook.render_env(file, {"A": "1"}, owner=found.user, group=found.group)


def test_a_cni_config_in_a_container_is_warned_of_an_earlier_one(container):
    container.push("/net.d/05-old.conf", "{}", make_dirs=True)
    config = {"cniVersion": "1.0.0", "name": "net", "plugins": [{"type": "bridge"}]}
    change = readyhook.render_cni(in_container(container, "/net.d/10-net.conflist"), config)
    assert "runtimes will use 05-old.conf" in change.warnings[0]


@pytest.mark.parametrize("options", [{"mode": "4755"}, {"validate": "true %s"}, {"backup": True}])
def test_what_pebble_cannot_do_is_refused_before_anything_is_due(container, options):
    if "backup" in options:
        container.push("/app.conf", "old")
    with pytest.raises(readyhook.RenderError):
        readyhook.render_file(in_container(container, "/app.conf"), "new", restarts="app", **options)
    assert container.exists("/app.conf") == ("backup" in options)
    assert not readyhook.restart_due("app")


def test_paths_that_are_no_files(container):
    with pytest.raises(readyhook.RenderError, match="absolute path"):
        in_container(container, "app.env")
    container.make_dir("/etc")
    with pytest.raises(readyhook.WriteError, match="it is a directory"):
        readyhook.remove(in_container(container, "/etc"))


def test_a_container_that_is_not_up_is_a_write_error():
    with connected(False) as manager:
        file = in_container(manager.charm.unit.get_container("app"), "/app.env")
        with pytest.raises(readyhook.WriteError, match="in container app: Pebble does not answer") as raised:
            readyhook.render_env(file, {"A": "1"})
        assert readyhook.charm.status(raised.value).name == "waiting"
        manager.run()


@pytest.mark.parametrize("script", [fakes.stay_silent, fakes.say(b"")])
def test_a_pebble_that_hangs_or_hangs_up_is_a_write_error(tmp_path_factory, script):
    path = tmp_path_factory.mktemp("pebble") / "socket"
    with fakes.tcp_server(script, address=path):
        container = ops.Container("app", mock.MagicMock(), ops.pebble.Client(str(path), timeout=0.2))
        with pytest.raises(readyhook.WriteError, match="in container app: Pebble does not answer"):
            readyhook.render_env(in_container(container, "/app.env"), {"A": "1"})
        for service in None, "app":
            report = readyhook.charm.check(readyhook.charm.pebble(container, service))
            assert readyhook.charm.status(report).message.endswith(": Pebble does not answer")


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ops.pebble.ConnectionError("no socket"), ops.WaitingStatus("Pebble does not answer")),
        (socket.timeout(), ops.WaitingStatus("Pebble does not answer")),
        (ops.pebble.TimeoutError("change 3"), ops.WaitingStatus("Pebble has not finished in time")),
        (ops.pebble.APIError({}, 400, "", "bad\nlayer"), ops.BlockedStatus("bad layer")),
        (ops.pebble.PathError("not-found", "no /a"), ops.BlockedStatus("no /a")),
        (ops.pebble.ExecError(["migrate"], 2, "hunter22", ""), ops.BlockedStatus("migrate failed with exit code 2")),
    ],
)
def test_an_error_of_pebbles_becomes_a_status(error, status):
    assert readyhook.charm.status(error) == status


@pytest.mark.parametrize(
    ("service", "check", "status"),
    [
        ("active", {}, ops.ActiveStatus()),
        ("active", {"failures": 1}, ops.WaitingStatus("pebble:app/web: its check up fails")),
        ("active", {"status": ops.pebble.CheckStatus.DOWN}, ops.WaitingStatus("pebble:app/web: its check up fails")),
        ("inactive", {}, ops.WaitingStatus("pebble:app/web: it is not running")),
        ("error", {}, ops.BlockedStatus("pebble:app/web: it has failed, and Pebble will not restart it")),
    ],
)
def test_a_simulated_service(service, check, status):
    planned = {"level": "ready", "startup": "enabled", "threshold": 3}
    layer = {"services": {"web": {"override": "replace", "command": "web"}}, "checks": {"up": planned}}
    app = testing.Container(
        "app",
        can_connect=True,
        layers={"app": ops.pebble.Layer(layer)},
        service_statuses={"web": ops.pebble.ServiceStatus(service)},
        check_infos=[testing.CheckInfo("up", level=ops.pebble.CheckLevel.READY, **check)],
    )
    context = testing.Context(ops.CharmBase, meta=META)
    with context(context.on.update_status(), testing.State(containers=[app])) as manager:
        container = manager.charm.unit.get_container("app")
        target = readyhook.charm.pebble(container, "web")
        assert (readyhook.charm.status(readyhook.charm.check(target)), target()) == (status, status.name == "active")
        assert readyhook.charm.check(readyhook.charm.pebble(container))
        assert readyhook.charm.pebble(container, "web", checks="up")() == (status.name == "active")
        assert readyhook.charm.pebble(container, "web", checks=[])() == (service == "active")
        mistyped = readyhook.charm.check(readyhook.charm.pebble(container, "web", checks="upp"))
        assert mistyped.reason.endswith("no check upp; did you mean up?") == (service == "active")
        manager.run()


def test_a_simulated_validator():
    execs = [testing.Exec(["accept"]), testing.Exec(["reject"], return_code=1, stderr="line 3 is wrong")]
    context = testing.Context(ops.CharmBase, meta=META)
    state = testing.State(containers=[testing.Container("app", can_connect=True, execs=execs)])
    with context(context.on.update_status(), state) as manager:
        container = manager.charm.unit.get_container("app")
        file = in_container(container, "/etc/app.conf")
        assert readyhook.render_file(file, "good", validate="accept %s")
        with pytest.raises(readyhook.RenderError, match="reject rejected it with exit code 1: line 3 is wrong"):
            readyhook.render_file(file, "bad", validate="reject %s")
        assert [each.name for each in container.list_files("/etc")] == ["app.conf"]
        assert container.pull("/etc/app.conf").read() == "good"
        manager.run()


def test_a_callable_that_loads_stored_state_fails_and_says_why():
    class Charm(ops.CharmBase):
        stored = ops.StoredState()

    context = testing.Context(Charm, meta={"name": "example"})
    with context(context.on.update_status(), testing.State()) as manager:
        report = readyhook.charm.wait(lambda: manager.charm.stored.ready)
        assert (report.failed, "StoredState" in report.reason, "thread" in report.reason) == (True, True, True)
        manager.run()


def test_the_plugin_keeps_restarts_out_of_the_machine_and_apart(tmp_path):
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["readyhook.testing"]\n')
    (tmp_path / "test_it.py").write_text(
        "import pytest, readyhook\n"
        "@pytest.fixture(scope='module', autouse=True)\n"
        "def early():\n"
        "    readyhook.render_file('early', '', restarts='app')\n"
        "@pytest.mark.parametrize('text', 'ab')\n"
        "def test_it(text, readyhook_state_dir):\n"
        "    assert not readyhook.restart_due('app')\n"
        "    assert readyhook.render_file('a', text, restarts='app').restart_due\n"
        "    assert readyhook_state_dir.exists()\n"
    )
    (tmp_path / "test_unrelated.py").write_text(
        "import os, pytest\n"
        "from unittest import mock\n"
        "@pytest.fixture(scope='module', autouse=True)\n"
        "def mocked():\n"
        "    with mock.patch('uuid.uuid4', None), mock.patch('os.urandom', None), mock.patch('os.environ', {}):\n"
        "        yield\n"
        "@pytest.mark.parametrize('again', 'ab')\n"
        "def test_it(again, request):\n"
        "    assert 'readyhook' not in str([request.fixturenames, list(os.environ)]).lower()\n"
    )
    (tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "pytest", "-q", "-pno:hypothesispytest", "-pno:tmpdir"]
    env = {**os.environ, "TMPDIR": str(tmp_path / "tmp"), "READYHOOK_STATE_DIR": ""}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "4 passed" in done.stdout, done.stdout
    assert not os.listdir(tmp_path / "tmp")


@pytest.mark.parametrize("where", ["environment", "fixture"])
def test_the_plugin_leaves_the_users_state_directory_in_force(tmp_path, where):
    mine = tmp_path / "mine"
    (tmp_path / "test_it.py").write_text(
        "import os, pytest, readyhook\n"
        "@pytest.fixture(scope='session', autouse=True)\n"
        "def early():\n"
        f"    os.environ.update({ {'READYHOOK_STATE_DIR': str(mine)} if where == 'fixture' else {} })\n"
        "@pytest.mark.parametrize('name', 'ab')\n"
        "def test_it(name):\n"
        "    readyhook.render_file(name, '', restarts=name)\n"
    )
    env = {**os.environ, "READYHOOK_STATE_DIR": str(mine) if where == "environment" else ""}
    command = [sys.executable, "-m", "pytest", "-q", "-pno:hypothesispytest", "-preadyhook.testing"]
    subprocess.run(command, cwd=tmp_path, env=env, check=True)
    assert [readyhook.restart_due(name, state_dir=mine) for name in "ab"] == [True, True]


def test_a_units_state_lies_in_jujus_folder_for_it_unless_it_has_older_state(tmp_path, monkeypatch):
    agent = tmp_path / "agents/unit-my-app-0"
    monkeypatch.delenv("READYHOOK_STATE_DIR")
    monkeypatch.setenv("JUJU_UNIT_NAME", "my-app/0")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 170)
    monkeypatch.setenv("JUJU_CHARM_DIR", str(tmp_path / "simulated"))
    assert StateFolder().path() == f"{tmp_path}/readyhook/units/my-app-0"
    monkeypatch.setenv("JUJU_CHARM_DIR", f"{agent}/charm")
    assert StateFolder().path() == f"{agent}/readyhook/units/my-app-0"
    (tmp_path / "readyhook/units/my-app-0").mkdir(parents=True)
    assert StateFolder().path() == f"{tmp_path}/readyhook/units/my-app-0"


def test_a_container_path_of_pathops_stands_for_a_path(container):
    pathops = pytest.importorskip("charmlibs.pathops")
    folder = pathops.ContainerPath("/etc/app", container=container)
    assert readyhook.render_env(folder / "app.env", {"A": "1"})
    assert readyhook.render_files([{"path": folder / "b", "content": "b"}])
    assert [readyhook.restart("app", lambda: None, watch=folder) for _ in range(2)] == [True, False]
    assert readyhook.remove(folder / "b")
    assert readyhook.restart("app", lambda: None, watch=[folder])
    assert [(each.name, each.read_text()) for each in folder.iterdir()] == [("app.env", "A=1\n")]


def test_a_template_takes_jinjas_options_for_whitespace(tmp_path):
    path = tmp_path / "a.j2"
    path.write_text("  {% if true %}\nA={{ a }}\n  {% endif %}\nB=2\n")
    assert readyhook.template(path, {"a": 1}) == "  \nA=1\n  \nB=2\n"
    assert readyhook.template(path, {"a": 1}, trim_blocks=True, lstrip_blocks=True) == "A=1\nB=2\n"
    assert readyhook.template(path, {"a": 1}, trim_blocks=True, keep_trailing_newline=False) == "  A=1\n  B=2"
