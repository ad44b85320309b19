"""Finding the engine, and what a real one cannot be made to do. Every engine here is a scripted one."""

import hashlib
import json
import os
import socket
import ssl
import subprocess
import sys
import threading

import pytest

import readyhook
from readyhook.docker import engine as docker_engine
from tests.support import fakes
from tests.support.certificates import Certificates
from tests.support.processes import eventually, free_port
from tests.support.programs import BIN


def described(**parts):
    state = {"Status": "exited", "ExitCode": 0, "StartedAt": "2020-01-01T00:00:00Z", **parts.pop("State", {})}
    return 200, json.dumps({"Id": "f" * 64, "Name": "/web", "State": state, **parts})


def look(monkeypatch, server, **options):
    monkeypatch.setenv("DOCKER_HOST", f"tcp://{server.address}")
    return readyhook.check("docker:web", **options).targets[0]


def test_the_engine_is_found_as_docker_finds_it(tmp_path):
    meta = tmp_path / "contexts/meta" / hashlib.sha256(b"rootless").hexdigest() / "meta.json"
    meta.parent.mkdir(parents=True)
    meta.write_text(json.dumps({"Endpoints": {"docker": {"Host": "unix:///rootless.sock"}}}))

    def address(**environment):
        return docker_engine.locate({"DOCKER_CONFIG": str(tmp_path), **environment}).address

    assert address() == "unix:///var/run/docker.sock"
    assert address(DOCKER_CONTEXT="rootless") == "unix:///rootless.sock"
    (tmp_path / "config.json").write_text('{"currentContext": "rootless"}')
    assert address() == "unix:///rootless.sock"
    assert address(DOCKER_CONTEXT="default") == "unix:///var/run/docker.sock"
    assert address(DOCKER_CONTEXT="rootless", DOCKER_HOST="unix:///given.sock") == "unix:///given.sock"
    with pytest.raises(readyhook.UsageError, match="no Docker context other"):
        address(DOCKER_CONTEXT="other")
    with pytest.raises(readyhook.UsageError, match="run this on the engine's host"):
        docker_engine.Endpoint("ssh://user@127.0.0.1").route()


def test_an_engine_behind_tls_with_client_certificates(tmp_path, monkeypatch):
    certificates = Certificates(tmp_path)
    context = certificates.server_context()
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(certificates.ca_file)
    monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
    monkeypatch.setenv("DOCKER_CERT_PATH", str(tmp_path))
    with fakes.http_server(described(State={"Status": "running"}), context=context) as server:
        assert not look(monkeypatch, server).ready
        certificates.client_cert.rename(tmp_path / "cert.pem")
        certificates.client_key.rename(tmp_path / "key.pem")
        assert look(monkeypatch, server).ready


def test_an_engine_that_is_down_is_no_evidence_that_a_container_has_gone(tmp_path, monkeypatch):
    for host in f"unix://{tmp_path}/none.sock", f"tcp://127.0.0.1:{free_port()}":
        monkeypatch.setenv("DOCKER_HOST", host)
        for seen in readyhook.check("docker:web", f"compose:{tmp_path}/compose.yaml", gone=True).targets:
            assert seen.reason.startswith(f"no sign that it has gone: cannot reach the Docker engine at {host}")
            assert seen.hint == "start the engine, or set DOCKER_HOST"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((404, "<h1>Not Found</h1>"), "answered HTTP 404"),
        ((404, '{"message": "page not found"}'), "answered HTTP 404: page not found"),
        ((500, '{"message": "layer does not exist"}'), "answered HTTP 500: layer does not exist"),
        ((200, "<html>"), "does not speak Docker's API"),
        ((200, "[]"), "does not speak Docker's API"),
    ],
)
def test_a_strange_reply_is_neither_ready_nor_gone(monkeypatch, reply, reason):
    with fakes.http_server(reply) as server:
        for gone in False, True:
            seen = look(monkeypatch, server, gone=gone)
            assert seen.state == "waiting"
            assert reason in seen.reason


