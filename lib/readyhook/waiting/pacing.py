"""A wait tries again soon enough to return promptly, and seldom enough to spare the service.

- A refused connection costs the server nothing, so it is tried again after 10 to 50 ms.
- A service that answers gets at most 20 requests a second at first, 4 after a minute, and 2 in the end.
- `Retry-After` is respected for up to 10 s.
- An attempt that hangs for 2 s has another begun beside it, up to three at once. The first may take 30 s, which doubles
  each time it runs out.
- All targets together are held to about a third of a core.
- The limit on open files sets how many attempts run at once: about 970 under the usual 1,024, and at most 1,500.
  Further targets take turns of 5 s, which double each time they are too short.
"""

from __future__ import annotations

from ..attempts.outcome import Outcome

# An attempt that has not ended by now is overlapped by another.
OVERLAP_AFTER = 2.0
# How long each of a target's simultaneous attempts may take. A new one takes the longest that is free, so
# a slow reply still counts while a recovery is noticed within seconds. The first doubles each time it runs out.
TIME_LIMITS = (30.0, 10.0, 2.0)
LONGEST_RETRY_AFTER = 10.0
# The same for a command, which also gets three times as long as its last run took.
COMMAND_OVERLAP_AFTER = 30.0
COMMAND_TIME_LIMITS = (120.0, 30.0)
# How long an attempt keeps its worker while other targets have none. It doubles each time it runs out.
FIRST_TURN = 5.0

_CORE_SHARE = 0.3
_BURST = 0.1
# What the loop itself spends on an attempt, and the most that one attempt is charged, so that it holds up no other.
_OVERHEAD = 0.0002
_LARGEST_CHARGE = 0.01


def pause(outcome: Outcome, *, age: float, requests: int, cpu: float, interval: float | None, chance: float) -> float:
    """Return the seconds until the next attempt at a target that has been tried for `age` seconds."""
    jitter = 1 + chance / 5
    if interval is not None:
        wanted = interval
    elif outcome.cheap:
        wanted = min(0.01 + age / 3000, 0.05) * jitter
    else:
        # At most 20 requests a second at first, 4 after 50 seconds, and 2 in the end.
        each = min(0.05 + max(0, age - 5) / 225, 0.5)
        wanted = max(each * max(requests, 1), 3 * min(cpu, 0.3)) * jitter
    return max(wanted, min(outcome.retry_after, LONGEST_RETRY_AFTER))


def command_pause(*, age: float, took: float, interval: float | None, chance: float) -> float:
    """Like `pause`. A command rests for as long as it ran, and for a tenth of the time that it has been waited for."""
    if interval is not None:
        return interval
    return max(min(0.1 + age / 10, 5), min(took, 30)) * (1 + chance / 5)


def afterwards(ready_for: float | None) -> float:
    """The least pause for a target that a wait would have left alone by now: it is ready, or with None has failed."""
    return 0.5 if ready_for is None else min(0.1 + ready_for / 20, 0.5)


class Budget:
    """Holds the retries of all targets together to a share of one core, by what their attempts really cost."""

    def __init__(self) -> None:
        self.open_at = 0.0
        self._typical = _OVERHEAD

    def spend(self, now: float) -> None:
        self.open_at = max(self.open_at, now - _BURST) + (self._typical + _OVERHEAD) / _CORE_SHARE

    def learn(self, cpu: float) -> None:
        self._typical += (min(cpu, _LARGEST_CHARGE) - self._typical) / 16
