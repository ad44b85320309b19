import contextlib
import json
import os
import pty
import re
import subprocess

import pytest

import readyhook
from readyhook_lint import rules
from tests.support.checkout import git
from tests.support.programs import BIN, ROOT

from .samples import COMPOSE, LOAD, PAUSE, SERVICES


def on_a_terminal(**environment):
    ours, theirs = pty.openpty()
    settings = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    with subprocess.Popen([BIN / "readyhook-lint"], stdout=theirs, env=settings):
        os.close(theirs)
        output = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                output += chunk
    return output.decode()


def test_text(repo):
    repo.write("a.py", LOAD)
    result = repo.run()
    assert result.code == 1
    assert re.fullmatch(r"a.py:2:8: unsafe-yaml-load yaml.load .*\n1 finding in 1 file; --fix repairs 1.\n", result.out)
    result = repo.run("--fix")
    assert (result.code, result.out) == (0, "")
    assert result.err == "Fixed 1 finding in a.py\nNo findings left in 1 file.\n"


def test_a_terminal_gets_excerpts_in_colour_without_secrets(repo):
    repo.write("a.py", "data = yaml.load(get(token='hunter2'))\n")
    repo.write("b.py", "yaml.load(f)  # \x1b[2J\n")
    assert "\x1b[1;31munsafe-yaml-load" in on_a_terminal()
    plain = on_a_terminal(NO_COLOR="1")
    assert "     1 | data = yaml.load(get(token=***\r\n       |        ^^^^^^^^^\r\n" in plain
    assert "\x1b" not in plain


def test_json(repo):
    repo.write("a.py", LOAD)
    [finding] = repo.findings()
    assert finding.pop("message")
    place = {"rule": "unsafe-yaml-load", "path": "a.py", "line": 2, "column": 8}
    assert finding == {**place, "fixable": True, "fix_held_back": None, "suggestion": None, "seconds": None}


def test_sarif(repo):
    repo.write("a b/ü.yml", PAUSE)
    log = json.loads(repo.run("--format", "sarif").out)
    [run] = log["runs"]
    [result] = run["results"]
    assert log["version"] == "2.1.0"
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "fixed-pause"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b/%C3%BC.yml"},
        "region": {"startLine": 2, "startColumn": 3},
    }


def test_github(repo):
    repo.write("a,b:%.yml", PAUSE)
    [line] = repo.run("--format", "github").out.splitlines()
    assert line.startswith("::error file=a%2Cb%3A%25.yml,line=2,col=3,title=fixed-pause::a fixed pause of 45 s")
    assert "%0A  readyhook.deploy.wait:" in line


def test_diff_writes_nothing_and_git_applies_it(repo):
    compose, code = repo.write("compose.yaml", COMPOSE), repo.write("a.py", LOAD.replace("\n", "\r\n").rstrip())
    result = repo.run("--fix", "--diff")
    assert (result.code, compose.read_text()) == (1, COMPOSE)
    git(repo.root, "init", "--quiet")
    git(repo.root, "apply", repo.write("../fix.patch", result.out))
    assert compose.read_text() == SERVICES
    assert code.read_bytes() == b"import yaml\r\ndata = yaml.safe_load(text)"


def test_diff_leaves_out_context_that_holds_a_secret(repo):
    repo.write("a.py", f"password = 'hunter2'\n{LOAD}")
    patch = repo.run("--diff").out
    assert " import yaml" in patch
    assert "hunter2" not in patch


def test_version_rules_and_completion(repo):
    assert repo.run("--version").out == f"readyhook-lint {readyhook.__version__}\n"
    assert [line.split()[0] for line in repo.run("--list-rules").out.splitlines()] == list(rules.BY_NAME)
    script = repo.run("--completion", "bash").out
    ask = "COMP_WORDS=(readyhook-lint --uns); COMP_CWORD=1; _readyhook_lint; echo $COMPREPLY"
    assert subprocess.check_output(["bash", "-c", script + ask], text=True) == "--unsafe-fixes\n"


def test_the_manual_holds_every_explanation(repo):
    explanations = "\n".join(repo.run("--explain", name).out for name in rules.BY_NAME)
    manual = (ROOT / "docs/reference/lint-rules.md").read_text()
    assert manual[manual.index("\n## ") + 1 :] == explanations


@pytest.mark.parametrize("rule", [*map(rules.get, rules.BY_NAME)], ids=lambda rule: rule.name)
def test_each_example_is_found_before_and_clean_after(repo, rule):
    found = []
    for state, text in ("before", rule.before), ("after", rule.after):
        repo.write(f"{state}/compose.yaml", SERVICES)
        if rule.example.endswith("/"):
            code = "hooks = Hooks()\n@hooks.hook('leader-settings-changed')\ndef a(): pass\nhooks.execute(argv)\n"
            folder = repo.write(f"{state}/{rule.example}hooks.py", code).parent
            for line in text.splitlines():
                (folder / line.split()[0]).symlink_to(line.split()[-1])
        else:
            repo.write(f"{state}/{rule.example}", text)
        found.append([finding["rule"] for finding in repo.findings("--select", f"all,{rule.name}", state)])
    assert found == [[rule.name], []]


