"""What takes the place of a pause, and when nothing may."""

import pytest
import yaml

from .conftest import clean

WAIT = "readyhook.deploy.wait"
TASKS = "roles/a/tasks/main.yml"
PAUSE = "- pause: seconds=20\n"
RESTART = "- service: name=shop state=restarted\n"
POST = "- uri: url=http://a/jobs method=POST\n"
APPLY = "- template: src=app.j2 dest=/srv/app.yaml\n- command: kubectl apply -f /srv/app.yaml\n"
DEPLOYMENT = "kind: Deployment\nmetadata: {name: a, namespace: shop}\nspec: {selector: {matchLabels: {app: a}}}\n"


def only_finding(repo):
    [finding] = repo.findings("--select", "fixed-pause")
    return finding


def suggested(repo):
    [task] = yaml.safe_load(only_finding(repo)["suggestion"])
    return task


def is_left(repo, text):
    return repo.fixed(TASKS, text, "--unsafe-fixes") == text


@pytest.mark.parametrize("command", ["shutdown -r now", "systemctl reboot", "sleep 2 && reboot"])
@pytest.mark.parametrize(
    "then", [f"{PAUSE}- wait_for: port=22 timeout=900", "- wait_for: port=22 delay=20 timeout=900"]
)
def test_a_reboot_becomes_ansibles_own(repo, command, then):
    assert is_left(repo, f"- shell: {command}\n  async: 1\n  poll: 0\n{then}\n")
    assert suggested(repo)["ansible.builtin.reboot"] == {"reboot_timeout": 920}


def test_a_reboot_allows_the_time_of_every_wait_that_it_replaces(repo):
    going = "- command: reboot\n- wait_for: port=22 delay=2 state=stopped timeout=98\n"
    repo.write(TASKS, f"{going}- wait_for_connection: timeout=1200\n")
    assert suggested(repo)["ansible.builtin.reboot"] == {"reboot_timeout": 1300}
    repo.write(TASKS, f"{going}- command: test-the-failover\n")
    assert "ansible.builtin.reboot" not in (only_finding(repo)["suggestion"] or "")


def test_a_delay_with_a_comment_is_only_suggested(repo):
    assert is_left(repo, f"{RESTART}- wait_for:\n    port: 80\n    delay: 5  # to be safe\n")
    assert suggested(repo) == {"wait_for": {"port": 80}}


def test_a_search_that_must_succeed_becomes_a_poll(repo):
    assert is_left(repo, f"{RESTART}{PAUSE}- shell: cat /proc/drbd | grep UpToDate\n")
    assert (suggested(repo)["register"], suggested(repo)["until"]) == ("outcome", ["outcome is not failed"])


def test_the_usual_port_may_be_a_proxys(repo):
    assert is_left(repo, f"{RESTART}{PAUSE}- command: curl -X POST https://localhost/jobs\n")
    assert "proxy" in only_finding(repo)["fix_held_back"]


def test_an_open_ssh_port_is_no_login(repo):
    assert is_left(repo, "- local_action: wait_for port=22 host={{ inventory_hostname }}\n" + PAUSE)
    assert "ansible.builtin.wait_for_connection" in suggested(repo)


@pytest.mark.parametrize(
    "text",
    [
        f"- uri: url=http://a:81/jobs method=POST\n{PAUSE}- uri: url=http://a:81/boot method=PATCH\n",
        f"- uri: url=http://a/restart method=POST\n{PAUSE}- wait_for: host=a port=80\n",
        f"- command: pkill shop\n{PAUSE}- uri: url=http://localhost/\n",
        f"- service: name=shop state=stopped\n{PAUSE}- uri: url=http://localhost/\n",
        f"- systemd: name=shop state=restarted no_block=true\n{PAUSE}- uri: url=http://localhost/\n",
        f"- command: oc apply -f -\n{PAUSE}- command: oc -s https://a get ns\n",
        f"# Let it become not ready.\n{PAUSE}- command: oc wait deploy/a --for=condition=Available\n",
        "- name: Let it go down\n  pause: seconds=5\n- uri: url=http://localhost/\n",
        f"- k8s: {{definition: {{kind: ConfigMap, metadata: {{name: a}}}}}}\n{PAUSE}",
        f"- command: kubectl apply -f /srv/secret.yaml\n{PAUSE}",
        f"- command: helm install a ./a --wait\n{PAUSE}",
        f"- service: name=firewalld state=restarted\n{PAUSE}",
        f"- docker_container: name=db\n{PAUSE}",
        f"- command: make\n{PAUSE}- command: oc get builds\n  until: builds.stdout | length == 0\n",
        "- wait_for: path=/etc/passwd delay=4\n",
        "- command: kubectl apply -f -\n- wait_for: port=6443 delay=4\n",
        f"{RESTART}{PAUSE}  name: Let the network settle\n",
        f"- name: Update the channel\n  k8s: {{src: /a}}\n{PAUSE}- k8s_info: kind=Operator\n  until: a\n",
        "- name: Wait for SSH to restart\n  wait_for: port=22 delay=30\n",
        f"- service: name=docker-compose@shop state=restarted\n{PAUSE}",
        f"- name: Restart it\n  service: name=containerd state=restarted\n{PAUSE}- k8s_info: kind=Pod\n  until: a\n",
        f"- reboot:\n{PAUSE}- command: nc -z a 22\n",
    ],
)
def test_what_is_true_already_or_going_away_is_not_waited_for(repo, text):
    assert is_left(repo, text)
    assert only_finding(repo)["suggestion"] is None


