"""The `unreadable-file` rule."""

from __future__ import annotations

from typing import Iterable

from ..findings import Fault, Rule
from ..project.source import Source


def check(source: Source) -> Iterable[Fault]:
    """Like any other rule, this one reports a file by raising Malformed."""
    source.check_syntax()
    return ()


RULE = Rule(
    name="unreadable-file",
    summary="A file that should have been checked could not be read or parsed",
    why="Such a file never stops the run, and is never taken for clean. The message gives the cause: no permission, a "
    "broken link, a syntax error, or a limit of size or nesting. A Helm or Jinja template that is YAML only once it "
    "is rendered is not reported. Python is parsed only if it holds a word that a rule looks for.\n"
    "This rule runs with any `--select`. Turn it off with `--ignore`, or exclude the file.",
    example="tasks/main.yml",
    before="- name: Say why: it matters\n  ansible.builtin.ping:\n",
    after='- name: "Say why: it matters"\n  ansible.builtin.ping:\n',
    check=check,
)
