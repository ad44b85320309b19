"""YAML by meaning, held to PyYAML for version 1.1 and to ruamel.yaml for 1.2."""

import itertools
import random
import re
import warnings

import pytest
import yaml
from ruamel.yaml import YAML

import readyhook
from readyhook.formats import values
from readyhook.formats.yaml.file import YamlFile
from tests.formats import awkward

SCALARS = re.findall(
    r"\S+",
    """
yes Yes true True TRUE on y n no off false ~ null Null 0 -0 +0 00 1 +1 01 1.0 1.00 1. 1e0 1.0e+0 7 07 007 8 08 010 0o10
10 15 0o17 017 0xf 0xF 0XF 0b1111 1_5 1000 1_000 1e3 1.0e+3 1000.0 .5 0.5 -.5 -0.5 0.0 -0.0 90 1:30 22:22 8080:80
.inf .Inf +.inf -.inf 2001-01-01 2001-1-1 2001-01-01T00:00:00Z 1.2.3 10.0.0.1 30s e3 _1 . + a
""",
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.yaml"


def typed(value):
    if isinstance(value, dict):
        return sorted((repr(key), typed(entry)) for key, entry in value.items())
    return [typed(entry) for entry in value] if isinstance(value, list) else repr(value)


def readings(text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return typed(list(yaml.safe_load_all(text))), typed(list(YAML(typ="safe", pure=True).load_all(text)))


def test_no_change_that_a_reader_sees_is_missed():
    read = {f"k: {text}\n": None for each in SCALARS for text in (each, f"'{each}'")}
    read = {text: readings(text) for text in read}
    contents = {text: YamlFile("a", text, {}) for text in read}
    same = [(a, b) for a, b in itertools.combinations(read, 2) if contents[a].against(b.encode()).same_meaning]
    assert len(same) > 10
    assert [(a, b) for a, b in same if read[a] != read[b]] == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a: 1\nb: [x, y z]\n", "# note\n---\na: 1\nb:\n  - 'x'\n  - \"y z\"\n..."),
        ("a: &x {k: v}\nb: *x\n", '{"a": {"k": "v"}, "b": {"k": "v"}}'),
        ("a: [16, 1.1, ~, True, 10.0.0.1, 8080:80, 30s]", "a: [16, 1.1, null, true, '10.0.0.1', '8080:80', '30s']"),
        ("a: |\n  one\n  two\n", 'a: "one\\ntwo\\n"'),
        ("\ufeffa: 1\r\nb: !!str 2\r\n", "a: 1\nb: '2'"),
        ("a: !Ref x\n---\nb: 1\n", "---\na: !Ref 'x'\n---\nb: 1\n"),
    ],
)
def test_another_spelling_is_left_alone(path, old, new):
    path.write_bytes(old.encode())
    assert readyhook.render_yaml(path, new).outcome == "unchanged"
    assert path.read_bytes() == old.encode()
    assert readyhook.render_yaml(path, new, compare="bytes").outcome == "tidied"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a: yes", "a: true"),
        ("a: 1.1", "a: 1.10"),
        ("a: {b: 1, c: 2}", "a: {c: 2, b: 1}"),
        ("a: yes", "a: 'yes'"),
        ("a: 0o17", "a: 15"),
        ("a: 1_000", "a: 1000"),
        ("a: 1", "a: 1.0"),
        ("a: 1", "a: true"),
        ("a: 0.1", "a: 0.10000000000000000001"),
        ("1: a", "'1': a"),
        ("on: a", "'on': a"),
        ("{on: a, yes: b}", "{yes: b, on: a}"),
        ("a: [1, 2]", "a: [2, 1]"),
        ("a: {}", "a: []"),
        ("a:", "{}"),
        ("a: !secret x", "a: x"),
        ("a: !one {b: 1}", "a: !other {b: 1}"),
        ("a: 1\na: 2", "a: 2"),
        ("a: 1\n---\nb: 2", "a: 1\nb: 2"),
        ("a: 1\n---\n", "a: 1\n"),
        ("a: &x {k: v}\nb: {<<: *x}", "a: {k: v}\nb: {k: v}"),
        ("#cloud-config\na: 1", "a: 1"),
        ("%YAML 1.1\n---\na: no", "a: no"),
        ("a: 'x\x85y'", "a: 'x y'"),
        ("a: [", "a: []"),
    ],
)
def test_what_some_reader_tells_apart_is_a_change(path, old, new):
    path.write_bytes(old.encode())
    assert readyhook.render_yaml(path, new).outcome == "updated"
    assert path.read_bytes() == new.encode()