@pytest.mark.parametrize(
    ("before", "wait", "is_fixed"),
    [
        (RESTART, {"targets": ["systemd:shop?listening=true"]}, False),
        ("- command: systemctl --user start a\n", {"targets": ["systemd:a?listening=true&user=true"]}, False),
        (
            "- command: kubectl -n b scale deploy a --replicas=2\n",
            {"targets": ["k8s:deploy/a"], "namespace": "b"},
            True,
        ),
        ("- command: kubectl rollout restart ds/a\n", {"targets": ["k8s:ds/a"]}, True),
        ("- command: kubectl patch sts a -p '{}'\n", {"targets": ["k8s:sts/a"]}, False),
        ("- command: kubectl delete ns a --wait=false\n", {"targets": ["k8s:ns/a"], "gone": True}, True),
        ("- k8s: {definition: {kind: Job, metadata: {name: a}}}\n", {"targets": ["k8s:job/a"]}, True),
        ("- k8s: {definition: {kind: Queue, metadata: {name: a}}}\n", {"targets": ["k8s:queue/a"]}, False),
        ("- k8s: kind=Queue name=a state=absent\n", {"targets": ["k8s:queue/a"], "gone": True}, False),
        ("- k8s: {src: /a.yaml}\n", {"targets": ["k8s-file:/a.yaml"]}, False),
        ("- command: kubectl apply -f a.yaml chdir=/srv\n", {"targets": ["k8s-file:/srv/a.yaml"]}, False),
        ("- command: oc delete -f /a.yaml\n", {"targets": ["k8s-file:/a.yaml"], "gone": True}, False),
        ("- command: docker compose up -d chdir=/srv\n", {"targets": ["compose:/srv"]}, False),
        ("- docker_compose_v2: project_src=/srv\n", {"targets": ["compose:/srv"]}, False),
        ("- podman_container: {name: a, ports: ['81:80']}\n", {"targets": ["127.0.0.1:81"]}, False),
        ("- command: /etc/init.d/a start\n", {"targets": ["systemd:a?listening=true"]}, False),
        (f"{RESTART}- service: name=shop enabled=true\n", {"targets": ["systemd:shop?listening=true"]}, False),
        (
            "- service: name={{ item }} state=started\n  loop: [a, firewalld, b]\n",
            {"targets": ["systemd:a?listening=true", "systemd:b?listening=true"]},
            False,
        ),
        ("- command: killall -9 shop\n", {"targets": ["process:shop"], "gone": True}, False),
        (
            "- command: kubectl rollout restart ds/a\n- k8s: {definition: {kind: Service, metadata: {name: a}}}\n",
            {"targets": ["k8s:ds/a"]},
            False,
        ),
        (
            "- shell: kubectl rollout restart ds/b\n- shell: kubectl rollout restart ds/a\n",
            {"targets": ["k8s:ds/b", "k8s:ds/a"]},
            False,
        ),
        ("- command: docker compose -f /a.yml up -d\n", {"targets": ["compose:/a.yml"]}, False),
        (
            "- command: helm upgrade --install -n b a ./chart\n",
            {"targets": ["k8s:workloads?selector=app.kubernetes.io/instance=a"], "namespace": "b"},
            False,
        ),
    ],
)
def test_what_was_just_started(repo, before, wait, is_fixed):
    repo.write(TASKS, before + PAUSE)
    assert suggested(repo)[WAIT] == wait
    assert is_left(repo, before + PAUSE) != is_fixed


