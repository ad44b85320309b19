"""Pauses in front of a task that fails until its server is ready, and may be tried again."""

import pytest

from .test_pause_evidence import PAUSE, RESTART, TASKS, is_left, only_finding, suggested

PASSES = ["outcome is not failed"]
FOR_A_START = "- name: Wait for the shop to come up\n  pause: seconds=20\n"


def until(repo, text):
    assert is_left(repo, text)
    return suggested(repo).get("until") if only_finding(repo)["suggestion"] else None


@pytest.mark.parametrize(
    ("then", "wanted"),
    [
        ("command: '{{ shop_bin }}/add-user a'", PASSES),
        ("shell: cd /srv && shopctl migrate", PASSES),
        ("command: docker exec db psql -c 'select 1'", PASSES),
        ("cron: name=a job=b\n- command: shop-cli ping", PASSES),
        ("uri: url={{ api }}/items user=a", PASSES),
        ("uri: url={{ api }}/items method=POST", ["outcome.status not in [-1, 502, 503]"]),
        ("uri: url=https://api.example.com/latest user=a", None),
        ("command: make install", None),
        ("command: systemctl enable shop", None),
        ("command: docker exec db touch /a", None),
        ("shell: shopctl migrate | tee log", None),
        ("shell: rm -r /srv/old; shopctl migrate", None),
        ("command: shopctl migrate\n  when: is_upgrade", None),
        ("command: shopctl migrate\n  ignore_errors: true", None),
        ("command: shopctl migrate\n  failed_when: \"'Error' in outcome.stdout\"", None),
        ("command: shopctl migrate\n  async: 60", None),
    ],
)
def test_after_a_start(repo, then, wanted):
    assert until(repo, f"{RESTART}{PAUSE}- {then}\n") == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f"{FOR_A_START}- command: monit status", PASSES),
        (f"{PAUSE}- command: monit status", PASSES),
        (f"{PAUSE}- command: monit start all", None),
        (f"{PAUSE}- command: monit status\n  ignore_errors: true", None),
        (f"- win_reboot:\n{PAUSE}- microsoft.ad.user: name=a", PASSES),
        (f"- command: kubeadm join a:6443\n{PAUSE}- command: kubectl label node b c=d", PASSES),
        (f"- command: monit reload\n{FOR_A_START}- command: monit status", None),
        (f"{FOR_A_START}- command: kubectl apply -f a.yaml", PASSES),
        (f"- command: kubectl get ns\n{FOR_A_START}- command: kubectl apply -f a.yaml", None),
        (f"{FOR_A_START}- command: kubectl get pods", None),
    ],
)
def test_where_only_the_name_of_the_pause_tells(repo, text, wanted):
    assert until(repo, f"{text}\n") == wanted


@pytest.mark.parametrize(
    ("before", "then", "wanted"),
    [
        ("ec2_elb_lb: name=a state=absent", "ec2_group: name=b state=absent", PASSES),
        ("command: aws ec2 detach-volume", "command: aws ec2 delete-volume", PASSES),
        ("iam_role: {name: builder}", "ec2_instance: {iam_instance_profile: builder}", PASSES),
        ("acme.cloud.disk: state=absent", "acme.cloud.pool: state=absent", PASSES),
        ("iam_role: {name: builder}", "ec2_key: {name: other}", None),
        ("ec2_elb_lb: name=a state=absent", "ec2_group_info:", None),
        ("community.general.a: state=absent", "community.general.b: state=absent", None),
    ],
)
def test_a_cloud_that_has_yet_to_catch_up(repo, before, then, wanted):
    assert until(repo, f"- {before}\n{PAUSE}- {then}\n") == wanted


def test_a_query_that_never_failed_still_does_not(repo):
    repo.write(TASKS, f"{RESTART}{PAUSE}- command: shop-cli ping\n  failed_when: false\n")
    task = suggested(repo)
    assert (task["until"], task["ignore_errors"]) == (["outcome.rc == 0"], True)


def test_a_variable_length_gives_the_retries(repo):
    repo.write(TASKS, RESTART + "- pause: seconds={{ patience }}\n- command: shopctl migrate\n")
    assert suggested(repo)["retries"] == "{{ (patience) | int * 2 // 5 + 3 }}"


@pytest.mark.parametrize(
    ("then", "wanted"),
    [
        ("command: consume\n  register: a\n  failed_when: \"'b' not in a.stdout\"", ["a is not failed"]),
        ("command: topic create\n  register: a\n  failed_when: \"'b' not in a.stdout\"", None),
        ("mysql_replication: mode=getreplica\n  register: a\n- assert: {that: a.running}", ["a.running"]),
        ("mysql_replication: mode=startreplica\n  register: a\n- assert: {that: a.running}", None),
    ],
)
def test_a_query_of_an_unknown_program(repo, then, wanted):
    assert until(repo, f"{PAUSE}- {then}\n") == wanted


@pytest.mark.parametrize("script", ["sleep 20 && shopctl migrate", "|\n    sleep 20\n    shopctl migrate"])
def test_a_sleep_that_opens_its_script_is_cut(repo, script):
    assert until(repo, f"{RESTART}- shell: {script}\n") == PASSES
    assert suggested(repo)["shell"].strip() == "shopctl migrate"


@pytest.mark.parametrize(("condition", "retries"), [("is_new", 7), ("has_proxy", None)])
def test_an_action_that_is_tried_again_takes_the_time_if_it_runs(repo, condition, retries):
    again = f"- name: Restart\n  command: workers bounce\n  register: a\n  until: a.rc == 0\n  when: {condition}\n"
    repo.write(TASKS, f"{PAUSE}  when: is_new\n{again}- command: migrate\n")
    assert (only_finding(repo)["suggestion"] and suggested(repo)["retries"]) == retries


def test_a_request_through_a_proxy_is_repeated(repo):
    request = "- uri: url=https://{{ domain }}/install method=POST\n"
    assert until(repo, RESTART + PAUSE + request) == ["outcome.status not in [-1, 502, 503]"]


@pytest.mark.parametrize(
    "command",
    [
        "shopctl add_user {{ name }} Hunter2",
        "mysqladmin -u root password Hunter2",
        "vault operator unseal Hunter2",
        "redis-cli -a Hunter2 flushall",
        "mysql -pHunter2 -e 'flush tables'",
    ],
)
def test_a_password_that_is_a_bare_word_is_not_shown(repo, command):
    repo.write(TASKS, f"{RESTART}{PAUSE}- command: {command}\n")
    assert "Hunter2" not in str(only_finding(repo))
    repo.write(TASKS, f"{RESTART}{PAUSE}- command: {command.replace('Hunter2', '{{ a }}')}\n")
    assert suggested(repo)["until"] == PASSES


def test_a_sleep_is_not_cut_where_that_would_leave_no_yaml(repo):
    assert until(repo, RESTART + "- shell: sleep 10; {{ shop_bin }}/migrate\n") is None
