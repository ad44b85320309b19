"""What a probe is."""

from __future__ import annotations

import abc

from ..attempts.options import Options
from ..attempts.outcome import Outcome
from ..attempts.pending import Recipe
from ..attempts.scope import Attempt


class Probe(abc.ABC):
    """One target. The constructor checks its text and options and raises UsageError; it touches no network."""

    # The options that mean something to this kind of target.
    OPTIONS: frozenset[str] = frozenset()
    # An attempt runs the user's program, which may be heavy, or unfit to run twice at once.
    IS_COMMAND = False

    @classmethod
    def tls_is_optional(cls, text: str) -> bool:
        """Whether the target leaves it to the option `tls`, as redis:// does and rediss:// does not."""
        return False

    @classmethod
    def expects_password(cls, text: str) -> bool:
        """Whether a password that is given to a whole wait can be meant for this target, if it takes one at all."""
        return True

    def __init__(self, text: str, options: Options) -> None:
        self.options = options
        self.recipe = Recipe(type(self), text, options)
        # What reports call the target. It must hold no secret.
        self.label = text
        # Values to mask in whatever an attempt says. An attempt may add to them.
        self.secrets: set[str] = set()

    @abc.abstractmethod
    def attempt(self, attempt: Attempt) -> Outcome:
        """Look once, on a worker thread. A slow attempt is overlapped by the next one.

        It may block, as long as `attempt` can interrupt whatever it blocks on.
        """

    def mark(self) -> object:
        """Note how things stand before a restart, as JSON. Attempts after it find that in `session.restart.marks`."""
        return None

    def require_inputs(self) -> None:  # noqa: B027
        """Raise UsageError if a file that an earlier step should have written is missing. A dry run skips this."""

    def for_dry_run(self) -> Probe:
        """Make it fit for a dry run, which has one look and must change nothing."""
        self.options = self.options.replace(stable=0.0)
        return self
