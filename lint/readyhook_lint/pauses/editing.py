"""Edit the text of tasks, so that their other keys and every comment stay."""

from __future__ import annotations

import json
import re
from typing import Container, Iterator

from readyhook import redaction

from .. import patterns
from ..project import roles
from ..project.source import Edit, Source
from ..syntax import jinja
from ..syntax.tasks import Task
from ..syntax.yaml_nodes import Node
from .in_tasks import Pause

# A wait must look from the same host, and as the same user, as the task that showed its target.
PLACEMENT = ("delegate_to", "connection", "run_once", "become", "become_user")

_PLAIN = r"[A-Za-z/](?:[\w\udca0-\udcff./@=?&|()' -]|:(?=\S))*(?<! )"
_FIRST_SLEEP = patterns.lazy(r"sleep +(?:[\w.]+|\{\{[^{}]*\}\}) *(?:&&|;|(?=\n))\s*(?=[\w/.])")
# A task is shown only if it has no other arguments. Any word of a command may be a password.
_HARMLESS = {"host", "port", "path", "state", "timeout", "delay", "sleep", "url", "status_code", "validate_certs"}


class HeldBack(Exception):
    """Why a change must be made by hand."""


def shown(lines: list[str]) -> str | None:
    """A masked task would not work, so one with a secret is not shown at all."""
    values = (re.sub(r"^ *(?:-|[\w.]+:) ", "", line) for line in lines)  # our keys, as `key_file`, are no sign of one
    is_secret = any(holds_secret(json.loads(value) if value.startswith('"') else value) for value in values)
    return None if is_secret else "- " + "\n  ".join(lines)


def shown_task(task: Task, whole: Edit, text: str) -> str | None:
    """The edited task, if all that it holds is known to be harmless."""
    is_harmless = not task.runs_commands and task.arguments.keys() <= _HARMLESS and not holds_secret(whole.text)
    if not is_harmless or task.node.get("vars") or task.node.get("environment") or task.loops or "#" in whole.text:
        return None
    return "- " + whole.text.replace(f"\n{indent_at(text, whole.start)}", "\n  ")


def holds_secret(text: str) -> bool:
    """A variable gives nothing away."""
    return any(secret.strip(f"{jinja.UNKNOWN}\"'") for secret in redaction.secrets_in(jinja.blank(text)))


def indent_at(text: str, offset: int) -> str:
    return " " * (offset - text.rfind("\n", 0, offset) - 1)


def kept_lines(task: Task, *keywords: str) -> list[str]:
    """What a suggestion takes over from the task that it replaces, so that it runs only when that one did."""
    lines = []
    for keyword in (*keywords, "when", "tags"):
        node = task.node.get(keyword)
        if node.items:
            lines += [f"{keyword}:", *(f"  - {scalar(text)}" for text in node.texts)]
        elif setting(node) is not None:
            lines.append(f"{keyword}: {scalar(setting(node))}")
    return lines


def loop_lines(model: Task) -> list[str]:
    keyword, items = model.loop
    lines = [f"{keyword}:", *(f"  - {scalar(text)}" for text in items.texts)]
    lines = lines if items.items else [f"{keyword}: {scalar(items.text)}"]
    return lines + ([] if model.loop_variable == "item" else ["loop_control:", f"  loop_var: {model.loop_variable}"])


def runs_on(task: Task) -> tuple[str | bool | None, ...]:
    """What takes a task away from the host that the play is on."""
    return placement(task, "delegate_to"), placement(task, "connection")


def placement(task: Task, keyword: str) -> str | bool | None:
    is_local = keyword == "delegate_to" and task.key.text == "local_action"
    return "localhost" if is_local else setting(task.inherited(keyword))


def setting(node: Node) -> str | bool | None:
    return node.truth if node.truth is not None else node.text or None


def require_plain(task: Task, text: str) -> None:
    """Raises HeldBack."""
    keys = [key for key, _ in task.node.entries]
    is_plain = text[task.node.start : keys[0].start] == "" and all(a.start < b.start for a, b in zip(keys, keys[1:]))
    is_plain = is_plain and "-" in text[text.rfind("\n", 0, task.node.start) + 1 : task.node.start]
    if not is_plain or "<<" in (key.text for key in keys) or re.search(r"(?<![^\s\[{,])&\w", text[slice(*task.span)]):
        raise HeldBack("the task is written with braces or anchors")


def require_only_a_pause(task: Task, text: str) -> None:
    """Raises HeldBack."""
    has_effects = task.node.get("register") or task.node.get("notify") or task.arguments.keys() & {"creates", "removes"}
    if task.loops or has_effects:
        raise HeldBack("the task does more than pause")
    require_plain(task, text)


def merged(task: Task, edits: list[Edit], text: str) -> Edit:
    """One edit of the whole task, so that two fixes of it are made one after the other, and neither is lost."""
    start, end = task.span
    pieces: list[str] = []
    done = start
    for edit in sorted(edits):
        pieces += text[done : edit.start], edit.text
        done = edit.end
    return Edit(start, max(end, done), "".join(pieces) + text[done:end])


def without_pause(pause: Pause, source: Source) -> Edit:
    """Raises HeldBack."""
    return without_last_sleep(pause, source.text) if len(pause.task.commands()) > 1 else removal(pause.task, source)


