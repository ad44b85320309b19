"""Where the time of a pause goes, and when it must stay."""

import pytest
import yaml

from .conftest import clean

WAIT = "readyhook.deploy.wait"
TASKS = "roles/a/tasks/main.yml"
PAUSE = "- pause: seconds=20\n"
RESTART = "- service: name=shop state=restarted\n"
GET = "- uri: url=http://localhost:81/health\n"
POLL = f"{GET}  register: r\n  until: r.status == 200\n"
STATUS = "- command: cloud status\n  register: r\n  until: \"'UP' in r.stdout\"\n"
ROLLOUT = "- k8s_info: {kind: Deployment, wait: true}\n"
SUBSCRIBE = "- k8s: {definition: {kind: Subscription}}\n"
RETRIED = {"register": "ready_check", "until": "ready_check is not failed", "retries": 20, "delay": 2}
APPLY = "- template: src=app.j2 dest=/srv/app.yaml\n- command: kubectl apply -f /srv/app.yaml\n"
REBOOT = "- shell: sleep 2 && reboot\n  async: 1\n  poll: 0\n"


def fixed(repo, text):
    return repo.fixed(TASKS, text, "--select", "fixed-pause", "--unsafe-fixes")


def tasks(repo, text):
    return yaml.safe_load(fixed(repo, text))


@pytest.mark.parametrize(
    ("delayed", "prompt"),
    [
        ("wait_for: port=80 delay=5", "wait_for: port=80 timeout=305"),
        ("wait_for: delay=5 port=80 timeout=10", "wait_for: port=80 timeout=15"),
        ("wait_for: 'port=80 delay=5'", "wait_for: 'timeout=305 port=80'"),
        ("wait_for: port=80 delay=5 timeout={{ t }}", "wait_for: port=80 timeout={{ t | int + 5 }}"),
        ("wait_for: {port: 80, delay: 5}", "wait_for: {timeout: 305, port: 80}"),
        ("wait_for: {delay: 5, port: 80, timeout: 9}", "wait_for: {port: 80, timeout: 14}"),
        ("wait_for:\n    delay: 5\n    port: 80", "wait_for:\n    timeout: 305\n    port: 80"),
        (
            "wait_for:\n    port: 80\n    delay: 5  # slow\n    timeout: 9",
            "wait_for:\n    port: 80\n    # slow\n    timeout: 14",
        ),
        (
            "local_action: wait_for\n  args:\n    port: 80\n    delay: '{{ d }}'",
            'local_action: wait_for\n  args:\n    timeout: "{{ 300 + d | int }}"\n    port: 80',
        ),
    ],
)
def test_a_delay_goes_into_the_timeout(repo, delayed, prompt):
    text = f"{RESTART}- {delayed}\n"
    assert repo.fixed(TASKS, text) == text
    assert fixed(repo, text) == f"{RESTART}- {prompt}\n"


@pytest.mark.parametrize(
    "before",
    [
        "- service: name=shop state=reloaded\n",
        "- systemd: name=shop state=restarted no_block=true\n",
        "- shell: systemctl restart shop\n  async: 9\n  poll: 0\n",
        "- command: pkill shop\n- shell: nohup shop &\n",
        "- command: shopctl restart\n- command: logger done\n",
        "- command: pkill -HUP shop\n- service: name=shop state=started\n",
        "- include_tasks: bounce.yml\n",
        "- copy: dest=/a\n  notify: shop\n- meta: flush_handlers\n",
    ],
)
@pytest.mark.parametrize("then", ["- wait_for: port=80 delay=5\n", PAUSE + POLL, PAUSE + GET])
def test_nothing_moves_while_an_old_instance_may_answer(repo, before, then):
    repo.write("roles/a/tasks/bounce.yml", "- command: kill 7\n")
    repo.write("roles/a/handlers/main.yml", "- name: shop\n  command: shopctl reload\n")
    assert fixed(repo, before + then) == before + then


@pytest.mark.parametrize(("other", "is_fixed"), [(RESTART, True), ("- command: pkill shop\n", False)])
def test_every_way_to_an_included_file_counts(repo, other, is_fixed):
    repo.write(TASKS, f"{RESTART}- include_tasks: wait.yml\n{other}- import_tasks: wait.yml\n")
    assert ("pause" not in repo.fixed("roles/a/tasks/wait.yml", PAUSE + POLL, "--unsafe-fixes")) == is_fixed


