"""What the timeline callback adds to a play: `python -m benchmarks.timeline`.

Two plays run on local hosts, with pipelining: one of `ping`, the quickest task that reaches a host, and one of `debug`,
which never leaves the controller. In the controller's process, the CPU time of loading the callbacks and of sending
them every event is counted, with the timeline writing its page and without the timeline; the least of three runs
counts. The difference includes the copies that Ansible makes for each callback. It is held against the play's wall
time, or against the CPU time of all its processes divided by the cores if that is less, as on a busy machine.

The end of a large play is timed by itself, on a simulated record of 50 hosts of 500 tasks.
"""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.collection.timeline import simulation
from tests.support import ansible

from . import ratios

_METERED_ANSIBLE = """
import atexit, os, sys, time
from ansible.cli import playbook
from ansible.executor.task_queue_manager import TaskQueueManager

spent = []

def metered(method):
    def run(*arguments, **settings):
        start = time.thread_time()
        try:
            return method(*arguments, **settings)
        finally:
            spent.append(time.thread_time() - start)
    return run

for name in "load_callbacks", "send_callback":
    setattr(TaskQueueManager, name, metered(getattr(TaskQueueManager, name)))
atexit.register(lambda: print(sum(spent)))
playbook.main(["ansible-playbook", *sys.argv[1:]])
"""


def play(folder: Path, enabled: bool) -> tuple[float, float]:
    """The seconds spent on callbacks, and those of the whole play."""
    env = {**ansible.environment(folder), "READYHOOK_TIMELINE": "run.html"}
    if enabled:
        env["ANSIBLE_CALLBACKS_ENABLED"] = "readyhook.deploy.timeline"
    command = [sys.executable, "-c", _METERED_ANSIBLE, "-i", "hosts.json", "site.json"]
    start, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(command, cwd=folder, env=env, input="", capture_output=True, text=True)
    wall, cpu = time.monotonic() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    assert (done.returncode, "TIMELINE" in done.stdout) == (0, enabled), done.stdout + done.stderr
    return float(done.stdout.split()[-1]), min(wall, cpu / len(os.sched_getaffinity(0)))


def overhead(folder: Path, module: str, hosts: int, tasks: int) -> None:
    inventory = {f"host{number}": ansible.LOCAL for number in range(hosts)}
    (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": inventory}}))
    listed = [{"name": f"Task {number}", module: {}} for number in range(tasks)]
    (folder / "site.json").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": listed}]))
    rounds = [(*play(folder, False), play(folder, True)[0]) for _ in range(3)]
    without, whole, with_it = map(min, zip(*rounds))
    what = f"added to {tasks} tasks of {module} on {hosts} hosts"
    ratios.ratio(what, 1000 * (with_it - without), "the play", 1000 * whole, at_most=0.02)


def large_page(folder: Path) -> None:
    fleet = simulation.fleet(50, 500)
    start = time.process_time()
    size = fleet.save(folder / "large.html").stat().st_size
    ratios.figure("adding up 50 hosts of 500 tasks and writing the page", 1000 * (time.process_time() - start), "ms")
    ratios.figure("that page", size / 1000, "kB")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        overhead(Path(name), "ping", hosts=3, tasks=10)
        overhead(Path(name), "debug", hosts=5, tasks=100)
        large_page(Path(name))


if __name__ == "__main__":
    main()
