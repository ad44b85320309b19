# SPDX-License-Identifier: Apache-2.0
"""What Readyhook's own modules say of the time that they took."""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple, Sequence

from .steps import number
from .text import counted, seconds, shown

_MOST_IN_BRIEF = 3
_MOST_REASONS = 40

Result = Mapping[str, Any]


class Finding(NamedTuple):
    brief: Sequence[str] = ()  # for the table
    reasons: Sequence[str] = ()
    failed: bool = False
    # From `observe` alone.
    quiet_after: float | None = None
    suggested: Sequence[str] = ()


def _of_wait(result: Result) -> Finding | None:
    if "targets" not in result:
        return None
    # Those that held it up come first.
    targets = sorted(result["targets"], key=lambda each: (each["state"] == "ready", -number(each["elapsed"])))
    reasons = []
    for target in targets:
        reasons.append(_verdict(target))
        reasons += [_at(seen["elapsed"], shown(seen["reason"])) for seen in target["history"]]
        reasons += [f"  {shown(detail)}" for detail in target["details"]]
    brief = [_verdict(target) + _cause(target) for target in targets]
    return Finding(_cut(brief, _MOST_IN_BRIEF), _cut(reasons, _MOST_REASONS), failed=not result["ready"])


def _verdict(target: Result) -> str:
    goal = "gone" if target["gone"] else "ready"
    verdict = {"ready": f"was {goal}", "failed": "had failed"}.get(target["state"], f"was not {goal}")
    return f"{shown(target['target'])} {verdict} after {seconds(number(target['elapsed']))}"


def _cause(target: Result) -> str:
    if target["state"] != "ready":
        return f": {shown(target['reason'])}"
    history = target["history"]
    # The reason that stood longest is what it waited for.
    lasted = [(after["elapsed"] - seen["elapsed"], seen["reason"]) for seen, after in zip(history, history[1:])]
    return f"; mostly: {shown(max(lasted)[1])}" if lasted else ""


def _of_compose(result: Result) -> Finding | None:
    if "steps" not in result:
        return None
    steps = sorted(result["steps"], key=lambda step: -number(step.get("elapsed")))
    lines = [
        shown(f"{step['name']} was {step['outcome']} in {seconds(number(step.get('elapsed')))}: {step['reason']}")
        for step in steps
        if step["outcome"] != "unchanged"
    ]
    waited = _of_wait(result.get("report") or {}) or Finding()
    brief, reasons = [*waited.brief, *_cut(lines, _MOST_IN_BRIEF)], [*waited.reasons, *_cut(lines, _MOST_REASONS)]
    return Finding(brief, reasons, waited.failed)


def _of_observe(result: Result) -> Finding | None:
    if "events" not in result:
        return None
    quiet_after, suggested = number(result["quiet_after"]), [shown(target) for target in result["suggested"]]
    events = [_at(event["elapsed"], shown(f"{event['target']} {event['reason']}")) for event in result["events"]]
    quiet = f"nothing changed after {seconds(quiet_after)}" if events else "nothing changed"
    advice = [f"wait instead for: {', '.join(_cut(suggested, _MOST_IN_BRIEF))}"] if suggested else []
    reasons = [quiet, *_cut(events, _MOST_REASONS), *advice]
    return Finding([quiet, *advice], reasons, quiet_after=quiet_after, suggested=suggested)


def of_retries(count: int, delay: float) -> Finding:
    lines = [f"{counted(count, 'retry', 'retries')} with a delay of {delay:g} s"]
    return Finding(lines, lines)


def _at(elapsed: object, reason: str) -> str:
    return f"{seconds(number(elapsed)):>9}  {reason}"


def _cut(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[: most - 1], f"and {len(lines) - most + 1} more"]


# Each gives None if the module never began to wait.
READERS: dict[str, Callable[[Result], Finding | None]] = {
    "readyhook.deploy.wait": _of_wait,
    "readyhook.deploy.compose": _of_compose,
    "readyhook.deploy.observe": _of_observe,
}
