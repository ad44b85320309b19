"""The `apt-key` rule."""

from __future__ import annotations

import ast
from typing import Iterator

from .. import patterns
from ..findings import Fault, Rule
from ..project import charms
from ..project.source import Source
from ..syntax import python, shell
from ..syntax.snippets import Snippet

_MESSAGE = "apt-key trusts a key for every repository, and Debian 13 no longer has it; use a keyring with `signed-by`"
_ADDS = patterns.lazy(r"add|--recv(?:-keys?)?|--fetch-keys|--import|import")


def check(source: Source) -> Iterator[Fault]:
    for task in source.tasks:
        adds = task.module == "apt_key" and task.arguments.get("state") != "absent"
        # apt trusts any other keyring only where `signed-by` names it.
        if adds and "trusted.gpg" in (task.arguments.get("keyring") or "trusted.gpg"):
            yield Fault(task.offset, _MESSAGE, task.span)
    for command, holder in source.commands("apt-key"):
        if _adds_key(command.words):
            yield Fault(command.offset("apt-key"), _MESSAGE, holder.span if holder else None)
    if source.kind == "python" and source.mentions("apt-key") and charms.is_charm_code(source):
        yield from _in_python(source.python)


def _in_python(module: python.Module) -> Iterator[Fault]:
    for node, parents in module.sites("apt-key"):
        text = python.string(node)
        if isinstance(node, (ast.List, ast.Tuple, ast.Call)):
            words = [python.string(each) or "" for each in (node.args if isinstance(node, ast.Call) else node.elts)]
            commands = [words[words[:1] == ["sudo"] :]]
        elif text and not isinstance(parents[-1], ast.Expr):
            commands = [command.words for command in shell.parse(Snippet(text))]
        else:
            continue
        if isinstance(node, ast.expr) and any(map(_adds_key, commands)):
            start, end = module.span(node)
            yield Fault(max(start, module.text.find("apt-key", start, end)), _MESSAGE, (start, end))


def _adds_key(words: list[str]) -> bool:
    return bool(words) and words[0].rpartition("/")[2] == "apt-key" and any(map(_ADDS.fullmatch, words[1:]))


RULE = Rule(
    name="apt-key",
    summary="A signing key is added with `apt-key` or the `apt_key` module",
    why="A key added this way can sign packages for every repository on the machine. The command has been deprecated "
    "since Debian 11 and Ubuntu 22.04, and Debian 13 no longer has it. Tie the key to its own repository with "
    "`signed-by`. Tasks, shell scripts and charms are checked.",
    example="tasks/main.yml",
    before="- name: Trust the vendor's key\n  ansible.builtin.apt_key:\n    url: https://example.com/key.asc\n",
    after="- name: Add the vendor's repository\n  ansible.builtin.deb822_repository:\n    name: vendor\n"
    "    uris: https://example.com/apt\n    suites: stable\n    components: main\n"
    "    signed_by: https://example.com/key.asc\n",
    check=check,
)
