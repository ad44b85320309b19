"""Projects that lean on what is outside their files: a registry, external networks and volumes, and other files."""

import json
import shutil
import subprocess

import pytest

import readyhook
from readyhook.composing import stamps
from tests.support.podman import REGISTRY
from tests.support.processes import eventually, running
from tests.support.programs import need

from .projects import failure, server

pytestmark = pytest.mark.slow


@pytest.fixture
def registry(docker, tmp_path):
    """A real one, on the loopback of the engine's own network namespace."""
    address, log = REGISTRY, tmp_path / "registry.log"
    storage = {"filesystem": {"rootdirectory": str(tmp_path / "registry")}}
    (tmp_path / "registry.yml").write_text(json.dumps({"version": 0.1, "storage": storage, "http": {"addr": address}}))
    command = [need("nsenter"), "--net", f"--target={docker.pid}", need("docker-registry")]
    with running([*command, "serve", tmp_path / "registry.yml"], log):
        eventually(lambda: "listening on" in log.read_text())
        yield address


def test_a_newer_image_is_pulled_only_on_request(project, docker, registry, each_compose):
    image = f"{registry}/app:stable"

    def publish(release):
        docker.import_image(image, {"release": release})
        docker("push", image)
        docker("rmi", image)

    publish("one")
    assert project.write(web=server(image=image)).up() == {"web": "created: it had no container"}
    first = docker.inspect("app-web-1")["Image"]
    publish("two")
    docker("tag", first, image)
    assert project.up() == {}
    assert project.up(pull=True) == {"web": f"recreated: {image} now names another image"}
    assert docker("exec", "app-web-1", "cat", "/release") == "two"
    assert project.up(pull=True) == {}


def test_external_networks_and_volumes_are_used_and_never_removed(project, docker):
    top = {"networks": {"edge": {"external": True}}, "volumes": {"kept": {"external": True}}}
    project.write(top, web=server(networks=["edge"], volumes=["kept:/data"]))
    assert "external" in failure(project).reason
    assert docker.runs() == {}
    docker("network", "create", "edge")
    docker("volume", "create", "kept")
    assert list(project.up()) == ["web"]
    docker("exec", "app-web-1", "touch", "/data/mine")
    assert project.up() == {}
    docker("stop", "app-web-1")
    if docker.kind == "podman":
        docker("network", "disconnect", "edge", "app-web-1")
    docker("network", "rm", "edge")
    docker("network", "create", "edge")
    assert project.up() == {"web": "recreated: it is not on the present network edge"}
    docker("exec", "app-web-1", "test", "-e", "/data/mine")
    assert [step.name for step in readyhook.compose_down(project.path, volumes=True).steps] == ["web"]
    assert (docker("network", "rm", "edge"), docker("volume", "rm", "kept")) == ("edge", "kept")


def test_what_is_extended_or_included_from_another_folder_counts(project, docker, each_compose):
    other = project.folder / "parts"
    other.mkdir()
    settings = {"env_file": "part.env", "volumes": ["./part.conf:/conf:ro"]}
    (other / "base.yaml").write_text(json.dumps({"services": {"base": server(**settings)}}))
    (other / "db.yaml").write_text(json.dumps({"services": {"db": server(**settings)}}))
    (other / "part.env").write_text("A=1\n")
    (other / "part.conf").write_text("one")
    project.write({"include": ["parts/db.yaml"]}, web={"extends": {"file": "parts/base.yaml", "service": "base"}})
    project.plain_compose("up", "--detach")
    assert project.up() == {}
    (other / "part.conf").write_text("two")
    assert project.up() == dict.fromkeys(["db", "web"], f"recreated: {other}/part.conf changed")
    (other / "part.env").write_text("A=2\n")
    assert project.up() == dict.fromkeys(["db", "web"], "recreated: its environment changed (A)")
    assert project.up() == {}


def test_down_says_what_it_leaves_of_a_file_that_has_gone(project, docker):
    override = project.folder / "compose.override.yaml"
    override.write_text(json.dumps({"services": {"db": server()}}))
    project.write(web=server()).up(project.folder)
    override.unlink()
    change = readyhook.compose_down(project.folder)
    assert change.warnings == ["db is in none of the files, but stays, since a file that has gone may have made it"]
    assert list(docker.runs()) == ["app-db-1"]


def test_a_container_of_the_first_release_outlives_the_upgrade(project, docker, state_dir, monkeypatch):
    """Its label has none of the later fields, and was made with no key."""
    conf = project.folder / "app.conf"
    conf.write_text("one")
    (project.folder / "site").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(stamps.Stamp, "_keyed", staticmethod(stamps._unkeyed))
        project.write(web=server(volumes=["./app.conf:/conf:ro", "./site:/site:ro"])).up()
    shutil.rmtree(state_dir)
    stamp = json.loads(docker.inspect("app-web-1")["Config"]["Labels"]["readyhook.stamp"])
    first = {"format": 1, **{key: stamp[key] for key in ("definition", "environment", "networks", "files")}}
    override = json.dumps({"services": {"web": {"labels": {"readyhook.stamp": json.dumps(first)}}}})
    words = ["docker-compose", "-f", project.path, "-f", "-", "up", "--detach"]
    subprocess.run(words, input=override.encode(), check=True, capture_output=True)
    docker("restart", "app-web-1")
    conf.chmod(0o640)
    (project.folder / "site/page").write_text("one")
    assert project.up() == {}
    (project.folder / "site/page").write_text("two")
    assert project.up(dry_run=True) == {"web": f"recreated: {project.folder}/site changed"}
    conf.write_text("two")
    assert project.up() == {"web": f"recreated: {conf} changed"}
