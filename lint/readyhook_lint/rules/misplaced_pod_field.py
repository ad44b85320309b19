"""The `misplaced-pod-field` rule."""

from __future__ import annotations

import re
from typing import Iterator

from .. import patterns
from ..findings import Fault, Rule
from ..project.source import Source
from ..syntax import pods
from ..syntax.pods import KINDS, LEVELS, Level
from ..syntax.yaml_nodes import Node

_BUILT_IN = patterns.lazy(r"(?:(?:apps|batch|extensions|apps\.openshift\.io)/)?v\d\w*|\W*\u01c2.*")


def check(source: Source) -> Iterator[Fault]:
    for root in source.documents:
        for manifest in _manifests(root, source):
            level = KINDS.get(manifest.get("kind").text)
            if level and _BUILT_IN.fullmatch(manifest.get("apiVersion").text):
                yield from _misplaced(manifest.get("spec"), [LEVELS[level]], source)


def _manifests(root: Node, source: Source) -> list[Node]:
    if root.items:
        return [task.argument(name) for task in source.tasks for name in ("definition", "resource_definition")]
    return [root, *root.get("items").items, *root.get("objects").items]


def _misplaced(node: Node, path: list[Level], source: Source) -> Iterator[Fault]:
    here = path[-1]
    for entry in node.items or [node]:
        for name, (key, value) in entry.pairs.items():
            if name in here.below:
                yield from _misplaced(value, [*path, LEVELS[here.below[name]]], source)
            # A field that no level knows may just be newer than our table.
            elif name not in here.fields and (home := _home(name, path)) and not _follows_tag(key, source):
                yield Fault(key.start, f"`{name}` is not a field of {here.title}; it belongs in {home.title}")


def _home(name: str, path: list[Level]) -> Level | None:
    """The nearest level that has this field: below, above, or below one that is above."""
    children = [[LEVELS[child] for child in level.below.values()] for level in reversed(path)]
    grandchildren = [LEVELS[child] for level in children[0] for child in level.below.values()]
    near = [
        *path[-2:-1],
        *children[0],
        *path[-3::-1],
        *grandchildren,
        *(level for row in children[1:] for level in row),
    ]
    homes = [level for level in near if name in level.fields]
    return homes[0] if homes and name in pods.MOVABLE else None


def _follows_tag(key: Node, source: Source) -> bool:
    """Whether a template's expression just above may hold the line that this key belongs to."""
    line = source.position(key.start)[0]
    return line > 1 and re.match(r"\s*\{\{(?!-?\s*(?:if|else|end|with|range)\b)", source.lines[line - 2]) is not None


RULE = Rule(
    name="misplaced-pod-field",
    summary="A field of a pod is at the wrong depth",
    why="One slip of indentation puts `ports` under `spec`, `resources` under a port or `cpu` beside `limits`. An API "
    "server that validates strictly rejects the manifest; any other drops the field, and the pod runs without its "
    "port or its limit. Pods and the built-in workloads are checked, in manifests, templates and `k8s` tasks. Only a "
    "field that belongs at another level is reported, never one that is merely unknown.",
    example="pod.yaml",
    before="apiVersion: v1\nkind: Pod\nspec:\n  containers:\n    - name: web\n      image: nginx\n"
    "  ports:\n    - containerPort: 80\n",
    after="apiVersion: v1\nkind: Pod\nspec:\n  containers:\n    - name: web\n      image: nginx\n"
    "      ports:\n        - containerPort: 80\n",
    check=check,
)
