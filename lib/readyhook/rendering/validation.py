"""A validator, like a restart's command, is split into words and run without a shell.

- An exit status that cannot be read is never success. That happens in a Python program that ignores SIGCHLD.
- If Readyhook is killed, a validator is killed too, and a restart's command keeps its lock until it ends. This takes
  `/bin/sh`, and a fork that Python refuses in a subinterpreter.

A render's validator gets the staged file, which lies beside the real one, so relative includes work. If it rejects
that, it runs up to twice more in a temporary directory, to see whether it only wants the file's own extension. Its last
lines are quoted in the error, with the file's values masked.
"""

from __future__ import annotations

import contextlib
import os
import shlex
from typing import Sequence

from .. import textfiles
from ..attempts.scope import Cancelled
from ..errors import RenderError, UsageError
from ..files.destination import Trial
from ..formats.content import Content
from ..formats.values import printable
from ..redaction import Line, mask_quotations, secrets_in, variable_secrets
from ..running import processes
from . import diff
from .options import LITERAL_PERCENT, Options

SECONDS = 120


def run(options: Options, trial: Trial, name: str, content: Content, data: bytes) -> None:
    """Raises RenderError unless the command exits 0."""
    program = printable(os.path.basename(_filled(options.validate, name)[0]))
    try:
        finished = _tried(options.validate, trial, trial.path, name)
        if finished.returncode > 0 and os.path.splitext(name)[1]:
            finished = _by_its_own_name(options.validate, trial, name) or finished
    except processes.CannotRun as error:
        raise RenderError(f"cannot write {name}: to validate it, {printable(str(error))}") from None
    except Cancelled:
        raise RenderError(f"cannot write {name}: {program} did not validate it within {SECONDS} s") from None
    if finished.returncode == 0:
        return
    said = "\n".join(textfiles.printed_lines(finished.stderr))
    try:
        lines = diff.lines_of(name, content, data)
    except UsageError:
        said, lines = "", []
    # It may quote a value as it is spelled in the file, too.
    lines += [Line("", (), line) for line in textfiles.decode_leniently(data).split("\n") if said]
    marks = [
        *options.secrets,
        *secrets_in(shlex.join(_filled(options.validate, "%s"))),
        *variable_secrets(os.environ, inherited=True),
    ]
    text = mask_quotations(said, lines, marks)
    complaint = "; ".join(printable(" ".join(line.split()))[:300] for line in text.splitlines()[-5:])
    raise RenderError(f"cannot write {name}: {program} rejected it with {finished.ending}: {complaint}".rstrip(": "))


def _filled(validator: Sequence[str], path: str) -> list[str]:
    return [word.replace("%s", path).replace(LITERAL_PERCENT, "%") for word in validator]


def _tried(validator: Sequence[str], trial: Trial, path: str, name: str) -> processes.Finished:
    """In what it says, the file goes by its real name."""
    finished = trial.system.run(_filled(validator, path), SECONDS)
    return finished._replace(stderr=finished.stderr.replace(os.fsencode(path), os.fsencode(name)))


def _by_its_own_name(validator: Sequence[str], trial: Trial, name: str) -> processes.Finished | None:
    """The verdict of a validator that picks its parser by the extension, or None if the name was not at fault.

    Beside the real file the staged one cannot have that extension, or a service might load it.
    """
    names = [os.path.basename(each) for each in (name, trial.path)]
    with contextlib.suppress(OSError), trial.elsewhere(names) as folder:
        own, other = (os.path.join(folder, each) for each in names)
        # Both names in the same place, or a file that is wrong only beside its neighbours would pass.
        control = _tried(validator, trial, other, name)
        verdict = _tried(validator, trial, own, name) if control.returncode else control
        return None if verdict == control else verdict
    return None
