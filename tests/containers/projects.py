"""Compose projects for the tests, which start and stop quickly."""

import json
import subprocess

import pytest

import readyhook
from tests.support.docker import IMAGE

# Like most servers, it exits 0 when it is told to stop.
SERVER = "trap 'exit 0' TERM; while true; do sleep 1000 & wait; done"
COMPLETED = {"condition": "service_completed_successfully"}


def one_shot(script="true", **settings):
    network = {} if "networks" in settings else {"network_mode": "none"}
    return {"image": IMAGE, "command": ["sh", "-c", script], "stop_grace_period": "1s", **network, **settings}


def server(**settings):
    return one_shot(SERVER, **{"restart": "unless-stopped", **settings})


def check(script):
    return {"test": ["CMD-SHELL", script], "interval": "200ms", "retries": 1}


def failure(project, *path, **options):
    with pytest.raises(readyhook.NotReady) as raised:
        project.up(*path, **{"stable": None, **options})
    return raised.value.report


class Project:
    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder = folder
        self.path = folder / "compose.yaml"

    def write(self, top=None, **services):
        self.path.write_text(json.dumps({"services": services, **(top or {})}))
        return self

    def up(self, path=None, **options):
        """Return the outcome and the reason of each step that changed something. What runs counts as up at once."""
        change = readyhook.compose_up(path or self.path, **{"timeout": 60, "stable": 0, **options})
        steps = {step.name: f"{step.outcome}: {step.reason}" for step in change.steps if step.outcome != "unchanged"}
        assert bool(change) is change.changed is bool(steps)
        return steps

    def plain_compose(self, *words):
        subprocess.run(["docker-compose", "-f", self.path, *words], check=True, capture_output=True)
