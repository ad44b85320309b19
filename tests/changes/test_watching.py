"""`watch`, `validate` and `rollback`, for a service that an action restarts."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import threading
from pathlib import Path

import pytest

import readyhook
from readyhook.changes import snapshots
from readyhook.files.local_system import LocalSystem
from tests.rendering import children
from tests.support import programs


class App:
    """It loads its folder when it is restarted, and fails on the word `bad`."""

    def __init__(self, top):
        self.folder, self._loaded = top / "app", top / "loaded"
        (self.folder / "conf.d").mkdir(parents=True)
        (self.folder / "app.conf").write_text("one")
        (self.folder / "conf.d/a.conf").write_text("a")
        self.starts = 0

    def start(self):
        self.starts += 1
        self._loaded.write_text("" if "bad" in self.files() else self.files())
        return "bad" not in self.files()

    def files(self):
        return " ".join(
            path.read_text()
            for path in sorted([*self.folder.glob("*.conf"), *self.folder.glob("conf.d/*.conf")])
            if path.is_file()
        )

    @property
    def loaded(self):
        return self._loaded.read_text()

    def restart(self, **options):
        return readyhook.restart("app", self.start, **{"watch": self.folder, **options})

    def failure(self, **options):
        with pytest.raises(readyhook.NotReady) as raised:
            self.restart(**{"rollback": True, **options})
        return raised.value


@pytest.fixture
def app(tmp_path):
    app = App(tmp_path)
    assert app.restart(rollback=True)
    return app


def tree(folder):
    def described(path):
        found = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return stat.filemode(found.st_mode), found.st_uid, found.st_gid, content

    return {str(path.relative_to(folder)): described(path) for path in folder.rglob("*")}


def rejected(state_dir):
    return sorted(path.read_text() for path in (state_dir / "rejected").rglob("*") if path.is_file())


def keep_size_and_time(folder):
    before = (folder / "app.conf").stat()
    (folder / "app.conf").write_text("two")
    os.utime(folder / "app.conf", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "is_due"),
    [
        (keep_size_and_time, True),
        (lambda folder: (folder / "conf.d/new.conf").touch(), True),
        (lambda folder: (folder / "conf.d/a.conf").unlink(), True),
        (lambda folder: (folder / "conf.d/a.conf").rename(folder / "conf.d/b.conf"), True),
        (lambda folder: (folder / "link").symlink_to("nowhere"), True),
        (lambda folder: (folder / "app.conf").write_text("one"), False),
        (lambda folder: (folder / "app.conf").chmod(0o600), False),
        (lambda folder: os.mkfifo(folder / "pipe"), False),
        (lambda folder: (folder / "empty").mkdir(), False),
    ],
)
def test_a_change_by_any_tool_is_due_once(app, change, is_due):
    change(app.folder)
    assert [app.restart(), app.restart()] == [is_due, False]
    assert app.loaded == app.files()


def test_the_file_behind_a_link_counts(app, tmp_path):
    (tmp_path / "cert").write_text("one")
    (app.folder / "cert").symlink_to(tmp_path / "cert")
    assert app.restart()
    (tmp_path / "cert").write_text("two")
    assert [app.restart(), app.restart()] == [True, False]


def test_files_that_are_put_back_by_hand_after_a_failure_are_still_due(app):
    (app.folder / "app.conf").write_text("bad")
    assert not app.failure(rollback=False).rolled_back
    (app.folder / "app.conf").write_text("one")
    assert (app.restart(), app.loaded) == (True, "one a")


def test_a_restart_that_watched_nothing_is_not_taken_to_have_had_the_kept_files(app):
    (app.folder / "app.conf").write_text("two")
    assert app.restart(watch=None, force=True)
    (app.folder / "app.conf").write_text("one")
    assert (app.restart(), app.loaded, app.restart()) == (True, "one a", False)


def test_a_file_that_changes_during_the_restart_keeps_it_due(app, caplog):
    assert readyhook.restart("app", lambda: (app.folder / "pid").touch(), watch=app.folder, force=True)
    assert (readyhook.restart_due("app"), "pid changed during the restart" in caplog.text) == (True, True)


@pytest.mark.parametrize("rollback", [False, True])
def test_what_validate_rejects_never_reaches_the_service_and_is_quoted_without_its_secrets(app, rollback):
    (app.folder / "app.conf").write_text("# the password: a bad line\nbad line\npassword = hunter22  # a bad one\n")
    error = app.failure(validate=["sh", "-c", f"! grep -A1 ^bad {app.folder}/app.conf"], rollback=rollback)
    assert str(error).startswith("sh rejected the files with exit code 1\n  bad line\n  password = ***")
    assert (app.starts, error.rolled_back, readyhook.restart_due("app")) == (1, rollback, not rollback)
    assert ("bad" in app.files()) != rollback


def test_a_validator_that_cannot_run_says_nothing_of_the_files(app):
    (app.folder / "app.conf").write_text("two")
    assert not app.failure(validate="no-such-program").rolled_back
    assert (app.starts, app.files()) == (1, "two a")


def test_a_rollback_puts_back_content_modes_owners_and_links_and_keeps_what_was_rejected(app, state_dir):
    folder = app.folder
    (folder / "enabled").symlink_to("conf.d/a.conf")
    (folder / "keys").mkdir(0o750)
    (folder / "keys/key").write_text("secret")
    (folder / "keys/key").chmod(0o640)
    (folder / "becomes-a-folder").touch()
    if os.geteuid() == 0:
        os.chown(folder / "keys/key", 1234, 5678)
    app.restart(rollback=True)
    before = tree(folder)
    (folder / "app.conf").write_text("bad")
    (folder / "app.conf").chmod(0o666)
    for name in "enabled", "becomes-a-folder", "conf.d/a.conf":
        (folder / name).unlink()
    (folder / "enabled").symlink_to("elsewhere")
    (folder / "conf.d/a.conf").symlink_to("/etc/hostname")
    (folder / "becomes-a-folder/deep").mkdir(parents=True)
    (folder / "becomes-a-folder/deep/new").write_text("new")
    shutil.rmtree(folder / "keys")
    error = app.failure()
    assert (error.rolled_back, tree(folder), app.loaded) == (True, before, "one a")
    assert str(error).startswith("its action returned False; rolled back: app runs on the files that last worked")
    assert Path(str(error).rpartition(" is in ")[2], *folder.parts[1:], "app.conf").read_text() == "bad"
    assert rejected(state_dir) == ["a link to /etc/hostname\n", "a link to elsewhere\n", "bad", "new"]
    assert {path.stat().st_mode & 0o077 for path in state_dir.rglob("*")} == {0}
    assert not app.restart(rollback=True)


def test_a_mode_that_a_call_has_seen_is_not_undone_by_a_later_rollback(app):
    (app.folder / "conf.d/a.conf").chmod(0o600)
    assert not app.restart(rollback=True)
    (app.folder / "app.conf").write_text("bad")
    assert (app.failure().rolled_back, (app.folder / "conf.d/a.conf").stat().st_mode & 0o777) == (True, 0o600)


def test_it_is_no_rollback_if_the_old_files_are_rejected_too(app):
    (app.folder / "app.conf").write_text("two")
    error = app.failure(validate="false")
    assert (error.rolled_back, "those fail too: false rejected" in str(error), app.starts) == (False, True, 1)


def test_an_acl_comes_back_with_a_file_that_was_removed(app):
    path = app.folder / "conf.d/a.conf"
    if subprocess.run([programs.need("setfacl"), "-m", "u:1234:r,g::-", path]).returncode:
        pytest.skip("this file system has no ACLs")
    app.restart(rollback=True, force=True)
    acl = os.getxattr(path, "system.posix_acl_access")
    path.unlink()
    (app.folder / "app.conf").write_text("bad")
    assert (error := app.failure()).rolled_back, str(error)
    assert os.getxattr(path, "system.posix_acl_access") == acl


def test_a_link_to_a_release_goes_back_and_the_new_release_stays_whole(app, tmp_path):
    first, second = app.folder.rename(tmp_path / "first"), shutil.copytree(tmp_path / "first", tmp_path / "second")
    app.folder.symlink_to(first)
    app.restart(rollback=True)
    (second / "app.conf").write_text("bad")
    (first / "conf.d/a.conf").write_text("edited")
    new = tree(second)
    app.folder.unlink()
    app.folder.symlink_to(second)
    assert (error := app.failure()).rolled_back, str(error)
    assert (app.folder.resolve(), app.loaded, tree(second)) == (first, "one a", new)


def test_rendered_files_go_back_to_before_the_first_of_several_failed_tries(app):
    before = tree(app.folder)
    for text in "bad", "bad again":
        readyhook.render_file(app.folder / "app.conf", text, restarts="app", mode="0600")
        readyhook.render_file(app.folder / "new.conf", text, restarts="app")
        readyhook.remove(app.folder / "conf.d/a.conf", restarts="app")
        error = app.failure(watch=None, rollback=text == "bad again")
    assert (error.rolled_back, tree(app.folder), readyhook.restart_due("app")) == (True, before, False)


def test_copies_go_when_no_way_back_needs_them(tmp_path, state_dir):
    for text in "one", "two", "three":
        readyhook.render_file(tmp_path / "conf", text, restarts="app")
        readyhook.restart("app", int, watch=tmp_path / "conf")
    assert [path.name for path in state_dir.glob("kept/app/*")] == ["good.json"]


def test_only_the_last_five_rejections_are_kept(app, state_dir):
    for number in range(7):
        (app.folder / "app.conf").write_text(f"bad {number}")
        app.failure()
    assert rejected(state_dir) == [f"bad {number}" for number in range(2, 7)]


def test_a_new_file_that_was_taken_away_is_kept_for_good_and_only_once(app, state_dir):
    for name in ["mine.conf", *["again.conf"] * 6]:
        (app.folder / name).write_text(f"bad {name}")
        assert app.failure().rolled_back
    kept = [path for path in (state_dir / "taken-away").rglob("*") if path.is_file()]
    assert sorted(path.read_text() for path in kept) == ["bad again.conf", "bad mine.conf"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o600}


def test_a_first_deployment_has_nothing_to_go_back_to(tmp_path):
    app = App(tmp_path)
    readyhook.render_file(app.folder / "new.conf", "bad", restarts="app")
    error = app.failure()
    assert "it could not be rolled back: no files are known with which it has worked" in str(error)
    assert (error.rolled_back, app.files(), readyhook.restart_due("app")) == (False, "one a bad", True)


def test_it_says_so_if_the_old_files_were_not_kept_or_do_not_work_either(app):
    (app.folder / "app.conf").write_text("two")
    app.restart()
    (app.folder / "app.conf").write_text("bad")
    assert (f"no copy was kept of {app.folder}/app.conf" in str(app.failure()), app.files()) == (True, "bad a")
    (app.folder / "app.conf").write_text("three")
    app.restart(rollback=True)
    (app.folder / "app.conf").write_text("four")
    with pytest.raises(readyhook.NotReady, match=r"ZeroDivisionError.*those fail too(?s:.*)stays due") as raised:
        readyhook.restart("app", lambda: 1 / 0, watch=app.folder, rollback=True)
    assert (raised.value.rolled_back, app.files(), app.restart()) == (False, "three a", True)


@pytest.mark.parametrize("moment", range(9))
def test_after_a_kill_at_any_write_the_next_call_finishes_the_job(app, state_dir, moment):
    before = tree(app.folder)
    for name in "app.conf", "conf.d/a.conf", "conf.d/new.conf":
        (app.folder / name).write_text(f"bad {name}")

    def killed():
        rename, left = os.rename, iter(range(moment))

        def fatal(*paths, **folders):
            rename(*paths, **folders)
            if next(left, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)

        os.rename = fatal
        app.restart(rollback=True)

    assert children.run(killed) == "killed"
    error = app.failure()
    assert (error.rolled_back, "its action returned False" in str(error)) == (True, True)
    assert (tree(app.folder), app.loaded, app.restart()) == (before, "one a", False)
    assert rejected(state_dir) == ["bad app.conf", "bad conf.d/a.conf", "bad conf.d/new.conf"]


def test_a_change_that_is_mended_after_such_a_kill_is_tried_and_not_thrown_away(app, monkeypatch):
    (app.folder / "app.conf").write_text("bad")

    def killed():
        monkeypatch.setattr(LocalSystem, "put", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        app.restart(rollback=True)

    assert children.run(killed) == "killed"
    (app.folder / "app.conf").write_text("mended")
    assert (app.restart(rollback=True), app.loaded) == (True, "mended a")


def test_a_render_that_mends_it_meanwhile_is_not_rolled_back(app):
    readyhook.render_file(app.folder / "app.conf", "bad", restarts="app")

    def start():
        is_up = app.start()
        readyhook.render_file(app.folder / "app.conf", "mended", restarts="app")
        return is_up

    assert (readyhook.restart("app", start, rollback=True), app.loaded) == (True, "mended a")


def test_a_call_that_waits_for_its_turn_says_so_and_keeps_its_timeout(app, caplog):
    inside, done = threading.Event(), threading.Event()
    holder = threading.Thread(target=lambda: readyhook.restart("app", lambda: inside.set() or done.wait(), force=True))
    holder.start()
    inside.wait()
    error = app.failure(timeout=1.5)
    done.set()
    holder.join()
    assert (error.report.timed_out, caplog.messages) == (True, ["waiting for another restart of app to end"])


def test_start_runs_an_action_whose_target_is_not_there(tmp_path):
    given = {"action": (tmp_path / "up").touch, "ready": f"file:{tmp_path}/up", "start": True}
    assert [readyhook.restart("app", **given) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda folder: os.truncate(folder / "app.conf", snapshots.MAX_BYTES + 1), "at most 64 MiB"),
        (lambda folder: [(folder / str(n)).mkdir() for n in range(snapshots.MAX_ENTRIES)], "at most 10,000 files"),
        (lambda folder: (folder / "PG_VERSION").touch(), "is part of a database"),
        (lambda folder: sqlite3.connect(folder / "app.db").execute("CREATE TABLE a (b)"), "is part of a database"),
    ],
)
def test_what_is_no_settings_is_refused_before_anything_is_touched(app, prepare, message):
    prepare(app.folder)
    with pytest.raises(readyhook.UsageError, match=message):
        app.restart(rollback=True)
    assert (app.starts, readyhook.restart_due("app")) == (1, False)


@pytest.mark.parametrize(
    "options", [{"watch": "/"}, {"watch": "/etc/*.conf"}, {"watch": "/no/such"}, {"validate": "t %s"}]
)
def test_a_slip_is_refused(options):
    with pytest.raises(readyhook.UsageError):
        readyhook.restart("app", pytest.fail, force=True, **options)


def test_a_state_directory_among_the_watched_files_is_left_out(app):
    state = app.folder / "state"
    assert [app.restart(state_dir=state, rollback=True) for _ in range(2)] == [True, False]
    (app.folder / "app.conf").write_text("bad")
    assert (app.failure(state_dir=state).rolled_back, rejected(state)) == (True, ["bad"])


def test_root_leaves_a_users_state_theirs_and_takes_no_orders_from_it(app, tmp_path):
    programs.need_root()
    state = tmp_path / "theirs"
    state.mkdir()
    os.chown(state, 1234, 1234)
    readyhook.render_file(app.folder / "app.conf", "two", restarts="app", state_dir=state)
    with pytest.raises(readyhook.UsageError, match="another user's"):
        app.restart(state_dir=state, rollback=True)
    assert app.restart(state_dir=state, watch=None)
    assert {path.stat().st_uid for path in state.rglob("*")} == {1234}


def test_the_command_line(app):
    def run(*flags):
        check = f"! grep -rq bad {app.folder}"
        return programs.readyhook("restart", "app", "--watch", app.folder, *flags, "--", "sh", "-c", check)

    (app.folder / "app.conf").write_text("bad")
    foreseen = run("--dry-run")
    assert (foreseen.returncode, foreseen.stdout) == (3, f"app: a restart is due\n  {app.folder}/app.conf\n")
    assert not readyhook.restart_due("app")
    failed = run("--rollback")
    assert (failed.returncode, "rolled back" in failed.stderr, run("--dry-run").returncode) == (1, True, 0)


def test_a_command_under_timeout_runs_to_its_end_when_we_are_killed(tmp_path):
    script = "kill -TERM $(cat pid); sleep 0.5; touch ended"
    command = f"echo $$ >pid; exec {programs.BIN}/readyhook restart app --force -- timeout 60 sh -c '{script}'"
    subprocess.run(["sh", "-c", command], cwd=tmp_path, capture_output=True)
    assert (tmp_path / "ended").exists()


@pytest.mark.parametrize(("before", "after"), [("conf.d/a.conf", ""), ("", "conf.d"), ("", "conf.d/a.conf")])
def test_the_copy_serves_a_watch_that_has_grown_or_shrunk(tmp_path, before, after):
    app = App(tmp_path)
    assert app.restart(rollback=True, watch=app.folder / before)
    (app.folder / "conf.d/a.conf").write_text("bad")
    assert app.failure(watch=app.folder / after).rolled_back
    assert (app.loaded, app.restart(rollback=True, watch=app.folder / after)) == ("one a", False)


def test_copies_that_overlap_are_not_used_for_a_third_watch(tmp_path):
    app = App(tmp_path)
    for watched, text in ("conf.d/a.conf", "old"), ("conf.d", "newer"):
        (app.folder / "conf.d/a.conf").write_text(text)
        assert app.restart(rollback=True, watch=app.folder / watched)
    (app.folder / "conf.d/a.conf").write_text("bad")
    assert (app.failure().rolled_back, app.files()) == (False, "one bad")
