"""Splitting and running a command, which `cmd:`, `validate`, `restart`, Compose and exec plugins share."""

import os
import signal
import subprocess
import sys

import pytest

import readyhook
from readyhook.running import words
from tests.support.processes import eventually
from tests.support.procfs import alive
from tests.support.programs import BIN
from tests.support.programs import readyhook as run_command

NEEDS_A_SHELL = ["a|b", "a;b", "a&&b", "a||b", "a &", "a&", "a&b", "a>b", "a<b", "a 2>&1", "a\nb", "a?x=1&&b", "a?x&"]


@pytest.mark.parametrize("line", NEEDS_A_SHELL)
def test_what_needs_a_shell_is_refused_everywhere(tmp_path, line):
    with pytest.raises(readyhook.UsageError, match="cmd: runs no shell"):
        readyhook.check(f"cmd:echo {line}")
    with pytest.raises(readyhook.RenderError, match="validate runs no shell"):
        readyhook.render_file(tmp_path / "a", "", validate=f"echo %s {line}")


@pytest.mark.parametrize(
    "line",
    ["a 'b|c' \"d;e\" \\&", "a \\\n  b", "a b\\\nc", "a 'b\\\nc'", 'a "b\\"c" \'\'', "a 'b\nc'\n", "a 'it'\\''s'"],
)
def test_words_are_those_of_a_shell(line):
    printed = subprocess.check_output(["sh", "-c", f"printf '%s\\0' {line}"], text=True)
    assert words.split(line, "it") == printed.split("\0")[:-1]


def test_a_url_a_form_and_a_folded_line_need_no_quotes():
    assert words.split("curl -d a=1&b=2\n  http://a/?b&c\n-s", "it") == ["curl", "-d", "a=1&b=2", "http://a/?b&c", "-s"]


def ignoring_children():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


@pytest.mark.parametrize(("program", "succeeds"), [("true", True), ("false", False)])
def test_the_command_reads_an_exit_status_though_its_parent_ignores_sigchld(tmp_path, program, succeeds):
    def run(*arguments):
        return run_command(*arguments, cwd=tmp_path, preexec_fn=ignoring_children).returncode == 0

    readyhook.render_file(tmp_path / "a", "", restarts="app")
    assert run("wait", f"cmd:{program}", "--once") == succeeds
    assert (
        run("render", "env", "b", "--set", "A=1", "--validate", f"{program} %s")
        == (tmp_path / "b").exists()
        == succeeds
    )
    assert run("restart", "app", "--", program) == succeeds != readyhook.restart_due("app")


def test_in_the_library_a_status_that_cannot_be_read_is_no_success(tmp_path):
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        reports = [readyhook.check("cmd:false", gone=gone, timeout=30) for gone in (False, True)]
        with pytest.raises(readyhook.RenderError, match="ignores SIGCHLD"):
            readyhook.render_file(tmp_path / "a", "", validate="false %s")
    finally:
        signal.signal(signal.SIGCHLD, before)
    assert all(not report and "cannot tell whether false succeeded" in report.reason for report in reports)
    assert not list(tmp_path.iterdir())


# On a busy machine the command can be well under way before its parent runs again.
HELD_UP_AFTER_THE_START = """
import subprocess, sys, time
from readyhook.cli.main import main

class Popen(subprocess.Popen):
    def __init__(self, command, **settings):
        super().__init__(command, **settings)
        if command[0] == "sh":
            time.sleep(600)

subprocess.Popen = Popen
sys.exit(main())
"""


@pytest.mark.parametrize("held_up", [False, True])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGHUP, signal.SIGINT])
def test_a_restart_keeps_its_turn_when_we_are_killed(tmp_path, number, held_up):
    readyhook.render_file(tmp_path / "a", "", restarts="app")
    log, go = tmp_path / "log", tmp_path / "go"

    def restart(script, held_up=False):
        def as_from_a_terminal():
            signal.signal(number if number != signal.SIGKILL else signal.SIGINT, signal.SIG_DFL)

        program = [sys.executable, "-c", HELD_UP_AFTER_THE_START] if held_up else [BIN / "readyhook"]
        command = [*program, "restart", "app", "--", "sh", "-c", script]
        return subprocess.Popen(command, cwd=tmp_path, preexec_fn=as_from_a_terminal)

    first = restart("echo begin >log; until test -e go; do sleep 0.05; done; echo end >>log", held_up)
    eventually(log.exists)
    first.send_signal(number)
    second = restart("echo second >>log")
    try:
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(1.5)
    finally:
        go.touch()
    assert (second.wait(60), first.wait(60) != 0) == (0, True)
    assert log.read_text().split() == ["begin", "end", "second"]


def test_a_daemon_that_a_restart_starts_lives_on_and_holds_no_lock(tmp_path):
    for turn in "12":
        readyhook.render_file(tmp_path / "a", turn, restarts="app")
        script = "sleep 600 >/dev/null 2>&1 & echo $!"
        daemon = int(run_command("restart", "app", "--", "sh", "-c", script, timeout=60).stdout)
        assert alive(daemon)
        if turn == "1":
            first = daemon
    for pid in first, daemon:
        os.kill(pid, signal.SIGKILL)


def test_a_validator_does_not_outlive_a_render_that_is_killed(tmp_path):
    pids = tmp_path / "pids"
    validate = ["sh", "-c", f"sleep 600 & echo $$ $! >{pids}.new; mv {pids}.new {pids}; wait", "%s"]
    code = f"import readyhook; readyhook.render_file({str(tmp_path / 'a')!r}, 'x', validate={validate!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as render:
        eventually(pids.exists)
        render.kill()
    assert readyhook.render_file(tmp_path / "a", "y").outcome == "created"
    eventually(lambda: not any(map(alive, pids.read_text().split())), timeout=10)
