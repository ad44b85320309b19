"""Run a program with no shell: within a scope, which it and its children do not outlive, or to its end."""

from __future__ import annotations

import contextlib
import os
import select
import subprocess
import time
from typing import IO, Any, Callable, ContextManager, Iterator, Mapping, NamedTuple, Protocol, Sequence

from .. import textfiles
from ..errors import Error
from . import families, locks

_MAX_OUTPUT = 1024 * 1024
# Shares our locks, and is told the command's process id. If its input then ends, we have been killed: it ends the
# command if it has an argument, and keeps the locks until the command has gone.
_KEEPER = """
read -r pid || exit; read -r _; [ -z "$1" ] || kill -KILL -"$pid"
while read -r status <"/proc/$pid/stat"; do case ${status##*) } in Z*) exit;; esac; sleep 0.05; done
"""


class CannotRun(Error):
    """A program could not be started, or how it ended is not known. `code` is what a shell would exit with."""

    def __init__(self, message: str, code: int = 1) -> None:
        super().__init__(message)
        self.code = code


class Bounds(Protocol):
    """What `run` needs of a scope."""

    stage: str
    cancelled: bool
    starts_children: bool

    def remaining(self) -> float: ...

    def holding(self, interrupt: Callable[[], object]) -> ContextManager[None]: ...


class Finished(NamedTuple):
    returncode: int
    # The start of the one and the end of the other, up to the limit.
    stdout: bytes
    stderr: bytes

    @property
    def ending(self) -> str:
        return f"exit code {self.returncode}" if self.returncode >= 0 else f"signal {-self.returncode}"

    @property
    def last_line(self) -> str:
        """The last that it said, which is most often the cause of a failure. It is not masked."""
        return textfiles.decode_leniently(self.stderr.strip() or self.stdout.strip()).rpartition("\n")[2]


def run(
    scope: Bounds,
    command: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    limit: int = _MAX_OUTPUT,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stage: str = "",
    merge: bool = False,
) -> Finished:
    """By default it gets no input; with `merge` all its output is in `stderr`.

    Raises CannotRun, and whatever the scope raises when it ends.
    """
    started: list[subprocess.Popen[bytes]] = []
    began = time.monotonic()

    def interrupt() -> None:
        if started and started[0].returncode is None:
            families.kill(started[0].pid, began, in_haste=True)

    scope.starts_children = True
    streams = {"stdin": stdin, "stderr": subprocess.STDOUT if merge else subprocess.PIPE}
    # Held from before the start, so that a wait which ends at this very moment still ends the process.
    with scope.holding(interrupt), _started(command, env=env, start_new_session=True, **streams) as process:
        started.append(process)
        try:
            scope.stage = stage or f"{os.path.basename(command[0])} is still running"
            finished = _collect(process, command[0], limit, scope.remaining)
        finally:
            families.kill(process.pid, began, in_haste=scope.cancelled)
    scope.remaining()
    return finished


def run_to_end(command: Sequence[str], *, capture: bool) -> Finished:
    """For a restart, which is worse stopped half way, and may leave a daemon. Raises CannotRun.

    Without `capture` it has our input, output and terminal.
    """
    streams = {"stdin": subprocess.DEVNULL} if capture else {"stdout": None, "stderr": None}
    with _started(command, **streams) as process:
        try:
            return _collect(process, command[0], _MAX_OUTPUT, lambda: 1.0)
        except KeyboardInterrupt:
            # Popen would give it a quarter of a second, and our caller would then free its lock.
            process.communicate()
            raise


def not_started(program: str, error: OSError) -> CannotRun:
    return CannotRun(f"cannot run {program}: {error.strerror}", 127 if isinstance(error, FileNotFoundError) else 126)


@contextlib.contextmanager
def _started(command: Sequence[str], **settings: Any) -> Iterator[subprocess.Popen[bytes]]:
    keeper = _keeper(ends_it=settings.get("start_new_session", False)) if locks.HELD.get() else None
    if keeper and keeper.stdin:
        descriptor = keeper.stdin.fileno()
        # The child names itself before it runs, since we may be killed before we learn its id.
        settings["preexec_fn"] = lambda: os.write(descriptor, b"%d\n" % os.getpid())
    process, failed = None, False
    try:
        try:
            process = subprocess.Popen(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **settings})
        except OSError as error:
            failed = True
            raise not_started(command[0], error) from None
        with process:
            yield process
    finally:
        if keeper:
            if failed or (process and process.returncode is not None):
                keeper.kill()
            # After an interruption the command may still run, and the keeper holds the locks until it has ended.
            keeper.communicate()


def _keeper(*, ends_it: bool) -> subprocess.Popen[bytes] | None:
    """Not the command itself is given the locks, since a daemon that it starts would keep them for good."""
    try:
        return subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "keeper", "end" * ends_it],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=locks.HELD.get(),
            env={"PATH": os.defpath},
            start_new_session=True,
        )
    except OSError:
        return None  # some containers have no shell


def _collect(process: subprocess.Popen[bytes], program: str, limit: int, remaining: Callable[[], float]) -> Finished:
    out, err = bytearray(), bytearray()
    pipes = (process.stdout, out if process.stderr else err), (process.stderr, err)
    open_pipes = {pipe.fileno(): kept for pipe, kept in pipes if pipe}
    poller = select.poll()
    for descriptor in open_pipes:
        poller.register(descriptor, select.POLLIN)
    # A child may keep the pipes open, or go on writing, after the program has ended: read only what they can hold.
    last_reads, nap = 32, 0.00005
    while last_reads:
        ended = _has_ended(process, program)
        events = poller.poll(0 if ended or not open_pipes else 1000 * min(remaining(), 0.02))
        if ended:
            last_reads = last_reads - 1 if events else 0
        elif not open_pipes:
            # Most programs end a moment after their pipes, and `poll` cannot wait for less than a millisecond.
            time.sleep(min(remaining(), nap := min(2 * nap, 0.002)))
        for descriptor, _ in events:
            data = os.read(descriptor, 65536)
            open_pipes[descriptor] += data
            if not data:
                poller.unregister(descriptor)
                del open_pipes[descriptor]
        del out[limit:], err[:-limit]
    # What was cut off may be the start of a secret, without which the rest of its line would not be masked.
    return Finished(process.returncode, bytes(out), bytes(err.partition(b"\n")[2] if len(err) == limit else err))


def _has_ended(process: subprocess.Popen[bytes], program: str) -> bool:
    """Not `poll`, which takes a status that it cannot read for 0."""
    if process.returncode is None:
        try:
            pid, status = os.waitpid(process.pid, os.WNOHANG)
        except ChildProcessError:
            cause = "this process ignores SIGCHLD, or collects its children elsewhere"
            raise CannotRun(f"cannot tell whether {program} succeeded: {cause}") from None
        if pid:
            process.returncode = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
    return process.returncode is not None
