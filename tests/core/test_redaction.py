"""One table of secrets against every output."""

import json
import logging
import re
import shlex
import subprocess
import sys
import urllib.parse

import pytest

import readyhook
from readyhook import redaction
from tests.core.secret_cases import CASES, SECRET
from tests.support import ansible, fakes
from tests.support.programs import BIN


def saying(text, folder):
    """A command that fails with the text, which is in none of its arguments."""
    path = folder / f"said{len(list(folder.iterdir()))}"
    path.write_text(text + "\n")
    return ["sh", "-c", 'cat "$0"; exit 1', str(path)]


def everything_in(report):
    return (
        f"{report}\n{report!r}\n{report.targets[0].target}\n{report.targets[0].reason}\n{json.dumps(report.to_dict())}"
    )


def in_a_commands_output(text, folder):
    return everything_in(readyhook.check(f"cmd:{shlex.join(saying(text, folder))}", timeout=30))


def in_a_commands_line(text, _folder):
    return everything_in(
        readyhook.check(f"cmd:false {re.sub(r'[;&]', lambda sign: chr(92) + sign[0], text)}", timeout=30)
    )


def in_an_exception_and_the_log(text, _folder):
    def service():
        raise OSError(text)

    records, logger = [], logging.getLogger("readyhook")
    handler = logging.Handler()
    handler.emit = lambda record: records.append(record.getMessage())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        report = readyhook.check(service, timeout=30)
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
    assert records
    return everything_in(report) + "\n".join(records)


def in_a_plain_diff(text, folder):
    return readyhook.render_file(folder / "a.conf", f"{text}\n", dry_run=True).diff


def in_an_env_diff(text, folder):
    return readyhook.render_env(folder / "a.env", {"A": text}, dry_run=True).diff


def in_a_compose_diff(text, folder):
    service = {"image": "i", "healthcheck": {"test": text}}
    return readyhook.render_compose(
        folder / "a.yaml", {"services": {"a": service}}, dry_run=True, interpolate=True
    ).diff


def in_a_yaml_diff(text, folder):
    return readyhook.render_yaml(folder / "a.yaml", {"a": [text]}, dry_run=True).diff


def in_a_json_diff(text, folder):
    return readyhook.render_json(folder / "a.json", {"a": [text]}, dry_run=True).diff


def in_a_validators_complaint(text, folder):
    with pytest.raises(readyhook.RenderError) as caught:
        readyhook.render_file(folder / "a", "", validate=[*saying(text, folder), "%s"])
    return str(caught.value)


OUTPUTS = [
    in_a_commands_output,
    in_a_commands_line,
    in_an_exception_and_the_log,
    in_a_plain_diff,
    in_an_env_diff,
    in_a_compose_diff,
    in_a_yaml_diff,
    in_a_json_diff,
    in_a_validators_complaint,
]


def assert_masked(output, text, shown):
    assert SECRET not in output, text
    assert "***" in output, text
    # A file's line may end where its secret starts, and a command's name has no bare words.
    assert "cmd:false" in output or re.search(r"\w+", shown[0])[0] in output, text


@pytest.mark.parametrize("output", OUTPUTS, ids=lambda output: output.__name__)
def test_every_case_in_every_output(tmp_path, output):
    for text, shown in CASES:
        assert_masked(output(text, tmp_path), text, shown)


@pytest.mark.parametrize(("text", "shown"), CASES, ids=range(len(CASES)))
def test_a_message_loses_only_its_secret(text, shown):
    masked = redaction.mask(text)
    assert [part for part in shown if part not in masked.replace("\\", "")] == []
    assert redaction.mask(masked) == masked


def test_a_command_with_a_line_for_each_word(tmp_path):
    for text, _ in CASES:
        if re.match(r"[\w-]+ (login |ping )?-", text):
            service = {"image": "i", "command": shlex.split(text)}
            diff = readyhook.render_compose(tmp_path / "a.yaml", {"services": {"a": service}}, dry_run=True).diff
            assert SECRET not in diff, text
            assert "image: i" in diff


def test_every_case_in_the_linters_excerpts(tmp_path):
    (tmp_path / "a.py").write_text("".join(f"yaml.load(f)  # {text}\n" for text, _ in CASES))
    # Excerpts are shown only on a terminal.
    script = f"import pty; pty.spawn([{str(BIN / 'readyhook-lint')!r}])"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, stdin=subprocess.DEVNULL, text=True)
    assert SECRET not in output
    assert sum("***" in line for line in output.splitlines()) == len(CASES)


