"""A real systemd with its journal, as the first process of namespaces that the test made.

It has no capabilities, its own loopback and only the test's units, and can write only to its folder and its own /run.
"""

import contextlib
import itertools
import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest

from .processes import eventually, running
from .programs import missing, need, need_namespaces

_PROGRAM = "/lib/systemd/systemd"
_BARE = "[Unit]\nDefaultDependencies=no\n"
_SYSTEM_UNITS = {
    **dict.fromkeys(["sysinit.target", "basic.target", "shutdown.target"], _BARE),
    "test.target": f"{_BARE}Wants=systemd-journald.service\nAfter=systemd-journald.service\n",
    # The manager writes to the journal only while a socket unit of this name is up.
    "systemd-journald.socket": f"""{_BARE}[Socket]
        ListenStream=/run/systemd/journal/stdout
        ListenDatagram=/run/systemd/journal/socket
        PassCredentials=yes
        """,
    "systemd-journald.service": f"""{_BARE}Requires=systemd-journald.socket
        After=systemd-journald.socket
        [Service]
        Type=notify
        StandardOutput=null
        ExecStart={_PROGRAM}-journald
        """,
}
_NUMBERS = itertools.count()


class Manager:
    """`enter` is the start of a command that runs where the manager does."""

    def __init__(self, folder, enter, *flags):
        self.folder, self.enter, self._flags = folder, enter, flags

    def run(self, *words):
        return subprocess.run([*self.enter, *map(str, words)], capture_output=True, text=True)

    def systemctl(self, *words):
        return self.run("systemctl", *self._flags, *words).stdout.strip()

    def property(self, name, key):
        return self.systemctl("show", "--value", f"--property={key}", name)

    def reach(self, name, substate):
        eventually(lambda: self.property(name, "SubState") == substate)

    def add(self, script, *settings, unit="", name=None):
        """Install a service that runs a shell script, and return its name."""
        name = name or f"app{next(_NUMBERS)}.service"
        (self.folder / f"{name}.sh").write_text(script)
        lines = ["[Unit]", unit, "[Service]", f"ExecStart=/bin/sh {self.folder}/{name}.sh", *settings]
        (self.folder / "units" / name).write_text("\n".join(lines))
        self.systemctl("daemon-reload")
        return name

    def start(self, script, *settings, until="running", **more):
        name = self.add(script, *settings, **more)
        self.systemctl("start", "--no-block", name)
        if until:
            self.reach(name, until)
        return name

    def for_user(self):
        """Start root's own manager under this one."""
        folder = self.folder / "user"
        _write_units(folder, dict.fromkeys(["default.target", "basic.target", "shutdown.target"], _BARE))
        variables = " ".join(f"{key}={value}" for key, value in _search_paths(folder).items())
        settings = ["Type=notify", "Delegate=yes", "RuntimeDirectory=user/0"]
        settings.append(f"Environment=XDG_RUNTIME_DIR=/run/user/0 HOME={folder} {variables}")
        self.start(f"exec {_PROGRAM} --user --log-target=journal", *settings, name="user@0.service")
        return Manager(folder, [*self.enter, "XDG_RUNTIME_DIR=/run/user/0"], "--user")


def _write_units(folder, units):
    (folder / "units").mkdir(parents=True)
    for name, text in units.items():
        (folder / "units" / name).write_text(text)


def _search_paths(folder):
    generators = dict.fromkeys(["SYSTEMD_GENERATOR_PATH", "SYSTEMD_ENVIRONMENT_GENERATOR_PATH"], folder / "none")
    return {"SYSTEMD_UNIT_PATH": f"{folder}/units:/run/systemd/generator", **generators}


@contextlib.contextmanager
def _control_group():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup2"] or pytest.skip("this machine has no cgroup2")
    group = Path(roots[0], f"readyhook-test-{uuid.uuid4().hex}")
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"this machine refuses a control group: {error}")
    try:
        yield group
    finally:
        eventually(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for path, _, _ in os.walk(group, topdown=False):
            os.rmdir(path)


@contextlib.contextmanager
def systemd(folder):
    need_namespaces()
    if not os.path.exists(_PROGRAM):
        missing("systemd")
    _write_units(folder, _SYSTEM_UNITS)
    (folder / "console").touch()
    (folder / "machine-id").write_text(f"{uuid.uuid4().hex}\n")
    (folder / "journald.conf").write_text("[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=no\nRateLimitBurst=0\n")
    with _control_group() as group:
        sandbox = [
            *(need("bwrap"), "--ro-bind", "/", "/", "--dev", "/dev", "--bind", folder / "console", "/dev/console"),
            *("--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--bind", group, "/sys/fs/cgroup"),
            *("--tmpfs", "/dev/shm", "--tmpfs", "/run", "--tmpfs", "/run/lock", "--bind", folder, folder),
            *("--ro-bind", folder / "machine-id", "/etc/machine-id"),
            *("--ro-bind", folder / "journald.conf", "/etc/systemd/journald.conf"),
            *(f"--unshare-{kind}" for kind in ("pid", "net", "uts", "ipc", "cgroup")),
            *("--as-pid-1", "--die-with-parent", "--cap-drop", "ALL", "--info-fd", "3"),
        ]
        info = folder / "info.json"
        join = ["/bin/sh", "-c", 'echo $$ >"$1/cgroup.procs" && exec 3>"$2" && shift 2 && exec "$@"', "-", group, info]
        command = [*join, *sandbox, _PROGRAM, "--system", "--unit=test.target", "--log-target=journal"]
        with running(command, folder / "log", env={"container": "bwrap", **_search_paths(folder)}):
            eventually(lambda: info.exists() and "}" in info.read_text())
            pid = json.loads(info.read_text())["child-pid"]
            # Until then its /run may still be the machine's.
            eventually(lambda: Path(f"/proc/{pid}/comm").read_text() == "systemd\n")
            enter = [need("nsenter"), f"--target={pid}", "--all", "--root", "--wd", "env", "-u", "XDG_RUNTIME_DIR"]
            manager = Manager(folder, enter)
            eventually(lambda: manager.systemctl("is-system-running") == "running")
            yield manager
