"""A private engine, with its own namespaces, data and socket, and the image busybox:local.

READYHOOK_TEST_ENGINE names the one that the tests use: one of ENGINES, by default the first.
"""

import contextlib
import io
import json
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from . import podman
from .processes import eventually, running
from .programs import TOOLS, missing, need, need_namespaces

IMAGE = "busybox:local"
ENGINES = ("docker", "docker28", "docker28-containerd", "podman")
CHOSEN = os.environ.get("READYHOOK_TEST_ENGINE") or ENGINES[0]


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
    def __init__(self, kind, folder, process):
        self.kind, self.pid = kind, process.pid
        self.host = f"unix://{folder}/docker.sock"
        # Its own command, `docker` or `podman`, is in this folder, unless that is the machine's.
        self.programs = Path(folder, "bin")
        self._config = Path(folder, "config")

    def use(self, patch):
        """Have the code under test, and Compose, find this engine."""
        patch.setenv("DOCKER_HOST", self.host)
        patch.setenv("DOCKER_CONFIG", str(self._config))
        patch.setenv("PATH", f"{self.programs}:{os.environ['PATH']}")

    def __call__(self, *words, check=True, input=None):
        """Run Docker's own client against this engine, and return what it prints."""
        done = subprocess.run(
            [shutil.which("docker", path=self.programs) or need("docker"), *map(str, words)],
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
        if ids and self.kind == "podman":
            # Its API removes no container whose namespace another shares.
            subprocess.run([self.programs / "podman", "rm", "--all", "--force", "--volumes", "--time=0"], check=True)
        elif ids:
            self("rm", "--force", "--volumes", *ids)


@contextlib.contextmanager
def _dockerd(folder, kind):
    programs, path = TOOLS / "docker28/programs", os.environ["PATH"]
    if kind != "docker":
        if not (programs / "dockerd").exists():
            missing("Docker 28")
        path = f"{programs}:{path}"
        (folder / "bin/docker").symlink_to(programs / "docker")
        (folder / "config/cli-plugins/docker-buildx").symlink_to(programs / "docker-buildx")
    features = {"features": {"containerd-snapshotter": kind.endswith("containerd")}}
    (folder / "daemon.json").write_text(json.dumps(features))
    isolate = 'mount -t tmpfs none /run && mount -t tmpfs none /etc/docker && ip link set lo up && exec "$@"'
    command = [
        *(need("unshare"), "--net", "--mount", "sh", "-c", isolate, "sh"),
        need("dockerd") if kind == "docker" else programs / "dockerd",
        *(f"--config-file={folder}/daemon.json", f"--host=unix://{folder}/docker.sock"),
        *(f"--data-root={folder}/data", f"--exec-root={folder}/exec", f"--pidfile={folder}/pid"),
        "--cgroup-parent=readyhook-test",
    ]
    log = folder / "log"
    with running(command, log, stop=signal.SIGTERM, env={**os.environ, "PATH": path}) as process:
        eventually(lambda: process.poll() is not None or "API listen on" in log.read_text())
        assert process.poll() is None, log.read_text()
        yield process


@contextlib.contextmanager
def private_engine(kind=CHOSEN):
    assert kind in ENGINES
    need_namespaces()
    need("docker")
    # A short folder: the path of a socket is limited to about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="engine") as name:
        folder = Path(name)
        (folder / "bin").mkdir()
        (folder / "config/cli-plugins").mkdir(parents=True)
        with podman.service(folder) if kind == "podman" else _dockerd(folder, kind) as process:
            engine = Engine(kind, folder, process)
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
    shared_engine.use(monkeypatch)
    yield shared_engine
    shared_engine.clear()
