"""Rules about values that something changes or rejects on their way."""

import json
import subprocess

import pytest

from tests.support.programs import need

from .conftest import clean
from .samples import SERVICES

COMPOSE = """
    services:
      web:
        image: nginx
        ports: [22:22]
        environment:
          VERSION: 1.10  # found
          UMASK: 0022  # found
          SIZE: 1e3  # found
          DB_PASSWORD: "pa$word"  # found
          HASH: $2a$10$bY3Z/x  # found
          PORT: 8080
          RATIO: 0.5
          DEBUG: no
          QUOTED: "1.10"
          ESCAPED_PASSWORD: pa$$word
    """
ENV = """
    HASH=$2a$10$bY3Z/x # found
    DB_PASSWORD="pa$word" # found
    QUOTED_PASSWORD='pa$word'
    NOTE=a # why
    """


def environment(folder):
    command = [need("docker-compose"), "config", "--format", "json"]
    config = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
    return {name: value.replace("$$", "$") for name, value in config["services"]["web"]["environment"].items()}


def changed_by_the_fix(repo):
    before = environment(repo.root)
    assert repo.run("--unsafe-fixes").code == 0
    return {name: value for name, value in environment(repo.root).items() if value != before[name]}


def test_compose_value(repo):
    references = "      TOKEN: ${TOKEN}\n      SECRET: $secret\n      AUTH_URL: http://$host/\n"
    repo.assert_marked("compose-value", "compose.yaml", clean(COMPOSE) + references)


def test_after_the_fix_compose_passes_on_what_was_written(repo):
    repo.write("compose.yaml", COMPOSE)
    written = {"VERSION": "1.10", "UMASK": "0022", "SIZE": "1e3", "DB_PASSWORD": "pa$word", "HASH": "$2a$10$bY3Z/x"}
    assert changed_by_the_fix(repo) == written


def test_env_file_value_for_compose(repo):
    repo.write("compose.yaml", f"{SERVICES}    env_file: app.env\n")
    repo.assert_marked("env-file-value", "app.env", ENV)
    assert "word" not in repo.run().out
    assert changed_by_the_fix(repo) == {"HASH": "$2a$10$bY3Z/x", "DB_PASSWORD": "pa$word"}


def test_a_password_cut_at_a_comment(repo):
    repo.write("compose.yaml", SERVICES)
    repo.write(".env", "PASSWORD=abc #def\n")
    assert repo.places() == [(".env", "env-file-value")]


def test_env_file_value_for_docker_run(repo):
    repo.write("app.env", 'A="b"\nHASH=$2a$10$bY3Z/x\n')
    assert repo.findings() == []
    repo.write("start.sh", "docker run \\\n  --env-file ./app.env web\n")
    assert [finding["line"] for finding in repo.findings()] == [1]
    assert repo.fixed("app.env", 'A="b"\n', "--unsafe-fixes") == "A=b\n"


def test_ansible_value(repo):
    tasks = """
        - readyhook.deploy.env_file:
            variables:
              VERSION: 1.10  # found
              DEBUG: no  # found
              PORT: 8080
              ENABLED: true
              QUOTED: "010"
        - community.docker.docker_compose_v2:
            definition:
              services:
                web:
                  restart: no  # found
                  ports:
                    - 22:22  # found
                    - 8080:80
        - docker_container:
            detach: no
            env:
              UMASK: 022  # found
        """
    repo.assert_marked("ansible-value", "a.yml", tasks)
    assert repo.fixed("a.yml", tasks, "--unsafe-fixes").count('"') == 12


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("env.sh", "export KUBERNETES_MASTER=http://127.0.0.1:8080/  # found\n"),
        ("pod.yaml", "env:\n  - name: KUBERNETES_MASTER\n    value: http://a:8080/  # found\n"),
        ("a.sh", 'API="http://a/"  # found\ncurl "${API}/pods"\n'),
        ("a.py", 'BASE = "http://a/"  # found\nget(f"{BASE}/api/v1")\n'),
        ("a.yml", "- hosts: a\n  vars:\n    api: http://a/  # found\n  tasks:\n    - uri: url={{ api }}/pods\n"),
        ("env.sh", "export KUBERNETES_MASTER=http://127.0.0.1:8080\n# KUBERNETES_MASTER=http://a/\n"),
        ("a.sh", 'API=http://a/\ncurl "${API}pods" "${API%/}/pods"\n'),
        ("a.sh", "MIRROR=http://a/\ncurl $MIRROR/a.tgz\n"),
        ("a.yml", "- uri:\n    url: http://a/api/\n- debug: msg={{ url }}/v1\n"),
    ],
)
def test_doubled_slash(repo, name, text):
    repo.assert_marked("doubled-slash", name, text)


