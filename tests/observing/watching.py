"""Run the command on a host that the test made, act once it is looking, and end it when all has been seen."""

import contextlib
import json
import os
import signal
import subprocess
import sys

from tests.support.programs import BIN

READYHOOK = [BIN / "readyhook"]


class Watch:
    def __init__(self, process):
        self._process, self._lines = process, []

    def sees(self, *texts):
        """Go on once each has been in a line of its progress that no earlier call has taken."""
        for text in texts:
            while not any(text in line for line in self._lines):
                self._lines.append(self._process.stderr.readline())
                assert self._lines[-1], f"never saw {text!r} in {self._lines}"
            self._lines.remove(next(line for line in self._lines if text in line))

    def end(self):
        os.killpg(self._process.pid, signal.SIGINT)
        return json.loads(self._process.communicate()[0])


@contextlib.contextmanager
def watching(enter, *words, program=READYHOOK):
    command = [*enter, *program, "observe", "--for=60", "--format=json", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **pipes) as process:
        try:
            watch = Watch(process)
            watch.sees("observing for 60 s")
            yield watch
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def story(found, target):
    return [event["reason"] for event in found["events"] if event["target"] == target]


def targets(found):
    return {event["target"] for event in found["events"]}


def met(enter, wanted, *flags, program=READYHOOK):
    """Those of the targets that a single look finds ready."""
    command = [*enter, *program, "wait", "--once", "--stable=0", "--timeout=60", "--format=json", *flags, *wanted]
    report = json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE).stdout)
    return {each["target"] for each in report["targets"] if each["state"] == "ready"}


def listen(*addresses):
    """A shell command that listens on these, given as (host, port), and never accepts."""
    code = "import socket, time; "
    code += f"s = [socket.create_server(a, family=10 if ':' in a[0] else 2) for a in {addresses}]; time.sleep(600)"
    return f'{sys.executable} -S -c "{code}"'


def gate(path):
    """A shell command that ends when the file is made."""
    return f"until rm {path} 2>/dev/null; do sleep 0.05; done"
