"""Env files that are already there: compared in their reader's dialect, and merged into."""

import random

import pytest

import readyhook
from tests.formats import awkward, readers

ROUNDS = 300
WANTED = {"A": "1", "B": "two words"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.env"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("compose", b"\xef\xbb\xbf# note\r\nexport B=\"two words\" # why\r\n\r\nA = '1'"),
        ("compose", b"A=0\nB=two words\nA: 1\n"),
        ("docker", b"\xef\xbb\xbf  # note\r\nB=two words\r\nA=1"),
        ("shell", b"#!/bin/sh\nexport A=1 # why\nB=two\\ 'words'"),
        ("systemd", b"; note\r\nA = 1\r\nB=two words  "),
        ("dotenv", b"export A=1 # why\r\nB='two words'"),
    ],
)
def test_a_file_with_the_same_values_is_not_touched(path, name, data):
    path.write_bytes(data)
    assert readers.READ[name](path) == WANTED
    assert readyhook.render_env(path, WANTED, readers=name).outcome == "unchanged"
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    ("name", "data", "keys"),
    [
        ("compose", b"A=1\nB='two words'\nC=\n", ["C"]),
        ("compose", b"A=${X:-1}\nB='two words'\n", ["A"]),
        ("compose", b"A\nB='two words'\n", ["A"]),
        ("compose", b"A=1\nB='two words\n", ["A", "B"]),
        ("compose", "A=1\nB='two words'\n".encode("utf-16"), ["A", "B"]),
        ("compose", bytes(range(256)), ["A", "B"]),
        ("docker", b"A=1\nB='two words'\n", ["B"]),
        ("shell", b"A=1\r\nB='two words'\r\n", ["A", "B"]),
        ("shell", b"\xef\xbb\xbfA=1\nB='two words'\n", ["A", "B"]),
        ("shell", b"A=1\nB='two words'\nunset A\n", ["A", "B"]),
        ("systemd", b"export A=1\nB='two words'\n", ["A", "B"]),
        ("systemd", b"A=1 # why\nB='two words'\n", ["A"]),
    ],
)
def test_a_file_that_differs_or_cannot_be_parsed_is_replaced(path, name, data, keys):
    path.write_bytes(data)
    change = readyhook.render_env(path, WANTED, readers=name)
    assert (change.outcome, change.changed_keys) == ("updated", keys)
    assert readers.READ[name](path) == WANTED


def test_text_is_written_as_it_stands_and_compared_by_its_values(path):
    text = "# note\nA=1\nURL=http://${HOST}/\n"
    readyhook.render_env(path, "\ufeff" + text.replace("\n", "\r\n"))
    assert path.read_bytes() == text.encode()
    assert not readyhook.render_env(path, "URL=http://${HOST}/\nA='1'\n")
    assert readyhook.render_env(path, "HOST=h\nURL=http://${HOST}/\nA=1\n").changed_keys == ["HOST", "URL"]
    assert readyhook.render_env(path, "URL=http://${HOST}/\nHOST=h\nA=1\n").changed_keys == ["URL"]


@pytest.mark.parametrize(
    ("text", "names", "reason"),
    [
        ("A=1\nB='hunter2\n", ["compose"], "line 2"),
        ("B='hunter2'\n", ["compose", "docker"], "different values"),
        ("# note\rB=hunter2\r", ["compose"], "carriage return alone"),
        ("A=1\nB='hunter2'\r\n", ["shell"], "would keep the CR in B"),
    ],
)
def test_text_that_a_reader_would_misread_is_refused(path, text, names, reason):
    with pytest.raises(readyhook.RenderError, match=reason) as refusal:
        readyhook.render_env(path, text, readers=names)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "variables"),
    [("A='1'\r\nB='two words'", WANTED), ("A='1\r\n2'\r\n", {"A": "1\n2"}), ("A='1\r\n2'", {"A": "1\r\n2"})],
)
def test_an_editors_crlf_does_not_reach_a_shells_values(path, text, variables):
    readyhook.render_env(path, text, readers="shell")
    assert readers.shell(path) == variables


def test_a_merge_keeps_everything_else(path):
    path.write_bytes(b'# top\r\nexport A=1 # why\r\nOLD=x\r\n\r\nKEPT="${X}"')
    change = readyhook.render_env(path, {"A": "a b", "NEW": 2}, merge=True, unset=["OLD", "NEVER"])
    assert change.changed_keys == ["A", "NEW", "OLD"]
    assert path.read_bytes() == b"# top\r\nexport A='a b' # why\r\n\r\nKEPT=\"${X}\"\r\nNEW=2\r\n"
    assert not readyhook.render_env(path, {"A": "a b"}, merge=True, unset="OLD")


