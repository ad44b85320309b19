"""Which files are read, however they were saved, and what happens to those that cannot be."""

import os
import random
import signal
import subprocess
import sys

import pytest

from readyhook import textfiles
from readyhook_lint.project import walking
from tests.support.checkout import git
from tests.support.programs import BIN

from .samples import COMPOSE, LOAD, PAUSE

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-32-le": lambda text: f"\ufeff{text}".encode("utf-32-le"),
    "utf-32-be": lambda text: f"\ufeff{text}".encode("utf-32-be"),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize(("name", "text"), [("stack.j2", COMPOSE), ("hook", LOAD), ("größe/a.yml", PAUSE)])
def test_files_as_people_save_them(repo, how, name, text):
    text = f"# größe\n{text}"
    repo.write(name, text)
    findings = repo.findings()
    fixed = repo.fixed(name, text, "--unsafe-fixes")
    assert findings
    assert fixed != text
    repo.write(name, SAVED[how](text))
    assert repo.findings() == findings
    assert repo.fixed(name, SAVED[how](text), "--unsafe-fixes") == SAVED[how](fixed)


def test_mixed_line_ends_stay_mixed(repo):
    assert repo.fixed("a.py", b"a = 1\r\nb = 2\nyaml.load(f)\r\n") == b"a = 1\r\nb = 2\nyaml.safe_load(f)\r\n"


def test_the_c_locale_and_a_name_that_is_not_utf_8(repo):
    repo.write("größe.py", LOAD)
    repo.write(os.fsdecode(b"\xff\n.py"), LOAD)
    settings = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    for words in [], ["--format", "sarif"], ["--format", "github"], ["--diff"], ["--write-baseline"]:
        done = subprocess.run([BIN / "readyhook-lint", *words], env=settings, capture_output=True)
        assert b"2 findings" in done.stdout + done.stderr or b"Would fix" in done.stderr
        assert b"Traceback" not in done.stderr
    assert repo.findings() == []


def test_a_fix_keeps_mode_and_links_and_replaces_the_file_in_one_step(repo):
    path = repo.write("hooks/hooks.py", LOAD)
    path.chmod(0o751)
    for name in "install", "start":
        (path.parent / name).symlink_to("hooks.py")
    assert repo.places() == repo.places("hooks/install", "hooks/start") == [("hooks/hooks.py", "unsafe-yaml-load")]
    with path.open() as old:
        assert repo.run("--fix", "hooks/install").code == 0
        assert old.read() == LOAD
    assert "safe_load" in path.read_text()
    assert path.stat().st_mode & 0o7777 == 0o751
    assert (path.parent / "install").is_symlink()
    assert sorted(os.listdir(path.parent)) == ["hooks.py", "install", "start"]


def test_a_file_with_hard_links_is_left_alone(repo):
    os.link(repo.write("a.py", LOAD), repo.root.parent / "twin.py")
    assert "hard links" in repo.findings("--fix")[0]["fix_held_back"]


def test_a_link_out_of_the_project_is_fixed_only_on_request(repo):
    outside = repo.write("../outside.py", LOAD)
    (repo.root / "a.py").symlink_to(outside)
    assert "out of the project" in repo.findings("--fix")[0]["fix_held_back"]
    assert repo.findings("--unsafe-fixes") == []