@pytest.mark.parametrize(
    ("poll", "longer"),
    [
        (POLL, {"retries": 7}),
        (f"{POLL}  retries: 10\n  delay: 3\n", {"retries": 17}),
        (f"{POLL}  retries: '{{{{ n }}}}'\n", {"retries": "{{ n | int + 4 }}"}),
        ("- wait_for: {port: 80, timeout: 5}\n", {"wait_for": {"port": 80, "timeout": 25}}),
    ],
)
def test_a_poll_gets_the_time(repo, poll, longer):
    assert tasks(repo, RESTART + PAUSE + poll)[1:] == [{**yaml.safe_load(poll)[0], **longer}]


@pytest.mark.parametrize(("included", "is_fixed"), [("- ping:\n", True), ("- file: path=/a\n" + GET, False)])
def test_a_client_in_an_included_file_keeps_the_delay_of_a_port(repo, included, is_fixed):
    repo.write("roles/a/tasks/use.yml", included)
    text = f"{RESTART}- wait_for: port=81 delay=5\n- include_tasks: use.yml\n"
    assert (fixed(repo, text) != text) == is_fixed


def test_a_host_that_was_seen_to_go_down_has_no_old_instance(repo):
    text = "- command: poweroff\n- wait_for: port=22 state=stopped\n- wait_for: port=22 delay=90\n"
    assert tasks(repo, text)[-1] == {"wait_for": "port=22 timeout=390"}


def test_a_poll_gets_both_a_pause_and_its_own_delay(repo):
    text = f"{RESTART}{PAUSE}- wait_for: {{port: 80, delay: 20, timeout: 5}}\n"
    assert tasks(repo, text)[1:] == [{"wait_for": {"port": 80, "timeout": 45}}]


@pytest.mark.parametrize(
    "check",
    [
        GET,
        "- command: curl -fsS http://localhost:81/\n",
        "- command: docker exec db pg_isready -h 127.0.0.1\n",
        "- command: mysql -u root -e 'SELECT 1'\n",
        "- command: mysqladmin -u root status\n",
        "- command: wget -q --spider http://localhost:81/\n",
        "- shell: shopctl status | grep -q running\n",
        "- mysql_user: name=a\n",
    ],
)
def test_a_task_that_fails_when_it_is_early_is_retried(repo, check):
    start = "- service: name=mariadb state=started\n"
    assert tasks(repo, start + PAUSE + check)[1:] == [{**yaml.safe_load(check)[0], **RETRIED}]


@pytest.mark.parametrize(
    ("start", "check"),
    [
        ("- apt: name=postgresql\n", "- postgresql_db: name=a\n"),
        ("- service: name={{ item }} state=started\n  loop: [rabbitmq-server]\n", "- rabbitmq_user: user=a\n"),
        ("- service: name=k3s state=started\n", "- k8s: src=/srv/a.yaml\n"),
        ("- k8s: src=/srv/operator.yaml\n", "- k8s: template=widget.j2\n"),
        ("- k8s: src=/srv/operator.yaml\n", """- k8s: {definition: "{{ lookup('template', 'widget.j2') }}"}\n"""),
        (f"{RESTART}- command: logger done\n", GET),
    ],
)
def test_a_task_for_what_is_coming_up_is_retried(repo, start, check):
    repo.write("roles/a/templates/widget.j2", "apiVersion: example.com/v1\n")
    assert tasks(repo, start + PAUSE + check)[-1] == {**yaml.safe_load(check)[0], **RETRIED}


@pytest.mark.parametrize(
    ("before", "poll", "longer"),
    [
        (f"{RESTART}- command: logger done\n", POLL, {"retries": 7}),
        (RESTART, "- command: /opt/shop/bin/add-user\n  register: r\n  until: r.rc == 0\n", {"retries": 7}),
        ("- command: cloud vpn create west\n", STATUS.replace("status", "show west"), {"retries": 7}),
        ("- command: cloud create vpn --name=west\n", STATUS.replace("status", "show west"), {"retries": 7}),
        ("- command: kubectl rollout restart deploy/a\n", "- command: kubectl rollout status deploy/a\n", RETRIED),
        ("- helm: name=a\n", ROLLOUT, {"k8s_info": {"kind": "Deployment", "wait": True, "wait_timeout": 140}}),
    ],
)
def test_a_poll_that_nothing_old_can_meet_gets_the_time(repo, before, poll, longer):
    assert tasks(repo, before + PAUSE + poll)[-1] == {**yaml.safe_load(poll)[0], **longer}


def test_a_sleep_that_opens_its_script_is_cut(repo):
    assert tasks(repo, f"{RESTART}- shell: sleep 20 && pg_isready\n")[1:] == [{"shell": "pg_isready", **RETRIED}]


