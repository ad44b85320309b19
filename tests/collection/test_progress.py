"""A task that lasts speaks. Each wait here is met only once its own words are in Ansible's log, so no test times it."""

import concurrent.futures
import importlib.util
import json
import re
import tempfile
from pathlib import Path

import pytest

from tests.support import ansible
from tests.support.processes import eventually
from tests.support.programs import BIN, missing, need, need_root

pytestmark = pytest.mark.slow

SECRET = "hunter2xyz"
# Other users must be able to run it.
SYSTEM_PYTHON = "/usr/bin/python3"
TWO_REASONS = f"""
said() {{ grep -q "waiting: .$1[] ].*$2" "$LOG"; }}
said "$1" "cache is cold" && exit
said "$1" "no login" && echo "cache is cold" || printf 'no login with {SECRET} \\033[2J\\n'
exit 1
"""
# For the hosts that are to say nothing: they wait for as long as the others.
AS_LONG = 'grep -q "waiting: .pipelined.*cache is cold" "$LOG"'
INTERRUPT = 'echo $PPID >module; grep -q waiting: "$LOG" && mkdir sent && kill -INT "$(cat pid)"; exit 1'
SPEAKING = ["pipelined", "unprivileged", "local", "delegated"]
SILENT = ["hidden", "switched-off", "no-second-session", "counts-processes"]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def play(folder, hosts, text, **env):
    """Run the script as each host's target. Standard output goes to a file, and the rest is the run's `output`."""
    script(folder / "ansible-playbook", f'echo $$ >pid; exec {BIN}/ansible-playbook "$@" >stdout')
    target = script(folder / "target", f"cd {folder}\n{text}")
    target = {"target": f"cmd:{target} {{{{ inventory_hostname }}}} --password={SECRET}", "name": "app"}
    task = {
        "name": "wait",
        "readyhook.deploy.wait": {"targets": [target, "{{ second | default('file:/') }}"], "timeout": 200},
        "environment": {"LOG": str(folder / "log")},
        "no_log": "{{ inventory_hostname == 'hidden' }}",
        "delegate_to": "{{ 'pipelined' if inventory_hostname == 'delegated' else inventory_hostname }}",
        "loop": ["once"],
    }
    env.update(ANSIBLE_LOG_PATH=str(folder / "log"), ANSIBLE_REMOTE_TMP="/tmp")
    return ansible.run_tasks(folder, [task], "--forks=20", "--timeout=60", hosts=hosts, bin=folder, env=env)


def ssh_that_notes(folder, name, then=""):
    note = f'case "$*" in *BatchMode=yes*) echo "$*" >>{folder}/{name}.relays; {then};; esac'
    return {"ansible_ssh_executable": str(script(folder / f"ssh-{name}", f'{note}\nexec {need("ssh")} "$@"'))}


@pytest.fixture(scope="module")
def runs(ssh_hosts):
    """Three playbooks at once, since they spend their time asleep."""
    need_root()
    need("sudo")
    if not Path(SYSTEM_PYTHON).exists():
        missing(SYSTEM_PYTHON)
    ssh = ssh_hosts["target"]
    with tempfile.TemporaryDirectory() as name, concurrent.futures.ThreadPoolExecutor() as pool:
        Path(name).chmod(0o755)
        plain, mitogen, interrupted = folders = [Path(name, each) for each in ("plain", "mitogen", "interrupted")]
        for folder in folders:
            folder.mkdir()
        nobody = {"ansible_become": True, "ansible_become_user": "nobody", "ansible_python_interpreter": SYSTEM_PYTHON}
        hosts = {
            "pipelined": {**ssh, **ssh_that_notes(plain, "pipelined", ":")},
            "unprivileged": {**ssh, **nobody, "ansible_pipelining": False},
            "local": ansible.LOCAL,
            "delegated": ansible.LOCAL,
            "hidden": ssh,
            "switched-off": {**ssh, "readyhook_progress": "{{ 1 > 2 }}"},
            "no-second-session": {**ssh, **ssh_that_notes(plain, "refused", "echo '{\"text\": 1}{'; exit 255")},
            "counts-processes": {**ssh, "second": "process:sshd"},
        }
        text = f"case $1 in {'|'.join(SILENT)}) {AS_LONG}; exit;; esac\n{TWO_REASONS}"
        strategies = Path(importlib.util.find_spec("ansible_mitogen").origin).with_name("plugins") / "strategy"
        strategy = {"ANSIBLE_STRATEGY_PLUGINS": str(strategies), "ANSIBLE_STRATEGY": "mitogen_linear"}
        started = {
            plain: pool.submit(play, plain, hosts, text, ANSIBLE_STDOUT_CALLBACK="as_json"),
            mitogen: pool.submit(play, mitogen, {"web": ssh}, TWO_REASONS, ANSIBLE_HOST_KEY_CHECKING="no", **strategy),
            interrupted: pool.submit(play, interrupted, {"web": ssh}, INTERRUPT),
        }
        yield {folder.name: (folder, run.result()) for folder, run in started.items()}


def said(run, host):
    return re.findall(rf"^waiting: \[{host}(?: -> \w+)?\] \d+ s  (.*)", run.output, re.MULTILINE)


@pytest.mark.parametrize(("playbook", "host"), [*(("plain", host) for host in SPEAKING), ("mitogen", "web")])
def test_each_reason_is_told_once_and_masked(runs, playbook, host):
    _, run = runs[playbook]
    reasons = ["exit code 1: no login with ***  [2J", "exit code 1: cache is cold"]
    # On a busy machine it may also say that the command is still running.
    verdicts = [line for line in said(run.succeeded(), host) if "exit code" in line]
    assert verdicts == [f"app: {reason} [1 of 2 ready]" for reason in reasons]
    assert SECRET not in run.output
    history = run.by_host("wait")[host]["results"][0]["targets"][0]["history"]
    assert [seen["reason"] for seen in history if "exit code 1" in seen["reason"]] == reasons


def test_a_delegated_task_names_both_hosts(runs):
    assert "waiting: [delegated -> pipelined]" in runs["plain"][1].output


@pytest.mark.parametrize("host", SILENT)
def test_a_host_that_must_not_or_cannot_speak_succeeds_in_silence(runs, host):
    _, run = runs["plain"]
    assert (set(said(run, host)) - {"still running"}, run.by_host("wait")[host]["status"]) == (set(), "ok")


def test_a_callback_keeps_standard_output_to_itself(runs):
    assert set(json.loads((runs["plain"][0] / "stdout").read_text())) == {*SPEAKING, *SILENT}


def test_the_relay_uses_the_master_connection(runs):
    relays = (runs["plain"][0] / "pipelined.relays").read_text().splitlines()
    assert {"ControlPath=" in line for line in relays} == {True}


def test_ctrl_c_leaves_nothing_running(runs):
    folder, run = runs["interrupted"]
    assert "wait" not in run
    module = Path("/proc", (folder / "module").read_text().strip())
    eventually(lambda: not module.exists())
