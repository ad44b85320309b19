"""Tell the code of a Juju charm, which holds a lock on the whole machine while it runs, from other scripts."""

from __future__ import annotations

import ast
import os
import re
from typing import Iterator

from .. import patterns
from . import files
from .source import Source
from .tree import Project

_MARKS = frozenset(("metadata.yaml", "charmcraft.yaml", "layer.yaml", "interface.yaml"))
_CODE_FOLDERS = ("hooks", "actions", "src", "lib", "reactive", "charmhelpers")
_TEST_FOLDER = patterns.lazy(r"(?:unit_|functional_|integration_)?tests?|amulet")
_TEST_FILE = patterns.lazy(r"test_.*|.*_test\.py|conftest\.py")
_LIBRARY = patterns.lazy(r"charmhelpers|charms|charmlibs|charms_\w+|ops")
_OPS = patterns.lazy(r"(?m)^ *(?:import|from) ops\b")
_HOOK_TOOLS = ("juju-log", "status-set", "relation-get", "relation-set", "config-get", "unit-get", "open-port")
_HOOK_TOOL = patterns.lazy(rf"\b(?:{'|'.join(_HOOK_TOOLS)})\b")
_EVENTS = patterns.lazy(
    r"""install|start|stop|remove|config-changed|upgrade-charm|update-status|leader-(?:elected|deposed|settings-changed)
    |(?:pre|post)-series-upgrade|collect-metrics|meter-status-changed|secret-(?:changed|expired|remove|rotate)
    |.+-relation-(?:created|joined|changed|departed|broken)|.+-storage-(?:attached|detaching)
    |.+-pebble-(?:ready|custom-notice|check-failed|check-recovered)""",
    re.VERBOSE,
)


def is_hook_name(name: str) -> bool:
    return _EVENTS.fullmatch(name) is not None


def is_charm_code(source: Source) -> bool:
    """A hook, an action, a charm's own module or a library for charms; not their tests."""
    if is_test(source):
        return False
    if source.kind == "python" and "charmhelpers" in source.folders:
        return True
    folder, inner = os.path.split(source.folder)
    if inner == "hooks" and (is_hook_name(source.name) or _uses_hook_tool(source)):
        return True
    if source.kind == "shell":
        return inner in ("hooks", "actions") and _is_charm(source, folder)
    if "/lib/charms/" in source.path:
        return True
    while inner and source.project.holds(os.path.join(folder, inner)):
        if inner in _CODE_FOLDERS and _is_charm(source, folder):
            return True
        folder, inner = os.path.split(folder)
    return any(_LIBRARY.fullmatch(name.partition(".")[0]) for name in _imports(source))


def is_run_by_a_charm(source: Source) -> bool:
    """A script that a charm ships in files/, or one elsewhere in it whose name the charm's code mentions."""
    folder = folder_of(source)
    if not folder or is_test(source) or source.is_template:
        return False
    if source.kind == "shell" and source.path.startswith(f"{folder}/files/"):
        return True
    texts = source.project.once(code_texts, source.project, folder) if "." in source.name else []
    return any(source.name in text for _, text in texts)


def wait_for(source: Source) -> str:
    """The name of the wait that this code can use. `readyhook.charm` needs ops."""
    if source.kind == "shell":
        return "`readyhook wait`"
    folder = folder_of(source)
    uses_ops = _OPS.search(source.text) or (folder and _OPS.search(files.evidence(f"{folder}/src/charm.py")))
    return "readyhook.charm.wait" if uses_ops else "readyhook.wait"


def folder_of(source: Source) -> str | None:
    """The charm that holds a file."""
    folder = source.folder
    while source.project.holds(os.path.join(folder, "")) and folder != os.sep:
        if _is_charm(source, folder):
            return folder
        folder = os.path.dirname(folder)
    return None


def code_texts(project: Project, folder: str) -> list[tuple[str, str]]:
    """The path and text of each file in the folders that hold a charm's code."""
    return [(path, files.evidence(path)) for name in _CODE_FOLDERS for path in project.files_under(f"{folder}/{name}")]


def is_test(source: Source) -> bool:
    return bool(_TEST_FILE.fullmatch(source.name)) or any(map(_TEST_FOLDER.fullmatch, source.folders))


def _uses_hook_tool(source: Source) -> bool:
    return source.mentions(*_HOOK_TOOLS) and _HOOK_TOOL.search(source.text) is not None


def _imports(source: Source) -> Iterator[str]:
    for node, _ in source.python.sites("charm", "ops") if source.mentions("charm", " ops", ",ops") else ():
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _is_charm(source: Source, folder: str) -> bool:
    return not _MARKS.isdisjoint(source.project.names_in(folder))
