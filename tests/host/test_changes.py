"""`watch`, `rollback` and the choice of a reload, on a real systemd."""

import shlex
import sys

import pytest

from tests.support import ansible, systemd
from tests.support.processes import eventually
from tests.support.programs import BIN, need

from . import random_changes
from .watched import Watched

pytestmark = pytest.mark.slow


@pytest.fixture
def app(system):
    """It runs, and has been taken over."""
    app = Watched(system).started()
    assert app.restart() == (0, f"{app.name}: no restart is due\n")
    yield app
    system.systemctl("stop", "--no-block", app.name)


def test_a_unit_that_started_before_the_last_change_is_not_taken_for_current(system):
    app = Watched(system).started()
    app.write("two")
    assert [app.restart()[1] for _ in range(2)] == [f"{app.name}: restarted\n", f"{app.name}: no restart is due\n"]
    app.has_logged("start one", "start two")


def test_a_restart_by_the_roles_own_handler_is_not_repeated_and_its_files_become_the_good_ones(app):
    app.write("two")
    app.system.systemctl("restart", app.name)
    app.has_logged("start one", "start two")
    assert app.restart() == (0, f"{app.name}: no restart is due\n")
    app.write("bad")
    assert app.restart()[0] == 1
    app.has_logged("start one", "start two", "start bad", "start two")


@pytest.mark.parametrize("flags", [[], ["--reload"]])
def test_a_change_that_crashes_it_is_undone(app, flags):
    app.write("bad")
    code, said = app.restart(*flags, stable=None if flags else "1")
    assert (code, "it exited with code 3\n  log: cannot use it\nrolled back" in said) == (1, True), said
    app.has_logged("start one", f"{'reload' if flags else 'start'} bad", "start one")
    assert app.restart() == (0, f"{app.name}: no restart is due\n")


def test_its_log_is_shown_without_the_secrets_of_its_files(app):
    app.write("bad\npassword = correct-horse")
    assert "\n  log: cannot use it ***\nrolled back" in app.restart(stable="3")[1]


def test_with_a_way_back_the_first_crash_is_enough(system):
    app = Watched(system, "Restart=always", "RestartSec=600").started()
    app.restart()
    app.write("bad")
    assert "it keeps restarting: it exited with code 3" in app.restart(stable="1")[1]
    app.has_logged("start one", "start bad", "start one")


def test_a_rejected_change_leaves_the_process_alone_but_one_that_others_have_loaded_does_not(app):
    validate = f"--validate=grep -qv bad {app.conf}"
    app.write("bad")
    assert "rolled back" in app.restart(validate)[1]
    app.has_logged("start one")
    app.write("bad")
    app.system.systemctl("restart", app.name)
    app.system.reach(app.name, "failed")
    assert "rolled back" in app.restart(validate)[1]
    app.has_logged("start one", "start bad", "start one")


def test_files_that_are_as_they_were_are_due_if_others_have_loaded_another_version_meanwhile(app):
    app.write("two")
    app.system.systemctl("restart", app.name)
    app.has_logged("start one", "start two")
    app.write("one")
    assert [app.restart()[1].split(": ")[1] for _ in range(2)] == ["restarted\n", "no restart is due\n"]


def test_a_reload_that_nginx_has_not_taken_is_no_success(system):
    folder = system.folder / "nginx"
    folder.mkdir()
    temporary = " ".join(f"{each}_temp_path /run;" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))

    def change(address):
        server = f"access_log off; {temporary} server {{ listen {address}; }}"
        (folder / "conf").write_text(f"daemon off; user root; pid /run/nginx.pid; events {{}} http {{ {server} }}")
        flags = f"--watch={folder}", "--reload", "--rollback", "--stable=0", "--timeout=4", "--state-dir=/run/state"
        return system.run(BIN / "readyhook", "restart", "nginx", "--unit=nginx", *flags).stderr

    # A worker ends if it cannot change its user, which nothing can here unless it is the user already.
    command = f"exec {need('unshare')} --user {need('nginx')} -e stderr -c {folder}/conf"
    system.add(command, "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'", name="nginx.service")
    assert [change(f"127.0.0.1:{port}") for port in (7301, 7302)] == ["nginx: restarted\n"] * 2
    said = change("192.0.2.1:80")
    assert ("it has no new workers" in said, "rolled back" in said, "7302" in (folder / "conf").read_text()) == (
        True,
    ) * 3, said


