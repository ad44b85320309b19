"""One file: decoded once, parsed when a rule first asks, and encoded again exactly as it was."""

from __future__ import annotations

import bisect
import contextlib
import os
import re
from functools import cached_property
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, NamedTuple, TypeVar

from readyhook.errors import Malformed, PastLimit, UsageError

from .. import patterns
from ..syntax import compose, jinja, shell, tasks, yaml_nodes
from ..syntax.snippets import Snippet
from ..syntax.tasks import Task
from . import files, kinds
from .tree import Project

if TYPE_CHECKING:
    from ..syntax.python import Module

MAX_PARSED = 2 * 1024 * 1024

_INI = patterns.lazy(r"(?:[ \t]*(?:[#;].*)?\n)*\[[\w:.-]+\][ \t]*\n")
_OUTERMOST_KEY = patterns.lazy(r"(?m)^(?:apiVersion:|- )")
_OUTERMOST_SERVICES = patterns.lazy(r"""(?m)^(?:["']?services|[?<]|\{(?![{%#])|---.*[{&]|---.*\n +\w)|\A +\w""")
_T = TypeVar("_T")


class Edit(NamedTuple):
    """Replace `source.text[start:end]`."""

    start: int
    end: int
    text: str


def neighbour(path: str, project: Project) -> Source:
    """Read a file that only tells about another. If it is unreadable it is empty here, and its own check says so."""
    try:
        return Source(path, project, files.read(path) or b"")
    except UsageError:
        return Source(path, project, b"")


