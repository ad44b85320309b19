"""Whose a listening socket is."""

from __future__ import annotations

import contextlib
import itertools
import os
import pwd
import re
from typing import Collection, Iterator, NamedTuple

from ..attempts.scope import Scope
from ..net.listeners import Listener
from ..running import procfs
from ..running.procfs import Process
from ..systemd import cgroups

# A server opens its ports before its connections, and a busy one has very many of those.
_MOST_DESCRIPTORS = 2048
_FORWARDERS = {b"docker-proxy", b"rootlesskit", b"rootlessport", b"slirp4netns", b"conmon"}
_SSH_SESSION = re.compile(rb"sshd(-session)?: (?!.*\[listener\])")


class Owner(NamedTuple):
    user: str
    # None if this user may not see it, or if the socket is the kernel's.
    process: Process | None = None
    # The control group of its service.
    group: str = ""
    # The ID of its container.
    container: str = ""
    # It accepts connections whether or not anything listens behind it.
    forwards: bool = False
    # An SSH session, or a command that we run as a target.
    is_noise: bool = False

    @property
    def unit(self) -> str:
        return self.group.rpartition("/")[2]

    @property
    def program(self) -> str:
        return self.process.name.decode(errors="replace") if self.process else ""

    def __str__(self) -> str:
        if self.process:
            return self.unit or f"{self.program} (pid {self.process.pid})"
        return f"the user {self.user}"


def container_of(pid: int) -> str:
    """The ID of the container that a process is in, or ""."""
    found = re.findall(r"\b[0-9a-f]{64}\b", " ".join(cgroups.groups_of(pid)))
    return found[-1] if found else ""


class Owners:
    def __init__(self, scope: Scope, *, runs_commands: bool) -> None:
        self._scope, self._runs_commands = scope, runs_commands
        # A daemon that a hook or a task has left behind shares these with us, and is not what they are named after.
        self._our_group, self._our_container = _service_of(os.getpid()), container_of(os.getpid())
        others = procfs.processes() if runs_commands else ()
        self._children_before = {each.pid for each in others if each.parent == os.getpid()}

    def find(self, wanted: Collection[Listener]) -> dict[Listener, Owner]:
        links = {f"socket:[{each.inode}]": each for each in wanted}
        found = {}
        # The youngest first: it is the likeliest, and systemd keeps a copy of each socket that it hands to a service.
        processes = sorted(procfs.processes(), key=lambda each: (-each.started, -each.pid)) if links else []
        for process in itertools.takewhile(lambda _: links, processes):
            self._scope.remaining()
            for link in _descriptors(process.pid):
                if link in links:
                    listener = links.pop(link)
                    found[listener] = self._describe(_eldest(process, link), listener.user)
        forwarded = _forwarded_ports(processes) if links else set()
        return {
            **found,
            **{each: Owner(_user_name(each.user), forwards=each.port in forwarded) for each in links.values()},
        }

    def _describe(self, process: Process, user: int) -> Owner:
        group, container = _service_of(process.pid), container_of(process.pid)
        container = "" if container == self._our_container else container
        group = "" if container or group == self._our_group else group
        is_noise = bool(_SSH_SESSION.match(b" ".join(process.words()))) or self._is_our_command(process)
        return Owner(str(user), process, group, container, process.name in _FORWARDERS, is_noise)

    def _is_our_command(self, process: Process) -> bool:
        """Each runs in a session of its own."""
        leader = procfs.process(process.session) if self._runs_commands else None
        return bool(leader and leader.parent == os.getpid() and leader.pid not in self._children_before)


def _service_of(pid: int) -> str:
    """Only a service of the system's manager counts."""
    for group in cgroups.groups_of(pid):
        found = re.match(r"(.*?/([^/]+)\.service)(/|$)", group)
        if found and not found[2].startswith("user@"):
            return found[1]
    return ""


def _user_name(user: int) -> str:
    with contextlib.suppress(KeyError):
        return pwd.getpwuid(user).pw_name
    return str(user)


def _eldest(process: Process, link: str) -> Process:
    """The server, and not a worker that has inherited its socket."""
    parent = procfs.process(process.parent) if process.parent > 1 else None
    is_server = parent and link in _descriptors(parent.pid) and _service_of(parent.pid) == _service_of(process.pid)
    return _eldest(parent, link) if parent and is_server else process


def _descriptors(pid: int) -> Iterator[str]:
    with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
        for entry in itertools.islice(entries, _MOST_DESCRIPTORS):
            with contextlib.suppress(FileNotFoundError):
                yield os.readlink(entry.path)


def _forwarded_ports(processes: Collection[Process]) -> set[int]:
    """Any user may read the command line of Docker's forwarder."""
    lines = (b" ".join(each.words()) for each in processes if each.name == b"docker-proxy")
    return {int(port) for line in lines for port in re.findall(rb"-host-port (\d+)", line)}