def test_data_reaches_both_readers(path):
    strings = [*awkward.strings(3, 100), *SCALARS]
    data = {
        "list": strings,
        "map": {text: text for text in strings if text != "<<"},
        80: [1, 1.0, 1e20, True, None, {}],
    }
    readyhook.render_yaml(path, data)
    assert readings(path.read_text("utf-8")) == (typed([data]),) * 2
    for other in [], {}, [["a"]], 5:
        readyhook.render_yaml(path, other)
        assert yaml.safe_load(path.read_text()) == other


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("a: 'hunter2", "not valid YAML at line 1"),
        ("a: 1\n'a': hunter2", 'line 2: the key "a" appears twice'),
        ("a: {{ hunter2 }}", "quote a value that starts with {{"),
        ("a: *hunter2", "no finished anchor"),
        ("a:\n\t- hunter2", "indented with a tab"),
        ("[" * 200, "nested deeper"),
        ({"a": {"hunter2"}}, "a: it is of type set"),
        (b"hunter2", "of type bytes"),
    ],
)
def test_bad_input_is_refused(path, source, reason):
    with pytest.raises(readyhook.RenderError, match=reason) as refusal:
        readyhook.render_yaml(path, source)
    assert "hunter2" not in str(refusal.value)
    assert not path.exists()


def test_a_diff_shows_types_and_masks_secrets(path):
    path.write_text("port: 80\nsame: 1\n")
    variables = [{"name": "DB_PASSWORD", "value": "hunter2"}]
    data = {"port": "80", "same": 1, "db": {"password": ["hunter2"]}, "env": variables, "kind": "Secret"}
    change = readyhook.render_yaml(path, {**data, "data": {"a": "hunter2"}, "own": "hunter2"}, secrets="own")
    assert change.changed_keys == ["data", "db", "env", "kind", "own", "port"]
    assert "-port: 80\n" in change.diff
    assert '+port: "80"\n' in change.diff
    assert "hunter2" not in change.diff
    assert "hunter2" not in readyhook.render_yaml(path.with_name("secrets.yaml"), {"wifi": "hunter2"}).diff


COMMENTED = """\
---
# The server
server:
    host:   "localhost"   # or an address
    port: 0x50
    tls: no
    peers:
    - a   # first
    - b

    # Leave these alone
    limits: {open: 10, rate: ~}
motd: |
    Hello

# The end
"""


