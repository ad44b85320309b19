# SPDX-License-Identifier: Apache-2.0
"""The timeline's file is a page or JSON, of at most 16 MiB, and is replaced whole.

The page loads nothing else. Click a task to see its reasons. The arrow keys move between tasks and hosts, `N` and `P`
go to the next and previous pause or wait, and `+` and `-` zoom.

| JSON key | Holds, with times in seconds |
|---|---|
| `elapsed` | the whole run |
| `totals` | `dead`, `pauses`, `retries` and `waits` |
| `pauses`, `retries`, `waits` | tasks, the longest first: `task`, `path`, `line`, `seconds`, `hosts` and `reasons` |

An `observe` also has `quiet_after` and `suggested`. To hold a deployment to a budget in CI, run
`jq -e '.totals.dead < 30' timeline.json`.
"""

from __future__ import annotations

import json
import os

from ...module_utils.readyhook.errors import UsageError
from ...module_utils.readyhook.formats.values import printable
from .accounting import Account
from .recording import Record

# It names hosts, files and targets.
_MODE = 0o600


def checked(path: str | None) -> None:
    """Raises UsageError unless the name says what to write."""
    if path and not path.lower().endswith((".html", ".json")):
        raise UsageError(f"its path must end in .html or .json, not {printable(path)}")


def save(path: str, record: Record, account: Account) -> None:
    """Raises Error, and then an earlier file is as it was."""
    # Ansible compiles a collection anew in each run, so what is seldom needed is imported late.
    from ...module_utils.readyhook.rendering.api import render_file

    checked(path)
    if path.lower().endswith(".json"):
        content = json.dumps(account.to_dict(), indent=2) + "\n"
    else:
        from . import page

        content = page.text(record, account)
    render_file(os.path.expanduser(path), content, mode=_MODE)
