"""A private Docker engine, with its own namespaces, data and socket, and the image busybox:local."""

import contextlib
import io
import json
import os
import signal
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from .processes import eventually, running
from .programs import need, need_namespaces

IMAGE = "busybox:local"


def busybox_archive(files=None):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        tar.add(need("busybox"), "bin/busybox")
        for applet in ["sh", "cat", "cp", "env", "httpd", "mkdir", "sleep", "test", "touch", "true"]:
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
        for path, text in (files or {}).items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(text.encode()), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
    return archive.getvalue()


class Engine:
    def __init__(self, folder, process):
        self.host = f"unix://{folder}/docker.sock"
        self.pid = process.pid

    def __call__(self, *words, check=True, input=None):
        """Run Docker's own client against this engine, and return what it prints."""
        done = subprocess.run(
            [need("docker"), *map(str, words)],
            env={**os.environ, "DOCKER_HOST": self.host},
            input=input,
            capture_output=True,
        )
        assert not check or done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def run(self, name, script, *flags):
        return self("run", "--detach", "--network=none", "--name", name, *flags, IMAGE, "sh", "-c", script)

    def inspect(self, name):
        return json.loads(self("inspect", name))[0]

    def runs(self):
        """Each container's name, with its ID and the time of its last start."""
        ids = self("ps", "--all", "--quiet").split()
        described = json.loads(self("inspect", *ids)) if ids else []
        return {each["Name"][1:]: (each["Id"], each["State"]["StartedAt"]) for each in described}

    def import_image(self, name, files=None):
        """Make an image of the host's busybox and these executable files."""
        command = ["--change", 'CMD ["/entrypoint"]'] if "entrypoint" in (files or {}) else []
        self("import", *command, "-", name, input=busybox_archive(files))

    def clear(self):
        ids = self("ps", "--all", "--quiet").split()
        if ids:
            self("rm", "--force", "--volumes", *ids)


@contextlib.contextmanager
def private_engine(*flags):
    need_namespaces()
    need("docker")
    # A short folder: the path of a socket is limited to about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="engine") as folder:
        Path(folder, "daemon.json").write_text("{}")
        isolate = 'mount -t tmpfs none /run && mount -t tmpfs none /etc/docker && ip link set lo up && exec "$@"'
        command = [
            *(need("unshare"), "--net", "--mount", "sh", "-c", isolate, "sh", need("dockerd")),
            *(f"--config-file={folder}/daemon.json", f"--host=unix://{folder}/docker.sock"),
            *(f"--data-root={folder}/data", f"--exec-root={folder}/exec", f"--pidfile={folder}/pid"),
            *("--cgroup-parent=readyhook-test", *flags),
        ]
        log = Path(folder, "log")
        with running(command, log, stop=signal.SIGTERM) as process:
            engine = Engine(folder, process)
            eventually(lambda: process.poll() is not None or "API listen on" in log.read_text())
            assert process.poll() is None, log.read_text()
            engine.import_image(IMAGE)
            try:
                yield engine
            finally:
                engine.clear()


@pytest.fixture(scope="session")
def shared_engine():
    with private_engine() as engine:
        yield engine


@pytest.fixture
def docker(shared_engine, monkeypatch):
    """The engine, without containers, and in DOCKER_HOST."""
    need("docker-compose")
    monkeypatch.setenv("DOCKER_HOST", shared_engine.host)
    yield shared_engine
    shared_engine.clear()
