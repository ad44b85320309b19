"""What a pause says of itself: that it is meant, or that it lets something go down."""

from __future__ import annotations

import functools
import re

from .. import patterns
from ..project import polls, roles
from ..project.source import Source
from ..syntax import jinja, yaml_nodes
from . import started
from .in_tasks import Pause
from .steps import Around, Step

_TO_ABORT = patterns.lazy(
    r"(?i)ctrl.{0,3}c\b|\bto (?:abort|cancel|interrupt|read|review)\b|last chance|overwhelm|throttl|rate.?limit"
    r"|(?:abort|cancel) now|\bsoak|\bto (?:expire|elapse|simulate)\b|^simulat|stagger|\bwarm.?up|cool.?(?:down|off)"
    r"|\bpress (?:enter|return|any)|manual (?:step|action)|between (?:each |the )?(?:host|node|batch|server|test|run)"
    r"|before looping|period to end|before (?:the |running )?next (?:host|node|batch|server|test|run)"
)
_BETWEEN = patterns.lazy(r"(?i)between|next")
_A_NOTICE = patterns.lazy(r"(?i)warn|deprecat|notice|important|fail(?:ure)?_msg")
_ANNOUNCES = patterns.lazy(r"(?i)\bwill be (?:deleted|destroyed|erased|lost|wiped|re(?:imag|install|mov)ed)")
_A_WARNING = patterns.lazy(r"(?i)\b(?:caution|warning|danger|attention)\b")
_WAITS = patterns.lazy(r"(?i)wait|paus|sleep")
_ON_REQUEST = patterns.lazy(r"(?i)pause\w*\)? *\| *d(?:efault)?\(false\)")
_A_SWITCH = patterns.lazy(r"(\w*(?:pause|sleep|wait)\w*)(?: *\| *bool)?")
_GOING_DOWN = patterns.lazy(
    r"(?i)\bdown\b|shut.?down|power.?off|\bstop|terminat|delet|remov|drain|\bdie\b|disappear|no[nt].?ready|transition"
    r"|(?:start|begin)s? (?:to )?(?:re(?:start|boot)|roll|updat|upgrad)"
    r"|(?:rollout|update|upgrade|reboot) to (?:begin|start)"
)
_COMING_UP = patterns.lazy(
    r"(?i)\b(?:come|comes|spin|spun|be|is|are|start|boot) (?:back |fully )?(?:up|online)\b|start.?up|initiali[sz]"
    r"|\b(?:to|can|has|is) (?:fully )?(?:start|init|boot|run)|\bready\b|\bavailable\b|reachable"
)
_COMMON_WORD = patterns.lazy(r"services?|server|name|item|daemon|unit|container|default|main|user|systemd")
_A_TEST = patterns.lazy(r"(?i)(?<![a-z])(?:tests?|testing|scenarios|benchmarks?|experiments?|fixtures)(?![a-z])")
_A_SCHEDULE = patterns.lazy(r"(?i)\bbefore\b|\bbetween\b|\bdelay\b|duration|\bto (?:end|run)\b")
_FOR_SOMETHING = patterns.lazy(r"(?i)ready|\bup\b|availab|initiali|boot|settle|stabil|propagat|sync|check|verif")
_LONG_DELAY = 60
_A_MARGIN = patterns.lazy(r"(?i)\bgrace|stabili[sz]|settle")
_BEYOND_A_POLL = patterns.lazy(r"(?i)\bextra\b|\ba (?:bit|little) (?:more|longer)")
_THERE_BEFORE = patterns.lazy(r"(?i)upgrad|updat|re-?check|again|restart|reboot")
_DISRUPTS = patterns.lazy(
    r"(?i)\b(?:p?kill(?:all)?|stop(?:ped)?|absent|delete|drain|patch)\b|restart|reboot|reset|shutdown|power(?! on)"
)
_REMOVES = patterns.lazy(
    r"""\b(?:p?kill(?:all)?|stop|delete|uninstall)(?: |$)|state[:=] *["']?(?:stopped|absent)"""
    r"|method[:=] *DELETE|replicas[:=] *0|power (?:off|down)"
)


