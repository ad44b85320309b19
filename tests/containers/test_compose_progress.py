"""Each run here can end only once it has said what holds it up, so no test times it."""

import re
import subprocess

import pytest

from tests.support import ansible, programs

from .projects import check, server

pytestmark = pytest.mark.slow

SECRET = "hunter2xyz"


@pytest.fixture
def held_up(project, tmp_path):
    """`db` is healthy once the file `said/log` holds the complaint of its check."""
    (tmp_path / "said").mkdir()
    healthy = check('busybox grep -q "waiting.*is cold\\|s  db.*is cold" /said/log || ! echo "$$DB_PASSWORD is cold"')
    db = server(healthcheck=healthy, environment={"DB_PASSWORD": SECRET}, volumes=[f"{tmp_path}/said:/said"])
    project.write(db=db, web=server(depends_on={"db": {"condition": "service_healthy"}}))
    return tmp_path / "said/log"


def test_the_command_shows_its_steps_as_they_happen(project, held_up):
    with held_up.open("w") as log:
        words = [programs.BIN / "readyhook", "up", project.path, "--timeout=90"]
        done = subprocess.run(words, stdout=subprocess.PIPE, stderr=log, text=True)
    steps = ["db: created: it had no container", "web: created: it had no container"]
    assert (done.returncode, done.stdout.splitlines()) == (0, steps)
    shown = re.findall(r"(?m)^ +[\d.]+ s  (.*)", held_up.read_text())
    expected = [*steps, "db: it is unhealthy; the check exited 1: *** is cold"]
    assert set(expected) <= set(shown)
    assert SECRET not in held_up.read_text()


def test_the_module_says_what_holds_it_up(project, held_up, docker, ssh_hosts, tmp_path):
    task = {"name": "up", "readyhook.deploy.compose": {"path": str(project.path), "timeout": 90}}
    task["environment"] = {"DOCKER_HOST": docker.host, "PATH": programs.SEARCH_PATH}
    run = ansible.run_tasks(tmp_path, [task], hosts=ssh_hosts, env={"ANSIBLE_LOG_PATH": str(held_up)}).succeeded()
    assert f" s  compose:{project.path}: db: it is unhealthy; the check exited 1: *** is cold\n" in run.output
    assert (run.changed, sorted(docker.runs())) == (["up"], ["app-db-1", "app-web-1"])
