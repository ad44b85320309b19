"""`cmd:COMMAND`."""

from __future__ import annotations

import os
import shlex
import signal

from .. import textfiles
from ..attempts import matching, options
from ..attempts.options import Options
from ..attempts.outcome import MAX_REPLY_BYTES, READY, WAITING, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..redaction import harmless_words, mask, secrets_in, variable_secrets
from ..running import processes, words
from .base import Probe


class CommandProbe(Probe):
    """Ready when the command exits with 0.

    `cmd:COMMAND`

    - It is split into words and run without a shell. A dry run does not run it.
    - The first 1 MiB of its output is tested, or 16 MiB if that is read as JSON or kept. `expect_text` is also tried on
      stderr.
    - Any of its words may be a password. So a report shows only the program, the names of its options, and paths in
      folders that exist. Give it a `name` to tell it from others.
    - It has gone when it fails. The exit codes 126 and 127 do not count, since they mean that it never ran.

    A command may be heavy, so it has a pace of its own:

    - Between runs it rests for 0.1 s plus a tenth of the time waited so far, up to 5 s. If it ran for longer than that,
      it rests for as long as it ran, up to 30 s. `interval` replaces both.
    - A second run starts beside the first only after 30 s, and after three times as long as the last run took.
    - It is killed with its children at the deadline, or after 120 s. That limit doubles each time it runs out.
    """

    OPTIONS = options.CONTENT | options.CONDITIONS
    IS_COMMAND = True

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        kind, _, line = text.partition(":")
        if not line.strip():
            raise UsageError("cmd: must be followed by a command, as in 'cmd:pg_isready -q'")
        self._words = words.split(line, "cmd:")
        self.secrets = secrets_in(line) | secrets_in(shlex.join(self._words))
        shown = harmless_words(self._words)
        self.label = f"{kind}:{mask(' '.join(shown), self.secrets)}"
        # A complaint may repeat one of them. They are not among the secrets, since a reply is kept without those.
        self._hidden = [word for word, each in zip(self._words, shown) if word != each and len(word) >= 6]
        # The command inherits the environment, and may repeat some of it in an error.
        self.secrets |= variable_secrets(os.environ, inherited=True)
        self._dry_run = False

    def for_dry_run(self) -> Probe:
        self._dry_run = True
        return super().for_dry_run()

    def attempt(self, attempt: Attempt) -> Outcome:
        if self._dry_run:
            return Outcome(WAITING, "not run in check mode")
        limit = textfiles.MAX_BYTES if matching.reads_json(self.options) or self.options.keep_reply else MAX_REPLY_BYTES
        code, stdout, stderr = finished = processes.run(attempt, self._words, limit=limit)
        what = "the output" if len(stdout) < limit else f"the output's first {limit >> 20} MiB"
        if code < 0:
            return Outcome(WAITING, f"it was killed: {signal.strsignal(-code)}")
        if code:
            failure = matching.failure(attempt, self.options, stdout, what)
            if failure:
                return failure._replace(reason=f"exit code {code}, and {failure.reason}")
            reason = f"exit code {code}: {mask(finished.last_line, [*self._hidden, *self.secrets])}".rstrip(": ")
            # A shell's 126 and 127 say that the check never ran.
            return Outcome(WAITING, reason, absent=code not in (126, 127))
        outcome = matching.examine(attempt, self.options, stdout, what)
        if outcome.state != READY and stderr and not matching.reads_json(self.options):
            outcome = matching.examine(attempt, self.options, stderr, "the output")
        return matching.after("exit code 0", outcome)
