"""Signs that a project's YAML has tags which `yaml.safe_load` rejects. A false sign only holds a fix back."""

from __future__ import annotations

import os
import re

from .. import patterns
from . import charms, files, kinds
from .source import neighbour
from .tree import Project

_ADDS = patterns.lazy(r"\b(?:add_(?:multi_)?constructor|YAMLObject)\b")
_HOLDS = patterns.lazy(r"!!python/|tag:yaml\.org,2002:python/")
_LOADS = patterns.lazy(r"\bload(?:_all)?\(")
_DUMPS = patterns.lazy(r"yaml\.dump(?:_all)?\b(?!.*SafeDumper)|from yaml import .*\bdump(?:_all)?\b")
# On these releases a call with no loader fails, so nothing can rely on it.
_NEW_PYYAML = patterns.lazy(r"(?im)^[ \t\"']*pyyaml *(?:==|>=|~=) *[6-9]\b")
_ANY_PYYAML = patterns.lazy(r"(?im)^[ \t\"']*pyyaml\b")
_LIBRARY = patterns.lazy(r"/(?:charmhelpers|lib/charms|(?:unit_)?tests?)/|/setup\.py$")


def reason_to_keep_loader(project: Project, path: str) -> str | None:
    # Each charm of a repository is a program of its own.
    home = charms.folder_of(neighbour(path, project)) or project.root
    signs = [sign for sign in project.once(_signs, project) if sign[0].startswith(f"{home}/")]
    for place, line, what, is_dump in sorted(signs, key=lambda sign: sign[0] != path):
        # What a library or a test dumps is not what the program loads.
        is_apart = is_dump and _LIBRARY.search(place[len(home) :])
        is_near = home != project.root or path.startswith(project.reach(place, _may_load))
        is_named = re.search(rf"\b{re.escape(os.path.basename(place).partition('.')[0])}\b", files.evidence(path))
        if place == path or ((is_near or is_named) and not is_apart):
            return f"{project.relative(place)}:{line} {what}, which safe_load would reject"
    return None


def _may_load(path: str) -> bool:
    text = files.evidence(path)
    return "yaml" in text and bool(_LOADS.search(text))


def _signs(project: Project) -> list[tuple[str, int, str, bool]]:
    signs, pins = [], []
    for path in project.paths:
        text, name = files.evidence(path), path.rpartition("/")[2]
        if name.startswith("requirements") or name == "pyproject.toml":
            pins += [bool(_NEW_PYYAML.match(text, pin.start())) for pin in _ANY_PYYAML.finditer(text)]
        may_be_code = "yaml" in text and kinds.by_name(name) in ("python", "")
        for pattern, what, is_possible in (
            (_ADDS, "adds tags", may_be_code and ("_constructor" in text or "YAMLObject" in text)),
            (_HOLDS, "holds a tag of Python's", "python/" in text),
            (_DUMPS, "calls yaml.dump, and that writes a tuple with a tag", may_be_code),
        ):
            if is_possible and (found := pattern.search(text)):
                signs.append((path, text.count("\n", 0, found.start()) + 1, what, pattern is _DUMPS))
    return [] if pins and all(pins) else signs
