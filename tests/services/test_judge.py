"""The judge's rules, on a clock that the test sets."""

import pytest

from readyhook.attempts.clock import Clock
from readyhook.attempts.recent_restart import RecentRestart
from readyhook.net.server_clock import ServerClock
from readyhook.services import pod
from readyhook.services.judge import Judge
from readyhook.services.state import Crash, Phase, Signal, State


class SetClock(Clock):
    time = 100.0

    def now(self):
        return self.time


def running(age, **fields):
    return State(Phase.RUNNING, "it runs", identity="app", **{"started": 100 - age, "seen": 100, **fields})


@pytest.mark.parametrize(
    ("signal", "follows_crash", "settle", "needed"),
    [
        (Signal.NONE, False, None, 3),
        (Signal.NONE, False, 0, 0),
        (Signal.GIVEN, False, None, 0),
        (Signal.PASSING, False, None, 0),
        (Signal.NONE, True, None, 10),
        (Signal.NONE, True, 0, 10),
        (Signal.GIVEN, True, None, 10),
        (Signal.PASSING, True, None, 3),
    ],
)
def test_how_long_a_run_must_have_lasted(signal, follows_crash, settle, needed):
    def verdict(age):
        return Judge(SetClock(), settle=settle).verdict(running(age, signal=signal, follows_crash=follows_crash))

    assert verdict(needed).state == "ready"
    assert not needed or (verdict(needed - 0.5).state, verdict(needed - 0.5).ready_in) == ("waiting", 0.5)


def test_a_slow_reading_does_not_make_a_run_older():
    assert Judge(SetClock()).verdict(running(9, seen=92)).state == "waiting"


def test_a_start_in_the_future_counts_from_our_first_sight_of_that_run():
    judge = Judge(clock := SetClock())
    assert judge.verdict(running(-3600, run=1)).ready_in == 3
    clock.time = 103
    assert [judge.verdict(running(-3600, run=run, seen=103)).state for run in (1, 2)] == ["ready", "waiting"]


def test_a_run_from_before_a_restart_must_outlive_the_action():
    judge = Judge(SetClock(), restart=RecentRestart(began=98, acted=99, settle=3, marks={}))
    assert judge.verdict(running(50, signal=Signal.PASSING)).ready_in == 2
    assert judge.verdict(running(50, seen=102)).state == "ready"
    assert judge.verdict(running(1, signal=Signal.PASSING, run="new")).state == "ready"


def test_only_the_crashes_of_the_wait_count_and_old_news_does_not():
    judge, crash = Judge(SetClock(), max_restarts=1), lambda: Crash("it exited with code 2", ("log: oops",))
    looks = [(5, 100), (4, 99), (6, 101), (0, 102), (1, 103), (2, 104)]
    outcomes = [judge.verdict(running(50, crashes=count, seen=seen, last_crash=crash)) for count, seen in looks]
    assert [each.state for each in outcomes] == ["ready"] * 5 + ["failed"]
    assert outcomes[-1].reason == "it has crashed 2 times during the wait, and max_restarts is 1: it exited with code 2"


def test_what_we_started_has_failed_if_it_is_stopped():
    judge, stopped = Judge(SetClock()), State(Phase.STOPPED, "it is stopped", identity="app")
    assert judge.verdict(stopped).state == "waiting"
    judge.note_start("app")
    assert judge.verdict(stopped).state == "failed"


class ClusterClock(ServerClock):
    """It is 12:01:00 there when it is 100 here."""

    def on_our_clock(self, moment):
        return moment - 1893499260 + 100


@pytest.mark.parametrize(
    ("started", "reported", "left"),
    [
        ("12:00:56", "12:00:56", 1),
        ("12:00:55", "12:00:55", 0),
        ("11:00:00", "12:00:59", 4),
        ("13:00:00", "12:00:59", 5),
    ],
    ids=["young", "settled", "the node is behind", "the node is ahead"],
)
def test_a_pod_allows_for_late_reports_and_its_nodes_clock(started, reported, left):
    status = {"name": "main", "ready": True, "state": {"running": {"startedAt": f"2030-01-01T{started}Z"}}}
    [(_, state)] = pod.read({"status": {"containerStatuses": [status]}}, f"2030-01-01T{reported}Z", ClusterClock(), 100)
    assert Judge(SetClock()).verdict(state).ready_in == left


@pytest.mark.parametrize("ahead", [-3600, 0, 3600])
def test_a_servers_clock_is_never_taken_for_later_than_it_is(ahead):
    import email.utils
    import time

    clock, asked = ServerClock(), time.time()
    clock.note(email.utils.formatdate(time.time() + ahead), asked)
    clock.note("nonsense", asked)
    assert asked + ahead - 1 <= clock.now() <= time.time() + ahead
