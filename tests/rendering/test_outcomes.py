"""The outcomes, and the options that all renders share."""

import os
import sys
from pathlib import Path

import pytest

import readyhook
from readyhook.files import destination
from readyhook.files.local_system import LOCAL
from readyhook.rendering import validation


@pytest.fixture
def path(tmp_path):
    return tmp_path / "etc/app.env"


def mode(path):
    return path.stat().st_mode & 0o7777


def identity(path):
    return path.stat().st_ino, path.stat().st_mtime_ns, path.stat().st_ctime_ns


def test_each_outcome(path):
    def summary(change):
        assert bool(change) == change.changed
        return change.outcome, change.changed, change.changed_keys, change.restart_due

    assert summary(readyhook.render_env(path, {"A": 1, "B": 2})) == ("created", True, ["A", "B"], True)
    before = identity(path)
    assert summary(readyhook.render_env(path, {"B": 2, "A": "1"}, mode=0o600)) == ("unchanged", False, [], False)
    assert identity(path) == before
    assert summary(readyhook.render_env(path, {"B": 2, "A": 1}, mode=0o640)) == ("tidied", True, [], False)
    assert (path.read_text(), mode(path), path.stat().st_ino) == ("A=1\nB=2\n", 0o640, before[0])
    assert summary(readyhook.render_env(path, {"B": 2, "A": 1}, compare="bytes")) == ("tidied", True, [], False)
    assert path.read_text() == "B=2\nA=1\n"
    assert summary(readyhook.render_env(path, {"A": 1, "C": 3})) == ("updated", True, ["B", "C"], True)
    assert mode(path) == 0o640
    assert summary(readyhook.remove(path)) == ("removed", True, [], True)
    assert summary(readyhook.remove(path)) == ("unchanged", False, [], False)
    assert list(path.parent.iterdir()) == []


def test_a_dry_run_touches_nothing(tmp_path, path, state_dir):
    change = readyhook.render_env(path, {"A": 1}, restarts="app", dry_run=True, owner="made-by-an-earlier-step")
    assert (change.outcome, change.restart_due) == ("created", True)
    assert "there is no user" in change.warnings[0]
    assert not list(tmp_path.iterdir())
    readyhook.render_env(path, {"A": 1})
    before = identity(path)
    assert not readyhook.render_env(path, {"A": 1}, restarts="app", dry_run=True)
    assert readyhook.render_env(path, {"A": 1}, mode=0o644, dry_run=True).outcome == "tidied"
    assert readyhook.remove(path, restarts="app", backup=True, dry_run=True).outcome == "removed"
    assert (identity(path), state_dir.exists(), len(list(path.parent.iterdir()))) == (before, False, 1)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [(0o640, 0o640), ("640", 0o640), ("0o2755", 0o2755), ("u=rw,g=r,o=", 0o640), ("a+rx,o-rx", 0o550)],
)
def test_a_mode_does_not_depend_on_the_umask(tmp_path, given, wanted):
    before = os.umask(0o777)
    try:
        readyhook.render_file(tmp_path / "a", "a", mode=given)
    finally:
        os.umask(before)
    assert mode(tmp_path / "a") == wanted
    assert not readyhook.render_file(tmp_path / "a", "a", mode=given)


