"""With `query`, a PostgreSQL, MySQL or Galera target is ready when the first value of the first row is true.

True is a boolean, a number other than 0, `on` or `yes`. No row, `NULL` and a missing table are waited for. Wrong syntax
fails at once. The value is never shown.

It must be one statement, with no semicolon inside. It runs read-only, under the wait's time limit. MySQL needs PyMySQL
for it.
"""

from __future__ import annotations

import contextlib
from typing import Sequence

from .outcome import READY, WAITING, Outcome

_TRUE, _FALSE = {"t", "true", "on", "yes", "\1"}, {"f", "false", "off", "no", "\0", ""}


def verdict(row: Sequence[object] | None) -> Outcome:
    """By the first value of the first row. The value is never shown, since nothing says whether it is a secret."""
    if not row:
        return Outcome(WAITING, "the query returns no row")
    if row[0] is None:
        return Outcome(WAITING, "the query returns NULL")
    text = (row[0].decode(errors="replace") if isinstance(row[0], bytes) else str(row[0])).lower()
    with contextlib.suppress(ValueError):
        text = "true" if abs(float(text)) > 0 else "false"
    if text in _TRUE:
        return Outcome(READY, "the query returns true")
    if text in _FALSE:
        return Outcome(WAITING, "the query returns false")
    hint = "compare it in the query, as in SELECT version = 'a1b2' FROM migrations"
    return Outcome(WAITING, "the query returns a value that is neither true nor false", hint)
