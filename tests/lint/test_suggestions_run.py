"""Suggested tasks, run by Ansible as they are shown."""

import http.server
import sys
import threading

import pytest

from tests.support.ansible import run_tasks
from tests.support.processes import free_port, running
from tests.support.programs import need

from .test_pause_evidence import PAUSE, RESTART, TASKS, suggested

pytestmark = pytest.mark.slow


def test_a_request_is_sent_again_only_while_it_cannot_have_had_its_effect(repo, tmp_path):
    statuses = [503, 502, 500, 200]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(statuses.pop(0))
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        post = "- name: Post\n  uri: url={{ api }}/jobs method=POST\n"
        repo.write(TASKS, RESTART + "- pause: seconds={{ patience }}\n" + post)
        variables = {"api": f"http://127.0.0.1:{server.server_port}", "patience": "1"}
        run = run_tasks(tmp_path, [{**suggested(repo), "delay": 0}], play={"vars": variables})
        server.shutdown()
    assert (run["Post"]["status"], run["Post"]["attempts"], statuses) == ("failed", 3, [200])


def test_a_query_whose_failure_was_ignored_does_not_end_the_play(repo, tmp_path):
    need("redis-cli")
    ask = "- name: Ask\n  command: redis-cli -s {{ playbook_dir }}/none.sock ping\n  failed_when: false\n"
    repo.write(TASKS, RESTART + PAUSE + ask)
    run = run_tasks(tmp_path, [{**suggested(repo), "delay": 0}, {"name": "Next", "ping": None}])
    assert (run["Ask"]["attempts"], run["Next"]["ping"]) == (8, "pong")


@pytest.mark.parametrize("kill", ["pkill -f {{ mark }}", "kill {{ pid }}"])
def test_a_killed_process_is_waited_for(repo, tmp_path, kill):
    need("pgrep")
    repo.write(TASKS, f"- command: {kill}\n{PAUSE}  name: Wait\n")
    task = suggested(repo)
    task["readyhook.deploy.wait"]["timeout"] = 2
    with running([sys.executable, "-c", "import time; time.sleep(600)", tmp_path / "job"], tmp_path / "log") as job:
        play = {"vars": {"mark": str(tmp_path / "job"), "pid": job.pid}}
        assert run_tasks(tmp_path, [task], play=play)["Wait"]["timed_out"]
    assert run_tasks(tmp_path, [task], play=play).succeeded()["Wait"]["ready"]


def test_the_controller_waits_for_the_next_hosts_and_not_for_itself(repo, tmp_path):
    tasks = "  tasks:\n    - name: Let the hosts boot\n      pause: seconds=1\n"
    repo.write("site.yml", f"- hosts: localhost\n{tasks}- hosts: target\n  roles: [shop]\n")
    task = suggested(repo)
    task["ansible.builtin.wait_for_connection"]["timeout"] = 2
    play, down = {"hosts": "localhost"}, {"target": {"ansible_host": "127.0.0.1", "ansible_port": free_port()}}
    assert "timed out" in run_tasks(tmp_path, [task], play=play, hosts=down)[task["name"]]["results"][0]["msg"]
    run_tasks(tmp_path, [task], play=play).succeeded()
