"""Plays before and after their fix, against a real Redis that loads its data, on a fast day and on a slow one."""

import subprocess

import pytest

from tests.support.ansible import run_playbook
from tests.support.processes import eventually, free_port, running
from tests.support.programs import need

pytestmark = pytest.mark.slow

PLAY = """\
- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        nohup redis-server --bind 127.0.0.1 --port {{ port }} --dir {{ playbook_dir }} --key-load-delay {{ lag }} \\
          --loading-process-events-interval-bytes 1024 --pidfile {{ playbook_dir }}/pid >/dev/null 2>&1 &
"""
ASK = "- shell: redis-cli -p {{ port }} ping | grep PONG\n"
USE = "- command: redis-cli -p {{ port }} incr a\n  register: used\n- assert: {that: used.stdout == '1'}\n"
PAUSE = "- pause: seconds=3\n"
UNTIL = "  register: r\n  until: r.rc == 0\n  retries: 8\n  delay: 1\n"
KINDS = {
    "delay": f"- wait_for: port={{{{ port }}}} delay=3\n{ASK}",
    "poll": f"{PAUSE}{ASK}{UNTIL}",
    "poll after another step": f"- command: sync\n{PAUSE}- wait_for: port={{{{ port }}}}\n{ASK}",
    "retried use": f"{PAUSE}- command: redis-benchmark -p {{{{ port }}}} -n 1 -c 1 -t get\n{UNTIL}",
    "retry": f"{PAUSE}{ASK}",
    "retry of what never fails": f"{PAUSE}{ASK}  failed_when: false\n",
    "wait": PAUSE,
}
# The microseconds for each of 1,000 keys.
FAST, SLOW = 300, 5000


@pytest.mark.parametrize(
    ("kind", "lag", "passed_before"),
    [("delay", FAST, True), ("retry", FAST, True), *((kind, SLOW, None) for kind in KINDS)],
)
def test_the_fixed_play_uses_a_server_that_has_loaded(repo, kind, lag, passed_before):
    port, cli = free_port(), [need("redis-cli"), "-p"]

    def ask(*words):
        return subprocess.run([*cli, str(port), *words], capture_output=True, text=True).stdout

    def play():
        try:
            return run_playbook(repo.root, "site.yml", "-e", f"port={port} lag={lag}").returncode == 0
        finally:
            eventually(lambda: not ask("shutdown", "nosave") and not ask("ping"))

    server = [need("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--dir", repo.root]
    with running(server, repo.root.parent / "log"):
        eventually(lambda: "PONG" in ask("ping"))
        ask("eval", "for n = 1, 1000 do redis.call('set', n, string.rep('v', 19) .. n) end", "0")
        ask("save")
    tasks = "".join(f"    {line}\n" for line in (KINDS[kind] + USE).splitlines())
    path = repo.write("site.yml", PLAY + tasks)
    assert not passed_before or play()
    repo.run("--select", "fixed-pause", "--unsafe-fixes")
    assert "pause" not in path.read_text()
    assert "delay=" not in path.read_text()
    assert play()
