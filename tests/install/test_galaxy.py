import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support import ansible, fakes
from tests.support.processes import free_port
from tests.support.programs import need
from tools.reference import plugin_docs

pytestmark = pytest.mark.slow

LISTINGS = ["FILES.json", "MANIFEST.json"]


def run(folder, *words):
    env = ansible.environment(folder, folder / "collections")
    done = subprocess.run(list(map(str, words)), cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@pytest.fixture(scope="module")
def tarball(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    run(folder, need("ansible-galaxy"), "collection", "build", repository)
    return next(folder.glob("*.tar.gz"))


def test_the_tarball_holds_the_collection_alone(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    assert {name.partition("/")[0] for name in names} == {
        *[*LISTINGS, "LICENSE", "LICENSES", "README.md", "CHANGELOG.md"],
        *["docs", "lib", "meta", "playbooks", "plugins"],
    }
    assert not [name for name in names if "__pycache__" in name or name.startswith("playbooks/collections")]


def install(folder, source):
    """Return what each installed file holds, as seen through any link."""
    folder.mkdir(exist_ok=True)
    run(folder, need("ansible-galaxy"), "collection", "install", source)
    root = folder / "collections/ansible_collections/readyhook/deploy"
    paths = (Path(parent, name) for parent, _, names in os.walk(root, followlinks=True) for name in names)
    return {str(path.relative_to(root)): path.read_bytes() for path in paths if path.name not in LISTINGS}


def test_git_installs_the_same_files_as_the_tarball(tarball, repository, tmp_path):
    from_git = install(tmp_path / "git", f"git+file://{repository}")
    assert "plugins/module_utils/readyhook/version.py" in from_git
    assert from_git == install(tmp_path / "tarball", tarball)


def test_it_runs_over_ssh_on_a_python_with_no_packages(tarball, ssh_hosts, tmp_path):
    install(tmp_path, tarball)
    env_file, compose_file, closed = tmp_path / "out/app.env", tmp_path / "out/compose.yaml", f"127.0.0.1:{free_port()}"
    # One of each kind that needs no driver: Ansible ships only the files that it can see being imported.
    absent = [f"{kind}://{closed}" for kind in ["tcp", "https", "postgres", "mysql", "rediss", "memcached", "amqp"]]
    absent += [f"{kind}:http://{closed}" for kind in ["kube-api", "etcd", "mesos"]]
    absent += ["cmd:false", f"file:{tmp_path}/nothing", f"cni:{tmp_path}/nothing"]

    with fakes.http_server(200) as server:
        tasks = [
            {"name": "env", "readyhook.deploy.env_file": {"path": str(env_file), "variables": {"LOG_DIR": "/var/log"}}},
            {
                "name": "compose",
                "readyhook.deploy.compose_file": {
                    "path": str(compose_file),
                    "definition": {"version": "2.4", "services": {"app": {"image": "app"}}},
                },
            },
            {
                "name": "wait",
                "readyhook.deploy.wait": {
                    "targets": [server.url, "dns:localhost", *({"target": each, "gone": True} for each in absent)],
                    "timeout": 30,
                },
            },
        ]

        def play(*flags):
            settings = {"hosts": ssh_hosts, "collections": tmp_path / "collections"}
            return ansible.run_tasks(tmp_path, tasks, *flags, **settings).succeeded()

        rehearsal = play("--check", "--diff")
        assert (rehearsal.changed, (tmp_path / "out").exists()) == (["env", "compose"], False)
        assert "+LOG_DIR=/var/log" in rehearsal.output
        first = play()
        assert (first.changed, first["wait"]["ready"]) == (["env", "compose"], True)
        assert play().changed == []
    assert env_file.read_text() == "LOG_DIR=/var/log\n"
    assert "version" not in compose_file.read_text()

    modules = [f"readyhook.deploy.{name}" for name in plugin_docs.MODULES]
    documented = json.loads(run(tmp_path, need("ansible-doc"), "--json", *modules))
    assert sorted(name for name, page in documented.items() if page["doc"]["options"] and page["examples"]) == modules
