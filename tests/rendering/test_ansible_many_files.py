"""`files`, `yaml_file` and `json_file`, over SSH on a host whose Python has no packages."""

import json
import os

import pytest
import yaml

from tests.rendering.test_ansible_files import assert_no_secret, remote_operations
from tests.support import ansible

pytestmark = pytest.mark.slow

MANY = """
mode: "0640"
restarts: app
readers: [shell]
files:
  - {path: "{{ out }}/a.conf", src: a.j2, validate: "sh -c 'echo >>{{ out }}/validated' %s"}
  - {dest: "{{ out }}/a.env", kind: env, variables: {PASSWORD: "{{ password }}"}, mode: "0600", restarts: []}
  - {path: "{{ out }}/compose.yaml", kind: compose, definition: {services: {web: {image: i}}}}
  - {path: "{{ out }}/a.yaml", kind: yaml, data: {80: ["{{ flag }}", "no"], token: "{{ password }}"}}
  - {path: "{{ out }}/daemon.json", kind: json, merge: true, data: {log-opts: {max-file: "5"}}}
  - {path: "{{ out }}/daemon.json", kind: json, merge: true, content: '{"debug": true}'}
  - {path: "{{ out }}/old", state: absent}
"""
FAULTS = {
    "did you mean content?": {"contnet": "x"},
    "did you mean yaml?": {"kind": "yml", "data": {}},
    "not valid JSON": {"kind": "json", "content": "hunter2"},
    "'no_such_thing' is undefined": {"src": "undefined.j2"},
    "there is no user": {"content": "x", "owner": "no-such-user"},
    "rejected it": {"content": "x", "validate": "false %s"},
    "cannot merge into": {"kind": "json", "path": "{{ out }}/a.conf", "merge": True, "data": {}},
    "it is a directory": {"path": "{{ playbook_dir }}", "content": "x"},
    "in the list twice": {"path": "{{ out }}/new/../new/first", "content": "y"},
    "one would have to be a directory": {"path": "{{ out }}/new/first/below", "content": "y"},
    "cannot keep due restarts": {"content": "y", "restarts": "app", "state_dir": "{{ out }}/a.conf"},
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture(scope="module")
def run(tmp_path_factory, out, ssh_hosts):
    folder = tmp_path_factory.mktemp("play")
    (folder / "a.j2").write_text("host {{ inventory_hostname }}\n")
    (folder / "undefined.j2").write_text("{{ no_such_thing }}")
    (out / "daemon.json").write_text('{"log-opts": {"max-size": "1m"}}')
    (out / "old").touch()
    (out / "kept").touch()
    (out / "respelled.yaml").write_text("# note\n{b: 0x10, a: 'x'}\n")
    (out / "merged.yaml").write_text("a: 1  # note\n")
    many = {"readyhook.deploy.files": yaml.safe_load(MANY)}
    first = {"path": "{{ out }}/new/first", "content": "x"}
    tasks = [
        {"name": "check", **many, "check_mode": True},
        {"name": "first", **many},
        {"name": "still due", **many},
        {"readyhook.deploy.restart": {"name": "app", "state": "done"}},
        {"name": "again", **many},
        {"name": "none", "readyhook.deploy.files": {"files": []}},
        {"name": "yaml", "readyhook.deploy.yaml_file": {"path": f"{out}/respelled.yaml", "data": {"a": "x", "b": 16}}},
        {"name": "json", "readyhook.deploy.json_file": {"path": f"{out}/list.json", "data": [1, "{{ flag }}"]}},
        {
            "readyhook.deploy.yaml_file": {"path": f"{out}/merged.yaml", "data": {"a": 2}, "merge": True},
        },
    ]
    (folder / "users.j2").write_text('"app" "{{ password }}"\n')
    users = [
        {"path": f"{out}/from-src", "src": "users.j2"},
        {"path": f"{out}/inline", "content": "app >{{ password }}"},
    ]
    tasks.append({"readyhook.deploy.files": {"files": users}})
    (out / "sites").mkdir()
    for name in "stray.conf", "notes.txt":
        (out / "sites" / name).touch()
    sites = {"files": [{"path": f"{out}/sites/a.conf", "content": "a"}], "prune": [f"{out}/sites/*.conf"]}
    tasks.append({"name": "prune in check mode", "readyhook.deploy.files": sites, "check_mode": True})
    tasks.append({"name": "prune", "readyhook.deploy.files": {**sites, "restarts": "sites"}})
    rivals = {"kind": "json", "merge": True, "path": f"{out}/new/a", "files": [{"data": {"a": n}} for n in (1, 2)]}
    tasks.append({"name": "rivals", "readyhook.deploy.files": rivals, "ignore_errors": True})
    for reason, entry in FAULTS.items():
        files = [{"path": "{{ out }}/kept", "state": "absent"}, first, {"path": "{{ out }}/new/second", **entry}]
        tasks.append({"name": reason, "readyhook.deploy.files": {"files": files}, "ignore_errors": True})
    play = {
        "vars": {"out": str(out), "password": "hunter2 $x", "flag": "True"},
        "environment": {"READYHOOK_STATE_DIR": str(folder / "state")},
    }
    return ansible.run_tasks(folder, tasks, "-vvv", "--diff", play=play, hosts=ssh_hosts).succeeded()


def outcomes(result):
    return [each["outcome"] for each in result["results"]]


def test_each_file_is_written_as_by_its_own_module(run, out):
    assert outcomes(run["check"]) == outcomes(run["first"]) == ["created"] * 4 + ["updated"] * 2 + ["removed"]
    assert (out / "a.conf").read_text() == "host target\n"
    assert (out / "a.env").read_text() == "PASSWORD='hunter2 $x'\n"
    assert yaml.safe_load((out / "a.yaml").read_text()) == {80: ["True", "no"], "token": "hunter2 $x"}
    assert json.loads((out / "daemon.json").read_text()) == {
        "log-opts": {"max-size": "1m", "max-file": "5"},
        "debug": True,
    }
    assert [(out / name).stat().st_mode & 0o777 for name in ("a.conf", "a.env")] == [0o640, 0o600]
    assert (out / "validated").read_text() == "\n"
    assert "+host target" in run.output
    assert_no_secret(run.output + json.dumps(run.records))


def test_it_is_changed_while_a_restart_is_due(run):
    assert outcomes(run["still due"]) == outcomes(run["again"]) == ["unchanged"] * 7
    states = [(run[name]["changed"], run[name]["restart_due"]) for name in ("first", "still due", "again", "none")]
    assert states == [(True, True), (True, True), (False, False), (False, False)]


def test_it_is_one_remote_call(run):
    run = ansible.Run(0, run.output.partition("TASK [first]")[2].partition("TASK [still due]")[0], [])
    assert remote_operations(run) == 1


@pytest.mark.parametrize("reason", FAULTS)
def test_one_bad_entry_and_nothing_is_written(run, out, reason):
    assert run[reason]["msg"].startswith("files[2]: ")
    assert reason in run[reason]["msg"]
    assert ((out / "new").exists(), (out / "kept").exists()) == (False, True)


def test_a_variable_that_is_named_as_a_secret_is_one(run, out):
    assert [(out / name).stat().st_mode & 0o777 for name in ("from-src", "inline")] == [0o600, 0o600]
    assert (out / "inline").read_text() == "app >hunter2 $x"
    assert '+"app" "***"' in run.output


def test_prune_removes_what_matches_and_has_left_the_list(run, out):
    assert outcomes(run["prune in check mode"]) == outcomes(run["prune"]) == ["created", "removed"]
    assert run["prune"]["restart_due"]
    assert sorted(os.listdir(out / "sites")) == ["a.conf", "notes.txt"]


def test_two_merges_that_would_undo_each_other_on_every_run_are_refused(run):
    assert "would undo what another merges; nothing was written" in run["rivals"]["msg"]


def test_the_modules_for_yaml_and_json(run, out):
    assert (run["yaml"]["outcome"], run["json"]["outcome"]) == ("unchanged", "created")
    assert json.loads((out / "list.json").read_text()) == [1, "True"]
    assert (out / "merged.yaml").read_text() == "a: 2  # note\n"
