"""The callback in real playbooks, on the oldest Ansible, the installed one and the newest."""

import concurrent.futures
import json
import re
import subprocess

import pytest

from tests.support import ansible, fakes
from tests.support.processes import free_port
from tests.support.programs import BIN, make_venv, need_python

pytestmark = pytest.mark.slow

ENABLED = {"ANSIBLE_CALLBACKS_ENABLED": "readyhook.deploy.timeline"}
SECRET = "hunter2xyz"
PLAYBOOK = """
- name: Linear
  hosts: all
  gather_facts: false
  collections: [readyhook.deploy]
  vars: {short: 0.2, hide: true, show: false, word: hunter2xyz}
  tasks:
    - name: Reach
      ansible.builtin.raw: "true"
    - name: Pause
      ansible.builtin.pause: {seconds: "{{ 1 }}"}
    - name: Prompt
      ansible.builtin.pause: {prompt: "Go on?"}
    - name: Skipped
      ansible.builtin.pause: {seconds: 30}
      when: show
    - name: Together on {{ inventory_hostname }}
      ansible.builtin.wait_for: {timeout: 1}
      no_log: "{{ show }}"
    - name: Poll
      ansible.builtin.debug: {msg: again}
      until: show
      retries: 1
      delay: "{{ 1 }}"
      ignore_errors: true
    - run_once: true
      block:
        - name: Items
          ansible.builtin.raw: sleep {{ item }}
          loop: ["{{ short }}", 30, 0.1]
          when: item != 30
          loop_control: {pause: "{{ short }}"}
          changed_when: true
          notify: Handler
        - name: Spared
          ansible.builtin.command: {cmd: sleep 30, creates: /}
        - name: Service
          wait: {targets: ["{{ url }}"]}
        - name: Observe
          observe: {seconds: 0.5, targets: ["file:/"]}
        - name: Hidden {{ word }}
          readyhook.deploy.wait: {targets: ["file:/{{ word }}"], timeout: 0.2}
          no_log: "{{ hide }}"
          ignore_errors: true
        - name: Hidden item {{ word }}
          ansible.builtin.raw: sleep 0.1
          loop: [true, false]
          no_log: "{{ item }}"
    - name: Broken
      readyhook.deploy.wait: {targets: ["{{ closed }}"], timeout: 0.2}
      when: inventory_hostname == "c"
  handlers:
    - name: Handler
      ansible.builtin.raw: sleep 0.1
- name: Serial
  hosts: all
  gather_facts: false
  serial: 1
  tasks:
    - ansible.builtin.include_tasks: included.yml
- name: Free
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Uneven
      ansible.builtin.raw: sleep {{ 0.6 if inventory_hostname == "a" else 0.1 }}
    - ansible.builtin.meta: flush_handlers
"""
INCLUDED = "\n- name: Included\n  ansible.builtin.raw: sleep 0.2\n"


def play(folder, release):
    folder.mkdir()
    bin = BIN
    if release != "installed":
        python, wanted = ("3.11", "ansible-core~=2.15.0") if release == "oldest" else ("newest", "ansible-core")
        bin = make_venv(folder / "venv", need_python(python), wanted)
    (folder / "site.yml").write_text(PLAYBOOK)
    (folder / "included.yml").write_text(INCLUDED)
    gone = {"ansible_host": "127.0.0.1", "ansible_port": free_port()}
    hosts = {"a": ansible.LOCAL, "b": ansible.LOCAL, "c": ansible.LOCAL, "gone": gone}
    with fakes.http_server(503, 503, 200) as server:
        variables = json.dumps({"url": server.url, "closed": f"127.0.0.1:{free_port()}"})
        env = {**ENABLED, "READYHOOK_TIMELINE": "out/run.json"}
        run = ansible.run_playbook(folder, "site.yml", "-e", variables, hosts=hosts, bin=bin, env=env)
    assert "TIMELINE" in run.output, run.output
    return folder, run, json.loads((folder / "out/run.json").read_text())


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """All at once, since they mostly sleep."""
    folder = tmp_path_factory.mktemp("timelines")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        yield {release: pool.submit(play, folder / release, release) for release in ["oldest", "installed", "newest"]}


@pytest.fixture(params=["oldest", "installed", "newest"])
def played(request, started):
    return started[request.param].result()


