"""What holds an object up, and how such findings are put to the user: the deepest first, each once."""

from __future__ import annotations

import enum
from typing import Callable, Iterable, NamedTuple

from ...listing import listed

_MAX_LOGS = 2


class Depth(enum.IntEnum):
    """The earlier, the less likely to pass by itself, and the likelier to be behind the others."""

    FAILURE = enum.auto()
    CLAIM = enum.auto()
    CREATION = enum.auto()
    SCHEDULING = enum.auto()
    IMAGE = enum.auto()
    ABSENCE = enum.auto()
    CONFIGURATION = enum.auto()
    CRASH = enum.auto()
    WARNING = enum.auto()
    PROBE = enum.auto()
    STATUS = enum.auto()
    START = enum.auto()


class Cause(NamedTuple):
    depth: Depth
    subject: str
    # It follows one subject or several, so it begins with "cannot", a past tense or a colon.
    text: str
    # The claim that is in the way, and what is wrong with it. Each replica has its own, with the same fault.
    claim: str = ""
    claim_fault: str = ""
    # The last lines of the container that it is about.
    log: Callable[[], tuple[str, ...]] | None = None


def summarize(causes: Iterable[Cause], most: int) -> list[str]:
    """Return a line for each distinct cause, of which the first few are followed by a log."""
    causes = list(causes)
    named_by_pods = {cause.claim for cause in causes if cause.subject and cause.claim}
    groups: dict[tuple[Depth, str, str], list[Cause]] = {}
    for cause in sorted(causes, key=lambda cause: cause[:-1]):
        if cause.subject or cause.claim not in named_by_pods:
            groups.setdefault((cause.depth, cause.text, cause.claim_fault), []).append(cause)
    shown = list(groups.values())[: most if len(groups) <= most else most - 1]
    lines, logs = [], 0
    for group in shown:
        lines.append(_line(group))
        if group[0].log and logs < _MAX_LOGS:
            lines, logs = [*lines, *group[0].log()], logs + 1
    return lines + [f"and {len(groups) - len(shown)} other causes"] * (len(groups) > len(shown))


def _line(group: list[Cause]) -> str:
    first = group[0]
    subjects = listed(dict.fromkeys(cause.subject for cause in group), 3)
    line = f"{subjects}{'' if first.text.startswith(':') else ' '}{first.text}" if subjects else ""
    if not first.claim:
        return line
    claims = list(dict.fromkeys(cause.claim for cause in group))
    fault = f"claims {listed(claims, 3)} are" if len(claims) > 1 else f"claim {first.claim} is"
    return f"{line}{line and ': '}{fault} {first.claim_fault}"