def is_meant(pause: Pause, around: Around, source: Source) -> bool:
    """A chance to read or to abort, a throttle, or the interval of a loop."""
    if pause.is_delay:
        return False
    previous = around.earlier[0] if around.earlier else None
    words = " ".join([pause.task.node.get("name").text, *(pause.task.arguments.values() if not pause.command else ())])
    words += f" {previous.text}" if previous and previous.task.module == "debug" else ""
    if _TO_ABORT.search(words) or pause.task.node.get("throttle") or _staggers(pause):
        return True
    # A prompt that is shown for a second is only a message.
    if "prompt" in pause.task.arguments and pause.seconds == 1:
        return True
    if _is_a_tests_schedule(pause, around, source) or _has_nothing_to_wait_for(source):
        return True
    # It keeps the terminal open until the job has left it.
    if pause.task.module == "raw" and pause.seconds == 1 and any(each.background for each in pause.task.commands()):
        return True
    if around.before and started.starts_something(around.before):
        return False
    if previous and previous.task.module == "debug" and _A_WARNING.search(previous.text):
        return True
    if _is_an_announcement(pause, around, source):
        return True
    if pause.task.inherited("serial") and not around.active_later and _BETWEEN.search(words):
        return True
    own = pause.task.node.get("when").texts
    # A message and a pause that appear together, or a pause that must be asked for.
    if previous and previous.task.module in ("debug", "fail") and own and own == previous.task.node.get("when").texts:
        return not (around.before and set(own) <= set(around.before.conditions))
    if any(_is_asked_for(condition, pause, source) for condition in own):
        return True
    return bool(pause.task.module == "pause" and _A_NOTICE.search(words)) or _spaces_a_loop(pause, source)


def lets_go_down(pause: Pause, source: Source) -> bool:
    """Whether its name, its prompt or a comment says that it waits for something to stop or to leave Ready."""
    return bool(_GOING_DOWN.search(_own_words(pause, source)))


def says_it_is_for_a_start(pause: Pause, source: Source) -> bool:
    return bool(_COMING_UP.search(_own_words(pause, source)))


def _own_words(pause: Pause, source: Source) -> str:
    """Its name, its prompt and its comments."""
    start, end = pause.task.span
    above = yaml_nodes.comments_above(source.text, start)
    comments = re.findall(r"(?<!\S)#.*", source.text[start:end])
    # The name of a script is about what the script does.
    name = pause.task.node.get("name").text if len(pause.task.commands()) < 2 else ""
    return " ".join([name, pause.task.arguments.get("prompt", ""), *above, *comments])


def share_a_name(text: str, name: str) -> bool:
    """Whether a word of a text begins with one that tells what a unit or a container is."""
    words = [word for word in re.findall(r"[a-z]{4,}", name.lower()) if not _COMMON_WORD.fullmatch(word)]
    return any(re.search(rf"(?<![a-z]){word.replace('mariadb', '(?:mariadb|mysql)')}", text.lower()) for word in words)


def disrupts(step: Step) -> bool:
    """Whether what the step acts on may go on answering for a while, and only then go away."""
    if started.waits_for_the_old_one(step) or started.boots(step) or started.waits_for_its_reboot(step):
        return False
    return bool(_DISRUPTS.search(step.text if step.command else f"{step.task.short_module} {step.arguments}"))


def may_end_too_soon(pause: Pause, around: Around, source: Source) -> bool:
    """Whether the next task, without the pause, is likely to succeed on the state from before, or on nothing at all."""
    before, after = around.before, around.after
    if after and polls.is_met_by_nothing(after.task):
        return not (before and removes(before))
    if not pause.is_delay and lets_go_down(pause, source):
        return True
    # A cluster's status outlasts the restart of a unit.
    is_new = before and (started.waits_for_the_old_one(before) or started.waits_for_its_reboot(before))
    is_new = is_new and not (after and after.uses_kubernetes)
    if is_new or (before and polls.is_met_by_nothing(before.task)):
        return False
    if not pause.is_delay and _BEYOND_A_POLL.search(pause.task.node.get("name").text):
        return True
    if after and after.task.module == "wait_for" and "port" in after.task.arguments:
        # Nobody sleeps for minutes in front of a poll that would have done the waiting.
        is_long = pause.is_delay and (pause.seconds is None or pause.seconds >= _LONG_DELAY)
        polls_go_on = any(polls.is_wait(step.task) for step in around.active_later[1:2])
        is_long = is_long and not polls_go_on and not any(map(started.boots, around.earlier))
        if is_long or _A_MARGIN.search(pause.task.node.get("name").text):
            return True
    # An action that is tried again does not pass on a stale status, whatever it is called.
    is_action = after and after.task.retries and not (polls.is_wait(after.task) or polls.is_query(after.task))
    names = [step.task.node.get("name").text for step in (pause, before, None if is_action else after) if step]
    return bool(before and disrupts(before)) or bool(_THERE_BEFORE.search(" ".join(names)))