def test_a_part_that_the_unit_does_not_start_is_started_on_the_way_back(system):
    whole = system.start("true", "Type=oneshot", "RemainAfterExit=yes", until="exited")
    app = Watched(system, "[Unit]", f"PartOf={whole}").started()
    assert app.restart(unit=whole)[0] == 0
    app.write("bad")
    assert "\nrolled back" in app.restart(unit=whole, stable="1")[1]
    assert (app.events()[-1], system.property(app.name, "SubState")) == ("start one", "running")


def test_a_broken_unit_file_is_undone_and_the_manager_reloaded(app):
    flags = f"--watch={app.unit_file}", "--reload"
    assert app.restart(*flags)[0] == 0
    good = app.unit_file.read_text()
    app.unit_file.write_text(good.replace("/bin/sh", "/no/such"))
    code, said = app.restart(*flags, stable="1")
    assert (code, "rolled back" in said, app.unit_file.read_text()) == (1, True, good), said
    assert app.system.property(app.name, "SubState") == "running"


def edit_then_restart_without_the_manager(app):
    app.unit_file.write_text(f"{app.unit_file.read_text()}\nEnvironment=A=1\n")
    app.system.systemctl("restart", app.name)
    app.system.systemctl("daemon-reload")


def remove_the_drop_in(app):
    app.drop_in.unlink()
    app.system.systemctl("daemon-reload")


@pytest.mark.parametrize(
    ("change", "is_enough"),
    [
        (lambda app: [path.touch() for path in (app.unit_file, app.drop_in, app.variables, app.key)], True),
        (lambda app: app.variables.unlink(), False),
        (lambda app: app.key.write_text("new"), False),
        (remove_the_drop_in, False),
        (edit_then_restart_without_the_manager, False),
    ],
)
def test_a_reload_is_chosen_by_what_it_came_up_with(system, change, is_enough):
    app = Watched(system)
    app.variables, app.key = system.folder / f"{app.name}.env", system.folder / f"{app.name}.key"
    app.drop_in = system.folder / f"units/{app.name}.d/more.conf"
    app.drop_in.parent.mkdir()
    app.drop_in.write_text(f"[Service]\nEnvironmentFile=-{app.variables}\nLoadCredential=key:{system.folder}/%n.key\n")
    app.variables.write_text("A=1\n")
    app.key.write_text("old")
    assert app.started().restart()[0] == 0
    app.write("two")
    change(app)
    code, said = app.restart("--reload")
    assert (code, "instead of reloading" not in said) == (0, is_enough), said
    eventually(lambda: app.events()[-1] == f"{'reload' if is_enough else 'start'} two")


def test_a_generated_unit_is_made_anew(tmp_path):
    (tmp_path / "none").mkdir()
    unit = f"[Service]\\nExecStart=/bin/sh -c 'echo %s >{tmp_path}/ran; exec sleep 600'\\nExecReload=/bin/true\\n"
    (tmp_path / "none/generate").write_text(
        f'#!/bin/sh\n[ "$1" ] && printf "{unit}" $(cat {tmp_path}/tag) >$1/app.service\n'
    )
    (tmp_path / "none/generate").chmod(0o755)
    with systemd.systemd(tmp_path) as system:
        for tag in "one", "two":
            (tmp_path / "tag").write_text(tag)
            flags = "--unit=app", "--reload", f"--watch={tmp_path}/tag", "--stable=0.1", "--state-dir=/run/state"
            done = system.run(BIN / "readyhook", "restart", "app", *flags)
            assert (done.returncode, (tmp_path / "ran").read_text()) == (0, f"{tag}\n"), done.stderr


