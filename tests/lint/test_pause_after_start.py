"""Pauses after a container or a unit was started, where an open port may say too little."""

import pytest

from .test_pause_evidence import PAUSE, RESTART, TASKS, WAIT, is_left, only_finding, suggested

UP = "- template: src=app.j2 dest=/srv/compose.yaml\n- command: docker compose up -d chdir=/srv\n"
UNIT = "[Service]\nExecStart={{ docker_command }} start --attach shop\n"


@pytest.mark.parametrize(
    ("start", "target"),
    [
        ("shell: cd /srv && docker compose up -d", "compose:/srv"),
        ("shell: cd /srv && docker compose -f a.yml up -d", "compose:/srv/a.yml"),
        ("docker_compose_v2: {project_src: /srv, files: [a.yml]}", "compose:/srv/a.yml"),
        ("command: docker compose restart chdir=/srv", "compose:/srv"),
        ("command: docker compose restart web chdir=/srv", None),
        ("command: docker compose exec web ctl restart chdir=/srv", None),
        ("command: docker compose run -d web start chdir=/srv", None),
        ("shell: cd app && docker compose up -d chdir=/srv", None),
        ("shell: (cd /srv; make); docker compose up -d", None),
        ("docker_compose_v2: {project_src: /srv, files: [a.yml, b.yml]}", None),
        ("docker_compose_v2: {project_src: /srv, files: '{{ files }}'}", None),
    ],
)
def test_where_a_project_is(repo, start, target):
    assert is_left(repo, f"- {start}\n{PAUSE}")
    assert suggested(repo)[WAIT] == {"targets": [target]} if target else not only_finding(repo)["suggestion"]


def test_a_service_without_a_health_check_adds_its_port(repo):
    services = """
        services:
          web:
            ports: ["{{ port }}:80", "443:443"]
          db:
            ports: ["127.0.0.2:5433:5432"]
            healthcheck: {disable: true}
          cache:
            ports: ["6379:6379"]
            healthcheck: {test: up}
          tools:
            ports: ["81:81"]
            profiles: [debug]
        """
    repo.write("roles/a/templates/app.j2", services)
    assert is_left(repo, UP + PAUSE)
    assert suggested(repo)[WAIT]["targets"] == ["compose:/srv", "127.0.0.1:{{ port }}", "postgres://127.0.0.2:5433"]


@pytest.mark.parametrize(("health", "is_fixed"), [("{test: up}", True), ("{test: [NONE]}", False)])
def test_a_health_check_that_is_off_is_none(repo, health, is_fixed):
    repo.write("roles/a/templates/app.j2", f"services:\n  web:\n    healthcheck: {health}\n")
    assert is_left(repo, UP + PAUSE) != is_fixed


@pytest.mark.parametrize(("ports", "is_fixed"), [("['80:80']", True), ("['443:443', '80:80']", False)])
def test_one_of_several_ports_may_never_be_served(repo, ports, is_fixed):
    assert is_left(repo, f"- docker_container: {{name: a, ports: {ports}}}\n{PAUSE}") != is_fixed


@pytest.mark.parametrize(("defaults", "is_fixed"), [("port: 81", True), ("port: 10.0.0.1:81", False), ("a: b", False)])
def test_a_variable_may_hold_more_than_a_port(repo, defaults, is_fixed):
    repo.write("roles/a/defaults/main.yml", defaults)
    assert is_left(repo, f"- docker_container: {{name: a, ports: ['{{{{ port }}}}:80']}}\n{PAUSE}") != is_fixed


@pytest.mark.parametrize("name", ["shop", "shop.service", "sh{{ rest }}"])
def test_a_unit_file_shows_that_it_runs_a_container(repo, name):
    repo.write("roles/b/templates/systemd/shop.service.j2", UNIT)
    repo.write(TASKS, f"- service: name={name} state=started\n{PAUSE}")
    assert only_finding(repo)["suggestion"] is None
    assert is_left(repo, f"- service: name={name} state=started\n- wait_for: port=80 delay=5\n")


