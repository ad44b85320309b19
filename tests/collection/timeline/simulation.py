"""Feed the timeline's recorder on a simulated clock, with no Ansible."""

import importlib
import random
import sys
from types import SimpleNamespace
from unittest import mock

from readyhook.attempts.report import Report, Sighting, TargetReport
from tests.support.ansible import CHECKOUT_COLLECTIONS

with mock.patch.object(sys, "path", [str(CHECKOUT_COLLECTIONS), *sys.path]):
    accounting, recording, saving, steps, table = (
        importlib.import_module(f"ansible_collections.readyhook.deploy.plugins.plugin_utils.timeline.{name}")
        for name in ["accounting", "recording", "saving", "steps", "table"]
    )

KEYWORDS = {
    "no_log": None,
    "delay": 5,
    "loop_control": None,
    "async_val": 0,
    "poll": 15,
    "timeout": 0,
    "collections": [],
}


class Play:
    def __init__(self, name="Deploy"):
        self.now = 0.0
        self.recorder = recording.Recorder(lambda: self.now)
        self.recorder.play(name)

    def run(self, name, action, args, start, end, *, host="web1", line=1, retries=(), items=(), **more):
        """Run a task. `retries` and `items` are the moments at which those are reported."""
        status, result = more.pop("status", "ok"), more.pop("result", {})
        task = SimpleNamespace(action=action, args=args, **{**KEYWORDS, **more})
        step = steps.Step(host, name, status, task, lambda: result)
        self.now = start
        self.recorder.start(host, name, recording.Task(name, "/srv/site.yml", line, bool(task.no_log)))
        events = [(at, "retry") for at in retries] + [(at, "item") for at in items]
        for moment, event in [*sorted(events), (end, "finish")]:
            self.now = moment
            getattr(self.recorder, event)(step)
        return self

    @property
    def account(self):
        return accounting.account(self.recorder.record())

    @property
    def data(self):
        return self.account.to_dict()

    @property
    def table(self):
        return table.text(self.account)

    def save(self, path):
        saving.save(str(path), self.recorder.record(), self.account)
        return path


def waited(target, *history, ready=True):
    """The result of a wait for one target, from pairs of a moment and a reason."""
    elapsed, reason = history[-1]
    seen = [Sighting(*each) for each in history]
    report = TargetReport(target, "ready" if ready else "waiting", reason, "", 9, seen, [], elapsed, False)
    return Report([report], ready=ready, timed_out=not ready, elapsed=elapsed).to_dict()


def fleet(hosts, tasks):
    """Hosts in lockstep. Of every hundred tasks one is a pause, one a poll and one a wait."""
    play, chance, begin = Play("Deploy the cluster"), random.Random(1), 1.0
    for number in range(tasks):
        name, latest = f"Task {number}", begin
        for index in range(1 if number % 100 == 20 else hosts):
            start, place = begin + index * 0.01, {"host": f"node{index + 1}", "line": 10 + 5 * number}
            if number % 100 == 20:
                play.run(name, "pause", {"seconds": 30}, start, start + 30.05, **place)
            elif number % 100 == 50:
                retries = [start + 0.4 + 10.4 * each for each in range(chance.randint(1, 4))]
                play.run(name, "uri", {}, start, retries[-1] + 10.4, retries=retries, delay=10, **place)
            elif number % 100 == 80:
                took = round(chance.uniform(6, 20), 1)
                result = waited("http://api/health", (0, "connection refused"), (2, "HTTP 503"), (took, "HTTP 200 OK"))
                play.run(name, "readyhook.deploy.wait", {}, start, start + took + 0.3, result=result, **place)
            else:
                status = "failed" if chance.random() < 0.001 else "ok"
                play.run(name, "copy", {}, start, start + chance.uniform(0.3, 0.9), status=status, **place)
            latest = max(latest, play.now)
        begin = play.now = latest + 0.02
    return play
