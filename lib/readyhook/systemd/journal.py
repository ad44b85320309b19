"""What the journal holds of one run of a unit."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any, Dict, Iterator, NamedTuple

from ..attempts.outcome import NotYet
from ..running.processes import CannotRun
from .manager import Manager
from .units import Unit, exit_in_words

Entry = Dict[str, Any]

# Enough to reach back past the start of another run.
_RECENT_ENTRIES = 60
_PAGE_BYTES = 4 * 1024 * 1024
# Only the newest versions of journalctl can stop after a number of entries.
_ONE_PAGE = ["/bin/sh", "-c", f'"$@" | head -c {_PAGE_BYTES}', "sh"]
_LINE_FIELDS = "--output-fields=MESSAGE,_SYSTEMD_INVOCATION_ID,_STREAM_ID"
# From systemd's catalog of messages.
_STARTING = "7d4958e842da4a758f6c1cdc7b36dcc5"
_SKIPPED = "0e4284a0caca4bfc81c0bb6786972673"


class Run(NamedTuple):
    """One start of a unit.

    The time is needed too: a line has no invocation id if the journal reads it after the run has ended, and a user's
    unit may have none at all.
    """

    invocation: str
    # In microseconds since the boot, and roughly, for journalctl's --since.
    began: int
    since: str


class Start(NamedTuple):
    """How a unit's last start job ended: `done`, `skipped`, `failed`, `dependency`, `canceled` and so on."""

    result: str
    message: str
    run: Run
    # By `time.monotonic`.
    ended: float


class EndedRun(NamedTuple):
    ending: str
    run: Run


class Page(NamedTuple):
    text: str
    # Where to go on from.
    cursor: str


def current_run(unit: Unit) -> Run | None:
    """Or its last, if systemd still knows of it."""
    # Conditions are checked before each start, and also before one that the start limit then refuses.
    times = [key for key in ("ConditionTimestamp", "ExecMainStartTimestamp") if unit.number(f"{key}Monotonic")]
    known = [(unit.number(f"{key}Monotonic"), unit[key]) for key in times]
    return Run(unit["InvocationID"], *min(known)) if known and unit["InvocationID"] else None


