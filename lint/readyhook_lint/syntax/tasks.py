"""Ansible tasks, however they are spelled, with the plays and blocks around them."""

from __future__ import annotations

import functools
import re
import shlex
from typing import Iterator

from .. import patterns
from . import jinja, shell
from .snippets import Snippet
from .yaml_nodes import ABSENT, Node

_KEYWORDS = frozenset(
    """always_run any_errors_fatal args async become become_exe become_flags become_method become_user changed_when
    check_mode collections connection debugger delay delegate_facts delegate_to diff environment failed_when
    first_available_file ignore_errors ignore_unreachable listen loop loop_control module_defaults name no_log notify
    poll port register remote_user retries run_once static su su_user sudo sudo_user tags throttle timeout until vars
    when""".split()  # noqa: SIM905
)
_SECTIONS = ("pre_tasks", "tasks", "post_tasks", "handlers", "block", "rescue", "always")
_PARAMETER = patterns.lazy(
    rf"""(?<!\S)(\w+)=((?:{jinja.EXPRESSION}|{jinja.STATEMENT}|"[^"]*"|'[^']*'|\S)*)|{jinja.EXPRESSION}|"[^"]*"|'[^']*'"""
)
# Ansible decodes these in `key=value` arguments, and leaves any other backslash as it is.
_ESCAPE = patterns.lazy(r"""\\(?:[\\'"abfnrtv]|x[\da-fA-F]{2}|u[\da-fA-F]{4})""")
_VARIABLE = patterns.lazy(r"\s*\{\{\s*(\w+)\s*\}\}\s*")
_COMMAND_PARAMETERS = ("chdir", "creates", "removes", "executable", "warn")


