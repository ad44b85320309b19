"""`readyhook render` and `readyhook restart`."""

import json
import os
import shlex
from pathlib import Path

import pytest

from readyhook.cli import main
from tests.formats import readers
from tests.support import programs


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main.main(shlex.split(line)), *capfd.readouterr())


def test_exit_codes_text_and_json(run):
    assert run("render env a.env --set A=1 --dry-run") == (3, "a.env: created (A); dry run, nothing was written\n", "")
    code, out, _ = run("render env a.env --set A=1 --set TOKEN=a=b --restarts app --format json --diff")
    assert (code, json.loads(out)) == (
        0,
        {
            "path": "a.env",
            "outcome": "created",
            "changed": True,
            "changed_keys": ["A", "TOKEN"],
            "restart_due": True,
            "backup_file": None,
            "warnings": [],
            "diff": "--- /dev/null\n+++ a.env\n@@ -0,0 +1,2 @@\n+A=1\n+TOKEN=***\n",
        },
    )
    assert run("render env a.env --merge --unset TOKEN")[:2] == (0, "a.env: updated (TOKEN)\n")
    assert run("render env a.env --set A=1 --dry-run --restarts app")[:2] == (0, "a.env: unchanged; a restart is due\n")
    assert run("render env a.env/b --set A=1") == (1, "", "readyhook: cannot write a.env/b: Not a directory\n")
    assert run("render env a.env --remove")[:2] == (0, "a.env: removed (A)\n")


def test_yaml_and_json(run):
    Path("data").write_text("80: [no, 1.10, 0.5]\nlog: {level: 1}\n")
    assert run("render yaml a.yaml --data data")[:2] == (0, "a.yaml: created (80, log)\n")
    assert Path("a.yaml").read_text() == '80:\n  - "no"\n  - "1.10"\n  - 0.5\nlog:\n  level: 1\n'
    Path("data").write_text('{"log": {"rate": 1.10}}')
    assert run("render yaml a.yaml --data data --merge")[:2] == (0, "a.yaml: updated (log)\n")
    assert Path("a.yaml").read_text().endswith("  level: 1\n  rate: 1.1\n")
    Path("data").write_text("- 1")
    assert run("render json a.json --data data")[0] == run("render json a.json --content a.json --dry-run")[0] == 0
    assert json.loads(Path("a.json").read_text()) == [1]
    assert run("render json a.json --content data")[0] == run("render cni a.conf --data a.json --merge")[0] == 2


def test_a_template_made_exact(run):
    Path("t.j2").write_text("A={{ a }}{{ b }}\n")
    line = "render env a.env --template t.j2 --set a=pa$word"
    assert run(line) == (2, "", "readyhook: cannot render t.j2, line 1: 'b' is undefined\n")
    assert run(f"{line} --undefined empty --no-exact") == (0, "a.env: created (A)\n", "")
    assert run(f"{line} --undefined empty") == (0, "a.env: updated (A)\n", "")
    assert readers.compose(Path("a.env").absolute()) == {"A": "pa$word"}


DATA = "V: 1.10\nZIP: 01234\nFLAG: no\nPORT: 22:22\nON: True\nEMPTY:\nNAME: é\n"


@pytest.mark.parametrize(
    "data",
    [DATA.encode(), DATA.encode("utf-16"), f"\ufeff---\n{DATA}...".replace("\n", "\r\n").encode()],
    ids=["clean", "utf-16", "windows"],
)
def test_env_values_are_taken_as_they_were_typed(run, data):
    Path("data.yaml").write_bytes(data)
    assert run("render env a.env --data data.yaml")[0] == 0
    assert Path("a.env").read_bytes() == DATA.replace(": ", "=").replace("EMPTY:", "EMPTY=").encode()


def test_standard_input_under_the_c_locale(tmp_path):
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    words = "render", "env", tmp_path / "é.env", "--data", "-", "--set", "B=é", "--diff"
    done = programs.readyhook(*words, input='{"A": "日本", "N": 1.10}', encoding="utf-8", env=env)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "é.env").read_bytes() == "A=日本\nN=1.10\nB=é\n".encode()


