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
    definition: {services: {web: {image: one}}}
    mode: "{{ mode | default(omit) }}"
    restarts: app
  register: result
  changed_when: result.restart_due if inventory_hostname == 'done' else result.changed
  notify: restart by {{ inventory_hostname }}
- ansible.builtin.fail:
  when: die | default(false)
"""
HANDLERS = """
- name: handler
  readyhook.deploy.restart: {name: app, command: [sh, -c, "{{ script }}"]}
  listen: restart by command
- name: other handler
  ansible.builtin.command: {argv: [sh, -c, "{{ script }}"]}
  listen: restart by done
- readyhook.deploy.restart: {name: app, state: done}
  listen: restart by done
"""


def test_a_restart_is_never_lost_and_never_needless(tmp_path, ssh_hosts):
    """Each pattern has a host of its name."""
    folders = [tmp_path / "command", tmp_path / "done"]
    hosts = {each.name: {**ssh_hosts["target"], "folder": str(each)} for each in folders}
    for folder in folders:
        folder.mkdir()
        (folder / "restarts").touch()

    def play(*flags, then="true", **variables):
        keys = {
            "handlers": yaml.safe_load(HANDLERS),
            "environment": {"READYHOOK_STATE_DIR": "{{ folder }}/state"},
            "vars": {"script": "cd {{ folder }}; echo >>restarts; " + then, **variables},
        }
        return ansible.run_tasks(tmp_path, TASKS, *flags, play=keys, hosts=hosts)

    def written(run, key):
        return [result[key] for result in run.by_host("write").values()]

    def states():
        return [
            ((each / "restarts").read_text().count("\n"), readyhook.restart_due("app", state_dir=each / "state"))
            for each in folders
        ]

    checked = play("--check").succeeded()
    assert (written(checked, "changed"), checked["handler"]["changed"]) == ([True] * 2, True)
    assert not list(tmp_path.glob("*/state"))

    assert play(die=True).returncode
    assert states() == [(0, True)] * 2

    # The comment makes the host parse the file.
    for folder in folders:
        with open(folder / "compose.yaml", "a") as file:
            file.write("# by hand\n")
    failed = play(then="exit 3")
    assert (written(failed, "outcome"), written(failed, "changed")) == (["unchanged"] * 2, [True] * 2)
    assert failed["handler"]["rc"] == failed["other handler"]["rc"] == 3
    assert states() == [(1, True)] * 2

    play(then=f"{programs.BIN}/readyhook render env a.env --set A=1 --restarts app").succeeded()
    assert states() == [(2, True)] * 2

    play().succeeded()
    assert states() == [(3, False)] * 2

    assert written(play(mode="0640").succeeded(), "outcome") == ["tidied"] * 2
    assert play().succeeded().changed == []
    # Whatever notifies the module makes it restart.
    assert states() == [(4, False), (3, False)]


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
