"""What counts as dead time, and how it adds up, on a simulated clock."""

import json
import stat
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from readyhook.composing.change import ComposeChange, Step
from readyhook.observing.events import Event
from readyhook.observing.given_targets import GivenResult
from readyhook.observing.observation import Observation

from .simulation import Play, accounting, fleet, recording, saving, waited

WAIT = "readyhook.deploy.wait"


def seconds(play, kind="pauses"):
    return [entry["seconds"] for entry in play.data[kind]]


@pytest.mark.parametrize(
    ("action", "args", "length"),
    [
        ("pause", {"seconds": 45}, 45),
        ("ansible.builtin.pause", {"minutes": "2", "prompt": "Hold on"}, 120),
        ("pause", {"minutes": 0.5}, 1),
        ("pause", {"prompt": "Go on?"}, 0),
        ("pause", {}, 0),
        ("wait_for", {"timeout": "30"}, 30),
        ("wait_for", {}, 300),
        ("wait_for", {"host": "db", "timeout": 30, "delay": 5}, 35),
        ("ansible.legacy.wait_for", {"port": 80, "timeout": 30, "delay": 5}, 5),
        ("wait_for", {"port": "80", "timeout": 30}, 0),
        ("wait_for", {"path": "/run/x", "timeout": 30}, 0),
        ("wait_for", {"state": "drained", "timeout": 30}, 0),
        ("wait_for_connection", {"delay": 20}, 20),
        ("command", {"_raw_params": "sleep 7"}, 7),
        ("shell", {"cmd": "/bin/sleep 1m 2.5s\n"}, 62.5),
        ("raw", {"_raw_params": "sleep '3'"}, 3),
        ("command", {"argv": ["sleep", 0.5]}, 0.5),
        ("shell", {"_raw_params": "sleep 7 && make"}, 0),
        ("shell", {"_raw_params": "sleep 7 &"}, 0),
        ("shell", {"_raw_params": "sleep 7\nmake"}, 0),
        ("shell", {"_raw_params": "sleep $LENGTH"}, 0),
        ("shell", {"_raw_params": "sleep 'open"}, 0),
        ("command", {"_raw_params": "echo sleep 7"}, 0),
        ("command", {}, 0),
        ("acme.tools.pause", {"seconds": 45}, 0),
        ("wait_for", {"port": 80, "delay": "nan"}, 0),
    ],
)
def test_what_is_a_fixed_pause(action, args, length):
    assert seconds(Play().run("it", action, args, 10, 410)) == ([length] if length else [])


@pytest.mark.parametrize(
    ("took", "more", "expected"),
    [
        (1, {"status": "skipped"}, []),
        (40, {"status": "unreachable"}, []),
        (1, {"status": "failed"}, []),
        (31, {"status": "failed"}, [30]),
        (11, {"status": "failed", "timeout": 10}, [10]),
        (1, {"result": {"delta": None}}, []),
        (1, {"async_val": 60, "poll": 0}, []),
        (33, {"async_val": 60, "poll": 3}, [30]),
    ],
)
def test_a_pause_counts_only_as_far_as_it_was_taken(took, more, expected):
    assert seconds(Play().run("it", "command", {"cmd": "sleep 30"}, 5, 5 + took, **more)) == expected


def test_hosts_that_wait_together_count_once_and_batches_add_up():
    play = Play()
    for number in range(40):
        start = 100 * (number // 20)
        play.run("it", "wait_for", {"timeout": 30}, start, start + 31 + number, host=f"web{number}")
    assert (seconds(play), len(play.data["pauses"][0]["hosts"])) == ([60], 40)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 40), st.integers(1, 15)), max_size=12))
