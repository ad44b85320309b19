"""A folder is searched as git would, and a file's content decides what it is.

- `.gitignore` and `.git/info/exclude` count, except for a path that you name. A link to a folder is not followed.
- Virtual environments, `node_modules`, `.tox` and a package manager's `vendor` are skipped. So are prose, images,
  archives and other languages, by their extension.
- A file with several links to it is reported once, under its own path.
- UTF-8, UTF-16 or UTF-32 with a byte order mark, Latin-1, Windows-1252 and any line ends give the same findings.

Rules look for evidence in the whole project, so a single file gets the same findings as it does with its folder. The
project is the enclosing git or Mercurial repository. Outside one, it is the outermost folder above the file that is the
current one or holds `.readyhook-lint.toml`, a baseline, `ansible.cfg`, `galaxy.yml` or `charmcraft.yaml`. Failing
that, it is the folder that holds `roles`, `templates`, `hooks` or the like.
"""

from __future__ import annotations

import os
from typing import Container, Iterator, NamedTuple, Sequence

from readyhook.errors import UsageError
from readyhook.formats.values import printable

from .. import patterns
from ..project import kinds, walking
from ..project.tree import Project
from . import settings
from .settings import Settings

_MARKS = (*walking.REPOSITORY_MARKS, *settings.FILE_NAMES)
_ROOT_MARKS = (settings.FILE_NAMES[0], settings.BASELINE_NAME, "ansible.cfg", "galaxy.yml", "charmcraft.yaml")
_LAYOUT = patterns.lazy(r"/(?:playbooks|roles|tasks|handlers|templates|files|defaults|vars|hooks)(?:/|$)")


class Job(NamedTuple):
    path: str  # absolute, with links resolved, so that a file is checked once
    shown: str
    project: Project
    rules: frozenset[str]
    baseline: str


class Selection:
    def __init__(self, select: frozenset[str] | None, ignore: frozenset[str], config: Settings | None) -> None:
        self._select, self._ignore, self._config = select, ignore, config
        self._here = os.getcwd()
        self._projects: dict[str, Project] = {}
        self._surroundings: dict[str, tuple[str | None, Settings]] = {}
        self._has_excluded = False  # a folder, whose files are still evidence

    def jobs(self, paths: Sequence[str]) -> list[Job]:
        """Raises UsageError."""
        for path in paths:
            if not os.path.lexists(path):
                raise UsageError(f"no such file or folder: {printable(path)}")
        return list({job.path: job for path in paths for job in self._jobs_under(path)}.values())

    def beside(self, job: Job, path: str) -> Job | None:
        """The job for another file in the same folder, or None if it is excluded."""
        jobs = self._jobs_in(os.path.dirname(path), [path], job.project.root, os.path.isabs(job.shown), are_links=False)
        return next(jobs, None)

    def baseline_for(self, path: str) -> str:
        folder = _folder_of(path)
        return self._baseline(folder, self._root(folder))

    def _jobs_under(self, given: str) -> Iterator[Job]:
        top, absolute = _folder_of(given), os.path.isabs(given)
        root = self._root(top)
        if not os.path.isdir(given):
            path = os.path.join(top, os.path.basename(given))
            if kinds.is_worth_reading(path):
                yield from self._jobs_in(top, [path], root, absolute, are_links=os.path.islink(path))
            return
        found: list[str] = []
        entered = {top} & {root}  # the folders from which the walk goes on just as one that starts there
        for listing in walking.walk(top, root, self._is_excluded):
            found += listing.files
            if ".git" in listing.names:
                entered.add(listing.folder)
            here = self._around(listing.folder, listing.names)[0] or root
            yield from self._jobs_in(listing.folder, listing.files, here, absolute, are_links=False)
            yield from self._jobs_in(listing.folder, listing.links, here, absolute, are_links=True)
        found.sort()
        for folder in () if self._has_excluded else entered & self._projects.keys():
            self._projects[folder].adopt(found)

    def _is_excluded(self, folder: str) -> bool:
        is_excluded = self._around(os.path.dirname(folder))[1].exclude.covers(folder, is_folder=True)
        self._has_excluded |= is_excluded
        return is_excluded

    def _jobs_in(self, folder: str, paths: list[str], root: str, absolute: bool, are_links: bool) -> Iterator[Job]:
        if not paths:
            return
        chosen = self._around(folder)[1]
        if root not in self._projects:
            self._projects[root] = Project(root)
        baseline_path = self._baseline(folder, root)
        for path in paths:
            if chosen.exclude.covers(path):
                continue
            if are_links and os.path.exists(path):
                real = os.path.realpath(path)
                home = os.path.dirname(real)
                inside = self._around(home)[0] if self._projects[root].holds(real) else None
                yield from self._jobs_in(home, [real], inside or root, absolute, are_links=False)
            elif not (are_links and self._is_none_of_its_files(os.path.realpath(path), root)):
                rules = chosen.rules_for(path, self._select, self._ignore)
                yield Job(path, path if absolute else self._relative(path), self._projects[root], rules, baseline_path)

    def _is_none_of_its_files(self, path: str, root: str) -> bool:
        """Whether a link's missing target is generated, or belongs to a package or a checkout outside the project."""
        return not os.path.lexists(path) and (not self._projects[root].holds(path) or walking.is_ignored(path, root))

    def _relative(self, path: str) -> str:
        return path[len(self._here) + 1 :] if path.startswith(self._here + os.sep) else os.path.relpath(path)

    def _baseline(self, folder: str, root: str) -> str:
        return self._around(folder)[1].baseline or os.path.join(root, settings.BASELINE_NAME)

    def _around(self, folder: str, names: Container[str] = ()) -> tuple[str | None, Settings]:
        """The repository that holds a folder, and the nearest settings in it. Its names, if known, save a look."""
        if folder not in self._surroundings:
            marks = [name for name in _MARKS if (name in names if names else _holds_any(folder, [name]))]
            above = os.path.dirname(folder)
            if not set(marks).isdisjoint(walking.REPOSITORY_MARKS) or above == folder:
                repository, inherited = (folder if above != folder else None), Settings()
            else:
                repository, inherited = self._around(above)
            own = self._config or (settings.in_folder(folder) if marks else None)
            self._surroundings[folder] = repository, own or inherited
        return self._surroundings[folder]

    def _root(self, folder: str) -> str:
        repository = self._around(folder)[0]
        if repository:
            return repository
        too_wide = (os.sep, os.path.expanduser("~"), "/tmp")
        above = [os.sep.join(folder.split(os.sep)[:n]) for n in range(2, folder.count(os.sep) + 2)]
        above = [place for place in above if place not in too_wide]
        marked = (place for place in above if place == self._here or _holds_any(place, _ROOT_MARKS))
        layout = _LAYOUT.search(folder)
        by_layout = folder[: layout.start()] if layout else folder
        return next(marked, by_layout if by_layout in above else folder)


def _folder_of(path: str) -> str:
    return os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path))


def _holds_any(folder: str, names: Sequence[str]) -> bool:
    return any(os.access(f"{folder}/{name}", os.F_OK) for name in names)
