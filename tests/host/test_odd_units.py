"""Units that mislead: init scripts, one-shots that keep the journal quiet, and a socket that starts an engine."""

import sys
from types import SimpleNamespace

import pytest

from tests.support.programs import BIN
from tests.support.systemd import Manager

from .inside import look, says, wait

pytestmark = pytest.mark.slow

QUIET = "Type=oneshot", "LogLevelMax=notice"
# In systemd 239 only the end of a job has its type, and none has its ID.
OLD_JOURNAL = f"""#!{sys.executable}
import json, subprocess, sys
for line in subprocess.check_output(["/bin/journalctl", *sys.argv[1:]]).splitlines():
    entry = json.loads(line)
    lacking = ["JOB_ID", *([] if "JOB_RESULT" in entry else ["JOB_TYPE"])]
    print(json.dumps({{key: value for key, value in entry.items() if key not in lacking}}))
"""


def restart(system, name):
    state = f"--state-dir={system.folder}/state"
    system.run(BIN / "readyhook", "render", "env", f"/run/{name}.env", "--set=A=1", "--restarts", name, state)
    return system.run(BIN / "readyhook", "restart", name, "--unit", name, state, "--timeout=30")


@pytest.mark.parametrize(
    ("name", "script", "lives"),
    [
        ("daemon", "sleep 600 &", True),
        ("firewall", "true  # it starts no daemon &", True),
        ("says-so", "case $1 in\n  start) PIDFILE=/run/x; false &\n;;\n  status) exit 0;;\nesac", True),
        ("admits-it", "case $1 in\n  start) ;;\n  status) exit 3;;\nesac", False),
        ("dies-later", "sh -c 'sleep 1 & exit'", False),
        ("dies-at-once", "false &\nsleep 0.2", False),
    ],
)
def test_an_init_script_is_up_only_while_its_daemon_is(system, name, script, lives):
    settings = "Type=forking", "GuessMainPID=no", "RemainAfterExit=yes"
    source = system.folder / f"{name}.service.sh"
    system.add(f"#!/bin/sh\n{script}", *settings, name=f"{name}.service", unit=f"SourcePath={source}")
    source.chmod(0o755)
    done = restart(system, name)
    assert (done.returncode, "its daemon has exited" in done.stderr) == (int(not lives), not lives), done.stderr
    assert look(system, f"systemd:{name}").state == ("ready" if lives else "failed")


@pytest.mark.parametrize(("condition", "code"), [("", 0), ("ConditionPathExists=/", 0), ("ConditionPathExists=/no", 1)])
def test_the_restart_of_a_one_shot_whose_success_is_not_logged(system, condition, code):
    # systemd-analyze needs the test's units, and a /tmp to write to.
    script = 'mount --rbind /tmp /tmp && mount -o remount,bind,rw /tmp && exec "$@"'
    enter = [*system.enter, f"SYSTEMD_UNIT_PATH={system.folder}/units", "unshare", "--mount", "sh", "-c", script, "-"]
    done = restart(Manager(system.folder, enter), system.add("true", *QUIET, unit=condition))
    assert done.returncode == code, done.stderr


def test_a_success_that_is_not_logged_outweighs_the_failure_before_it(system):
    name = system.add("mkdir /run/tried && exit 1; true", *QUIET)
    system.start("exec sleep 600", unit=f"Wants={name}\nAfter={name}")
    system.systemctl("start", name)
    assert says(system, f"systemd:{name}") == "ready: it ran and succeeded"


def test_one_shots_in_the_journal_of_systemd_239(system):
    (system.folder / "old").mkdir()
    (system.folder / "old/journalctl").write_text(OLD_JOURNAL)
    (system.folder / "old/journalctl").chmod(0o755)
    old = SimpleNamespace(enter=[*system.enter, f"PATH={system.folder}/old:/usr/bin:/bin"])
    ran, skipped = (system.add("true", "Type=oneshot", unit=each) for each in ("", "ConditionPathExists=/no"))
    system.systemctl("start", ran, skipped)
    assert wait(old, f"systemd:{ran}").reason == "it ran and succeeded"
    assert says(old, f"systemd:{skipped}").startswith("waiting: it was not started")


@pytest.mark.parametrize("flags", [[], ["--gone"]])
@pytest.mark.parametrize("target", ["docker:web", "compose:/run/compose.yaml"])
def test_a_wait_does_not_start_the_engine(system, target, flags):
    (system.folder / "units/engine.socket").write_text("[Socket]\nListenStream=/run/engine.sock\n")
    system.add("exec sleep 600", name="engine.service")
    system.systemctl("start", "engine.socket")
    system.run("sh", "-c", "echo 'services: {web: {image: web}}' >/run/compose.yaml")
    host = SimpleNamespace(enter=[*system.enter, "DOCKER_HOST=unix:///run/engine.sock"])
    report = look(host, target, *flags)
    assert (report.state, "the Docker engine is not running" in report.reason) == ("waiting", True)
    assert system.property("engine", "ActiveState") == "inactive"
