"""A stand-in for a unit's agent, which runs a charm as a real process.

As in Juju, hooks take turns under one lock, and a hook lasts until its output is closed. `juju-exec` refuses to run
within a hook, waits for the lock, and gives its command to `bash -s` in the charm's folder, in a new hook context.
"""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.programs import ROOT, need

UNIT = "app/0"


class Agent:
    def __init__(self, folder, source):
        self.folder, self.charm, tools = folder, folder / "agents/unit-app-0/charm", folder / "tools"
        self.charm.mkdir(parents=True)
        tools.mkdir()
        (self.charm / "metadata.yaml").write_text("name: app\ncontainers: {app: {}}\n")
        (self.charm / ".juju-charm").write_text("ch:app-1")
        (self.charm / "charm.py").write_text(source)
        context = {
            "PATH": f"{tools}:/usr/bin:/bin",
            "PYTHONPATH": ROOT / "lib",
            "FOLDER": folder,
            "JUJU_CHARM_DIR": self.charm,
            "JUJU_CONTEXT_ID": "app/0-1",
            "JUJU_MODEL_NAME": "test",
            "JUJU_UNIT_NAME": UNIT,
            "JUJU_VERSION": "3.6.0",
        }
        variables = [f"{name}={value}" for name, value in context.items()]
        in_turn = shlex.join([need("flock"), "--close", str(folder / "lock"), "env", "-i", *variables, need("bash")])
        self.juju_exec = tools / "juju-exec"
        scripts = {
            self.charm / "dispatch": f'echo "$JUJU_DISPATCH_PATH" >>{folder}/begun\n{sys.executable} charm.py || exit\n'
            f'echo "$JUJU_DISPATCH_PATH" >>{folder}/ended',
            self.juju_exec: f'[ -z "$JUJU_CONTEXT_ID" ] && [ "$1 $2" = "-u {UNIT}" ] || exit 2\n'
            f'cd {self.charm} && echo "$3" | {in_turn} -s',
            tools / "juju-log": f'echo "$*" >>{folder}/log',
            tools / "is-leader": "echo false",
            tools / "status-set": f'echo "$*" >{folder}/status',
        }
        for path, script in scripts.items():
            path.write_text(f"#!/bin/sh\n{script}\n")
            path.chmod(0o755)

    def run(self, hook, inside=()):
        command = [*inside, self.juju_exec, "-u", UNIT, f"JUJU_DISPATCH_PATH=hooks/{hook} ./dispatch"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), [done.stderr, *self.lines("log")]

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    @property
    def status(self):
        return next((word for line in self.lines("status") for word in line.split() if word[0] != "-"), "")

    def waiters(self):
        """By process id, the command line of each that a hook of this agent has started."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                line = (process / "cmdline").read_bytes()
                if b"charm.waiter" in line and f"FOLDER={self.folder}\0".encode() in (process / "environ").read_bytes():
                    found[int(process.name)] = line.decode()
        return found

    def close(self):
        for pid in self.waiters():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
