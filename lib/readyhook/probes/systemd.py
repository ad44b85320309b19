"""`systemd:UNIT`."""

from __future__ import annotations

import re
from typing import NamedTuple

from .. import textfiles
from ..attempts import parsing
from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..net import listeners, urls
from ..services import unit as adapter
from ..services.judge import Judge
from ..services.state import State
from ..systemd import cgroups, units
from ..systemd.journal import Journal, Run
from ..systemd.manager import Manager
from ..systemd.units import Unit
from .base import Probe

# The pace does not see what systemctl and the manager spend. This rest for each call, shared among the units of a wait,
# holds them to a fraction of a core.
_REST_PER_CALL = 0.03
# How much of the log is searched again with what follows it, for a pattern of several lines.
_OVERLAP = 64 * 1024


class _Search(NamedTuple):
    """How far the log of a run has been searched."""

    invocation: str = ""
    cursor: str = ""
    tail: str = ""
    found: bool = False


class SystemdProbe(Probe):
    """Ready when the unit is active with no job pending, or is a one-shot that succeeded.

    `systemd:nginx` is `nginx.service`, and other types need their suffix. A snap's service is `snap.SNAP.APP`. A unit
    that does not notify must first stay up for 3 s, unless you say what serving means.

    | Add | To |
    |---|---|
    | `?listening=8080`, `?listening=true` | wait until one of its own processes listens on that TCP port, or on any |
    | `expect_text` | wait until the journal of its present run matches |
    | `?user=true` | ask the manager of the user who waits |

    - A unit that has failed, with no restart to come, fails the wait with its last ten lines. That holds for an earlier
      failure too, so start it first; `systemctl start --no-block` is enough.
    - Once `Restart=` has restarted it, it must stay up for 10 s. `max_restarts` counts each such restart.
    - If it is stopped, masked, skipped by a condition, not installed or held up by another unit, the wait goes on and
      says so.
    - A unit from an init script fails if its daemon has exited, although systemd calls it active.
    - A one-shot is judged by its last start since the boot. That may take the journal, so one whose `LogLevelMax=`
      hides its success may not be seen. With `RemainAfterExit=yes` it must be active.
    - It is gone when it is inactive or failed with no start to come, or does not exist. So a mistyped name is gone.
    - The journal needs root or the group `systemd-journal`. Its lines are masked for the secrets of the unit's
      variables, environment files and commands. For a log in a file, use `file:`.
    - `listening` needs root or the unit's own user. It does not see a port that Docker publishes for the unit. A
      socket-activated service listens from its start.
    """

    OPTIONS = frozenset({"expect_text", "max_restarts"})

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        name, _, query = text.partition(":")[2].partition("?")
        self._name = units.full_name(name)
        parameters = urls.Url("systemd", "", 0, query=query).parameters({"listening", "user"})
        user, listening = (parameters.get(key, "false").lower() for key in ("user", "listening"))
        if user not in ("true", "false"):
            raise UsageError("user must be true or false: only the manager of the user who waits can be asked")
        self._user, self._listening = user == "true", listening != "false"
        self._port = int(listening) if re.fullmatch("[0-9]{1,5}", listening) else 0
        if listening not in ("true", "false") and not 0 < self._port < 65536:
            raise UsageError("listening must be true, false or a port from 1 to 65535")
        if self._listening and not self._name.endswith((".service", ".scope", ".slice")):
            raise UsageError(f"{self._name} has no processes that could listen; leave out listening")
        if self._listening and options.gone:
            raise UsageError("gone waits for the unit to stop; leave out listening, or wait for HOST:PORT to go")
        self._search = _Search()

    def attempt(self, attempt: Attempt) -> Outcome:
        waiting: set[Probe] = attempt.session.shared(SystemdProbe, set)
        waiting.add(self)
        judge = Judge.of_target(attempt.session, self, self.options)
        try:
            outcome = self._look(Manager(attempt, user=self._user), judge)
        except NotYet as error:
            outcome = error.outcome
        rest = _REST_PER_CALL * attempt.requests * len(waiting)
        if (outcome.absent if self.options.gone else outcome.state != WAITING) and not self.options.stable:
            waiting.discard(self)
        return outcome._replace(retry_after=0.0 if self.options.interval else rest)

    def _look(self, manager: Manager, judge: Judge) -> Outcome:
        unit = manager.unit(self._name)
        state = adapter.read(manager, unit)
        if self.options.gone or not (state.is_up_so_far and (self._listening or self.options.expect_text)):
            return judge.verdict(state)
        if self._listening:
            state = self._with_ports(state, unit)
        if self.options.expect_text and state.is_up_so_far:
            state = self._with_log(state, manager, unit)
        outcome = judge.verdict(state)
        if outcome.state == READY:
            # Looking took time, in which it may have crashed.
            again = manager.unit(self._name)
            if any(again[key] != unit[key] for key in ("InvocationID", "ActiveState", "Job")):
                return Outcome(WAITING, "its state has just changed")
        return outcome

    def _with_ports(self, state: State, unit: Unit) -> State:
        ports = _ports(unit)
        listed = ", ".join(map(str, sorted(ports)))
        if ports and self._port in (0, *ports):
            return state.with_signal(True, f"{state.words} and listens on {self._port or listed}")
        lack = f"listens on {listed}, not on {self._port}" if ports else "listens on no TCP port"
        return state.with_signal(False, f"{state.words}, but {lack}")

    def _with_log(self, state: State, manager: Manager, unit: Unit) -> State:
        if isinstance(state.run, Run) and self._has_logged(manager, unit, state.run):
            return state.with_signal(True, f"{state.words}, and its log is as expected")
        lines = state.details()
        hint = "" if lines else "its output may go elsewhere, or this user may not read the journal"
        state = state._replace(hint=hint, details=lambda: lines)
        return state.with_signal(False, f"{state.words}, but this run's log does not match expect_text")

    def _has_logged(self, manager: Manager, unit: Unit, run: Run) -> bool:
        search = self._search
        if search.invocation != run.invocation:
            search = _Search(run.invocation)
        for page in () if search.found else Journal(manager, unit).pages(run, search.cursor):
            text = search.tail + page.text
            plain = "\n".join(textfiles.printed_lines(text.encode(errors="replace")))
            found = bool(text) and parsing.search(manager.scope, self.options.expect_text, {text[:-1], plain})
            tail = text if len(text) <= _OVERLAP else text[-_OVERLAP:].partition("\n")[2]
            self._search = search = _Search(run.invocation, page.cursor, tail, found)
            if found:
                break
        return search.found


def _ports(unit: Unit) -> set[int]:
    try:
        return listeners.ports_of(cgroups.members(unit))
    except PermissionError:
        raise NotYet("this user may not see the unit's sockets", "wait as root, or for HOST:PORT") from None