def test_compose_data_is_literal_and_loses_no_digits(run, tmp_path):
    Path("data.yaml").write_text(
        "version: 3\nservices:\n  web:\n    image: i\n    ports: [22:22]\n    dns: !reset []\n"
        "    environment: {V: 1.10, Z: 010, D: $X, size: 010}\n"
        "    cpu_shares: 0x10\n    ulimits: {nofile: 1_000}\n    deploy: {update_config: {max_failure_ratio: 0.50}}\n"
        "    configs: [{source: c, mode: 0440}]\nconfigs: {c: {content: c}}\n"
    )
    assert run("render compose compose.yaml --data data.yaml")[0] == 0
    web = readers.undoubled(readers.compose_config(tmp_path / "compose.yaml"))["services"]["web"]
    assert web["environment"] == {"V": "1.10", "Z": "010", "D": "$X", "size": "010"}
    assert (web["cpu_shares"], web["ulimits"]["nofile"]) == (16, 1000)
    assert (web["ports"][0]["target"], web["configs"][0]["mode"]) == (22, "0440")


def test_templates_and_content(run):
    Path("data.yaml").write_text("tag: 1.10\nport: 80\ntls: false\nname: old\n")
    Path("t.j2").write_text("{{ name }}:{{ tag }} {{ port + 1 }}{% if tls %} tls{% endif %}\n")
    assert run("render file a --template t.j2 --data data.yaml --set name=web")[0] == 0
    assert Path("a").read_text() == "web:1.10 81\n"
    Path("cni.json").write_text('{"cniVersion": "0.4.0", "name": "n", "type": "own"}')
    Path("05.conf").touch()
    assert "warning: runtimes will use 05.conf" in run("render cni 10.conf --content cni.json")[2]
    assert run("render cni 10.conf --data cni.json")[1] == "10.conf: unchanged\n"


@pytest.mark.parametrize(
    ("line", "data", "reason"),
    [
        ("env a", b"", "say what the file must hold"),
        ("evn a --set A=1", b"", "did you mean env?"),
        ("env a --set hunter2", b"", "KEY=VALUE"),
        ("env a --data missing", b"", "cannot read missing"),
        ("env a --data d", b"", "d is empty"),
        ("env a --data d", b"A=hunter2\n", "use --content"),
        ("env a --data d", b"A: [hunter2]\n", "cannot write A to a"),
        ("env a --data d", b"A: 'hunter2\n", "line 1"),
        ("env a --data d", b"A: 1\nA: hunter2\n", "twice"),
        ("env a --data d", b"A: 1\n---\nB: 2\n", "2 documents"),
        ("env a --data d", b"A: caf\xe9\n", "Latin-1"),
        ("env a --data d --remove", b"A: 1\n", "do not go together"),
        ("env a --remove --unset A", b"", "the whole file"),
        ("compose a --data d --reader shell", b"{}", "--reader does not apply"),
        ("compose a --set A=1", b"", "--set needs --template"),
        ("file a --template d", b"{{ gone }}", "'gone' is undefined"),
        ("file a --content d --mode 999", b"", "mode must be"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(run, line, data, reason):
    Path("d").write_bytes(data)
    code, out, error = run(f"render {line}")
    assert (code, out, error.count("\n"), os.listdir()) == (2, "", 1, ["d"])
    assert reason in error
    assert "hunter2" not in error


def test_restart_runs_its_command_until_that_succeeds(run):
    run("render env a.env --set A=1 --restarts app")
    assert run("restart app --dry-run")[0] == 3
    assert run("restart app -- sh -c 'exit 7'") == (
        7,
        "",
        "readyhook: sh failed with exit code 7; the restart of app stays due\n",
    )
    assert run("restart app -- no-such-program")[0] == 127
    assert run("restart app")[0] == 2
    assert run("restart app -- echo '$HOME' --dry-run")[:2] == (0, "$HOME --dry-run\n")
    assert run("restart app -- false")[0] == run("restart app --dry-run")[0] == 0
    assert "no render has registered the restart ap " in run("restart ap -- false")[2]


def test_a_number_in_json_stays_a_number_in_a_cni_config(run):
    Path("data.json").write_text('{"cniVersion": "0.4.0", "name": "n", "type": "own", "qps": 1.50, "rate": 1e3}')
    assert run("render cni 10.conf --data data.json")[0] == 0
    assert json.loads(Path("10.conf").read_text()) == json.loads(Path("data.json").read_text())


@pytest.mark.parametrize("rest", ["&& false", "| false", "; false", "|| true", "2>&1", "> log"])
def test_shell_syntax_in_a_command_is_refused_unless_it_is_quoted(run, rest):
    line = "render env a.env --set A=1 --validate "
    code, _, error = run(line + shlex.quote(f"true %s {rest}"))
    assert (code, "runs no shell" in error, Path("a.env").exists()) == (2, True, False)
    assert run(line + shlex.quote(f"true %s '{rest}' \"{rest}\" \\; http://a/?b&c"))[0] == 0