class Source:
    """`text` has no byte order mark and its lines end in LF, so no rule needs to know how the file was saved."""

    def __init__(self, path: str, project: Project, data: bytes) -> None:
        self.path, self.project, self.data = path, project, data
        self.folder, _, self.name = path.rpartition(os.sep)
        self._saved = files.decode(data)
        self.text = files.normalized(self._saved)
        self.kind = kinds.by_name(self.name) or kinds.by_content(self.name, self.text)
        self._parsed: dict[str, Any] = {}

    def beside(self, wanted: Callable[[str], object]) -> Iterator[Source]:
        """The other files in its folder that have a wanted name."""
        names = (name for name in self.project.names_in(self.folder) if name != self.name and wanted(name))
        return (neighbour(os.path.join(self.folder, name), self.project) for name in names)

    @cached_property
    def folders(self) -> list[str]:
        """The names of the folders between the project's root and the file."""
        inside = self.project.holds(self.path)
        return [name for name in self.folder[len(self.project.root) if inside else 0 :].split(os.sep) if name]

    @property
    def is_template(self) -> bool:
        return self.name.lower().endswith(kinds.TEMPLATE_SUFFIXES) or "templates" in self.folder.split(os.sep)[-4:]

    def mentions(self, *words: str) -> bool:
        """Rules spare most files the parser by asking first for words without which it could find nothing."""
        return any(map(self.text.__contains__, words))

    def has_word(self, *words: str) -> bool:
        """Like `mentions`, for a word that is not merely the start of a longer name."""
        followers = (piece[:1] for word in words for piece in self.text.split(word)[1:])
        return any(not each.isalnum() and each != "_" for each in followers)

    def after_key(self, name: str) -> Iterator[str]:
        """The text after each place where a word may be a key: it ends no longer name, and has its `:` or `?`."""
        pieces = self.text.split(name)
        for before, after in zip(pieces, pieces[1:]):
            is_whole = not before[-1:].isalnum() and before[-1:] != "_"
            if is_whole and (after.lstrip(" \t\"'")[:1] == ":" or before.rstrip(" \t\n\"'")[-1:] == "?"):
                yield after.lstrip(" \t\n\"':")

    @property
    def documents(self) -> list[yaml_nodes.Node]:
        """The YAML documents, or none for a template that only rendering would make YAML. Raises Malformed."""
        return self._once("yaml", self._parse_yaml) if self.kind == "yaml" else []

    @property
    def tasks(self) -> list[Task]:
        if self.kind != "yaml" or self.folder.endswith(("/vars", "/defaults")):
            return []
        return self._once("tasks", lambda: tasks.parse(self.documents, self.text))

    @property
    def compose_documents(self) -> list[yaml_nodes.Node]:
        roots = self.documents if self.may_be_compose else []
        return [root for root in roots if compose.is_compose(root, self.is_named_compose)]

    @cached_property
    def may_be_compose(self) -> bool:
        if self.kind != "yaml" or self.is_named_compose:
            return self.kind == "yaml"
        if "services" not in self.text or self.holds_variables or not any(True for _ in self.after_key("services")):
            return False
        # Large manifests have the key too, but further in than their other keys.
        return not _OUTERMOST_KEY.search(self.text) or bool(_OUTERMOST_SERVICES.search(self.text))

    @property
    def holds_variables(self) -> bool:
        return not {"vars", "defaults", "group_vars", "host_vars"}.isdisjoint(self.folders[-2:])

    @property
    def is_named_compose(self) -> bool:
        return self.name.lower().startswith(("compose.", "docker-compose"))

    @property
    def python(self) -> Module:
        """Raises Malformed."""
        from ..syntax import python

        return self._once("python", lambda: python.parse(self.text))

    def commands(self, word: str) -> Iterator[tuple[shell.Command, Task | None]]:
        """The commands of this script or of its tasks, in those scripts that mention the word. Raises Malformed."""
        if word in self.text:
            if self.kind == "shell":
                for command in self._once("shell", lambda: shell.parse(Snippet(self.text))):
                    yield command, None
            for task in self.tasks:
                for command in task.commands(word):
                    yield command, task

    def check_syntax(self) -> None:
        """Parse YAML, whether or not a rule has asked. Raises Malformed."""
        # The task of a template may choose other marks than Jinja's own.
        is_unrendered = self.is_template and (jinja.is_templated(self.text) or self.mentions("[%", "<%"))
        if is_unrendered and "yaml" not in self._parsed:
            return
        if self.kind == "yaml" and ("yaml" in self._parsed or not yaml_nodes.is_well_formed(self.text)):
            _ = self.documents

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both from 1."""
        line = bisect.bisect(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def offset_of_line(self, line: int) -> int:
        return self._line_starts[min(line, len(self._line_starts)) - 1]

    def edited(self, edits: Iterable[Edit]) -> Source:
        """Apply edits that do not overlap."""
        pairs = [found.start() - index for index, found in enumerate(re.finditer("\r\n", self._saved))]
        pieces: list[str] = []
        done = 0
        for edit in sorted(edits):
            start, end = (offset + bisect.bisect_left(pairs, offset) for offset in edit[:2])
            line_end = re.compile(r"\r\n?|\n").search(self._saved, start) or re.search(r"\r\n?|\n", self._saved)
            pieces += self._saved[done:start], edit.text.replace("\n", line_end[0] if line_end else "\n")
            done = end
        return Source(self.path, self.project, files.encode("".join([*pieces, self._saved[done:]]), self.data))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def _once(self, name: str, parse: Callable[[], _T]) -> _T:
        if name not in self._parsed:
            try:
                if len(self.text) > MAX_PARSED:
                    raise PastLimit(f"it is larger than the limit of {MAX_PARSED >> 20} MiB for a file to parse")
                self._parsed[name] = parse()
            except Malformed as error:
                self._parsed[name] = error
        if isinstance(self._parsed[name], Malformed):
            raise self._parsed[name]
        result: _T = self._parsed[name]
        return result

    def _parse_yaml(self) -> list[yaml_nodes.Node]:
        has_tags = jinja.is_templated(self.text) or self.mentions("{#", "<%", "%{")
        try:
            return yaml_nodes.parse(jinja.blank(self.text) if has_tags and self.is_template else self.text)
        except PastLimit:
            raise
        except Malformed as error:
            failure = error
        if re.search(r"inventor|(?:^|/)hosts\.", "/".join([*self.folders, self.name])) and _INI.match(self.text):
            return []  # Ansible tries each format on an inventory, whatever its name
        # Ansible reads its own files before it renders anything in them, so there a tag is no excuse.
        if not self.is_template and kinds.looks_like_tasks(self.text) and not re.search(r"(?m)^\{[{%]", self.text):
            if kinds.by_name(self.name) or self.mentions("- name:"):
                raise failure
        elif has_tags and not self.is_template:
            with contextlib.suppress(Malformed):
                return yaml_nodes.parse(jinja.blank(self.text))
        elif not has_tags and (kinds.by_name(self.name) or re.search(r"(?m)^services:\n", self.text)):
            raise failure
        return []