@pytest.mark.parametrize("name", readers.READ)
def test_merges_into_awkward_files_are_exact(path, name):
    chance = random.Random(name)
    values = [value for value in awkward.strings(name, 300) if name != "docker" or not {"\n", "\r"} & set(value)]
    before = {f"K{number}": value for number, value in enumerate(values)}
    readyhook.render_env(path, before, readers=name)
    path.write_bytes(b"# first\n" + path.read_bytes() + b"# last")
    keys = chance.sample(list(before), 200)
    new = {key: chance.choice(values) for key in [*keys[:100], "NEW"]}
    readyhook.render_env(path, new, readers=name, merge=True, unset=keys[100:])
    assert readers.READ[name](path) == {key: value for key, value in {**before, **new}.items() if key not in keys[100:]}
    assert path.read_bytes().startswith(b"# first\n")
    assert b"\n# last\n" in path.read_bytes()


def test_a_merge_does_not_throw_away_what_it_cannot_parse(path):
    path.write_text("A=1\nif true; then B=2; fi\n")
    with pytest.raises(readyhook.RenderError, match=r"cannot merge into .*line 2"):
        readyhook.render_env(path, {"A": 2}, readers="shell", merge=True)
    assert path.read_text() == "A=1\nif true; then B=2; fi\n"


@pytest.mark.parametrize(
    ("name", "odd"),
    [
        ("systemd", "[cluster]\n"),
        ("systemd", "ulimit -n 2048\n"),
        ("systemd", 'NAME="a" # who\n'),
        ("systemd", "NAME='a' \"b\"c'd'\n"),
        ("systemd", 'export NAME="a\nLEVEL=3\n"\n'),
        ("dotenv", "'name'=b\n"),
        ("dotenv", "ulimit -n 2048\n"),
    ],
)
def test_a_merge_keeps_odd_lines_that_the_reader_gets_past(path, name, odd):
    path.write_text(f"LEVEL=1\n{odd}")
    before = readers.READ[name](path)
    assert readyhook.render_env(path, {"LEVEL": 2}, readers=name, merge=True).changed_keys == ["LEVEL"]
    assert (path.read_text(), readers.READ[name](path)) == (f"LEVEL=2\n{odd}", {**before, "LEVEL": "2"})
    assert not readyhook.render_env(path, {"LEVEL": 2}, readers=name, merge=True)
    with pytest.raises(readyhook.RenderError, match="line 1"):
        readyhook.render_env(path, odd, readers=name, merge=True)


@pytest.mark.parametrize("name", ["systemd", "dotenv"])
def test_a_merge_into_scrambled_lines_is_exact_or_refused(path, name):
    chance, merged = random.Random(name), 0
    pieces = [
        "A",
        "B",
        "A=",
        "B=",
        "\nA=",
        "\n",
        "\n",
        " ",
        "=",
        "'",
        '"',
        "'B'",
        '"x"',
        "#",
        ";",
        "\\",
        "export ",
        "[s]",
    ]
    for _ in range(ROUNDS):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 10))) + "\n"
        path.write_text(text)
        before = readers.READ[name](path)
        value = before.get("A") or "new"
        for wanted in value, "new":
            try:
                readyhook.render_env(path, {"A": wanted}, readers=name, merge=True)
            except readyhook.RenderError:
                continue
            merged += 1
            assert readers.READ[name](path) == {**before, "A": wanted}, text
    assert merged > ROUNDS


def test_unsetting_in_a_missing_file_creates_nothing(path):
    assert not readyhook.render_env(path, {}, merge=True, unset=["A"])
    assert not path.exists()


def test_an_export_in_text_counts_whoever_else_reads_the_file(path):
    path.write_text("A=1\nB=2\n")
    assert readyhook.render_env(path, "export A=1\nB=2\n", readers=["compose", "shell"]).changed_keys == ["A"]
    assert not readyhook.render_env(path, "A=1\nB=2\n", readers="compose")


def test_a_merge_of_text_brings_its_exports(path):
    path.write_text("A=1 # why\nB=0\nexport C=0\n")
    text = "export A=1\nexport B=2\nC=3\nexport D=4\n"
    assert readyhook.render_env(path, text, readers="shell", merge=True).changed_keys == ["A", "B", "C", "D"]
    assert path.read_text() == "export A=1 # why\nexport B=2\nexport C=3\nexport D=4\n"
    assert not readyhook.render_env(path, text, readers="shell", merge=True)
    with pytest.raises(readyhook.RenderError, match="exported without a value"):
        readyhook.render_env(path, "export E\n", readers="shell", merge=True)


def test_a_merge_loses_no_line_that_ends_in_a_carriage_return(tmp_path):
    (tmp_path / "a").write_bytes(b"A=1\rB=2\r")
    with pytest.raises(readyhook.RenderError, match="a carriage return alone"):
        readyhook.render_env(tmp_path / "a", {"A": 5}, merge=True)
    readyhook.render_env(tmp_path / "a", {"A": 5}, merge=True, readers="systemd")
    assert (tmp_path / "a").read_bytes() == b"A=5\rB=2\r"
