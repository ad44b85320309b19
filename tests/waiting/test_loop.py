"""Several targets, their order, stability and outcomes, with callables that follow a script."""

import itertools
import pickle
import re
import signal
import threading
import time

import pytest

import readyhook
from readyhook.attempts.options import WaitOptions
from readyhook.waiting import api
from tests.support.processes import free_port
from tests.waiting.looks import give_up, look


def script(*results):
    """A callable that gives each result in turn and then repeats the last. It notes when it was called."""
    upcoming = itertools.chain(results, itertools.repeat(results[-1]))

    def service():
        service.calls.append(time.monotonic())
        result = next(upcoming)
        if isinstance(result, Exception):
            raise result
        return result

    service.calls = []
    return service


def test_the_three_outcomes():
    assert look(script(True)).state == "ready"
    assert (look(script(False)).state, look(script(KeyError("x"))).reason) == ("waiting", "KeyError: 'x'")
    assert look(script(readyhook.Failed("the disk is dead"))).state == "failed"


def test_a_coroutine_is_awaited():
    async def never():
        return False

    assert look(never).reason == "it returned false"


def test_a_failure_ends_the_wait_and_leads_the_report():
    doomed = readyhook.target(script(False, readyhook.Failed("the disk is dead")), name="disk")
    report = give_up(script(False), doomed, timeout=120)
    assert (report.failed, report.timed_out) == (True, False)
    assert report.reason == "disk: the disk is dead (and 1 more)"


def test_a_check_is_one_attempt_at_every_target():
    services = script(readyhook.Failed()), script(False, True), script(True)
    report = readyhook.check(*services)
    assert [each.state for each in report.targets] == ["failed", "waiting", "ready"]
    assert [len(each.calls) for each in services] == [1, 1, 1]
    assert not report


def test_targets_are_tried_at_the_same_time():
    barrier = threading.Barrier(5)
    assert readyhook.check([lambda: barrier.wait(20) >= 0] * 5, timeout=30)


def test_any_outlasts_a_failure():
    report = readyhook.wait(script(readyhook.Failed()), script(False), script(False, False, True), any=True)
    assert [each.state for each in report.targets] == ["failed", "waiting", "ready"]


def test_in_order():
    first, second = script(False, False, True), script(True)
    readyhook.wait(first, second, in_order=True)
    assert second.calls[0] > first.calls[-1]
    assert give_up(script(False), second, in_order=True).targets[1].reason == "not tried"


def test_a_dry_run_does_without_the_files_that_earlier_steps_would_write(tmp_path):
    options = {name: tmp_path / name for name in ["password_file", "ca_file", "cert_file", "key_file"]}
    whole = WaitOptions(timeout=30)
    targets = [f"https://127.0.0.1:{free_port()}"]
    assert api.prepare(targets, options, whole, dry_run=True).run().reason.endswith("connection refused")
    with pytest.raises(readyhook.UsageError, match="cannot read"):
        api.prepare(targets, options, whole)


def test_the_history_is_bounded_and_keeps_both_ends():
    errors = [ValueError(number) for number in range(30)]
    history = readyhook.wait(script(*errors, True), interval=0.001).targets[0].history
    assert (len(history), history[0].reason, history[-2].reason) == (20, "ValueError: 0", "ValueError: 29")


def test_the_text_of_a_report():
    report = give_up(readyhook.target(script(OSError("refused"), False), name="db"), script(True), timeout=2)
    lines = str(report).splitlines()
    assert re.fullmatch(r"db is not ready after \d\.\d s: it returned false", lines[0])
    assert [line.partition(" s  ")[2] for line in lines[1:3]] == ["OSError: refused", "it returned false"]
    assert lines[3:] == ["ready: 1 of 2 targets"]


def test_not_ready_is_an_error_that_can_cross_processes():
    error = readyhook.NotReady(give_up(script(False), timeout=0.1))
    assert isinstance(error, readyhook.Error)
    assert str(pickle.loads(pickle.dumps(error))) == str(error.report)


def test_with_no_thread_to_be_had_the_error_is_ours(monkeypatch):
    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.raises(readyhook.Error, match="cannot start a thread"):
        readyhook.check("file:/")


def test_the_library_leaves_signals_alone_and_works_on_any_thread():
    handlers = []

    def service():
        handlers.extend(map(signal.getsignal, [signal.SIGINT, signal.SIGTERM]))
        return readyhook.wait(script(False, True))

    assert readyhook.wait(service)
    assert handlers[:2] == [signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)]


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        ([], {}, "name at least one target"),
        ([5432], {}, "a target is text"),
        (["htp://api"], {}, "did you mean http"),
        (["db"], {}, "write HOST:PORT"),
        (["db:70000"], {}, "a port from 1 to 65535"),
        (["::1:80"], {}, "unknown kind of target"),
        (["redis://"], {}, "names no host"),
        (["redis://cache/first"], {}, "a database's number"),
        (["amqp://broker/\udcff"], {}, "must be UTF-8"),
        (["grpc://api"], {}, "needs a port"),
        (["dns:a b"], {}, "just a host name"),
        (["file:"], {}, "followed by a path"),
        (["cmd:"], {}, "followed by a command"),
        (["db:1"], {"timeout": "soon"}, "timeout must be a duration"),
        (["db:1"], {"timeout": float("nan")}, "timeout must be a duration"),
        (["db:1"], {"timeout": 0}, "more than 0"),
        (["db:1"], {"timeout": 1, "stable": 2}, "shorter than the timeout"),
        (["db:1"], {"any": True, "in_order": True}, "exclude each other"),
        (["db:1"], {"expect_status": 200}, "expect_status applies to none of the targets"),
        (["db:1"], {"expect_txt": "x"}, "did you mean expect_text"),
        (["db:1"], {"expect_text": "("}, "not a regular expression"),
        (["http://api"], {"headers": {"A": "b\r\nC: d"}}, "one line of text"),
        (["https://api"], {"ca_file": __file__}, "PEM form"),
    ],
)
def test_wrong_usage(targets, options, message):
    with pytest.raises(readyhook.UsageError, match=message):
        readyhook.wait(*targets, **options)
