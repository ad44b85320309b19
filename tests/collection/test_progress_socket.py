"""The two ends of the relay, without Ansible."""

import contextlib
import importlib
import json
import os
import socket
import subprocess
import threading
import time
from types import SimpleNamespace

import pytest

from readyhook.attempts.report import TargetReport
from tests.support.ansible import CHECKOUT_COLLECTIONS
from tests.support.processes import eventually

pytestmark = pytest.mark.timeout(60)

PLUGINS = "ansible_collections.readyhook.deploy.plugins"


@pytest.fixture
def task(monkeypatch):
    """A module that is waiting, and a way to start its relay."""
    monkeypatch.syspath_prepend(CHECKOUT_COLLECTIONS)
    serve = importlib.import_module(f"{PLUGINS}.module_utils.progress_socket").serve
    relay = importlib.import_module(f"{PLUGINS}.plugin_utils.relay")
    address, ended = {"name": f"test-{os.urandom(8).hex()}", "secret": "right"}, threading.Event()
    reports = [TargetReport("db", "waiting", "prêt? no", "", 1, [], [], 0.0, False)]
    module = threading.Thread(target=serve, args=(address, time.monotonic(), ended, lambda: reports, lambda: None))
    module.start()

    @contextlib.contextmanager
    def follow(**wrong):
        command = relay.command(SimpleNamespace(transport="local"), "")
        with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdin.write(relay.program({**address, **wrong}))
            assert process.stdout.readline() == b"{}\n"
            yield process

    yield SimpleNamespace(name=address["name"], follow=follow, end=ended.set)
    ended.set()
    module.join()


def test_only_a_caller_with_the_secret_hears_anything(task):
    with task.follow(secret="wrong") as relay:
        assert relay.stdout.read() == b""
    with socket.socket(socket.AF_UNIX) as mute:
        eventually(lambda: mute.connect_ex(f"\0{task.name}") == 0)
        with task.follow() as relay:
            assert json.loads(relay.stdout.readline())["text"] == "db: prêt? no"
        assert mute.recv(1) == b""


def test_a_second_relay_is_told_afresh_and_ends_with_the_module(task):
    with task.follow() as first:
        assert b"db: " in first.stdout.readline()
    with task.follow() as second:
        assert b"db: " in second.stdout.readline()
        task.end()
        assert (first.returncode, second.wait()) == (0, 0)


def test_a_relay_that_finds_no_module_ends_with_the_controller(task):
    with task.follow(name=f"{task.name}-absent") as relay:
        relay.stdin.close()
        assert relay.wait() == 0
