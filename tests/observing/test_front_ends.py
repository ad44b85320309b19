import json
import os
import pty
import socket
import subprocess

import pytest
import yaml

import readyhook
from readyhook.observing import api
from readyhook.observing.events import Event, Log
from readyhook.observing.options import ObserveOptions
from tests.support import ansible, fakes, programs
from tests.support.processes import free_port
from tools.reference import plugin_docs

from .watching import gate, listen, story


def test_the_text():
    events = [Event(0.4, "systemd:api", "is active"), Event(6.21, "127.0.0.1:8080", "opened, by api.service")]
    found = readyhook.Observation(45.002, events, suggested=["systemd:api?listening=8080", "docker:db"], unseen=["x"])
    assert str(found).splitlines() == [
        "45 s observed; nothing changed after 6.2 s",
        "    0.4 s  systemd:api is active",
        "    6.2 s  127.0.0.1:8080 opened, by api.service",
        "wait instead for: systemd:api?listening=8080",
        "                  docker:db",
        "not seen: x",
    ]
    assert str(readyhook.Observation(2.5)) == "2.5 s observed; nothing changed"


def test_what_keeps_changing_keeps_its_first_and_last_events_and_a_brief_step_is_dropped():
    log = Log(0)
    log.add(0.1, "a", "is starting", step=True)
    for second in range(1, 100):
        log.add(second, "a", "flaps")
    events, left_out = log.close()
    assert ([event.elapsed for event in events], left_out) == ([1, 2, 3, 4, 5, 95, 96, 97, 98, 99], 89)


def test_in_python_a_port_of_the_caller_counts_and_secrets_stay_out():
    port, calls = free_port(), []
    with socket.socket() as server:

        def opens_a_port():
            calls.append(observer.has_begun)
            if calls.count(True) == 2:
                server.bind(("127.0.0.1", port))
                server.listen()
            return calls.count(True) >= 2

        targets = opens_a_port, f"redis://:hunter2@127.0.0.1:{free_port()}"
        observer = api.prepare(targets, {}, ObserveOptions(seconds=60))
        found = observer.run(lambda event: event.target == f"127.0.0.1:{port}" and observer.loop.stop())
    assert story(found.to_dict(), f"127.0.0.1:{port}")[0].endswith(f"(pid {os.getpid()})")
    assert [(each.state, each.ready_from_start) for each in found.targets] == [("ready", False), ("waiting", False)]
    assert "hunter2" not in f"{found} {json.dumps(found.to_dict())}"
    assert "opens_a_port()" not in found.suggested


def test_an_engine_that_hangs_does_not_hold_it_up_and_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/s")
    with fakes.tcp_server(fakes.stay_silent, address=tmp_path / "s"):
        done = programs.readyhook("observe", "--for=0.5", "--quiet", "file:/")
    assert (done.returncode, done.stderr) == (0, "")
    assert "\nfile:/ was ready from the start, which proves nothing\n" in done.stdout
    assert "\nnot seen: containers: " in done.stdout


def test_a_terminal_gets_one_line_that_is_wiped():
    ours, theirs = pty.openpty()
    command = [programs.BIN / "readyhook", "observe", "--for=0.3", "--format=json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    shown = os.read(ours, 65536)
    for descriptor in ours, theirs:
        os.close(descriptor)
    assert (b"observing: 0 of 0.3 s" in shown, b"\n" in shown, shown.endswith(b"\x1b[2K")) == (True, False, True)
    assert set(json.loads(done.stdout)) == set(plugin_docs.section("modules/observe.py", "RETURN"))


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("--for soon", "seconds must be a duration"),
        ("45s", "write --for 45s"),
        ("--gone", "gone is an option of a target, and none is given"),
        ("file:/ --for 5 --stable 5", "must be shorter than the pause"),
    ],
)
def test_bad_input_is_refused_before_the_pause(line, error):
    done = programs.readyhook("observe", *line.split())
    assert (done.returncode, error in done.stderr) == (2, True)


@pytest.mark.slow
def test_in_ansible_on_a_host_with_systemd_and_a_bare_python(system, host_python, tmp_path):
    go, python = system.folder / "by-ansible", tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {" ".join(system.enter)} TMPDIR={system.folder} {host_python} "$@"\n')
    python.chmod(0o755)
    system.start(f"{gate(go)}; sleep 0.5; {listen(('127.0.0.1', 6443))}", name="apiserver.service")
    tasks = f"""
        - name: seen
          readyhook.deploy.observe:
            minutes: 0.06
            targets: [{{target: "cmd:touch {go}", interval: 60}}, {{port: 1}}]
        - name: check mode
          readyhook.deploy.observe: {{seconds: 600, targets: "cmd:touch {go}-not"}}
          check_mode: true
        - {{readyhook.deploy.observe: {{seconds: 0}}, no_log: true}}
        - name: both
          readyhook.deploy.observe: {{seconds: 1, minutes: 1}}
          ignore_errors: true
    """
    hosts = {"target": {**ansible.LOCAL, "ansible_python_interpreter": str(python)}}
    run = ansible.run_tasks(tmp_path, tasks, hosts=hosts).succeeded()
    seen = run["seen"]
    assert (seen["suggested"], run.changed) == (["systemd:apiserver?listening=6443"], [])
    assert (story(seen, "127.0.0.1:6443"), seen["quiet_after"] > 0) == (["opened, by apiserver.service"], True)
    assert "\nwait instead for: systemd:apiserver?listening=6443" in seen["msg"]
    assert "\n  wait instead for: systemd:apiserver?listening=6443" in run.output
    [pasted] = yaml.safe_load(seen["msg"].partition("to paste in place of this task:")[2])
    assert pasted["readyhook.deploy.wait"] == {"targets": seen["suggested"]}
    assert run.output.count("observe: [target] ") == 1
    assert [each["ready_from_start"] for each in seen["targets"]] == [True, False]
    assert (run["check mode"]["events"], os.path.exists(f"{go}-not")) == ([], False)
    assert (run["both"]["status"], run["both"]["msg"]) == ("failed", "give either seconds or minutes")


@pytest.mark.slow
def test_hosts_that_get_no_fork_do_not_pause_again_unless_they_may_be_out_of_step(tmp_path):
    hosts = dict.fromkeys("ab", ansible.LOCAL)
    tasks = """
        - {name: shared, readyhook.deploy.observe: {seconds: 0.2}}
        - {name: each, readyhook.deploy.observe: {seconds: 0.2}, loop: [1], register: looped}
        - {name: result, debug: {var: "looped.results[0].msg"}}
    """
    run = ansible.run_tasks(tmp_path, tasks, "--forks=1", hosts=hosts).succeeded()
    assert [each["msg"].startswith("not observed") for each in run.by_host("shared").values()] == [False, True]
    assert [" s observed" in each["looped.results[0].msg"] for each in run.by_host("result").values()] == [True, True]
