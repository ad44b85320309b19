"""The tools that may still need a compose file's `version`, and the files that each may read."""

from __future__ import annotations

import os
import re
from typing import Iterator, NamedTuple

from readyhook.errors import Malformed

from .. import patterns
from ..syntax import jinja
from ..syntax.tasks import Task
from . import files, kinds, old_compose, roles
from .source import Source, neighbour
from .tree import Project

_FIRST_WITHOUT_VERSION = (1, 27)
_STACK = patterns.lazy(
    r"""(?:docker\b[^\n#|;&]{0,80}?|\}\})[ \t"',]stack[ \t"',]+(?:deploy|up)\b((?:\\\n|[^\n`]){0,500})"""
)
_STACK_FILE = patterns.lazy(rf"""(?<![\w-])(?:-c|--compose-file)[= "',]+((?:{jinja.EXPRESSION}|[^\s"'])+)""")
_ONLY_SWARM_HAS = patterns.lazy(r"(?m)^ +(?:placement:|mode: *global|driver: *overlay)")
_RUNS_COMPOSE = patterns.lazy(r"docker[ -]compose +[-a-z{]|docker_(?:compose(?:_v2)?|service):|deploy\.compose\b")
_SERVICES = patterns.lazy(r"(?m)^services:")
_REMARK = patterns.lazy(r"(?m)^(?:#.*\n)?version:.*")
_IS_WANTED = patterns.lazy(r"(?i)#.*\b(?:legacy|old|older|compatib\w+|need\w*|require[ds]|keep|swarm)\b")
_INSTALL = patterns.lazy(
    r"\b(?:apt|apt-get|yum|dnf)\b[^\n#;&|]{0,80}\binstall\b(?:\\\n|[^\n#;&|]){0,500}?\sdocker-compose(?![\w=-])"
)
_PACKAGE_MODULES = ("apt", "package", "yum", "dnf")
_FROM_DISTRIBUTION = "installs a distribution's docker-compose, which may need `version`"


class _Reader(NamedTuple):
    offset: int
    why: str
    places: list[str] | None = None  # the files or folders that it is given; None if it may read any


def reason_to_keep(project: Project, path: str) -> str | None:
    if (remark := _REMARK.search(files.evidence(path))) and _IS_WANTED.search(remark[0]):
        return f"a comment in {project.relative(path)} seems to say that an old tool needs `version`"
    # The nearest is the one to name.
    readers = sorted(
        project.once(_all_readers, project), key=lambda each: -len(os.path.commonpath([each[0].path, path]))
    )
    for source, reader in readers:
        is_given = reader.places is None or any(_may_be(place, path, source) for place in reader.places)
        if is_given and (path.startswith(project.reach(source.path, _may_be_compose)) or _is_named(path, source)):
            return f"{project.relative(source.path)}:{source.position(reader.offset)[0]} {reader.why}"
    return None


def _may_be_compose(path: str) -> bool:
    return bool(_SERVICES.search(files.evidence(path)))


def _is_named(path: str, source: Source) -> bool:
    """Whether a file, or its role, mentions the folder or the role of this path, or a name that only that file has."""
    project = source.project
    folder, name = os.path.split(re.sub(r"/(?:templates|files)(?=/[^/]*$)", "", path))
    names = [os.path.basename(folder), *([] if "compose" in name else [kinds.rendered_name(name)])]
    role = roles.folder_of(source)
    texts = [source.text, *(text for _, text in (project.ansible_texts(role) if role else ()))]
    mentions = ((each, text) for each in names for text in texts if each in text)
    return any(re.search(rf"(?<![\w-]){re.escape(each)}(?![\w-])", text) for each, text in mentions)


def is_only_for_swarm(source: Source) -> bool:
    """Whether its folder, its role or the files beside it give it to `docker stack deploy`, and none to Compose."""
    role = re.match(r"(.*)/(?:templates|files)/", source.path)
    project = source.project
    if role and project.holds(f"{role[1]}/") and project.once(_deploys_only_stacks, project, role[1]):
        return True
    if "swarm" in source.folders and _ONLY_SWARM_HAS.search(source.text):
        return True
    name = kinds.rendered_name(source.name)
    if re.fullmatch(r"(?:docker-)?compose(?:\.override)?\.ya?ml", name):
        return False
    texts = [text for text in project.once(_texts_in, project, source.folder) if name in text]
    stacks = [place for text in texts for reader in _stack_commands(text) for place in reader.places or ()]
    by_compose = re.compile(rf"(?:compose\b.*(?:-f|--file)[= ]|COMPOSE_FILE)\S*{re.escape(name)}")
    return name in map(os.path.basename, stacks) and not any(map(by_compose.search, texts))


def _deploys_only_stacks(project: Project, role: str) -> bool:
    texts = [
        text for path in project.files_under(role) if "ompose" in (text := files.evidence(path)) or "stack" in text
    ]
    texts += [text for path in project.files_under(f"{role}/tasks") for text in _included_from_afar(project, path)]
    has_stacks = any("docker_stack:" in text or any(_stack_commands(text)) for text in texts)
    return has_stacks and not any(map(_RUNS_COMPOSE.search, texts))


