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
