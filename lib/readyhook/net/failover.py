"""A URL for PostgreSQL, AMQP, MongoDB or Kafka may list up to 32 hosts, of which one must be ready.

They are tried in order. If one takes more than a second, the next is tried beside it. `gone` needs all of them to have
gone. To wait for every host, give each as a target.
"""

from __future__ import annotations

import functools
import threading
import time
from typing import Callable, Sequence

from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Cancelled, Scope
from ..errors import UsageError

MAX_HOSTS = 32
# How long one host may take before the next is tried beside it.
_HEAD_START = 1.0

Look = Callable[[Scope], Outcome]


class _Branch(Scope):
    """The look at one host, on a thread of its own."""

    def __init__(self, parent: Scope, name: str, look: Look, ended: threading.Event) -> None:
        super().__init__(parent.deadline, parent.clock)
        self.name, self._parent, self._look, self._ended = name, parent, look, ended
        self.began = time.monotonic()
        self.outcome: Outcome | None = None
        # A client would stop at this host.
        self.final = False
        self.error: Exception | None = None

    def remaining(self) -> float:
        if self.cancelled:
            raise Cancelled
        return self._parent.remaining()

    def run(self) -> None:
        try:
            outcome = self._look(self)
            self.final, self.outcome = True, outcome
        except NotYet as error:
            self.outcome = error.outcome
        except Cancelled:
            pass
        except Exception as error:
            self.error = error
        self._ended.set()


def check_count(hosts: Sequence[object]) -> None:
    if len(hosts) > MAX_HOSTS:
        raise UsageError(f"a target can name at most {MAX_HOSTS} hosts")


def any_ready(scope: Scope, looks: Sequence[tuple[str, Look]]) -> Outcome:
    """For a client that goes on to the next host whatever is wrong with this one."""

    def insisting(look: Look, branch: Scope) -> Outcome:
        outcome = look(branch)
        if outcome.state != READY:
            raise NotYet(outcome.reason, outcome.hint, absent=outcome.absent, retry_after=outcome.retry_after)
        return outcome

    return first_ready(scope, [(name, functools.partial(insisting, look)) for name, look in looks])


def first_ready(scope: Scope, looks: Sequence[tuple[str, Look]]) -> Outcome:
    """Each look has its host's name. One that raises NotYet passes to the next; one that returns ends the list."""
    if len(looks) == 1:
        return looks[0][1](scope)
    branches: list[_Branch] = []
    ended = threading.Event()

    def cancel() -> None:
        for branch in list(branches):
            branch.cancel()
        ended.set()

    def release() -> None:
        cancel()
        scope.requests += sum(branch.requests for branch in branches)

    with scope.holding(cancel, release):
        while True:
            ended.clear()
            scope.remaining()
            verdict = _verdict(branches, len(looks))
            if verdict:
                return verdict
            due = not branches or branches[-1].outcome or time.monotonic() >= branches[-1].began + _HEAD_START
            if due and len(branches) < len(looks) and not any(branch.final for branch in branches):
                branches.append(_Branch(scope, *looks[len(branches)], ended))
                threading.Thread(target=branches[-1].run, name="readyhook-host", daemon=True).start()
            scope.stage = _summary(branches)
            ended.wait(0.1)


def _verdict(branches: list[_Branch], count: int) -> Outcome | None:
    for branch in branches:
        if branch.error:
            raise branch.error
        if branch.outcome and branch.outcome.state == READY:
            return branch.outcome._replace(reason=f"{branch.name}: {branch.outcome.reason}")
    outcomes = [branch.outcome for branch in branches if branch.outcome]
    if len(outcomes) < len(branches) or (len(branches) < count and not any(branch.final for branch in branches)):
        return None
    if any(outcome.state == READY for outcome in outcomes):
        # It came in since the loop above.
        return _verdict(branches, count)
    return Outcome(
        WAITING,
        _summary(branches),
        # A hint that is still to be worked out is about a closed port, which says the least.
        next((each.hint for each in outcomes if each.hint and isinstance(each.hint, str)), outcomes[0].hint),
        tuple(line for each in outcomes for line in each.details),
        absent=all(each.absent for each in outcomes),
        retry_after=max(each.retry_after for each in outcomes),
    )


def _summary(branches: list[_Branch]) -> str:
    return "; ".join(f"{each.name}: {each.outcome.reason if each.outcome else each.stage}" for each in branches)