def removal(task: Task, source: Source) -> Edit:
    """Take out a task that only waits, and leave its comments. Raises HeldBack."""
    text, (start, end) = source.text, task.span
    if roles.is_handler(task, source):
        raise HeldBack("a handler may be notified by its name")
    require_only_a_pause(task, text)
    first, end = text.rfind("\n", 0, start) + 1, (text + "\n").index("\n", end)
    margin = " " * text[first:start].index("-")
    comments = "".join(f"{margin}{comment}\n" for comment in _comments(text, start, end, task.node))
    blank_lines = re.compile(r"\n(?:[ \t]*\n)*|").match(text, end)
    return Edit(first, blank_lines.end() if blank_lines else end, comments)


def without_first_sleep(pause: Pause, text: str) -> Edit:
    """Raises HeldBack."""
    opening = _FIRST_SLEEP.match(text, pause.offset)
    if not opening or pause.task.commands()[0] is not pause.command or pause.task.loops:
        raise HeldBack("the sleep cannot be cut from its script")
    return Edit(*opening.span(), "")


def without_last_sleep(pause: Pause, text: str) -> Edit:
    """Raises HeldBack."""
    if cut := _last_sleep(pause, text):
        return cut
    raise HeldBack("the sleep cannot be cut from its script, where it may hide a failure before it")


def _last_sleep(pause: Pause, text: str) -> Edit | None:
    """Cut a sleep that ends a script, unless its success is what hides the failure of the command before it."""
    commands = pause.task.commands()
    if len(commands) < 2 or commands[-1] is not pause.command or commands[-1].groups:
        return None
    cannot_fail = commands[-2].program in ("echo", "true", ":") and commands[-2].followed_by == ";"
    start = pause.task.key.start
    own_line = re.compile(r"\n +sleep +[\d.]+[smh]?(?=[ \t]*(?:\n|\Z))").match(text, text.rfind("\n", 0, pause.offset))
    if own_line and commands[-2].followed_by == "\n":
        exits = commands[0].program == "set" and re.search(r" -[a-z]*e|errexit", " ".join(commands[0].words))
        # `set -e` lets the failure of a command before `&&` pass.
        is_checked = exits and all(each.program != "set" and each.followed_by != "&&" for each in commands[1:])
        is_checked = is_checked or commands[-2].program == "echo"
        return Edit(*own_line.span(), "") if is_checked and not commands[-2].groups else None
    joint = re.search(r"(?<![ \t])[ \t]*(?:&&|;)[ \t]*\Z", text[start : pause.offset])
    sleep = re.compile(r"""sleep +[\d.]+[smh]?(?=["']?[ \t]*(?: #.*)?$)""", re.MULTILINE).match(text, pause.offset)
    if not joint or not sleep or not (cannot_fail or commands[-2].followed_by == "&&"):
        return None
    is_on_own_line = text[start + joint.start() - 1] == "\n"
    return None if is_on_own_line else Edit(start + joint.start(), sleep.end(), "")


def rewriting(task: Task, lines: list[str], text: str, dropped: Container[str]) -> Edit:
    """Rebuild the task from its own text, entry by entry, so that the other keys and every comment stay."""
    start, end = task.span
    indent = indent_at(text, start)
    pieces: list[str] = []
    comments: list[str] = []
    for key, value, written in _entries(task, text):
        own = _comments(text, key.start, key.start + len(written), value)
        if key.start == task.key.start:
            trailing = own.pop(0) if own and own[0] in written.partition("\n")[0] else ""
            pieces += [f"{lines[0]}  {trailing}".rstrip(), *(f"  {comment}" for comment in own), *lines[1:]]
        elif key.text in dropped:
            comments += own
        else:
            pieces.append(written)
    return Edit(start, end, f"\n{indent}".join(pieces + comments))


def addition(task: Task, lines: list[str], text: str) -> Edit:
    """A task after this one, which runs whenever this one does."""
    start, end = task.span
    dash = text[text.rfind("\n", 0, start) + 1 : start]
    shared = [written.rstrip() for key, _, written in _entries(task, text) if key.text in ("when", "tags", "vars")]
    return Edit(end, end, f"\n\n{dash}" + f"\n{' ' * len(dash)}".join(lines + shared))


def _entries(task: Task, text: str) -> Iterator[tuple[Node, Node, str]]:
    """Each key and value with their text, and the comments and blank lines up to the next key."""
    entries = task.node.entries
    for (key, value), (following, _) in zip(entries, entries[1:]):
        yield key, value, text[key.start : following.start].rstrip(" ")[:-1]
    yield (*entries[-1], text[entries[-1][0].start : task.span[1]])


def _comments(text: str, start: int, end: int, value: Node) -> list[str]:
    """The comments in a stretch of YAML, with those of a script in it."""
    quoted = [(node.start, node.end) for node in value.walk() if text[node.start : node.start + 1] in "'\""]
    marks = re.compile(r"(?<=\s)#.*").finditer(text, start, end)
    return [mark[0] for mark in marks if not any(first <= mark.start() < last for first, last in quoted)]


def scalar(value: object) -> str:
    """Spell a value so that Ansible's YAML 1.1 reads it back."""
    is_safe = isinstance(value, str) and re.fullmatch(_PLAIN, value)
    if is_safe and str(value).lower() not in ("y", "n", "yes", "no", "on", "off", "true", "false", "null"):
        return str(value)
    return json.dumps(value, ensure_ascii=False)
