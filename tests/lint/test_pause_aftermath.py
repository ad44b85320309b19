"""Pauses for what a step leaves to happen later, and pauses that test whether something stays up."""

import pytest

from .test_pause_evidence import PAUSE, RESTART, TASKS, WAIT, is_left, only_finding, suggested

CLOCK = {"targets": ["cmd:timedatectl show --property=NTPSynchronized --value"], "expect_text": "^yes"}
RUN = "- command: docker run -d --name shop app\n"


def wait_in(repo, text):
    assert is_left(repo, text)
    return suggested(repo).get(WAIT) if only_finding(repo)["suggestion"] else None


@pytest.mark.parametrize(
    ("before", "wanted"),
    [
        ("command: parted -s /dev/sdb mkpart a 0% 9%", {"targets": ["cmd:udevadm settle"]}),
        ("modprobe: name=nbd", {"targets": ["cmd:udevadm settle"]}),
        ("command: virsh shutdown a", {"targets": ["cmd:virsh domstate a"], "expect_text": "shut off"}),
        ("virt: name=a state=shutdown", {"targets": ["cmd:virsh domstate a"], "expect_text": "shut off"}),
        ("virt: name=a state=shutdown uri=qemu+ssh://b/system", None),
        ("command: docker stack rm a", {"targets": ["cmd:docker stack ps a"], "gone": True}),
        ("command: kill -9 {{ pid }}", {"targets": ["file:/proc/{{ pid }}"], "gone": True}),
        ("command: kill -HUP {{ pid }}", None),
        ("command: pkill -f 'java -jar'", {"targets": ["cmd:pgrep -f 'java -jar'"], "gone": True}),
        ("command: pkill -9 -u a -x b", {"targets": ["cmd:pgrep -u a -x b"], "gone": True}),
        ("command: pkill -HUP -x b", None),
        ("command: kill {{ pids | join(' ') }}", None),
        ("command: ip link set dev eth1 up", {"targets": ["interface:eth1"]}),
        ("command: cilium install", {"targets": ["k8s:daemonset/cilium"], "namespace": "kube-system"}),
        ("command: cilium install --wait", None),
        ("command: timedatectl set-ntp true", CLOCK),
        ("service: name=mariadb state=started", {"targets": ["mysql://localhost"]}),
        ("service: name=k3s state=started", {"targets": ["kube-api"], "kubeconfig": "/etc/rancher/k3s/k3s.yaml"}),
    ],
)
def test_what_a_step_leaves_to_wait_for(repo, before, wanted):
    assert wait_in(repo, f"- {before}\n{PAUSE}") == wanted


@pytest.mark.parametrize(
    ("start", "look", "wanted"),
    [
        (RUN, "shell: docker ps | grep shop", {"targets": ["docker:shop"], "stable": 20}),
        (RUN, "docker_container_info: name=shop", {"targets": ["docker:shop"], "stable": 20}),
        (RUN, "command: docker inspect -f .State.Health shop", {"targets": ["docker:shop"]}),
        (
            "- command: docker compose up -d chdir=/srv\n",
            "command: docker compose ps",
            {"targets": ["compose:/srv"], "stable": 20},
        ),
        ("", "docker_container_info: name=shop", {"targets": ["docker:shop"], "stable": 20}),
        (RESTART, "service: name=shop state=started\n  register: seen", {"targets": ["systemd:shop"], "stable": 20}),
        (
            RESTART,
            "command: systemctl status shop\n  register: seen\n  until: \"'running' in seen.stdout\"",
            {"targets": ["systemd:shop"], "stable": 20},
        ),
    ],
)
def test_a_look_at_what_was_started_is_not_repeated(repo, start, look, wanted):
    assert wait_in(repo, f"{start}{PAUSE}- {look}\n") == wanted


@pytest.mark.parametrize(
    ("then", "path"),
    [
        ("stat: path=/srv/shop.ini", "/srv/shop.ini"),
        ("lineinfile: path=/srv/shop.ini line=a", "/srv/shop.ini"),
        ("command: cp /srv/token /root/", "/srv/token"),
        ("lineinfile: path=/srv/shop.ini line=a create=yes", None),
        ("stat: path=/srv/other.ini", None),
    ],
)
def test_a_file_that_the_server_writes(repo, then, path):
    [target] = wait_in(repo, f"{RESTART}{PAUSE}- {then}\n")["targets"]
    assert target == (f"file:{path}" if path else "systemd:shop?listening=true")


@pytest.mark.parametrize(("namespace", "is_offered"), [("shop", True), ("kube-system", False)])
def test_a_list_of_pods_names_the_namespace(repo, namespace, is_offered):
    text = f"- command: kubectl apply -f -\n{PAUSE}- command: kubectl get pods -n {namespace}\n"
    assert wait_in(repo, text) == ({"targets": ["k8s:workloads"], "namespace": namespace} if is_offered else None)


@pytest.mark.parametrize(("other", "found"), [("debug: msg=a", 0), ("command: make", 3), ("shell: echo 1 >/a", 3)])
def test_a_playbook_that_only_sleeps_has_nothing_to_wait_for(repo, other, found):
    repo.write("site.yml", "- hosts: all\n  tasks:\n" + f"    - {other}\n    - pause: seconds=1\n" * 3)
    assert len(repo.findings()) == found


@pytest.mark.parametrize(("module", "found"), [("raw", 0), ("shell", 1)])
def test_a_second_that_lets_a_job_leave_its_terminal(repo, module, found):
    repo.write(TASKS, f"- {module}: nohup job & sleep 1\n")
    assert len(repo.findings()) == found


