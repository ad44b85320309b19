"""Write the readyhook.deploy.wait task that takes the place of a pause."""

from __future__ import annotations

import json
import math
import re
from typing import Container, Iterator

from readyhook import redaction

from ..findings import Fault, Fix
from ..project import roles
from ..project.source import Edit, Source
from ..syntax import jinja
from ..syntax.tasks import Task
from ..syntax.yaml_nodes import ABSENT, Node
from .evidence import Evidence
from .in_tasks import Pause
from .steps import PLACEMENT
from .targets import Target

_MODULE = "readyhook.deploy.wait"
_DEFAULT_TIMEOUT = 300
_RISK = "the wait needs the readyhook.deploy collection, and fails the play if its target is never ready"
_UNSET: dict[str, str | bool] = {"delegate_to": "{{ inventory_hostname }}", "run_once": False, "become": False}
_PLAIN = r"[A-Za-z/](?:[\w\udca0-\udcff./@=?&|()' -]|:(?=\S))*(?<! )"
_DROPPED = ("args", "async", "poll", "changed_when", *PLACEMENT)


def propose(fault: Fault, pause: Pause, evidence: Evidence, source: Source) -> Fault:
    task, text = pause.task, source.text
    lines = [*module_lines(evidence.target, _timeout(pause, evidence)), *_placement_lines(task, evidence.step.task)]
    lines += loop_lines(evidence.step.task) if evidence.is_for_each_item else []
    conditions = [each for each in evidence.step.conditions if each not in task.conditions]
    if conditions and not task.node.get("when"):
        lines += ["when:", *(f"  - {scalar(condition)}" for condition in conditions)]
    is_script = len(task.commands()) > 1
    obstacle = _obstacle(pause, evidence, text) or evidence.target.doubt
    if not obstacle and conditions and task.node.get("when"):
        obstacle = "the pause and the task that shows its target have different conditions"
    name = "name: " + scalar(("" if is_script else task.node.get("name").text) or f"Wait for {evidence.target.what}")
    outcome = () if is_script else ("register", "ignore_errors", "failed_when")
    suggestion = shown([name, *lines, *kept_lines(task, *outcome)])
    if not obstacle and is_script and roles.is_handler(task, source):
        obstacle = "a task after a handler would not be notified"
    if obstacle:
        return fault._replace(suggestion=suggestion, held_back=f"{obstacle}; put the wait in by hand")
    cut = without_last_sleep(pause, text)
    edits = (
        (cut, _addition(task, [name, *lines], text)) if is_script and cut else (rewriting(task, lines, text, _DROPPED),)
    )
    return fault._replace(suggestion=suggestion, fix=Fix(edits, _RISK))


def shown(lines: list[str]) -> str | None:
    """A masked task would not work, so one with a secret is not shown at all."""
    return None if any(map(_holds_secret, lines)) else "- " + "\n  ".join(lines)


def kept_lines(task: Task, *keywords: str) -> list[str]:
    """What a suggestion takes over from the task that it replaces, so that it runs only when that one did."""
    lines = []
    for keyword in (*keywords, "when", "tags"):
        node = task.node.get(keyword)
        if node.items:
            lines += [f"{keyword}:", *(f"  - {scalar(text)}" for text in node.texts)]
        elif _value(node) is not None:
            lines.append(f"{keyword}: {scalar(_value(node))}")
    return lines


def _holds_secret(line: str) -> bool:
    """Our own keys, such as `key_file`, are no sign of one, and nor is a variable."""
    value = re.sub(r"^ *(?:-|[\w.]+:) ", "", line)
    value = jinja.blank(json.loads(value) if value.startswith('"') else value)
    return any(secret.strip(jinja.UNKNOWN) for secret in redaction.secrets_in(value))


def module_lines(target: Target, timeout: int | str | None) -> list[str]:
    options = {**target.options, **({} if timeout in (None, _DEFAULT_TIMEOUT) else {"timeout": timeout})}
    targets = [f"    - {scalar(text)}" for text in target.texts]
    return [f"{_MODULE}:", "  targets:", *targets, *(f"  {name}: {scalar(value)}" for name, value in options.items())]


def _timeout(pause: Pause, evidence: Evidence) -> int | str | None:
    """Twice the pause, and no less than the pause with the polls after it. None if that cannot be written."""
    polled = math.ceil(evidence.polled or 0)
    if not pause.is_variable:
        seconds = math.ceil(pause.seconds or 0)
        is_doubled = pause.task.module != "wait_for" or "stable" in evidence.target.options
        return max(_DEFAULT_TIMEOUT, seconds * (2 if is_doubled else 1), seconds + polled)
    if not pause.expression:
        return None
    return f"{{{{ [{_DEFAULT_TIMEOUT}, {pause.expression} * 2{f' + {polled}' if polled else ''}] | max }}}}"