def by_task(entries):
    return {entry["task"]: entry for entry in entries}


def test_each_pause_is_found_with_its_file_and_line(played):
    folder, _, data = played
    pauses = by_task(data["pauses"])
    assert len(pauses) == len(data["pauses"])
    assert {name: entry["hosts"] for name, entry in pauses.items()} == {
        "Pause": ["a"],
        "Together on a": ["a", "b", "c"],
        "Items": ["a"],
        "Observe": ["a"],
        "(no_log)": ["a"],
        "Handler": ["a"],
        "Included": ["a", "b"],
        "Uneven": ["a", "b"],
    }
    for entry in data["pauses"] + data["retries"] + data["waits"]:
        line = (folder / entry["path"]).read_text().splitlines()[entry["line"] - 1]
        assert f"- name: {entry['task'].replace('(no_log)', 'Hidden').split()[0]}" in line


def test_the_lengths_are_those_that_were_asked_for(played):
    pauses, (poll,) = by_task(played[2]["pauses"]), played[2]["retries"]
    assert [pauses[name]["seconds"] for name in ["Pause", "Items", "Included"]] == pytest.approx([1, 0.7, 0.4], abs=0.1)
    assert (poll["task"], poll["hosts"], poll["reasons"]) == ("Poll", ["a", "b", "c"], ["1 retry with a delay of 1 s"])


def test_waits_give_their_reasons(played):
    _, run, data = played
    waits = by_task(data["waits"])
    assert set(waits) == {"Service", "Broken", "(no_log)"}
    assert waits["Service"]["seconds"] == pytest.approx(run["Service"]["elapsed"], abs=0.002)
    assert re.search(r" s  Service  site.yml:\d+\n +http://\S+ was ready after .* s, held up by: HTTP 503", run.output)
    assert re.search(r" s  Broken  site.yml:\d+\n +\S+ was not ready after .* s: connection refused", run.output)


def test_observe_gives_what_it_found(played):
    _, run, data = played
    entry = by_task(data["pauses"])["Observe"]
    assert entry["seconds"] == pytest.approx(run["Observe"]["elapsed"], abs=0.002)
    assert "file:/ was ready from the start, which proves nothing" in entry["reasons"]


def test_no_log_shows_nothing_but_its_time(played):
    _, run, data = played
    assert SECRET not in json.dumps(data) + run.output.partition("TIMELINE")[2]
    assert by_task(data["waits"])["(no_log)"]["reasons"] == []


def test_the_callback_meets_no_fault_and_nothing_deprecated(played):
    assert not re.search(r"(?i)callback|\[DEPRECATION", played[1].output)


def test_a_file_that_cannot_be_written_is_a_warning(tmp_path):
    (tmp_path / "taken").touch()
    env = {**ENABLED, "READYHOOK_TIMELINE": "taken/run.html"}
    output = ansible.run_tasks(tmp_path, [{"debug": {}}], env=env).succeeded().output
    assert "the timeline was not saved: cannot write taken/run.html" in output
    assert "with no dead time" in output


def test_a_stdout_for_programs_is_left_alone(tmp_path):
    (tmp_path / "site.yml").write_text("[{hosts: localhost, gather_facts: false, tasks: [{raw: sleep 0.1}]}]")
    (tmp_path / "callback_plugins").mkdir()
    (tmp_path / "callback_plugins/json.py").write_text(
        "from ansible.plugins.callback import CallbackBase\n"
        "class CallbackModule(CallbackBase):\n"
        "    CALLBACK_VERSION, CALLBACK_TYPE = 2.0, 'stdout'\n"
        "    def v2_playbook_on_stats(self, stats):\n"
        "        self._display.display(str(stats.ok).replace(chr(39), chr(34)))\n"
    )
    env = {**ansible.environment(tmp_path), **ENABLED, "ANSIBLE_STDOUT_CALLBACK": "json", "READYHOOK_TIMELINE": "x.txt"}
    done = subprocess.run(
        [BIN / "ansible-playbook", "site.yml"], cwd=tmp_path, env=env, input="", capture_output=True, text=True
    )
    assert (done.returncode, json.loads(done.stdout)) == (0, {"localhost": 1})
    assert "0.1 s  raw  site.yml:1" in done.stderr
    assert "must end in .html or .json" in " ".join(done.stderr.split())
