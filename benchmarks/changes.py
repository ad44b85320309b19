"""What a bad change costs a service's clients, and what an unchanged call costs a play: `python -m benchmarks.changes`.

A real nginx runs under a private systemd, and a client beside it makes a request every 5 ms. Each play writes a bad
config with `copy`. Ours then has one `restart` task with `rollback`. The peer is a `block` that restarts the unit and
gives `wait_for` 10 s, with a `rescue` that copies the backup into place and restarts it again. The outage is the
longest time between two answers, and the median of the trials counts.

The unchanged call watches 1,000 files of 1 kB, with `rollback`, and takes turns with a `template` task whose file is
right. Tasks run on the local connection with pipelining; the median of ten of each counts.

The command takes turns with `systemctl restart`: with `--force --stable 0`, so that it too only restarts the unit, and
with nothing due. The median of 20 of each counts.
"""

from __future__ import annotations

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tests.support import ansible, systemd
from tests.support.programs import BIN, need

from . import ratios

_CLIENT = """
import json, select, sys, time, urllib.request
opener, answered, failures = urllib.request.build_opener(urllib.request.ProxyHandler({})), [], 0
while not select.select([sys.stdin], [], [], 0.005)[0]:
    try:
        opener.open("http://127.0.0.1:8080", timeout=1).read()
        answered.append(time.monotonic())
    except OSError:
        failures += 1
print(json.dumps([failures, max(later - earlier for earlier, later in zip(answered, answered[1:]))]))
"""


class Site:
    def __init__(self, system: systemd.Manager, scratch: Path) -> None:
        self.system, self._scratch, self.folder = system, scratch, system.folder / "site"
        self.folder.mkdir()
        self.conf = self.folder / "nginx.conf"
        self.conf.write_text(self.config("listen 8080"))
        self.nginx = f"{need('nginx')} -e stderr -c {self.conf}"
        self.unit = system.start(f"exec {self.nginx}")
        self.restart = {"name": "site", "unit": self.unit, "watch": [str(self.folder)], "rollback": True}
        self.restart.update(ready="http://127.0.0.1:8080", state_dir=str(system.folder / "state"))

    @staticmethod
    def config(line: str) -> str:
        folders = " ".join(f"{each}_temp_path /run;" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        server = f"server {{ {line}; return 200; }}"
        return f"daemon off; master_process off; user root; pid /run/site.pid; events {{}}\nhttp {{ access_log off; {folders} {server} }}\n"  # noqa: E501

    def play(self, tasks: list[dict[str, Any]]) -> ansible.Run:
        python = self._scratch / "python"
        python.write_text(f'#!/bin/sh\nexec {shlex.join(self.system.enter)} TMPDIR=/run {sys.executable} "$@"\n')
        python.chmod(0o755)
        remote = {"ansible_python_interpreter": str(python), "ansible_remote_tmp": str(self.system.folder / "tmp")}
        return ansible.run_tasks(self._scratch, tasks, hosts={"target": {**ansible.LOCAL, **remote}}).succeeded()

    def under_requests(self, tasks: list[dict[str, Any]]) -> tuple[int, float]:
        """Return how many requests failed, and the outage."""
        command = [*self.system.enter, sys.executable, "-c", _CLIENT]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
            self.play(tasks)
            failures, outage = json.loads(client.communicate("\n")[0])
        return failures, outage

    def write(self, line: str, **more: Any) -> dict[str, Any]:
        return {
            "ansible.builtin.copy": {"dest": str(self.conf), "content": self.config(line), **more},
            "register": "old",
        }

    def ours(self, **more: Any) -> dict[str, Any]:
        task = {"readyhook.deploy.restart": {**self.restart, **more}, "register": "done"}
        return {**task, "failed_when": "not done.rolled_back"}

    def by_hand(self) -> dict[str, Any]:
        restart = {"ansible.builtin.systemd_service": {"name": self.unit, "state": "restarted"}}
        wait = {"ansible.builtin.wait_for": {"port": 8080, "timeout": 10}}
        back = {"ansible.builtin.copy": {"src": "{{ old.backup_file }}", "dest": str(self.conf), "remote_src": True}}
        return {"block": [restart, wait], "rescue": [back, restart, wait]}


def bad_changes(site: Site, trials: int) -> None:
    site.play([{"readyhook.deploy.restart": site.restart}])
    failures, _ = site.under_requests([site.write("lisen 8080"), site.ours(validate=f"{site.nginx} -t")])
    ratios.figure("requests lost to a config that validate rejects", failures, "requests", at_most=0)
    crashing = "listen 192.0.2.1:8080"
    ours = [site.under_requests([site.write(crashing), site.ours()])[1] for _ in range(trials)]
    theirs = [site.under_requests([site.write(crashing, backup=True), site.by_hand()])[1] for _ in range(trials)]
    outages = statistics.median(ours), "block, wait_for and rescue", statistics.median(theirs)
    ratios.ratio("outage of a config that crashes it", *outages, at_most=0.2, unit="s")


def unchanged(site: Site, scratch: Path) -> None:
    for number in range(1000):
        (site.folder / f"{number}.conf").write_text(f"# {number}\n" * 150)
    (scratch / "one.j2").write_text("port {{ 8080 }}\n")
    template = {"ansible.builtin.template": {"src": str(scratch / "one.j2"), "dest": str(site.system.folder / "one")}}
    now = {"name": "now", "ansible.builtin.debug": {"msg": "{{ now().timestamp() }}"}}
    run = site.play([{"readyhook.deploy.restart": site.restart}, now, template, now] * 11)
    stamps = [float(each["result"]["msg"]) for each in run.records if each["task"] == "now"]
    spans = [1000 * (later - earlier) for earlier, later in zip(stamps, stamps[1:])]
    medians = statistics.median(spans[1::2]), "template", statistics.median(spans[2::2])
    ratios.ratio("an unchanged call on 1,000 watched files", *medians, at_most=1)


def command_line(site: Site) -> None:
    def milliseconds(words: list[object]) -> float:
        began = time.monotonic()
        site.system.run(*words).check_returncode()
        return 1000 * (time.monotonic() - began)

    unit = site.system.start("exec sleep 900", unit="StartLimitIntervalSec=0")
    ours = [BIN / "readyhook", "restart", "plain", f"--unit={unit}", f"--watch={site.conf}", "--stable=0"]
    ours.append(f"--state-dir={site.restart['state_dir']}")
    sides = [*ours, "--force"], ours, ["systemctl", "restart", unit]
    forced, idle, peer = map(statistics.median, zip(*(list(map(milliseconds, sides)) for _ in range(20))))
    ratios.ratio("readyhook restart --force", forced, "systemctl restart", peer)
    ratios.ratio("readyhook restart with nothing due", idle, "systemctl restart", peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=3)
    trials = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as name, systemd.systemd(Path(name, "system")) as system:
        site = Site(system, Path(name))
        bad_changes(site, trials)
        command_line(site)
        unchanged(site, Path(name))


if __name__ == "__main__":
    main()
