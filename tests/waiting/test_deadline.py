"""Whatever hangs, the wait ends and leaves nothing behind. test_schedule.py holds the exact times."""

import contextlib
import json
import math
import os
import re
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import readyhook
from readyhook.attempts.scope import Attempt, Session
from readyhook.waiting import clean_up
from tests.support import fakes
from tests.support.processes import eventually, free_port
from tests.support.procfs import alive, connections_to
from tests.support.programs import readyhook as run_command
from tests.waiting.looks import give_up, look, stuck

pytestmark = pytest.mark.timeout(60)


def drip(head, each, pause):
    def script(sock, server):
        sock.sendall(head)
        while not server.closing.wait(pause):
            sock.sendall(each)

    return script


def test_a_mute_server():
    schemes = ["http", "https", "redis", "rediss", "memcached", "postgres", "mysql", "galera", "amqp"]
    # Together, since each only sleeps.
    with ThreadPoolExecutor(len(schemes)) as pool:
        list(pool.map(meet_a_mute_server, schemes))


def meet_a_mute_server(scheme):
    with fakes.tcp_server(fakes.stay_silent) as server:
        target = f"{scheme}://{server.address}"
        assert stuck(target, "connected, but no").reason.startswith("connected, but no")
        assert give_up(target).timed_out
        # This wait ends long before its deadline, so no timeout of a socket does the closing.
        readyhook.wait(target, lambda: connections_to(server.port), any=True, timeout=300)
        eventually(lambda: not connections_to(server.port), timeout=10)


def test_what_there_is_no_time_to_interrupt_is_interrupted_afterwards():
    session, interrupted_by = Session(math.inf), []
    attempts = [Attempt(math.inf, session, lambda: None) for _ in range(30)]
    with contextlib.ExitStack() as stack:
        for attempt in attempts:
            stack.enter_context(attempt.holding(lambda: interrupted_by.append(threading.current_thread())))
        clean_up.end(session, attempts, grace=0)
        eventually(lambda: len(interrupted_by) == 30)
    assert threading.current_thread() not in interrupted_by


def test_no_socket_or_thread_is_left():
    before = set(threading.enumerate())
    with fakes.tcp_server(fakes.stay_silent) as server:
        readyhook.wait([server.url] * 30, lambda: len(server.requests) >= 30, any=True, timeout=300)
        eventually(lambda: not connections_to(server.port), timeout=10)
    eventually(
        lambda: not any(thread.name == "readyhook" for thread in set(threading.enumerate()) - before), timeout=10
    )


def test_a_driver_that_hangs_in_the_login():
    greeting = b"\x0a5.7.0\0" + b"\1\0\0\0" + b"12345678\0" + b"\xff\xf7" + bytes(30)
    with fakes.tcp_server(drip(bytes([len(greeting), 0, 0, 0]) + greeting, b"", 60)) as server:
        stuck(f"mysql://app:secret@{server.address}", "no answer to the login")
        eventually(lambda: not connections_to(server.port), timeout=10)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (drip(b"HTTP/1.1 200 OK\r\nX: ", b"x", 0.05), "connected, but no whole HTTP reply"),
        (drip(b"HTTP/1.1 200 OK\r\n\r\n", b"x", 0.05), "HTTP 200, but the body has not ended"),
        (drip(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 65536, 0), "HTTP 200, but the body's first 1 MiB does not match 'up'"),
        (drip(b"", b"HTTP/1.1 100 Continue\r\n\r\n", 0), "connected, but no whole HTTP reply"),
    ],
)
def test_a_server_that_drips_or_never_stops(script, reason):
    with fakes.tcp_server(script) as server:
        assert stuck(server.url, reason, expect_text="up").reason == reason
        assert give_up(server.url, expect_text="up").timed_out
        eventually(lambda: not connections_to(server.port), timeout=10)


