"""The repository around a file. Rules ask it for evidence, so a verdict does not depend on which paths were given."""

from __future__ import annotations

import bisect
import os
from functools import cached_property
from typing import Any, Callable, Iterator, TypeVar

from . import files, walking

_T = TypeVar("_T")


class Project:
    def __init__(self, root: str) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")
        self._answers: dict[Any, Any] = {}

    def holds(self, path: str) -> bool:
        return path.startswith(self._prefix)

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    @cached_property
    def paths(self) -> list[str]:
        """Every file, whatever the settings exclude: an excluded pin is still a pin."""
        return sorted(path for listing in walking.walk(self.root, self.root) for path in listing.files)

    def adopt(self, paths: list[str]) -> None:
        """Take its files from the sorted result of a walk that has left none out, to spare a second walk."""
        self.paths = _under(self.root, paths)

    def files_under(self, folder: str) -> list[str]:
        return _under(folder, self.paths)

    def paths_with(self, *words: str, under: str = "") -> Iterator[str]:
        """The files that hold one of the words."""
        return (
            path for path in self.files_under(under or self.root) if any(map(files.evidence(path).__contains__, words))
        )

    def texts_with(self, name: str, besides: str, under: str = "") -> Iterator[tuple[str, str]]:
        """The path and text of each other playbook, task file or template that mentions a variable."""
        return (found for found in self.once(self._texts_with, name, under or self.root) if found[0] != besides)

    def _texts_with(self, name: str, top: str) -> list[tuple[str, str]]:
        return [(path, text) for path, text in self.ansible_texts(top) if name in text]

    def ansible_texts(self, top: str) -> list[tuple[str, str]]:
        """The path and text of each playbook, task file and template under a folder."""
        return self.once(self._ansible_texts, top)

    def _ansible_texts(self, top: str) -> list[tuple[str, str]]:
        paths = (
            path for path in self.files_under(top) if path.endswith((".yml", ".yaml", ".j2")) or "/templates/" in path
        )
        # Ansible does not render what a role keeps in files/, and large manifests would only take memory.
        texts = ((path, files.evidence(path)) for path in paths if "/files/" not in path[len(self.root) :])
        return [(path, text) for path, text in texts if len(text) < 200_000]

    def reach(self, path: str, is_subject: Callable[[str], bool]) -> str:
        """The folder that evidence at this path bears on: the nearest above it that holds a file of the kind."""
        folder = os.path.dirname(path)
        while self.holds(folder) and not self.once(self._holds_any, folder, is_subject):
            folder = os.path.dirname(folder)
        return os.path.join(folder, "")

    def _holds_any(self, folder: str, is_subject: Callable[[str], bool]) -> bool:
        return any(self.once(is_subject, path) for path in self.files_under(folder))

    def names_in(self, folder: str) -> list[str]:
        return self.once(_list_folder, folder)

    def known(self, ask: Callable[..., _T], *arguments: object) -> _T | None:
        """What `once` has been told, if it has asked."""
        answer: _T | None = self._answers.get((ask, arguments))
        return answer

    def once(self, ask: Callable[..., _T], *arguments: object) -> _T:
        """Call a function once per run and arguments."""
        if (ask, arguments) not in self._answers:
            self._answers[ask, arguments] = ask(*arguments)
        answer: _T = self._answers[ask, arguments]
        return answer


def _under(folder: str, paths: list[str]) -> list[str]:
    first, beyond = (bisect.bisect_left(paths, folder.rstrip("/") + end) for end in "/0")  # 0 follows /
    return paths[first:beyond]


def _list_folder(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
