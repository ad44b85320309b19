"""On a real engine, from inside its network namespace."""

import os

import pytest

from tests.support.docker import IMAGE, private_engine
from tests.support.programs import need

from .watching import met, story, targets, watching

pytestmark = pytest.mark.slow

SERVE = "trap exit TERM; sleep 600 & wait"
GATE = "until test -e /go; do sleep 0.05; done"
CHECKED = "--health-cmd=test -e /go", "--health-interval=200ms", "--health-retries=1000"


@pytest.fixture
def docker(shared_engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", shared_engine.host)
    shared_engine.enter = [need("nsenter"), "--net", f"--target={shared_engine.pid}"]
    yield shared_engine
    shared_engine.clear()


def test_what_starts_turns_healthy_or_begins_to_serve_is_suggested(docker):
    docker.run("db", SERVE, *CHECKED)
    docker("run", "--detach", "--name=web", "--publish=8080:80", IMAGE, "sh", "-c", f"{GATE}; exec httpd -f")
    wanted = {"docker:db", "docker:cache", "docker:idle", "127.0.0.1:8080"}
    assert met(docker.enter, wanted) == set()
    with watching(docker.enter) as watch:
        docker.run("cache", "exec httpd -f -p 127.0.0.1:7000", "--init")
        docker("run", "--detach", "--name=idle", "--publish=127.0.0.1:8081:80", IMAGE, "sh", "-c", SERVE)
        for name in "db", "web":
            docker("exec", name, "touch", "/go")
        watch.sees("db is healthy", "web listens", "cache started", "idle started", ":8081 opened")
        found = watch.end()
    assert story(found, "docker:db") == ["is healthy"]
    assert story(found, "docker:web") == ["listens on 80, which is published as 8080"]
    assert story(found, "127.0.0.1:8081") == ["opened, by a forwarder to the container idle"]
    assert (set(found["suggested"]), found["unseen"]) == (wanted, [])
    assert met(docker.enter, [*wanted, "127.0.0.1:8081"]) == wanted


def test_a_port_that_is_not_published_is_seen(docker):
    docker("run", "--detach", "--name=inner", IMAGE, "sh", "-c", f"{GATE}; exec httpd -f")
    with watching(docker.enter) as watch:
        docker("exec", "inner", "touch", "/go")
        watch.sees("inner listens on 80, which is not published")
        found = watch.end()
    [target] = [each for each in found["suggested"] if each.endswith(":80")]
    assert met(docker.enter, [target]) == {target}
    assert found["notes"][0].endswith("give it a health check")


def test_what_fails_goes_or_was_ready_before_is_told_but_not_suggested(docker):
    for name in "restarted", "removed":
        docker.run(name, SERVE)
    docker.run("broken", f"{GATE}; exit 3")
    with watching(docker.enter) as watch:
        docker("exec", "--detach", "broken", "touch", "/go")
        docker("restart", "restarted")
        docker("rm", "--force", "removed")
        docker("run", "--rm", "--network=none", IMAGE, "sleep", "0.5")
        docker.run("slow", SERVE, *CHECKED)
        watch.sees("broken has failed", "restarted started", "removed was removed", "slow started")
        found = watch.end()
    assert targets(found) == {"docker:broken", "docker:restarted", "docker:removed", "docker:slow"}
    assert story(found, "docker:broken") == ["has failed: it exited with code 3"]
    assert (found["suggested"], found["suggested_gone"]) == ([], ["docker:removed"])
    assert found["notes"] == ["still starting when the time was up: docker:slow"]
    assert met(docker.enter, ["docker:removed"], "--gone") == {"docker:removed"}


def test_another_user_is_not_misled_by_the_forwarder_and_says_what_it_does_not_see(docker, as_nobody):
    with watching(docker.enter, program=as_nobody) as watch:
        docker("run", "--detach", "--publish=127.0.0.1:8081:80", IMAGE, "sh", "-c", SERVE)
        watch.sees(":8081 opened, by a forwarder to a container")
        found = watch.end()
    assert found["suggested"] == []
    assert [each.endswith("root, or a member of the group docker") for each in found["unseen"]] == [True]


def test_an_engine_that_systemd_would_start_is_asked_only_while_it_runs(docker, system):
    """The service stands for dockerd, which cannot run there, and hands each connection to the real one."""
    (system.folder / "units/engine.socket").write_text("[Socket]\nListenStream=/run/engine.sock\n")
    system.add(f"exec /lib/systemd/systemd-socket-proxyd {docker.host[len('unix://') :]}", name="engine.service")
    system.systemctl("start", "engine.socket")
    with watching([*system.enter, "DOCKER_HOST=unix:///run/engine.sock"]) as watch:
        assert system.property("engine", "ActiveState") == "inactive"
        docker.run("web", SERVE)
        system.systemctl("start", "engine")
        watch.sees("docker:web started")
        system.systemctl("stop", "engine")
        watch.sees("engine has stopped")
        found = watch.end()
    assert system.property("engine", "ActiveState") == "inactive"
    assert (found["suggested"], found["unseen"]) == ([], [])


def test_podmans_containers_are_seen_through_its_command(monkeypatch):
    with private_engine("podman") as podman:
        monkeypatch.setenv("PATH", f"{podman.programs}:{os.environ['PATH']}")
        podman.run("old", SERVE)
        with watching([need("nsenter"), "--net", f"--target={podman.pid}"]) as watch:
            podman.run("web", SERVE)
            podman("rm", "--force", "old")
            watch.sees("web started", "old was removed")
            found = watch.end()
    assert (found["suggested"], found["suggested_gone"], found["unseen"]) == (["podman:web"], ["podman:old"], [])
