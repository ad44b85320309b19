"""What users' programs and stored data rely on. Nothing here may be changed to let a release pass, only added to."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import readyhook
from readyhook.changes.record import Ledger
from readyhook.composing import memory
from readyhook.composing.stamps import Stamp
from readyhook.docker.compose_project import Project
from readyhook.docker.compose_source import Source
from readyhook.docker.containers import Container
from tests.support import checkout
from tests.support.programs import BIN
from tests.support.programs import readyhook as run
from tests.surface import describe

HERE = Path(__file__).parent
RECORD = set((HERE / "record.txt").read_text().splitlines())


def lint(folder, *words):
    return subprocess.run([BIN / "readyhook-lint", *words], cwd=folder, capture_output=True, text=True)


def test_nothing_public_has_gone():
    facts = describe.facts()
    # An argument that was required may gain a default.
    required = [re.sub(r"^(readyhook\.\S+ takes \w+) = .*(: [^:]*)$", r"\1\2", fact) for fact in facts]
    assert sorted(RECORD.difference(facts, required)) == []


def test_nothing_has_become_public_by_accident():
    assert sorted(set(describe.facts()) - RECORD) == [], (
        "if these are meant to be kept for good, add them to record.txt"
    )


def test_the_keys_of_a_wait():
    report = json.loads(run("wait", "file:/", "--format", "json").stdout)
    assert set(report) == {"ready", "timed_out", "reason", "elapsed", "targets"}
    [target] = report["targets"]
    assert set(target) == {"target", "state", "reason", "hint", "attempts", "history", "details", "elapsed", "gone"}
    assert set(target["history"][0]) == {"elapsed", "reason"}
    assert all(hasattr(readyhook.check("file:/"), key) for key in report)


def test_the_keys_of_a_render(tmp_path):
    change = json.loads(run("render", "env", tmp_path / "a", "--set", "A=1", "--diff", "--format", "json").stdout)
    assert set(change) == {
        "path",
        "outcome",
        "changed",
        "changed_keys",
        "restart_due",
        "backup_file",
        "warnings",
        "diff",
    }
    assert all(hasattr(readyhook.render_file(tmp_path / "b", ""), key) for key in change)


def test_the_keys_of_a_failed_up(tmp_path):
    """The test's DOCKER_HOST names no engine."""
    (tmp_path / "compose.yaml").write_text("services: {app: {image: app}}\n")
    done = run("up", tmp_path / "compose.yaml", "--format", "json")
    assert (done.returncode, set(json.loads(done.stdout))) == (1, {"path", "changed", "steps", "report"})


def test_the_keys_and_exit_codes_of_the_linter(tmp_path):
    assert (lint(tmp_path).returncode, lint(tmp_path, "--select", "nonsense").returncode) == (0, 2)
    (tmp_path / "old.yml").write_text("- pause: seconds=45\n")
    done = lint(tmp_path, "--format", "json")
    [finding] = json.loads(done.stdout)
    keys = {"rule", "path", "line", "column", "message", "fixable", "fix_held_back", "suggestion", "seconds"}
    assert (done.returncode, set(finding)) == (1, keys)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("wait file:/", 0),
        ("wait file:absent --once", 1),
        ("wait nonsense", 2),
        ("wait file:absent --timeout 0.1", 124),
        ("render env a --set A=1", 0),
        ("render env /proc/a --set A=1", 1),
        ("render env a --set =1", 2),
        ("render env a --set A=1 --dry-run", 3),
        ("restart never-due -- false", 0),
    ],
)
def test_exit_codes(line, code, tmp_path):
    assert run(*line.split(), cwd=tmp_path).returncode == code


def test_restart_state_of_format_1_opens(state_dir, tmp_path, monkeypatch):
    shutil.copytree(HERE / "stored/state-1", state_dir)
    names = ["due", "odd/name é", "done", "unit"]
    assert [readyhook.restart_due(name) for name in names] == [True, True, False, False]
    assert [readyhook.restart("due", lambda: None) for _ in range(2)] == [True, False]
    readyhook.render_file(tmp_path / "file", "", restarts="done")
    assert readyhook.restart_due("done")
    monkeypatch.setenv("JUJU_UNIT_NAME", "app/0")
    assert [readyhook.restart_due(name) for name in names] == [False, False, False, True]


def test_the_run_that_a_restart_of_format_1_set_out_to_end_is_still_known(state_dir):
    shutil.copytree(HERE / "stored/state-1", state_dir)
    record = Ledger().read("slow")
    assert (record[:2], record.replacing) == ((4, 3), {"slow.service": "0123456789abcdef" * 2})


def test_restart_state_of_format_2_still_has_its_way_back(state_dir, tmp_path):
    shutil.copytree(HERE / "stored/state-2", state_dir)
    for path in state_dir.rglob("*.json"):
        owner = f"{os.geteuid()}, {os.getegid()},"
        path.write_text(path.read_text().replace("/TOP", str(tmp_path)).replace(" 0, 0,", f" {owner}"))
    (tmp_path / "app").mkdir()
    (tmp_path / "app/app.conf").write_text("two")
    with pytest.raises(readyhook.NotReady, match="rolled back"):
        readyhook.restart("app", (tmp_path / "app.env").exists, watch=tmp_path / "app", rollback=True)
    assert [(tmp_path / name).read_text() for name in ("app/app.conf", "app.env")] == ["one\n", "A=1\n"]


def test_a_baseline_of_format_1_opens(tmp_path):
    checkout.git(tmp_path, "init")
    shutil.copy(HERE / "stored/baseline-1.json", tmp_path / ".readyhook-lint-baseline.json")
    (tmp_path / "old.yml").write_text("- pause: seconds=5\n- pause: seconds=45\n")
    assert [finding["line"] for finding in json.loads(lint(tmp_path, "--format", "json").stdout)] == [1]


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("", "", ""),
        ("app:1", "app:2", "its definition changed"),
        ("app_data", "other", "its definition changed"),
        ("'old'", "'new'", "its definition changed"),
        ('"A": "1"', '"A": "2"', "its environment changed (A)"),
        ('"ipam": {}', '"internal": true', "the network default changed"),
        ('"one', '"two', "app.conf changed"),
    ],
)
@pytest.mark.parametrize("number", [1, 2])
def test_a_stored_container_label_still_shows_changes(number, old, new, difference, tmp_path, monkeypatch):
    stored = json.loads((HERE / f"stored/stamp-{number}.json").read_text().replace(old, new))
    # From format 2 on, a secret's value is compared, and not its spelling in .env.
    difference = "" if (number, old) == (2, "'old'") else difference
    monkeypatch.chdir(tmp_path)
    for name, text in stored["files"].items():
        Path(name).write_text(text)
    project = Project(Source(["compose.yaml"]), stored["model"])
    container = Container({"Id": "1", "Config": {"Labels": {"readyhook.stamp": stored["label"]}, "Env": ["A=1"]}})
    assert (
        Stamp(project, project.services["web"], {}, memory.Key(b"k" * 32, 0)).difference(container, engine=None)
        == difference
    )