@pytest.mark.parametrize(("named", "port"), [("service", 7101), ("socket", 7201)])
def test_a_socket_moves_to_its_new_port(system, named, port):
    app = Watched(system)
    socket = app.unit_file.with_suffix(".socket")
    for number in port, port + 1:
        socket.write_text(f"[Socket]\nListenStream=127.0.0.1:{number}\n")
        if number == port:
            system.systemctl("daemon-reload")
            system.systemctl("start", socket.name)
            app.started()
        code, said = app.restart(f"--watch={socket}", "--reload", unit=app.unit_file.with_suffix(f".{named}").name)
        assert (code, f":{number} " in system.run("ss", "-Hltn").stdout) == (0, True), said
    app.has_logged("start one", "start one")


def test_several_units_in_one_call_or_in_one_each(app):
    other = Watched(app.system, conf=app.conf).started()
    app.write("two")
    assert app.restart(f"--unit={other.name}")[0] == 0
    app.write("three")
    said = [app.restart(unit=each.name)[1] for each in (app, other, app, other)]
    assert ["no restart" not in each for each in said] == [True, True, False, False]
    for each in app, other:
        each.has_logged("start one", "start two", "start three")


def test_force_and_start(app):
    assert [app.restart(flag)[1].split(": ")[1] for flag in ("--start", "--force")] == [
        "no restart is due\n",
        "restarted\n",
    ]
    app.system.systemctl("stop", app.name)
    assert [app.restart(*flags)[1].split(": ")[1] for flags in ([], ["--start"])] == [
        "no restart is due\n",
        "restarted\n",
    ]
    app.has_logged(*["start one"] * 3)


@pytest.mark.parametrize("command", [["systemctl", "restart"], ["/bin/systemctl", "-q", "reload-or-restart"]])
def test_systemctl_as_the_command_is_as_safe_as_unit(app, command):
    app.write("bad")
    code, said = app.restart("--stable=1", "--", *command, app.name, unit="", stable=None)
    assert (code, "it exited with code 3" in said, "rolled back" in said) == (1, True, True), said


def test_a_slow_service_is_judged_by_what_it_has_logged_since_the_try_that_started_it(app):
    script = f"""if True:
        import readyhook
        ready = readyhook.target("file:{app.log}", expect_text="^up$")
        print(readyhook.restart("{app.name}", unit="{app.name}", watch="{app.conf.parent}", ready=ready, timeout=2,
                                stable=0, state_dir="{app.state}"))
    """
    with open(app.log, "a", buffering=1) as log:
        log.write("up\n")
        app.write("two")
        assert "since the restart does not match" in app.system.run(sys.executable, "-c", script).stderr
        log.write("up\n")
    assert app.system.run(sys.executable, "-c", script).stdout == "True\n"
    app.has_logged("start one", "up", "start two", "up")


def test_random_edits_kills_and_rivals(system):
    random_changes.run(system, seed=1, steps=12)


def test_the_module_after_other_modules_in_check_mode_and_as_their_handler(app, tmp_path, host_python):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.join(app.system.enter)} TMPDIR=/run {host_python} "$@"\n')
    python.chmod(0o755)
    given = {"name": app.name, "unit": [app.name], "state_dir": str(app.state), "stable": 0.5}
    watching = {"readyhook.deploy.restart": {**given, "watch": str(app.conf.parent), "rollback": True}}

    def edit(word, **more):
        return {"ansible.builtin.lineinfile": {"path": str(app.conf), "regexp": ".", "line": word}, **more}

    tasks = [
        edit("bad"),
        {"name": "foreseen", **watching, "check_mode": True},
        {"name": "undone", **watching, "ignore_errors": True},
        {"name": "again", **watching},
        edit("two", notify="handler"),
    ]
    hosts = {"target": {**ansible.LOCAL, "ansible_python_interpreter": str(python), "ansible_remote_tmp": "/run"}}
    handlers = [{"name": "handler", "readyhook.deploy.restart": given}]
    run = ansible.run_tasks(tmp_path, tasks, hosts=hosts, play={"handlers": handlers}).succeeded()
    assert (run["foreseen"]["changed"], run["foreseen"]["files"]) == (True, [str(app.conf)])
    assert (run["undone"]["rolled_back"], run["undone"]["restart_due"], run["again"]["changed"]) == (True, False, False)
    app.has_logged("start one", "start bad", "start one", "start two")