@pytest.mark.parametrize(
    "given", ["template: app.j2", "definition: \"{{ lookup('template', 'app.j2') | from_yaml }}\""]
)
def test_a_definition_in_a_template_is_read(repo, given):
    repo.write("roles/a/templates/app.j2", "kind: Secret\n---\nkind: Job\nmetadata:\n  name: {{ app }}-db\n")
    repo.write(TASKS, f"- k8s:\n    {given}\n{PAUSE}")
    assert suggested(repo)[WAIT] == {"targets": ["k8s:job/{{ app }}-db"]}


@pytest.mark.parametrize("poll", ["rollout status deploy/a", "wait deploy/a --for=condition=Available"])
def test_kubectl_would_fail_on_an_object_that_is_not_there_yet(repo, poll):
    assert is_left(repo, f"- command: kubectl apply -f /a.yaml\n{PAUSE}- command: kubectl {poll} --timeout=900s\n")
    wait = suggested(repo)[WAIT]
    assert (wait["targets"], wait["timeout"]) == (["k8s:deploy/a"], 920)


def test_a_pause_before_a_look_at_the_unit_is_for_it_to_stay_up(repo):
    assert is_left(repo, f"{RESTART}{PAUSE}- service_facts:\n")
    assert suggested(repo)[WAIT] == {"targets": ["systemd:shop"], "stable": 20}


@pytest.mark.parametrize(
    "given", ["src: '{{ role_path }}/files/{{ item }}'", "definition: \"{{ lookup('file', item) }}\""]
)
def test_the_operator_among_the_files_of_a_loop(repo, given):
    repo.write("roles/a/files/group.yml", "kind: OperatorGroup\nmetadata: {name: a}\n")
    repo.write("roles/a/files/sub.yml", "kind: Subscription\nmetadata: {name: a, namespace: b}\nspec: {name: c}\n")
    repo.write(TASKS, f"- k8s:\n    {given}\n  loop: [group.yml, sub.yml]\n{PAUSE}")
    assert suggested(repo)[WAIT]["targets"] == ["k8s:clusterserviceversion?selector=operators.coreos.com/c.b"]


def test_the_wait_takes_the_loop_of_its_evidence(repo):
    assert is_left(
        repo, f"- command: kubectl rollout restart ds/{{{{ item }}}}\n  with_items: '{{{{ sets }}}}'\n{PAUSE}"
    )
    assert (suggested(repo)[WAIT], suggested(repo)["with_items"]) == ({"targets": ["k8s:ds/{{ item }}"]}, "{{ sets }}")


@pytest.mark.parametrize(
    ("before", "after", "wait"),
    [
        (RESTART, "- slurp: src=/srv/token\n", {"targets": ["file:/srv/token"]}),
        (RESTART, "- command: mongosh --port 27018 init.js\n", {"targets": ["localhost:27018"]}),
        (
            "- k8s: {definition: '{{ db }}'}\n",
            "- command: oc get secret a\n",
            {"targets": ["k8s:secret/a"], "condition": "exists"},
        ),
    ],
)
def test_what_the_next_task_reads(repo, before, after, wait):
    repo.write(TASKS, before + PAUSE + after)
    assert suggested(repo)[WAIT] == wait


@pytest.mark.parametrize(
    ("verdict", "until"),
    [
        ("  failed_when: \"'OK' not in r.stdout\"\n", ["r is not failed"]),
        ("- assert: {that: [r.stdout == 'OK', other]}\n", ["r.stdout == 'OK'"]),
        ("- fail:\n  when: [strict, r.stdout != 'OK']\n", ["not (strict) or not (r.stdout != 'OK')"]),
        ("  failed_when: \"'ERROR' in r.stdout\"\n", None),
        ("- assert: {that: \"'ERROR' not in r.stdout\"}\n", None),
        ("- debug: var=r\n", None),
    ],
)
def test_a_test_that_is_made_once_becomes_a_poll(repo, verdict, until):
    assert is_left(repo, f"- command: ceph osd in 1\n{PAUSE}- command: ceph health\n  register: r\n{verdict}")
    polls = yaml.safe_load(only_finding(repo)["suggestion"] or "[]")
    assert [(poll["until"], poll["retries"] * poll["delay"]) for poll in polls] == ([(until, 40)] if until else [])


