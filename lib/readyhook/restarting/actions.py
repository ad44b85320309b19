"""Without a unit, a function or a command of yours restarts the service.

| The function | The restart |
|---|---|
| raises | stays due. With `rollback`, the exception is the cause of a `NotReady` |
| returns `False`, a number other than 0, a failed process or a report that is not ready | stays due, with `NotReady` |
| is `async` or a generator | stays due, with a `RenderError` |
| returns anything else | is cleared once the targets of `ready` are ready |

A command must exit 0, and runs without a shell. A plain `systemctl restart` or `reload` is carried out as `unit` would
be. With `sudo`, `--user` or `service` it is run as it stands, and the unit must then stay up. If Readyhook is killed,
the command runs to its end, and the restart stays due.

- `ready` is asked as soon as the action returns. If the old process may still answer then, add `stable`, or name the
  unit, container, pod or Pebble service as a target.
- On a `file:` target, `expect_text` sees only what was written after the restart began, also if the file is rotated.
  The module's `state: done` comes too late for that, and refuses such a target.
- If the targets of an earlier try have become ready, and nothing has changed, the action is not run again.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import subprocess
import time
import types
from typing import TYPE_CHECKING, Callable, Sequence

from ..attempts.report import NotReady, Report, TargetReport
from ..changes.failure import NotUp
from ..changes.juju import is_a_hook
from ..changes.record import Record
from ..changes.service import Definitions, Service, Try
from ..errors import RenderError, WriteError
from ..redaction import mask
from ..running import processes

if TYPE_CHECKING:
    from .watching import Watch

# The key in the record's `replacing` for the time at which the action returned.
_ACTED = "action"
_LONGEST_START = 3600


class Action(Service):
    def __init__(self, function: Callable[[], object], watch: Watch | None) -> None:
        """There is a `watch` if there are targets."""
        self._function, self._watch = function, watch

    def bring_up(self, attempt: Try) -> Definitions:
        watch, began = self._watch, time.monotonic()
        catching = attempt.has_way_back or attempt.is_way_back
        if not watch:
            attempt.note(marks={}, replacing={})
            call(self._function, "its action", catching=catching)
            return {}
        watch.begin(attempt)
        if _has_acted_already(attempt.record, watch):
            watch.resume(attempt.record.marks)
        else:
            attempt.note(marks=watch.mark(), replacing={})
            call(functools.partial(self._act, watch), "its action", catching=catching)
            definitions = dict(attempt.record.definitions)
            # The action itself may have added a layer.
            with contextlib.suppress(WriteError):
                definitions.update(watch.definitions())
            attempt.note(replacing={_ACTED: str(int(time.time()))}, definitions=definitions)
        watch.deadline += time.monotonic() - began
        watch.until_up()
        return {}

    def is_running(self) -> bool | None:
        return self._watch.is_running() if self._watch else None

    def _act(self, watch: Watch) -> object:
        try:
            return self._function()
        except Exception as error:
            watch.raise_if_excused(error)
            raise


def _has_acted_already(record: Record, watch: Watch) -> bool:
    """Whether an earlier try's action has done its job. A slow service would never come up if each try began anew."""
    acted = record.replacing.get(_ACTED, "")
    if not acted.isdigit():
        return False
    # Hooks follow each other unasked. Elsewhere, somebody who tries again has most likely removed the cause.
    if is_a_hook() and time.time() < int(acted) + _LONGEST_START:
        return watch.may_be_starting()
    return watch.is_up([], marks=record.marks)


class Command:
    """As an action. It raises NotUp."""

    def __init__(self, words: Sequence[str], *, capture: bool) -> None:
        self.words, self._capture = words, capture
        # That of its first run, or None until then.
        self.finished: processes.Finished | None = None

    def __call__(self) -> None:
        try:
            finished = processes.run_to_end(self.words, capture=self._capture)
        except processes.CannotRun as error:
            raise NotUp.not_run("its command", str(error), error.code) from None
        self.finished, code = self.finished or finished, finished.returncode
        if code:
            problem = f"{self.words[0]} failed with {finished.ending}"
            raise NotUp.of("its command", problem, code=code if code > 0 else 128 - code)


def call(function: Callable[[], object], title: str, *, catching: bool) -> None:
    """Raises NotUp if its result says that it has failed; with `catching`, also in place of what it raises."""
    try:
        result = function()
    except NotUp:
        raise
    except Exception as error:
        if not catching:
            raise
        if isinstance(error, NotReady):
            raise NotUp(error.report) from error
        # After such a rule, ops quotes the workload's log.
        said = " ".join(str(error).partition("\n-----")[0].split())
        raise NotUp.of(title, mask(f"{title} raised {type(error).__name__}: {said}".rstrip(": "))) from error
    # Calling such a function runs none of its body.
    if isinstance(result, (types.CoroutineType, types.GeneratorType)):
        result.close()
        raise RenderError(f"{title} is async or a generator, and has not run")
    if isinstance(result, Report) and not result:
        raise NotUp(result)
    if isinstance(result, subprocess.Popen):
        result.communicate()
    code = result.returncode if isinstance(result, (subprocess.Popen, subprocess.CompletedProcess)) else result
    if code is False or (isinstance(code, TargetReport) and not code):
        raise NotUp.of(title, f"{title} returned False")
    if type(code) is int and code:
        raise NotUp.of(title, f"{title} failed with {processes.Finished(code, b'', b'').ending}")


def units_named(words: Sequence[str]) -> tuple[list[str], bool]:
    """The units of a plain `systemctl restart` or `reload`, which `unit` can stand for, and whether it reloads."""
    flags = {word for word in words[1:] if word.startswith("-")}
    verb, *names = [word for word in words[1:] if word not in flags] or [""]
    is_plain = os.path.basename(words[0]) == "systemctl" and flags <= {"--system", "--quiet", "-q", "--no-block", "--"}
    # Only systemctl can expand a pattern, or find the unit of a path.
    is_plain = is_plain and all(re.fullmatch(r"[\w:.\\@-]+", name, re.ASCII) for name in names)
    return (names if is_plain and verb in ("restart", "reload", "reload-or-restart") else []), verb != "restart"


def targets_named(words: Sequence[str]) -> list[str]:
    """The units of the other ways to have systemd restart one: through sudo or `service`, or as a user's."""
    words = words[1:] if os.path.basename(words[0]) == "sudo" else words
    words = words[1:] if list(words[:1]) == ["-n"] else words
    if len(words) == 3 and os.path.basename(words[0]) == "service":
        words = ["systemctl", words[2], words[1]]
    if not words or not os.path.isdir("/run/systemd/system"):
        return []
    names = units_named([word for word in words if word != "--user"])[0]
    return [f"systemd:{name}{'?user=true' * ('--user' in words)}" for name in names]
