"""`process:NAME` and `process:/PIDFILE`."""

from __future__ import annotations

import os
import re
import time

from .. import textfiles
from ..attempts import appended
from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError, did_you_mean
from ..redaction import mask
from ..running import procfs
from .base import Probe

# By this many seconds a process may seem younger than its own pid file, since file systems round and clocks are set.
_CLOCK_SLACK = 5.0


class ProcessProbe(Probe):
    """Ready when a process of that name lives, or the one on the first line of a pid file.

    `process:NAME`, `process:/PIDFILE`, `process:./PIDFILE`

    - A name is matched whole, against what `ps -e` shows and against the program of the command line. Arguments are not
      searched, so `python3 app.py` is `process:python3`.
    - A zombie does not count, and nor does the waiter.
    - It has gone when there is no such process or file, so a mistyped name has gone. If `/proc` hides other users'
      processes, nothing has gone.
    - If the pid file is removed during the wait, the process that it named must still end.
    - A pid file that is more than 5 s older than its process is left over. It is neither ready nor gone.
    """

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(mask(text), options)
        name = text.partition(":")[2]
        self._path = os.path.expanduser(name[2:] if name.startswith("///") else name) if "/" in name else ""
        self._name = os.fsencode(name)
        if not name or name != name.strip() or (self._path and not re.match(r"/|\./|\.\./|~", name)):
            raise UsageError("write process:NAME, as in process:nginx, or process:/PATH for a pid file")
        # The last one that the pid file named.
        self._seen: procfs.Process | None = None

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.stage = "no answer from the file system"
        outcome = self._by_file() if self._path else self._by_name()
        if outcome.absent and not procfs.shows_all():
            return Outcome(WAITING, outcome.reason, "/proc is missing, or hides other users' processes")
        return outcome

    def _by_name(self) -> Outcome:
        others = [each for each in procfs.processes() if each.pid != os.getpid()]
        named = [each for each in others if each.is_called(self._name)]
        for each in named:
            if each.alive:
                return Outcome(READY, f"it runs as process {each.pid}")
        if named:
            return Outcome(WAITING, "it has ended, and is a zombie", absent=True)
        # A daemon that forks and exits between the listing and the reading is in neither.
        known = {os.getpid(), *(each.pid for each in others)}
        if self.options.gone and any(
            each.is_called(self._name) for each in procfs.processes() if each.pid not in known
        ):
            return Outcome(WAITING, "it has just started")

        def hint() -> str:
            return did_you_mean(os.fsdecode(self._name), {os.fsdecode(each.name) for each in others}).lstrip("; ")

        return Outcome(WAITING, "there is no such process", hint, absent=True)

    def _by_file(self) -> Outcome:
        try:
            pid, written = self._read_file()
        except (FileNotFoundError, NotADirectoryError):
            # A daemon removes its pid file before it has finished.
            seen = self._seen
            now = procfs.process(seen.pid) if seen else None
            if seen and now and now.alive and now.started == seen.started:
                return Outcome(WAITING, f"the pid file has gone, but process {seen.pid} still runs")
            return Outcome(WAITING, "there is no such pid file", absent=True, cheap=True)
        except OSError as error:
            raise NotYet(f"cannot read the pid file: {error.strerror}") from None
        found = procfs.process(pid)
        if pid == os.getpid():
            return Outcome(WAITING, f"the pid file names process {pid}, which is the waiter itself", absent=True)
        if not (found and found.alive):
            return Outcome(WAITING, f"the pid file names process {pid}, which has ended", absent=True, cheap=True)
        name = os.fsdecode(found.name)
        if time.time() - found.age > written + _CLOCK_SLACK:
            reason = f"the pid file is older than process {pid} ({name})"
            return Outcome(WAITING, reason, "it is left over from an earlier process, or the clock has been set since")
        self._seen = found
        return Outcome(READY, f"it runs as process {pid} ({name})")

    def _read_file(self) -> tuple[int, float]:
        """Return the id on its first line, and when it was written. Raises OSError and NotYet."""
        with appended.opened(self._path) as file:
            text, written = textfiles.decode_leniently(file.read(256) or b""), os.fstat(file.fileno()).st_mtime
        if not text.strip():
            raise NotYet("the pid file is empty", cheap=True)
        first = text.strip().splitlines()[0].strip()
        if not re.fullmatch("0*[1-9][0-9]{0,9}", first):
            raise NotYet("the file holds no process id", "for a program, give its name without a folder")
        return int(first), written
