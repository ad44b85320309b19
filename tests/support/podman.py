"""A private Podman, with its own namespaces and storage: its Docker API on a socket, and its command."""

import contextlib
import http.client
import json
import os
import shlex
import shutil
import socket
import threading
from pathlib import Path

from .processes import eventually, running
from .programs import TOOLS, missing, need

# In its own network namespace. It speaks plain HTTP to no other.
REGISTRY = "127.0.0.1:5000"
_SETTINGS = """
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
runtime = "runc"
tmp_dir = "{folder}/tmp"
helper_binaries_dir = ["{tools}/podman/lib/podman", "{tools}/docker28/usr/lib/podman"]
[containers]
log_driver = "k8s-file"
default_ulimits = []
[network]
network_config_dir = "{folder}/networks"
"""


@contextlib.contextmanager
def service(folder):
    """The socket is `docker.sock` in the folder, and the command `bin/podman`."""
    prefix = TOOLS / "podman"
    if not (prefix / "bin/podman").exists():
        missing("Podman 5")
    (folder / "containers.conf").write_text(_SETTINGS.format(folder=folder, tools=TOOLS))
    settings = folder / ".config/containers"
    settings.mkdir(parents=True)
    (settings / "registries.conf").write_text(f'[[registry]]\nlocation = "{REGISTRY}"\ninsecure = true\n')
    shutil.copy(prefix / "etc/containers/policy.json", settings)
    podman = [
        *(
            need("env"),
            f"HOME={folder}",
            f"PATH={prefix}/bin:{os.environ['PATH']}",
            "PODMAN_IGNORE_CGROUPSV1_WARNING=1",
        ),
        f"CONTAINERS_CONF={folder}/containers.conf",
        *("podman", f"--root={folder}/root", f"--runroot={folder}/run", "--storage-driver=vfs"),
    ]
    # The shell stays, to hold the namespaces: Podman moves its threads to others as it unpacks images.
    isolate = 'for at in /run /dev/shm /var/lib; do mount -t tmpfs t $at || exit; done; ip link set lo up; "$@" & wait'
    api = folder / "docker.sock"
    command = [need("unshare"), "--net", "--mount", "sh", "-c", isolate, "sh", *podman]
    with running([*command, "system", "service", "--time=0", f"unix://{api}"], folder / "log") as process:
        eventually(lambda: process.poll() is not None or api.exists())
        assert process.poll() is None, (folder / "log").read_text()
        enter = [need("nsenter"), f"--target={process.pid}", "--net", "--mount"]
        (folder / "bin/podman").write_text(f'#!/bin/sh\nexec {shlex.join([*enter, *podman])} "$@"\n')
        (folder / "bin/podman").chmod(0o755)
        ended = threading.Event()
        timer = threading.Thread(target=_run_health_checks, args=(api, ended))
        timer.start()
        try:
            yield process
        finally:
            ended.set()
            timer.join()
    # The monitor of a container that has ended starts a `podman` to clear up, which writes to the folder.
    eventually(lambda: not any(_is_using(folder, each) for each in Path("/proc").glob("[0-9]*/cmdline")))


def _is_using(folder, command_line):
    with contextlib.suppress(OSError):
        return f"{folder}/root".encode() in command_line.read_bytes()
    return False


def _run_health_checks(api, ended):
    """Podman leaves them to timers of systemd's, and there is none here."""

    def get(path):
        with contextlib.closing(http.client.HTTPConnection("podman")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(api))
            connection.request("GET", f"/v5.0.0/libpod/containers/{path}")
            return json.load(connection.getresponse())

    while not ended.wait(0.3):
        with contextlib.suppress(OSError, ValueError):
            for container in get("json"):
                if isinstance(container, dict) and container["Status"]:
                    get(f"{container['Id']}/healthcheck")
