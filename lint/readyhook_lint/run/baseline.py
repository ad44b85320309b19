"""A baseline holds the findings that a repository has accepted, which are then neither reported nor fixed.

It is `.readyhook-lint-baseline.json` at the project's root. A finding is known by its path, its rule, and the text of
its line and of its task's first line. So it may move within its file, and is new once that text is edited. Writing the
baseline again replaces the entries of the files and rules that were checked, and keeps the others.

The file is JSON in format 1: `version`, and `findings`, each with `path` (relative to the baseline), `rule`,
`fingerprint` and `count`. A file of another format is refused and left as it is.
"""

from __future__ import annotations

import collections
import json
import os
from typing import Counter, Tuple

import readyhook
from readyhook import textfiles
from readyhook.errors import UsageError

from ..findings import Finding
from .selection import Job

FORMAT_VERSION = 1

_FIELDS = ("path", "rule", "fingerprint")
_Key = Tuple[str, str, str]


class Baseline:
    def __init__(self, path: str) -> None:
        """A file that is absent is an empty baseline. Raises UsageError."""
        self.path = path
        self._folder = os.path.realpath(os.path.dirname(path))
        self._counts: Counter[_Key] = self._load() if os.path.lexists(path) else collections.Counter()

    def without_known(self, job: Job, findings: list[Finding]) -> list[Finding]:
        if not self._counts:
            return findings
        used: Counter[_Key] = collections.Counter()
        new = []
        for finding in findings:
            key = self._key(job, finding)
            used[key] += 1
            if used[key] > self._counts[key]:
                new.append(finding)
        return new

    def write(self, results: list[tuple[Job, list[Finding]]]) -> None:
        """Record these findings, and keep those of the files and rules that this run left out. Raises WriteError."""
        checked = {self._name(job): job.rules for job, _ in results}
        counts = collections.Counter(self._key(job, finding) for job, findings in results for finding in findings)
        for (path, rule, fingerprint), count in self._counts.items():
            file = os.path.join(os.fsencode(self._folder), path.encode("utf-8", "surrogateescape"))
            if rule not in checked.get(path, ()) and os.path.lexists(file):
                counts[path, rule, fingerprint] = count
        # A line for each entry, so that two branches that each remove one can be merged.
        entries = [json.dumps({**dict(zip(_FIELDS, key)), "count": count}) for key, count in sorted(counts.items())]
        body = ",".join(f"\n    {entry}" for entry in entries)
        readyhook.render_file(self.path, f'{{\n  "version": {FORMAT_VERSION},\n  "findings": [{body}\n  ]\n}}\n')

    def _key(self, job: Job, finding: Finding) -> _Key:
        return self._name(job), finding.rule, finding.fingerprint

    def _name(self, job: Job) -> str:
        """The same text in every locale."""
        return os.fsencode(os.path.relpath(job.path, self._folder)).decode("utf-8", "surrogateescape")

    def _load(self) -> Counter[_Key]:
        text = textfiles.read_text(self.path)
        counts: Counter[_Key] = collections.Counter()
        try:
            stored = json.loads(text)
            version = int(stored["version"])
            for entry in stored["findings"] if version == FORMAT_VERSION else ():
                path, rule, fingerprint = (str(entry[field]) for field in _FIELDS)
                path.encode("utf-8", "surrogateescape")  # or it names no file
                counts[path, rule, fingerprint] += int(entry["count"])
        except (ValueError, LookupError, TypeError, RecursionError, OverflowError):
            raise UsageError(f"{self.path} is not a baseline; restore it, or delete it and write it again") from None
        if version != FORMAT_VERSION:
            raise UsageError(f"{self.path} has format {version}, and this release reads {FORMAT_VERSION}; upgrade it")
        return counts
