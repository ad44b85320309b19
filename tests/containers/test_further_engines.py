"""Where today's engines differ from the one that the other tests run on. READYHOOK_TEST_ENGINE runs those on them."""

import pytest

import readyhook
from tests.support.docker import IMAGE, private_engine

from .projects import SERVER, Project, failure, one_shot, server

pytestmark = pytest.mark.slow


@pytest.fixture
def containerd(monkeypatch):
    with private_engine("docker28-containerd") as engine:
        engine.use(monkeypatch)
        yield engine


@pytest.fixture
def podman(monkeypatch):
    with private_engine("podman") as engine:
        engine.use(monkeypatch)
        yield engine


def test_with_the_containerd_store_a_build_counts_by_its_settings_and_content(tmp_path, containerd):
    def write(value, **more):
        return project.write(web=server(image="built:1", build={"context": ".", "args": {"V": value}}, **more))

    project = Project(tmp_path / "app")
    (project.folder / "Dockerfile").write_text(f"FROM {IMAGE}\nARG V\nENV V=$V\n")
    write("1").up(build=True)
    assert project.up(build=True) == project.up() == {}
    failure(write("2", mem_limit="1k"))
    write("1").up()
    assert "V=1" in containerd("exec", "app-web-1", "env")


def test_podman_tells_a_stopped_server_from_a_finished_job(tmp_path, podman):
    project = Project(tmp_path / "app").write(web=one_shot(f"echo serving; {SERVER}"), job=one_shot())
    project.up()
    assert readyhook.wait("podman:app-web-1", expect_text="^serving$", timeout=30)
    podman("stop", "app-web-1")
    for kind in "docker", "podman":
        seen = readyhook.check(f"{kind}:app-web-1", f"{kind}:app-job-1", f"{kind}:web", timeout=30).targets
        assert [each.reason for each in seen] == ["it is stopped", "it ran and exited 0", "there is no such container"]
        assert f"write {kind}:app-web-1" in seen[2].hint
    assert project.up() == {"web": "started: it was stopped"}
    assert readyhook.check("podman:web", gone=True, timeout=30)


def test_without_podman_nothing_is_known_to_have_gone(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no sign that it has gone: cannot run podman" in readyhook.check("podman:web", gone=True).reason
