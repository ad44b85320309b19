"""A pause in front of a poll can go, if the poll gets its time and cannot see an older instance."""

from __future__ import annotations

import math
import re

from readyhook import redaction

from .. import patterns
from ..findings import Fault, Fix
from ..project import polls, roles
from ..project.source import Edit, Source
from ..syntax import jinja
from ..syntax.tasks import Task
from ..syntax.yaml_nodes import Node
from . import containers, replacement, started
from .in_tasks import Pause
from .steps import Around, Step

_RISK = "the play goes on as soon as the poll succeeds, which may be sooner than before"
_ALWAYS_THERE = ("/", "/etc", "/etc/hosts", "/etc/passwd", "/tmp", "/dev/null")
_OWN_HOST = patterns.lazy(
    r"\{\{ *(?:inventory_hostname|ansible_(?:ssh_)?host|ansible_fqdn|ansible_default_ipv4\.address)\b"
)
# These are tried again for a bad line or a lock, and would succeed at once.
_NEEDS_NOTHING = patterns.lazy(
    r"^(?:apt|yum|dnf|zypper|pip|package|npm|gem|git|get_url|unarchive|service|systemd)|_(?:image|info|facts)$| pull "
)
_LOOPBACK = patterns.lazy(r"(?:\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)\b")


def propose(fault: Fault, pause: Pause, poll: Step, around: Around, source: Source) -> Fault:
    edits = _without_delay(poll.task, source.text) if pause.is_delay else _lengthening(pause, poll)
    if edits is None:
        return fault
    fault = fault._replace(suggestion=shown(poll, edits))
    obstacle = _older_instance(poll, around.before, source) or _obstacle(pause, poll, source)
    if not obstacle and any(step.task.ignores_failure for step in around.active_later[:2]):
        obstacle = "a failure after the pause is ignored, so nobody would see that the play went on too soon"
    if obstacle:
        return fault._replace(held_back=f"{obstacle}; make the change by hand")
    return fault._replace(fix=Fix((*edits, *(() if pause.is_delay else [_removal(pause, source.text)])), _RISK))


def is_for_own_host(task: Task) -> bool:
    """Whether a wait_for or a uri task asks the host that the play is on, by its name."""
    return bool(_OWN_HOST.search(task.arguments.get("host") or task.arguments.get("url", "")))


def can_take_the_time(pause: Pause, around: Around) -> bool:
    """Whether the next step is a poll that is not met already, or is tried again for want of something."""
    before, step = around.before, around.after
    if not step or around.may_be_for_a_file:
        return False
    if not pause.is_delay and around.active_later[1:] and not around.runs_with(step, pause):
        return False
    if not polls.is_wait(step.task):
        is_long_up = before and not started.starts_something(before)
        # Such a server takes a request whether or not the time is right for it.
        if is_long_up and step.task.module == "uri" and not _reads_its_reply(step):
            return False
        return step.task.retries and not _NEEDS_NOTHING.search(step.text if step.command else step.task.short_module)
    # A wait_for may ask for what is always there, or for the API server that has just answered.
    given = step.task.arguments
    is_api = given.get("port") in ("6443", "8443") and before is not None and before.uses_kubernetes
    return not is_api and (given.get("path") not in _ALWAYS_THERE or "search_regex" in given)


def _reads_its_reply(step: Step) -> bool:
    return bool(re.search(r"json|content", " ".join(step.task.node.get("until").texts)))


def _older_instance(poll: Step, before: Step | None, source: Source) -> str | None:
    """Why the poll might succeed on what was there before, or before the thing is ready."""
    task = poll.task
    if not before or not started.waits_for_the_old_one(before) or before.via or before.source.path != source.path:
        return "the pause may keep the poll from seeing an older instance or a stale status"
    is_port = (
        task.module == "wait_for" and "port" in task.arguments and task.arguments.get("state", "started") == "started"
    )
    if is_port and containers.is_start(before):
        return "a container's published port is open before its server is"
    if is_port and (unit := started.unit(before)) and started.opens_its_port_early(unit, before):
        return started.OPENS_ITS_PORT_EARLY
    address = task.arguments.get("host") or task.arguments.get("url", "localhost")
    is_here = replacement.runs_on(task) == replacement.runs_on(before.task) and bool(_LOOPBACK.match(address))
    is_here = is_here or (is_for_own_host(task) and not any(replacement.runs_on(before.task)))
    if not (is_port or (task.module == "uri" and polls.is_query(task))) or not is_here:
        return "nothing shows that the poll asks the server that was just started"
    return None


def _obstacle(pause: Pause, poll: Step, source: Source) -> str | None:
    if pause.is_variable:
        return "the length of the pause is a variable, which an inventory may set"
    if pause.is_delay:
        has_comment = re.search(r"(?m)^ +delay *: .* #", source.text[slice(*pause.task.span)])
        return "a comment would go with the delay" if has_comment else None
    if poll.source.path != source.path or poll.via or poll.task.parents != pause.task.parents:
        return "the poll is in another file or block"
    tags = set(pause.task.node.get("tags").texts) ^ set(poll.task.node.get("tags").texts)
    if set(poll.conditions) - set(pause.task.conditions) or tags or poll.task.node.get("run_once") or poll.task.loops:
        return "the poll may not run wherever the pause does"
    if roles.is_handler(pause.task, source):
        return "a handler may be notified by its name"
    if len(pause.task.commands()) < 2 and re.search(r"(?<!\S)#", source.text[slice(*pause.task.span)]):
        return "a comment would go with the pause"
    return replacement.obstacle_to_editing(pause, source.text)


