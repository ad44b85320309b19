"""Which files a project's compose files lead to. Compose cannot be asked, so this is the one place that reads them."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Callable, Iterator

from .. import textfiles
from ..errors import UsageError
from .compose_source import Source


def documents(file: str) -> list[dict[str, Any]]:
    """There are none if it cannot be read."""
    from ..formats.yaml import text as yaml_text

    dialect = yaml_text.KUBECTL._replace(tags=("!reset", "!override"))
    with contextlib.suppress(UsageError):
        found = yaml_text.load_documents(textfiles.read_text(file), file, dialect)
        return [each for each in found if isinstance(each, dict)]
    return []


def all_read(source: Source, interpolate: Callable[[str], str]) -> list[str]:
    """The compose files with those that they include or extend, and all their env files. Some may not exist."""
    others = [*source.variable_files, *source.candidates]
    # Each with the folder that its relative paths start from.
    pending = [(file, source.folder) for file in source.files]

    def paths(value: Any, folder: str) -> Iterator[str]:
        for each in _plain(value) if isinstance(_plain(value), list) else [_plain(value)]:
            text = each.get("path") if isinstance(each, dict) else each
            if isinstance(text, str):
                yield os.path.abspath(os.path.join(folder, os.path.expanduser(interpolate(text))))

    for file, folder in pending:
        further = []
        for document in documents(file):
            for entry in _plain(document.get("include")) or ():
                terms = entry if isinstance(entry, dict) else {"path": entry}
                files = list(paths(terms.get("path"), folder))
                home = next(paths(terms.get("project_directory"), folder), os.path.dirname(files[0]))
                further += [(each, home) for each in files]
                others += [f"{home}/.env", *paths(terms.get("env_file"), folder)]
            for service in (_plain(each) or {} for each in (_plain(document.get("services")) or {}).values()):
                others += [*paths(service.get("env_file"), folder), *paths(service.get("label_file"), folder)]
                extended = service["extends"].get("file") if isinstance(service.get("extends"), dict) else None
                further += [(each, os.path.dirname(each)) for each in paths(extended, folder)]
        pending += [each for each in dict.fromkeys(further) if each not in pending]
    return sorted({*others, *(file for file, _ in pending)})


def _plain(value: Any) -> Any:
    """Without its tag."""
    return getattr(value, "value", value)
