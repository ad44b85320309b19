import pytest

from .conftest import clean

RULE = "fixed-pause"
TASKS = "roles/a/tasks/main.yml"
RESTART = "- service: name=shop state=restarted\n"
PAUSE = "- pause: seconds=20\n"


@pytest.mark.parametrize(
    ("task", "seconds"),
    [
        ("pause: seconds=45", 45),
        ("pause: {minutes: 2}", 120),
        ("ansible.builtin.pause: {seconds: 5, prompt: Waiting}", 5),
        ("pause: {seconds: '{{ delay }}'}", None),
        ("pause: seconds={{ a | default(3) }}", 3),
        ("pause:\n  args: {seconds: 3}", 3),
        ("action: pause seconds=4", 4),
        ("local_action: {module: pause, seconds: 4}", 4),
        ("local_action: wait_for timeout=30", 30),
        ("wait_for:", 300),
        ("readyhook.deploy.observe:", 45),
        ("readyhook.deploy.observe: {seconds: 2m}", 120),
        ("wait_for:\n    host: db\n    delay: 5\n    timeout: 10", 15),
        ("wait_for: {timeout: 10}\n  port: 22", 10),
        ("wait_for: path=/run/a delay=5", 5),
        ("command: /bin/sleep 1m", 60),
        ("command: {argv: [sleep, '7']}", 7),
        ("raw: sleep 2", 2),
        ("shell: {cmd: systemctl restart a && sudo sleep 0.5}", 0.5),
        ("shell: bash -c 'a; sleep 9'", 9),
        ("shell: for a in b; do c; done; sleep 8", 8),
        ("shell: a & sleep 6", 6),
        ("shell: rest() { sleep 4; }; until a; do rest; done; rest", 4),
        ("shell: poll() { a; }; until poll; do b; done; { sleep 4; }", 4),
    ],
)
def test_found_in_a_task(repo, task, seconds):
    repo.write("a.yml", f"- name: x\n  {task}\n")
    assert [(found["rule"], found["line"], found["seconds"]) for found in repo.findings()] == [(RULE, 2, seconds)]


@pytest.mark.parametrize(
    "task",
    [
        "pause:",
        "pause: {prompt: Go on}",
        "pause: prompt='set seconds=3'",
        "pause: {seconds: '{{ 30 | random }}'}",
        "wait_for: {port: 22, delay: 0}",
        "wait_for: '{{ arguments }}'",
        "wait_for_connection: {delay: 30}",
        "shell: until a; do sleep 1; done",
        "shell: |\n    for i in $(seq 5)\n    do\n      a && break\n      sleep 2\n    done",
        "shell: a || (sleep 5; a)",
        "shell: rest() { sleep 5; }; until a; do rest; done",
        "shell: function later { sleep 5; reboot; }; later &",
        "shell: again() { a && return; sleep 5; again; }; again",
        "shell: echo {{ item }}\n  loop: [sleep 5]",
        "shell: '{{ other }}'\n  loop: [sleep 5]",
        "shell: a; sleep 3\n  until: result is succeeded",
        "shell: sleep 2 && reboot\n  async: 1\n  poll: 0",
        "command: sleep 10\n  async: 60\n  poll: 5",
        "shell: ( sleep 2 && reboot ) &",
        "raw: nohup sh -c 'sleep 5 && reboot'",
        "shell: sleep $((RANDOM % 10))",
        "shell: echo 'sleep 5' > a.sh",
        "shell: |\n    cat > a.sh <<EOF\n    sleep 5\n    EOF",
        "shell: kubectl run a --image=b -- sleep 3600",
        "command: echo a; sleep 5",
        "copy: {content: sleep 5, dest: /a}",
        "docker_container: {name: a, command: sleep 3600}",
        "ping:\n  loop: [1]\n  loop_control: {pause: 3}",
        "set_fact:\n    steps:\n      - pause: {seconds: 3}",
        "block: [ping: ]\n  rescue: [pause: seconds=5]",
        "shell: !unsafe sleep 5",
    ],
)
def test_left_alone_in_a_task(repo, task):
    repo.assert_marked(RULE, "a.yml", f"- name: x\n  {task}\n")


def test_each_sleep_is_on_its_own_line_in_every_part_of_a_play(repo):
    playbook = """
        - hosts: all
          vars:
            pause: {seconds: 1}
          pre_tasks:
            - block:
                - shell: >
                    echo sleep &&
                    a
              always:
                - shell: |
                    echo "sleep 1"
                    sleep 2  # found
          handlers:
            - pause: seconds=1  # found
        """
    repo.assert_marked(RULE, "site.yml", playbook)


def test_the_items_of_a_loop_are_commands_where_the_task_runs_them(repo):
    tasks = """
        - shell: "{{ item }}"
          with_items:
            - echo sleep
            - kubectl apply -f /a.yaml
            - sleep 60  # found
        - command: "{{step}}"
          loop_control: {loop_var: step}
          loop:
            - sleep 1  # found
        """
    repo.assert_marked(RULE, "a.yml", tasks)
    assert repo.fixed("a.yml", tasks, "--unsafe-fixes") == clean(tasks)


