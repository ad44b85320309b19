"""What `compose_up` refuses or notices by default, so that it does no harm."""

import hashlib
import json
import shutil

import pytest

import readyhook
from readyhook.composing import folders
from readyhook.docker import dialects
from tests.support import programs
from tests.support.docker import IMAGE

from .projects import SERVER, Project, failure, one_shot, server

pytestmark = pytest.mark.slow


def test_the_containers_and_volumes_of_a_namesake_are_refused_unless_the_project_is_named(tmp_path, docker):
    top, db = {"volumes": {"data": {}}}, server(volumes=["data:/data"])
    shop, blog = Project(tmp_path / "shop/docker").write(top, db=db), Project(tmp_path / "blog/docker")
    shop.up()
    before = docker.runs()
    for services in {"db": server()}, {"mysql": db}:
        for call in readyhook.compose_up, readyhook.compose_down:
            with pytest.raises(readyhook.UsageError, match=f"made from {shop.path},.* --project-name docker`"):
                call(blog.write(top, **services).path)
    assert docker.runs() == before
    assert list(blog.write({**top, "name": "docker"}, db={**db, "user": "1"}).up()) == ["db"]
    assert list(shop.up(project_name="docker")) == ["db"]
    shop.path.unlink()
    assert list(blog.write(top, db={**db, "user": "2"}).up()) == ["db"]
    readyhook.compose_down(blog.path, volumes=True)


def test_an_unset_variable_blanks_nothing_that_runs(project, docker, monkeypatch):
    values = {
        "WORD": "hunter22",
        "ARGUMENT": "a",
        "DATA": str(project.folder),
        "PASSED": "b",
        "TOKEN": "c",
        "LINE": "d",
    }
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    environment = {"URL": "pg://app:${WORD}@db", "PASSED": None, "OPTIONAL": "${NEVER_SET}"}
    web = one_shot(f"{SERVER} # $ARGUMENT", environment=environment, volumes=["${DATA}/tmp:/data"], restart="always")
    top = {"secrets": {"token": {"environment": "TOKEN"}}, "configs": {"inline": {"content": "a=$LINE"}}}
    web.update(secrets=["token"], configs=["inline"])
    project.write(top, web=web).up()
    before = docker.runs()
    for name in values:
        with monkeypatch.context() as patch, pytest.raises(readyhook.UsageError, match=f"variable {name} is not set"):
            patch.delenv(name)
            project.up()
    assert docker.runs() == before
    monkeypatch.setenv("WORD", "")
    assert project.up() == {"web": "recreated: its environment changed (URL)"}


def test_composes_warnings_are_passed_on_without_the_end_of_a_password(project, each_compose):
    (project.folder / "a.env").write_text("PASSWORD=ab$hunter22\n")
    project.write({"version": "3"}, web=server(env_file="a.env", user="${WHO}"))
    warnings = readyhook.compose_up(project.path, dry_run=True).warnings
    assert sorted(warning.partition(" variable")[0].partition(", it will")[0] for warning in warnings) == [
        f"Compose: {project.path}: the attribute `version` is obsolete",
        'Compose: The "***"',
        'Compose: The "WHO"',
    ]


def test_a_dependency_that_can_never_be_healthy_is_refused(project, docker):
    project.write(db=server(), web=server(depends_on={"db": {"condition": "service_healthy"}}))
    assert "it has no health check" in failure(project).reason
    assert docker.inspect("app-web-1")["State"]["Status"] == "created"
    with pytest.raises(readyhook.UsageError, match="db has no health check"):
        project.up()


def test_a_container_without_its_secret_is_never_started(project, docker, each_compose):
    project.write({"secrets": {"token": {"environment": "NEVER_SET"}}}, web=server(secrets=["token"]))
    for _ in range(2):
        assert "NEVER_SET" in failure(project).reason
    assert not docker("ps", "--quiet")


def test_a_service_that_compose_gives_no_container_is_not_done(project, tmp_path, monkeypatch):
    idle = tmp_path / "bin/docker-compose"
    idle.parent.mkdir()
    idle.write_text(f'#!/bin/sh\ncase "$*" in *--no-start*) exit;; esac\nexec {programs.need("docker-compose")} "$@"\n')
    idle.chmod(0o755)
    monkeypatch.setenv("PATH", str(idle.parent))
    assert failure(project.write(web=server()), wait=False).targets[0].reason == "web: it has no container"


def test_a_stop_that_the_engine_has_forgotten_is_waited_for(project, docker, monkeypatch):
    def write(number):
        stubborn = one_shot("exec sleep 900", restart="always", stop_grace_period="6s", networks=["default"])
        return project.write({"networks": {"default": {"labels": {"n": number}}}}, db=stubborn)

    if docker.kind == "podman":
        pytest.skip("Podman shows a stop in the container's state")
    write("1").up()
    assert failure(write("2"), timeout=3).timed_out
    monkeypatch.setattr(dialects.EngineDialect, "remembered_events", 1)
    monkeypatch.setattr("readyhook.docker.stops.mark", lambda *_: None)
    assert write("1").up() == {"db": "started: it was stopped"}
    docker("kill", "app-db-1")
    readyhook.compose_down(project.path)


