"""Read a role as its author does: what a task includes, who includes a file, and what a variable is by default."""

from __future__ import annotations

import os
import re

from readyhook.errors import Malformed

from .. import patterns
from ..syntax import jinja
from ..syntax.tasks import Task
from ..syntax.yaml_nodes import Node
from . import kinds
from .source import Source, neighbour
from .tree import Project

_TASK_INCLUDES = ("include", "include_tasks", "import_tasks")
_ROLE_INCLUDES = ("include_role", "import_role")
_FILE_NAME = patterns.lazy(r"""[ /="']([\w.+@-]+\.ya?ml)\b""")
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
    project = source.project
    paths = project.once(_naming, project, folder_of(source) or source.folder).get(source.name, ())
    files = (project.once(neighbour, path, project) for path in paths)
    return [(file, task) for file in files for task in project.once(_includes, file).get(source.path, ())]


def _naming(project: Project, folder: str) -> dict[str, list[str]]:
    """For the name of each YAML file, the files under a folder that may include it."""
    found: dict[str, list[str]] = {}
    for path, text in project.ansible_texts(folder):
        for name in set(_FILE_NAME.findall(text)) if "include" in text or "import_tasks" in text else ():
            found.setdefault(name, []).append(path)
    return found


def _includes(source: Source) -> dict[str, list[Task]]:
    """Its tasks that include a file, by that file's path."""
    found: dict[str, list[Task]] = {}
    for task in tasks_of(source):
        if task.module in _TASK_INCLUDES and (target := included(task, source)):
            found.setdefault(target.path, []).append(task)
    return found


def destinations(template: Source) -> list[str]:
    """Where the tasks of its role, or of the playbooks beside its folder, put a template."""
    project, home = template.project, template.path.rpartition("/templates/")[0] or template.folder
    texts = project.texts_with(kinds.rendered_name(template.name), template.path, home)
    files = (project.once(neighbour, path, project) for path, text in texts if "dest" in text)
    return [dest for file in files for dest in project.once(_destinations, file).get(template.path, ())]


def _destinations(source: Source) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for task in (task for task in tasks_of(source) if task.module == "template"):
        for src, dest in zip(*(task.for_each_item(task.arguments.get(name, "")) for name in ("src", "dest"))):
            if template := find(source, src, "templates"):
                found.setdefault(template.path, []).append(dest)
    return found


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
        scopes = [holder.get("vars") for holder in task.holders] + source.project.once(_variables, source)
        return next((scope.get(use[1]).text or use[0] for scope in scopes if scope.get(use[1])), use[2] or use[0])

    return _VARIABLE.sub(default, _VARIABLE.sub(default, text))


def _variables(source: Source) -> list[Node]:
    files = filter(None, (find(source, name, "") for name in _mains(source, "vars") + _mains(source, "defaults")))
    return [root for file in files for root in documents_of(file)]


def _mains(source: Source, subfolder: str) -> list[str]:
    role = folder_of(source)
    return [f"{role}/{subfolder}/main{end}" for end in (".yml", ".yaml")] if role else []
