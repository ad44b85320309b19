"""In a restart's `ready`, `expect_text` on a file sees only what is new."""

import os
import shutil

import pytest

import readyhook

OLD = "starting\nready\n"


def append(path, text="ready\n"):
    with open(path, "a") as file:
        file.write(text)


def rotate(log, before="", after=""):
    append(log, before)
    log.rename(f"{log}.1")
    log.write_text(after)


def copy_and_truncate(log, before="", after=""):
    append(log, before)
    shutil.copy(log, f"{log}.1")
    log.write_text(after)


@pytest.mark.parametrize(
    ("action", "is_new"),
    [
        (lambda log: None, False),
        (lambda log: log.touch(), False),
        (lambda log: append(log, "starting\n"), False),
        (lambda log: rotate(log, after="starting\n"), False),
        (lambda log: copy_and_truncate(log, "stopping\n"), False),
        (append, True),
        (lambda log: bool(log.write_text(OLD)), True),
        (lambda log: bool(log.write_text("ready\n")), True),
        (lambda log: rotate(log, after="a longer first line\nready\n"), True),
        (lambda log: rotate(log, before="ready\n"), True),
        (lambda log: copy_and_truncate(log, before="ready\n"), True),
    ],
)
def test_only_what_was_written_after_it_began(tmp_path, action, is_new):
    log = tmp_path / "app.log"
    for path in log, tmp_path / "app.log.2":
        path.write_text(OLD)
        os.utime(path, (1, 2))
    readyhook.render_file(tmp_path / "conf", "a", restarts="app")
    ready = readyhook.target(f"file:{log}", expect_text="^ready$")
    if is_new:
        assert readyhook.restart("app", lambda: action(log), ready=ready, timeout=30)
    else:
        with pytest.raises(readyhook.NotReady, match="since the restart does not match"):
            readyhook.restart("app", lambda: action(log), ready=ready, timeout=0.4)
    assert readyhook.restart_due("app") != is_new


def test_a_log_that_the_restart_makes(tmp_path):
    readyhook.render_file(tmp_path / "conf", "a", restarts="app")
    ready = readyhook.target(f"file:{tmp_path}/log", expect_text="ready")
    assert readyhook.restart("app", lambda: append(tmp_path / "log"), ready=ready, timeout=30)
