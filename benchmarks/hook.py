"""The CPU that a hook spends on rendering a template, restarting and checking, beyond ops' own.

Each hook is a real process under a stand-in for Juju. The sides take turns, and every run has a change to make. The
figure is the median of user and system time, hook tools included. The peer does the same job with Jinja and a write.

Also how long after a file appears, for which a waiter has waited five seconds, the charm's dispatch script begins.
"""

from __future__ import annotations

import argparse
import compileall
import resource
import statistics
import tempfile
import time
from pathlib import Path

from tests.charms.juju import Agent
from tests.charms.test_waiter import CHARM as WAITING_CHARM
from tests.support.processes import eventually
from tests.support.programs import ROOT

from . import ratios

CHARM = """
import os, ops
{imports}
os.chdir(os.environ["FOLDER"])
values = {{"port": os.getpid()}}

class Charm(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.config_changed, self.changed)

    def changed(self, _):
        self.unit.status = ops.ActiveStatus()
        {work}

ops.main(Charm)
"""
OURS = "import readyhook, readyhook.charm"
RESTART = "readyhook.restart('app', lambda: None, ready='file:app.conf'); assert readyhook.charm.check('file:app.conf')"
JINJA = "open('app.conf', 'w').write(jinja2.Template(open('app.j2').read()).render(values))"
SIDES = {
    "ops alone": ("", ""),
    "ops and Jinja": ("import jinja2", JINJA),
    "from data": (OURS, f"readyhook.render_env('app.conf', values, restarts='app'); {RESTART}"),
    "from a template": (
        OURS,
        f"readyhook.render_file('app.conf', readyhook.template('app.j2', values), restarts='app'); {RESTART}",
    ),
}


def cpu_milliseconds(agent: Agent) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    agent.run("config-changed")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def seconds_to_come_back(folder: Path) -> float:
    agent = Agent(folder, WAITING_CHARM % "'file:up'")
    agent.run("config-changed")
    time.sleep(5)
    (folder / "up").touch()
    eventually(lambda: len(agent.lines("ended")) > 1)
    return (folder / "begun").stat().st_mtime - (folder / "up").stat().st_mtime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    trials = parser.parse_args().trials
    # As the first hook does.
    compileall.compile_dir(ROOT / "lib", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        agents = []
        for number, (imports, work) in enumerate(SIDES.values()):
            agents.append(Agent(Path(folder, str(number)), CHARM.format(imports=imports, work=work)))
            (agents[-1].folder / "app.j2").write_text("port = {{ port }}\n")
        _first, *times = [list(map(cpu_milliseconds, agents)) for _ in range(trials + 1)]
        lags = [seconds_to_come_back(Path(folder, f"waiter{number}")) for number in range(5)]
    alone, jinja, data, template = map(statistics.median, zip(*times))
    ratios.ratio("a hook that renders data", data, "ops alone", alone)
    ratios.ratio("a hook that renders a template", template, "ops and Jinja", jinja)
    ratios.figure("added to ops' own, from data", data - alone, "ms", at_most=30)
    ratios.figure("added to ops' own, from a template", template - alone, "ms", at_most=30)
    ratios.figure("of which Jinja's own", jinja - alone, "ms")
    ratios.figure("from readiness to the next hook, the longest of five", max(lags), "s", at_most=1)


if __name__ == "__main__":
    main()
