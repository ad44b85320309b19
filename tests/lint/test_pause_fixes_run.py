"""Plays before and after their fix, against real Redis servers that load their data, on a fast day and a slow one."""

import subprocess

import pytest

from tests.support.ansible import LOCAL, run_playbook
from tests.support.processes import eventually, free_port, running
from tests.support.programs import need

pytestmark = pytest.mark.slow

START = """\
- shell: |
    nohup redis-server --bind 127.0.0.1 --port {{ port }} --dir {{ playbook_dir }} --key-load-delay {{ lag }} \\
      --loading-process-events-interval-bytes 1024 >/dev/null 2>&1 &
"""
ASK = "- shell: redis-cli -p {{ port }} ping | grep PONG\n"
USE = "- command: redis-cli -p {{ port }} incr a\n  register: used\n- assert: {that: used.stdout == '1'}\n"
PAUSE = "- wait_for: timeout=5\n"
UNTIL = "  register: r\n  until: r.rc == 0\n  retries: 8\n  delay: 1\n"
KINDS = {
    "delay": f"- wait_for: port={{{{ port }}}} delay=5\n{ASK}",
    "poll": f"{PAUSE}{ASK}{UNTIL}",
    "poll_after_another_step": f"- command: uname\n{PAUSE}- wait_for: port={{{{ port }}}}\n{ASK}",
    "retried_use": f"{PAUSE}- command: redis-benchmark -p {{{{ port }}}} -n 1 -c 1 -t get\n{UNTIL}",
    "retry": f"{PAUSE}{ASK}",
    "retry_of_what_never_fails": f"{PAUSE}{ASK}  failed_when: false\n",
    "wait": PAUSE,
}
# Each kind runs on a host of its own name, with its own server, and all run at once.
PLAY = (
    "- hosts: all\n  gather_facts: false\n  strategy: free\n  tasks: [include_tasks: '{{ inventory_hostname }}.yml']\n"
)
# The microseconds for each of 1,000 keys.
FAST, SLOW = 0, 6000


def ask(port, *words):
    return subprocess.run([need("redis-cli"), "-p", str(port), *words], capture_output=True, text=True).stdout


def play(folder, lag):
    ports = dict(zip(KINDS, {free_port() for _ in range(2 * len(KINDS))}))
    hosts = {kind: {**LOCAL, "port": port, "lag": lag} for kind, port in ports.items()}
    try:
        run_playbook(folder, "site.yml", "--forks", len(KINDS), hosts=hosts).succeeded()
        assert {kind: ask(port, "get", "a") for kind, port in ports.items()} == dict.fromkeys(KINDS, "1\n")
    finally:
        for port in ports.values():
            eventually(lambda port=port: not ask(port, "shutdown", "nosave") and not ask(port, "ping"))


def test_each_fixed_play_uses_a_server_that_has_loaded(repo):
    port = free_port()
    server = [need("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--dir", repo.root]
    with running(server, repo.root.parent / "log"):
        eventually(lambda: "PONG" in ask(port, "ping"))
        ask(port, "eval", "for n = 1, 1000 do redis.call('set', n, string.rep('v', 19) .. n) end", "0")
        ask(port, "save")
    repo.write("site.yml", PLAY)
    for kind, tasks in KINDS.items():
        repo.write(f"{kind}.yml", START + tasks + USE)
    play(repo.root, FAST)
    assert len(repo.findings("--select", "fixed-pause")) == len(KINDS)
    assert repo.run("--select", "fixed-pause", "--unsafe-fixes").code == 0
    play(repo.root, FAST)
    play(repo.root, SLOW)
