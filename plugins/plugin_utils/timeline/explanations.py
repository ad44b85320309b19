# SPDX-License-Identifier: Apache-2.0
"""What Readyhook's own modules say of the time that they took."""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ...module_utils.readyhook.listing import first_of
from .steps import Step, number
from .text import counted, seconds, shown

OBSERVE = "readyhook.deploy.observe"
_MOST_IN_BRIEF = 3
_MOST_REASONS = 40
_LISTS_OF_OBSERVE = {"wait instead for": "suggested", "wait with gone for": "suggested_gone", "not seen": "unseen"}

Result = Mapping[str, Any]


class Explanation(NamedTuple):
    brief: Sequence[str] = ()  # for the table
    reasons: Sequence[str] = ()
    failed: bool = False
    # From `observe` alone.
    quiet_after: float | None = None
    suggested: Sequence[str] = ()
    unobserved: bool = False


def of(step: Step) -> Explanation | None:
    """None unless it is a module of ours that began to wait."""
    reader = _READERS.get(step.action)
    if not (reader and step.ran):
        return None
    if reader is _of_restart and not any(map(step.task.args.get, ["ready", "unit"])):
        return None
    result = step.result()
    return Explanation() if "censored" in result else reader(result)


def _of_wait(result: Result) -> Explanation | None:
    if "targets" not in result:
        return None
    # Those that held it up come first.
    targets = sorted(result["targets"], key=lambda each: (each["state"] == "ready", -number(each["elapsed"])))
    reasons = []
    for target in targets:
        reasons.append(_summary(target))
        reasons += [_at(seen["elapsed"], shown(seen["reason"])) for seen in target["history"]]
        reasons += [f"  {shown(detail)}" for detail in target["details"]]
    brief = [_summary(target) + _cause(target) for target in targets]
    return Explanation(first_of(brief, _MOST_IN_BRIEF), first_of(reasons, _MOST_REASONS), failed=not result["ready"])


def _summary(target: Result) -> str:
    goal = "gone" if target["gone"] else "ready"
    state = {"ready": f"was {goal}", "failed": "had failed"}.get(target["state"], f"was not {goal}")
    return f"{shown(target['target'])} {state} after {seconds(number(target['elapsed']))}"


def _cause(target: Result) -> str:
    if target["state"] != "ready":
        return f": {shown(target['reason'])}"
    history = target["history"]
    # The reason that stood longest is what it waited for.
    lasted = [(after["elapsed"] - seen["elapsed"], seen["reason"]) for seen, after in zip(history, history[1:])]
    return f", held up by: {shown(max(lasted)[1])}" if lasted else ""


def _of_compose(result: Result) -> Explanation | None:
    if "steps" not in result:
        return None
    steps = sorted(result["steps"], key=lambda step: -number(step.get("elapsed")))
    lines = [
        shown(f"{step['name']} was {step['outcome']} in {seconds(number(step.get('elapsed')))}: {step['reason']}")
        for step in steps
        if step["outcome"] != "unchanged"
    ]
    waited = _of_wait(result.get("report") or {}) or Explanation()
    brief = [*waited.brief, *first_of(lines, _MOST_IN_BRIEF)]
    return Explanation(brief, [*waited.reasons, *first_of(lines, _MOST_REASONS)], waited.failed)


def _of_restart(result: Result) -> Explanation | None:
    if "report" in result:
        return _of_wait(result["report"])
    lines = [shown(result["msg"])] if result.get("changed") else []
    return Explanation(lines, lines) if lines else None


def _of_observe(result: Result) -> Explanation | None:
    if "events" not in result:
        return None
    reasons = [shown(line) for line in result["msg"].splitlines()]
    if not result["elapsed"]:
        # In check mode there is no pause either.
        return Explanation(reasons=reasons, unobserved=True) if result["unseen"] else None
    quiet_after, suggested = number(result["quiet_after"]), [shown(target) for target in result["suggested"]]
    brief = ["nothing changed"]
    if quiet_after:
        last = result["events"][-1]
        brief = [shown(f"nothing changed after {seconds(quiet_after)}, when {last['target']} {last['reason']}")]
    else:
        # A server that was up before the module began is all that there is to go on.
        brief += first_of([shown(note) for note in result["notes"]], _MOST_IN_BRIEF)
    brief += first_of([_of_given(target) for target in result["targets"]], _MOST_IN_BRIEF)
    for heading, key in _LISTS_OF_OBSERVE.items():
        if listed := first_of([shown(each) for each in result[key]], _MOST_IN_BRIEF):
            brief.append(f"{heading}: {', '.join(listed)}")
    return Explanation(brief, reasons, quiet_after=quiet_after, suggested=suggested)


def _of_given(target: Result) -> str:
    # It brings the whole loop of a wait, which most playbooks need not load.
    from ...module_utils.readyhook.observing.given_targets import GivenResult

    return shown(str(GivenResult(**target)))


def of_retries(delays: Sequence[float]) -> Explanation:
    # The items of a loop may each have their own.
    delay = f"{'up to ' if len(set(delays)) > 1 else ''}{max(delays):g} s"
    lines = [f"{counted(len(delays), 'retry', 'retries')} with a delay of {delay}"]
    return Explanation(lines, lines)


def _at(elapsed: object, reason: str) -> str:
    return f"{seconds(number(elapsed)):>9}  {reason}"


_READERS: dict[str, Callable[[Result], Explanation | None]] = {
    "readyhook.deploy.wait": _of_wait,
    "readyhook.deploy.compose": _of_compose,
    "readyhook.deploy.restart": _of_restart,
    OBSERVE: _of_observe,
}