@pytest.mark.parametrize(
    "text",
    [
        f"{RESTART}{PAUSE}- command: shopctl list\n  register: r\n- debug: var=r\n",
        f"{RESTART}{PAUSE}- command: systemctl is-active shop\n  register: r\n  until: r.rc == 0\n",
        f"{RESTART}{PAUSE}- shell: shopctl add a | grep -q ok\n",
        f"{RESTART}{PAUSE}- shell: cat /var/log/shop | grep -q ready\n",
        f"{RESTART}{PAUSE}- wait_for: path=/var/log/shop search_regex=ready\n",
        f"{RESTART}{PAUSE}- wait_for: path=/run/shop.lock state=absent\n",
        f"{RESTART}{PAUSE}- wait_for_connection:\n",
        f"{RESTART}{PAUSE}- uri: url=https://example.com/\n",
        f"{RESTART}{PAUSE}- mysql_user: name=a\n",
        f"{RESTART}{PAUSE}{GET}  register: r\n- assert: {{that: r.json.up}}\n",
        f"{RESTART}{PAUSE}{GET}  when: is_checked\n",
        f"{RESTART}{PAUSE}{GET}  run_once: true\n",
        f"{RESTART}{PAUSE}  tags: a\n{GET}",
        f"{RESTART}{PAUSE}  register: slept\n{GET}",
        f"{RESTART}{PAUSE}- slurp: src=/run/token\n{GET}",
        f"{RESTART}- pause: seconds={{{{ n }}}}\n  vars: {{n: 3}}\n{GET}",
        f"{RESTART}- service: name=till state=restarted\n{PAUSE}{GET}",
        f"{RESTART}- wait_for: port=80 delay=5\n- command: psql -c 'insert into a'\n",
        f"{RESTART}- wait_for: port=80 delay=5\n- command: /opt/shop/bin/add-user\n",
        f"- command: configure\n{PAUSE}{POLL}",
        f"{PAUSE}{STATUS}",
        f"{RESTART}- command: cloud rebalance\n{PAUSE}{STATUS}",
        f"{RESTART}- command: cloud update\n{PAUSE}{POLL}",
        f"{RESTART}{POLL}{PAUSE}{GET}",
        f"- command: cloud pool create west\n{PAUSE}{STATUS}",
        f"- copy: src=shop.war dest=/srv/webapps/\n{PAUSE}{GET}",
        f"- k8s: src=/srv/widget.yaml\n{PAUSE}{ROLLOUT}",
        f"{SUBSCRIBE}  name: Update the channel\n{PAUSE}{STATUS}",
        f"{RESTART}{PAUSE}- command: pip install shop-client\n  register: r\n  until: r.rc == 0\n",
        f"{RESTART}{PAUSE}{POLL}  async: 9\n",
        f"{RESTART}{PAUSE}{GET}  register: r\n- set_fact: up={{{{ r.json.up }}}}\n",
        f"{RESTART}{PAUSE}- command: pg_isready\n  register: r\n  failed_when: false\n- ping:\n  when: r.rc == 0\n",
        f"{RESTART}{PAUSE}- command: mysqladmin flush-logs status\n",
        f"{RESTART}{PAUSE}- command: docker exec a curl -f -X POST http://a/\n",
        f"- docker_container: name=db\n{PAUSE}- command: docker exec db pg_isready\n",
        f"- service: name=postgresql state=started\n{PAUSE}- postgresql_ping:\n",
        f"- docker_container: name=a\n{PAUSE}- wait_for: port=80\n",
        f"- ec2_instance: name=a\n  delegate_to: localhost\n{PAUSE}{GET}",
        f"{PAUSE}- uri: url=http://{{{{ host }}}}:81/ method=POST\n  vars: {{host: a}}\n",
        f"{PAUSE}- shell: kubectl --server=$API get ns\n",
        f"- command: kubectl apply -f /elsewhere.yaml\n{PAUSE}",
        f"- shell: upgrade-all && reboot\n{PAUSE}",
        f"{REBOOT}{PAUSE}- wait_for: host=db port=22\n",
        f"{REBOOT}- pause: seconds={{{{ n }}}}\n  when: n is defined\n",
        "- wait_for: port=80 delay=90\n",
        "- wait_for: path=/etc/passwd delay=4\n",
        f"{RESTART}- wait_for: path=/srv/shop.yml delay=4\n- lineinfile: path=/srv/shop.yml line=a\n",
        f"{RESTART}- wait_for: port=80 delay=5\n- find: paths=/srv\n- uri: url=http://a:80/ method=PUT\n",
        "- wait_for: port=6443 delay=5\n- helm: name=a\n",
    ],
)
def test_what_is_not_sure_is_neither_written_nor_suggested(repo, text):
    assert fixed(repo, text) == text
    assert {finding["suggestion"] for finding in repo.findings("--select", "fixed-pause")} == {None}


