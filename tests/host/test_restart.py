"""Restarts of units, on a real systemd."""

import json
import os
import shlex
import sys

import pytest

import readyhook
from tests.support import ansible
from tests.support.processes import eventually
from tests.support.programs import BIN

pytestmark = pytest.mark.slow


class Service:
    """A unit that logs the word on its command line at each start, and `reloaded` at each reload."""

    def __init__(self, system, name):
        self.system, self.name, self.state = system, name, system.folder / "state"
        self.file, self.log = system.folder / "units" / f"{name}.service", system.folder / f"{name}.log"
        self.log.touch()

    def command(self, word, then="exec sleep 600"):
        return f"ExecStart=/bin/sh -c 'echo {word} >>{self.log}; {then}'"

    def text(self, word="one", *settings, **more):
        reload = f"ExecReload=/bin/sh -c 'echo reloaded >>{self.log}'"
        return "\n".join(["[Service]", self.command(word, **more), reload, *settings, ""])

    def write(self, *words, **more):
        self.render(self.file, self.text(*words, **more))

    def render(self, path, text):
        readyhook.render_file(path, text, restarts=self.name, state_dir=self.state)

    def change(self):
        self.render(self.system.folder / f"{self.name}.conf", os.urandom(8).hex())

    def restart(self, *flags, stable="0.05"):
        """Return the exit code, and what it said."""
        given = [self.name, f"--unit={self.name}", f"--state-dir={self.state}", *flags]
        done = self.system.run(BIN / "readyhook", "restart", *given, *([f"--stable={stable}"] if stable else []))
        assert self.due == bool(done.returncode), done.stderr
        return done.returncode, done.stderr

    def logged(self, *words):
        eventually(lambda: len(self.log.read_text().split()) >= len(words))
        assert tuple(self.log.read_text().split()) == words

    @property
    def due(self):
        return readyhook.restart_due(self.name, state_dir=self.state)


@pytest.fixture
def new(system):
    service = Service(system, f"new-{os.urandom(4).hex()}")
    yield service
    system.systemctl("stop", "--no-block", service.name)


@pytest.fixture
def api(new):
    new.write()
    new.system.systemctl("daemon-reload")
    new.system.systemctl("start", new.name)
    readyhook.restart(new.name, lambda: new.logged("one"), state_dir=new.state)
    return new


def edit_the_file(api):
    api.write("two")


def keep_the_mtime(api):
    before = api.file.stat()
    api.write("two")
    os.utime(api.file, ns=(before.st_atime_ns, before.st_mtime_ns))


def add_a_drop_in(api):
    api.render(f"{api.file}.d/new.conf", f"[Service]\nExecStart=\n{api.command('two')}\n")


def let_another_reload_the_manager(api):
    add_a_drop_in(api)
    api.system.systemctl("daemon-reload")


@pytest.mark.parametrize("change", [edit_the_file, keep_the_mtime, add_a_drop_in, let_another_reload_the_manager])
def test_a_new_command_runs_even_if_only_a_reload_was_asked_for(api, change):
    change(api)
    code, said = api.restart("--reload")
    assert (code, "instead of reloading it" in said) == (0, True)
    api.logged("one", "two")


def test_the_manager_is_reloaded_only_when_needed_and_the_start_limit_is_no_obstacle(new):
    def loaded():
        return new.system.systemctl("show", "--property=UnitsLoadTimestampMonotonic")

    new.write("one", "[Unit]", "StartLimitBurst=1", "StartLimitIntervalSec=1h")
    assert new.restart() == (0, f"{new.name}: restarted\n")
    before = loaded()
    for flags in [], ["--reload"]:
        new.change()
        assert new.restart(*flags) == (0, f"{new.name}: restarted\n")
    assert new.restart() == (0, f"{new.name}: no restart is due\n")
    assert loaded() == before != ""
    new.logged("one", "one", "reloaded")


