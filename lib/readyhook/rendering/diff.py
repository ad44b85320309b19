"""Show a change as a unified diff. Lines are compared before they are masked, so a new secret shows as a change."""

from __future__ import annotations

import difflib
import os
import re
from typing import Sequence

from ..errors import PastLimit, UsageError
from ..files.destination import Access, Existing
from ..formats.content import Content
from ..formats.values import printable
from ..redaction import MASK, Line, looks_secret, mask_lines, masked_values

MAX_BYTES = 256 * 1024
_MAX_LINES = 5000
_CONTROLS = re.compile("[\0-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def header(name: str, old: bytes | None, new: bytes | None) -> str:
    before, after = ("/dev/null" if data is None else printable(name) for data in (old, new))
    return f"--- {before}\n+++ {after}\n"


def of_access(existing: Existing, access: Access) -> str:
    text = "" if existing.mode == access.mode else f"mode {existing.mode:04o} -> {access.mode:04o}\n"
    if not existing.has(access._replace(mode=existing.mode)):
        text += f"owner {existing.uid}:{existing.gid} -> {access.owner}:{access.group}\n"
    return text


def of_content(name: str, content: Content, old: bytes | None, new: bytes | None, marks: Sequence[str]) -> str:
    try:
        after = _shown_lines(name, content, new)
    except UsageError as error:
        return f"the content is not shown: {error}\n"
    try:
        before = _shown_lines(name, content, old)
    except UsageError as error:
        rest = "" if isinstance(error, PastLimit) else _hunks([], after, marks)
        return f"the old content is not shown: {error}\n{rest}"
    if before == after and old and new and before:
        return "the values are the same; only the way that they are written differs\n"
    return _hunks(before, after, marks)


def lines_of(name: str, content: Content, data: bytes) -> list[Line]:
    """The lines of a file. One that has no keys and is called `tls.key` or `.pgpass` is secret throughout."""
    lines = content.diff_lines(data)
    name = os.path.basename(name)
    if looks_secret(name) and not any(line.keys for line in lines):
        return [line._replace(keys=(name,)) for line in lines]
    return lines


def _shown_lines(name: str, content: Content, data: bytes | None) -> list[Line]:
    """Raises UsageError, with a reason that quotes nothing."""
    is_large = len(data or b"") > MAX_BYTES
    try:
        lines = lines_of(name, content, data) if data and not is_large else []
    except UsageError:
        raise UsageError("it is binary, or cannot be parsed") from None
    if is_large or len(lines) > _MAX_LINES:
        raise PastLimit(f"it is larger than {MAX_BYTES >> 10} KiB or {_MAX_LINES:,} lines")
    return lines


def _hunks(before: list[Line], after: list[Line], marks: Sequence[str]) -> str:
    known = masked_values(before, marks) | masked_values(after, marks)
    old, new = (list(mask_lines(lines, marks, known)) for lines in (before, after))
    shown = []
    for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        shown.append(f"@@ -{_range(old_start, old_end)} +{_range(new_start, new_end)} @@")
        for action, i, i_end, j, j_end in group:
            if action == "equal":
                # The same line may be part of a secret on one side only.
                pairs = zip(after[j:j_end], old[i:i_end], new[j:j_end])
                shown += [f" {line.label}{now if now != line.value else then}" for line, then, now in pairs]
                continue
            # The caller can mark only the new secret, and the line that it replaces holds the old one.
            hide = any(
                mark in line.value and mark not in text
                for line, text in zip(after[j:j_end], new[j:j_end])
                for mark in "\n".join(marks).splitlines()
            )
            for line, text in zip(before[i:i_end], old[i:i_end]):
                shown.append(f"-{line.label}{MASK if hide and text else text}")
            shown += [f"+{line.label}{text}" for line, text in zip(after[j:j_end], new[j:j_end])]
    return "".join(_CONTROLS.sub(lambda found: ascii(found[0])[1:-1], line) + "\n" for line in shown)


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"
