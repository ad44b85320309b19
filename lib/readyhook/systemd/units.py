"""A unit, as `systemctl show` described it at one moment."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time
from typing import Iterator

from .. import textfiles
from ..errors import UsageError
from ..redaction import secrets_in, variable_secrets

_TYPES = {"service", "socket", "target", "device", "mount", "automount", "swap", "timer", "path", "slice", "scope"}
_LONGEST_NAME = 255
# The values of ExecMainCode, as the lines of the other commands spell them, and the Result that each leads to.
_CODES = {"1": "exited", "2": "killed", "3": "dumped"}
_CODE_OF_RESULT = {"exit-code": "exited", "signal": "killed", "core-dump": "dumped"}
_RESULTS = {
    "timeout": "it took longer than its time limit",
    "watchdog": "it stopped answering its watchdog",
    "oom-kill": "it ran out of memory",
    "start-limit-hit": "it was started too often; `systemctl reset-failed` allows another start",
    "resources": "systemd could not set it up: an EnvironmentFile may be missing",
    "protocol": "it did not announce itself as its Type= requires",
}


def full_name(name: str) -> str:
    """Add `.service` where systemctl would. Raises UsageError, also for a pattern, which may match nothing."""
    full = name if "." in name and name.rpartition(".")[2] in _TYPES else f"{name}.service"
    if not re.fullmatch(r"[\w:.\\-][\w:.\\@-]*\.\w+", full, re.ASCII) or len(full) > _LONGEST_NAME:
        raise UsageError("name one unit, as in systemd:nginx or systemd:srv-data.mount")
    if re.fullmatch(r"[^@]*@\.\w+", full):
        raise UsageError(f"{full} is a template: name an instance, as in {full.replace('@', '@main')}")
    return full


def exit_in_words(code: str, status: int) -> str:
    """`code` is exited, killed or dumped."""
    if code == "exited":
        return f"exited with code {status}"
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(status).name}"
    return f"was killed by signal {status}"


class Unit:
    def __init__(self, shown: str) -> None:
        # A property such as ExecStartPre has a line for each of its values.
        self._values: dict[str, list[str]] = {}
        for line in shown.split("\n"):
            key, _, value = line.partition("=")
            self._values.setdefault(key, []).append(value)
        self.read_at = time.monotonic()
        self.name = self["Id"]
        self.load_state = self["LoadState"]
        self.state = self["ActiveState"]
        self.substate = self["SubState"]
        self.has_job = self["Job"] not in ("", "0")
        self.is_one_shot = self["Type"] == "oneshot"
        # By its Restart=, since it was last started by hand.
        self.restarts = self.number("NRestarts")

    def __getitem__(self, key: str) -> str:
        """A property, or "" if it has none."""
        return self._values.get(key, [""])[-1]

    def number(self, key: str) -> int:
        return int(self[key]) if self[key].isdecimal() else 0

    def names(self, *keys: str) -> list[str]:
        """The units that properties such as Requires list."""
        return sorted({name for key in keys for name in _words(self[key])})

    def seconds_since(self, event: str) -> float:
        return time.monotonic() - self.time_of(event)

    def time_of(self, event: str) -> float:
        """For an event such as ActiveEnter, by `time.monotonic`; 0 if it has not happened."""
        return self.number(f"{event}TimestampMonotonic") / 1e6

    @property
    def awaits_restart(self) -> bool:
        # From version 254 it also passes through failed-before-auto-restart and dead-before-auto-restart.
        return "auto-restart" in self.substate

    @property
    def is_down(self) -> bool:
        """Whether it is not running, and systemd is not about to start it."""
        return self.state in ("inactive", "failed") and not (self.has_job or self.awaits_restart)

    @property
    def crashes(self) -> int:
        """Its restarts, and the one that it is waiting for, which is counted only once it is queued."""
        return self.restarts + (self.substate == "auto-restart" and not self.has_job)

    @property
    def ending(self) -> str:
        """How its last run ended."""
        result = self["Result"]
        for subject, code, status in self._exits():
            if code == _CODE_OF_RESULT.get(result) and status:
                return f"{subject} {exit_in_words(code, status)}"
        if result == "success":
            return "it exited" if self.awaits_restart else "it has failed"
        return _RESULTS.get(result, f"it ended with the result {result}" if result else "it has failed")

    @property
    def reload_ending(self) -> str:
        """How its last reload failed."""
        for subject, code, status in self._exits_of("ExecReload"):
            if status:
                return f"{subject} {exit_in_words(code, status)}"
        return f"its reload ended with the result {self['ReloadResult']}"

    def _exits(self) -> Iterator[tuple[str, str, int]]:
        """In the order in which they can be the cause: a failed start is followed by commands that clean up."""
        yield from self._exits_of("ExecStartPre")
        yield "it", _CODES.get(self["ExecMainCode"], ""), self.number("ExecMainStatus")
        for key in "ExecStart", "ExecStartPost", "ExecMount", "ExecStop", "ExecStopPost":
            yield from self._exits_of(key)

    def _exits_of(self, key: str) -> Iterator[tuple[str, str, int]]:
        for line in self._values.get(key, ()):
            found = re.search(r" ; ignore_errors=no ; [^;]*;[^;]*; pid=\d+ ; code=(\w+) ; status=(\d+)\S* }$", line)
            if found:
                yield f"its {key}", found[1], int(found[2])

    def secrets(self) -> set[str]:
        """Those of its variables and its commands, which its log may repeat."""
        found: set[str] = set()
        inline = dict(word.partition("=")[::2] for word in _words(self["Environment"]))
        for variables in [inline, *self._files()]:
            found |= variable_secrets(variables)
            found.update(*map(secrets_in, variables.values()))
        for key in filter(lambda key: key.startswith("Exec"), self._values):
            for line in self._values[key]:
                found |= secrets_in(line.partition("argv[]=")[2].partition(" ; ")[0])
        return found

    def environment_files(self) -> list[str]:
        """Those that exist."""
        import glob

        paths = (path for pattern in self.environment_patterns() for path in sorted(glob.glob(pattern)))
        return list(filter(os.path.isfile, paths))

    def environment_patterns(self) -> list[str]:
        return [line.rpartition(" (")[0] for line in self._values.get("EnvironmentFiles", ()) if line]

    def _files(self) -> Iterator[dict[str, str]]:
        from ..formats.env import readers

        for path in self.environment_files():
            with contextlib.suppress(UsageError):
                text = textfiles.decode_leniently(textfiles.read_bytes(path))
                entries = readers.READERS["systemd"].scan(text, lenient=True)
                yield {entry.key: entry.value or "" for entry in entries}


def _words(value: str) -> list[str]:
    """Split a list, whose awkward members systemctl puts in double quotes."""
    controls = {"n": "\n", "t": "\t", "r": "\r"}
    return [
        bare or re.sub(r"\\(.)", lambda escape: controls.get(escape[1], escape[1]), quoted)
        for quoted, bare in re.findall(r'"((?:[^"\\]|\\.)*)"|(\S+)', value)
    ]
