"""Rules about how services start and restart."""

import pytest
import yaml

from tests.support.programs import ROOT

from .conftest import clean

SAME_IMAGE = "\n    image: node"
SERVICES = "services:\n  db:\n    healthcheck: {test: [CMD, up]}\n  cache: {image: a}\n  web:\n    depends_on:"


@pytest.mark.parametrize("names", [" [db, cache]", "\n      - db  # why\n      - 'cache'", "\n    - db\n    - cache"])
def test_an_unready_dependency_is_fixed(repo, names):
    text = f"{SERVICES}{names}\n    image: web\n"
    assert repo.fixed("compose.yaml", text) == text
    fixed = repo.fixed("compose.yaml", text, "--unsafe-fixes")
    conditions = {"db": {"condition": "service_healthy"}, "cache": {"condition": "service_started"}}
    assert yaml.safe_load(fixed)["services"]["web"] == {"depends_on": conditions, "image": "web"}
    assert fixed.count("# why") == text.count("# why")


@pytest.mark.parametrize(
    "text",
    [
        f"{SERVICES} [cache]",
        f"{SERVICES.replace('db:', 'db:' + SAME_IMAGE)} [db]{SAME_IMAGE}",
        f"{SERVICES} {{db: {{condition: service_started}}}}",
        f"{SERVICES.replace('CMD, up', 'NONE')} [db]",
        f"{SERVICES.replace('CMD, up', 'CMD, curl, http://web/up')} [db]",
        f"{SERVICES} [db]\n    deploy: {{placement: {{constraints: [a]}}}}",
    ],
)
def test_a_dependency_that_is_left_alone(repo, text):
    repo.assert_marked("unready-dependency", "compose.yaml", text)


def test_a_health_check_that_logs_in_is_not_made_a_condition(repo):
    text = f"{SERVICES.replace('CMD, up', 'CMD, curl, -u, admin, localhost')} [db]\n"
    assert repo.fixed("compose.yaml", text, "--unsafe-fixes") == text
    assert "logs in" in repo.findings()[0]["fix_held_back"]


def test_a_list_that_is_shared_is_not_fixed(repo):
    text = f"{SERVICES} &needs [db]\n  job:\n    depends_on: *needs\n"
    assert repo.fixed("compose.yaml", text, "--unsafe-fixes") == text


def test_unquoted_secret(repo):
    compose = """
        services:
          db:
            env_file: db.env
            environment:
              A: {{ db_password }}  # found
              B: "{{ vault.app_pass | default('') }}"  # found
              C: {{ db_password | readyhook.deploy.compose_quote }}
              D: "{{ db_password | replace('$', '$$') }}"
              E: {{ db_password_file }}
              F: {{ sso_client_secret }}
              G: {{ made_password }}
              H: {{ aws_secret_key }}
              I: {{ app_secret }}
        """
    repo.write("defaults/main.yml", "made_password: \"{{ lookup('password', '/dev/null') }}\"\n")
    repo.assert_marked("unquoted-secret", "templates/compose.yaml.j2", compose)
    repo.write("templates/compose.yaml.j2", clean(compose).partition("    environment")[0])
    variables = "A={{ db_password }}  # found\nB=\"{{ db_password }}\"  # found\nC='{{ db_password }}'\nD={{ user }}\n"
    repo.write("templates/unknown.env.j2", variables)
    repo.assert_marked("unquoted-secret", "templates/db.env.j2", variables)
    repo.write("tasks/main.yml", "- readyhook.deploy.env_file: {src: db.env.j2, path: /db.env}\n")
    assert repo.places() == []


@pytest.mark.parametrize(
    ("tasks", "rules"),
    [
        ("- command: docker stack deploy -c /srv/a.yml a\n", ["env-file-value"]),
        ("- docker_stack: {name: a}\n", ["env-file-value"]),
        ("- docker_stack: {name: a}\n- command: docker compose up\n", ["unquoted-secret", "compose-version"]),
    ],
)
def test_swarm_reads_a_roles_env_file_as_it_is(repo, tasks, rules):
    repo.write("roles/a/tasks/main.yml", tasks)
    repo.write("roles/a/templates/stack.yml", "version: '3'\nservices:\n  db: {image: a, env_file: /srv/db.env}\n")
    repo.write("roles/a/templates/db.env", 'A={{ db_password }}\nB="b"\n')
    assert [rule for _, rule in repo.places()] == rules


def test_endless_retry(repo):
    code = """
        import ops, tenacity, time

        while not is_up():  # found
            time.sleep(1)
        while True:  # found
            try:
                connect()
                break
            except OSError:
                time.sleep(1)
        while not is_up() and time.time() < deadline:
            time.sleep(1)
        while not is_up():
            left -= 1
            time.sleep(1)
        # Block until the data has moved.
        while not has_moved():
            time.sleep(1)
        while not is_drained():
            time.sleep(1)
        while True:
            report()
            time.sleep(60)

        @tenacity.retry(wait=tenacity.wait_fixed(1))  # found
        def pull(): ...

        @tenacity.retry(stop=tenacity.stop_after_attempt(3))
        def push(): ...
        """
    repo.assert_marked("endless-retry", "src/charm.py", code)