def test_a_reload_gives_way_to_a_new_environment_and_starts_a_stopped_unit(new):
    variables = new.system.folder / f"{new.name}.env"
    new.write("${WORD}", f"EnvironmentFile={variables}")
    for word in "one", "two":
        new.render(variables, f"WORD={word}\n")
        assert new.restart("--reload")[0] == 0
    new.system.systemctl("daemon-reload")
    new.change()
    assert new.restart("--reload")[0] == 0
    new.system.systemctl("stop", new.name)
    new.change()
    assert new.restart("--reload")[0] == 0
    new.logged("one", "two", "reloaded", "two")


@pytest.mark.parametrize(
    ("then", "settings", "cause"),
    [
        (
            "echo no login for $PASSWORD; sleep 0.3; exit 3",
            ["Environment=PASSWORD=hunter22"],
            "code 3\n  log: no login",
        ),
        ("echo nothing to do", [], "it is not running\n  log: nothing to do"),
        ("exit 3", ["Type=notify"], "it exited with code 3"),
        (
            "exit 3",
            ["Restart=always", "[Unit]", "StartLimitIntervalSec=0"],
            "it keeps restarting: it exited with code 3",
        ),
        ("sleep 600", ["[Unit]", "ConditionPathExists=/nowhere"], "it was not started"),
        ("sleep 600", ["[Unit]", "Requires=absent.service"], "it needs absent.service, which does not exist"),
        ("sleep 600", ["ExecStart=/bin/true"], "its unit file cannot be loaded"),
    ],
)
def test_a_unit_that_does_not_come_up_stays_due_and_names_the_cause(new, then, settings, cause):
    new.write("one", *settings, then=then)
    code, said = new.restart(stable=None)
    assert (code, cause in said, "hunter22" in said) == (1, True, False), said
    assert said.endswith(f"the restart of {new.name} stays due\n")


def test_a_failed_reload_and_a_missing_unit(new):
    new.change()
    assert "there is no such unit" in new.restart()[1]
    new.write("one", "ExecReload=/bin/sh -c 'echo line 7 is wrong; exit 2'")
    assert new.restart()[0] == 0
    new.change()
    assert "its ExecReload exited with code 2\n  log: line 7 is wrong" in new.restart("--reload")[1]


def test_a_target_that_the_old_process_has_met_must_still_be_met_after_a_reload(new):
    marker = new.system.folder / f"{new.name}.healthy"
    script = f'trap "sleep 0.3; echo cannot bind; rm {marker}" HUP; touch {marker}; while :; do sleep 0.05; done'
    new.write("one", "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'", then=script)
    assert new.restart(f"--ready=file:{marker}")[0] == 0
    new.change()
    code, said = new.restart("--reload", f"--ready=file:{marker}", "--timeout=3", stable=None)
    assert (code, "there is no such file\n  log: cannot bind" in said) == (124, True), said


def test_a_slow_service_is_not_started_over_unless_its_files_change(new):
    gate = new.system.folder / f"{new.name}.gate"
    new.write("one", f"ExecStartPost=/bin/sh -c 'until test -e {gate}; do sleep 0.05; done'")
    for change in new.change, int, new.change:
        change()
        code, said = new.restart("--timeout=1")
        assert (code, "it is starting (start-post)" in said) == (124, True), said
    gate.touch()
    new.system.reach(new.name, "running")
    assert new.restart()[0] == 0
    new.logged("one", "one")
    record = json.loads((new.state / f"restarts/{new.name}.json").read_text())
    assert sorted(record) == ["changes", "covered", "definitions", "format", "name", "restarted"]


def test_crashes_before_a_reload_do_not_count_against_it(new):
    new.write("one", "Restart=always", "RestartSec=0", "[Unit]", "StartLimitIntervalSec=0")
    assert new.restart()[0] == 0
    for count in range(1, 4):
        new.system.systemctl("kill", "--signal=KILL", new.name)
        new.logged(*["one"] * (count + 1))
    new.change()
    code, said = new.restart("--reload", "--timeout=1")
    assert (code, "has not yet stayed up for 10 s" in said) == (124, True), said