@pytest.mark.slow
def test_every_case_in_ansibles_results(tmp_path, state_dir):
    everything = "\n".join(text for text, _ in CASES)
    (tmp_path / "said").mkdir()
    targets = [f"cmd:{shlex.join(saying(text, tmp_path / 'said'))}" for text, _ in CASES]
    (tmp_path / "all").write_text(everything)
    file = {"path": f"{tmp_path}/a", "content": "{{ lookup('file', 'all') }}", "restarts": "a"}
    tasks = [
        {"name": "wait", "readyhook.deploy.wait": {"targets": targets, "once": True, "timeout": 60}},
        {"name": "file", "readyhook.deploy.config_file": file},
        {
            "name": "restart",
            "readyhook.deploy.restart": {"name": "a", "command": saying(everything, tmp_path / "said")},
        },
    ]
    run = ansible.run_tasks(tmp_path, tasks, "-vvv", "--diff", play={"ignore_errors": True})
    assert SECRET not in run.output + json.dumps(run.records)
    assert all("***" in target["reason"] for target in run["wait"]["targets"])
    assert run["file"]["diff"]["prepared"].count("***") >= len(CASES)
    assert run["restart"]["stdout"].count("***") >= len(CASES)


@pytest.mark.parametrize(
    "text",
    [
        "http://auth:8080/health",
        '["http://a:2379","http://b:2379"] mail root@host',
        "auth: it is unhealthy",
        "secret/db-token: Pending",
        "password authentication failed for user",
        "unauthorized: authentication required",
        "Access denied for user 'a'@'b' (using password: YES)",
        "redis.exceptions.AuthenticationError: invalid",
        "ssh -p 22 git@host; ls -a /srv; find -print; mkdir -p /run/x",
        "image web:1@sha256:ab",
        "tool --no-auth start",
    ],
)
def test_what_is_no_secret_stays(text):
    assert redaction.mask(text) == text


def test_a_command_shows_only_what_is_harmless(tmp_path):
    script = 'echo "cannot use $3"; exit 1'
    report = readyhook.check(f"cmd:sh -c '{script}' app -p {SECRET} --to=x {tmp_path}/a", timeout=30).targets[0]
    assert report.target == f"cmd:sh -c *** *** -p *** --to=*** {tmp_path}/a"
    assert report.reason == "exit code 1: cannot use ***"


def test_what_is_masked_once_is_masked_everywhere(tmp_path):
    assert redaction.mask(f"password={SECRET} was {SECRET}") == "password=*** was ***"
    readyhook.render_env(tmp_path / "a", {"PASSWORD": "old$S3cret"})
    diff = readyhook.render_env(tmp_path / "a", f'PASSWORD={SECRET}\nA=a/{SECRET}\nB="old\\$S3cret ${{X}}"\n').diff
    assert "S3cret" not in diff
    assert "+A=a/***" in diff


def test_a_private_key_in_a_log():
    log = "key:\n-----BEGIN EC PRIVATE KEY-----\nMHcCAQ\nAwEHoU\n-----END EC PRIVATE KEY-----\ndone"
    assert redaction.mask(log).split("\n")[1:] == [log.split("\n")[1], "***", "***", *log.split("\n")[4:]]


PASSWORD = 'S3cr@t !/é"<x'


@pytest.mark.parametrize(
    "echo",
    [
        PASSWORD,
        urllib.parse.quote(PASSWORD),
        urllib.parse.quote(PASSWORD, safe="!").replace("%C3%A9", "%c3%a9"),
        urllib.parse.quote_plus(PASSWORD),
        json.dumps(PASSWORD)[1:-1].replace("/", "\\/"),
        PASSWORD.replace('"', "&quot;").replace("<", "&#x3c;"),
    ],
)
def test_a_known_secret_in_the_spelling_of_a_server(echo):
    assert redaction.mask(f"50% é %41 bad {echo} here", [PASSWORD]) == "50% é %41 bad *** here"


def test_a_server_that_echoes_the_password_as_it_was_typed():
    with fakes.http_server((500, "login failed for admin / S3cr%40t%21xyz")) as server:
        report = readyhook.check(f"http://admin:S3cr%40t%21xyz@{server.address}/", timeout=30)
    assert report.targets[0].hint == "the server said: login failed for admin / ***"


PIECES = [
    "http://a:1,",
    "://a:b",
    "://a:b ",
    "a:",
    "a:b,",
    "a@",
    "token=",
    'token="',
    "token: a ",
    "'token':",
    "?a=",
    "-u",
    " -u a",
]
PIECES += ["requirepass ", "auth-pass a", "/api/webhooks/"]
PIECES += [" --password", " -a ", "mysql -p'", "%41", "\\", "$2a$", "-----BEGIN PRIVATE ", "a", " ", "\n", "1", "://["]


@pytest.mark.slow
@pytest.mark.timeout(120)
@pytest.mark.parametrize("piece", PIECES)
def test_a_long_text_of_any_one_piece_is_no_trap(piece):
    """Time that grew with the square of the length would come to hours."""
    for end in "", "@":
        text = "x: http://" + piece * (600_000 // len(piece)) + end + f"\npassword={SECRET}"
        assert SECRET not in redaction.mask(text, ["a-known-value"])
    assert SECRET not in redaction.mask_url(text) + redaction.mask_tokens(text).replace(SECRET, "")
