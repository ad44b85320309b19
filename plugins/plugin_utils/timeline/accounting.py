# SPDX-License-Identifier: Apache-2.0
"""The timeline counts fixed pauses and the delays of `until` loops as dead time, and shows waits apart.

| Kind | Is |
|---|---|
| fixed pauses | `pause` with a time, `observe`, `loop_control.pause`, and a command that is just `sleep N` |
| | `wait_for` with nothing to wait for, and the `delay` of `wait_for` and `wait_for_connection` |
| delays of until loops | each `delay` before a retry, but not the attempts |
| waits | `wait`, `compose`, and a `restart` that was due and has `unit` or `ready` |

A second counts once if any host spent it so. Twenty hosts that sleep 30 s together lose 30 s; with five forks they take
turns, and lose 120 s. Under `strategy: free`, one host's dead time counts even while others work.

- A prompt is not dead time, nor is a task that was skipped or has `poll: 0`. A sleep in a longer script is not seen.
- The table gives the five longest tasks of each kind. Where hosts differ, it quotes one that failed, or the slowest.
- A run without a recap, such as one ended by Ctrl-C, has no timeline. Several playbooks in one command add up.
- No task's arguments or output are kept. Names and reasons are masked as in any other output.
"""

from __future__ import annotations

from typing import Any, Iterable, NamedTuple, Sequence

from .explanations import Explanation
from .recording import KINDS, PAUSES, RETRIES, Record, Run, Stretch
from .text import shown


class Entry(NamedTuple):
    """The time of one kind that one task took, on all its hosts and each time that it ran."""

    task: str
    path: str
    line: int
    stretches: list[Stretch]
    seconds: float
    hosts: list[str]
    # The run that explains it best, and what was found there.
    telling: Run
    explanation: Explanation

    @property
    def holds_all(self) -> bool:
        return any(each.holds_all for each in self.stretches)

    def to_dict(self) -> dict[str, Any]:
        data = {
            "task": self.task,
            "path": self.path,
            "line": self.line,
            "seconds": round(self.seconds, 3),
            "hosts": self.hosts,
            "reasons": list(self.explanation.reasons),
        }
        observed = [each.explanation for each in self.stretches if each.explanation.quiet_after is not None]
        if observed:
            data["quiet_after"] = max(each.quiet_after or 0.0 for each in observed)
            data["suggested"] = list(dict.fromkeys(target for each in observed for target in each.suggested))
        return data


class Account(NamedTuple):
    elapsed: float
    dead: float  # the seconds of fixed pauses and delays
    entries: dict[str, list[Entry]]  # by kind, the longest first

    def to_dict(self) -> dict[str, Any]:
        totals = {"dead": self.dead, **{kind: together(self.entries[kind]) for kind in KINDS}}
        return {
            "elapsed": round(self.elapsed, 3),
            "totals": {name: round(total, 3) for name, total in totals.items()},
            **{kind: [entry.to_dict() for entry in self.entries[kind]] for kind in KINDS},
        }


def account(record: Record) -> Account:
    # An included file is loaded anew each time, so a task is known by its name and place.
    found: dict[tuple[str, str, str, int], list[tuple[Run, list[Stretch]]]] = {}
    for run in record.runs:
        for kind in {each.kind for each in run.stretches} if run.stretches else ():
            own = [each for each in run.stretches if each.kind == kind]
            found.setdefault((kind, run.task.name, run.task.path, run.task.line), []).append((run, own))
    entries: dict[str, list[Entry]] = {kind: [] for kind in KINDS}
    for (kind, *_), runs in found.items():
        entries[kind].append(_entry(runs))
    for each in entries.values():
        each.sort(key=lambda entry: -entry.seconds)
    return Account(record.elapsed, together(entries[PAUSES] + entries[RETRIES]), entries)


def spans(entries: Iterable[Entry]) -> list[tuple[float, float]]:
    """When any of them went on."""
    return _union(stretch for entry in entries for stretch in entry.stretches)


def together(entries: Iterable[Entry]) -> float:
    return _seconds(stretch for entry in entries for stretch in entry.stretches)


def _entry(runs: list[tuple[Run, list[Stretch]]]) -> Entry:
    run, own = max(runs, key=lambda each: _weight(each[1]))
    explanation = max(own, key=lambda each: (bool(each.explanation.reasons), _weight([each]))).explanation
    stretches = [stretch for _, each in runs for stretch in each]
    hosts = sorted({shown(each.host) for each, _ in runs})
    task = run.task
    return Entry(shown(task.name), task.path, task.line, stretches, _seconds(stretches), hosts, run, explanation)


def _weight(stretches: Sequence[Stretch]) -> tuple[bool, float, float]:
    """A failure tells most, then the host that came to rest last, then the longest time."""
    return (
        any(each.explanation.failed for each in stretches),
        max(each.explanation.quiet_after or 0.0 for each in stretches),
        sum(each.end - each.start for each in stretches),
    )


def _seconds(stretches: Iterable[Stretch]) -> float:
    return sum((end - start for start, end in _union(stretches)), 0.0)


def _union(stretches: Iterable[Stretch]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted((each.start, each.end) for each in stretches):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
