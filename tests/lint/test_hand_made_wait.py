"""Polls that are rewritten as waits, and a rewritten play beside its original."""

import shlex
import sys

import pytest
import yaml

from tests.support import systemd
from tests.support.ansible import LOCAL, run_playbook
from tests.support.kubernetes import control_plane
from tests.support.processes import accepts, eventually, free_port, running

RULE = ("--select", "hand-made-wait")
RETRIED = "\n  register: r\n  retries: 6\n  delay: 10\n  until: "
POD = "k8s_info: {kind: Pod, name: a, namespace: b}"


@pytest.mark.parametrize(
    ("task", "wait"),
    [
        ("wait_for: port=80", {"targets": ["tcp://127.0.0.1:80"]}),
        ("wait_for: host={{ db }} port=80", {"targets": [{"host": "{{ db }}", "port": "80"}]}),
        ("wait_for: {host: '::1', port: 80, timeout: 9}", {"targets": ["tcp://[::1]:80"], "timeout": 9}),
        ("wait_for: path=/a search_regex=^up", {"targets": ["file:/a"], "expect_text": "^up"}),
        ("wait_for: path=/a state=absent", {"targets": ["file:/a"], "gone": True}),
        (
            f"uri: {{url: 'http://a/', status_code: [200, 503]}}{RETRIED}r.status == 200 and r.json.db.state == 'up'",
            {"targets": ["http://a/"], "expect_status": "200", "expect": "db.state == 'up'", "timeout": 60},
        ),
        (f"command: systemctl is-active a{RETRIED}r.stdout == 'active'", {"targets": ["systemd:a"], "timeout": 60}),
        (
            "command: kubectl wait pod -l app=a -n b --for=condition=ready --timeout=2m",
            {"targets": ["k8s:pod?selector=app=a"], "namespace": "b", "condition": "Ready", "timeout": 120},
        ),
        ("command: kubectl rollout status ds/a --timeout=90s", {"targets": ["k8s:ds/a"], "timeout": 90}),
        (
            f"{POD}{RETRIED}r.resources | length > 0",
            {"targets": ["k8s:pod/a"], "namespace": "b", "condition": "exists", "timeout": 60},
        ),
    ],
)
def test_rewritten(repo, task, wait):
    text = f"- name: Wait\n  {task}\n  when: a\n"
    assert repo.fixed("a.yml", text, "--unsafe-fixes", "--select", "all") == text
    fixed = repo.fixed("a.yml", text, "--unsafe-fixes", *RULE)
    assert yaml.safe_load(fixed) == [{"name": "Wait", "readyhook.deploy.wait": wait, "when": "a"}]


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ("wait_for: port=80 state=drained", "exactly"),
        ("wait_for: port=80 delay=5", "exactly"),
        (f"uri: url=http://a/{RETRIED}r.status == 200 or skip", "exactly"),
        (f"uri: url=http://a/ user=b{RETRIED}r.status == 200", "exactly"),
        (f"command: systemctl is-active a{RETRIED}r.stdout != 'active'", "exactly"),
        (f"k8s_info: kind=Pod name=a{RETRIED}r.resources", "exactly"),
        (f"{POD}{RETRIED}r.resources | length == 0", "exactly"),
        (f"uri: url=https://a/ validate_certs={{{{ strict }}}}{RETRIED}r.status == 200", "exactly"),
        (POD.replace("}", f", kubeconfig: {{clusters: []}}}}{RETRIED}r.resources"), "exactly"),
        ("command: kubectl wait pod/a --for=delete", "exactly"),
        ("command: kubectl rollout status ds/a", "no deadline"),
        ("wait_for: port=80 timeout={{ long }}", "variable"),
        (f"uri: url=http://a/{RETRIED}r.status == 200\n- debug: var=r.json", "used later"),
    ],
)
def test_held_back(repo, task, reason):
    text = f"- {task}\n"
    assert repo.fixed("a.yml", text, "--unsafe-fixes", *RULE) == text
    assert reason in repo.findings(*RULE)[0]["fix_held_back"]


def test_the_wait_of_k8s_info_passes_without_its_object_so_it_is_only_suggested(repo):
    text = "- " + POD.replace("}", ", wait: true, wait_condition: {type: Ready, status: 'False'}}\n")
    assert repo.fixed("a.yml", text, "--unsafe-fixes", *RULE) == text
    wait = {"targets": ["k8s:pod/a"], "namespace": "b", "condition": "Ready=False", "timeout": 120}
    assert yaml.safe_load(repo.findings(*RULE)[0]["suggestion"]) == [{"readyhook.deploy.wait": wait}]


PLAY = """
    - hosts: all
      gather_facts: false
      tasks:
        - name: Open
          wait_for: port={{ port }} timeout=5
        - name: Up
          uri: url=http://127.0.0.1:{{ port }}/up.json
          register: up
          until: up.status == 200 and up.json.state == "up"
          retries: 1
          delay: 5
        - name: Starting
          uri: url=http://127.0.0.1:{{ port }}/starting.json
          register: starting
          until: starting.json.state == "up"
          retries: 1
          delay: 1
          ignore_errors: true
    """


