"""Crashes, full disks, rival writers, links, ACLs and mounts."""

import contextlib
import errno
import fcntl
import hashlib
import itertools
import os
import shutil
import subprocess
import sys

import pytest

import readyhook
from readyhook.files import local_file, staging
from readyhook.formats.cni import config as cni
from tests.rendering import children
from tests.support import programs

OLD, NEW = "old\n" * 5000, "new!\n" * 5000


@pytest.fixture
def path(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/10.conf").write_text(OLD)
    return tmp_path / "etc/10.conf"


@pytest.mark.parametrize("removes", [False, True], ids=["update", "removal"])
def test_a_kill_at_any_point_leaves_the_old_file_or_the_new_one_with_its_restart(path, state_dir, removes):
    def change():
        return readyhook.remove(path, restarts="app") if removes else readyhook.render_file(path, NEW, restarts="app")

    seen = set()
    for step in itertools.count():
        path.write_text(OLD)
        if children.run(lambda step=step: (children.die_at(step), change().outcome, sys.setprofile(None))) != "killed":
            break
        text = path.read_text() if path.exists() else None
        names = os.listdir(path.parent)
        assert text in (OLD, None if removes else NEW)
        assert text == OLD or readyhook.restart_due("app")
        assert cni.candidates(names)[:1] in ([path.name], [])
        seen.add((text == OLD, len(names) > 1))
        # Even a run that finds nothing to change clears up.
        readyhook.render_file(path, text or OLD, restarts="app")
        assert os.listdir(path.parent) == [path.name]
        # So that each run makes the same calls.
        shutil.rmtree(state_dir, ignore_errors=True)
    assert seen == {(True, False), (False, False), *([] if removes else [(True, True)])}


def test_a_kill_during_a_backup_leaves_nothing_for_long(path):
    for step in itertools.count():
        path.write_text(OLD)
        if children.run(lambda n=step: (children.die_at(n), bool(readyhook.remove(path, backup=True)))) != "killed":
            break
        readyhook.render_file(path, OLD)
        assert not list(path.parent.glob(".*"))
    assert {copy.read_text() for copy in path.parent.iterdir()} == {OLD}


def test_the_leftover_of_another_host_goes_once_it_is_old(path):
    fresh, old = (path.with_name(f".10.conf.{tag}.readyhook.tmp") for tag in ("00000001", "00000002"))
    fresh.touch()
    old.touch()
    os.utime(old, (0, 0))
    readyhook.render_file(path, NEW)
    assert (fresh.exists(), old.exists()) == (True, False)


def test_the_restart_and_the_data_are_synced_before_the_rename_and_the_directory_after(path, state_dir, monkeypatch):
    readyhook.render_file(path, OLD, restarts="app")
    events = []
    fsync, rename = os.fsync, os.rename
    monkeypatch.setattr(os, "fsync", lambda fd: (events.append(os.readlink(f"/proc/self/fd/{fd}")), fsync(fd)))
    monkeypatch.setattr(os, "rename", lambda a, b, **where: (events.append(f"-> {b}"), rename(a, b, **where)))
    readyhook.render_file(path, NEW, restarts="app")
    kept = hashlib.sha256(OLD.encode()).hexdigest()
    assert events == [
        str(path.with_name(staging.name_for(path.name))),
        # The folders that are new, and the old file's copy.
        str(state_dir),
        str(state_dir / "kept"),
        str(state_dir / "kept/app" / staging.name_for(kept)),
        f"-> {kept}",
        str(state_dir / "kept/app"),
        str(state_dir / "restarts" / staging.name_for("app.json")),
        "-> app.json",
        str(state_dir / "restarts"),
        "-> 10.conf",
        str(path.parent),
    ]


def test_no_file_is_ever_more_open_than_it_ends(path, nobody):
    """Even an empty one: a reader who opens it then keeps the descriptor."""
    subprocess.run([programs.need("setfacl"), "-m", "u:daemon:r,o::r", path], check=True)
    subprocess.run(["setfacl", "-d", "-m", "o::r", path.parent], check=True)
    states = set()

    def look(_):
        for staged in path.parent.glob(".*"):
            status = staged.stat()
            states.add((status.st_mode & 0o7777, status.st_uid, status.st_gid, status.st_size > 0))

    children.at_each_system_call(look)
    try:
        readyhook.render_file(path, NEW, mode=0o640, owner="nobody", group=nobody.pw_gid)
    finally:
        sys.setprofile(None)
    final = 0o640, nobody.pw_uid, nobody.pw_gid
    assert states == {(0o600, 0, 0, False), (0o600, *final[1:], False), (*final, False), (*final, True)}


def test_twenty_writers_lose_no_update_and_tear_no_read(tmp_path):
    path, whole = tmp_path / "new/a.env", tmp_path / "new/whole"

    def write(number):
        for turn in range(3):
            readyhook.render_env(path, {f"K{number}_{turn}": 1}, merge=True, restarts="app")
            readyhook.render_file(whole, chr(65 + number) * 100_000)
            text = whole.read_text()
            assert text == text[0] * 100_000

    for finish in [children.start(lambda number=number: write(number)) for number in range(20)]:
        finish()
    assert sorted(path.read_text().split()) == sorted(f"K{n}_{turn}=1" for n in range(20) for turn in range(3))
    assert sorted(os.listdir(path.parent)) == ["a.env", "whole"]


def test_a_writer_that_fails_does_not_take_a_new_directory_from_under_another(tmp_path):
    def write(number):
        for turn in range(15):
            with contextlib.suppress(readyhook.RenderError):
                validate = "false %s" if number else None
                readyhook.render_file(tmp_path / f"{turn}/a/b/file{number}", "x", validate=validate)

    for finish in [children.start(lambda number=number: write(number)) for number in range(6)]:
        finish()
    assert len(list(tmp_path.glob("*/a/b/*"))) == 15


def test_a_lock_that_is_never_freed_is_an_error_only_for_a_change(path, monkeypatch):
    monkeypatch.setattr(local_file, "LOCK_SECONDS", 0.05)
    busy = path.with_name(staging.name_for(path.name))
    busy.touch()
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        assert not readyhook.render_file(path, OLD)
        with pytest.raises(readyhook.WriteError, match="another process has held the lock"):
            readyhook.render_file(path, NEW)
    finally:
        os.close(directory)
    assert busy.exists()


def small_disk(folder):
    children.private_mounts()
    folder.mkdir(exist_ok=True)
    children.mount("-t", "tmpfs", "-o", "size=64k", "small", folder)


def fill(folder):
    with contextlib.suppress(OSError):
        (folder / "filler").write_bytes(bytes(1 << 20))


def test_a_full_disk_leaves_the_old_file_and_no_restart(path):
    programs.need_namespaces()

    def attempt():
        small_disk(path.parent)
        path.write_text(OLD)
        with pytest.raises(readyhook.WriteError, match="No space left on device"):
            readyhook.render_file(path, NEW * 4, restarts="app")
        return path.read_text() == OLD, os.listdir(path.parent), readyhook.restart_due("app")

    assert children.run(attempt) == (True, [path.name], False)


def test_a_restart_that_cannot_be_recorded_stops_the_write(path, state_dir):
    programs.need_namespaces()

    def attempt():
        small_disk(state_dir)
        fill(state_dir)
        readyhook.render_file(path, NEW, restarts="app")

    with pytest.raises(readyhook.WriteError, match=r"cannot keep .* in .*No space"):
        children.run(attempt)
    assert (path.read_text(), os.listdir(path.parent)) == (OLD, [path.name])


@pytest.mark.parametrize("read_only", [False, True])
def test_a_bind_mounted_file_is_written_in_place(tmp_path, path, read_only):
    programs.need_namespaces()
    source = tmp_path / "disk/source"

    def attempt():
        small_disk(source.parent)
        source.write_text(OLD)
        if read_only:
            children.mount("--bind", "-o", "ro", path.parent, path.parent)
        children.mount("--bind", source, path)
        for text in NEW, "short":
            assert readyhook.render_file(path, text, mode=0o600, validate="test -s %s").outcome == "updated"
            assert (source.read_text(), source.stat().st_mode & 0o777) == (text, 0o600)
        with pytest.raises(readyhook.WriteError, match="No space"):
            readyhook.render_file(path, NEW * 4)
        return source.read_text(), os.listdir(path.parent)

    assert children.run(attempt) == ("short", [path.name])


def test_an_acl_and_attributes_are_kept_and_none_is_added(path):
    def acl(file):
        return subprocess.run([programs.need("getfacl"), "-pc", file], check=True, capture_output=True).stdout

    plain = path.with_name("plain")
    plain.touch()
    subprocess.run([programs.need("setfacl"), "-m", "u:daemon:rw,g::-", path], check=True)
    subprocess.run(["setfacl", "-d", "-m", "u:nobody:r", path.parent], check=True)
    os.setxattr(path, "user.note", b"kept")
    before = acl(path), acl(plain)
    backup = readyhook.render_file(path, NEW, backup=True).backup_file
    readyhook.render_file(plain, NEW)
    assert (acl(path), acl(plain), acl(backup)) == (*before, before[0])
    assert os.getxattr(path, "user.note") == b"kept"


def test_an_selinux_label_is_kept(path):
    programs.need_root()
    label = b"system_u:object_r:container_file_t:s0\0"
    try:
        os.setxattr(path, "security.selinux", label)
    except OSError as error:
        pytest.skip(f"this machine refuses the label: {error.strerror}")
    readyhook.render_file(path, NEW)
    assert os.getxattr(path, "security.selinux") == label


def test_links_are_followed_but_a_removal_takes_the_link(tmp_path, path):
    (tmp_path / "folder").symlink_to(path.parent)
    (tmp_path / "etc/link").symlink_to("../folder/10.conf")
    (tmp_path / "dangling").symlink_to("new/file")
    assert readyhook.render_file(tmp_path / "folder/link", NEW).outcome == "updated"
    assert readyhook.render_file(tmp_path / "dangling", NEW).outcome == "created"
    assert (tmp_path / "etc/link").is_symlink()
    assert readyhook.remove(tmp_path / "etc/link").outcome == "removed"
    assert (path.read_text(), (tmp_path / "new/file").read_text(), os.listdir(path.parent)) == (NEW, NEW, [path.name])


@pytest.mark.parametrize("way", ["file", "directory", "missing directory", "root's link in the user's directory"])
def test_root_does_not_follow_a_link_that_a_user_could_have_planted(tmp_path, path, nobody, way):
    home = tmp_path / "home"
    home.mkdir()
    os.chown(home, nobody.pw_uid, nobody.pw_gid)
    targets = {"directory": path.parent, "missing directory": path.parent / "new"}
    (home / "link").symlink_to(targets.get(way, path))
    if not way.startswith("root"):
        os.lchown(home / "link", nobody.pw_uid, nobody.pw_gid)
    with pytest.raises(readyhook.WriteError, match="could have planted the link"):
        readyhook.render_file(home / "link" / path.name if way in targets else home / "link", NEW)
    assert (path.read_text(), os.listdir(path.parent)) == (OLD, [path.name])


def test_root_follows_a_users_link_to_that_users_own_directory(tmp_path, nobody):
    (tmp_path / "release").mkdir()
    (tmp_path / "current").symlink_to("release")
    for name in "release", "current":
        os.lchown(tmp_path / name, nobody.pw_uid, nobody.pw_gid)
    readyhook.render_file(tmp_path / "current/config/a", NEW)
    assert (tmp_path / "release/config/a").read_text() == NEW


def test_a_new_mode_does_not_reach_the_other_name_of_a_hard_link(path):
    os.link(path, path.with_name("other"))
    before = path.stat().st_mode
    assert readyhook.render_file(path, OLD, mode=0o666).outcome == "tidied"
    assert (path.read_text(), path.stat().st_mode & 0o777, path.with_name("other").stat().st_mode) == (
        OLD,
        0o666,
        before,
    )


def test_a_path_through_another_processs_root_leads_into_its_mounts(path):
    programs.need_namespaces()
    script = f"mount -t tmpfs t {path.parent} && echo && read _ && cat {path}"
    with subprocess.Popen(
        ["unshare", "-m", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        readyhook.render_file(f"/proc/{other.pid}/root{path}", "inside")
        assert other.communicate(b"\n")[0] == b"inside"
    assert path.read_text() == OLD


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("etc", "it is a directory"),
        ("pipe", "not a regular file"),
        ("loop", "loop"),
        ("pipe/a", os.strerror(errno.ENOTDIR)),
    ],
)
def test_what_is_not_a_file_is_left_alone(tmp_path, path, name, reason):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(readyhook.WriteError, match=reason):
        readyhook.render_file(tmp_path / name, NEW)
    assert sorted(os.listdir(tmp_path)) == ["etc", "loop", "pipe"]


def test_a_user_who_is_not_root(open_folder, nobody):
    home = open_folder / "home"
    readyhook.render_file(home / "roots", OLD)
    os.chown(home, nobody.pw_uid, nobody.pw_gid)

    def attempt():
        children.become(nobody)
        for text in OLD, NEW:
            readyhook.render_file(home / "own", text, mode=0o4500)
        with pytest.raises(readyhook.WriteError, match="Permission denied"):
            readyhook.render_file(open_folder / "a", NEW)
        with pytest.raises(readyhook.WriteError, match="it must belong to user 0"):
            readyhook.render_file(home / "roots", NEW)

    children.run(attempt)
    assert {file.name: (file.read_text(), file.stat().st_mode & 0o7777) for file in home.iterdir()} == {
        "own": (NEW, 0o4500),
        "roots": (OLD, 0o644),
    }