def test_the_owner_is_set_kept_and_corrected(path, nobody):
    readyhook.render_file(path, "1", owner="nobody", group=str(nobody.pw_gid))
    readyhook.render_file(path, "2")
    assert (path.stat().st_uid, path.stat().st_gid) == (nobody.pw_uid, nobody.pw_gid)
    change = readyhook.render_file(path, "2", owner=0)
    assert (change.outcome, path.stat().st_uid, path.stat().st_gid) == ("tidied", 0, nobody.pw_gid)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"mode": 644}, "decimal"),
        ({"mode": 440}, "decimal"),
        ({"mode": "rw"}, "mode must be"),
        ({"mode": True}, "mode must be"),
        ({"owner": "no-such-user"}, "no user no-such-user"),
        ({"group": "no-such-group"}, "no group"),
        ({"owner": -1}, "a name or an id"),
        ({"compare": "text"}, "meaning or bytes"),
        ({"dry_run": "false"}, "true or false"),
        ({"restart": "app"}, "did you mean restarts"),
        ({"restarts": ["app", ""]}, "name of a restart"),
        ({"validate": "true"}, "%s"),
        ({"validate": "sh -c 'x %s"}, "no closing quotation"),
        ({"readers": "bash"}, "a reader is one of"),
        ({"readers": []}, "a reader is one of"),
        ({"unset": ["B"]}, "only with merge"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_written(tmp_path, path, options, reason):
    with pytest.raises(readyhook.RenderError, match=reason):
        readyhook.render_env(path, {"A": 1}, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("render", ["render_env", "render_compose", "render_cni", "render_file"])
@pytest.mark.parametrize("content", [None, 1, ["a"], "\ud800"])
def test_content_of_the_wrong_kind_loses_nothing(tmp_path, render, content):
    (tmp_path / "a.conf").write_text("old")
    with pytest.raises(readyhook.RenderError):
        getattr(readyhook, render)(tmp_path / "a.conf", content)
    assert (tmp_path / "a.conf").read_text() == "old"


@pytest.mark.parametrize("name", ["", "a/", "a/..", "a\0b", None, "\ud800"])
def test_a_path_that_names_no_file_is_refused(name):
    with pytest.raises(readyhook.RenderError, match="path"):
        readyhook.render_file(name, "a")


@pytest.mark.parametrize(
    "name", ["é 日本.conf", "n" * 255, "😀" * 63, "-a", "a~", os.fsdecode(b"\xff"), "%s"], ids=range(7)
)
def test_any_name_can_be_written(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    readyhook.render_file(name, b"\0\xff")
    change = readyhook.render_file(name, "new", backup=True, validate="grep -q new %s")
    assert sorted(os.listdir()) == sorted([name, change.backup_file])
    assert (Path(name).read_text(), Path(change.backup_file).read_bytes()) == ("new", b"\0\xff")


def test_validate_sees_the_staged_file_beside_the_old_one(tmp_path, path):
    readyhook.render_env(path, {"A": 1})
    script = f'echo "$0" $(stat -c %a "$0") $(cat "$0" {path}) >{tmp_path}/seen'
    readyhook.render_env(path, {"A": 2}, validate=["sh", "-c", script, "%s"])
    staged, *rest = (tmp_path / "seen").read_text().split()
    assert (Path(staged).parent, Path(staged).suffix, rest) == (path.parent, ".tmp", ["600", "A=2", "A=1"])
    assert not readyhook.render_env(path, {"A": 2}, validate="false %s")
    assert readyhook.render_file(path, "#!/bin/sh\n", mode=0o700, validate="%s")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (
            """sh -c 'echo "$0: line 1 is bad"; cat "$0"; exit 4' %s""",
            r"sh rejected it with exit code 4: \S+app.env: line 1",
        ),
        ("""sh -c '. "$0"; echo "$A $PASSWORD" | tr " " "\\n"; exit 1' %s""", "exit code 1"),
        ("no-such-program %s", "cannot run no-such-program"),
        ("sh -c 'sleep 60' %s", "did not validate it within"),
    ],
)
def test_a_failed_validation_leaves_all_as_it_was(path, state_dir, monkeypatch, command, reason):
    monkeypatch.setattr(validation, "SECONDS", 0.2 if "sleep" in command else 60)
    readyhook.render_env(path, {"A": 1})
    with pytest.raises(readyhook.RenderError, match=reason) as refusal:
        readyhook.render_env(
            path, {"A": "hunter2", "PASSWORD": "hunter3 $x"}, validate=command, restarts="a", backup=True
        )
    assert "hunter" not in str(refusal.value)
    assert (path.read_text(), list(path.parent.iterdir()), state_dir.exists()) == ("A=1\n", [path], False)


def test_a_validator_that_goes_by_the_extension_gets_the_files_own_name(tmp_path):
    script = (
        'case $0 in *.json) grep -q good "$0" || { echo "$0 is wrong"; exit 2; };; *) echo no parser; exit 1;; esac'
    )
    validate, path = ["sh", "-c", script, "%s"], tmp_path / "a.json"
    assert readyhook.render_file(path, "good", validate=validate)
    with pytest.raises(readyhook.RenderError, match=r"exit code 2: \S+/a.json is wrong"):
        readyhook.render_file(path, "bad", validate=validate)
    assert (path.read_text(), list(tmp_path.glob(".*"))) == ("good", [])


def test_a_file_that_is_wrong_only_beside_its_neighbours_is_rejected(tmp_path):
    (tmp_path / "rival").touch()
    with pytest.raises(readyhook.RenderError, match="exit code 1"):
        readyhook.render_file(tmp_path / "a.json", "", validate=["sh", "-c", 'test ! -e "${0%/*}/rival"', "%s"])


def test_a_validators_complaint_about_an_ordinary_file_stays_readable(path):
    with pytest.raises(readyhook.RenderError, match="SyntaxError: invalid syntax"):
        readyhook.render_file(path, "a = = 1\n", validate=[sys.executable, "%s"])


def test_a_backup_is_as_private_as_the_old_file(path):
    assert readyhook.render_env(path, {"A": 1}, backup=True).backup_file is None
    first = Path(readyhook.render_env(path, {"A": 2}, mode=0o644, backup=True).backup_file)
    second = Path(readyhook.remove(path, backup=True).backup_file)
    assert [(copy.read_text(), mode(copy)) for copy in (first, second)] == [("A=1\n", 0o600), ("A=2\n", 0o644)]


class InMemory(destination.Destination):
    name = "/etc/app.env"
    system = LOCAL
    file = None

    def read(self):
        return self.file

    def write(self, data, access):
        self.file = destination.Existing(data, access.mode, 7, 7, "app", "app")

    def set_access(self, access):
        self.write(self.file.data, access)

    def remove(self):
        self.file = None


def test_another_destination_has_the_same_outcomes():
    place = InMemory()
    assert readyhook.render_env(place, {"A": 1}, owner="app", restarts="app").outcome == "created"
    assert readyhook.render_env(place, "A='1'", owner="app", group=7).outcome == "unchanged"
    assert readyhook.render_env(place, {"A": 1}, mode=0o640).outcome == "tidied"
    for options in {"validate": "true %s"}, {"backup": True}:
        with pytest.raises(readyhook.RenderError, match="only for local files"):
            readyhook.render_env(place, {"A": 2}, **options)
    assert (place.file.data, place.file.mode, readyhook.restart_due("app")) == (b"A=1\n", 0o640, True)
    assert (readyhook.remove(place).outcome, place.file) == ("removed", None)
