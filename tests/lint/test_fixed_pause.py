import pytest
import yaml

from .conftest import clean
from .samples import PAUSE

RULE = "fixed-pause"
WAIT = "readyhook.deploy.wait"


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


@pytest.mark.parametrize(
    ("before", "after", "wait"),
    [
        ("ping:", "command: kubectl -s http://c40:8080 get ns", {"targets": ["kube-api:http://c40:8080"]}),
        (
            "ping:",
            "shell: '{{ bin }}/kubectl --server=https://{{ master }}:6443 --insecure-skip-tls-verify get ns'",
            {"targets": ["kube-api:https://{{ master }}:6443"], "insecure": True},
        ),
        (
            "service: name=kube-apiserver state=started",
            "command: kubectl --kubeconfig /etc/admin.conf get ns",
            {"targets": ["kube-api"], "kubeconfig": "/etc/admin.conf"},
        ),
        (
            "ping:",
            "uri: {url: 'https://a/health', status_code: [200, 401], validate_certs: no}",
            {"targets": ["https://a/health"], "insecure": True, "expect_status": "200,401"},
        ),
        ("ping:", "uri: {url: 'http://a:81/users', method: POST}", {"targets": ["a:81"]}),
        ("ping:", "shell: curl -X PUT http://localhost:9200/index", {"targets": ["localhost:9200"]}),
        ("ping:", "mysql_db: {name: a, login_host: db, login_port: 3307}", {"targets": ["mysql://db:3307"]}),
        ("ping:", "command: redis-cli -p 6380 ping", {"targets": ["redis://localhost:6380"]}),
        ("command: docker run -d --name db --health-cmd true db", "ping:", {"targets": ["docker:db"]}),
        ("docker_container: {name: db, ports: ['81:80']}", "ping:", {"targets": ["docker:db", "127.0.0.1:81"]}),
    ],
)
def test_the_wait_that_is_shown_is_the_one_that_is_written(repo, before, after, wait):
    text = f"- {before}\n- name: Rest\n  pause: seconds=9\n- debug: msg=a\n- {after}\n"
    assert repo.fixed("a.yml", text) == text
    [finding] = repo.findings()
    assert yaml.safe_load(finding["suggestion"]) == [{"name": "Rest", WAIT: wait}]
    assert "--unsafe-fixes" in finding["fix_held_back"]
    tasks = yaml.safe_load(text)
    tasks[1] = {"name": "Rest", WAIT: wait}
    assert yaml.safe_load(repo.fixed("a.yml", text, "--unsafe-fixes")) == tasks


@pytest.mark.parametrize(
    "later",
    [
        "- ping:",
        "- command: kubectl get pods",
        "- service: name=web state=started\n- uri: url=http://localhost/",
        "- uri: url=http://admin:hunter2@a/",
        "- shell: kubectl --server=$API get ns",
        "- shell: curl https://example.com/install.sh",
        "- uri: url=https://login.example.com/token method=POST",
    ],
)
def test_without_evidence_it_does_not_guess(repo, later):
    text = f"- pause: seconds=9\n{later}\n"
    assert repo.fixed("a.yml", text, "--unsafe-fixes") == text
    [finding] = repo.findings()
    assert finding["suggestion"] is None
    assert "nothing near it shows what it is for" in finding["message"]
    assert "readyhook.deploy.observe" in finding["message"]


@pytest.mark.parametrize(
    "later",
    [
        "- uri: url=http://{{ item.name }}/\n  loop: [{name: a}]",
        "- set_fact: {host: a}\n- uri: url=http://{{ host }}/",
        "- uri: url=http://{{ host }}/\n  vars: {host: a}",
    ],
)
def test_a_request_whose_variables_a_wait_would_lack_is_repeated(repo, later):
    text = f"- pause: seconds=9\n{later}\n"
    assert repo.fixed("a.yml", text, "--unsafe-fixes") == text
    [finding] = repo.findings()
    assert finding["suggestion"].startswith("- uri:")


