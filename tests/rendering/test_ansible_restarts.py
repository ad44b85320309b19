"""Both handler patterns, over SSH."""

import pytest
import yaml

import readyhook
from tests.support import ansible, programs

pytestmark = pytest.mark.slow

TASKS = """
- name: write
  readyhook.deploy.compose_file:
    path: "{{ folder }}/compose.yaml"
    definition: {services: {web: {image: "{{ image }}"}}}
    mode: "{{ mode | default(omit) }}"
    restarts: app
  register: result
  notify: restart app
- ansible.builtin.fail:
  when: die | default(false)
"""
COMMAND = """
- name: handler
  readyhook.deploy.restart: {name: app, command: [sh, -c, "{{ script }}"]}
  listen: restart app
"""
DONE = """
- name: handler
  ansible.builtin.command: {argv: [sh, -c, "{{ script }}"]}
  listen: restart app
- readyhook.deploy.restart: {name: app, state: done}
  listen: restart app
"""


@pytest.mark.parametrize("handlers", [COMMAND, DONE], ids=["command", "done"])
def test_a_restart_is_never_lost_and_never_needless(tmp_path, state_dir, ssh_hosts, handlers):
    log = tmp_path / "restarts"
    log.touch()
    tasks = yaml.safe_load(TASKS)
    if handlers == DONE:
        tasks[0]["changed_when"] = "result.restart_due"

    def play(*flags, image="one", then="true", **variables):
        keys = {
            "handlers": yaml.safe_load(handlers),
            "environment": {"READYHOOK_STATE_DIR": str(state_dir)},
            "vars": {"folder": str(tmp_path), "image": image, "script": f"echo >>{log}; {then}", **variables},
        }
        return ansible.run_tasks(tmp_path, tasks, *flags, play=keys, hosts=ssh_hosts)

    def state():
        return log.read_text().count("\n"), readyhook.restart_due("app")

    rehearsal = play("--check").succeeded()
    assert "write" in rehearsal.changed
    assert handlers == DONE or "handler" in rehearsal.changed
    assert not state_dir.exists()

    assert play(die=True).returncode
    assert state() == (0, True)

    # The comment makes the host parse the file.
    with open(tmp_path / "compose.yaml", "a") as file:
        file.write("# by hand\n")
    failed = play(then="exit 3")
    assert (failed["write"]["outcome"], failed["write"]["changed"], failed["handler"]["rc"]) == ("unchanged", True, 3)
    assert state() == (1, True)

    play(then=f"{programs.BIN}/readyhook render env {tmp_path}/a.env --set A=1 --restarts app").succeeded()
    assert state() == (2, True)

    play().succeeded()
    assert state() == (3, False)

    assert play(mode="0640").succeeded()["write"]["outcome"] == "tidied"
    assert play().succeeded().changed == []
    # Whatever notifies the module makes it restart.
    assert state() == (3 if handlers == DONE else 4, False)


def test_a_mistyped_name_and_wrong_options_fail(tmp_path, state_dir, ssh_hosts):
    readyhook.render_file(tmp_path / "a", "a", restarts=["haproxy", "app"])
    options = {
        "typo": {"name": "haproxi", "command": "false"},
        "neither": {"name": "haproxy"},
        "missing": {"name": "haproxy", "command": "no-such-program hunter2"},
        "old lines": {
            "name": "haproxy",
            "state": "done",
            "ready": {"target": f"file:{tmp_path}/a", "expect_text": "a"},
        },
        "done": {"name": "app", "state": "done"},
    }
    tasks = [
        {"name": name, "readyhook.deploy.restart": {**given, "state_dir": str(state_dir)}, "ignore_errors": True}
        for name, given in options.items()
    ]
    run = ansible.run_tasks(tmp_path, tasks, hosts=ssh_hosts).succeeded()
    assert run.changed == ["done"]
    assert run["typo"]["msg"].endswith("did you mean haproxy?")
    assert run["neither"]["msg"] == "give one of unit, command and state: done"
    assert "would also match what the old process wrote" in run["old lines"]["msg"]
    assert (
        run["missing"]["msg"]
        == "cannot run no-such-program: No such file or directory; the restart of haproxy stays due"
    )
    assert (readyhook.restart_due("haproxy"), readyhook.restart_due("app")) == (True, False)
