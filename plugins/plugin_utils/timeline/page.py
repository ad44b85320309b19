# SPDX-License-Identifier: Apache-2.0
"""The timeline as one page. Its script draws it from data, and only ever sets that data as text."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import string
from pathlib import Path
from typing import Any

from . import table
from .accounting import Account, spans, together
from .recording import PAUSES, RETRIES, Record, Run, Task
from .text import place, seconds, shown


def text(record: Record, account: Account) -> str:
    style, script = _read("page.css"), _read("page.js")
    # Without a "<", nothing in the data can end its element.
    data = json.dumps(_data(record, account), separators=(",", ":")).replace("<", "\\u003c")
    policy = f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'"
    return string.Template(_read("page.html")).substitute(policy=policy, style=style, data=data, script=script)


def _data(record: Record, account: Account) -> dict[str, Any]:
    tasks: dict[Task, int] = {}
    lanes: dict[str, list[list[Any]]] = {}
    for run in sorted(record.runs, key=lambda run: run.start):
        lanes.setdefault(run.host, []).append(_run(run, tasks.setdefault(run.task, len(tasks))))
    hosts = {host: number for number, host in enumerate(sorted(lanes, key=_naturally))}
    sections = [
        {
            "kind": kind,
            "title": table.TITLES[kind],
            "total": seconds(together(entries)),
            "entries": [
                {
                    "seconds": seconds(entry.seconds),
                    "task": tasks[entry.telling.task],
                    "hosts": "all" if entry.holds_all else len(entry.hosts),
                    "brief": table.brief(entry),
                    "lane": hosts[entry.telling.host],
                    "start": _ms(entry.telling.start),
                }
                for entry in entries
            ],
        }
        for kind, entries in account.entries.items()
    ]
    return {
        "headline": table.headline(account),
        "elapsed": max(1, _ms(record.elapsed)),
        "dead": [
            [kind, _ms(start), _ms(end)] for kind in (RETRIES, PAUSES) for start, end in spans(account.entries[kind])
        ],
        "plays": [[_ms(start), shown(name)] for start, name in record.plays],
        "tasks": [[shown(task.name), place(task.path, task.line)] for task in tasks],
        "lanes": [{"host": shown(host), "runs": lanes[host]} for host in hosts],
        "sections": sections,
    }


def _run(run: Run, task: int) -> list[Any]:
    """A list without its empty end, since there may be very many."""
    data: list[Any] = [task, _ms(run.start), _ms(run.end)]
    if run.stretches:
        stretches = [[each.kind, _ms(each.start), _ms(each.end), each.holds_all] for each in run.stretches]
        return [*data, run.status, stretches, [line for each in run.stretches for line in each.explanation.reasons]]
    return data if run.status == "ok" else [*data, run.status]


def _ms(moment: float) -> int:
    return round(moment * 1000)


def _naturally(host: str) -> str:
    """Put web2 before web10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), host)


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
