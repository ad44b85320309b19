"""Every value comes back from the real readers byte for byte, or is refused."""

import itertools
import random
import subprocess
import sys

import pytest

import readyhook
from readyhook.formats import quoting
from readyhook.formats.env import readers as env_readers
from tests.formats import awkward, readers

ALL = list(readers.READ)
SETS = [names for size in range(1, 6) for names in itertools.combinations(ALL, size)]


def writable(value, names):
    try:
        quoting.env_quote(value, names)
    except readyhook.RenderError:
        return False
    return True


@pytest.mark.parametrize("names", SETS, ids="+".join)
def test_each_reader_of_a_set_gets_every_accepted_value(tmp_path, names):
    values = [value for value in awkward.strings(str(names), 1000 // len(names)) if writable(value, names)]
    if readers.OLD_DOTENV and "dotenv" in names and len(names) > 1:
        values = [value for value in values if not value.endswith("\\")]
    variables = {f"K{number}": value for number, value in enumerate(values)}
    assert len(variables) > 20
    readyhook.render_env(tmp_path / "a.env", variables, readers=names)
    for name in names:
        assert readers.READ[name](tmp_path / "a.env") == variables, name
    if "shell" in names:
        assert readers.shell(tmp_path / "a.env", "bash") == variables
    if names == ("docker",):
        assert readers.compose(tmp_path / "a.env", format="raw") == variables
    assert not readyhook.render_env(tmp_path / "a.env", dict(reversed(list(variables.items()))), readers=names)


@pytest.mark.parametrize("name", ALL)
def test_a_lone_reader_is_refused_only_what_it_cannot_read(name):
    for value in awkward.strings(name, 2000):
        impossible = name == "docker" and ("\n" in value or value.endswith("\r"))
        assert writable(value, name) != impossible, repr(value)


def hand_written_lines(name, count):
    chance = random.Random(name)
    for value in awkward.strings(name, count):
        quote = chance.choice(["", "", "'", '"'])
        start = chance.choice(["K=", "K=", "K=", "export K=", " K=", "K = ", "# note\nK=", "K: "])
        yield f"{start}{quote}{value}{quote}{chance.choice(['', '', ' ', ' # note', chr(13)])}\n"


@pytest.mark.parametrize("name", ALL)
def test_whatever_we_read_from_a_hand_written_line_the_real_reader_reads_too(tmp_path, name):
    """Otherwise a change could be missed."""
    text, expected = "", {}
    for number, line in enumerate(hand_written_lines(name, 6000)):
        line = line.replace("K", f"K{number}", 1)
        if name == "dotenv" and readers.OLD_DOTENV and ("\\\\" in line or "#" in line):
            continue
        try:
            entries = list(env_readers.READERS[name].scan(f"{line}END=\n"))
        except readyhook.UsageError:
            continue
        if [entry.key for entry in entries] == [f"K{number}", "END"] and entries[0].value is not None:
            text += line
            expected[f"K{number}"] = entries[0].value
    assert len(expected) > 300
    (tmp_path / "a.env").write_bytes(text.encode())
    assert readers.READ[name](tmp_path / "a.env") == expected


@pytest.mark.parametrize(
    ("value", "names", "reason"),
    [
        ("hunter2\n", ["docker"], "it holds a newline, which `docker run --env-file` cannot read"),
        ("hunter2\r", ["docker"], "ends in a carriage return"),
        ("hunter2" * 10_000, ["docker"], "64 KiB"),
        ("hunter2\0", ["compose"], "NUL"),
        ("hunter2\ud800", ["compose"], "not valid Unicode"),
        ("hunter2 $x", ["docker", "shell"], "give each reader its own file"),
        (["hunter2"], ["compose"], "of type list"),
        (b"hunter2", ["compose"], "of type bytes"),
        (float("nan"), ["compose"], "not a finite number"),
    ],
    ids=range(9),
)
def test_a_refusal_names_the_key_and_the_reason_but_not_the_value(tmp_path, value, names, reason):
    with pytest.raises(readyhook.RenderError) as refusal:
        readyhook.render_env(tmp_path / "new/a.env", {"DB_PASSWORD": value}, readers=names)
    assert "cannot write DB_PASSWORD to " in str(refusal.value)
    assert reason in str(refusal.value)
    assert "hunter2" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("a b", "compose"),
        ("A=hunter2", "docker"),
        ("a.b", "shell"),
        ("1A", "systemd"),
        ("", "dotenv"),
        ("UID", "shell"),
    ],
)
def test_a_name_that_a_reader_would_not_give_back_is_refused(tmp_path, key, name):
    with pytest.raises(readyhook.RenderError, match="name") as refusal:
        readyhook.render_env(tmp_path / "a.env", {key: "x"}, readers=name)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("name", ["compose", "docker", "dotenv"])
def test_names_with_dots_and_dashes_reach_the_readers_that_take_them(tmp_path, name):
    variables = {"discovery.type": "single-node", "a-b": "1", "export": "2", "exported": "3"}
    readyhook.render_env(tmp_path / "a.env", variables, readers=name)
    assert readers.READ[name](tmp_path / "a.env") == variables


def test_values_that_may_cause_trouble_later_get_a_warning(tmp_path):
    variables = {"A": " a\\", "B": "b" * (128 << 10), "C": "c\\"}
    old_dotenv, too_long = readyhook.render_env(tmp_path / "a.env", variables, readers=["compose", "dotenv"]).warnings
    assert (old_dotenv[0], "1.2.4" in old_dotenv, too_long[0], "128 KiB" in too_long) == ("A", True, "B", True)


def test_plain_values_stay_unquoted_and_other_types_have_one_spelling(tmp_path):
    variables = {
        "A": "/var/log",
        "B": "http://h:1/a,b",
        "C": True,
        "D": False,
        "E": None,
        "F": 8,
        "G": 0.5,
        "H": tmp_path,
    }
    readyhook.render_env(tmp_path / "a.env", variables, readers=ALL)
    expected = f"A=/var/log\nB=http://h:1/a,b\nC=true\nD=false\nE=\nF=8\nG=0.5\nH={tmp_path}\n"
    assert (tmp_path / "a.env").read_text() == expected


@pytest.mark.slow
@pytest.mark.parametrize("reader", ["compose", "shell", "systemd", "dotenv"])
def test_a_value_of_millions_of_escapes_fits_in_memory(tmp_path, reader):
    code = f"""
import resource, readyhook
resource.setrlimit(resource.RLIMIT_AS, (350 << 20, 350 << 20))
print(readyhook.render_env("a.env", {{"A": "a'$\\"\\\\ " * 600_000}}, readers="{reader}").outcome)
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "created\n"
