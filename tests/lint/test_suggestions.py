"""A suggested task is pasted as it is, so it must run only when and where the task that it replaces did."""

import pytest
import yaml

from .test_pause_evidence import PAUSE, RESTART, TASKS, WAIT, only_finding, suggested

KEPT = {"when": ["is_new", "mode == 'a: b'"], "tags": "web"}
KEYS = "  when: [is_new, \"mode == 'a: b'\"]\n  tags: web\n"


def kept(task):
    return {key: task.get(key) for key in KEPT}


@pytest.mark.parametrize("before", [RESTART, "- command: virsh start a\n"])
def test_it_has_the_conditions_and_tags_of_the_pause(repo, before):
    repo.write(TASKS, before + PAUSE + KEYS)
    assert kept(suggested(repo)) == KEPT


def test_a_reboot_has_those_of_the_task_that_reboots(repo):
    repo.write(TASKS, f"- command: reboot\n  become: true\n{KEYS}{PAUSE}")
    task = suggested(repo)
    assert ("ansible.builtin.reboot" in task, task["become"], kept(task)) == (True, True, KEPT)


def test_a_rewritten_poll_keeps_its_loop_and_its_place(repo):
    repo.write(TASKS, f"- wait_for: port={{{{ item }}}}\n  loop: '{{{{ ports }}}}'\n  delegate_to: db\n{KEYS}")
    [finding] = repo.findings("--select", "hand-made-wait")
    [task] = yaml.safe_load(finding["suggestion"])
    assert task == {
        WAIT: {"targets": ["tcp://127.0.0.1:{{ item }}"]},
        "loop": "{{ ports }}",
        "delegate_to": "db",
        **KEPT,
    }


def test_a_delay_among_args_goes_too(repo):
    repo.write(TASKS, "- local_action: wait_for\n  args:\n    port: 22\n    delay: 30\n")
    assert suggested(repo) == {"local_action": "wait_for", "args": {"port": 22}}
    repo.write(TASKS, "- wait_for: port=22\n  args:\n    delay: 30\n")
    assert only_finding(repo)["suggestion"] is None


def test_a_poll_that_is_replaced_keeps_its_result(repo):
    poll = "- wait_for: port=80 delay=5\n  register: seen\n  failed_when: false\n"
    repo.write(TASKS, f"- docker_container: name=a\n{poll}- debug: var=seen\n")
    task = suggested(repo)
    assert (WAIT in task, task["register"], task["failed_when"]) == (True, "seen", False)