def test_a_slash_doubled_in_another_file(repo):
    repo.write("roles/a/tasks/main.yml", "- uri:\n    url: '{{ base }}/api/v1/pods'\n")
    repo.write("group_vars/all.yml", "base: 'http://{{ master }}:8080/'\n")
    [finding] = repo.findings("group_vars/all.yml")
    assert "roles/a/tasks/main.yml:2" in finding["message"]
    repo.run("--unsafe-fixes")
    assert (repo.root / "group_vars/all.yml").read_text() == "base: 'http://{{ master }}:8080'\n"


HEAD = '{"cniVersion": "0.4.0", "name": "a",\n'


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("10-a.conflist", HEAD + '"plugins": [{"type": "bridge"}]}', []),
        ("10-a.conf", HEAD + '"plugins": [{"type": "bridge"}]}', [2]),
        ("a.conf.j2", HEAD + '"plugins": [{"type": "bridge", "mtu": {{ mtu }}}]}', []),
        ("a.conflist", HEAD + '"plugins": [{"type": "ptp", "mtu": 1},\n{"type": "ptp",\n"mtu": "1"}]}', [4]),
        ("a.conflist", HEAD + '"plugins": [\n{"type": "ptp"},\n]}', [4]),
        ("a.conflist", HEAD + '"plugins": [{"type": "ptp", "mtu": __MTU__}]}', []),
        ("a.conf.j2", HEAD + '"type": "ptp",\n"ipam": {"type": "host-local", "subnet": "{{ a }}"}}', []),
        ("a.conf", HEAD + '"type": "ptp",\n"ipam": {"type": "host-local", "subnet": "10.0.0.1/24"}}', [3]),
        ("a.yaml", 'kind: ConfigMap\ndata:\n  a: |\n    {"cniVersion": "0.3.1", "type": "a",\n    "name": "?"}\n', [5]),
        ("a.yml", '- copy:\n    dest: /etc/cni/net.d/1.conf\n    content: |\n      {"cniVersion": "0.3.1"}\n', [4, 4]),
        ("package.json", '{"name": "a", "plugins": []}', []),
    ],
)
def test_cni_config(repo, name, text, lines):
    repo.write(name, text)
    found = [finding["line"] for finding in repo.findings("--select", "cni-config")]
    # Python 3.13 blames a trailing comma on its own line.
    assert found == lines or ("},\n]" in text and found == [3])


def test_the_settings_of_a_cni_daemon_are_no_config(repo):
    repo.write("a.yaml", """kind: ConfigMap\ndata:\n  daemon.json: '{"cniVersion": "0.3.1", "logLevel": "debug"}'\n""")
    assert repo.findings() == []


def test_a_comment_that_becomes_a_value(repo):
    repo.write("compose.yaml", SERVICES)
    repo.write("app.service", "[Service]\nEnvironmentFile=-/etc/app.env\n")
    repo.write("app.env", 'JOBS=30  # for each worker\nTITLE="a # b"\nCOLOUR=#fff\n')
    repo.write(".env", "KEY= # empty turns it off\nJOBS=30  # for each worker\nCOLOUR=#fff\n")
    assert [(finding["path"], finding["line"]) for finding in repo.findings()] == [(".env", 1), ("app.env", 1)]


def test_an_env_file_that_compose_is_given_by_a_flag(repo):
    repo.write("up.sh", "docker compose --env-file proxy.env up -d\n")
    repo.assert_marked("env-file-value", "proxy.env", "HASH=$apr1$abcd1234$Zq9XyW  # found\n")


@pytest.mark.parametrize(("mark", "is_found"), [("", True), ("#", False)])
def test_a_slash_that_only_a_comment_doubles(repo, mark, is_found):
    repo.write("a.sh", f'API="http://localhost/api/v1/"\n{mark}curl $API/reset\n')
    assert bool(repo.findings("--select", "doubled-slash")) == is_found


@pytest.mark.parametrize("name", ["app.env.j2", "settings.j2"])
@pytest.mark.parametrize(("dest", "count"), [(".env", 1), ("app.conf", 0)])
def test_a_template_is_known_by_its_dest(repo, name, dest, count):
    repo.write(f"templates/{name}", "DB_PASSWORD={{ db_password }}\n")
    repo.write("templates/compose.yaml.j2", SERVICES)
    loop = f"  loop: [{{from: {name}, to: {dest}}}]\n"
    repo.write("tasks/main.yml", f"- template: src={{{{ item.from }}}} dest=/srv/{{{{ item.to }}}}\n{loop}")
    assert len(repo.findings("--select", "unquoted-secret")) == count
