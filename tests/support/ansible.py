"""Run real playbooks and read each task's result."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import yaml

from .programs import BIN, ROOT, SEARCH_PATH

CHECKOUT_COLLECTIONS = ROOT / "playbooks/collections"
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}


@dataclass
class Run:
    """`run["task name"]` is that task's last result, with a `status` of ok, failed, skipped or unreachable."""

    returncode: int
    output: str
    records: list

    def __getitem__(self, task):
        return list(self.by_host(task).values())[-1]

    def __contains__(self, task):
        return any(record["task"] == task for record in self.records)

    def by_host(self, task):
        assert task in self, f"no result for {task!r} in:\n{self.output}"
        return {record["host"]: record["result"] for record in self.records if record["task"] == task}

    @property
    def changed(self):
        return [record["task"] for record in self.records if record["result"].get("changed")]

    def succeeded(self):
        assert self.returncode == 0, self.output
        return self


def environment(folder, collections=CHECKOUT_COLLECTIONS):
    return {
        # Some images set it, and a local host's Python would then read each module a byte at a time.
        **{name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"},
        "PATH": SEARCH_PATH,
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_HOME": str(Path(folder, "ansible-home")),
        "ANSIBLE_COLLECTIONS_PATH": str(collections),
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_SSH_ARGS": "-o ControlMaster=auto -o ControlPersist=5s",
    }


def link_collection(folder):
    """Make the checkout a collection in that folder, so that its playbooks can be called by name too."""
    Path(folder, "ansible_collections/readyhook").mkdir(parents=True)
    Path(folder, "ansible_collections/readyhook/deploy").symlink_to(ROOT)
    return folder


@functools.lru_cache(maxsize=None)
def _built_modules(*_key):
    """A folder that goes when the tests end."""
    return tempfile.TemporaryDirectory(prefix="modules")


def run_playbook(folder, playbook, *flags, hosts=None, collections=None, bin=BIN, env=None):
    """Run a playbook, given by path or name, on `hosts`: a map of names to inventory variables."""
    inventory = Path(folder, "inventory.json")
    inventory.write_text(json.dumps({"all": {"hosts": hosts or {"target": LOCAL}}}))
    # Not for runs at the same time: an older Ansible locks the folder only against its own workers.
    built = _built_modules(str(bin), str(collections), threading.get_ident())
    # A short folder: the path of SSH's control socket is limited to about 100 bytes.
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results")
        results.touch()
        done = subprocess.run(
            [Path(bin, "ansible-playbook"), "-i", inventory, playbook, *map(str, flags)],
            cwd=folder,
            env={
                **environment(folder, collections or link_collection(scratch)),
                "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callbacks")),
                "ANSIBLE_SSH_CONTROL_PATH_DIR": scratch,
                "RECORD_RESULTS": str(results),
                "SHARED_MODULES": built.name,
                **(env or {}),
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return Run(done.returncode, done.stdout, [json.loads(line) for line in results.read_text().splitlines()])


def run_tasks(folder, tasks, *flags, play=None, **settings):
    """Run tasks, given as data or as YAML text, in one play; `play` adds keys such as handlers or vars."""
    tasks = yaml.safe_load(tasks) if isinstance(tasks, str) else tasks
    playbook = Path(folder, "playbook.yml")
    playbook.write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks, **(play or {})}]))
    return run_playbook(folder, playbook, *flags, **settings)
