"""Pauses in which the time itself is the point, so that no wait could replace them."""

from __future__ import annotations

import re

from .. import patterns
from ..project import roles
from ..project.source import Source
from ..syntax import jinja
from . import in_tasks, steps
from .in_tasks import Pause

# Only its words can show that a pause is for a person or for a rate. They never lead to a fix.
_SAYS_SO = patterns.lazy(
    r"(?i)ctrl.{0,3}c\b|\bto (?:abort|cancel|interrupt|read|review|expire|elapse|simulate)\b|last chance|throttl"
    r"|rate.?limit|\bsoak|^simulat|stagger|\bwarm.?up|cool.?(?:down|off)|\bpress (?:enter|return|any)"
    r"|before looping|period to end|manual (?:step|action)"
    r"|(?:between (?:each |the )?|before (?:the )?next )(?:host|node|batch|server|test|run)"
)
_A_WARNING = patterns.lazy(r"(?i)warning|caution|danger|deprecat|notice")
_A_SWITCH = patterns.lazy(r"(\w*(?:pause|sleep|wait)\w*)(?: *\| *(?:bool|d(?:efault)?\((false)\)))*", re.IGNORECASE)


def is_meant(pause: Pause, source: Source) -> bool:
    """A chance to read or to abort, a throttle, the interval of a loop, or the grace before a kill."""
    task = pause.task
    if pause.is_delay or task.module == in_tasks.OBSERVE:
        return False
    previous = source.tasks[task.number - 1] if task.number else None
    message = source.text[slice(*previous.span)] if previous and previous.module == "debug" else ""
    name, prompt = task.node.get("name").text, task.arguments.get("prompt", "")
    # A variable may hold the text of a warning.
    shown = f"{name if prompt else ''} {prompt} {message}"
    if _SAYS_SO.search(f"{name} {prompt} {message}") or _A_WARNING.search(shown):
        return True
    staggers = task.loops and task.loop_variable in jinja.names_used(" ".join(pause.lengths))
    is_a_message = "\n" in prompt.strip() or (prompt and pause.seconds == 1)
    # It keeps the terminal open until the job has left it.
    lets_a_job_go = task.module == "raw" and pause.seconds == 1 and any(each.background for each in task.commands())
    if staggers or is_a_message or lets_a_job_go or task.node.get("throttle"):
        return True
    own = task.node.get("when").texts
    if previous and message and own and own == previous.node.get("when").texts:
        # A message and a pause that appear together, with no step that they are about.
        return not any(set(own) <= set(each.conditions) for each in source.tasks[: previous.number][-1:])
    commands = [step.command for step in steps.active(steps.later(pause, source))[:3] if step.command]
    return (
        any(map(in_tasks.is_hard_kill, commands))
        or any(_is_asked_for(condition, pause, source) for condition in own)
        or _only_sleeps(source)
        or _spaces_a_loop(pause, source)
    )


def _is_asked_for(condition: str, pause: Pause, source: Source) -> bool:
    switch = _A_SWITCH.fullmatch(condition)
    default = switch and (switch[2] or roles.with_defaults(f"{{{{ {switch[1]} }}}}", pause.task, source))
    return str(default).lower() in ("false", "no")


def _only_sleeps(source: Source) -> bool:
    """Whether it is a playbook that sleeps again and again and does nothing else, to show or to test Ansible."""
    every = (step for task in source.tasks for step in steps.of(task, source))
    if not all(step.is_pause or step.task.module == "debug" or (step.command and step.is_passive) for step in every):
        return False
    plays = [play for root in source.documents for play in root.items]
    sleeping = [task for task in source.tasks if task.module != "debug"]
    return len(sleeping) > 2 and all(play.get("hosts") and not play.get("roles") for play in plays)


def _spaces_a_loop(pause: Pause, source: Source) -> bool:
    if pause.task.parents and pause.task.parents[0].get("hosts"):
        return False
    callers = roles.callers(source)
    if any(file.path == source.path for file, _ in callers):
        return True  # a file that includes itself is a poll
    if not callers or not all(task.loops for _, task in callers) or len(pause.task.commands()) > 1:
        return False
    sides = source.tasks[: pause.task.number], source.tasks[pause.task.number + 1 :]
    return any(all(task.module in ("set_fact", "debug") for task in side) for side in sides)