@pytest.mark.parametrize("poll", [f"{PAUSE}- wait_for: port=5432\n", "- wait_for: port=5432 delay=5\n"])
def test_a_port_that_opens_early_keeps_its_pause(repo, poll):
    assert is_left(repo, f"- service: name=postgresql state=restarted\n{poll}")
    assert suggested(repo)[WAIT]["targets"] == ["postgres://127.0.0.1:5432"]
    assert is_left(repo, f"- docker_container: name=a\n{poll.replace('5432', '80')}")
    assert suggested(repo)[WAIT]["targets"] == ["127.0.0.1:80"]
    assert is_left(repo, f"- service: name=jenkins state=restarted\n{poll.replace('5432', '80')}")
    assert "before it can answer" in only_finding(repo)["fix_held_back"]


@pytest.mark.parametrize(
    "text",
    [
        "- command: install-the-host\n- wait_for: port=22 delay=300 timeout=900\n",
        "- command: install-the-host\n- wait_for: port=22 delay={{ boot_time }}\n",
        f"{PAUSE}  name: Let it stabilize\n- wait_for: port=80\n",
        f"{RESTART}  when: is_restore\n{PAUSE}  when: is_remote\n",
    ],
)
def test_a_pause_that_is_for_something_else(repo, text):
    assert is_left(repo, text)
    assert only_finding(repo)["suggestion"] is None


def test_a_unit_that_opens_its_port_early(repo):
    repo.write(TASKS, f"- service: name=tomcat state=started\n{PAUSE}")
    assert only_finding(repo)["suggestion"] is None
    repo.write(TASKS, f"- service: name={{{{ postgresql_service }}}} state=started\n{PAUSE}")
    assert suggested(repo)[WAIT] == {"targets": ["postgres://localhost"]}


def test_a_task_that_is_tried_again_says_more_than_a_unit(repo):
    assert is_left(repo, f"{RESTART}{PAUSE}- command: shop add-user\n  until: r.rc == 0\n")
    assert suggested(repo)["retries"] == 7


@pytest.mark.parametrize(
    ("setting", "units"), [("", ["db", "shop"]), ("  delegate_to: db1\n", ["shop"]), ("  when: has_db\n", ["shop"])]
)
def test_units_that_were_started_together(repo, setting, units):
    assert is_left(repo, f"- service: name=db state=started\n{setting}{RESTART}{PAUSE}")
    assert suggested(repo)[WAIT]["targets"] == [f"systemd:{unit}?listening=true" for unit in units]


@pytest.mark.parametrize("look", ["service shop status", "journalctl -u shop"])
def test_a_look_for_a_crash_is_not_hurried(repo, look):
    repo.write(TASKS, f"{RESTART}{PAUSE}- command: {look}\n")
    assert suggested(repo)[WAIT] == {"targets": ["systemd:shop"], "stable": 20}


@pytest.mark.parametrize("test", ["docker exec db pg_isready", "docker exec db mysqladmin -h db ping"])
def test_a_test_that_fails_until_the_server_is_up_becomes_a_poll(repo, test):
    assert is_left(repo, f"- docker_container: name=db\n{PAUSE}- command: {test}\n")
    assert suggested(repo)["until"] == ["outcome is not failed"]
    repo.write(TASKS, f"- command: docker exec db import-data\n{PAUSE}- command: {test}\n")
    assert only_finding(repo)["suggestion"] is None


def test_time_for_a_person_to_act_is_meant(repo):
    repo.assert_marked("fixed-pause", TASKS, "- pause: {seconds: 600, prompt: 'Plug it in, then press Enter'}\n")


@pytest.mark.parametrize("unit", ["httpd", "nginx.service", "rh-sso7"])
def test_a_unit_whose_port_says_nothing(repo, unit):
    repo.write(TASKS, f"- service: name={unit} state=restarted\n{PAUSE}")
    assert only_finding(repo)["suggestion"] is None


def test_a_databases_unit_shows_what_is_behind_a_port(repo):
    repo.write(TASKS, "- service: name={{ pg_service }} state=started\n- wait_for: port={{ port }} delay=2\n")
    assert suggested(repo)[WAIT]["targets"] == ["postgres://127.0.0.1:{{ port }}"]


@pytest.mark.parametrize(
    ("defaults", "url"),
    [("a: b", "http://localhost:8080/login"), ("jenkins_port: 81", "http://localhost:{{ jenkins_port }}/login")],
)
def test_a_well_known_server_is_asked_for_its_own_page(repo, defaults, url):
    repo.write("roles/a/defaults/main.yml", defaults)
    assert is_left(repo, f"- service: name=jenkins state=restarted\n{PAUSE}")
    assert suggested(repo)[WAIT] == {"targets": [url]}