def test_lost_restart(repo):
    repo.write("files.py", "import readyhook\nNAME = 'api'\nreadyhook.render_file(a, b, restarts=[NAME, 'web'])\n")
    code = """
        import os, subprocess, readyhook

        def reload():
            os.system("systemctl reload web")

        def checked():
            if subprocess.call(command):
                raise OSError

        def dropped():
            subprocess.run(command)

        def noted():
            subprocess.check_call(command)
            os.system("logger done")

        def named(name="other"):
            readyhook.restart(name, unit="api")

        readyhook.restart("api", lambda: subprocess.call(command))  # found
        readyhook.restart("api", lambda: subprocess.run(command))
        readyhook.restart("api", dropped)  # found
        readyhook.restart("api", noted)
        readyhook.restart("api", lambda: subprocess.call(command) == 0)
        readyhook.restart("api", reload, ready="http://localhost/")
        readyhook.restart("apk", unit="api")  # found
        readyhook.restart("web", reload)  # found
        readyhook.restart("apj", checked)  # found
        readyhook.restart("api", lambda: subprocess.run(command, check=True))
        readyhook.restart("api", checked)
        readyhook.restart(name, checked)
        """
    repo.assert_marked("lost-restart", "charm.py", code)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("more.py", "def render(name='web'):\n    render_file(a, b, restarts=name)\n"),
        ("more.py", "render_yaml(a, b, **{'restarts': name})\n"),
        ("site.yml", "- readyhook.deploy.json_file: path=/a restarts=api\n"),
        ("site.yml", "- readyhook.deploy.files:\n    files: [{path: /a, restarts: [api]}]\n"),
        ("run.sh", "readyhook render env a --restarts api\n"),
    ],
)
def test_a_restart_that_something_else_may_register(repo, name, text):
    repo.write(
        "main.py", "import readyhook\nreadyhook.render_json(a, b, restarts='web')\nreadyhook.restart('api', f)\n"
    )
    assert repo.places() == [("main.py", "lost-restart")]
    repo.write(name, text)
    assert repo.places() == []


def test_the_projects_own_charms_lose_no_restart(repo):
    assert repo.places("--select", "lost-restart", ROOT / "charms") == []


@pytest.mark.parametrize(
    ("defaults", "is_found"),
    [
        ("db_password: >-\n  {{ lookup('community.general.random_string', special=false) }}\n", False),
        ("# Make it with `openssl rand -hex 24`.\ndb_password: ''\n", False),
        ("db_password: \"{{ lookup('env', 'db_password') }}\"\n", True),
        ("# Generated.\nkey: ''\ndb_password: ''\nsalt: \"{{ lookup('password', 'salt') }}\"\n", True),
    ],
)
def test_a_secret_that_a_program_makes_has_no_dollar(repo, defaults, is_found):
    repo.write("roles/a/defaults/main.yml", defaults)
    repo.write(
        "roles/a/templates/app.yaml.j2",
        "services:\n  db:\n    image: a\n    environment:\n      A: {{ db_password }}\n",
    )
    assert bool(repo.findings("--select", "unquoted-secret")) == is_found


@pytest.mark.parametrize(
    ("task", "is_found"),
    [
        ("include_tasks: get_secret.yml\n  loop: [{path: /etc/a/db_password, length: 24}]", False),
        ("debug: msg=a\n  when: db_password", True),
        ("mysql_user:\n    password: '{{ db_password }}'", True),
    ],
)
def test_a_secret_that_tasks_keep_in_a_file(repo, task, is_found):
    repo.write("roles/a/tasks/main.yml", f"- {task}\n")
    repo.write(
        "roles/a/templates/app.yaml.j2",
        "services:\n  db:\n    image: a\n    environment:\n      A: {{ db_password }}\n",
    )
    assert bool(repo.findings("--select", "unquoted-secret")) == is_found


def test_a_secret_may_be_made_between_braces(repo):
    repo.write("roles/a/tasks/main.yml", "- set_fact: {db_password: \"{{ lookup('password', 'a') }}\"}\n")
    repo.write(
        "roles/a/templates/app.yaml.j2",
        "services:\n  db:\n    image: a\n    environment:\n      A: {{ db_password }}\n",
    )
    assert repo.places() == []


@pytest.mark.parametrize(("comment", "found"), [("# openssl rand -hex 20", 0), ("# choose one", 1)])
def test_a_secret_is_followed_to_the_variable_that_it_comes_from(repo, comment, found):
    repo.write("roles/a/templates/compose.yaml.j2", "services:\n  db:\n    environment:\n      A: {{ db_password }}\n")
    repo.write("roles/a/defaults/main.yml", 'db_password: "{{ vault_password }}"\n')
    repo.write("group_vars/all.yml", f'{comment}\nvault_password: ""\n')
    assert len(repo.findings("--select", "unquoted-secret")) == found