def test_in_a_charm(repo):
    repo.write("metadata.yaml", "name: a\n")
    repo.write("scripts/release.py", "import time\ntime.sleep(1)\n")
    repo.write("tests/test_a.py", "import ops, time\ntime.sleep(1)\n")
    repo.write("build.sh", "sleep 1\n")
    code = """
        import random, time
        from time import sleep as nap

        def start():
            time.sleep(5)  # found
            nap(DELAY)  # found
            for _ in range(3):
                time.sleep(1)
            while not up():
                breathe()
            else:
                time.sleep(2)  # found
            time.sleep(random.uniform(1, 3))
            other.sleep(3)

        def breathe():
            time.sleep(1)

        def again(tries):
            try:
                connect()
            except OSError:
                time.sleep(1)
                connect()
        """
    repo.assert_marked(RULE, "src/workload.py", code)


def test_in_a_shell_hook(repo):
    repo.assert_marked(RULE, "hooks/start", "#!/bin/bash\nsleep 10  # found\nuntil a; do sleep 1; done\n")


def test_the_summary_totals_the_seconds(repo):
    repo.write("a.yml", "- pause: minutes=1\n- command: sleep 2.5\n- pause: seconds={{ a }}\n")
    assert "Fixed pauses total 62.5 s, not counting 1 of unknown length." in repo.run().out


def test_a_pause_that_is_meant_is_left_alone(repo):
    repo.write("roles/a/tasks/sample.yml", f"- command: uptime\n{PAUSE}- debug: var=item\n")
    repo.write("roles/a/tasks/poll.yml", f"{PAUSE}- include_tasks: poll.yml\n  when: not done\n")
    tasks = """
        - include_tasks: sample.yml
          loop: [1, 2]
        - debug: msg="Press Ctrl+C to keep the cache"
        - pause: seconds=9
        - pause: {seconds: 9, prompt: "{{ disk_warning }}"}
        - {debug: msg="The disk is nearly full", when: full}
        - {pause: seconds=9, when: full}
        - {pause: seconds=9, when: pause_here | default(false)}
        - {name: Simulate a slow mirror, pause: seconds=9}
        - {name: Throttle the requests, pause: seconds=9}
        - {name: Wait for the token to expire, pause: seconds=9}
        - command: kubectl apply -f -
        - pause: {seconds: 9, prompt: "This takes a while"}  # found
        """
    repo.assert_marked("fixed-pause", TASKS, tasks)


@pytest.mark.parametrize(("default", "is_found"), [("false", False), ("true", True)])
def test_a_pause_that_is_off_unless_it_is_asked_for(repo, default, is_found):
    repo.write("roles/a/defaults/main.yml", f"wait_afterwards: {default}")
    repo.write(TASKS, f"- command: make\n{PAUSE}  when: wait_afterwards | bool\n")
    assert bool(repo.findings("--select", "fixed-pause")) == is_found


@pytest.mark.parametrize(
    "task", ["shell: sleep {{ item * 60 }}; run\n  loop: [0, 1]", "pause: {seconds: 1, prompt: It could not start}"]
)
def test_a_stagger_and_a_message_are_no_pauses(repo, task):
    repo.write(TASKS, f"- service: name=shop state=restarted\n- {task}\n")
    assert repo.places() == []


def test_a_sleep_before_a_services_command(repo):
    services = """
        services:
          a: {command: sh -c "sleep 15 && serve"}  # found
          b: {entrypoint: [sh, -c, "sleep 5; serve"]}  # found
          c: {command: sleep 3600}
          d: {command: sh -c "until ping; do sleep 1; done; serve"}
          e: {command: sh -c "serve & sleep 3600"}
        """
    repo.assert_marked("fixed-pause", "compose.yaml", clean(services))


def test_a_script_that_a_charm_names(repo):
    repo.write("metadata.yaml", "name: a\n")
    repo.write("hooks/install", "#!/bin/sh\nscripts/set-up.sh\n")
    repo.write("scripts/release.sh", "sleep 5\n")
    repo.assert_marked("fixed-pause", "scripts/set-up.sh", "sleep 5  # found\n")


def test_a_script_that_a_charm_ships(repo):
    repo.write("metadata.yaml", "name: a\n")
    repo.assert_marked(RULE, "files/join_ring", "#!/bin/sh\nsleep 5  # found\n")


@pytest.mark.parametrize(
    ("name", "text", "wait"),
    [
        ("hooks/start", "#!/bin/sh\nsleep 5\n", "`readyhook wait`"),
        ("hooks/start", "#!/usr/bin/python3\nimport time\ntime.sleep(5)\n", "readyhook.wait"),
        ("src/charm.py", "import time\nimport ops\ntime.sleep(5)\n", "readyhook.charm.wait"),
    ],
)
def test_a_charm_is_sent_to_a_wait_that_it_can_use(repo, name, text, wait):
    repo.write("metadata.yaml", "name: a\n")
    repo.write(name, text)
    assert [finding["message"].rpartition(" with ")[2] for finding in repo.findings()] == [wait]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("- shell: if pgrep a; then sleep 5; pkill -KILL a; fi\n", 0),
        ("- command: kill 7\n- pause: seconds=5\n- command: kill -9 7\n", 0),
        ("- shell: pkill -9 a; sleep 5; start-a\n", 1),
    ],
)
def test_the_grace_before_a_kill_is_meant(repo, text, count):
    repo.write("a.yml", text)
    assert len(repo.findings()) == count
