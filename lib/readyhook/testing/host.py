"""A machine for unit tests, on which no time passes, no program runs and no socket is opened."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Callable, Sequence

from ..attempts.clock import REAL_CLOCK
from ..attempts.options import WaitOptions
from ..attempts.outcome import FAILED, READY, WAITING, Outcome
from ..attempts.report import Report
from ..attempts.scope import Attempt
from ..composing.change import ComposeChange
from ..files.local_file import LocalFile
from ..probes.base import Probe
from ..probes.function import BuiltIn
from ..restarting.options import Options
from ..running.processes import Finished
from ..waiting import api
from ..waiting.loop import Loop, OnChange


class Host:
    """The fixture `readyhook_host`, under which Readyhook lets no time pass, runs no program and opens no socket.

    `ops.testing` simulates Juju and Pebble, but not the machine. Without this, a test writes the real `/etc` and calls
    the real `systemctl`.

    - `answer` says what a target is found to be. One with no answer is ready.
    - `path(path)` is where a file lies: below a temporary root, unless pytest or `tempfile` has made its place. `owner`
      and `group` are not applied.
    - `restarts` has the name of each restart that has been carried out.
    - `awaited` has the targets that the charm would come back for.

    A Pebble target with no answer follows the simulated container, where set-id bits are refused. `compose_up` only
    waits for its answer. A restart's action, and a `validate` that is a function, are called as they are. `observe` is
    not stood in for.
    """

    def __init__(self, root: Path, kept: Sequence[Path]) -> None:
        """Paths below those in `kept` are temporary already."""
        self.root, self._kept = root, [root, *kept]
        # The name of each restart that has been carried out, in order.
        self.restarts: list[str] = []
        # The targets that the last `Retry.later` would have come back for.
        self.awaited: list[str] = []
        self._answers: dict[str, Outcome] = {}

    def answer(self, target: str, *, ready: bool = True, reason: str = "", failed: bool = False) -> None:
        """Say what a target is found to be from now on.

            readyhook_host.answer("postgres://db", ready=False, reason="it is starting")

        `target` is its `name`, or its text, which may leave out the login, port and path. A unit is `systemd:UNIT`, a
        function `NAME()`, a validator `cmd:PROGRAM`, and `compose_up` is `compose:PATH`. With `failed`, no amount of
        waiting can help.
        """
        state = FAILED if failed else READY if ready else WAITING
        self._answers.pop(_plain(target), None)
        self._answers[_plain(target)] = Outcome(state, reason or f"the test says that it is {state}")

    def path(self, path: str | os.PathLike[str]) -> Path:
        """Where a file of the machine really lies."""
        whole = Path(os.path.abspath(path))
        is_temporary = any(folder == whole or folder in whole.parents for folder in self._kept)
        # What `tempfile` has made, for a test that moves a path by itself.
        is_temporary |= str(whole).startswith(os.path.join(tempfile.gettempdir(), tempfile.gettempprefix()))
        return whole if is_temporary else self.root.joinpath(*whole.parts[1:])

    def file(self, path: object, *, follow: bool) -> LocalFile:
        return _Ownerless(self.path(LocalFile(path).name), follow=follow)

    def run(self, command: Sequence[str]) -> Finished:
        outcome = self._answer_for(f"cmd:{' '.join(command)}", f"cmd:{os.path.basename(command[0])}")
        return (
            Finished(1, b"", outcome.reason.encode()) if outcome and outcome.state != READY else Finished(0, b"", b"")
        )

    def loop(self, probes: Sequence[Probe], options: WaitOptions) -> Loop:
        return _SingleLook([self._answered(probe) for probe in probes], options)

    def restart(
        self, name: str, options: Options, action: Callable[[], object] | None
    ) -> tuple[Options, Callable[[], object]]:
        def recorded() -> object:
            self.restarts.append(name)
            return action() if action else None

        watch = [str(self.path(each)) if isinstance(each, str) else each for each in options.watch]
        ready = [*(f"systemd:{unit}" for unit in options.unit), *options.ready]
        return options.replace(watch=watch, ready=ready, unit=(), reload=options.reload and not options.unit), recorded

    def compose(self, path: object, *, wait: bool) -> ComposeChange:
        first = str(path[0] if isinstance(path, (list, tuple)) else path)
        if wait:
            api.wait(f"compose:{first}")
        return ComposeChange(first)

    def later(self, probes: Sequence[Probe]) -> None:
        self.awaited = [probe.options.name or probe.label for probe in probes]

    def _answered(self, probe: Probe) -> Probe:
        subject = probe.recipe.subject
        outcome = self._answer_for(probe.label, probe.options.name, subject)
        if outcome is None and isinstance(subject, BuiltIn) and subject.is_simulated():
            return probe.for_dry_run()
        return _Answered(probe, outcome or Outcome(READY, "the test has given no answer"))

    def _answer_for(self, *names: object) -> Outcome | None:
        """The latest that fits."""
        texts = [_plain(name) for name in names if isinstance(name, str)]
        for target, outcome in reversed(self._answers.items()):
            if any(re.match(rf"{re.escape(target)}($|[:/? ])", text) for text in texts):
                return outcome
        return None


def _plain(target: str) -> str:
    """Without a login, and without the suffix that a unit's name may leave out."""
    return re.sub(r"^(systemd:[^?]*)\.service\b", r"\1", re.sub(r"://[^/]*@", "://", target.strip()))


class _Ownerless(LocalFile):
    """The machine that runs the tests lacks the service's user, and the tests may not be root."""

    def resolve(self, owner: str | int | None, group: str | int | None) -> tuple[None, None]:
        return None, None


class _Answered(Probe):
    def __init__(self, real: Probe, outcome: Outcome) -> None:
        # An answer says whether the wait is met, also if that is for the target to go.
        super().__init__(real.label, real.options.replace(stable=0.0, gone=False))
        self.recipe, self.secrets, self._outcome = real.recipe, real.secrets, outcome

    def attempt(self, attempt: Attempt) -> Outcome:
        return self._outcome


class _SingleLook(Loop):
    """No answer changes during a wait, so one that is not met at once has timed out."""

    def __init__(self, probes: Sequence[Probe], options: WaitOptions) -> None:
        super().__init__(probes, options.replace(once=True, timeout=api.WAIT_TIMEOUT), REAL_CLOCK.now())
        self._is_a_wait = not options.once

    def run(self, on_change: OnChange | None = None, on_tick: Callable[[], object] | None = None) -> Report:
        report = super().run(on_change)
        report.timed_out = self._is_a_wait and not (report.ready or report.failed)
        return report
