"""A fix is a small edit of the text, and is safe, needs `--unsafe-fixes`, or must be made by hand.

Comments, quoting, line ends, encoding, mode, owner and symbolic links stay as they were. The result is parsed and
checked again before it replaces the file, in one step.

- A file is not fixed if it is read-only, has hard links, or is damaged UTF-16 or UTF-32.
- It needs `--unsafe-fixes` if a link leads out of the project to it.
- A sign of an old Compose, or of Python's tags in YAML, holds back the safe fixes that it bears on. Those are in the
  nearest folder above it that has a compose file or a `yaml.load`, in its charm, or in a file that its role names.
- `--diff` prints a patch for `git apply` or `patch -p1`, and exits 1 if there is one. Its paths start at the current
  folder, unless stderr names another.
"""

from __future__ import annotations

import os
from typing import NamedTuple

import readyhook
from readyhook.errors import WriteError

from .. import rules
from ..findings import Certainty, Finding
from ..project import source
from ..project.source import Edit, Source
from . import checking
from .selection import Job, Selection

# Fixes that overlap take a pass each.
_MAX_PASSES = 10


class Change(NamedTuple):
    job: Job
    old: Source
    new: Source
    fixed: list[Finding]


class Fixer:
    def __init__(self, selection: Selection, unsafe: bool) -> None:
        self._selection, self._unsafe = selection, unsafe

    def review(self, job: Job, findings: list[Finding]) -> list[Finding]:
        """Take away the fixes that this run may not make, and say why."""
        reasons = [self._objection(job, finding) or self._partners_objection(job, finding) for finding in findings]
        return [finding.held(reason) if reason else finding for finding, reason in zip(findings, reasons)]

    def partners(self, job: Job, finding: Finding) -> list[tuple[str, Job | None, list[Finding]]]:
        """The files that must be fixed along with this one, each with its findings of the same rule."""
        partners = []
        for path in finding.fix.together if finding.fix else ():
            partner = self._selection.beside(job, path)
            found = job.project.once(checking.check, partner) if partner else []
            partners.append((path, partner, [other for other in found if other.rule == finding.rule]))
        return partners

    def _objection(self, job: Job, finding: Finding) -> str | None:
        if not finding.fix:
            return None
        if not os.access(job.path, os.W_OK) or not os.access(os.path.dirname(job.path), os.W_OK):
            return "the file or its folder is read-only"
        if os.stat(job.path).st_nlink > 1:
            return "the file has hard links, which replacing it would break"
        if self._unsafe:
            return None
        risk = None if job.project.holds(job.path) else "a link leads out of the project to it"
        if finding.fix.certainty is Certainty.UNSAFE:
            risk = finding.fix.reason
        if not risk and (elsewhere := rules.get(finding.rule).risk):
            risk = job.project.once(elsewhere, job.project, job.path)
        return f"{risk}; --unsafe-fixes makes it" if risk else None

    def _partners_objection(self, job: Job, finding: Finding) -> str | None:
        for path, partner, found in self.partners(job, finding):
            if not partner or not found or any(not other.fix or self._objection(partner, other) for other in found):
                return f"{os.path.basename(path)} must be fixed with it, and is ignored or cannot be fixed"
        return None

    def prepare(self, job: Job, wanted: list[Finding]) -> Change:
        """Work out the new content and check it. Raises WriteError with the reason for leaving the file alone."""
        old = new = source.neighbour(job.path, job.project)
        if not old.data:
            raise WriteError("the file changed while it was being checked")
        if old.edited([]).data != old.data:
            raise WriteError("the file's encoding is damaged, so writing it would change other bytes")
        # The file is checked afresh, since the offsets of an edit hold only for the text that they came from.
        job = job._replace(rules=job.rules | {rules.UNREADABLE})
        found = checking.check_source(job, new)
        was_readable = not _count(found, rules.UNREADABLE)
        places = set(map(_place, wanted))
        pending = [finding for finding in found if finding.fix and _place(finding) in places]
        fixed: list[Finding] = []
        for _ in range(_MAX_PASSES):
            chosen, edits = _compatible(pending)
            if not chosen:
                break
            new = new.edited(edits)
            before, found = found, checking.check_source(job, new)
            gone = all(_count(found, rule) < _count(before, rule) for rule in {finding.rule for finding in chosen})
            if not gone or (was_readable and _count(found, rules.UNREADABLE)):
                raise WriteError("the fixed file did not pass its own check")
            fixed += chosen
            waiting = {finding.rule for finding in set(pending) - set(chosen)}
            unwanted = {(finding.rule, finding.identity) for finding in set(before) - set(pending)}
            pending = [f for f in found if f.fix and f.rule in waiting and (f.rule, f.identity) not in unwanted]
        return Change(job, old, new, fixed)


def write(change: Change) -> None:
    """Raises WriteError."""
    if source.neighbour(change.job.path, change.job.project).data != change.old.data:
        raise WriteError("the file changed while it was being checked")
    readyhook.render_file(change.job.path, change.new.data)


def _place(finding: Finding) -> tuple[int, int, str, str]:
    return finding.line, finding.column, finding.rule, finding.identity


def _count(findings: list[Finding], rule: str) -> int:
    return sum(finding.rule == rule for finding in findings)


def _compatible(findings: list[Finding]) -> tuple[list[Finding], set[Edit]]:
    """As many fixes as do not overlap. Two of them may share an edit."""
    chosen: list[Finding] = []
    edits: set[Edit] = set()
    for finding in findings:
        fresh = set(finding.fix.edits if finding.fix else ()) - edits
        if not any(new.start < old.end and old.start < new.end for new in fresh for old in edits):
            chosen.append(finding)
            edits |= fresh
    return chosen, edits