@pytest.mark.parametrize(
    ("parts", "state"),
    [
        ({}, "ready"),
        ({"HostConfig": {"RestartPolicy": {"Name": "on-failure"}}}, "ready"),
        ({"State": {"Health": {"Status": "unhealthy", "Log": [{"ExitCode": 1}]}}}, "ready"),
        ({"State": {"Health": {"Status": "unhealthy", "Log": [{"ExitCode": 0}]}}}, "waiting"),
        ({"HostConfig": {"RestartPolicy": {"Name": "unless-stopped"}}}, "waiting"),
        ({"HostConfig": {"PortBindings": {"80/tcp": [{"HostPort": "80"}]}}}, "waiting"),
        ({"State": {"ExitCode": 137}}, "waiting"),
        ({"State": {"ExitCode": 255}}, "waiting"),
        ({"State": {"ExitCode": 137, "OOMKilled": True}}, "failed"),
        ({"State": {"ExitCode": 1}}, "failed"),
    ],
)
def test_an_exit_that_the_engine_no_longer_remembers(monkeypatch, parts, state):
    with fakes.http_server(described(**parts), (200, "")) as server:
        assert look(monkeypatch, server).state == state


@pytest.fixture
def hung_compose(tmp_path, monkeypatch):
    program = tmp_path / "docker-compose"
    program.write_text(f"#!/bin/sh\necho $$ >{tmp_path}/pid\nexec /bin/sleep 100\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    (tmp_path / "compose.yaml").touch()
    return tmp_path / "compose.yaml"


@pytest.mark.parametrize("call", [readyhook.compose_up, lambda path, **more: readyhook.wait(f"compose:{path}", **more)])
def test_the_deadline_ends_a_compose_that_hangs(hung_compose, call):
    with pytest.raises(readyhook.NotReady, match="docker-compose is still running") as raised:
        call(hung_compose, timeout=1.5)
    assert raised.value.report.timed_out
    pid = hung_compose.with_name("pid").read_text().strip()
    eventually(lambda: not os.path.exists(f"/proc/{pid}"), timeout=10)


def test_the_command_ends_the_compose_that_it_started_early(hung_compose):
    done = subprocess.run([BIN / "readyhook", "up", hung_compose, "--timeout=1.5"], capture_output=True, text=True)
    assert (done.returncode, "Compose's `config` has not finished" in done.stderr) == (124, True), done.stderr
    pid = hung_compose.with_name("pid").read_text().strip()
    eventually(lambda: not os.path.exists(f"/proc/{pid}"), timeout=10)


def test_the_commands_start_compose_before_they_import_the_engines_client():
    code = "import sys, readyhook.cli.up, readyhook.cli.down; sys.exit('http.client' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("call", [readyhook.compose_down, lambda _, **more: readyhook.wait("docker:web", **more)])
def test_the_deadline_ends_an_engine_that_hangs(tmp_path, monkeypatch, call):
    with fakes.tcp_server(fakes.stay_silent) as server:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://{server.address}")
        with pytest.raises(readyhook.NotReady, match="no whole HTTP reply") as raised:
            call(tmp_path / "compose.yaml", timeout=1)
    assert raised.value.report.timed_out


def test_the_deadline_ends_a_look_up_of_the_engine_that_hangs(tmp_path, monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda *_, **__: pytest.fail("not abandoned") if not over.wait(60) else []
    )
    monkeypatch.setenv("DOCKER_HOST", "tcp://engine.test")
    with pytest.raises(readyhook.NotReady, match="no answer to the DNS look-up") as raised:
        readyhook.compose_down(tmp_path / "compose.yaml", timeout=0.5)
    over.set()
    assert raised.value.report.timed_out


def test_a_project_is_taken_down_over_tcp(tmp_path, monkeypatch):
    with fakes.http_server((200, "[]"), (500, '{"message": "broken"}')) as server:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://{server.address}")
        assert not readyhook.compose_down(tmp_path / "compose.yaml")
        with pytest.raises(readyhook.NotReady, match="HTTP 500: broken"):
            readyhook.compose_down(tmp_path / "compose.yaml")


@pytest.mark.parametrize(
    "target", ["docker", "docker:", "docker:a/../b", "docker:a b", "compose:", "compose:/dev/null"]
)
def test_wrong_usage(target):
    with pytest.raises(readyhook.UsageError):
        readyhook.check(target)