@pytest.mark.parametrize(
    ("data", "old", "new"),
    [
        ({"server": {"host": "db"}}, '"localhost"', '"db"'),
        ({"server": {"tls": "no"}}, "tls: no", 'tls: "no"'),
        ("server: {tls: yes}", "tls: no", "tls: yes"),
        ({"server": {"peers": ["c"]}}, "- a   # first\n    - b", "- c"),
        ({"server": {"peers": ["a", "b", {"c": 1, "d": 2}]}}, "- b\n", "- b\n    - c: 1\n      d: 2\n"),
        ({"server": {"peers": ["b", "a"]}}, "- a   # first\n    - b", "- b\n    - a   # first"),
        ({"server": {"peers": None}}, "\n    - a   # first\n    - b", " null"),
        ({"server": {"limits": {"open": 5, "new": "a, b"}}}, "10, rate: ~", '5, rate: ~, new: "a, b"'),
        ({"server": {"log": {"level": 1}}}, "~}\n", "~}\n    log:\n        level: 1\n"),
        ({"motd": "Bye"}, "|\n    Hello", "Bye"),
        ({"new": True}, "Hello\n", "Hello\nnew: true\n"),
        (
            {"server": {"host": "a\nb\n"}},
            '  "localhost"   # or an address',
            "|   # or an address\n        a\n        b",
        ),
        ({"server": {"port": 80, "limits": {}}}, "", ""),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_merge_touches_nothing_else(path, data, old, new, newline):
    path.write_bytes(COMMENTED.replace("\n", newline).encode())
    assert readyhook.render_yaml(path, data, merge=True).changed == bool(old)
    assert path.read_bytes().decode() == COMMENTED.replace(old, new).replace("\n", newline)
    assert not readyhook.render_yaml(path, data, merge=True, compare="bytes")


def test_the_comments_of_what_is_replaced_go_with_it(path):
    path.write_text("a:  # about a\n  b: 1  # about b\nc: 2\n")
    readyhook.render_yaml(path, {"a": [1]}, merge=True)
    assert path.read_text() == "a:  # about a\n  - 1\nc: 2\n"


def test_a_merge_finds_a_key_that_is_not_text_to_every_reader(path):
    path.write_text("on: {a: 1}\n80: a\n")
    readyhook.render_yaml(path, {"on": {"b": 2}, "80": "b"}, merge=True)
    assert path.read_text() == "on: {a: 1, b: 2}\n80: b\n"


def test_a_merge_keeps_what_aliases_bring(path):
    text = "base: &base\n  db: {host: a, port: 1}\nprod:\n  <<: *base\ntest: *base  # the same\n"
    path.write_text(text)
    data = {"prod": {"db": {"host": "b"}}, "test": {"x": 1}}
    readyhook.render_yaml(path, data, merge=True)
    assert yaml.safe_load(path.read_text()) == values.merged(yaml.safe_load(text), data)
    assert "# the same" in path.read_text()
    with pytest.raises(readyhook.RenderError, match="under an anchor"):
        readyhook.render_yaml(path, {"base": {"x": 1}}, merge=True)


@pytest.mark.parametrize(
    "text", ["", "# a: 1", "---\n# a: 1\n", "# a: 1\n---\n...\n", "{}", "a:", "a: 1", "c: 1\n      # a: 1"]
)
def test_a_merge_into_next_to_nothing(path, text):
    path.write_text(text)
    readyhook.render_yaml(path, {"a": {"b": "x\ny\n"}, "c": 1}, merge=True)
    assert yaml.safe_load(path.read_text()) == {"a": {"b": "x\ny\n"}, "c": 1}
    assert ("# a: 1" in path.read_text()) == ("# a: 1" in text)


def test_random_merges_into_every_layout():
    chance, strings = random.Random(5), [text for text in awkward.strings(5, 30) if text != "<<"]

    def tree(depth):
        kind = chance.choice(["map", "map", "list", "text", "text", "other"][3 * (depth > 2) : 6 if depth else 1])
        if kind == "map":
            return {key: tree(depth + 1) for key in chance.sample(["a", "b", "c", "no", 1], chance.randint(0, 4))}
        if kind == "list":
            return [tree(depth + 1) for _ in range(chance.randint(0, 2))]
        return chance.choice(strings if kind == "text" else [None, 1, 1.5, True, "x\ny\n", "x\n\n"])

    for _ in range(300):
        old, given = tree(0), tree(0)
        style = {"default_flow_style": chance.choice([True, False, None]), "indent": chance.choice([2, 4])}
        text = yaml.safe_dump(old, default_style=chance.choice([None, None, "|", '"']), width=30, **style)
        merged = YamlFile("a", given, {"merge": True}).against(text.encode()).data.decode()
        assert typed(yaml.safe_load(merged)) == typed(values.merged(old, given)), (text, given)


@pytest.mark.parametrize(
    ("text", "data", "reason"),
    [
        ("a: [", {"a": 1}, "cannot merge into .*not valid YAML"),
        ("a: 1\na: 2", {"a": 1}, "appears twice"),
        ("- a", {"a": 1}, "top level is not a map"),
        ("a: 1\n---\nb: 1", {"a": 1}, "2 documents"),
        ("a: 1", [1], "only one map"),
        ("a: !include b.yaml", {"a": {"c": 1}}, "a has the tag !include"),
        ("a: !include b.yaml", {"a": 1}, "a has the tag !include"),
        ("a: !override {b: 1}", {"a": [1]}, "a has the tag !override"),
    ],
)
def test_a_merge_that_would_lose_something_is_refused(path, text, data, reason):
    path.write_text(text)
    with pytest.raises(readyhook.RenderError, match=reason):
        readyhook.render_yaml(path, data, merge=True)
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("text", "data", "options", "merged"),
    [
        ("a: !override\n  b: 1\n", {"a": {"c": 2}}, {}, "a: !override\n  b: 1\n  c: 2\n"),
        ("a: !override {}\n", {"a": {"c": 2}}, {}, "a: !override\n  c: 2\n"),
        ("a: !override [1]\n", {"a": [2]}, {}, "a: !override [2]\n"),
        ("a: !secret x\n", {"a": "y z"}, {}, "a: y z\n"),
        ("a:\n- x  # one\n- y\n", {"a": ["z", "x", "z"]}, {"append": True}, "a:\n- x  # one\n- y\n- z\n"),
        ("a: [1]\n", {"a": [True, 1], "b": [2]}, {"append": True}, "a: [1, true]\nb:\n  - 2\n"),
        ("a:\n  b: 1  # b\n  c: 2\n# d\nd: 3", {}, {"unset": ["a.b", "d", "e.f"]}, "a:\n  c: 2\n# d\n"),
        ("a:  # a\n  b:\n  - 1\nc: 1\n", {"c": 2}, {"unset": "a.b"}, "a: {}  # a\nc: 2\n"),
        ("a: {b: 1, c.d: 2, e: 3}\n", {}, {"unset": ["a.c.d", "a.e"]}, "a: {b: 1}\n"),
        ("# a\na: !include b\n", {}, {"unset": "a"}, "# a\n{}\n"),
    ],
)
def test_a_merge_with_tags_unset_and_append(path, text, data, options, merged):
    path.write_text(text)
    assert readyhook.render_yaml(path, data, merge=True, **options)
    assert path.read_text() == merged
    assert not readyhook.render_yaml(path, data, merge=True, **options)


def test_unset_refuses_what_it_cannot_do_and_makes_no_file(path):
    assert not readyhook.render_yaml(path, {}, merge=True, unset="a")
    path.write_text("a: &a {b: 1}\nc:\n  <<: *a\n  d: 1\n")
    for name in "a", "a.b", "c.b":
        with pytest.raises(readyhook.RenderError, match="under an anchor"):
            readyhook.render_yaml(path, {}, merge=True, unset=name)
    with pytest.raises(readyhook.RenderError, match="both set and unset"):
        readyhook.render_yaml(path, {"d": {"e": 1}}, merge=True, unset="d.e")
    with pytest.raises(readyhook.RenderError, match="only with merge"):
        readyhook.render_yaml(path, {}, append=True)


def test_data_has_no_order_and_no_spelling(path):
    path.write_text("b: 1.10\na: 0x10\n")
    assert not readyhook.render_yaml(path, {"a": 16, "b": 1.1})
