import pytest

from .samples import COMPOSE, SERVICES

RULE = "compose-version"


def test_a_pin_in_an_excluded_folder_holds_the_fix_back(repo):
    repo.write(".readyhook-lint.toml", 'exclude = ["old"]')
    repo.write("old/requirements.txt", "docker-compose==1.25.0\n")
    repo.write("compose.yaml", COMPOSE)
    assert "old/requirements.txt:1 pins" in repo.run().out


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.2.3\n"),
        ("galaxy.yml", "namespace: a\nname: b\nversion: 2.0.0\n"),
        (".github/dependabot.yml", "version: 2\nupdates:\n  - package-ecosystem: pip\n"),
        (".readthedocs.yaml", "version: 2\nbuild:\n  os: ubuntu-22.04\n"),
        ("bundle.yaml", "version: 3\nservices:\n  db:\n    charm: mysql\n    expose: true\n"),
        (".travis.yml", "version: 1.0\nservices:\n  - docker\n"),
        (".circleci/config.yml", "version: 2\njobs:\n  test:\n    services:\n      db:\n        image: mysql\n"),
        ("compose.yaml", f"{SERVICES}    labels:\n      version: '2'\n    environment:\n      version: 3\n"),
        ("roles/a/defaults/main.yml", COMPOSE),
        ("README.md", COMPOSE),
        ("notes.txt", f"Start with this file.\n\n{COMPOSE}"),
        ("templates/app.j2", f"{{# \nversion: '2'\n#}}\n{SERVICES}"),
    ],
)
def test_look_alikes_are_left_alone(repo, name, text):
    repo.assert_marked(RULE, name, text)


@pytest.mark.parametrize("name", ["compose.yaml", "templates/cni.yaml", "app.yaml.j2", "stack.j2", "web.tpl", "stack"])
def test_a_template_is_known_by_its_content(repo, name):
    text = """
        version: '2.4'  # found
        services:
        {% for name in names %}
          {{ name }}:
            image: {{ registry }}/{{ name }}:{{ tag }}
        {%- if debug %}
            command: {{ a }}: {{ b }}
        {%- endif %}
        {% endfor %}
        """
    repo.assert_marked(RULE, name, text)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (COMPOSE, SERVICES),
        (f"# top\n---\nversion: 3\n\n{SERVICES}", f"# top\n---\n\n{SERVICES}"),
        (f"version: '3'  # why\n{SERVICES}", f"# why\n{SERVICES}"),
        (f"{SERVICES}'version': '3'", SERVICES[:-1]),
        (f"version:\n  '3'\n{SERVICES}", SERVICES),
        (f"version: >-\n  3\n{SERVICES}", SERVICES),
        (f"{SERVICES}    labels:\n      version: x\nversion: '3'\n", f"{SERVICES}    labels:\n      version: x\n"),
        ("{version: '3', services: {web: {image: nginx}}}\n", "{services: {web: {image: nginx}}}\n"),
        (f"{COMPOSE}---\n{COMPOSE}", f"{SERVICES}---\n{SERVICES}"),
        (f"version: {{{{ v }}}}\n{SERVICES}", SERVICES),
        (
            f"{{% if a %}}\nversion: '2'\n{{% else %}}\nversion: '3'\n{{% endif %}}\n{SERVICES}",
            f"{{% if a %}}\n{{% else %}}\n{{% endif %}}\n{SERVICES}",
        ),
    ],
)
def test_the_fix_takes_out_the_key_alone(repo, before, after):
    assert repo.fixed("templates/app.yaml", before) == after
    assert repo.findings() == []