def _included_from_afar(project: Project, path: str) -> Iterator[str]:
    """The text of the task files of other roles that a task file includes, since roles may share a way to deploy."""
    source = project.once(neighbour, path, project)
    for task in roles.tasks_of(source) if source.mentions("../", "tasks_from") else ():
        if other := roles.included(task, source):
            yield other.text


def _texts_in(project: Project, folder: str) -> list[str]:
    names = (name for name in project.names_in(folder) if kinds.is_worth_reading(name) or _is_readme(name))
    return [text for name in names if "docker" in (text := files.evidence(os.path.join(folder, name)))]


def _may_be(place: str, path: str, source: Source) -> bool:
    """Whether the file at this path of the project may be, or lie in, a place that a reader is given."""
    project, last = source.project, re.split(r"/(?![^{]*\}\})", place.rstrip("/"))[-1]
    folder, name = os.path.split(path)
    role = roles.folder_of(source)
    if last in ("", ".", "..", "-") or jinja.is_templated(last) or "$" in last:
        return True
    if last in (kinds.rendered_name(name), *project.relative(folder).split(os.sep)):
        return True
    if not last.endswith((".yml", ".yaml")) and (folder == project.root or (role and path.startswith(f"{role}/"))):
        return True
    # A task may copy it there, by its own name or its folder's, and a variable may stand for the place.
    names = {name, os.path.basename(folder)} - {"templates", "files"}
    return any(
        not names.isdisjoint(task.arguments.get("src", "").split("/"))
        and (last in (dest := task.arguments.get("dest", "")) or "{{" in dest)
        for each in names
        for other, _ in project.texts_with(each, path)
        for task in roles.tasks_of(project.once(neighbour, other, project))
    )


def _all_readers(project: Project) -> list[tuple[Source, _Reader]]:
    sources = (neighbour(path, project) for path in project.paths_with("ompose", "OMPOSE", "docker_s", "stack"))
    found = [(source, reader) for source in sources for reader in _readers(source)]
    # Prose is not searched, but a command in the README is how many a repository is deployed.
    for name in filter(_is_readme, project.names_in(project.root)):
        readme = neighbour(os.path.join(project.root, name), project)
        found += [(readme, reader) for reader in _stack_commands(readme.text) if reader.places]
    return found


def _is_readme(name: str) -> bool:
    return name.lower().startswith("readme")


def _readers(source: Source) -> Iterator[_Reader]:
    try:
        for sign in old_compose.signs(source):
            if sign.release and sign.release < _FIRST_WITHOUT_VERSION:
                yield _Reader(sign.offset, f"pins {sign.what}, and releases before 1.27 need `version`")
        if source.has_word("docker_compose", "docker_service", "docker_stack") or (
            source.mentions("docker-compose") and source.has_word(*_PACKAGE_MODULES)
        ):
            yield from filter(None, (_in_task(task, source) for task in source.tasks))
    except Malformed:
        if old_module := re.search(r"docker_(?:compose|service|stack):", source.text):
            yield _Reader(old_module.start(), "seems to use a module whose Compose may need `version`")
    yield from _stack_commands(source.text)
    if "docker-compose" in source.text:
        installs = [found.start() for found in _INSTALL.finditer(source.text)]
        listed = re.finditer(r"(?m)^ *- [\"']?docker-compose[\"']? *$", source.text) if source.holds_variables else ()
        for offset in (*installs, *(found.start() for found in listed)):
            yield from [] if _is_in_comment(source.text, offset) else [_Reader(offset, _FROM_DISTRIBUTION)]


def _in_task(task: Task, source: Source) -> _Reader | None:
    if task.module in _PACKAGE_MODULES and task.arguments.get("state") != "absent":
        names = [name for node in task.node.walk() for name in re.split(r"[\s,=]+", node.text)]
        is_named = "docker-compose" in names[1:] and "docker-compose" in source.text[task.offset : task.span[1]]
        return _Reader(task.offset, _FROM_DISTRIBUTION) if is_named else None
    if old_compose.MODULE.fullmatch(task.module):
        folder = roles.with_defaults(task.arguments.get("project_src", ""), task, source)
        places = [] if task.argument("definition") else [folder, *task.argument("files").texts]
        return _Reader(task.offset, f"uses the {task.short_module} module, whose Compose may need `version`", places)
    if task.short_module == "docker_stack":
        why = "uses the docker_stack module, and `docker stack deploy` may need `version`"
        return _Reader(task.offset, why, task.argument("compose").texts or None)
    return None


def _stack_commands(text: str) -> Iterator[_Reader]:
    for found in _STACK.finditer(text) if "stack" in text and ("deploy" in text or " up" in text) else ():
        if not _is_in_comment(text, found.start()):
            places = [place for given in _STACK_FILE.findall(found[1]) for place in given.split(",") if place]
            yield _Reader(found.start(), "runs `docker stack deploy`, which may need `version`", places or None)


def _is_in_comment(text: str, offset: int) -> bool:
    return old_compose.is_comment(text[text.rfind("\n", 0, offset) + 1 : offset])
