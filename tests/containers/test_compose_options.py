"""The projects that people really have: folders, several files, profiles, env files and chosen services."""

import json
import subprocess

import pytest

import readyhook
from readyhook.docker.compose_source import Source
from tests.support import ansible, programs
from tests.support.docker import IMAGE
from tests.support.processes import eventually

from .projects import SERVER, check, failure, one_shot, server

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("names", "dotenv"),
    [
        ("compose.yaml compose.yml docker-compose.yml compose.override.yaml compose.override.yml", ""),
        ("docker-compose.yaml docker-compose.yml docker-compose.override.yaml compose.override.yaml", ""),
        ("compose.yml docker-compose.yml docker-compose.override.yml", ""),
        ("compose.yaml a.yml b.yml", "COMPOSE_FILE=b.yml:a.yml"),
    ],
)
def test_a_folder_stands_for_the_files_that_compose_reads_there(tmp_path, names, dotenv):
    for name in names.split():
        (tmp_path / name).write_text(json.dumps({"services": {name: {"image": "a"}}}))
    (tmp_path / ".env").write_text(dotenv)
    read = subprocess.check_output([programs.need("docker-compose"), "config", "--services"], cwd=tmp_path, text=True)
    assert sorted(Source([str(tmp_path)]).files) == sorted(str(tmp_path / name) for name in read.split())


def test_all_the_choices_at_once_from_the_command_line(project, docker):
    project.write(
        db=server(), web=server(depends_on=["db"]), job=server(profiles=["jobs"]), debug=server(profiles=["debug"])
    )
    (project.folder / "prod.yaml").write_text("services: {web: {environment: {WHO: $WHO}}}")
    (project.folder / "prod.env").write_text("WHO=me\n")

    def run(verb, *more):
        words = "compose.yaml prod.yaml --project-name shop --env-file prod.env --format json"
        done = programs.readyhook(verb, *words.split(), *more, *["--stable=0"] * (verb == "up"), cwd=project.folder)
        assert done.returncode == 0, done.stderr
        return {step["name"]: step["outcome"] for step in json.loads(done.stdout)["steps"]}

    assert run("up", "--service", "web") == {"db": "created", "web": "created"}
    assert "WHO=me" in docker("exec", "shop-web-1", "env")
    assert run("up", "--profile", "jobs") == {"db": "unchanged", "web": "unchanged", "job": "created"}
    assert run("up", "--service", "debug") == {"debug": "created"}
    assert run("down", "--service", "debug") == {"debug": "removed"}
    assert run("down", "--profile", "jobs") == dict.fromkeys(["db", "job", "web"], "removed")
    assert not docker.runs()
    with pytest.raises(readyhook.UsageError, match="wbe"):
        project.up(services=["wbe"])


@pytest.mark.parametrize("options", [{"services": ["-v"]}, {"project_name": "a b"}, {"env_files": [1]}, {"pull": "no"}])
def test_wrong_options(tmp_path, options):
    with pytest.raises(readyhook.UsageError, match=next(iter(options))):
        readyhook.compose_up(tmp_path / "compose.yaml", **options)


def test_the_result_has_containers_ports_and_durations(project):
    web = server(networks=["default"], ports=["127.0.0.1:8080:80"])
    project.write(web=web, job=one_shot("sleep 1", labels=["readyhook.one-shot=true"]))
    job, web = readyhook.compose_up(project.path, stable=0).steps
    assert job.elapsed >= 1 and web.elapsed > 0
    assert tuple(web) == ("web", "created", "it had no container")
    ports = [{"host_ip": "127.0.0.1", "published": 8080, "target": 80, "protocol": "tcp"}]
    again = readyhook.compose_up(project.path, stable=0).to_dict()["steps"][1]
    assert again["containers"] == web.to_dict()["containers"] == [{"name": "app-web-1", "ports": ports}]
    assert again["elapsed"] == 0
    assert readyhook.check(f"compose:{project.folder}", stable=0, timeout=30)


def test_build_and_pull_come_before_anything_is_stopped(project, docker):
    (project.folder / "Dockerfile").write_text(f"FROM {IMAGE}\nENV V=1\n")
    docker("tag", IMAGE, "127.0.0.1:1/pulled")
    project.write(web=server(image="built:2", build="."), db=server(image="127.0.0.1:1/pulled")).up(build=True)
    (project.folder / "Dockerfile").write_text(f"FROM {IMAGE}\nENV V=2\n")
    assert project.up() == {}
    assert project.up(build=True) == {"web": "recreated: built:2 now names another image"}
    before = docker.runs()
    assert "`pull` failed" in failure(project, pull=True, build=True).reason
    (project.folder / "Dockerfile").write_text("NONSENSE\n")
    assert "`build` failed" in failure(project, build=True).reason
    assert docker.runs() == before