def removes(step: Step) -> bool:
    """Whether it ends something for good, so that a poll for an absence fails until that has happened."""
    return bool(_REMOVES.search(step.text)) and not started.waits_for_the_old_one(step)


def _is_an_announcement(pause: Pause, around: Around, source: Source) -> bool:
    words, prompt = _own_words(pause, source), pause.task.arguments.get("prompt", "").strip()
    precedes_a_reboot = prompt and around.after and started.waits_for_its_reboot(around.after)
    is_shown = _ANNOUNCES.search(words) or "\n" in prompt or precedes_a_reboot
    return bool(is_shown) and not _WAITS.search(prompt or words) and not says_it_is_for_a_start(pause, source)


@functools.lru_cache(maxsize=1)
def _has_nothing_to_wait_for(source: Source) -> bool:
    """Whether it is a playbook that only talks and sleeps, to show or to test Ansible itself."""
    plays = [play for root in source.documents for play in root.items]
    if not all(play.get("hosts") and not play.get("roles") for play in plays):
        return False
    sleeping = [task for task in source.tasks if task.module not in ("debug", "set_fact", "ping")]
    if any(task.module != "pause" and not task.commands() for task in sleeping):
        return False
    commands = (command for task in sleeping for command in task.commands())
    if any(each.program not in ("sleep", "echo", "date") or ">" in each.script.text for each in commands):
        return False
    names = [*source.folders, source.name, *(play.get("name").text for play in plays)]
    return len(sleeping) > 2 or bool(_A_TEST.search(" ".join(names)))


def _staggers(pause: Pause) -> bool:
    """Whether its length goes by the turn of its loop."""
    return pause.task.loops and pause.task.loop_variable in jinja.names_used(" ".join(pause.lengths))


def _is_asked_for(condition: str, pause: Pause, source: Source) -> bool:
    switch = _A_SWITCH.fullmatch(condition)
    default = roles.with_defaults(f"{{{{ {switch[1]} }}}}", pause.task, source) if switch else ""
    return default.lower() in ("false", "no") or bool(_ON_REQUEST.search(condition))


def _is_a_tests_schedule(pause: Pause, around: Around, source: Source) -> bool:
    """In a test the time itself is often the point, unless the pause says what it is for or follows a start."""
    if not _A_TEST.search("/".join([*source.folders, source.name])) or (
        around.after and polls.is_wait(around.after.task)
    ):
        return False
    before, words = around.before, f"{pause.task.node.get('name').text} {pause.task.arguments.get('prompt', '')}"
    follows_a_start = before and started.starts_something(before) and not before.task.node.get("async")
    return bool(_A_SCHEDULE.search(words)) and not follows_a_start and not _FOR_SOMETHING.search(words)


def _spaces_a_loop(pause: Pause, source: Source) -> bool:
    if pause.task.parents and pause.task.parents[0].get("hosts"):
        return False
    callers = roles.callers(source)
    if any(file.path == source.path for file, _ in callers):
        return True  # a file that includes itself is a poll
    sides = source.tasks[: pause.number], source.tasks[pause.number + 1 :]
    is_at_an_end = any(all(task.module in ("set_fact", "debug") for task in side) for side in sides)
    is_at_an_end = is_at_an_end and len(pause.task.commands()) < 2
    return is_at_an_end and bool(callers) and all(task.loops for _, task in callers)
