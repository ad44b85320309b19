"""Pauses for what a step leaves to happen later, and pauses that test whether something stays up."""

import pytest

from .test_pause_evidence import PAUSE, RESTART, TASKS, WAIT, is_left, only_finding, suggested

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


@pytest.mark.parametrize(("other", "found"), [("debug: msg=a", 0), ("command: make", 3)])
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
        - debug: msg="Nearly there"
        - pause: seconds=10  # found
        """
    repo.assert_marked("fixed-pause", TASKS, tasks)
