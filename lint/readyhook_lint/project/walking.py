"""List the files under a folder, as git would."""

from __future__ import annotations

import os
from typing import Callable, Container, Iterator, NamedTuple

from readyhook import textfiles
from readyhook.errors import UsageError

from . import kinds
from .gitignore import Patterns

REPOSITORY_MARKS = (".git", ".hg")
_SKIPPED = frozenset((*REPOSITORY_MARKS, ".svn", ".tox", ".nox", "__pycache__", "node_modules", "site-packages"))
_VENDORING = frozenset(("composer.json", "go.mod", "Gemfile", "Cargo.toml"))


class Listing(NamedTuple):
    folder: str
    names: Container[str]  # of all that is in it
    files: list[str]  # the paths that are worth reading; the folder's own if it cannot be listed
    links: list[str]


def walk(top: str, root: str, is_excluded: Callable[[str], bool] = lambda folder: False) -> Iterator[Listing]:
    """List a folder and those below it. A link to a folder is not followed, so links cannot make a cycle."""
    stack = [(top, _inherited_ignores(top, root))]
    while stack:
        folder, ignores = stack.pop()
        try:
            with os.scandir(folder) as found:
                entries = {entry.name: entry for entry in found}
        except OSError:
            yield Listing(os.path.dirname(folder), (), [folder], [])
            continue
        if "pyvenv.cfg" in entries and folder != top:
            continue
        if ".git" in entries:
            ignores = _read_ignores(folder, ".git/info/exclude")
        if ".gitignore" in entries:
            ignores = ignores + _read_ignores(folder, ".gitignore")
        listing, below = Listing(folder, entries, [], []), []
        for name, entry in entries.items():
            path, is_folder = entry.path, entry.is_dir(follow_symlinks=False)
            if name in _SKIPPED or not (is_folder or kinds.is_worth_reading(name)):
                continue
            if name == "vendor" and not _VENDORING.isdisjoint(entries):
                continue
            if ignores and _is_ignored(path, is_folder, ignores):
                continue
            if is_folder:
                below.append(path)
            elif entry.is_file(follow_symlinks=False):
                listing.files.append(path)
            elif os.path.isfile(path) or (kinds.by_name(name) and not os.path.isdir(path)):
                (listing.links if entry.is_symlink() else listing.files).append(path)
        yield listing
        stack += [(path, ignores) for path in sorted(below) if not is_excluded(path)]


def is_ignored(path: str, root: str) -> bool:
    """Whether git ignores a file under the root, which need not exist."""
    ignores, place = _read_ignores(root, ".git/info/exclude"), root
    for name in os.path.relpath(path, root).split(os.sep):
        ignores += _read_ignores(place, ".gitignore")
        place = os.path.join(place, name)
        if _is_ignored(place, place != path, ignores):
            return True
    return False


def _inherited_ignores(top: str, root: str) -> list[Patterns]:
    ignores = _read_ignores(root, ".git/info/exclude")
    folder = root
    for name in os.path.relpath(top, root).split(os.sep) if top != root else ():
        ignores += _read_ignores(folder, ".gitignore")
        folder = os.path.join(folder, name)
        if _is_ignored(folder, True, ignores):
            return []  # it was asked for by name
    return ignores


def _read_ignores(folder: str, name: str) -> list[Patterns]:
    path = os.path.join(folder, name)
    try:
        text = os.fsdecode(textfiles.read_bytes(path, 1024 * 1024)) if os.path.isfile(path) else ""
    except UsageError:
        return []
    lines = [line for line in text.lstrip("\ufeff").splitlines() if line.strip() and not line.startswith("#")]
    return [Patterns(folder, lines)] if lines else []


def _is_ignored(path: str, is_folder: bool, ignores: list[Patterns]) -> bool:
    for patterns in reversed(ignores):
        last_match = patterns.last_match(path, is_folder)
        if last_match is not None:
            return last_match
    return False
