"""A command as the action of a restart, for the command line and for Ansible."""

from __future__ import annotations

from typing import Sequence

from ..errors import Error
from ..running import processes


class StaysDue(Error):
    """The command failed, or did not run. `code` is what a shell would exit with."""

    def __init__(self, problem: str, name: str, code: int) -> None:
        super().__init__(f"{problem}; the restart of {name} stays due")
        self.code = code


class Command:
    def __init__(self, name: str, words: Sequence[str], *, capture: bool) -> None:
        self._name, self.words, self._capture = name, words, capture
        # None until it has run.
        self.finished: processes.Finished | None = None

    def __call__(self) -> bool:
        """Raises StaysDue."""
        try:
            self.finished = processes.run_to_end(self.words, capture=self._capture)
        except processes.CannotRun as error:
            raise StaysDue(str(error), self._name, error.code) from None
        code = self.finished.returncode
        if code:
            problem = f"{self.words[0]} failed with {self.finished.ending}"
            raise StaysDue(problem, self._name, code if code > 0 else 128 - code)
        return True