def test_dead_time_is_the_seconds_in_which_any_host_slept(sleeps):
    play = Play()
    for number, (polls, start, length) in enumerate(sleeps):
        if polls:
            play.run("poll", "uri", {}, start, start + length + 1, host=str(number), retries=[start], delay=length)
        else:
            play.run("nap", "wait_for", {"timeout": length}, start, start + length + 1, host=str(number))

    def slept(*kinds):
        return len({at for polls, start, length in sleeps if polls in kinds for at in range(start, start + length)})

    expected = {"dead": slept(True, False), "pauses": slept(False), "retries": slept(True), "waits": 0}
    assert play.data["totals"] == expected


def test_the_attempts_of_a_loop_are_not_its_delays():
    play = Play().run("poll", "uri", {}, 0, 38, retries=[2, 14, 26], delay="10")
    assert seconds(play, "retries") == [30]
    assert accounting.spans(play.account.entries["retries"]) == [(2, 12), (14, 24), (26, 36)]
    assert play.data["retries"][0]["reasons"] == ["3 retries with a delay of 10 s"]


def test_each_item_and_attempt_counts_and_so_does_the_pause_between_items():
    between = SimpleNamespace(pause=2)
    play = Play().run("it", "shell", {"cmd": "sleep 3"}, 0, 20, items=[4, 19], retries=[10], loop_control=between)
    assert play.data["totals"] == {"dead": 16, "pauses": 11, "retries": 5, "waits": 0}


def test_an_item_that_is_reported_late_takes_nothing_from_the_next():
    assert seconds(Play().run("it", "pause", {"seconds": 3}, 0, 7, items=[5, 6.5])) == [6]


def test_a_wait_is_not_dead_time_and_its_failure_tells_most():
    slow = waited("db:5432", (0, "connection refused"), (1, "starting up"), (9, "ready"))
    broken = waited("db:5432", (0, "connection refused"), (3, "no route to host"), ready=False)
    play = Play().run("it", WAIT, {}, 0, 10, result=slow)
    assert "db:5432 was ready after 9.0 s, held up by: starting up" in play.table
    play.run("it", "wait", {}, 0, 10, host="web2", status="failed", result=broken, collections=["readyhook.deploy"])
    assert play.table.splitlines() == [
        "TIMELINE: 10.0 s, with no dead time",
        "",
        "Waits: 9.0 s",
        "     9.0 s  it  /srv/site.yml:1  (2 hosts)",
        "            web2: db:5432 was not ready after 3.0 s: no route to host",
    ]


def test_a_wait_that_never_began_is_left_out():
    assert Play().run("it", WAIT, {}, 0, 1, status="failed", result={"msg": "unknown option"}).data["waits"] == []


def test_compose_names_its_slowest_service_first():
    change = ComposeChange("compose.yaml")
    for name, outcome, elapsed in ("web", "created", 1), ("cache", "unchanged", 0), ("db", "recreated", 7):
        change.steps.append(Step(name, outcome, "a reason"))
        change.steps[-1].elapsed = elapsed
    (entry,) = Play().run("up", "readyhook.deploy.compose", {}, 0, 9, result=change.to_dict()).data["waits"]
    assert entry["seconds"] == 9
    assert entry["reasons"] == ["db was recreated in 7.0 s: a reason", "web was created in 1.0 s: a reason"]


def observed(*events, elapsed=45, **more):
    observation = Observation(elapsed, [Event(*each) for each in events], **more)
    return {"msg": str(observation), **observation.to_dict()}


def test_observe_is_dead_time_and_the_host_that_came_to_rest_last_speaks():
    given = [GivenResult("db:5432", "ready", "open", 0, ready_from_start=True)]
    results = [
        observed((2, "systemd:api", "is active"), suggested=["systemd:api"]),
        observed((1, "systemd:api", "is active"), (6.2, ":80", "opened"), suggested=[":80"], targets=given),
        observed(elapsed=0, unseen=["this host: every fork was taken"]),
    ]
    play = Play()
    for number, result in enumerate(results):
        play.run("it", "readyhook.deploy.observe", {}, 0, 50, host=f"web{number}", result=result)
    assert [line.strip() for line in play.table.splitlines()[3:]] == [
        "45.0 s  it  /srv/site.yml:1  (3 hosts)",
        "web1: nothing changed after 6.2 s, when :80 opened",
        "web1: db:5432 was ready from the start, which proves nothing",
        "web1: wait instead for: :80",
        "not observed on 1 host, for want of forks",
    ]
    (entry,) = play.data["pauses"]
    assert (entry["quiet_after"], entry["suggested"]) == (6.2, ["systemd:api", ":80"])
    assert entry["reasons"] == results[1]["msg"].splitlines()