def _removal(pause: Pause, text: str) -> Edit:
    if cut := replacement.without_last_sleep(pause, text):
        return cut
    start, end = pause.task.span
    blank_lines = re.compile(r"[ \t]*\n(?:[ \t]*\n)*|").match(text, end)
    return Edit(text.rfind("\n", 0, start) + 1, blank_lines.end() if blank_lines else end, "")


def _lengthening(pause: Pause, poll: Step) -> list[Edit] | None:
    task, text = poll.task, poll.source.text
    if task is pause.task or (pause.seconds is None and not pause.expression):
        return None

    def steps_of(seconds: int) -> int | str:
        if pause.seconds is not None:
            return math.ceil(pause.seconds / seconds)
        return f"{pause.expression} // {seconds} + 1" if seconds > 1 else str(pause.expression)

    if task.retries:
        delay = roles.with_defaults(task.node.get("delay").text or polls.DELAY, task, poll.source)
        if not re.fullmatch(r"0*[1-9]\d{0,8}", delay):
            return None
        return _adding(task.node, "retries", polls.RETRIES, steps_of(int(delay)), text)
    more = steps_of(1)
    if task.module not in polls.TIMEOUTS or task.has_hidden_arguments or task.node.get("args"):
        return None
    if task.value.pairs:
        return _adding(task.value, "timeout", polls.TIMEOUTS[task.module], more, text)
    if isinstance(more, str):
        return None
    if given := re.compile(r"\btimeout=(\d{1,9})\b").search(text, task.value.start, task.value.end):
        return [Edit(*given.span(1), str(int(given[1]) + more))]
    if "timeout" in task.arguments or not task.value.plain or not task.value.text:
        return None
    return [Edit(task.value.end, task.value.end, f" timeout={int(polls.TIMEOUTS[task.module]) + more}")]


def _adding(holder: Node, key: str, default: str, more: int | str, text: str) -> list[Edit] | None:
    """Raise the number under a key of a map, or add the key."""
    if re.search(r"(?<![^\s\[{,])[&*]\w", text[holder.start : holder.end]) or not holder.entries:
        return None

    def raised(number: str) -> str:
        is_plain = number.isdigit() and isinstance(more, int)
        return str(int(number) + int(more)) if is_plain else replacement.scalar(f"{{{{ {number} + {more} }}}}")

    value = holder.get(key)
    if re.fullmatch(r"[1-9]\d{0,8}", value.text):
        return [Edit(value.start, value.end, raised(value.text))]
    if variable := re.fullmatch(r"\{\{([^{}\n]*)\}\}", value.text):
        return [Edit(value.start, value.end, raised(f"({variable[1].strip()}) | int"))]
    if value:
        return None
    last = holder.entries[-1][0].start
    indent = " " * (last - text.rfind("\n", 0, last) - 1)
    return [Edit(last, last, f"{key}: {raised(default)}" + (", " if text[holder.start] == "{" else f"\n{indent}"))]


def _without_delay(task: Task, text: str) -> list[Edit] | None:
    """The timeout of wait_for includes its delay, so it stays as it is."""
    forms = r"\n +delay *: .*|, *delay: *\d+|(?<=\{)delay: *\d+, *|\s+delay=(?:\{\{[^{}]*\}\}|\d+)(?!\S)"
    key, holder = task.node.pairs["args"] if task.node.get("args").get("delay") else (task.key, task.value)
    found = re.compile(forms).search(text, key.end, min(holder.end, task.span[1]))
    found = None if key is not task.key and len(holder.entries) < 2 else found
    return [Edit(*found.span(), "")] if found else None


def shown(poll: Step, edits: list[Edit]) -> str | None:
    """The edited task. One with a secret is not shown, since a masked task would not work."""
    (start, end), text = poll.task.span, poll.source.text
    pieces, done = ["- "], start
    for edit in sorted(edits):
        pieces += text[done : edit.start], edit.text
        done = edit.end
    task = ("".join(pieces) + text[done:end]).replace("\n" + " " * (start - text.rfind("\n", 0, start) - 1), "\n  ")
    literals = [
        name
        for node in poll.task.node.walk()
        for name, (_, value) in node.pairs.items()
        if value.text and value.truth is None and not jinja.is_templated(value.text)
    ]
    secrets = [secret for secret in redaction.secrets_in(jinja.blank(task)) if secret.strip(f"{jinja.UNKNOWN}\"'")]
    if secrets or any(map(redaction.looks_secret, literals)):
        return None
    commands = (jinja.blank(" ".join(command.words)) for command in poll.task.commands())
    return None if any(redaction.may_hold_bare_secret(each, jinja.UNKNOWN) for each in commands) else task
