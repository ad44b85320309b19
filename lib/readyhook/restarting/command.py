"""Carry out a due restart with a command, for the command line and for Ansible."""

from __future__ import annotations

from typing import Sequence

from ..errors import Error
from ..rendering.restarts import Ledger
from ..running import processes


class StaysDue(Error):
    """The command failed, or did not run. `code` is what a shell would exit with."""

    def __init__(self, problem: str, name: str, code: int, finished: processes.Finished | None = None) -> None:
        super().__init__(f"{problem}; the restart of {name} stays due")
        self.code, self.finished = code, finished


def run(ledger: Ledger, name: str, command: Sequence[str], *, capture: bool) -> processes.Finished | None:
    """Return None if the restart was not due. Raises StaysDue and WriteError."""
    runs = []

    def action() -> None:
        try:
            finished = processes.run_to_end(command, capture=capture)
        except processes.CannotRun as error:
            raise StaysDue(str(error), name, error.code) from None
        code = finished.returncode
        if code:
            raise StaysDue(
                f"{command[0]} failed with {finished.ending}", name, code if code > 0 else 128 - code, finished
            )
        runs.append(finished)

    return runs[0] if ledger.restart(name, action) else None