def test_a_failed_write_is_reported_and_loses_nothing(repo, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    path = repo.write("a.py", LOAD)
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in repo.findings("--fix")[0]["fix_held_back"]
    assert path.read_text() == LOAD


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.yml", "- name: a: b\n", "not valid YAML at line 1"),
        ("a.yml", "- name: '{{ a }}'\n  shell: {{ b }} c\n", "not valid YAML at line 2"),
        ("a.yml", "a:\n\tb: 1\n", "tab"),
        ("a.yml", "a: 1\n".encode("utf-16-le"), "UTF-16"),
        ("a.py", b"\0\1\2", "binary"),
        ("a.py", "import yaml\ndef (:\nyaml.load(f)\n", "not valid Python"),
        ("a.py", "yaml.load(" + "(" * 5000, "not valid Python|nested"),
        ("compose.yaml", COMPOSE + BOMB, "limit"),
        ("a.yml", "- pause: " + "[" * 100_000, "nested deeper"),
        ("a.yml", "- shell: " + "$(" * 1000 + "sleep 1\n", "nested deeper"),
        ("a.yml", "- pause:\n" * 300_000, "2 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_file_is_reported_and_stops_nothing(repo, name, content, cause):
    repo.write(name, content)
    repo.write("z.py", LOAD)
    first, second = repo.findings("--select", "compose-version,unsafe-yaml-load,fixed-pause")
    assert (first["path"], first["rule"], second["path"]) == (name, "unreadable-file", "z.py")
    assert any(each in first["message"] for each in cause.split("|"))


def test_findings_past_the_limit_are_not_dropped_in_silence(repo):
    repo.write("a.yml", "- pause: seconds=1\n" * 501)
    assert "past the limit of 500 findings" in repo.findings()[0]["message"]


def test_odd_things_in_the_tree(repo):
    os.truncate(repo.write("huge.yml", "a: 1\n" * 2000), textfiles.MAX_BYTES + 1)
    repo.write("program", b"\x7fELF\0\0")
    repo.write("chart/templates/a.yaml", "{{- if .Values.a }}\na: {{ .b }}: c\n{{- end }}\n")
    repo.write("secret.yml", "password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162\n")
    (repo.root / "chart/loop").symlink_to("..")
    (repo.root / "self.yml").symlink_to("self.yml")
    os.mkfifo(repo.root / "pipe.yml")
    assert repo.places() == [(name, "unreadable-file") for name in ("huge.yml", "pipe.yml", "self.yml")]


def test_a_folder_that_cannot_be_listed_is_reported(repo, monkeypatch):
    def refusing(path, scandir=os.scandir):
        if path.endswith("closed"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    repo.write("closed/a.py", LOAD)
    monkeypatch.setattr(os, "scandir", refusing)
    assert repo.places() == [("closed", "unreadable-file")]


def test_ignored_files_are_skipped_unless_they_are_named(repo):
    repo.write(".gitignore", "build/\r\n*.py\r\n!keep.py\r\n")
    repo.write("env/pyvenv.cfg", "")
    for name in "build/keep.py", "a.py", "src/keep.py", "env/keep.py", "node_modules/keep.py":
        repo.write(name, LOAD)
    assert [path for path, _ in repo.places()] == ["src/keep.py"]
    assert [path for path, _ in repo.places("a.py", "build", "src")] == ["a.py", "build/keep.py", "src/keep.py"]


def test_gitignore_is_read_as_git_reads_it(repo):
    git(repo.root, "init", "--quiet")
    for folder in "", "a/", "a/b/", "b/", "b/a/ab/":
        for name in "x", "ab.x", "b x", "[x]":
            repo.write(folder + name, "")
    pieces = ["a", "b", "x", "*", "**", "/", "/", "?", "*.x", "[a-b]", "[!a]", "\\[", "[", " ", "[[:alpha:]]"]
    chance = random.Random(1)
    for _ in range(300):
        for name in ".gitignore", "a/.gitignore":
            lines = (
                "!" * (chance.random() < 0.3) + "".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in "123"
            )
            # git takes the stars of `a**/` for a whole name, against its own manual.
            repo.write(name, "".join(f"{line}\n" for line in lines if not any(f"{c}**" in line for c in "abx[ ")))
        expected = git(repo.root, "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore").stdout
        listed = [path for listing in walking.walk(str(repo.root), str(repo.root)) for path in listing.files]
        patterns = [(repo.root / name).read_text() for name in (".gitignore", "a/.gitignore")]
        assert sorted(map(os.path.relpath, listed)) == sorted(expected.split("\0")[:-1]), patterns


@pytest.mark.parametrize("is_repository", [True, False])
def test_single_files_get_the_verdict_of_their_folder(repo, monkeypatch, is_repository):
    if not is_repository:
        (repo.root / ".git").rmdir()
        monkeypatch.chdir("/")
    repo.write("requirements.txt", "docker-compose==1.24.0\n")
    names = {"roles/a/templates/app.j2": COMPOSE, "roles/a/tasks/main.yml": PAUSE, "roles/a/files/a.py": LOAD}
    paths = [repo.write(name, text) for name, text in names.items()]
    singly = [finding for path in sorted(paths) for finding in repo.findings(path)]
    assert singly == repo.findings(repo.root)[1:]
    assert "pins docker-compose 1.24.0" in singly[2]["fix_held_back"]


def test_a_large_tree_gives_the_same_findings_in_a_stable_order(repo):
    names = sorted(f"{number % 7}/{number}.yml" for number in range(5000))
    for name in names:
        repo.write(name, COMPOSE if name.endswith("00.yml") else "")
    done = subprocess.run([BIN / "readyhook-lint"], capture_output=True, text=True)
    paths = [line.partition(":")[0] for line in done.stdout.splitlines() if "compose-version" in line]
    assert paths == [name for name in names if name.endswith("00.yml")]


@pytest.mark.parametrize("letters", [b"gr\xf6\xdfe", b"\x93a\x94\x85\xa0", b"\xc3\xb6 and \xf6"])
def test_a_task_that_is_rewritten_keeps_bytes_that_are_not_utf_8(repo, letters):
    text = b"- command: a\n- name: a %s\n  wait_for: path=/run/%s delay=9  # %s\n" % (letters, b"\xf6", letters)
    assert repo.fixed("a.yml", text, "--unsafe-fixes") == text.replace(b"delay=9", b"timeout=309")


def test_damaged_utf_16_is_read_and_not_written(repo):
    path = repo.write("a.py", damaged := f"{LOAD}# ".encode("utf-16") + b"x")
    assert "encoding is damaged" in repo.findings("--fix")[0]["fix_held_back"]
    assert path.read_bytes() == damaged


def test_silenced_findings_do_not_count_towards_the_limit(repo):
    repo.write("a.yml", "# readyhook: ignore-file[fixed-pause]\n" + "- pause: seconds=1\n" * 501)
    repo.write("b.yml", "- pause: seconds=1  # readyhook: ignore[fixed-pause]\n" * 501 + "- pause: seconds=1\n")
    assert repo.places() == [("b.yml", "fixed-pause")]


@pytest.mark.parametrize("pattern", ["*a" * 30 + "b", "a" + "*" * 30 + "b", "**/" * 30 + "b", "[" * 500_000], ids=len)
def test_a_hostile_pattern_does_not_hang_the_run(repo, pattern):
    repo.write(".gitignore", pattern)
    repo.write("a/" * 30 + "a" * 100 + ".py", LOAD)
    assert len(repo.findings()) == 1


BUSY_LINTER = """
import os, signal
from readyhook_lint import cli
from readyhook_lint.run import checking
os.sched_getaffinity = lambda pid: {0, 1}
checking.check = lambda job: (os.write(1, b"%d\\n" % os.getpid()), signal.pause())
cli.main([])
"""


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_workers_do_not_outlive_the_linter(repo, ending):
    for number in range(5000):
        repo.write(f"{number}.yml", "")
    with subprocess.Popen([sys.executable, "-c", BUSY_LINTER], stdout=subprocess.PIPE) as linter:
        workers = {int(linter.stdout.readline()) for _ in range(2)}
        assert linter.pid not in workers
        linter.send_signal(ending)
        try:
            # The pipe ends only when the last process that holds it has.
            linter.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            for pid in workers:
                os.kill(pid, signal.SIGKILL)
            raise


def test_a_package_managers_vendor_folder_is_skipped(repo):
    repo.write("vendor/a/a.py", LOAD)
    assert len(repo.findings()) == 1
    repo.write("composer.json", "{}")
    assert repo.findings() == []


def test_a_link_to_a_generated_file_is_not_unreadable(repo):
    (repo.root / "a.yml").symlink_to("build/a.yml")
    assert repo.places() == [("a.yml", "unreadable-file")]
    repo.write(".gitignore", "build/\n")
    assert repo.findings() == repo.findings("a.yml") == []


def test_a_broken_link_out_of_the_project_is_none_of_its_files(repo):
    (repo.root / "a.py").symlink_to(repo.root.parent / "a-package/a.py")
    assert repo.findings() == []


def test_an_inventory_may_be_ini_under_any_name(repo):
    for name in "inventories/demo.yml", "hosts.yml", "demo.yml":
        repo.write(name, "# The demo\n[web]\nweb1\n")
    assert repo.places() == [("demo.yml", "unreadable-file")]


def test_an_editors_copy_and_a_template_with_other_marks_are_not_unreadable(repo):
    repo.write("tasks/main.yml.save", "- name: a: b\n")
    repo.write("templates/secrets.yaml.j2", "a: [% b %]\n")
    assert repo.places() == []
