"""`docker:` and `compose:` on a real engine."""

import json

import pytest

import readyhook
from tests.support import programs
from tests.support.docker import IMAGE
from tests.support.processes import eventually

from .projects import SERVER, check, one_shot, server

pytestmark = pytest.mark.slow


def look(target, **options):
    return readyhook.check(target, timeout=30, **options).targets[0]


def until_reason(target, reason):
    eventually(lambda: reason in look(target).reason)


def test_a_container_through_its_life(docker):
    assert look("docker:web").reason == "there is no such container"
    assert look("docker:web", gone=True).ready
    docker("create", "--network=none", "--name=web", IMAGE, "sh", "-c", SERVER)
    assert look("docker:web").reason == "it has not been started"
    docker("start", "web")
    assert readyhook.wait("docker:web", timeout=30).targets[0].reason == "it is running and has no health check"
    assert look(f"docker:{docker.inspect('web')['Id']}").ready
    assert look("docker:wep").hint == "did you mean web?"
    docker("pause", "web")
    assert look("docker:web").reason == "it is paused"
    docker("unpause", "web")
    docker("stop", "web")
    assert docker.inspect("web")["State"]["ExitCode"] == 0
    assert look("docker:web")[1:3] == ("waiting", "it is stopped")
    assert look("docker:web", gone=True).reason == "no sign that it has gone: it is stopped"


def test_a_name_is_not_taken_for_the_start_of_an_id(docker):
    # NAME:DIGITS would be a port, so the start must have a letter in it.
    start = docker.run("web", SERVER)[:11]
    if start.isdigit():
        start = docker.run("other", SERVER)[:11]
    assert docker.inspect(start)
    assert look(f"docker:{start}").reason == "there is no such container"
    docker.run("db", SERVER)
    assert look("docker:db", stable=0).ready


def test_running_is_not_ready_until_the_health_check_passes(docker):
    probe = "test -f /ready || { echo not with $DB_PASSWORD; exit 1; }"
    docker.run("web", SERVER, "--health-cmd", probe, "--health-interval=200ms", "-e", "DB_PASSWORD=hunter22")
    until_reason("docker:web", "unhealthy")
    assert look("docker:web").state == "waiting"
    assert look("docker:web").details == ["the check exited 1: not with ***"]
    docker("exec", "web", "touch", "/ready")
    assert readyhook.wait("docker:web", timeout=30).targets[0].reason == "it is healthy"


def test_a_check_that_has_not_run_yet_gets_a_hint(docker):
    docker.run("web", SERVER, "--health-cmd=true", "--health-interval=1h")
    seen = look("docker:web")
    assert (seen.reason, seen.state) == ("its health check has not passed yet", "waiting")
    assert "one interval after the start" in seen.hint


def test_a_one_shot_that_exited_0_is_ready(docker):
    docker.run("job", "true")
    docker("wait", "job")
    assert look("docker:job")[1:3] == ("ready", "it ran and exited 0")


@pytest.mark.parametrize("flags", [[], ["--tty"]])
def test_a_failed_one_shot_ends_the_wait_with_its_last_lines(docker, flags):
    script = "i=0; while [ $i -lt 30 ]; do i=$((i+1)); echo é $i; done; echo $TOKEN at redis://:pw@cache; exit 3"
    docker.run("job", script, "-e", "TOKEN=s3cr3t-t0k3n", *flags)
    docker("wait", "job")
    with pytest.raises(readyhook.NotReady) as raised:
        readyhook.wait("docker:job", timeout=100)
    seen = raised.value.report.targets[0]
    assert (seen.state, seen.reason, seen.attempts) == ("failed", "it exited with code 3", 1)
    assert seen.details == [*(f"log: é {n}" for n in range(22, 31)), "log: *** at redis://:***@cache"]


def test_a_log_that_cannot_be_read_does_not_hide_the_failure(docker):
    docker.run("job", "exit 4", "--log-driver=none")
    docker("wait", "job")
    assert look("docker:job")[1:3] == ("failed", "it exited with code 4")


