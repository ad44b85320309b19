"""`file:PATH`."""

from __future__ import annotations

import os
import stat

from ..attempts import appended, matching, options
from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from .base import Probe


class FileProbe(Probe):
    """Ready when the file or folder exists.

    `file:PATH`

    - Tests of its content read the last 16 MiB.
    - After a restart by Readyhook, `expect_text` must match what was written since that restart.
    - It has gone when it does not exist, or when its content no longer passes your test.
    """

    OPTIONS = options.CONTENT | options.CONDITIONS

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        path = text.partition(":")[2]
        if not path:
            raise UsageError("file: must be followed by a path, as in file:/run/app.pid")
        self._path = os.path.expanduser(path[2:] if path.startswith("///") else path)
        self._new_text: appended.Reader | None = None

    def mark(self) -> object:
        try:
            return appended.mark(self._path) if self.options.expect_text and not self.options.gone else None
        except OSError as error:
            raise UsageError(f"cannot tell what {self._path} holds before the restart: {error.strerror}") from None

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.stage = "no answer from the file system"
        try:
            mode = os.stat(self._path).st_mode
            if not matching.reads_content(self.options):
                return Outcome(READY, "it exists")
            if not stat.S_ISREG(mode):
                raise NotYet("it is not a regular file, so it has no content to match")
            lack = self._lack_of_new_text(attempt)
            if lack:
                return Outcome(WAITING, lack)
            # The other tests are of the file as a whole.
            rest = self.options.replace(expect_text=()) if self._new_text else self.options
            content, what = self._tail() if matching.reads_content(rest) else (b"", "")
        except (FileNotFoundError, NotADirectoryError):
            raise NotYet("there is no such file", self._why_missing(), absent=True, cheap=True) from None
        except OSError as error:
            raise NotYet(f"cannot read it: {error.strerror}") from None
        # Text that has left a file is as gone as the file.
        outcome = matching.examine(attempt, rest, content, what)
        return outcome._replace(reason=outcome.reason or "its content is as expected")

    def _why_missing(self) -> str:
        if os.path.islink(self._path):
            return "it is a link to something that does not exist"
        folder = os.path.dirname(self._path)
        return f"there is no folder {folder} either" if folder and not os.path.isdir(folder) else ""

    def _lack_of_new_text(self, attempt: Attempt) -> str:
        """After a restart, what the old process wrote proves nothing. Raises OSError."""
        restart = attempt.session.restart
        mark = restart.marks.get(self.label) if restart and self.options.expect_text and not self.options.gone else None
        if mark is None:
            return ""
        self._new_text = self._new_text or appended.Reader(self._path, appended.Mark(*mark))
        wanted = Options(expect_text=self.options.expect_text)
        return matching.mismatch(attempt, wanted, self._new_text.read(), "what was written to it since the restart")

    def _tail(self) -> tuple[bytes, str]:
        with appended.opened(self._path) as file:
            is_whole = os.fstat(file.fileno()).st_size <= appended.TAIL_BYTES
            return appended.tail(file), "the file" if is_whole else "the file's last 16 MiB"