@pytest.mark.parametrize(
    "text",
    [
        f"version: &v '3'\n{SERVICES}    labels:\n      v: *v\n",
        f"version:\n{{% if a %}}\n  '2'\n{{% else %}}\n  '3'\n{{% endif %}}\n{SERVICES}",
        f"version:\n  {{{{ v }}}}\n{SERVICES}",
        f"version: >-\n  3.8\n{SERVICES}    command: {{{{ a }}}}: b\n",
        f"x-v: &v '3'\n{SERVICES}version: *v\n",
        f"version: {{% if a %}}'2'{{% else %}}'3'{{% endif %}}\n{SERVICES}",
    ],
)
def test_a_key_that_is_tied_to_something_is_held_back(repo, text):
    assert repo.fixed("compose.yaml.j2", text, "--unsafe-fixes") == text
    assert "by hand" in repo.findings()[0]["fix_held_back"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "docker-compose==1.25.5\n"),
        ("requirements.txt", "docker-compose>=1.20,<1.27\n"),
        ("Pipfile", 'docker-compose = "==1.24.1"\n'),
        ("defaults/main.yml", "docker_compose_version: '1.26.2'\n"),
        ("Dockerfile", "ENV COMPOSE_VERSION 1.23.2\n"),
        ("Dockerfile", "FROM docker/compose:1.24.0\n"),
        ("get.sh", "curl -L https://example.com/docker/compose/releases/download/1.22.0/run.sh\n"),
        ("tasks/a.yml", "- pip:\n    name: docker-compose\n    version: 1.24.0\n"),
        ("tasks/a.yml", "- docker_compose:\n    project_src: .\n"),
        ("tasks/a.yml", "- docker_service: project_src=.\n"),
        ("tasks/a.yml", "- community.docker.docker_stack:\n    name: a\n"),
        ("Makefile", "up:\n\tdocker stack deploy -c compose.yaml app\n"),
        ("README.md", "Start it:\n\n    $ docker stack deploy -c app/compose.yaml app\n"),
        ("tasks/a.yml", "- apt:\n    name: [docker.io, docker-compose]\n"),
        ("get.sh", "sudo apt-get install -y docker.io \\\n  docker-compose\n"),
        ("tasks/a.yml", "- docker_compose: project_src=/srv/app\n"),
        ("a.yml", "- docker_compose: project_src=/srv/old\n- copy: src=app/ dest=/srv/old\n"),
        ("a.yml", "- docker_compose: project_src=/srv/{{ item }}\n"),
        ("up.py", 'run(["docker", "stack", "deploy", "app"])\n'),
    ],
)
def test_the_fix_is_held_back_where_the_key_may_be_needed(repo, name, text):
    repo.write(name, text)
    assert repo.fixed("app/compose.yaml", COMPOSE) == COMPOSE
    [finding] = repo.findings("--select", RULE)
    assert not finding["fixable"]
    assert finding["fix_held_back"].startswith(f"{name}:")
    assert repo.findings("--select", RULE, "app/compose.yaml") == [finding]
    assert finding["fix_held_back"] in repo.run("app/compose.yaml").out
    assert repo.fixed("app/compose.yaml", COMPOSE, "--unsafe-fixes") == SERVICES


def test_a_file_that_only_swarm_reads_is_left_alone(repo):
    repo.write("stack.yml", COMPOSE)
    repo.write("up.sh", "docker stack deploy -c stack.yml web\n")
    assert repo.findings() == []
    repo.write("try.sh", "docker compose -f stack.yml up\n")
    assert repo.places() == [("stack.yml", RULE)]