@pytest.mark.slow
def test_a_rewritten_play_ends_as_the_original_does(repo, tmp_path):
    path, port = repo.write("site.yml", PLAY), free_port()
    for state in "up", "starting":
        repo.write(f"{state}.json", f'{{"state": "{state}"}}')
    with running([sys.executable, "-m", "http.server", str(port), "--bind", "127.0.0.1"], tmp_path / "log"):
        eventually(lambda: accepts(port))
        original = run_playbook(repo.root, "site.yml", "-e", f"port={port}")
        assert repo.run("--unsafe-fixes", *RULE).code == 0
        assert path.read_text().count("readyhook.deploy.wait") == 3
        rewritten = run_playbook(repo.root, "site.yml", "-e", f"port={port}")
    assert original["Starting"]["attempts"] == 1
    assert "starting" in rewritten["Starting"]["msg"].partition("is not ready")[2]
    assert original.succeeded()["Up"]["json"] == {"state": "up"}
    assert rewritten.succeeded()["Up"]["ready"]


# Each unit's script and settings, the state that it is left in, and whether a poll for it succeeds.
UNITS = {
    "running": ("exec sleep 600", [], "running", True),
    "late": (
        "exec sleep 600",
        ["ExecStartPre=/bin/sh -c 'until [ -e /run/go ]; do sleep 0.1; done'"],
        "start-pre",
        True,
    ),
    "stuck": ("exec sleep 600", ["Type=notify"], "start", False),
    "failed": ("exit 3", [], "failed", False),
    "remains": ("true", ["Type=oneshot", "RemainAfterExit=yes"], "exited", True),
}


@pytest.mark.slow
def test_a_rewritten_poll_of_a_unit_ends_as_the_original_does(repo, tmp_path):
    tasks = []
    for name, (*_, succeeds) in UNITS.items():
        tasks += [{"shell": "(sleep 1; touch /run/go) >/dev/null 2>&1 &"}] if name == "late" else []
        poll = {"command": f"systemctl is-active {name}", "register": "unit", "until": "unit.stdout == 'active'"}
        tasks.append({"name": name, **poll, "retries": 60 if succeeds else 1, "delay": 1, "ignore_errors": True})
    play = repo.write("site.yml", yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    python = tmp_path / "python"
    host = {**LOCAL, "ansible_python_interpreter": str(python), "ansible_remote_tmp": "/run/ansible"}
    for module in "command", "readyhook.deploy.wait":
        assert play.read_text().count(f" {module}:") == len(UNITS)
        (tmp_path / module).mkdir()
        with systemd.systemd(tmp_path / module) as system:
            python.write_text(f'#!/bin/sh\nexec {shlex.join([*system.enter, "TMPDIR=/run", sys.executable])} "$@"\n')
            python.chmod(0o755)
            for name, (script, settings, state, _) in UNITS.items():
                system.start(script, *settings, until=state, name=f"{name}.service")
            run = run_playbook(repo.root, "site.yml", hosts={"target": host}).succeeded()
        assert {name: run[name]["status"] == "ok" for name in UNITS} == {name: UNITS[name][-1] for name in UNITS}
        repo.run("--unsafe-fixes", *RULE)


@pytest.mark.slow
def test_a_rewritten_kubectl_wait_ends_as_the_original_does(repo, tmp_path):
    with control_plane(tmp_path / "cluster") as cluster:
        namespace = cluster.new_namespace()
        for name in "up", "stuck":
            cluster.kubectl("create", "deployment", name, "--image=a", "-n", namespace)
        eventually(lambda: len(cluster.pods(namespace)) == 2)
        cluster.report(next(pod for pod in cluster.pods(namespace) if pod["metadata"]["labels"]["app"] == "up"))
        kubectl = shlex.join(cluster.kubectl_command("-n", namespace))
        polls = {
            f"{poll} {name}": f"{kubectl} {poll}{name} --timeout={seconds}s"
            for poll in ("rollout status deploy/", "wait --for=condition=ready pod -l app=")
            for name, seconds in (("up", 60), ("stuck", 1))
        }
        tasks = [{"name": name, "command": command, "ignore_errors": True} for name, command in polls.items()]
        play = repo.write("site.yml", yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
        for module in "command", "readyhook.deploy.wait":
            assert play.read_text().count(f" {module}:") == len(polls)
            run = run_playbook(repo.root, "site.yml").succeeded()
            assert [name for name in polls if run[name]["status"] == "ok"] == [n for n in polls if n.endswith("up")]
            repo.run("--unsafe-fixes", *RULE)


def test_a_rewritten_poll_keeps_its_loop_and_its_place(repo):
    repo.write("a.yml", "- wait_for: port={{ item }}\n  loop: '{{ ports }}'\n  delegate_to: db\n  tags: web\n")
    [finding] = repo.findings("--select", "hand-made-wait")
    [task] = yaml.safe_load(finding["suggestion"])
    assert task == {
        "readyhook.deploy.wait": {"targets": ["tcp://127.0.0.1:{{ item }}"]},
        "loop": "{{ ports }}",
        "delegate_to": "db",
        "tags": "web",
    }


def test_a_backslash_in_parameters_means_what_it_does_to_ansible(repo):
    text = r'- wait_for: path=a.log search_regex="Up in \\d+\s"' + "\n"
    [task] = yaml.safe_load(repo.fixed("a.yml", text, "--select", "hand-made-wait", "--unsafe-fixes"))
    assert task["readyhook.deploy.wait"]["expect_text"] == r"Up in \d+\s"
