# SPDX-License-Identifier: Apache-2.0
"""The account as a short table for a terminal."""

from __future__ import annotations

from .accounting import Account, Entry, together
from .recording import PAUSES, RETRIES, WAITS
from .text import counted, place, seconds, shown

TITLES = {PAUSES: "Fixed pauses", RETRIES: "Delays of until loops", WAITS: "Waits"}
_MOST_ROWS = 5


def headline(account: Account) -> str:
    if not account.dead:
        return f"{seconds(account.elapsed)}, with no dead time"
    share = account.dead / account.elapsed
    return f"{seconds(account.elapsed)}, of which {seconds(account.dead)} ({share:.0%}) was dead time"


def text(account: Account) -> str:
    lines = [f"TIMELINE: {headline(account)}"]
    for kind, entries in account.entries.items():
        if entries:
            lines += ["", f"{TITLES[kind]}: {seconds(together(entries))}"]
        for entry in entries[:_MOST_ROWS]:
            lines.append(_row(entry.seconds, f"{entry.task}  {place(entry.path, entry.line)}{_hosts(entry)}"))
            lines += [_row(None, line) for line in brief(entry)]
        if rest := entries[_MOST_ROWS:]:
            lines.append(_row(together(rest), counted(len(rest), "more task", "more tasks")))
    return "\n".join(lines)


def brief(entry: Entry) -> list[str]:
    """What was found, and where if there is any doubt."""
    where = f"{shown(entry.telling.host)}: " if len(entry.hosts) > 1 else ""
    lines = [where + line for line in entry.explanation.brief]
    if missed := sum(each.explanation.unobserved for each in entry.stretches):
        lines.append(f"not observed on {counted(missed, 'host', 'hosts')}, for want of forks")
    return lines


def _hosts(entry: Entry) -> str:
    return f"  ({len(entry.hosts)} hosts)" if len(entry.hosts) > 1 else ""


def _row(length: float | None, rest: str) -> str:
    return f"{'' if length is None else seconds(length):>10}  {rest}".rstrip()
