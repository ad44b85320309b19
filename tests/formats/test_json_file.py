import json

import ops
import pytest
from ops import testing

import readyhook
from readyhook.charm import in_container
from readyhook.formats.json.file import JsonFile
from tests.formats import awkward


@pytest.fixture
def path(tmp_path):
    return tmp_path / "daemon.json"


def test_data_is_read_back(path):
    data = {"list": awkward.strings(4, 50), "": [1, 1.0, True, None, {}]}
    assert readyhook.render_json(path, data).changed_keys == ['""', "list"]
    assert repr(json.loads(path.read_bytes())) == repr(data)
    assert readyhook.render_json(path, [1]).outcome == "updated"
    assert path.read_text() == "[\n  1\n]\n"


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        ('{"a": 1, "b": ["\\u00e9", 1.50, 1e2]}', '{"b":["é",1.5,100.0],\r\n\t"a":1}', None),
        ('{"a": 1}', '{"a": 1.0}', ["a"]),
        ('{"a": 1}', '{"a": true}', ["a"]),
        ('{"a": 1}', '{"a": "1"}', ["a"]),
        ('{"a": 0.1}', '{"a": 0.10000000000000000001}', ["a"]),
        ('{"a": null, "b": 1}', '{"b": 1}', ["a"]),
        ("[1, 2]", "[2, 1]", []),
        ("[]", "{}", []),
        ('{"a": 1, "a": 2}', '{"a": 2}', ["a"]),
        ('\ufeff{"a": 1}', '{"a": 1}', ["a"]),
        ("", "{}", []),
    ],
)
def test_what_is_a_change(path, old, new, keys):
    path.write_bytes(old.encode())
    change = readyhook.render_json(path, new)
    assert (change.outcome, change.changed_keys) == (("unchanged", []) if keys is None else ("updated", keys))
    assert path.read_bytes().decode() == (old if keys is None else new)
    assert "the values are the same" not in change.diff


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ('{"a": "hunter2",\n}', "not valid JSON at line"),
        ("{\n// hunter2\n}", "line 2: JSON has no comments"),
        ('{"a": 1, "a": "hunter2"}', 'the key "a" appears twice'),
        ('{"a": NaN}', "a number that JSON cannot express"),
        ("a: hunter2", "not valid JSON at line 1"),
        ("", "it is empty"),
        ("[" * 200 + "]" * 200, "nested deeper"),
        ({"a": float("inf")}, "a: it is not a finite number"),
    ],
)
def test_bad_input_is_refused(path, source, reason):
    with pytest.raises(readyhook.RenderError, match=reason) as refusal:
        readyhook.render_json(path, source)
    assert "hunter2" not in str(refusal.value)
    assert not path.exists()


def test_a_merge_keeps_the_other_keys_their_order_and_their_numbers(path):
    path.write_text('{\n\t"z": 1.10, "big": 1e999, "dns": ["a"], "log-opts": {"max-size": "1m", "tag": "\\ud800é"}}')
    data = {"dns": ["b"], "log-opts": {"max-size": "5m"}, "token": "hunter2"}
    change = readyhook.render_json(path, data, merge=True)
    assert (change.changed_keys, "hunter2" in change.diff) == (["dns", "log-opts", "token"], False)
    assert path.read_text("utf-8") == (
        '{\n\t"z": 1.10,\n\t"big": 1e999,\n\t"dns": [\n\t\t"b"\n\t],\n'
        '\t"log-opts": {\n\t\t"max-size": "5m",\n\t\t"tag": "\\ud800é"\n\t},\n\t"token": "hunter2"\n}\n'
    )
    assert not readyhook.render_json(path, json.dumps(data), merge=True, compare="bytes")


@pytest.mark.parametrize("old", [None, b"", b"\n", b"{}", b'\xef\xbb\xbf{"a": 0}', '{"a": 0}'.encode("utf-16")])
def test_a_merge_into_next_to_nothing(path, old):
    if old is not None:
        path.write_bytes(old)
    assert readyhook.render_json(path, {"a": {"b": 1}}, merge=True)
    assert json.loads(path.read_text()) == {"a": {"b": 1}}


@pytest.mark.parametrize("old", [b'{"a": 1,}', b"[]", b'{"a": 1, "a": 2}', b'{"a": "caf\xe9"}'])
def test_a_merge_that_would_lose_something_is_refused(path, old):
    path.write_bytes(old)
    with pytest.raises(readyhook.RenderError, match="cannot merge into"):
        readyhook.render_json(path, {"b": 1}, merge=True)
    assert path.read_bytes() == old


@pytest.mark.filterwarnings("ignore:Harness is deprecated")
def test_yaml_and_json_are_merged_in_a_container():
    harness = testing.Harness(ops.CharmBase, meta="name: a\ncontainers: {app: {}}")
    harness.set_can_connect("app", True)
    container = harness.model.unit.get_container("app")
    for render, text, merged in [
        (readyhook.render_yaml, "a: 1  # note\n", "a: 2  # note\n"),
        (readyhook.render_json, '{"a": 1}', '{\n  "a": 2\n}\n'),
    ]:
        place = in_container(container, f"/etc/{render.__name__}")
        assert render(place, text).outcome == "created"
        assert [render(place, {"a": 2}, merge=True).outcome for _ in range(2)] == ["updated", "unchanged"]
        assert container.pull(place.name).read() == merged
    harness.cleanup()


def test_a_merge_unsets_and_appends(tmp_path):
    path = tmp_path / "daemon.json"
    path.write_text('{"dns": ["a", 1], "log-opts": {"max-file": "5", "a.b": 1, "c": 2}}')
    options = {"merge": True, "append": True, "unset": ["log-opts.max-file", "log-opts.a.b", "none.such"]}
    assert readyhook.render_json(path, {"dns": ["b", "a", True]}, **options)
    assert json.dumps(json.loads(path.read_text())) == '{"dns": ["a", 1, "b", true], "log-opts": {"c": 2}}'
    assert not readyhook.render_json(path, {"dns": ["b"]}, **options)


@pytest.mark.parametrize("text", ['{"a": 1 // b\n}', '// b\n{"a": 1}', '{"a": /* b */ 1}', '{"a": true//b\n}'])
def test_data_with_comments_is_refused(text):
    with pytest.raises(readyhook.UsageError, match="comment at line 1"):
        JsonFile.load_data(text, "it")
    assert JsonFile.load_data('{"a": "b // c", d: http://e}', "it") == {"a": "b // c", "d": "http://e"}