def test_a_file_that_compose_prints_only_as_yaml(project):
    (project.folder / "key").touch()
    project.write(web=server(build={"context": ".", "ssh": ["deploy=./key"]})).plain_compose("up", "-d", "--no-build")
    assert project.up(wait=True) == {}


def test_max_restarts_ends_a_crash_loop_and_env_files_stay_out_of_its_log(project, docker):
    (project.folder / "a.env").write_text("LICENCE=abcd-1234\nMODE=production\nN=12\n")
    crashing = one_shot("echo $$LICENCE $$MODE $$N $$OPEN; exit 1", restart="always", healthcheck=check("false"))
    project.write(web={**crashing, "env_file": "a.env", "environment": {"OPEN": "shown-anyway"}})
    seen = failure(project, wait=True, max_restarts=1).targets[0]
    assert (seen.state, seen.details[-1]) == ("failed", "log: *** production 12 shown-anyway")
    assert seen.reason.startswith("web: it has crashed") and seen.reason.endswith("and max_restarts is 1")
    for target in "docker:app-web-1", f"compose:{project.path}":
        docker("restart", "app-web-1")
        with pytest.raises(readyhook.NotReady, match="max_restarts is 0") as raised:
            readyhook.wait(target, max_restarts=0, timeout=50)
        assert raised.value.report.failed


def test_expect_text_reads_only_the_present_run_however_long_its_log(docker, tmp_path):
    noise = "busybox yes padding-padding-padding | busybox head -n 30000"
    docker.run("web", f"{noise}; cat /shared/word; {noise}; {SERVER}", f"--volume={tmp_path}:/shared")
    for word, other in ("first", "second"), ("second", "first"):
        (tmp_path / "word").write_text(f"{word}\n")
        docker("restart", "--time=1", "web")
        assert readyhook.wait("docker:web", expect_text=f"^{word}$", timeout=50)
        seen = readyhook.check("docker:web", expect_text=f"^{other}$", timeout=50)
        assert f"the log of this run does not match '^{other}$'" in seen.reason
    docker.run("job", "echo quick")
    eventually(lambda: docker.inspect("job")["State"]["Status"] == "exited")
    assert readyhook.check("docker:job", expect_text="quick", timeout=50)


def test_check_mode_shows_what_an_earlier_task_would_cause(project, docker, tmp_path):
    folder = project.folder
    services = {
        "a": server(env_file="a.env"),
        "b": server(volumes=["./b.conf:/b.conf:ro"]),
        "c": server(user="${WHO}"),
        "d": server(user="${OTHER}"),
        "e": server(),
    }
    for name, text in ("a.env", "A=1\n"), ("b.conf", "one"), (".env", "WHO=1\nOTHER=1\n"):
        (folder / name).write_text(text)
    project.write(**services).up()
    edited = {"services": {**services, "e": server(user="1"), "f": server()}}
    tasks = [
        {"readyhook.deploy.env_file": {"path": f"{folder}/a.env", "variables": {"A": "2"}}},
        {"readyhook.deploy.config_file": {"path": f"{folder}/b.conf", "content": "two"}},
        {"readyhook.deploy.env_file": {"path": f"{folder}/.env", "variables": {"WHO": "2"}, "merge": True}},
        {"readyhook.deploy.compose_file": {"path": str(project.path), "content": json.dumps(edited)}},
        {"name": "up", "readyhook.deploy.compose": {"path": [str(project.path)], "profiles": "x,y"}},
    ]
    play = {"check_mode": True, "environment": {"DOCKER_HOST": docker.host, "PATH": programs.SEARCH_PATH}}
    steps = ansible.run_tasks(tmp_path, tasks, play=play).succeeded()["up"]["steps"]
    assert {step["name"]: f"{step['outcome']}: {step['reason']}" for step in steps} == {
        "a": f"recreated: {folder}/a.env would have changed",
        "b": f"recreated: {folder}/b.conf would have changed",
        "c": f"recreated: {folder}/.env would have changed",
        "d": "unchanged: it is running",
        "e": f"recreated: {project.path} would have changed",
        "f": f"created: {project.path} would have changed",
    }


def test_a_service_may_run_the_image_that_another_builds(project):
    (project.folder / "Dockerfile").write_text(f"FROM {IMAGE}\nENV SHARED=1\n")
    worker = server(image="shared:latest", pull_policy="never", depends_on=["app"])
    assert list(project.write(app=server(image="shared", build="."), worker=worker).up()) == ["app", "worker"]


def test_env_files_stay_out_of_composes_own_failure(project):
    (project.folder / ".env").write_text("LICENCE=abcd-1234\n")
    reason = failure(project.write(web=server(command=["serve ${LICENCE}"]))).reason
    assert "serve ***" in reason and "abcd" not in reason