@pytest.mark.parametrize(
    ("then", "wait"),
    [
        ("command: kubectl -s http://c40:8080 create -f a", {"targets": ["kube-api:http://c40:8080"]}),
        ("uri: {url: 'http://a:81/users', method: POST}", {"targets": ["http://a:81/"], "expect_status": "200-499"}),
        ("mysql_query: {query: a, login_host: db, login_port: 3307}", {"targets": ["mysql://db:3307"]}),
        ("command: redis-cli -p {{ port }} incr a", {"targets": ["redis://localhost:{{ port }}"]}),
    ],
)
def test_a_server_that_the_next_task_names_is_waited_for(repo, then, wait):
    text = f"{RESTART}- name: Rest\n  pause: seconds=9\n- debug: msg=a\n- {then}\n"
    repo.write(TASKS, text)
    assert yaml.safe_load(repo.findings()[0]["suggestion"]) == [{"name": "Rest", WAIT: wait}]
    assert tasks(repo, text)[1] == {"name": "Rest", WAIT: wait}


def test_the_wait_runs_where_the_next_task_does_and_keeps_the_rest(repo):
    before = """
        # above
        - pause:  # beside
            minutes: "{{ n }}"  # long
          delegate_to: localhost
          vars: {n: 4}
          tags: [dns]  # tagged
        - command: kubectl -s http://a:1 get ns
          delegate_to: "{{ master }}"
          when: dns is defined
        """
    after = """
        # above
        - readyhook.deploy.wait:  # beside
            # long
            targets:
              - kube-api:http://a:1
            timeout: "{{ [300, (n | float * 60) | int * 2] | max }}"
          delegate_to: "{{ master }}"
          when:
            - dns is defined
          vars: {n: 4}
          tags: [dns]  # tagged
        - command: kubectl -s http://a:1 get ns
          delegate_to: "{{ master }}"
          when: dns is defined
        """
    assert fixed(repo, before) == clean(after)


def test_the_comments_of_a_pause_that_goes_stay(repo):
    text = f"{RESTART}# above\n- pause: seconds=20  # beside\n\n{POLL}"
    assert fixed(repo, text).startswith(f"{RESTART}# above\n# beside\n{GET}")


@pytest.mark.parametrize(("kind", "is_fixed"), [("Deployment", True), ("ConfigMap", False), ("Widget", False)])
@pytest.mark.parametrize("text", [APPLY + PAUSE, APPLY.replace("command", "shell")[:-1] + " && sleep 20\n"])
def test_a_manifest_of_the_project_is_waited_for(repo, text, kind, is_fixed):
    repo.write("roles/a/templates/app.j2", f"kind: {kind}\n")
    assert (tasks(repo, text)[-1].get(WAIT) == {"targets": ["k8s-file:/srv/app.yaml"]}) == is_fixed


def test_a_containers_port_is_waited_for_behind_its_forwarder(repo):
    text = "- docker_container: name=a\n- wait_for: port=80 delay=5 timeout=9\n  when: a\n"
    assert tasks(repo, text)[1] == {WAIT: {"targets": ["tcp://127.0.0.1:80"], "timeout": 14}, "when": "a"}


def test_a_containers_port_is_waited_for_from_where_it_was_polled(repo):
    text = "- docker_container: name=a\n- local_action: wait_for host=a port=80 delay=5 timeout=9\n"
    assert tasks(repo, text)[1] == {WAIT: {"targets": ["tcp://a:80"], "timeout": 14}, "delegate_to": "localhost"}


def test_a_sleep_after_an_echo_is_cut_from_its_script(repo):
    script = "- shell: |\n    nohup shop &\n    echo $! > pid\n"
    start, poll = tasks(repo, f"{script}    sleep 20\n{POLL}")
    assert (start, poll["retries"]) == (yaml.safe_load(script)[0], 7)


@pytest.mark.parametrize(
    ("waits", "seconds"),
    [
        (PAUSE, 600),
        ("- pause: minutes={{ n }}\n", "{{ [600, (n | float * 60) | int] | max }}"),
        ("- wait_for: port=22 delay=20 timeout={{ t }}\n", "{{ [600, t | int + 20] | max }}"),
        ("- local_action: wait_for host={{ ansible_host }} port=22 delay=20 timeout=900\n", 920),
        (f"{PAUSE}- wait_for: port=22 state=stopped\n- wait_for_connection:\n", 920),
    ],
)
def test_a_reboot_becomes_ansibles_own(repo, waits, seconds):
    text = f"{REBOOT}  become: true\n  when: is_due\n  ignore_errors: true\n{waits}- ping:\n"
    reboot = {"ansible.builtin.reboot": {"reboot_timeout": seconds}, "become": True, "when": "is_due"}
    assert tasks(repo, text) == [reboot, {"ping": None}]