def test_our_own_deployments_are_clean(repo):
    folders = [ROOT / "charms", ROOT / "playbooks"]
    assert repo.findings("--select", "all", "--no-baseline", *folders) == []


@pytest.mark.parametrize("program", [["git", "apply"], ["patch", "-p1", "--input"]], ids=lambda words: words[0])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("name", ["a.py", "a b.py", 'ö"\t\n.py'])
def test_a_patch_applies_and_owns_up_to_a_secret(repo, program, encoding, name):
    text = f"# größe\n{LOAD}password = 'hunter2'\nprint(1)\nprint(2)\n"
    path = repo.write(name, text.encode(encoding))
    done = subprocess.run([BIN / "readyhook-lint", "--diff", path], capture_output=True)
    assert b"seems to hold a secret" in done.stderr
    git(repo.root, "init", "--quiet")
    subprocess.run([*program, repo.write("../fix.patch", done.stdout)], check=True, stdin=subprocess.DEVNULL)
    assert path.read_bytes() == text.replace("yaml.load", "yaml.safe_load").encode(encoding)


def test_a_patch_that_only_names_a_secret_has_no_warning(repo):
    repo.write("a.py", f'{LOAD}password = config["password"]\n')
    repo.write("compose.yaml", "x-a:\n  token: ${TOKEN}\n" + COMPOSE)
    assert "secret" not in repo.run("--diff").err


def test_a_patch_for_files_further_up_says_where_it_applies(repo, monkeypatch):
    repo.write("a.py", LOAD)
    monkeypatch.chdir(repo.write("below/b.py", LOAD).parent)
    result = repo.run("--diff", "..")
    assert f"Apply the patch in {repo.root}." in result.err
    assert re.findall(r"\+\+\+ (.*)", result.out) == ["b/a.py", "b/below/b.py"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yml", "- pause: seconds=9\n- uri: url=http://a/?token=hunter2\n"),
        ("a.yml", "- pause: seconds=9\n- uri: url=http://a/\n  when: db_password == 'hunter2'\n"),
        ("a.yml", "- name: Wait for mysql -phunter2\n  pause: seconds=9\n- uri: url=http://a/\n"),
        ("a.yml", "- shell: sleep 9; redis-cli -h db -a hunter2 ping\n"),
        ("compose.yaml", f"{SERVICES}    environment:\n      - PASSWORD:hunter2$abc\n"),
        ("compose.yaml", f"{SERVICES}    environment:\n      - $2a$10$hunter2\n"),
        ("compose.yaml", f"{SERVICES}    environment:\n      PASSWORD:\n        hunter2$abc\n"),
        ("a.sh", 'API=http://admin:hunter2@a/\ncurl "$API/pods"\n'),
        ("a.yml", "- password: 'hunter2\n"),
    ],
)
def test_no_format_shows_a_secret(repo, name, text):
    repo.write(name, text)
    outputs = [on_a_terminal(), *(repo.run("--format", each).out for each in ("json", "sarif", "github"))]
    assert [output for output in outputs if "hunter2" in output or name not in output] == []


@pytest.mark.parametrize(
    "command", ["cqlsh -u app -p hunter2 -e quit", "mc alias set a b c hunter2", "curl -f http://a:81/ -u a:hunter2"]
)
@pytest.mark.parametrize("text", ["- pause: seconds=9\n- command: {}\n  retries: 3\n", "- shell: sleep 9; {}\n"])
def test_no_word_of_a_command_is_shown(repo, text, command):
    test_no_format_shows_a_secret(repo, "a.yml", "- service: name=a state=restarted\n" + text.format(command))


def test_a_suggestion_is_never_masked(repo):
    repo.write("a.yml", "- pause: seconds=9\n- command: kubectl -s https://auth:1 --client-key /a.key get ns\n")
    wait = "readyhook.deploy.wait:\n    targets:\n      - kube-api:https://auth:1\n    key_file: /a.key"
    assert repo.findings()[0]["suggestion"] == f"- {wait}"


def test_advice_that_many_findings_share_is_given_once(repo):
    repo.write("a.yml", "- command: a\n- pause: seconds=9\n" * 3)
    lines = repo.run().out.splitlines()
    assert lines[:4] == [
        *(f"a.yml:{line}:3: fixed-pause a fixed pause of 9 s [1]" for line in (2, 4, 6)),
        "[1] readyhook.deploy.observe, in its place, shows what it is for",
    ]


def test_a_long_name_is_shortened_so_that_the_message_fits(repo):
    repo.write("a.yml", f"- wait_for: port=1\n  ignore_errors: true\n  register: {'long_' * 30}result\n")
    [finding] = repo.findings()
    assert len(finding["message"]) == 120
    assert "long_result`; let it fail" in finding["message"]
