"""Units, held to a real systemd."""

import ast
import random
import re
import sys

import pytest

import readyhook
from tests.formats import awkward
from tests.support.systemd import systemd

VALUES = [
    *["50%", "a%ib", "%h", "100%%", "pa$word", "${A}", "$A", "a\\", "a\\nb", '"a"', "it's", "a b", ";", "-a b"],
    *awkward.strings(7, 40),
]
PRINT = f"{sys.executable} -c \"import os, sys; open(sys.argv[1], 'w').write(ascii([dict(os.environ), sys.argv[2:]]))\""


@pytest.fixture(scope="module")
def manager(tmp_path_factory):
    with systemd(tmp_path_factory.mktemp("systemd")) as manager:
        yield manager


def given_to_the_program(manager, name):
    manager.systemctl("daemon-reload")
    started = manager.run("systemctl", "start", name)
    assert started.returncode == 0, manager.run("journalctl", "-n", "5").stdout
    return ast.literal_eval((manager.folder / name).read_text())


def rendered(tmp_path, source, **context):
    (tmp_path / "t.j2").write_text(source)
    return readyhook.template(tmp_path / "t.j2", context)


@pytest.mark.slow
def test_a_map_of_variables_arrives(manager):
    variables = {f"V{number}": value for number, value in enumerate(VALUES)}
    service = {"Type": "oneshot", "Environment": variables, "ExecStart": f"{PRINT} {manager.folder}/map.service"}
    readyhook.render_unit(manager.folder / "units/map.service", {"Service": service})
    found, _ = given_to_the_program(manager, "map.service")
    assert {name: found.get(name) for name in variables} == variables


@pytest.mark.slow
def test_the_values_of_a_template_arrive_or_are_refused(manager, tmp_path):
    chance, lines, variables, words = random.Random(4), [], {}, []
    settings = ["K={{ v }}", '"K={{ v }}"', "'K={{ v }}' B=1", 'B=1 \\\n  K="{{ v }}"', "K={{ v | env_quote }}"]
    arguments = ["k={{ v }}", '"k={{ v }}"', "'k={{ v }}'"]

    def exact(key, place, value):
        text = rendered(tmp_path, f"[Service]\n{key}={place}\n", v=value)
        try:
            readyhook.render_unit(tmp_path / "a", text)
        except readyhook.RenderError as error:
            assert re.search("`. safe`", str(error)) and "env_quote }}" not in place, (place, value)
            return None
        return (tmp_path / "a").read_bytes().decode().partition("=")[2]

    for number, value in enumerate(VALUES):
        if line := exact("Environment", chance.choice(settings).replace("K", f"V{number}"), value):
            lines.append(f"Environment={line}")
            variables[f"V{number}"] = value
        if line := exact("ExecStart", f"a {chance.choice(arguments)} z", value):
            words.append((line[2:-3], f"k={value}"))
    command = " ".join([PRINT, f"{manager.folder}/t.service", *(spelling for spelling, _ in words)])
    text = f"[Service]\nType=oneshot\n{''.join(lines)}ExecStart={command}\n"
    (manager.folder / "units/t.service").write_bytes(text.encode())
    found, given = given_to_the_program(manager, "t.service")
    assert {name: found.get(name) for name in variables} == variables
    assert given == [value for _, value in words]
    assert min(len(variables), len(words)) > 0.8 * len(VALUES)


OLD = "[Unit]\nAfter=a\n[Service]\nUser=a\nEnvironment=A=1 B=2\nExecStartPre=/a\nExecStartPre=/b\nExecStart=/c -d\n"


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        ("User=a\n", "# Who\n\n ; it is\n User = a \n", []),
        ("\n", "\r\n", []),
        ("/c -d", "/c \\\n# Why\n   -d", []),
        ("A=1 B=2", '"B=2"\nEnvironment=A=0 A=1', []),
        ("User=a\nEnvironment=A=1 B=2", "Environment=A=1 B=2\nUser=a", []),
        ("User=a", "User=a # b", ["Service.User"]),
        ("/a\nExecStartPre=/b", "/b\nExecStartPre=/a", ["Service.ExecStartPre"]),
        ("/c -d", '"/c -d"', ["Service.ExecStart"]),
        ("B=2", "B=2\nEnvironment=", ["Service.Environment"]),
        ("After=a\n[Service]", "[Service]\nAfter=a", ["Service.After", "Unit.After"]),
    ],
)
def test_what_is_a_change(tmp_path, old, new, keys):
    (tmp_path / "a").write_text(OLD)
    change = readyhook.render_unit(tmp_path / "a", OLD.replace(old, new))
    assert (change.changed, change.changed_keys) == (bool(keys), keys)


def test_the_order_of_settings_that_share_a_list_counts(tmp_path):
    readyhook.render_unit(tmp_path / "a", {"Socket": {"ListenStream": [80, 81], "ListenDatagram": 53, "Accept": False}})
    assert (
        tmp_path / "a"
    ).read_text() == "[Socket]\nListenStream=80\nListenStream=81\nListenDatagram=53\nAccept=false\n"
    assert readyhook.render_unit(
        tmp_path / "a", {"Socket": {"ListenDatagram": 53, "ListenStream": [80, 81], "Accept": False}}
    )


def test_a_secret_is_masked_and_private(tmp_path):
    service = {"Environment": {"DB_PASSWORD": 'hunter2 "%$'}, "ExecStart": "/a --password=hunter3"}
    assert "hunter" not in readyhook.render_unit(tmp_path / "a", {"Service": service}).diff
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("User=hunter2", "line 1 comes before any"),
        ("[Service]\nhunter2", "line 2 is not KEY=VALUE"),
        ({"Service": {"User": "hunter2\nA=1"}}, "Service.User: a setting is one line"),
        ({"Service": {"Environment": {"A B": "hunter2"}}}, "the name of a variable"),
        ({"User": "hunter2"}, "a map of sections"),
    ],
)
def test_bad_input_is_refused(tmp_path, source, reason):
    with pytest.raises(readyhook.RenderError, match=reason) as refusal:
        readyhook.render_unit(tmp_path / "a", source)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(("source", "value"), [("User={{ v }}", "a\nB=1"), ("User={{ v }}", "%i"), ("{{ v }}", "A=%i")])
def test_a_value_that_is_syntax_needs_safe(tmp_path, source, value):
    with pytest.raises(readyhook.RenderError, match="safe"):
        readyhook.render_unit(tmp_path / "a", rendered(tmp_path, f"[Service]\n{source}\n", v=value))
    readyhook.render_unit(tmp_path / "a", rendered(tmp_path, f"[Service]\n{source[:-2]}| safe }}}}\n", v=value))
    assert value in (tmp_path / "a").read_text()


@pytest.mark.parametrize("line", ["-{{ program }} -u a", "{{ program }} {{ options }}", "/a {{ options }} $B %i"])
def test_a_command_that_is_right_stays_as_it_is(tmp_path, line):
    text = rendered(tmp_path, f"[Service]\nExecStop={line}\n", program="/usr/bin/env a", options="-b 'c d' \\\n  -e")
    readyhook.render_unit(tmp_path / "a", text)
    assert (tmp_path / "a").read_text() == text
