"""Have the user's command judge the files where they lie, before the service is touched."""

from __future__ import annotations

import os
import shlex
from typing import Sequence

from .. import textfiles
from ..attempts.scope import Cancelled
from ..changes.failure import NotUp
from ..files.systems import FileSystem
from ..redaction import configs, mask, secrets_in, variable_secrets
from ..running.processes import CannotRun

_LAST_LINES = 10
_LONGEST_LINE = 600


def run(command: Sequence[str], system: FileSystem, files: Sequence[bytes], seconds: float) -> None:
    """Raises NotUp unless it exits 0. What it quotes of the secrets in `files` is masked."""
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
    secrets.update(*map(configs.secrets_of, files))
    said = mask("\n".join(textfiles.printed_lines(finished.stderr)), secrets)
    details = [" ".join(line.split())[:_LONGEST_LINE] for line in said.splitlines()[-_LAST_LINES:]]
    raise NotUp.of("validate", f"{program} rejected the files with {finished.ending}", details)