@pytest.mark.parametrize(
    ("unit", "then", "is_repeated"),
    [
        ("rabbitmq-server", "community.rabbitmq.rabbitmq_user: name=a", True),
        ("rabbitmq-server", "command: rabbitmqctl status", True),
        ("mariadb", "mysql_db: name=a", True),
        ("tomcat", "get_url: url=http://localhost:81/cli.jar dest=/tmp", True),
        ("tomcat", "get_url: url=https://example.com/cli.jar dest=/tmp", False),
        ("rabbitmq-server", "command: rabbitmqctl add_user a", True),
        ("rabbitmq-server", "rabbitmq_user: name=a\n  ignore_errors: true", False),
        ("rabbitmq-server", "mysql_db: name=a", False),
    ],
)
def test_a_client_that_may_be_repeated_is_its_own_poll(repo, unit, then, is_repeated):
    assert is_left(repo, f"- service: name={unit} state=restarted\n{PAUSE}- {then}\n")
    assert ("outcome is not failed" in (only_finding(repo)["suggestion"] or "")) == is_repeated


def test_the_systemd_module_may_only_look_at_a_unit(repo):
    repo.write(TASKS, f"{RESTART}{PAUSE}- systemd: name=shop\n  register: shop\n")
    assert suggested(repo)[WAIT] == {"targets": ["systemd:shop"], "stable": 20}


def test_handlers_in_one_block_run_together(repo):
    repo.write(
        "roles/a/handlers/main.yml",
        "- name: Restart\n  block:\n    - service: name=shop state=restarted\n    - pause: seconds=20\n",
    )
    assert suggested(repo)[WAIT] == {"targets": ["systemd:shop?listening=true"]}


@pytest.mark.parametrize(
    ("lines", "target"),
    [
        ("ExecStart=/bin/docker run --name=shop --health-interval=1s shop", "docker:shop"),
        ("ExecStart=/bin/docker run --name=shop shop", None),
        ("ExecStart=/bin/podman run --name=shop --health-interval=1s shop", None),
        ("WorkingDirectory=/srv/shop\nExecStart=/bin/docker compose up --remove-orphans", "compose:/srv/shop"),
        ("WorkingDirectory=/srv/shop\nExecStart=/bin/docker compose -f b.yml up", None),
    ],
)
def test_a_unit_file_shows_its_containers(repo, lines, target):
    repo.write("roles/a/templates/shop.service.j2", f"[Service]\n{lines}\n")
    assert is_left(repo, RESTART + PAUSE)
    assert suggested(repo)[WAIT] == {"targets": [target]} if target else not only_finding(repo)["suggestion"]


@pytest.mark.parametrize(
    ("settings", "test"),
    [
        ("image: 'library/postgres:16'", "pg_isready"),
        ("image: '{{ mysql_image }}', command: --skip-name-resolve", "mysqladmin ping"),
        ("image: postgres, command: pg_dump", None),
        ("image: postgres-exporter", None),
    ],
)
def test_a_database_without_a_port_is_asked_by_its_own_client(repo, settings, test):
    assert is_left(repo, f"- docker_container: {{name: db, {settings}}}\n{PAUSE}")
    if test:
        assert suggested(repo)[WAIT] == {"targets": [f"cmd:docker exec db {test} -h 127.0.0.1"]}
    else:
        assert not only_finding(repo)["suggestion"]


def test_a_variable_that_holds_the_address_too_is_the_whole_target(repo):
    repo.write("roles/a/defaults/main.yml", "port: 10.0.0.1:81")
    repo.write(TASKS, f"- docker_container: {{name: a, ports: ['{{{{ port }}}}:80']}}\n{PAUSE}")
    assert suggested(repo)[WAIT]["targets"] == ["docker:a", "{{ port }}"]


def test_a_poll_that_passes_while_the_unit_is_down_does_not_take_the_time(repo):
    assert is_left(
        repo, f"{RESTART}{PAUSE}- command: shop list-faults\n  register: a\n  until: a.stdout == ''\n  name: Wait\n"
    )
    assert suggested(repo)[WAIT] == {"targets": ["systemd:shop?listening=true"]}