def test_where_observe_saw_no_change_the_table_has_its_notes():
    result = observed(notes=["api was already listening on 80"])
    table = Play().run("it", "readyhook.deploy.observe", {}, 0, 50, result=result).table
    assert [line.strip() for line in table.splitlines()[4:]] == ["nothing changed", "api was already listening on 80"]


def test_observe_in_check_mode_is_left_out():
    assert Play().run("it", "readyhook.deploy.observe", {}, 0, 1, result=observed(elapsed=0)).data["pauses"] == []


@pytest.mark.parametrize(
    ("args", "result", "reasons"),
    [
        ({"unit": "api"}, {"changed": True, "msg": "api: restarted"}, ["api: restarted"]),
        ({"ready": "db:1"}, {"report": waited("db:1", (4, "no"), ready=False)}, ["db:1 was not ready after 4.0 s"]),
        ({"unit": "api"}, {"changed": False, "msg": "api: no restart is due"}, []),
        ({"command": "start"}, {"changed": True, "msg": "api: restarted"}, []),
    ],
)
def test_a_restart_is_a_wait_if_it_sees_its_service_up(args, result, reasons):
    waits = Play().run("it", "readyhook.deploy.restart", args, 0, 5, result=result).data["waits"]
    assert [entry["reasons"][0] for entry in waits] == reasons


def test_a_task_that_never_ended_ends_with_its_play():
    play = Play()
    play.recorder.start("web1", "key", recording.Task("it", "site.yml", 1, no_log=True))
    play.now = 5
    play.recorder.play("next")
    play.now = 9
    assert [(run.task.name, run.end, run.status) for run in play.recorder.record().runs] == [
        ("(no_log)", 5, "unfinished")
    ]


def test_the_table_stays_short_and_the_json_is_whole():
    play = fleet(3, 800)
    assert [len(play.data[kind]) for kind in recording.KINDS] == [8, 8, 8]
    assert "    90.0 s  3 more tasks" in play.table.splitlines()
    assert len(play.table.splitlines()) == 35


def test_names_and_reasons_cannot_drive_a_terminal_or_show_a_password():
    text = "a\x1b[2J\x9b\u202e\r\nb postgres://app:hunter2xyz@db \ud800"
    play = Play()
    for host in text, "web2":
        play.run(text, WAIT, {}, 0, 9, host=host, result=waited(text, (0, text), (8, text)))
    assert all(line.isprintable() for line in play.table.split("\n"))
    assert len(play.table.split("\n")) == 5
    assert "postgres://app:***@db" in play.table
    assert "hunter2xyz" not in play.table + json.dumps(play.data)


@pytest.mark.parametrize("name", ["new/run.json", "RUN.HTML", "old.json"])
def test_the_file_is_for_its_owner_alone(name, tmp_path):
    (tmp_path / "old.json").write_text("{}")
    (tmp_path / "old.json").chmod(0o644)
    saved = Play().save(tmp_path / name)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert saved.read_text().startswith("<!doctype html>" if "HTML" in name else '{\n  "elapsed"')


def test_another_kind_of_file_is_refused(tmp_path):
    with pytest.raises(saving.UsageError, match=r"must end in \.html or \.json"):
        Play().save(tmp_path / "site.yml")
    assert list(tmp_path.iterdir()) == []