class Task:
    def __init__(self, node: Node, key: Node, value: Node, file: Snippet, parents: tuple[Node, ...], path: str) -> None:
        self.node, self.key, self.value, self.file = node, key, value, file
        self.parents = parents  # the play and the blocks, outermost first
        self.sections = path.split()  # the key of each parent under which the task stands
        self.offset = key.start
        self.number = 0  # among the tasks of its file
        self.full_module, self._free_form = key.text, value.text
        if key.text in ("action", "local_action"):
            named = value.get("module") or value
            self.full_module, self._free_form = [*named.text.split(None, 1), "", ""][:2]
            self.offset = max(file.text.find(self.full_module, named.start, named.end), key.start)
        self.module = self.full_module
        if self.module.startswith(("ansible.builtin.", "ansible.legacy.")):
            self.module = self.module.split(".", 2)[2]

    @functools.cached_property
    def span(self) -> tuple[int, int]:
        return self.node.start, content_end(self.file.text, self.node.start, self.node.end)

    @property
    def short_module(self) -> str:
        """The module's name without its collection."""
        return self.module.rpartition(".")[2]

    @functools.cached_property
    def arguments(self) -> dict[str, str]:
        """The text of each argument that is not null. A list or a map has the text ""; see `argument`."""
        arguments = {}
        for holder in self.node.get("args"), self.value.get("args"), self.value:
            for name, (_, value) in holder.pairs.items():
                if not (value.plain and value.text in ("", "~", "null")):
                    arguments[name] = value.text
        for found in _PARAMETER.finditer(self._free_form):
            if found[1] and (not self.runs_commands or found[1] in _COMMAND_PARAMETERS):
                bare = re.sub(r"""^(['"])(.*)\1$""", r"\2", found[2], flags=re.DOTALL)
                arguments[found[1]] = _ESCAPE.sub(_unescaped, bare)
        return arguments

    def argument(self, name: str) -> Node:
        return self.value.get(name) or self.value.get("args").get(name) or self.node.get("args").get(name)

    def is_on(self, name: str) -> bool:
        """Whether a boolean argument is true, or may be since a variable sets it."""
        return self.arguments.get(name, "false").lower() not in ("false", "no", "off", "0")

    @property
    def has_hidden_arguments(self) -> bool:
        """Whether a variable or `module_defaults` may supply more arguments than we see."""
        defaults = (name for holder in self.holders for name in holder.get("module_defaults").pairs)
        return (
            jinja.is_templated(self.node.get("args").text)
            or jinja.is_templated(_PARAMETER.sub(lambda found: "" if found[1] else found[0], self._free_form))
            or any(name.endswith(self.module) for name in defaults)
        )

    @property
    def runs_commands(self) -> bool:
        return self.module in ("shell", "command", "raw")

    def commands(self, word: str = "") -> list[shell.Command]:
        """The commands that the task runs; none, and at no cost, if its text lacks the word."""
        if not self.runs_commands or not any(word in script.text for script in self._scripts):
            return []
        return self._commands

    @functools.cached_property
    def _scripts(self) -> list[Snippet]:
        """Its script or, where that is only the variable of its loop, the items that are written out."""
        script = self._script
        variable = _VARIABLE.fullmatch(script.text)
        if variable and variable[1] == self.loop_variable:
            return [Snippet(item.text, self.file, item.start) for item in self._items if item.text] or [script]
        return [script]

    @property
    def _script(self) -> Snippet:
        if argv := self.argument("argv"):
            return Snippet(shlex.join(argv.texts), self.file, argv.start)
        if cmd := self.argument("cmd"):
            return Snippet(cmd.text, self.file, cmd.start)
        text = _PARAMETER.sub(lambda found: "" if found[1] in _COMMAND_PARAMETERS else found[0], self._free_form)
        # Ansible drops a backslash that stands alone, as one does once YAML has folded the lines.
        return Snippet(text.replace(" \\ ", "   "), self.file, self.value.start)

    @functools.cached_property
    def _commands(self) -> list[shell.Command]:
        return [each for script in self._scripts for each in shell.parse(script, operators=self.module != "command")]

    @property
    def holders(self) -> list[Node]:
        """The task, then the blocks and the play around it."""
        return [self.node, *reversed(self.parents)]

    def inherited(self, keyword: str) -> Node:
        """The value of a keyword on the task, or else on the nearest block or play that has it."""
        return next((holder.get(keyword) for holder in self.holders if holder.get(keyword)), ABSENT)

    @property
    def conditions(self) -> list[str]:
        return [text for holder in reversed(self.holders) for text in holder.get("when").texts]

    @property
    def tags(self) -> set[str]:
        return {tag.strip() for holder in self.holders for text in holder.get("tags").texts for tag in text.split(",")}

    @property
    def defined_names(self) -> list[str]:
        """The variables that it sets for later tasks."""
        return [*self.node.get("register").texts, *(self.arguments if self.module == "set_fact" else ())]

    @property
    def loop(self) -> tuple[str, Node]:
        """The keyword of its loop, or "", and the value."""
        keyword = next((name for name in self.node.pairs if name == "loop" or name.startswith("with_")), "")
        return keyword, self.node.get(keyword) if keyword else ABSENT

    @property
    def loops(self) -> bool:
        return bool(self.loop[0])

    @property
    def loop_variable(self) -> str:
        return self.node.get("loop_control").get("loop_var").text or "item"

    @property
    def _items(self) -> list[Node]:
        return self.loop[1].items if self.loop[0] in ("loop", "with_items", "with_list") else []

    def for_each_item(self, text: str) -> list[str]:
        """The text as each turn of its loop has it, if the items are written out."""
        use = re.compile(rf"\{{\{{\s*{re.escape(self.loop_variable)}(?:\.(\w+))?\s*\}}\}}")

        def turn(item: Node) -> str:
            return use.sub(lambda found: (item.get(found[1]) if found[1] else item).text or found[0], text)

        return [turn(item) for item in self._items] or [text]

    @property
    def retries(self) -> bool:
        return bool(self.node.get("until") or self.node.get("retries"))

    @property
    def ignores_failure(self) -> bool:
        """Whether the play goes on when the task fails. `failed_when` does not cover running out of retries."""
        never_fails = [word.lower() for word in self.node.get("failed_when").texts] in (["false"], ["no"])
        return bool(self.inherited("ignore_errors").truth) or (never_fails and not self.node.get("until"))


def _unescaped(escape: re.Match[str]) -> str:
    return escape[0].encode().decode("unicode-escape")


def parse(documents: list[Node], text: str) -> list[Task]:
    """The tasks of a playbook or a task file, in the order written. One that an alias repeats comes once."""
    file = Snippet(text)
    seen: set[int] = set()
    found = [task for root in documents for task in _tasks_in(root.items, (), "", file, seen)]
    for number, task in enumerate(found):
        task.number = number
    return found


def _tasks_in(items: list[Node], parents: tuple[Node, ...], path: str, file: Snippet, seen: set[int]) -> Iterator[Task]:
    for node in items:
        if id(node.raw) in seen:
            continue
        seen.add(id(node.raw))
        pairs = node.pairs
        if "block" in pairs or ("hosts" in pairs and not parents):
            for section in filter(pairs.__contains__, _SECTIONS):
                yield from _tasks_in(node.get(section).items, (*parents, node), f"{path} {section}", file, seen)
            continue
        actions = [name for name in pairs if name not in _KEYWORDS and not name.startswith("with_")]
        if len(actions) == 1:
            yield Task(node, *pairs[actions[0]], file, parents, path)


def content_end(text: str, start: int, end: int) -> int:
    """Step back from where the next node starts, over blank lines and comments, to the end of the last line."""
    lines = text[start:end].split("\n")
    while len(lines) > 1 and lines[-1].lstrip()[:1] in ("", "#"):
        lines.pop()
    return start + len("\n".join(lines))
