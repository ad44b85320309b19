"""What a rule is, what it yields, and what is reported."""

from __future__ import annotations

import enum
from typing import Callable, Iterable, NamedTuple

from readyhook import redaction

from .project.source import Edit, Source
from .project.tree import Project

_EXCERPT_LENGTH = 200


class Certainty(enum.Enum):
    SAFE = "it cannot change behaviour, so --fix makes it"
    UNSAFE = "it could change behaviour, so it takes --unsafe-fixes"
    BY_HAND = "no flag makes it"


class Fix(NamedTuple):
    certainty: Certainty
    edits: tuple[Edit, ...] = ()
    reason: str = ""  # why it is not safe
    together: tuple[str, ...] = ()  # files that must get the same rule's fix, or none of them may

    @classmethod
    def safe(cls, edits: Iterable[Edit], together: tuple[str, ...] = ()) -> Fix:
        return cls(Certainty.SAFE, tuple(edits), together=together)

    @classmethod
    def unsafe(cls, edits: Iterable[Edit], risk: str) -> Fix:
        return cls(Certainty.UNSAFE, tuple(edits), risk)

    @classmethod
    def by_hand(cls, obstacle: str) -> Fix:
        return cls(Certainty.BY_HAND, reason=obstacle)


class Fault(NamedTuple):
    """What a rule found, by its offset in `source.text`."""

    offset: int
    message: str
    span: tuple[int, int] | None = None  # the task or call around it, where a comment can silence it
    fix: Fix | None = None
    suggestion: str | None = None
    seconds: float | None = None


class Finding(NamedTuple):
    """A fault in its place. Its `fix` is one that this run may apply; otherwise `held_back` may say why not."""

    path: str
    line: int
    column: int
    rule: str
    message: str
    lines: tuple[str, ...] = ()  # its line, after the one that runs on into it; not masked
    identity: str = ""  # the text by which it is known wherever it moves
    fix: Fix | None = None
    held_back: str | None = None
    suggestion: str | None = None
    seconds: float | None = None

    @property
    def excerpt(self) -> str:
        masked = list(redaction.mask_lines([redaction.Line("", (), line) for line in self.lines], ()))
        return masked[-1][:_EXCERPT_LENGTH] if masked else ""

    @property
    def fingerprint(self) -> str:
        import hashlib

        return hashlib.sha256(self.identity.encode()).hexdigest()[:16]

    def held(self, reason: str) -> Finding:
        return self._replace(fix=None, held_back=reason)


class Rule(NamedTuple):
    """A check with its entry in the manual. `before` and `after` are the content of a file called `example`."""

    name: str
    summary: str
    why: str
    example: str
    before: str
    after: str
    check: Callable[[Source], Iterable[Fault]]
    risk: Callable[[Project, str], str | None] | None = None  # what elsewhere makes a fix to this path unsafe
