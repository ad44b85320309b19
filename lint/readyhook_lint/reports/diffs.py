"""Fixes as a patch. It is made of the files' own bytes, so a secret in it can be avoided but not masked."""

from __future__ import annotations

import io
import os
import re
import sys

from readyhook import redaction
from readyhook.formats.values import printable

from ..run.fixing import Change
from ..syntax import jinja

# What names a secret without holding it.
_REFERENCE = rf"""["']?(?:{jinja.EXPRESSION}|\$\{{\w+\}}|(?<![\w$])\$[A-Z_]+\b)["']?|(?<== )[\w.]+\[["'\w]+\]"""


def write(changes: list[Change]) -> None:
    # Neither git nor patch takes a path that is absolute or leads upwards.
    top = os.path.commonpath([os.getcwd(), *(change.job.path for change in changes)])
    if top != os.getcwd():
        print(f"Apply the patch in {printable(top)}.", file=sys.stderr)
    for change in changes:
        # With no context at all, git refuses a patch.
        for context in 3, 2, 1:
            lines = _diff(change, os.path.relpath(change.job.path, top), context)
            if not _holds_secret(lines[2:]):
                break
        else:
            print(f"The patch for {printable(change.job.shown)} seems to hold a secret, unmasked.", file=sys.stderr)
        sys.stdout.buffer.writelines(lines)


def _diff(change: Change, path: str, context: int) -> list[bytes]:
    import difflib

    old, new = (io.BytesIO(file.data).readlines() for file in (change.old, change.new))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, _quoted(f"a/{path}"), _quoted(f"b/{path}"), n=context)
    return [line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines]


def _quoted(path: str) -> bytes:
    escaped = re.sub(rb'[\0-\x1f"\\]', lambda found: b"\\%03o" % ord(found[0]), os.fsencode(path))
    return b'"%s"' % escaped if b"\\" in escaped or b" " in escaped else escaped


def _holds_secret(hunks: list[bytes]) -> bool:
    # Without its NUL bytes, UTF-16 reads well enough.
    text = b"".join(line[1:] for line in hunks).replace(b"\0", b"").decode(errors="replace")
    lines = re.sub(_REFERENCE, "", text).splitlines()
    return list(redaction.mask_lines([redaction.Line("", (), line) for line in lines], ())) != lines
