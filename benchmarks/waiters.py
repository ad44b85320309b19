"""Start each waiter that the waiting benchmark compares, and see the moment that it returns."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from tests.support import ansible
from tests.support.programs import BIN

# Called once for each trial, with a function to call when the waiter has been started. Returns when the waiter did.
Trial = Callable[[Callable[[], None]], float]
Waiter = Callable[[Sequence[int]], Iterator[Trial]]


def command(words: Callable[[int], Sequence[object]]) -> Waiter:
    """A program that is started anew for each port."""

    def trials(ports: Sequence[int]) -> Iterator[Trial]:
        for port in ports:

            def trial(meanwhile: Callable[[], None], port: int = port) -> float:
                quiet = subprocess.DEVNULL
                with subprocess.Popen(list(map(str, words(port))), stdout=quiet, stderr=quiet) as process:
                    meanwhile()
                if process.returncode:
                    raise SystemExit(f"{process.args!r} exited with {process.returncode}")
                return time.monotonic()

            yield trial

    return trials


def task(for_port: Callable[[int], dict[str, Any]]) -> Waiter:
    """An Ansible task, which has returned when its result is printed."""

    def trials(ports: Sequence[int]) -> Iterator[Trial]:
        with playing([for_port(port) for port in ports]) as await_line:

            def trial(meanwhile: Callable[[], None]) -> float:
                await_line("TASK")
                meanwhile()
                return await_line("ok:")

            yield from [trial] * len(ports)

    return trials


@contextlib.contextmanager
def playing(tasks: list[dict[str, Any]], hosts: dict[str, Any] | None = None) -> Iterator[Callable[[str], float]]:
    """Run the tasks, by default on this machine.

    Yields a function that returns when the next line with that start is printed.
    """
    with tempfile.TemporaryDirectory() as folder:
        playbook = Path(folder, "playbook.yml")
        playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
        inventory = Path(folder, "inventory.json")
        inventory.write_text(json.dumps({"all": {"hosts": hosts or {"localhost": ansible.LOCAL}}}))
        # Not PYTHONUNBUFFERED, with which the host's Python would read each module a byte at a time.
        words = [sys.executable, "-u", str(BIN / "ansible-playbook"), "-i", str(inventory), "-f20", str(playbook)]
        env = {**ansible.environment(folder), "ANSIBLE_SSH_CONTROL_PATH_DIR": folder}
        with subprocess.Popen(words, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:

            def await_line(start: str) -> float:
                if not any(line.startswith(start) for line in process.stdout or ()):
                    raise SystemExit(f"the playbook ended before a line with {start}")
                return time.monotonic()

            yield await_line
            process.communicate()
        if process.returncode:
            raise SystemExit(f"the playbook exited with {process.returncode}")


def measured(words: Sequence[object], **settings: Any) -> tuple[float, float, float]:
    """Run a command, and return its seconds, its CPU seconds and its peak megabytes."""
    began = time.monotonic()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, words)), stdout=quiet, stderr=quiet, **settings)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