@pytest.mark.parametrize(
    ("text", "retries"),
    [
        (f"{PAUSE}- k8s: {{src: /a}}\n  until: r is succeeded\n", 7),
        (f"- command: aws delete a\n{PAUSE}- command: aws list\n  until: \"'a' not in r.stdout\"\n", 7),
        ("- pause: minutes={{ rest }}\n- k8s_info: kind=A\n  until: a\n", "{{ 3 + (rest) | int * 60 // 5 + 1 }}"),
    ],
)
def test_a_task_that_fails_until_then_gets_the_time(repo, text, retries):
    assert is_left(repo, text)
    assert suggested(repo)["retries"] == retries


def test_a_machine_that_was_just_started_gets_a_login(repo):
    assert is_left(repo, f"- proxmox_kvm: name=a state=started\n{PAUSE}- add_host: name=a\n")
    assert "ansible.builtin.wait_for_connection" in suggested(repo)


def test_a_manifest_is_read(repo):
    repo.write("roles/a/templates/app.j2", "kind: ConfigMap\n")
    assert is_left(repo, APPLY + PAUSE)
    assert only_finding(repo)["suggestion"] is None
    repo.write("roles/a/templates/app.j2", DEPLOYMENT)
    assert yaml.safe_load(repo.fixed(TASKS, APPLY + PAUSE, "--unsafe-fixes"))[2] == {
        WAIT: {"targets": ["k8s-file:/srv/app.yaml"]}
    }


@pytest.mark.parametrize(("first", "is_fixed"), [("set -e", True), ("echo start", False)])
def test_a_sleep_on_the_last_line_goes_unless_it_hides_a_failure(repo, first, is_fixed):
    script = f"- shell: |\n    {first}\n    kubectl rollout restart ds/a\n"
    fixed = repo.fixed(TASKS, f"{script}    sleep 15\n", "--unsafe-fixes")
    assert fixed.startswith(f"{script}\n- name: Wait") == is_fixed


def test_the_wait_allows_the_time_of_the_pause_and_of_later_polls(repo):
    later = "- uri: url=http://localhost/\n- k8s_info: kind=Pod\n  until: a\n  retries: 30\n  delay: 60\n"
    repo.write(TASKS, RESTART + PAUSE + later)
    assert suggested(repo)[WAIT]["timeout"] == 1820
    assert is_left(repo, RESTART + PAUSE + later.replace("30", "'{{ tries }}'"))


def test_a_length_comes_from_the_defaults_and_stays_a_variable(repo):
    repo.write("roles/a/defaults/main.yml", "rest: 4\nopt_in: 0\n")
    repo.write(TASKS, RESTART + "- pause: minutes={{ rest }}\n- pause: seconds={{ opt_in }}\n")
    assert only_finding(repo)["seconds"] == 240
    assert suggested(repo)[WAIT]["timeout"] == "{{ [300, (rest) | int * 60 * 2] | max }}"


@pytest.mark.parametrize(
    ("poll", "lengthened"),
    [
        ("- wait_for: port=80\n", "- wait_for: port=80 timeout=320\n"),
        ("- wait_for: {port: 80, timeout: 5}\n", "- wait_for: {port: 80, timeout: 25}\n"),
        ("- wait_for:\n    port: 80\n", "- wait_for:\n    timeout: 320\n    port: 80\n"),
        ("- uri: url=http://localhost/\n  until: a\n", "- uri: url=http://localhost/\n  retries: 7\n  until: a\n"),
        (
            "- uri: url=http://localhost/\n  until: a\n  retries: '{{ n }}'\n  delay: 3\n",
            '- uri: url=http://localhost/\n  until: a\n  retries: "{{ (n) | int + 7 }}"\n  delay: 3\n',
        ),
    ],
)
def test_a_pause_before_a_poll_goes_and_the_poll_gets_its_time(repo, poll, lengthened):
    repo.write(TASKS, RESTART + PAUSE + poll)
    assert only_finding(repo)["suggestion"] == lengthened.rstrip()
    assert repo.fixed(TASKS, f"{RESTART}{PAUSE}\n{poll}", "--unsafe-fixes") == RESTART + lengthened


