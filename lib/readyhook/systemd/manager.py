"""Ask the system's manager, or the user's, through systemctl."""

from __future__ import annotations

import os
from typing import Iterator, NamedTuple, Sequence

from ..attempts.outcome import NotYet
from ..attempts.scope import Scope
from ..running import processes
from .units import Unit

_SUMMARY = "Id,LoadState,ActiveState,SubState,Job,After,Requires,Requisite,BindsTo"
_AT_ONCE = 50


class Job(NamedTuple):
    kind: str  # start, stop, restart, reload and so on
    running: bool  # or else it waits for other jobs


class Manager:
    """Its methods raise NotYet and CannotRun."""

    def __init__(self, scope: Scope, *, user: bool = False) -> None:
        self.scope, self.user = scope, user

    def unit(self, name: str) -> Unit:
        """A unit that does not exist is described too, with the load state `not-found`."""
        return Unit(self._show("--", name))

    def units(self, names: Sequence[str]) -> Iterator[Unit]:
        """Like `unit`, for many."""
        for at in range(0, len(names), _AT_ONCE):
            yield from map(Unit, self._show("--", *names[at : at + _AT_ONCE]).split("\n\n"))

    def states(self, *patterns: str) -> dict[str, tuple[str, ...]]:
        """The state and substate of each unit that is not plainly inactive, and a word that changes with its job."""
        listing = self._systemctl("list-units", "--no-legend", "--full", "--plain", "--", *patterns)
        # Older versions mark a failed unit even in a plain list.
        rows = [line.lstrip("*\u25cf ").split() for line in listing.splitlines()]
        return {row[0]: tuple(row[2:5]) for row in rows if len(row) >= 4}

    def started_by(self, socket_path: str) -> list[str]:
        """The services that a connection to this Unix socket would start, if they were not running."""
        listing = self._systemctl("list-sockets", "--no-legend", "--full")
        rows = [line.replace(",", " ").split() for line in listing.splitlines() if line.startswith("/")]
        wanted = os.path.realpath(socket_path)
        return [name for row in rows if os.path.realpath(row[0]) == wanted for name in row[2:]]

    def summaries(self, names: Sequence[str]) -> list[Unit]:
        """Only their states and dependencies."""
        return [Unit(each) for each in self._show(f"--property={_SUMMARY}", "--", *names).split("\n\n")]

    def definition(self, name: str) -> str:
        """The text of its unit file and drop-ins."""
        return self._systemctl("cat", "--", name)

    def settings(self) -> Unit:
        """The manager's own properties."""
        return Unit(self._systemctl("show"))

    def jobs(self) -> dict[str, Job]:
        """By the name of their unit."""
        rows = [line.split() for line in self._systemctl("list-jobs", "--no-legend", "--full").splitlines()]
        return {row[1]: Job(row[2], row[3] == "running") for row in rows if len(row) == 4 and row[0].isdecimal()}

    def run(self, command: Sequence[str], *, limit: int = 4 * 1024 * 1024, stage: str) -> processes.Finished:
        """Run one of systemd's programs, with output that does not depend on the caller's settings."""
        env = {**os.environ, "TZ": "UTC", "LC_ALL": "C", "SYSTEMD_COLORS": "0", "SYSTEMD_PAGER": ""}
        # sudo, and so Ansible's `become`, drops the variable by which the user's manager is found.
        if self.user and not env.get("XDG_RUNTIME_DIR"):
            env["XDG_RUNTIME_DIR"] = f"/run/user/{os.geteuid()}"
        self.scope.requests += 1
        return processes.run(self.scope, command, env=env, limit=limit, stage=stage)

    def _show(self, *words: str) -> str:
        shown = self._systemctl("show", *words)
        # In a chroot it succeeds without asking anyone.
        if "ActiveState=" not in shown:
            raise NotYet("systemctl says nothing of the unit", "systemd may not be running here, as in a chroot")
        return shown

    def _systemctl(self, *words: str) -> str:
        done = self.run(["systemctl", "--user" if self.user else "--system", *words], stage="no answer from systemd")
        if done.returncode:
            hint = "a user's manager runs only while the user is logged in, or after `loginctl enable-linger`"
            if not self.user:
                hint = "" if os.path.isdir("/run/systemd/system") else "this host or container does not run systemd"
            raise NotYet(f"cannot ask systemd: {done.last_line or done.ending}", hint)
        return done.stdout.decode(errors="replace")