@pytest.mark.parametrize("wanted", [True, False])
def test_a_unit_that_stands_for_its_parts_is_up_when_they_are(new, wanted):
    part, idle = (Service(new.system, f"{new.name}-{word}") for word in ("part", "idle"))

    def write(service, *words, **more):
        belongs = "[Unit]", f"PartOf={new.name}.service", f"ReloadPropagatedFrom={new.name}.service"
        new.render(service.file, service.text(*words, *belongs, **more))

    wants = ["[Unit]", f"Wants={part.name}.service"] if wanted else []
    new.write("whole", "Type=oneshot", "RemainAfterExit=yes", *wants, "[Unit]", f"After={idle.name}.service", then=":")
    write(idle, "never")
    write(part, "one")
    new.system.systemctl("daemon-reload")
    new.system.systemctl("start", new.name, part.name)
    assert new.restart("--reload")[0] == 0
    write(part, "two", then="sleep 0.3; exit 3")
    for _ in range(2):
        code, said = new.restart("--reload", stable=None)
        assert (code, f"{part.name}.service has failed" in said, "code 3" in said) == (1, True, True), said
    write(part, "three", "ExecReload=/bin/false")
    if wanted:
        assert new.restart()[0] == 0
        part.logged("one", "reloaded", "two", "two", "three")
        new.change()
        assert "its ExecReload exited with code 1" in new.restart("--reload")[1]
        write(part, "four", then="exit 0")
        assert ["it is not running" in new.restart(stable=None)[1] for _ in range(2)] == [True, True]
    else:
        assert new.restart()[0] == 1
        part.logged("one", "reloaded", "two")
    idle.logged()


def test_a_unit_in_ready_must_stay_up_beside_a_one_shot(new):
    other = new.system.add("sleep 0.5; exit 3")
    new.write("one", "Type=oneshot", then=f"systemctl start {other}")
    assert "it exited with code 3" in new.restart(f"--ready=systemd:{other}", stable=None)[1]


def test_a_one_shot_runs_again(new):
    for word in "one", "two":
        new.write(word, "Type=oneshot", then="true")
        assert new.restart(stable=None)[0] == 0
    new.logged("one", "two")


def test_in_python_a_unit_in_ready_must_stay_up_too(new):
    new.write("one", then="sleep 0.3; exit 3")
    script = f"""if True:
        import readyhook, subprocess
        action = lambda: subprocess.run(["systemctl", "restart", "{new.name}"])
        for way in dict(unit="{new.name}"), dict(action=action, ready="systemd:{new.name}"):
            try:
                readyhook.restart("{new.name}", state_dir="{new.state}", **way)
            except readyhook.NotReady as error:
                print(error.report.targets[0].reason)
    """
    assert new.system.run(sys.executable, "-c", script).stdout == "it exited with code 3\n" * 2
    assert new.due


def test_the_module(new, tmp_path, host_python):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.join(new.system.enter)} TMPDIR=/run {host_python} "$@"\n')
    python.chmod(0o755)
    shared = {"state_dir": str(new.state)}

    def tasks(name, text, **options):
        file = {"path": str(new.file), "content": text, "restarts": new.name, **shared}
        restart = {"name": new.name, "unit": new.name, **shared, **options}
        return [
            {"readyhook.deploy.config_file": file},
            {"name": name, "readyhook.deploy.restart": restart, "ignore_errors": True},
        ]

    ready = [{"target": f"file:{new.log}", "expect_text": "two"}]
    play = [*tasks("dies", new.text(then="exit 3")), *tasks("runs", new.text("two"), ready=ready, stable=0.05)]
    hosts = {"target": {**ansible.LOCAL, "ansible_python_interpreter": str(python), "ansible_remote_tmp": "/run"}}
    run = ansible.run_tasks(tmp_path, play, hosts=hosts).succeeded()
    assert (run["dies"]["restart_due"], run["dies"]["report"]["targets"][0]["reason"]) == (
        True,
        "it exited with code 3",
    )
    assert (run["runs"]["changed"], run["runs"]["restart_due"]) == (True, False)
    new.logged("one", "two")
