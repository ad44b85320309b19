"""One run: check the files, set aside what the baseline knows, and fix what may be fixed."""

from __future__ import annotations

import collections
from typing import Sequence

from readyhook.errors import Error

from ..findings import Finding
from . import checking, fixing
from .baseline import Baseline
from .selection import Job, Selection


class Run:
    def __init__(self, selection: Selection, paths: Sequence[str], unsafe: bool, baseline: str | None) -> None:
        """`baseline` is a path, "" for none, or None for each project's own. Raises UsageError."""
        self._fixer = fixing.Fixer(selection, unsafe)
        self._chosen_baseline = baseline
        jobs = sorted(selection.jobs(paths), key=_order)
        self.files = len(jobs)
        self.changes: list[fixing.Change] = []
        places = {self._baseline_path(job) for job in jobs} or {baseline or selection.baseline_for(paths[0])}
        self._baselines = {path: Baseline(path) for path in places if path}
        self._all = dict(zip(jobs, checking.check_all(jobs)))
        self._new = {job: self._reviewed(job, found) for job, found in self._all.items() if found}

    @property
    def findings(self) -> list[Finding]:
        return sorted((finding for found in self._new.values() for finding in found), key=lambda finding: finding[:5])

    @property
    def known(self) -> int:
        """How many findings the baseline hides."""
        return sum(map(len, self._all.values())) - sum(map(len, self._new.values()))

    def write_baselines(self) -> list[tuple[str, int]]:
        """Return each path with the number of findings that this run put there. Raises WriteError."""
        written = []
        for path, baseline in sorted(self._baselines.items()):
            results = [(job, found) for job, found in self._all.items() if self._baseline_path(job) == path]
            baseline.write(results)
            written.append((path, sum(len(found) for _, found in results)))
        return written

    def fix(self, write: bool) -> None:
        for group in self._groups():
            done: list[fixing.Change] = []
            try:
                for change in [self._fixer.prepare(job, wanted) for job, wanted in group.items()]:
                    if write and change.fixed:
                        fixing.write(change)
                    done.append(change)
            except Error as error:
                for job in list(group)[len(done) :]:
                    self._new[job] = [each.held(str(error)) if each.fix else each for each in self._new.get(job, [])]
            for change in done:
                self.changes += [change] if change.fixed else []
                job = next(job for job in group if job.path == change.job.path)
                if job in self._all:
                    self._all[job] = checking.check_source(job, change.new)
                    self._new[job] = self._reviewed(job, self._all[job])

    def _groups(self) -> list[dict[Job, list[Finding]]]:
        """The fixes to make, by file. Every file of a group is checked before the first is written."""
        wanted: dict[Job, list[Finding]] = collections.defaultdict(list)
        leaders: dict[Job, str] = {}
        by_path = {job.path: job for job in self._all}
        for job, found in self._new.items():
            for finding in found:
                if finding.fix:
                    wanted[job].append(finding)
                    leader = min([job.path, *finding.fix.together])
                    leaders[job] = min(leader, leaders.get(job, leader))
                    for path, partner, theirs in self._fixer.partners(job, finding):
                        if partner:
                            partner = by_path.setdefault(path, partner)
                            wanted[partner] += theirs
                            leaders[partner] = leader
        groups: dict[str, dict[Job, list[Finding]]] = collections.defaultdict(dict)
        for job, found in wanted.items():
            groups[leaders[job]][job] = found
        return [group for _, group in sorted(groups.items())]

    def _reviewed(self, job: Job, findings: list[Finding]) -> list[Finding]:
        baseline = self._baselines.get(self._baseline_path(job))
        return self._fixer.review(job, baseline.without_known(job, findings) if baseline else findings)

    def _baseline_path(self, job: Job) -> str:
        return job.baseline if self._chosen_baseline is None else self._chosen_baseline


def _order(job: Job) -> str:
    """Python files by name, so that copies are parsed once; others by path, so that one worker gets a whole role."""
    return job.path.rpartition("/")[2] if job.path.endswith(".py") else job.path