def test_a_folder_for_swarm_counts_with_a_setting_that_only_swarm_has(repo):
    placed = "version: '3'\nservices:\n  a:\n    image: a\n    deploy:\n      mode: global\n"
    repo.write("swarm/placed.yml", placed)
    repo.write("swarm/plain.yml", COMPOSE)
    repo.write("local/placed.yml", placed)
    assert repo.places() == [("local/placed.yml", RULE), ("swarm/plain.yml", RULE)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "docker-compose==1.27.0\n# docker-compose==1.20\n"),
        ("requirements.txt", "docker-compose>=1.20\n"),
        ("requirements.txt", "docker-compose<2\n"),
        ("defaults/main.yml", "docker_compose_version: 2.20.1\n"),
        ("tasks/a.yml", "- community.docker.docker_compose_v2:\n    project_src: .\n"),
        ("vars/a.yml", "docker_compose:\n  enabled: true\n"),
        ("old/tasks/a.yml", "- docker_compose: project_src=/srv/old\n"),
        ("a.yml", "- docker_compose: {definition: {services: {}}}\n"),
        ("up.sh", "docker stack deploy -c stack.yml app\n"),
        ("get.sh", "apt-get install docker-compose-plugin\n"),
        ("up.sh", "# docker stack deploy app\n"),
        ("README.md", "docker stack deploy app\n"),
    ],
)
def test_other_mentions_do_not_hold_it_back(repo, name, text):
    repo.write(name, text)
    assert repo.fixed("app/compose.yaml", COMPOSE) == SERVICES


def test_a_base_file_and_its_override_are_fixed_together(repo):
    override = repo.write("docker-compose.override.yml", "version: '3.8'\nservices:\n  web:\n    ports: [80]\n")
    other = repo.write("other.yml", COMPOSE)
    assert repo.fixed("docker-compose.yml", COMPOSE, "docker-compose.yml") == SERVICES
    assert "version" not in override.read_text()
    assert other.read_text() == COMPOSE


def test_neither_is_fixed_if_one_must_keep_its_key(repo):
    repo.write("compose.override.yaml", f"# readyhook: ignore[compose-version]\n{COMPOSE}")
    assert repo.fixed("compose.yaml", COMPOSE) == COMPOSE
    assert "compose.override.yaml must be fixed with it" in repo.findings()[0]["fix_held_back"]


@pytest.mark.parametrize("key", ["# For older hosts.\nversion: '3'\n", "version: '3'  # needed by 1.25\n"])
def test_a_comment_may_ask_for_the_key(repo, key):
    assert repo.fixed("compose.yaml", key + SERVICES) == key + SERVICES
    assert "version:" not in repo.fixed("compose.yaml", key + SERVICES, "--unsafe-fixes")


@pytest.mark.parametrize(
    "task", ["include_tasks: ../../swarm/tasks/deploy.yml", "include_role: {name: swarm, tasks_from: deploy}"]
)
def test_a_role_that_has_another_deploy_its_stack(repo, task):
    repo.write("roles/swarm/tasks/deploy.yml", "- docker_stack: {name: a}\n")
    repo.write("roles/a/tasks/main.yml", f"- {task}\n  vars: {{docker_compose_folder: /srv}}\n")
    repo.assert_marked(RULE, "roles/a/templates/docker-compose.yml.j2", COMPOSE)


def test_the_nearest_old_tool_is_named(repo):
    for role in "a", "b":
        repo.write(f"roles/{role}/tasks/main.yml", "- docker_compose: project_src={{ folder }}\n")
    repo.write("roles/b/files/compose.yaml", "version: '3'\nservices:\n  a: {image: a}\n")
    assert "roles/b/tasks" in repo.findings("--select", "compose-version")[0]["fix_held_back"]


@pytest.mark.parametrize(
    ("own", "more", "kept"),
    [
        (True, "", {"panel"}),
        (True, "- copy: src=../../wiki/templates/ dest=/srv\n", {"panel", "wiki"}),
        (False, "", {"wiki"}),
    ],
)
def test_an_old_compose_holds_back_only_the_files_that_it_bears_on(repo, own, more, kept):
    repo.write("roles/panel/tasks/main.yml", f"- apt: name=docker-compose\n{more}")
    paths = [repo.write(f"roles/{role}/templates/compose.yaml", COMPOSE) for role in ["wiki", "panel"][: 1 + own]]
    repo.run("--fix")
    assert {path.parts[-3] for path in paths if "version" in path.read_text()} == kept