@pytest.mark.parametrize("before", ["k8s: {definition: '{{ api }}'}", "command: kubectl get --raw /api"])
def test_an_api_server_that_has_just_answered_is_not_waited_for(repo, before):
    repo.write("a.yml", f"- {before}\n- pause: seconds=9\n- command: kubectl get pods\n")
    assert [finding["suggestion"] for finding in repo.findings()] == [None]


def test_the_wait_runs_where_its_evidence_does_and_comments_stay(repo):
    before = """
        - hosts: all
          tasks:
            # above
            - pause:  # beside
                # within
                minutes: 4  # long
              name: "Wait # not a comment"
              delegate_to: localhost

              tags: [dns]  # tagged

            # below
            - uri: {url: "http://localhost:80/"}
              delegate_to: "{{ master }}"
              when: dns is defined
        """
    after = """
        - hosts: all
          tasks:
            # above
            - readyhook.deploy.wait:  # beside
                # within
                # long
                targets:
                  - http://localhost:80/
                timeout: 480
              delegate_to: "{{ master }}"
              when:
                - dns is defined
              name: "Wait # not a comment"
              tags: [dns]  # tagged

            # below
            - uri: {url: "http://localhost:80/"}
              delegate_to: "{{ master }}"
              when: dns is defined
        """
    assert repo.fixed("a.yml", before, "--unsafe-fixes") == clean(after)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("- shell: kubectl apply -f /a.yaml && sleep 5 && echo done\n", "end of its script"),
        ("- shell: kubectl apply -f /a.yaml; sleep 5\n", "end of its script"),
        (PAUSE.replace("seconds=45", "seconds=45\n  register: slept"), "more than pause"),
        (PAUSE.replace("command:", "raw:"), "without Python"),
        ("- pause: seconds=4\n- uri: url=http://a/config?rebuild\n", "may do something"),
        ("- command: configure\n- pause: seconds=4\n- uri: url=http://a/\n", "that it is down"),
        ("- pause: seconds=4\n- uri: url=http://a/\n  environment: {http_proxy: b}\n", "an environment"),
        ("- pause: seconds=4\n- uri: url=http://a/\n  register: r\n  failed_when: r.status != 503\n", "may never come"),
        ("- pause: seconds=4\n- uri: url=http://a/\n  tags: [never, debug]\n", "tagged `never`"),
        ("- {pause: seconds=4}\n- uri: url=http://a/\n", "braces or anchors"),
        ("- pause: seconds=4\n  when: a\n- uri: url=http://a/\n  when: b\n", "different conditions"),
    ],
)
def test_a_wait_that_cannot_be_written_is_still_shown(repo, text, reason):
    assert repo.fixed("a.yml", text, "--unsafe-fixes") == text
    [finding] = repo.findings()
    assert WAIT in finding["suggestion"]
    assert reason in finding["fix_held_back"]


def test_a_sleep_at_the_end_of_a_script_becomes_a_task_of_its_own(repo):
    repo.write("templates/a.yaml.j2", "kind: DaemonSet\nspec: {selector: {matchLabels: {app: a}}}\n")
    before = """
        - template: src=a.yaml.j2 dest={{ dir }}/a.yaml
        - name: Remove it
          shell: "kubectl delete -f {{ dir }}/a.yaml || echo gone; sleep 3"  # why
          connection: local
          when: changed|bool
        - ping:
        """
    after = """
        - template: src=a.yaml.j2 dest={{ dir }}/a.yaml
        - name: Remove it
          shell: "kubectl delete -f {{ dir }}/a.yaml || echo gone"  # why
          connection: local
          when: changed|bool

        - name: Wait for its objects to be gone
          readyhook.deploy.wait:
            targets:
              - "k8s-file:{{ dir }}/a.yaml"
              - k8s:pod?selector=app=a
            gone: true
          connection: local
          when: changed|bool
        - ping:
        """
    assert repo.fixed("a.yml", before, "--unsafe-fixes") == clean(after)
