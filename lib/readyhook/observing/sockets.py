"""The Unix sockets of this host that begin to listen. Like ports, they are never connected to."""

from __future__ import annotations

import contextlib
import os
import re
from typing import NamedTuple

from ..attempts.scope import Scope
from ..net.listeners import Listener
from .events import Log
from .owners import Owner, Owners
from .source import Source

# The flag of a listener, a stream, and then the inode and a path that can stand in a target.
_ROW = re.compile(rb"(?m) 00010000 0001 \w\w +(\d+) (/[\w./@:+-]+)$")
# Those of logins, of Ansible's connections, and of the runtimes' own plumbing.
_NOISE = re.compile(r"/(?:var/)?run/(?:user|systemd|containerd|docker)/|.*/(?:ssh-\w+/agent|\.ansible/|S\.gpg|tmux-)")
_BRIEF = 0.5


class Socket(NamedTuple):
    owner: Owner
    # When it opened, or None if that was before the start.
    opened: float | None


class Sockets(Source):
    SUBJECT = "Unix sockets"
    PACE = 0.25

    def __init__(self, log: Log, scope: Scope, *, runs_commands: bool) -> None:
        super().__init__(log, scope)
        self._owners = Owners(scope, runs_commands=runs_commands)
        # By path.
        self.open: dict[str, Socket] = {}
        self.at_start: set[str] | None = None
        self._new: dict[str, float] = {}

    def look(self, *, last: bool) -> None:
        now, table = self.log.now(), _listening()
        if self.at_start is None:
            owners = self._owners.find(table.values())
            self.open = {path: Socket(owners[each], None) for path, each in table.items()}
            self.at_start = set(table)
        # The kernel can skip a row of a table that changes while it is read.
        if self.open.keys() - table.keys():
            table = {**table, **_listening()}
        for path in self.open.keys() - table.keys():
            if not self.open.pop(path).owner.is_noise:
                self.log.add(now, target(path), "closed")
        self._new = {path: self._new.get(path, now) for path in table.keys() - self.open.keys()}
        lasting = [table[path] for path, since in self._new.items() if last or now - since >= _BRIEF]
        for listener, owner in self._owners.find(lasting).items():
            path = listener.address
            self.open[path] = Socket(owner, self._new[path])
            if not owner.is_noise:
                self.log.add(self._new[path], target(path), f"opened, by {owner}" if owner.process else "opened")


def target(path: str) -> str:
    return f"unix://{path}"


def _listening() -> dict[str, Listener]:
    rows = []
    with contextlib.suppress(OSError), open("/proc/self/net/unix", "rb") as table:
        rows = [(inode.decode(), path.decode()) for inode, path in _ROW.findall(table.read())]
    # A path in another mount namespace cannot be reached from here.
    return {path: Listener(path, 0, inode, 0) for inode, path in rows if not (_NOISE.match(path) or _is_missing(path))}


def _is_missing(path: str) -> bool:
    return not os.path.lexists(path) and (os.access(os.path.dirname(path), os.X_OK) or os.geteuid() == 0)
