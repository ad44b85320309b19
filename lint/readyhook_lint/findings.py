"""What a rule is, what it yields, and what is reported."""

from __future__ import annotations

from typing import Callable, Iterable, NamedTuple

from readyhook import redaction

from .project.source import Edit, Source
from .project.tree import Project

_EXCERPT_LENGTH = 200


class Fix(NamedTuple):
    edits: tuple[Edit, ...]
    risk: str | None = None  # how it could change behaviour; such a fix needs --unsafe-fixes
    together: tuple[str, ...] = ()  # files that must get the same rule's fix, or none of them may


class Fault(NamedTuple):
    """What a rule found, by its offset in `source.text`."""

    offset: int
    message: str
    span: tuple[int, int] | None = None  # the task or call around it, where a comment can silence it
    fix: Fix | None = None
    held_back: str | None = None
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