@pytest.mark.parametrize(
    ("before", "poll"),
    [
        ("- k8s: {src: /a.yaml}\n", "- k8s_info: kind=Queue\n  until: a\n"),
        (RESTART, "- wait_for: host=balancer port=80\n"),
        (RESTART, "- wait_for: port=80\n  delegate_to: localhost\n"),
        (RESTART, "- wait_for: port=80\n  when: checks\n"),
        (RESTART, "- wait_for: path=/run/shop.pid\n"),
    ],
)
def test_it_stays_if_the_poll_may_see_something_else(repo, before, poll):
    assert is_left(repo, before + PAUSE + poll)
    assert WAIT not in only_finding(repo)["suggestion"]


def test_a_poll_with_a_password_is_not_shown(repo):
    repo.write(TASKS, f"{RESTART}{PAUSE}- uri:\n    url: http://localhost/\n    password: hunter2\n  until: a\n")
    assert "hunter2" not in repo.run().out


@pytest.mark.parametrize(
    ("delayed", "prompt"),
    [
        ("port=80 delay=5", "port=80"),
        ("{port: 80, delay: 5}", "{port: 80}"),
        ("\n    delay: 5\n    port: 80", "\n    port: 80"),
    ],
)
def test_the_delay_of_wait_for_goes(repo, delayed, prompt):
    assert (
        repo.fixed(TASKS, f"{RESTART}- wait_for: {delayed}\n", "--unsafe-fixes") == f"{RESTART}- wait_for: {prompt}\n"
    )


@pytest.mark.parametrize(
    "files",
    [
        {"tasks/main": f"{RESTART}{PAUSE}- include_tasks: b.yml\n", "tasks/b": "- uri: url=http://localhost/\n"},
        {"tasks/main": "- import_tasks: b.yml\n- uri: url=http://localhost/\n", "tasks/b": RESTART + PAUSE},
        {"tasks/main": f"{PAUSE}- include_role: name=b\n", "../b/tasks/main": "- uri: url=http://localhost/\n"},
    ],
)
def test_includes_are_followed(repo, files):
    for name, text in files.items():
        repo.write(f"roles/a/{name}.yml", text)
    assert suggested(repo)[WAIT] == {"targets": ["http://localhost/"]}
    assert "by hand" in only_finding(repo)["fix_held_back"]


