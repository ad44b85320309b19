"""Have the user's command judge the files where they lie, before the service is touched."""

from __future__ import annotations

import os
import re
import shlex
from typing import Sequence

from .. import textfiles
from ..attempts.scope import Cancelled
from ..changes.failure import NotUp
from ..changes.snapshots import Snapshot
from ..files.systems import FileSystem
from ..redaction import Line, mask, mask_lines, secrets_in, variable_secrets
from ..running.processes import CannotRun

_LAST_LINES = 10
_LONGEST_LINE = 600


def run(command: Sequence[str], system: FileSystem, rendered: Sequence[bytes], seconds: float, now: Snapshot) -> None:
    """Raises NotUp unless it exits 0. What it quotes of the watched and the `rendered` files is masked."""
    program = os.path.basename(command[0])
    try:
        finished = system.run(command, seconds)
    except CannotRun as error:
        raise NotUp.not_run("validate", f"cannot validate the files: {error}") from None
    except Cancelled:
        raise NotUp.not_run("validate", f"{program} has not validated the files in time", 124) from None
    if not finished.returncode:
        return
    secrets = {*secrets_in(shlex.join(command)), *variable_secrets(os.environ, inherited=True)}
    secrets.update(*map(_secrets_of, [*now.data.values(), *rendered]))
    said = mask("\n".join(textfiles.printed_lines(finished.stderr)), secrets)
    details = [" ".join(line.split())[:_LONGEST_LINE] for line in said.splitlines()[-_LAST_LINES:]]
    raise NotUp.of("validate", f"{program} rejected the files with {finished.ending}", details)


def _secrets_of(data: bytes) -> set[str]:
    """The words that a diff would mask, but for paths: a message is no use without those."""
    # No validator quotes a comment, and its words are those of any message.
    text = "" if b"\0" in data else re.sub(r"(?m)(?:^|\s)#\s.*|^\s*[#;].*", "", textfiles.decode_leniently(data))
    lines = [Line("", (), line) for line in text.split("\n")]
    hidden = (set(_words(line.value)) - set(_words(shown)) for line, shown in zip(lines, mask_lines(lines, ())))
    return {word for words in hidden for word in words if not (word.startswith("/") and word.count("/") > 1)}


def _words(line: str) -> list[str]:
    return re.findall(r"[^\s\"'=:;,@{}]+", line)
