"""Task keywords, vaults and roles, on the oldest and the newest ansible-core, beside what a built-in module does."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.collection import exact_templates
from tests.support import ansible, fakes
from tests.support.programs import BIN, make_venv, missing, need, need_python, need_root

pytestmark = pytest.mark.slow

SECRET = "hunter2xyz"
# Other users must be able to run it, and the newest Ansible no longer takes Python 3.8.
SYSTEM_PYTHON = "/usr/bin/python3"
TEMPLATE = """{% for name in names %}
{% include "line.j2" %}
{% endfor %}
{{ lookup("file", "motto.txt") }} on {{ inventory_hostname }} with {{ password }}
"""
ROLE_TASKS = """
- name: built-in
  ansible.builtin.template: {src: app.conf.j2, dest: "{{ out }}/built-in.conf", mode: "0640"}
  become: true
  become_user: nobody
- name: ours
  readyhook.deploy.config_file: {src: app.conf.j2, path: "{{ out }}/ours.conf", mode: "0640"}
  become: true
  become_user: nobody
- name: loop
  readyhook.deploy.env_file: {path: "{{ out }}/{{ item }}.env", variables: {DB_PASSWORD: "{{ password }}"}}
  loop: "{{ names }}"
- name: compose
  readyhook.deploy.compose_file:
    path: "{{ out }}/compose.yaml"
    definition: {services: {app: {image: "app:{{ names | length }}", environment: {TOKEN: "{{ password }}"}}}}
  async: 60
  poll: 1
- name: become
  readyhook.deploy.wait: {targets: ["cmd:id -un"], expect_text: ^nobody$, once: true}
  become: true
  become_user: nobody
- name: delegated
  readyhook.deploy.wait: {targets: ["cmd:printenv SSH_CONNECTION"], gone: yes, once: true}
  delegate_to: localhost
- name: background
  readyhook.deploy.wait: {targets: ["file:{{ out }}/flag", "{{ url }}"], headers: {X-Token: "{{ password }}"}}
  async: 60
  poll: 0
  register: background
- name: flag
  readyhook.deploy.config_file: {path: "{{ out }}/flag", content: ""}
- name: joined
  ansible.builtin.async_status: {jid: "{{ background.ansible_job_id }}"}
  register: job
  until: job is finished
  retries: 60
  delay: 1
- name: speaks
  readyhook.deploy.wait: {targets: ["file:{{ out }}/log"], expect_text: 'waiting: \\[target] \\d+ s  file:'}
  when: speaks
- name: hidden
  readyhook.deploy.wait: {targets: ["file:{{ out }}/absent"], once: true}
  no_log: true
  ignore_errors: true
"""


@pytest.fixture(params=["2.16", "installed", "newest"], scope="module")
def bin(request, tmp_path_factory):
    if request.param == "installed":
        return BIN
    if request.param == "newest":
        return make_venv(tmp_path_factory.mktemp("venv"), need_python("newest"), "ansible-core")
    return make_venv(tmp_path_factory.mktemp("venv"), need_python("3.11"), "ansible-core~=2.16.0")


@pytest.fixture
def out():
    """A folder that other users can reach, which pytest's are not."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


def test_keywords_vaults_and_roles(bin, out, tmp_path, ssh_hosts):
    need_root()
    need("sudo")
    if not Path(SYSTEM_PYTHON).exists():
        missing(SYSTEM_PYTHON)
    (tmp_path / "vault-key").write_text("key")
    encrypt = [bin / "ansible-vault", "encrypt_string", "--vault-password-file=vault-key", "--name=password", SECRET]
    vaulted = subprocess.check_output(encrypt, cwd=tmp_path, env=ansible.environment(tmp_path), input=b"").decode()
    role = {
        "tasks/main.yml": ROLE_TASKS,
        "defaults/main.yml": f"names: [a, b]\n{vaulted}",
        "templates/app.conf.j2": TEMPLATE,
        "templates/line.j2": "server {{ name }}\n\n",
        "files/motto.txt": "prêt",
    }
    for name, text in role.items():
        (tmp_path / "roles/app" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "roles/app" / name).write_text(text, encoding="utf-8")

    with fakes.http_server(200) as server:
        variables = {"out": str(out), "url": server.url, "ansible_async_dir": str(tmp_path / "async")}
        # That takes five seconds, and has tests of its own on the installed release.
        variables["speaks"] = bin != BIN
        run = ansible.run_tasks(
            tmp_path,
            [{"ansible.builtin.import_role": {"name": "app"}}],
            *["-vvv", "--vault-password-file=vault-key", "--extra-vars", json.dumps(variables)],
            hosts={"target": {**ssh_hosts["target"], "ansible_python_interpreter": SYSTEM_PYTHON}},
            bin=bin,
            env={"ANSIBLE_REMOTE_TMP": "/tmp", "ANSIBLE_LOG_PATH": str(out / "log")},
        ).succeeded()

    ours, built_in = out / "ours.conf", out / "built-in.conf"
    assert ours.read_bytes() == built_in.read_bytes() == f"server a\nserver b\nprêt on target with {SECRET}\n".encode()
    assert (ours.owner(), ours.stat().st_mode) == (built_in.owner(), built_in.stat().st_mode) == ("nobody", 0o100640)
    assert (out / "a.env").read_text() == (out / "b.env").read_text() == f"DB_PASSWORD={SECRET}\n"
    assert "app:2" in (out / "compose.yaml").read_text()
    assert (run["compose"]["outcome"], run["joined"]["ready"], run["hidden"]["status"]) == ("created", True, "failed")
    assert "censored" in run["hidden"]
    assert "targets" not in run["hidden"]
    assert server.requests[0].headers["X-Token"] == SECRET
    assert SECRET not in run.output
    assert "DEPRECATION WARNING" not in run.output


def test_exact_templates(bin, tmp_path):
    exact_templates.check(tmp_path, bin)