def test_handlers_are_followed(repo):
    repo.write("roles/a/handlers/main.yml", f"{RESTART}  name: shop\n- service: name=b state=restarted\n  name: b\n")
    repo.write(TASKS, f"- copy: dest=/a\n  notify: shop\n- meta: flush_handlers\n{PAUSE}")
    assert suggested(repo)[WAIT] == {"targets": ["systemd:shop?listening=true"]}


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
        - pause: {seconds: 9, prompt: "Warning, this takes a while"}  # found
        """
    repo.assert_marked("fixed-pause", TASKS, tasks)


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


@pytest.mark.parametrize("then", ["- wait_for: port=80\n", "- uri: url=http://localhost/\n"])
def test_a_pause_may_be_for_a_file_that_is_read_next(repo, then):
    assert is_left(repo, f"{RESTART}{PAUSE}- slurp: src=/srv/token\n{then}")


def test_a_pause_after_the_poll_of_a_reboot_goes_with_both(repo):
    assert is_left(repo, f"- command: reboot\n- local_action: wait_for port=22 timeout=900\n{PAUSE}- command: make\n")
    assert suggested(repo)["ansible.builtin.reboot"] == {"reboot_timeout": 920}


@pytest.mark.parametrize(("name", "is_a_login"), [("Wait for it to boot", True), ("Wait for the tags", False)])
def test_a_machine_that_was_started_some_steps_before(repo, name, is_a_login):
    repo.write(TASKS, f"- ec2_instance: name=a\n- ec2_tag: resource=a\n- name: {name}\n  pause: seconds=20\n")
    assert ("wait_for_connection" in (only_finding(repo)["suggestion"] or "")) == is_a_login


def test_a_poll_that_passes_before_the_pods_exist_does_not_take_the_time(repo):
    repo.write("roles/a/templates/app.j2", DEPLOYMENT)
    poll = "- command: kubectl get pods\n  register: pods\n  until: "
    repo.write(TASKS, f"{APPLY}{PAUSE}{poll}\"'Pending' not in pods.stdout\"\n")
    assert suggested(repo)[WAIT]["targets"] == ["k8s-file:/srv/app.yaml"]
    repo.write(TASKS, f"{APPLY}{PAUSE}{poll}\"'Running' in pods.stdout and 'Pending' not in pods.stdout\"\n")
    assert suggested(repo)["retries"] == 7


@pytest.mark.parametrize(
    ("words", "is_offered"),
    [
        ("apply -n shop -k overlays/live", True),
        ("apply -n shop -f https://example.com/all.yaml", True),
        ("apply -n kube-system -k overlays/live", False),
        ("apply -k overlays/live", False),
    ],
)
def test_objects_out_of_sight_are_those_of_their_namespace(repo, words, is_offered):
    assert is_left(repo, f"- command: kubectl {words}\n{PAUSE}")
    if is_offered:
        assert suggested(repo)[WAIT] == {"targets": ["k8s:workloads"], "namespace": "shop"}
    else:
        assert not only_finding(repo)["suggestion"]


@pytest.mark.parametrize(
    "text",
    [
        f"- command: kubeadm init\n{PAUSE}- command: kubectl apply -f a.yaml\n",
        f"{POST}{PAUSE}{POST}  register: job\n  until: job.status == 200\n",
        "- name: A few extra seconds\n  pause: seconds=5\n- command: ceph health\n  register: a\n  until: a.stdout\n",
    ],
)
def test_what_would_pass_at_once_is_not_offered(repo, text):
    repo.write(TASKS, text)
    assert not only_finding(repo)["suggestion"]


@pytest.mark.parametrize(
    ("path", "text", "is_found"),
    [
        ("load_test.yml", "- name: Wait before the uplink is measured\n  pause: seconds=30\n", False),
        ("deploy.yml", "- name: Wait before the uplink is measured\n  pause: seconds=30\n", True),
        ("load_test.yml", "- name: Wait before it is ready\n  pause: seconds=30\n", True),
        ("load_test.yml", f"{RESTART}- name: Wait before the uplink is measured\n  pause: seconds=30\n", True),
        ("deploy.yml", "- shell: migrate; sleep 30\n  throttle: 1\n", False),
        ("deploy.yml", "- shell: echo HELO >&3; sleep 0.1; echo QUIT >&3\n", False),
        ("deploy.yml", "- shell: start-it; sleep 0.5; use-it\n", True),
    ],
)
def test_time_that_is_the_point(repo, path, text, is_found):
    repo.write(f"roles/a/tasks/{path}", text)
    assert bool(repo.findings("--select", "fixed-pause")) == is_found


@pytest.mark.parametrize(("default", "is_found"), [("false", False), ("true", True)])
def test_a_pause_that_is_off_unless_it_is_asked_for(repo, default, is_found):
    repo.write("roles/a/defaults/main.yml", f"wait_afterwards: {default}")
    repo.write(TASKS, f"- command: make\n{PAUSE}  when: wait_afterwards | bool\n")
    assert bool(repo.findings("--select", "fixed-pause")) == is_found


@pytest.mark.parametrize(("other", "is_followed"), [("health.yml", True), ("else.yml", False)])
def test_several_callers_count_as_far_as_they_agree(repo, other, is_followed):
    repo.write("roles/a/tasks/health.yml", "- wait_for: port=80 timeout=10\n")
    repo.write("roles/a/tasks/else.yml", "- command: make\n")
    repo.write("roles/a/tasks/nap.yml", PAUSE)
    repo.write("roles/a/tasks/upgrade.yml", f"- import_tasks: nap.yml\n- import_tasks: {other}\n")
    repo.write(TASKS, "- import_tasks: nap.yml\n- import_tasks: health.yml\n")
    assert only_finding(repo)["suggestion"] == ("- wait_for: port=80 timeout=30" if is_followed else None)


def test_a_delay_may_be_for_the_request_after_its_port(repo):
    assert is_left(repo, "- command: make\n- wait_for: port=443 delay=30\n- uri: url=https://a/health\n")
    assert (suggested(repo)["uri"], suggested(repo)["retries"]) == ("url=https://a/health", 12)


@pytest.mark.parametrize(("before", "can_go"), [("ipmi_power: name=a state=on", True), ("command: make", False)])
def test_a_long_delay_can_go_if_the_machine_was_off(repo, before, can_go):
    repo.write(TASKS, f"- {before}\n- wait_for: port=22 delay=90\n")
    assert only_finding(repo)["suggestion"] == ("- wait_for: port=22" if can_go else None)


@pytest.mark.parametrize(("more", "is_repeated"), [("  changed_when: false\n", True), ("", False)])
def test_a_command_that_changes_nothing_may_be_repeated(repo, more, is_repeated):
    repo.write(TASKS, f"{PAUSE}- command: consume\n  register: a\n  failed_when: a.stdout != 'b'\n{more}")
    assert ("a is not failed" in (only_finding(repo)["suggestion"] or "")) == is_repeated


def test_a_popular_add_on_has_its_own_namespace(repo):
    repo.write(TASKS, f"- k8s: src=https://example.com/metallb/metallb/native.yaml\n{PAUSE}")
    assert suggested(repo)[WAIT] == {"targets": ["k8s:workloads"], "namespace": "metallb-system"}


@pytest.mark.parametrize(("version", "is_repeated"), [("metallb.io/v1", True), ("networking.k8s.io/v1", False)])
@pytest.mark.parametrize("then", [APPLY, "- k8s: template=app.j2\n"])
def test_custom_resources_are_applied_until_their_operator_takes_them(repo, version, then, is_repeated):
    repo.write("roles/a/templates/app.j2", f"apiVersion: {version}\nkind: Pool\nmetadata: {{name: a}}\n")
    assert is_left(repo, f"- command: kubectl apply -f https://example.com/operator.yaml\n{PAUSE}{then}")
    assert ("outcome is not failed" in (only_finding(repo)["suggestion"] or "")) == is_repeated


def test_a_handler_may_be_notified_from_an_included_file(repo):
    repo.write("roles/a/handlers/main.yml", "- name: Restart\n  service: name=shop state=restarted\n")
    repo.write("roles/a/tasks/configure.yml", "- template: src=a dest=b\n  notify: Restart\n")
    repo.write(TASKS, f"- import_tasks: configure.yml\n- meta: flush_handlers\n{PAUSE}")
    assert suggested(repo)[WAIT] == {"targets": ["systemd:shop?listening=true"]}


@pytest.mark.parametrize(("more", "is_fixed"), [("", True), ("  ignore_errors: true\n", False)])
def test_a_delay_stays_if_going_on_too_soon_would_not_show(repo, more, is_fixed):
    assert is_left(repo, f"{RESTART}- wait_for: port=80 delay=10\n- command: shop-admin set a\n{more}") != is_fixed


def test_calico_shares_its_namespace(repo):
    repo.write(TASKS, f"- command: kubectl apply -f https://example.com/manifests/calico.yaml\n{PAUSE}")
    assert suggested(repo)[WAIT] == {"targets": ["k8s:daemonset/calico-node"], "namespace": "kube-system"}


@pytest.mark.parametrize(("serial", "is_found"), [("  serial: 1\n", False), ("", True)])
def test_a_pause_between_the_hosts_of_a_rolling_play(repo, serial, is_found):
    repo.write(
        "site.yml", f"- hosts: all\n{serial}  tasks:\n    - name: Rest between upgrades\n      pause: seconds=9\n"
    )
    assert bool(repo.findings("--select", "fixed-pause")) == is_found


@pytest.mark.parametrize(
    ("start", "is_fixed"),
    [
        (RESTART, True),
        (RESTART + "  delegate_to: '{{ item }}'\n  loop: '{{ members }}'\n", False),
        (RESTART.replace("shop", "mongod"), False),
    ],
)
def test_the_port_that_is_used_next_may_be_too_little(repo, start, is_fixed):
    assert is_left(repo, f"{start}{PAUSE}- command: mongo --port 81 init.js\n") != is_fixed


@pytest.mark.parametrize(
    "task", ["shell: sleep {{ item * 60 }}; run\n  loop: [0, 1]", "pause: {seconds: 1, prompt: It could not start}"]
)
def test_a_stagger_and_a_message_are_no_pauses(repo, task):
    repo.write(TASKS, f"{RESTART}- {task}\n")
    assert repo.places() == []


def test_a_delay_among_aligned_keys(repo):
    assert repo.fixed(TASKS, f"{RESTART}- wait_for:\n    delay  : 2\n    port   : 80\n", "--unsafe-fixes").endswith(
        "- wait_for:\n    port   : 80\n"
    )


def test_a_delay_before_ssh_is_not_for_the_request_after_it(repo):
    repo.write(TASKS, "- wait_for: port=22 delay=2\n- uri: url=https://a/health\n")
    assert suggested(repo) == {"wait_for": "port=22"}