def test_a_folder_of_config_counts_and_one_of_logs_or_data_does_not(project, monkeypatch):
    folder = project.folder
    monkeypatch.setattr(folders, "MAX_ENTRIES", 3)
    quiet = ["conf/a.log", "conf/a.log.1.gz", "conf/cache/a", "logs/current", "big/a", "../outside/a", "ignored/a"]
    for name in [*quiet, "conf/sub/a", "big/b", "big/c", "big/d"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("one")
    mounted = [f"./{name}:/{name.lstrip('./')}:ro" for name in ("conf", "logs", "big", "../outside", "ignored")]
    web = server(volumes=mounted, labels={"readyhook.ignore-mounts": "/other, /ignored"})
    project.write(web=web, writer=server(volumes=["./conf/cache:/cache"])).up()
    for name in quiet:
        (folder / name).write_text("two")
    readyhook.render_file(folder / "conf/sub/a", "one", mode=0o640)
    assert project.up() == project.up(services="web") == {}
    for change in lambda path: path.write_text("one, two"), lambda path: path.unlink():
        change(folder / "conf/sub/a")
        assert project.up() == {"web": f"recreated: {folder}/conf changed"}
    assert project.up() == {}


def test_a_folder_that_was_replaced_counts_even_if_the_engine_made_it(project):
    data = project.folder / "data"
    project.write(web=server(volumes=["./data:/data"])).up()
    assert project.up() == {}
    for remove in lambda: data.rename(project.folder / "old"), data.rmdir:
        remove()
        data.mkdir()
        assert project.up() == {"web": f"recreated: {data} was replaced"}
    assert project.up() == {}


def test_a_label_is_no_use_without_the_key_and_a_lost_key_restarts_nothing(project, docker, state_dir):
    def stamp():
        return json.loads(docker.inspect("app-web-1")["Config"]["Labels"]["readyhook.stamp"])

    secret, env_file = project.folder / "password", project.folder / "a.env"
    secret.write_text("summer")
    env_file.write_text("A=1\nB=1\n")
    project.write({"secrets": {"key": {"file": "password"}}}, web=server(secrets=["key"], env_file="a.env")).up()
    first = stamp()
    assert hashlib.sha256(f"{secret}\0summer".encode()).hexdigest()[:16] not in str(first)
    for change, reason in (
        (lambda: secret.write_text("winter"), f"{secret} changed"),
        (lambda: env_file.write_text("A=1\n"), "its environment changed"),
    ):
        shutil.rmtree(state_dir)
        assert project.up() == {}
        change()
        assert project.up() == {"web": f"recreated: {reason}"}
        assert all(stamp()[part] != first[part] for part in ("definition", "environment", "injected"))


def test_a_secret_that_is_only_spelled_anew_restarts_nothing(project):
    (project.folder / ".env").write_text("TOKEN=abc\n")
    project.write({"secrets": {"token": {"environment": "TOKEN"}}}, web=server(secrets=["token"])).up()
    (project.folder / ".env").write_text("TOKEN='abc' # a note\n")
    assert project.up() == {}


def test_podman_compose_and_its_containers_are_refused(project, docker, tmp_path, monkeypatch):
    labels = [f"--label={name}.compose.project=app" for name in ("io.podman", "com.docker")]
    docker("create", "--name=app_web_1", *labels, IMAGE, "true")
    with pytest.raises(readyhook.UsageError, match="podman-compose made app_web_1"):
        project.write(web=server()).up()
    stand_in = tmp_path / "docker"
    stand_in.write_text('#!/bin/sh\ntest "$2" = version && echo podman-compose version 1.6.0\n')
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(readyhook.UsageError, match="`docker compose` is podman-compose"):
        project.up()


def test_a_job_is_not_run_again_without_its_variable_and_its_log_shows_no_password(project, monkeypatch):
    monkeypatch.setenv("SCHEMA", "1")
    (project.folder / "job.env").write_text("DB_URL=postgres://app:hunter22@db/shop\n")
    project.write(job=one_shot("echo $SCHEMA")).up()
    monkeypatch.delenv("SCHEMA")
    with pytest.raises(readyhook.UsageError, match="variable SCHEMA is not set"):
        project.up()
    project.write(job=one_shot("echo no: $${DB_URL:15:8}; exit 1", env_file="job.env"))
    with pytest.raises(readyhook.NotReady, match=r"log: no: \*\*\*"):
        project.up()
