"""Read a role as its author does: what a task includes, who includes a file, and what a variable is by default."""

from __future__ import annotations

import os
import re
from typing import Iterator

from readyhook.errors import Malformed

from .. import patterns
from ..syntax import jinja
from ..syntax.tasks import Task
from ..syntax.yaml_nodes import Node
from .source import Source, neighbour

_TASK_INCLUDES = ("include", "include_tasks", "import_tasks")
_ROLE_INCLUDES = ("include_role", "import_role")
_VARIABLE = patterns.lazy(r"\{\{\s*(\w+)\s*(?:\|\s*(?:int|float|d(?:efault)?\((?:(\d+)|[\w'\"]*)\))\s*)*\}\}")


def folder_of(source: Source) -> str | None:
    """The role that a task file or a handler belongs to."""
    found = re.match(r"(.*)/(?:tasks|handlers)/", source.path)
    return found[1] if found and source.project.holds(f"{found[1]}/") else None


def tasks_of(source: Source) -> list[Task]:
    """The tasks of a file that only tells about another. If it is malformed, its own check says so."""
    try:
        return source.tasks
    except Malformed:
        return []


def documents_of(source: Source) -> list[Node]:
    try:
        return source.documents
    except Malformed:
        return []


def find(source: Source, name: str, subfolder: str) -> Source | None:
    """The file of the project that Ansible would take for this name, looking in a role's `subfolder` too."""
    role = folder_of(source)
    name = re.sub(r"\{\{\s*role_path\s*\}\}", lambda _: role or "{{", name)
    name = re.sub(r"\{\{\s*playbook_dir\s*\}\}", lambda _: "{{" if role else source.folder, name)
    if not name or jinja.is_templated(name) or "\0" in name:
        return None
    folders = [source.folder, os.path.join(role or source.folder, subfolder), role or source.folder]
    for path in (os.path.normpath(os.path.join(folder, name)) for folder in folders):
        if source.project.holds(path) and os.path.isfile(path):
            return source if path == source.path else source.project.once(neighbour, path, source.project)
    return None


def is_include(task: Task) -> bool:
    return task.module in (*_TASK_INCLUDES, *_ROLE_INCLUDES)


def included(task: Task, source: Source) -> Source | None:
    if task.module in _TASK_INCLUDES:
        return find(source, task.arguments.get("file") or re.sub(r" +\w+=.*", "", task.value.text), "tasks")
    if task.module not in _ROLE_INCLUDES or not task.arguments.get("name"):
        return None
    role, start = folder_of(source), task.arguments.get("tasks_from", "main")
    homes = [os.path.dirname(role) if role else f"{source.folder}/roles", f"{source.project.root}/roles"]
    paths = (f"{home}/{task.arguments['name']}/tasks/{start}{end}" for home in homes for end in (".yml", ".yaml", ""))
    return next(filter(None, (find(source, path, "") for path in paths)), None)


def callers(source: Source) -> list[tuple[Source, Task]]:
    """The tasks that include this file, in its role or else in its folder and below."""
    return [
        (other, task)
        for other in mentioning(source, source.name)
        for task in tasks_of(other)
        if task.module in _TASK_INCLUDES and (target := included(task, other)) and target.path == source.path
    ]


def mentioning(source: Source, word: str) -> Iterator[Source]:
    """The files of its role, or else of its folder, that hold a word. It may be one of them."""
    if word in source.text:
        yield source
    for path, _ in source.project.texts_with(word, source.path, folder_of(source) or source.folder):
        yield source.project.once(neighbour, path, source.project)


def handlers(source: Source) -> list[tuple[Source, Task]]:
    files = [source, *filter(None, (find(source, name, "handlers") for name in _mains(source, "handlers")))]
    unique = {file.path: file for file in files}.values()
    return [(file, task) for file in unique for task in tasks_of(file) if is_handler(task, file)]


def is_handler(task: Task, source: Source) -> bool:
    return "handlers" in (*task.sections, *source.folders[-1:])


def topics(handler: Task) -> set[str]:
    """The names by which it is notified."""
    return {*handler.node.get("name").texts, *handler.node.get("listen").texts}


def with_defaults(text: str, task: Task, source: Source) -> str:
    """Put in the value that each plain variable has unless an inventory overrides it."""

    def default(use: re.Match[str]) -> str:
        files = filter(None, (find(source, name, "") for name in _mains(source, "vars") + _mains(source, "defaults")))
        scopes = [holder.get("vars") for holder in task.holders]
        scopes += [root for file in files for root in documents_of(file)]
        return next((scope.get(use[1]).text or use[0] for scope in scopes if scope.get(use[1])), use[2] or use[0])

    return _VARIABLE.sub(default, _VARIABLE.sub(default, text))


def _mains(source: Source, subfolder: str) -> list[str]:
    role = folder_of(source)
    return [f"{role}/{subfolder}/main{end}" for end in (".yml", ".yaml")] if role else []