@pytest.mark.parametrize(
    ("poll", "target"),
    [
        ("uri: url={{ scheme }}://a:{{ port }}/up user=b\n  register: c\n  until: c.status == 200", "a:{{ port }}"),
        ("wait_for: port=81", "127.0.0.1:81"),
        ("wait_for: port=81 state=stopped\n- wait_for: port=82", "systemd:shop?listening=true"),
    ],
)
def test_the_health_check_of_the_role(repo, poll, target):
    repo.write("roles/a/tasks/health_check.yml", f"- {poll}\n")
    assert wait_in(repo, RESTART + PAUSE) == {"targets": [target]}


def test_the_tasks_of_a_file_that_a_handler_includes_run_together(repo):
    repo.write("roles/a/handlers/main.yml", "- name: Restart\n  include_tasks: restart.yml\n")
    repo.write("roles/a/handlers/restart.yml", f"{RESTART}{PAUSE}- service_facts:\n")
    assert suggested(repo)[WAIT] == {"targets": ["systemd:shop"], "stable": 20}


@pytest.mark.parametrize(("name", "wanted"), [("Let the nodes get ready", {"targets": ["k8s:nodes"]}), ("Rest", None)])
def test_a_list_of_nodes(repo, name, wanted):
    assert wait_in(repo, f"{PAUSE}  name: {name}\n- command: kubectl get nodes\n") == wanted


def test_a_file_of_a_package_that_starts_itself(repo):
    text = f"- apt: name=jenkins\n{PAUSE}- command: cat /var/lib/jenkins/first\n"
    assert wait_in(repo, text) == {"targets": ["file:/var/lib/jenkins/first"]}
    assert wait_in(repo, text.replace("name=jenkins", "name=curl")) is None


def test_a_warning_is_there_to_be_read(repo):
    tasks = """
        - debug: msg="Caution, this locks out all others"
        - pause: seconds=10
        - pause: {seconds: 10, prompt: The host goes next}
        - reboot:
        - pause: {seconds: 5, prompt: "These hosts go on:\\n{{ hosts }}"}
        - name: The disks above will be wiped
          pause: seconds=60
        - pause: {seconds: 5, prompt: "Giving the API a minute\\nto come up"}  # found
        - pause: {seconds: 5, prompt: Waiting for the firmware}  # found
        - reboot:
        - pause: seconds=5  # found
          name: Wait until the pods will be removed
        - debug: msg="Nearly there"
        - pause: seconds=10  # found
        """
    repo.assert_marked("fixed-pause", TASKS, tasks)


@pytest.mark.parametrize(
    ("unit", "name", "wanted"),
    [
        ("chronyd", "Let the time sync", CLOCK),
        ("chronyd", "Rest", None),
        ("shop-runner", "Let it stabilize", {"targets": ["systemd:shop-runner"], "stable": 20}),
        ("redis", "Let it stabilize", {"targets": ["redis://localhost"]}),
    ],
)
def test_the_name_of_the_pause_says_what_of_a_unit_it_is_for(repo, unit, name, wanted):
    assert wait_in(repo, f"- service: name={unit} state=restarted\n{PAUSE}  name: {name}\n") == wanted


@pytest.mark.parametrize(
    "text",
    [
        f"- command: pkill shop\n{PAUSE}- command: pkill -9 shop\n",
        f"- wait_for: port=22 host={{{{ ansible_host }}}} state=stopped\n{PAUSE}",
        f"- helm: {{name: a, wait: true}}\n{PAUSE}- command: kubectl get pods -n shop\n",
        f"- reboot:\n{PAUSE}- ping:\n",
    ],
)
def test_what_would_fail_the_play_or_pass_at_once_is_not_offered(repo, text):
    assert is_left(repo, text)
    assert only_finding(repo)["suggestion"] is None


def test_a_login_is_waited_for_on_the_host_that_is_pinged(repo):
    assert is_left(repo, f"- command: unlock-disk\n{PAUSE}- ping:\n  delegate_to: db\n")
    assert suggested(repo)["delegate_to"] == "db"


def test_a_pause_that_is_named_for_a_boot(repo):
    assert is_left(repo, "- name: Let the hosts come up\n  pause: minutes={{ patience }}\n")
    timeout = "{{ [600, (patience) | int * 60] | max }}"
    assert suggested(repo)["ansible.builtin.wait_for_connection"] == {"timeout": timeout}


@pytest.mark.parametrize(
    ("play", "last", "is_delegated"),
    [
        ("hosts: localhost", "debug:", True),
        ("hosts: localhost", "add_host: name=a groups=web", False),
        ("hosts: localhost\n  connection: local", "debug:", False),
        ("hosts: db", "debug:", False),
    ],
)
def test_the_controller_waits_for_the_hosts_of_the_next_play(repo, play, last, is_delegated):
    tasks = f"    - ec2_instance: name=a\n    - pause: seconds=60\n    - {last}\n"
    repo.write("site.yml", f"- {play}\n  tasks:\n{tasks}- hosts: web\n  roles: [shop]\n")
    loop = "{{ query('inventory_hostnames', 'web') }}"
    assert suggested(repo).get("loop") == (loop if is_delegated else None)


@pytest.mark.parametrize(("start", "is_fixed"), [("/usr/bin/shop", True), ("/usr/bin/docker run shop", False)])
def test_a_package_of_the_units_name_does_not_outweigh_its_unit_file(repo, start, is_fixed):
    repo.write("roles/a/templates/docker-compose.j2", "")
    repo.write("roles/a/templates/shop.service.j2", f"[Service]\nExecStart={start}\n")
    assert is_left(repo, f"- apt: {{name: shop}}\n{RESTART}{PAUSE}- wait_for: port=8080\n") != is_fixed