def test_a_command_and_its_children_are_ended(tmp_path):
    pids = tmp_path / "pids"
    family = f"sleep 600 & echo $! >>{pids}; setsid sleep 600 & echo $! >>{pids}; trap '' TERM; echo $$ >>{pids}; wait"
    target = readyhook.target(f'cmd:sh -c "{family}"', interval=60)
    readyhook.wait(target, lambda: len(pids.read_text().split()) == 3, any=True, timeout=50)
    eventually(lambda: not any(map(alive, pids.read_text().split())), timeout=5)
    stuck("cmd:sleep 600", "sleep is still running")


def test_commands_that_end_together_share_a_look_at_the_processes(tmp_path, monkeypatch):
    pids, looks, listdir = tmp_path / "pids", [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: looks.append(path) or listdir(path))
    commands = [readyhook.target(f"cmd:sh -c 'echo $$ >>{pids}; exec sleep 600'", interval=60)] * 20
    readyhook.wait(commands, lambda: len(pids.read_text().split()) >= 20, any=True, timeout=50)
    eventually(lambda: not any(map(alive, pids.read_text().split())), timeout=5)
    assert 0 < looks.count("/proc") < 20


@pytest.mark.parametrize(("pattern", "content"), [("(x+)+y", "x" * 60), ("x.*y", "x" * 2**20)], ids=["nested", "long"])
def test_a_search_that_would_take_hours(tmp_path, pattern, content):
    (tmp_path / "log").write_text(content)
    # In a process of its own, since a search that holds the interpreter would also hold the test's timeout.
    done = run_command("wait", f"file:{tmp_path}/log", "--expect-text", pattern, "-t", 2, timeout=30)
    assert done.returncode == 124
    assert "the search for expect_text has not ended" in done.stderr


@pytest.mark.parametrize("executable", [sys.executable, ""])
def test_a_long_search_gives_the_same_answer(tmp_path, monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    (tmp_path / "log").write_text("x" * 2**20 + "\r\nprêt: 3\r\n", encoding="utf-8")
    patterns = [r"^prêt: \d+$", re.compile(r"PRÊT:\s+3", re.IGNORECASE), ".*: 3", r"^prêt: \D+$", ".*?: 4"]
    verdicts = [look(f"file:{tmp_path}/log", expect_text=pattern).reason for pattern in patterns]
    assert verdicts[:3] == ["its content is as expected"] * 3
    assert all(verdict.startswith("the file does not match") for verdict in verdicts[3:])


def test_a_hung_callable_does_not_hold_up_the_exit():
    code = "import readyhook, threading; print(readyhook.check(threading.Event().wait, timeout=0.5).reason)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "wait(): it has not returned\n"


def test_one_hung_attempt_does_not_use_up_the_wait():
    with fakes.http_server(lambda request: request.server.closing.wait() and 503, 200) as server:
        assert readyhook.wait(server.url, timeout=20).targets[0].attempts == 2


def test_a_hung_target_does_not_hold_up_another():
    release, results = threading.Event(), iter([False] * 5 + [True])
    assert readyhook.wait(release.wait, lambda: next(results), any=True, timeout=20).targets[1].attempts == 6
    release.set()


@pytest.mark.slow
def test_a_slow_but_healthy_service_gets_to_answer():
    with fakes.http_server(lambda request: request.server.closing.wait(6) or 200) as server:
        assert readyhook.wait(server.url, timeout=20)


@pytest.mark.slow
def test_a_thousand_targets_under_a_small_limit_of_open_files():
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    with fakes.http_server(200) as server:
        targets = [f"{server.url}/{number}" for number in range(1000)]
        done = run_command(
            "wait", *targets, f"127.0.0.1:{free_port()}", "--once", "-t", 50, "--format", "json", preexec_fn=limit
        )
    reasons = [each["reason"] for each in json.loads(done.stdout)["targets"]]
    assert reasons == ["HTTP 200 OK"] * 1000 + ["connection refused"]
