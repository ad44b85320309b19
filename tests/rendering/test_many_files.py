"""`render_files` and `readyhook files`."""

import json

import pytest

import readyhook
from tests.support import programs


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_each_kind_of_entry_and_a_second_call(tmp_path):
    (tmp_path / "t.j2").write_text("port {{ port }}\n")
    (tmp_path / "old").touch()
    files = [
        {"path": tmp_path / "a.conf", "src": tmp_path / "t.j2", "context": {"port": 80}},
        {"path": tmp_path / "a.env", "kind": "env", "variables": {"A": "1"}},
        {"dest": tmp_path / "a.json", "kind": "json", "data": {"a": 1}, "merge": True},
        {"dest": tmp_path / "a.json", "kind": "json", "data": {"b": 2}, "merge": True},
        {"path": tmp_path / "old", "state": "absent"},
    ]
    changes = readyhook.render_files(files, restarts="app", readers="shell")
    assert [each.outcome for each in changes] == ["created", "created", "created", "updated", "removed"]
    assert (tmp_path / "a.conf").read_text() == "port 80\n"
    assert json.loads((tmp_path / "a.json").read_text()) == {"a": 1, "b": 2}
    again = readyhook.render_files(files, restarts="app", readers="shell")
    assert (bool(again), len(again), again.restart_due) == (False, 5, True)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"content": "b", "validate": "false %s"}, "rejected it"),
        ({"contents": "b"}, "did you mean content"),
        ({"kind": "json", "content": "{"}, "not valid JSON"),
    ],
)
def test_one_bad_entry_and_nothing_is_written_or_pruned(tmp_path, bad, message):
    (tmp_path / "stray").touch()
    files = [{"path": tmp_path / "a", "content": "a"}, {"path": tmp_path / "b", **bad}]
    with pytest.raises(readyhook.RenderError, match=rf"^files\[1\]: .*{message}.*; nothing was written$"):
        readyhook.render_files(files, prune=f"{tmp_path}/*")
    assert names(tmp_path) == ["stray"]


def test_prune_takes_only_the_files_and_links_that_match_and_are_not_listed(tmp_path):
    folder = tmp_path / "conf.d"
    (folder / "sub.conf").mkdir(parents=True)
    for name in "old.conf", ".hidden.conf", "notes.txt", "../target":
        (folder / name).touch()
    for link, target in ("stray.conf", "../target"), ("enabled.conf", "../site"), ("through.conf", "real.conf"):
        (folder / link).symlink_to(target)
    files = [
        {"path": tmp_path / "site", "content": ""},
        {"path": folder / "through.conf", "content": "", "restarts": "web"},
    ]
    readyhook.render_files(files)
    readyhook.restart("web", int)
    assert len(readyhook.render_files(files, prune=[f"{folder}/*.conf"], dry_run=True)) == 4
    assert not readyhook.restart_due("web")
    changes = readyhook.render_files(files, prune=[f"{folder}/*.conf", f"{folder}/old*"], backup=True)
    assert list(map(str, changes[2:])) == [f"{folder}/old.conf: removed", f"{folder}/stray.conf: removed"]
    assert (readyhook.restart_due("web"), (tmp_path / "target").exists()) == (True, True)
    assert not readyhook.render_files(files, prune=[f"{folder}/*.conf", f"{folder}/old*"])
    kept = [".hidden.conf", "enabled.conf", "notes.txt", "real.conf", "sub.conf", "through.conf"]
    assert [name for name in names(folder) if not name.endswith("~")] == kept


@pytest.mark.parametrize("pattern", ["/*", "//*.conf", "*.conf", "/etc/*/x.conf", "/etc/app/", "", 7])
def test_a_pattern_that_may_be_a_slip_is_refused(pattern):
    with pytest.raises(readyhook.RenderError, match="prune takes patterns"):
        readyhook.render_files([], prune=pattern, dry_run=True)


def test_the_command(tmp_path):
    (tmp_path / "old.conf").touch()
    (tmp_path / "list.yaml").write_text(f"- {{path: {tmp_path}/a.conf, content: a, mode: 0640}}\n")
    words = "files", tmp_path / "list.yaml", "--prune", f"{tmp_path}/*.conf", "--restarts=app"
    assert [programs.readyhook(*words, *flags).returncode for flags in (["--dry-run"], [], ["--dry-run"])] == [3, 0, 0]
    assert (names(tmp_path), (tmp_path / "a.conf").stat().st_mode & 0o777) == (["a.conf", "list.yaml"], 0o640)
    assert readyhook.restart_due("app")


def test_an_entry_that_lacks_its_kind_is_told_so(tmp_path):
    with pytest.raises(readyhook.RenderError, match="variables does not apply to the kind file"):
        readyhook.render_files([{"path": tmp_path / "a.env", "variables": {}}])
