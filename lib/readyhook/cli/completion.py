"""`readyhook completion`, and completion scripts made from any argument parser."""

from __future__ import annotations

import argparse
import re
import shlex
from typing import Iterator, Mapping

from . import main

SHELLS = ("bash", "zsh", "fish")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Add `eval "$(readyhook completion bash)"` to ~/.bashrc, and likewise for zsh or fish.'
    parser.add_argument("shell", choices=SHELLS, metavar="SHELL", help=f"One of {', '.join(SHELLS)}.")


def run(arguments: argparse.Namespace) -> int:
    print(script(arguments.shell, "readyhook", {name: main.load(name)[1] for name in main.COMMANDS}))
    return 0


def script(shell: str, program: str, parsers: Mapping[str, argparse.ArgumentParser]) -> str:
    """Return the script for a program's subcommands. One without any has a single parser, named ""."""
    return "\n".join(_fish(program, parsers) if shell == "fish" else _bourne(shell, program, parsers))


def _flags(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [action for action in parser._get_optional_actions() if action.help != argparse.SUPPRESS]


def _choices(*actions: argparse.Action) -> list[str]:
    return [str(choice) for action in actions for choice in action.choices or ()]


def _bourne(shell: str, program: str, parsers: Mapping[str, argparse.ArgumentParser]) -> Iterator[str]:
    """bash and zsh share the choice of words, and differ in how they are asked and how they answer."""
    function = "_" + re.sub(r"\W", "_", program)
    yield f"{function}() {{"
    if shell == "bash":
        yield '  local first="${COMP_WORDS[1]}" before="${COMP_WORDS[COMP_CWORD-1]}" word="${COMP_WORDS[COMP_CWORD]}"'
        yield "  local position=$COMP_CWORD offers="
    else:
        yield '  local first="${words[2]}" before="${words[CURRENT-1]}" word="${words[CURRENT]}"'
        yield "  local position=$((CURRENT - 1)) offers="
    yield '  case "$position $first $before $word" in'
    if "" not in parsers:
        yield _offer("'1 '*", [*parsers, "--help", "--version"])
    for name, parser in parsers.items():
        start = f"*' {name} '" if name else "*' '*' '"
        for flag in _flags(parser):
            if flag.nargs != 0:
                yield _offer("|".join(f"{start}'{spelling} '*" for spelling in flag.option_strings), _choices(flag))
        yield _offer(f"{start}*' -'*", [spelling for flag in _flags(parser) for spelling in flag.option_strings])
        if words := _choices(*parser._get_positional_actions()):
            yield _offer(f"'2 {name} '*", words)
    yield "  esac"
    if shell == "bash":
        yield '  COMPREPLY=($(compgen -W "$offers" -- "$word"))'
        yield f"}}\ncomplete -o default -F {function} {program}"
    else:
        yield "  compadd -- ${=offers} || _files"
        yield f"}}\ncompdef {function} {program}"


def _offer(pattern: str, words: list[str]) -> str:
    return f"    {pattern}) offers={shlex.quote(' '.join(words))} ;;"


def _fish(program: str, parsers: Mapping[str, argparse.ArgumentParser]) -> Iterator[str]:
    for name, parser in parsers.items():
        start = f"complete -c {program}"
        if name:
            yield f"{start} -n __fish_use_subcommand -f -a {name} -d {_fish_quote(parser.description or '')}"
            start += f" -n '__fish_seen_subcommand_from {name}'"
        if words := _choices(*parser._get_positional_actions()):
            yield f"{start} -a {_fish_quote(' '.join(words))}"
        for flag in _flags(parser):
            names = (f"-l {each[2:]}" if each.startswith("--") else f"-s {each[1:]}" for each in flag.option_strings)
            value = f" -x -a {_fish_quote(' '.join(_choices(flag)))}" if flag.choices else " -r" * (flag.nargs != 0)
            yield f"{start} {' '.join(names)}{value} -d {_fish_quote(_first_sentence(flag))}"


def _first_sentence(flag: argparse.Action) -> str:
    return (flag.help or "").partition(". ")[0].rstrip(".").replace("%%", "%")


def _fish_quote(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
