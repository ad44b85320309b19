"""The scripts, in the real shells."""

import shlex
import subprocess

import pytest

from tests.support.programs import need


def in_bash(line, script):
    words = shlex.join(line.split(" "))
    function = "_" + line.split()[0].replace("-", "_")
    return (
        f'eval "$({script})"; COMP_WORDS=({words}); COMP_CWORD={line.count(" ")}; {function}; echo "${{COMPREPLY[@]}}"'
    )


def in_zsh(line, script):
    """Outside a terminal zsh has no completion system, so its two calls are stood in for."""
    stand_ins = "compdef() { :; }; compadd() { shift; print -- ${(M)@:#${words[CURRENT]}*}; }"
    function = "_" + line.split()[0].replace("-", "_")
    words = shlex.join(line.split(" "))
    return f'{stand_ins}; eval "$({script})"; words=({words}); CURRENT={line.count(" ") + 1}; {function}'


def in_fish(line, script):
    return f"{script} | source; complete --do-complete '{line}' | cut -f1"


@pytest.mark.parametrize(("shell", "program"), [("bash", in_bash), ("zsh", in_zsh), ("fish", in_fish)])
@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("readyhook re", ["render", "restart"]),
        ("readyhook wait db:1 --expect-", ["--expect-json", "--expect-status", "--expect-text"]),
        ("readyhook wait --format ", ["json", "text"]),
        ("readyhook observe --fo", ["--for", "--format"]),
        ("readyhook render co", ["compose"]),
        ("readyhook-lint --unsa", ["--unsafe-fixes"]),
        ("readyhook-lint . --format sa", ["sarif"]),
    ],
)
def test_completion(shell, program, line, offers, tmp_path):
    script = f"readyhook-lint --completion {shell}" if "lint" in line else f"readyhook completion {shell}"
    command = ["env", f"HOME={tmp_path}", need(shell), "-c", program(line, script)]
    assert sorted(subprocess.check_output(command, cwd=tmp_path, text=True).split()) == offers