def test_a_crash_loop_is_never_ready(docker):
    docker.run("web", "echo no config >&2; sleep 0.3; exit 1", "--restart=always")
    eventually(lambda: docker.inspect("web")["RestartCount"])
    with pytest.raises(readyhook.NotReady) as raised:
        readyhook.wait("docker:web", timeout=3)
    assert raised.value.report.timed_out
    assert "log: no config" in raised.value.report.targets[0].details


def test_a_container_that_cannot_start_says_why(docker):
    docker("run", "--detach", "--network=none", "--name=web", IMAGE, "/missing", check=False)
    assert "it could not be started" in look("docker:web").reason
    assert "/missing" in look("docker:web").reason


def test_a_project_through_its_life(project, docker):
    target = f"compose:{project.path}"
    assert look(target).reason == "there is no such file"
    project.write(
        web=server(healthcheck=check("test -f /ready")),
        job=one_shot(),
        pair=server(deploy={"replicas": 2}),
        debug=server(profiles=["debug"]),
    )
    assert "has project app been brought up?" in look(target).hint
    assert look(target, gone=True).ready
    project.plain_compose("up", "--detach")
    until_reason(target, "web: it is unhealthy")
    assert look("docker:web").hint == "web is a Compose service: write docker:app-web-1, or compose:FILE"
    docker("exec", "app-web-1", "touch", "/ready")
    done = programs.readyhook("wait", target, "--timeout=30", "--format=json")
    assert (done.returncode, json.loads(done.stdout)["targets"][0]["reason"]) == (0, "every service is ready")
    docker("rm", "--force", "app-pair-2")
    assert look(target).reason == "pair: it has 1 of 2 containers"
    assert look(target, gone=True).reason == "still there: it has 3 containers, in project app"
    project.path.unlink()
    assert not look(target, gone=True).ready
    docker.clear()
    assert look(target, gone=True).ready


def test_a_failed_one_shot_fails_its_project(project, docker):
    project.write(job=one_shot("echo no such table; exit 2"), web=server())
    project.plain_compose("up", "--detach", "job")
    docker("wait", "app-job-1")
    seen = look(f"compose:{project.path}")
    assert (seen.state, seen.reason) == ("failed", "job: it exited with code 2")
    assert seen.details == ["log: no such table", "web: it has no container"]


def test_a_one_shot_that_others_wait_for_is_not_ready_while_it_runs(project):
    project.write(job=one_shot(SERVER), web=server(depends_on={"job": {"condition": "service_completed_successfully"}}))
    project.plain_compose("up", "--detach", "job")
    assert look(f"compose:{project.path}").reason == "job: it has not finished yet"


def test_a_container_that_is_labelled_a_one_shot_is_not_ready_while_it_runs(docker):
    docker.run("job", SERVER, "--label=readyhook.one-shot=true")
    assert look("docker:job").reason == "it has not finished yet"


def test_a_project_under_another_name_is_pointed_out_and_has_not_gone(project, monkeypatch):
    project.write(web=server()).plain_compose("-p", "blue", "up", "--detach")
    target = f"compose:{project.path}"
    assert "brought up as project blue" in look(target).hint
    assert not look(target, gone=True).ready
    monkeypatch.setenv("COMPOSE_PROJECT_NAME", "green")
    assert look(target, gone=True).ready
    monkeypatch.setenv("COMPOSE_PROJECT_NAME", "blue")
    assert look(target, stable=0).ready


def test_a_file_that_compose_rejects_may_still_be_mended(project):
    project.write(web=server(env_file="late.env"))
    seen = look(f"compose:{project.path}")
    assert seen.state == "waiting"
    assert "late.env" in seen.reason


def test_a_file_without_an_active_service_is_not_ready(project):
    project.write(web=server(profiles=["production"]))
    assert look(f"compose:{project.path}").reason == "it has no service"