def loop_lines(model: Task) -> list[str]:
    keyword, items = model.loop
    lines = [f"{keyword}:", *(f"  - {scalar(text)}" for text in items.texts)]
    lines = lines if items.items else [f"{keyword}: {scalar(items.text)}"]
    return lines + ([] if model.loop_variable == "item" else ["loop_control:", f"  loop_var: {model.loop_variable}"])


def _placement_lines(task: Task, model: Task) -> list[str]:
    lines = []
    for keyword in PLACEMENT:
        wanted = _placement(model, keyword)
        around = _value(next((holder.get(keyword) for holder in task.holders[1:] if holder.get(keyword)), ABSENT))
        if wanted is None and around is not None:
            wanted = _UNSET.get(keyword)
        if wanted is not None and wanted != around:
            lines.append(f"{keyword}: {scalar(wanted)}")
    return lines


def runs_on(task: Task) -> tuple[str | bool | None, ...]:
    """What takes a task away from the host that the play is on."""
    return _placement(task, "delegate_to"), _placement(task, "connection")


def _placement(task: Task, keyword: str) -> str | bool | None:
    return (
        "localhost" if keyword == "delegate_to" and task.key.text == "local_action" else _value(task.inherited(keyword))
    )


def _value(node: Node) -> str | bool | None:
    return node.truth if node.truth is not None else node.text or None


def _obstacle(pause: Pause, evidence: Evidence, text: str) -> str | None:
    task = pause.task
    if obstacle := obstacle_to_editing(pause, text):
        return obstacle
    if evidence.is_for_each_item:
        return "the task that shows its target has a loop, and some items may need no wait"
    if _timeout(pause, evidence) is None or evidence.polled is None:
        return "the length of the pause or of a poll after it is unknown, so the wait may allow less time"
    if "raw" in (task.module, evidence.step.task.module):
        return "`raw` suggests a host without Python, so the wait may need delegate_to"
    may_fail = evidence.step.task.ignores_failure or evidence.step.task.node.get("failed_when")
    if may_fail and not evidence.target.texts[0].startswith("kube-api"):
        return "the task that shows its target may fail, so the target may never come"
    if _is_opt_in(evidence.step.task) and not _is_opt_in(task):
        return "the task that shows its target is tagged `never`, and the pause is not"
    if evidence.step.task.short_module == "uri" and "?" in evidence.target.texts[0]:
        return "a URL with a query may do something each time that it is asked"
    return None


def obstacle_to_editing(pause: Pause, text: str) -> str | None:
    """Why the pause cannot be taken out of the text."""
    task = pause.task
    if len(task.commands()) > 1 and not task.loops and not without_last_sleep(pause, text):
        if pause.command is task.commands()[-1]:
            return "the sleep cannot be cut from the end of its script, where it may hide a failure before it"
        return "the sleep is not at the end of its script"
    if (
        task.loops
        or task.node.get("register")
        or task.node.get("notify")
        or task.arguments.keys() & {"creates", "removes"}
    ):
        return "the task does more than pause"
    return obstacle_in_spelling(task, text)


def obstacle_in_spelling(task: Task, text: str) -> str | None:
    keys = [key for key, _ in task.node.entries]
    is_plain = text[task.node.start : keys[0].start] == "" and all(a.start < b.start for a, b in zip(keys, keys[1:]))
    is_plain = is_plain and "-" in text[text.rfind("\n", 0, task.node.start) + 1 : task.node.start]
    if not is_plain or "<<" in (key.text for key in keys) or re.search(r"(?<![^\s\[{,])&\w", text[slice(*task.span)]):
        return "the task is written with braces or anchors"
    return None


def _is_opt_in(task: Task) -> bool:
    return any("never" in re.split(r"[, ]", tag) for holder in task.holders for tag in holder.get("tags").texts)


def rewriting(task: Task, lines: list[str], text: str, dropped: Container[str]) -> Edit:
    """Rebuild the task from its own text, entry by entry, so that the other keys and every comment stay."""
    start, end = task.span
    indent = " " * (start - text.rfind("\n", 0, start) - 1)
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


def without_last_sleep(pause: Pause, text: str) -> Edit | None:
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
        return Edit(*own_line.span(), "") if is_checked and not commands[-2].groups else None
    joint = re.search(r"(?<![ \t])[ \t]*(?:&&|;)[ \t]*\Z", text[start : pause.offset])
    sleep = re.compile(r"""sleep +[\d.]+[smh]?(?=["']?[ \t]*(?: #.*)?$)""", re.MULTILINE).match(text, pause.offset)
    if not joint or not sleep or not (cannot_fail or commands[-2].followed_by == "&&"):
        return None
    is_on_own_line = text[start + joint.start() - 1] == "\n"
    return None if is_on_own_line else Edit(start + joint.start(), sleep.end(), "")


def _addition(task: Task, lines: list[str], text: str) -> Edit:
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
