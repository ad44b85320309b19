"""`compose_down`, the command line, the Ansible module and release 1 of Compose, on a real engine."""

import json
import os

import pytest

import readyhook
from tests.support import ansible, programs

from .projects import Project, one_shot, server

pytestmark = pytest.mark.slow


def down(project, **options):
    return {step.name: step.outcome for step in readyhook.compose_down(project.path, **options).steps}


def test_down_keeps_volumes_unless_told_and_spares_a_namesake(project, docker):
    top = {"volumes": {"data": {}}, "networks": {"front": {}}}
    project.write(top, web=server(networks=["front"], volumes=["data:/data"]), old=server()).up()
    project.write(top, web=server(networks=["front"], volumes=["data:/data"]))
    Project(project.folder / "elsewhere/app").write(foreign=server()).up()
    expected = dict.fromkeys(["old", "web", "network app_front"], "removed")
    assert down(project, dry_run=True) == expected
    assert len(docker.runs()) == 3
    assert down(project) == expected
    assert list(docker.runs()) == ["app-foreign-1"]
    assert not readyhook.compose_down(project.path)
    assert down(project, volumes=True) == {"volume app_data": "removed"}
    assert "app_data" not in docker("volume", "ls")


@pytest.mark.parametrize("removed", ["compose.yaml", "a.env"])
def test_down_works_after_the_files_have_been_removed(tmp_path, docker, removed):
    project = Project(tmp_path / "late")
    (project.folder / "a.env").touch()
    project.write(web=server(env_file="a.env", networks=["default"])).up()
    (project.folder / removed).unlink()
    with pytest.raises(readyhook.UsageError):
        down(project, volumes=True)
    assert down(project) == {"web": "removed", "network late_default": "removed"}
    assert not docker.runs()
    project.path.unlink(missing_ok=True)
    assert not readyhook.compose_down(project.path)


def test_down_without_a_file_does_not_guess_between_projects(project, docker, monkeypatch):
    for name in "blue", "green":
        project.write(web=server()).plain_compose("-p", name, "up", "--detach")
    with pytest.raises(readyhook.UsageError, match="volumes must be true or false"):
        down(project, volumes="false")
    project.path.unlink()
    with pytest.raises(readyhook.UsageError, match="projects blue, green"):
        down(project)
    monkeypatch.setenv("COMPOSE_PROJECT_NAME", "blue")
    down(project)
    assert list(docker.runs()) == ["green-web-1"]


def test_the_command_line(project):
    def run(*words):
        return programs.readyhook(*words, cwd=project.folder)

    project.write(web=server())
    assert run("up", "compose.yaml", "--dry-run").returncode == 3
    done = run("up", "compose.yaml", "--wait", "--timeout=1m", "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, "web: created: it had no container\n", "")
    assert run("up", "compose.yaml", "--dry-run").returncode == 0

    project.write(web=server(), job=one_shot("echo broken; exit 9"))
    done = run("up", "compose.yaml", "--format=json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["changed"], printed["path"]) == (1, True, str(project.path))
    step = printed["steps"][0]
    assert (step["name"], step["outcome"], step["reason"]) == ("job", "created", "it had no container")
    assert printed["report"]["targets"][0]["details"] == ["log: broken"]
    assert "job: it exited with code 9\n  log: broken" in done.stderr

    assert "web: removed" in run("down", "compose.yaml").stdout
    for words in ["up", "missing.yaml"], ["up", ".."], ["up", "compose.yaml", "--timeout=soon"], ["down"]:
        done = run(*words)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr


def test_the_modules_on_a_host_without_packages(project, docker, ssh_hosts, tmp_path):
    project.write(web=server(), job=one_shot())
    broken = Project(tmp_path / "broken").write(job=one_shot("echo broken; exit 9"))
    (tmp_path / "net.d").mkdir()
    path = str(project.path)

    def compose(name, options, **keywords):
        return {"name": name, "readyhook.deploy.compose": {"path": path, **options}, **keywords}

    waits = ["docker:app-web-1", f"compose:{path}", {"target": f"cni:{tmp_path}/net.d", "gone": True}]
    tasks = [
        compose("not rendered yet", {"path": f"{path}.new"}, check_mode=True),
        compose("check", {}, check_mode=True, diff=True),
        compose("up", {"wait": True, "stable": 0}),
        compose("again", {"stable": 0}),
        {"name": "wait", "readyhook.deploy.wait": {"targets": waits, "timeout": 30}},
        compose("broken", {"path": str(broken.path)}, ignore_errors=True),
        compose("down", {"state": "down"}),
    ]
    environment = {"DOCKER_HOST": docker.host, "PATH": programs.SEARCH_PATH}
    run = ansible.run_tasks(tmp_path, tasks, hosts=ssh_hosts, play={"environment": environment}).succeeded()
    assert run.changed == ["not rendered yet", "check", "up", "broken", "down"]
    assert "cannot tell what would change: there is no compose file" in run.output
    assert "\nweb: created: it had no container\n" in run.output
    taken, foreseen = ([(step["name"], step["reason"]) for step in run[name]["steps"]] for name in ("up", "check"))
    assert taken == foreseen
    assert run["wait"]["ready"]
    assert run["broken"]["status"] == "failed"
    assert "job: it exited with code 9\n  log: broken" in run["broken"]["msg"]
    assert list(docker.runs()) == ["broken-job-1"]


def test_release_1_of_compose(tmp_path, docker, monkeypatch):
    folder = programs.TOOLS / "compose1/bin"
    if not (folder / "docker-compose").exists():
        programs.missing("docker-compose 1")
    if docker.kind.startswith("docker28"):
        pytest.skip("Compose 1 does not work with Docker 28")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/docker-compose").symlink_to(folder / "docker-compose")
    project = Project(tmp_path / "Old App")
    (project.folder / ".env").write_text("COMPOSE_PROJECT_NAME='Legacy.1'\n")
    (project.folder / "conf").write_text("one")
    project.write({"version": "2.4"}, web=server(volumes=["./conf:/conf:ro"], depends_on=["job"]), job=one_shot())
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.fspath(tmp_path / "bin"))
        assert list(project.up(wait=True)) == ["job", "web"]
        before = docker.runs()
        assert sorted(before) == ["legacy1_job_1", "legacy1_web_1"]
        assert project.up() == {}
        readyhook.render_file(project.folder / "conf", "two")
        assert project.up() == {"web": f"recreated: {project.folder}/conf changed"}
        assert docker.runs()["legacy1_job_1"] == before["legacy1_job_1"]
        assert down(project) == {"job": "removed", "web": "removed"}
    assert not docker.runs()