class Journal:
    """That of one unit, since the boot. Reading it needs root or a group such as `systemd-journal`."""

    def __init__(self, manager: Manager, unit: Unit) -> None:
        self._manager, self._unit = manager, unit
        if manager.user:
            self._by_unit = [f"_SYSTEMD_USER_UNIT={unit.name}", f"_UID={os.geteuid()}"]
            self._by_manager = [f"USER_UNIT={unit.name}", f"_UID={os.geteuid()}", "_SYSTEMD_USER_UNIT=init.scope"]
        else:
            self._by_unit = [f"_SYSTEMD_UNIT={unit.name}"]
            self._by_manager = [f"UNIT={unit.name}", "_PID=1"]
        self._invocation_key = "USER_INVOCATION_ID" if manager.user else "INVOCATION_ID"
        if unit["LogNamespace"]:
            self._by_unit.append(f"--namespace={unit['LogNamespace']}")

    def end_of_log(self, run: Run) -> bytes:
        """It is not masked, and is empty if the journal cannot be read."""
        with contextlib.suppress(NotYet, CannotRun):
            entries, _ = self._read(_LINE_FIELDS, f"--lines={_RECENT_ENTRIES}", *self._by_unit)
            return self._text(entries, run).encode(errors="replace")
        return b""

    def pages(self, run: Run, cursor: str = "") -> Iterator[Page]:
        """All that the run has logged, or all after a cursor. Raises NotYet and CannotRun."""
        more = True
        while more:
            place = f"--after-cursor={cursor}" if cursor else f"--since={run.since}"
            entries, more = self._read(_LINE_FIELDS, place, *self._by_unit)
            if not entries:
                return
            cursor = entries[-1]["__CURSOR"]
            yield Page(self._text(entries, run), cursor)

    def last_start(self) -> Start | None:
        """systemd forgets a unit that has ended well unless another refers to it. Raises NotYet and CannotRun."""
        entries, _ = self._read(f"--lines={_RECENT_ENTRIES}", *self._by_manager)
        # Before version 240, the beginning of a job does not name it.
        jobs = [entry for entry in entries if entry.get("JOB_TYPE") == "start" or entry.get("MESSAGE_ID") == _STARTING]
        if not jobs or "JOB_RESULT" not in jobs[-1]:
            return None
        key, end = self._invocation_key, jobs[-1]
        invocation, result = end.get(key) or "", end["JOB_RESULT"]
        said = {entry.get("MESSAGE_ID") for entry in entries if entry.get(key) == invocation}
        # A job is also "done" when a condition has kept the unit from running.
        ran = any("JOB_RESULT" not in entry for entry in jobs[-2:]) or not self._unit.is_one_shot
        if result == "done" and (_SKIPPED in said or not (invocation and ran)):
            result = "skipped"
        return Start(result, _message(end), self._run_of(end, entries), int(end["__MONOTONIC_TIMESTAMP"]) / 1e6)

    def last_crash(self) -> EndedRun | None:
        """For a unit that has been started again, whose properties are those of its new run."""
        with contextlib.suppress(NotYet, CannotRun):
            entries, _ = self._read(f"--lines={_RECENT_ENTRIES}", *self._by_manager)
            ended = [
                entry for entry in entries if entry.get(self._invocation_key) not in (None, self._unit["InvocationID"])
            ]
            if ended:
                last = [entry for entry in ended if entry[self._invocation_key] == ended[-1][self._invocation_key]]
                exits = (
                    exit_in_words(each["EXIT_CODE"], int(each["EXIT_STATUS"])) for each in last if "EXIT_STATUS" in each
                )
                return EndedRun(f"it {next(exits, 'ended')}", self._run_of(ended[-1], entries))
        return None

    def _run_of(self, entry: Entry, entries: list[Entry]) -> Run:
        """Its first line can reach the journal before the manager's, so it begins where the run before it ended."""
        invocation, earlier = entry.get(self._invocation_key), reversed(entries[: entries.index(entry)])
        before = next((each for each in earlier if each.get(self._invocation_key) != invocation), {})
        seconds = int(before.get("__REALTIME_TIMESTAMP", 0)) // 10**6
        return Run(invocation or "", int(before.get("__MONOTONIC_TIMESTAMP", 0)), f"@{seconds}")

    def _text(self, entries: list[Entry], run: Run) -> str:
        # A run's last line may be read only during the next run, but it comes by the same stream as its first.
        first: dict[str, Entry] = {}
        ours = (each for each in entries if self._is_of(first.setdefault(_stream(each), each), run))
        return "".join(f"{_message(entry)}\n" for entry in ours)

    def _is_of(self, entry: Entry, run: Run) -> bool:
        invocation = entry.get("_SYSTEMD_INVOCATION_ID")
        # Older versions give the lines of a user's unit the id of the user's manager.
        if invocation == run.invocation or (invocation and not self._manager.user):
            return bool(invocation == run.invocation)
        return int(entry["__MONOTONIC_TIMESTAMP"]) >= run.began

    def _read(self, *words: str) -> tuple[list[Entry], bool]:
        """Also return whether more follow."""
        command = [*_ONE_PAGE, "journalctl", "--boot", "--all", "--quiet", "--output=json", *words]
        done = self._manager.run(command, limit=_PAGE_BYTES, stage="the journal is still being read")
        lines = done.stdout.split(b"\n")[:-1]
        if not lines and len(done.stdout) == _PAGE_BYTES:
            raise NotYet(f"its journal has an entry of more than {_PAGE_BYTES // 2**20} MiB")
        if not lines and done.stderr.strip():
            raise NotYet(f"cannot read the journal: {done.last_line}")
        return [json.loads(line.decode(errors="replace")) for line in lines], len(done.stdout) == _PAGE_BYTES


def _stream(entry: Entry) -> str:
    """A line that came by syslog or the journal's own protocol stands alone."""
    return str(entry.get("_STREAM_ID") or entry["__CURSOR"])


def _message(entry: Entry) -> str:
    message = entry.get("MESSAGE") or ""
    # One with colours or other control characters comes as a list of bytes.
    if isinstance(message, list) and all(isinstance(each, int) for each in message):
        return bytes(message).decode(errors="replace")
    return str(message)
