"""The `exhausted-retry` rule."""

from __future__ import annotations

import ast
from typing import Iterable, Iterator

from .. import patterns
from ..findings import Fault, Rule
from ..pauses import in_python
from ..project import charms
from ..project.source import Source
from ..syntax import python

_MESSAGE = "when this loop runs out of attempts the code carries on as if it had succeeded; raise in an `else`"
_STOPS = patterns.lazy(r"(?i)exit|abort|fail|die|status_set|defer")


def check(source: Source) -> Iterator[Fault]:
    if not charms.is_charm_code(source):
        return
    for _, site in in_python.calls(source.python):
        loops = [index for index, node in enumerate(site.parents) if isinstance(node, (ast.For, ast.While))]
        loop = site.parents[loops[-1]] if loops else None
        around = site.parents[: loops[-1]] if loops else ()
        if isinstance(loop, (ast.For, ast.While)) and _is_bounded(loop) and _falls_through(loop, around):
            yield Fault(source.python.span(loop)[0], _MESSAGE)


def _is_bounded(loop: ast.For | ast.While) -> bool:
    """Whether it counts attempts or time, and nothing else."""
    if isinstance(loop, ast.For):
        return isinstance(loop.iter, ast.Call) and python.last_name(loop.iter.func) in ("range", "xrange")
    if isinstance(loop.test, ast.Compare):
        return isinstance(loop.test.ops[0], (ast.Lt, ast.LtE, ast.Gt, ast.GtE))
    stepped = _names(node.target for node in ast.walk(loop) if isinstance(node, ast.AugAssign))
    return isinstance(loop.test, ast.Name) and loop.test.id in stepped


def _falls_through(loop: ast.For | ast.While, parents: tuple[ast.AST, ...]) -> bool:
    inside = [node for statement in loop.body for node in ast.walk(statement)]
    exits = [node for node in inside if isinstance(node, (ast.Break, ast.Return))]
    if not exits or _stops(loop.orelse) or _stops(loop.body):
        return False
    after = _statements_after(loop, parents)
    if all(isinstance(node, ast.Return) for node in exits):
        # What follows runs only on failure, and a caller can tell a value from none.
        return not _stops(after) and not any(_returns_value(node) for node in [*exits, *after, *loop.orelse])
    assigned = _names(node for node in ast.walk(loop) if isinstance(getattr(node, "ctx", None), ast.Store))
    nodes = (node for statement in after for node in ast.walk(statement))
    read = _names(node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Load))
    checks_again = bool(after) and isinstance(after[0], (ast.If, ast.Assert, ast.Return, ast.Raise))
    return not assigned & read and not checks_again and not any(isinstance(node, ast.Return) for node in loop.orelse)


def _statements_after(node: ast.AST, parents: tuple[ast.AST, ...]) -> list[ast.stmt]:
    after: list[ast.stmt] = []
    for parent in reversed(parents):
        for _, block in ast.iter_fields(parent):
            if isinstance(block, list) and node in block:
                after += block[block.index(node) + 1 :]
        if isinstance(parent, python.FUNCTIONS):
            break
        node = parent
    return after


def _stops(statements: list[ast.stmt]) -> bool:
    return any(
        isinstance(node, (ast.Raise, ast.Assert))
        or (isinstance(node, ast.Call) and _STOPS.search(python.last_name(node.func)))
        or (isinstance(node, ast.Assign) and python.last_name(node.targets[0]) == "status")
        for statement in statements
        for node in ast.walk(statement)
    )


def _returns_value(statement: ast.AST) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(statement))


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {python.last_name(node) for node in nodes} - {"", "_"}


RULE = Rule(
    name="exhausted-retry",
    summary="A retry loop in a charm runs out of attempts and carries on",
    why="The last failure is swallowed, so the hook goes on without its image or its server and fails somewhere else, "
    "or reports success. A loop is left alone if it raises, has an `else` that stops, returns a value that tells "
    "success from failure, or sets a variable that is read afterwards.",
    example="hooks/install",
    before="import time\n\nfor attempt in range(5):\n    if pull(image):\n        break\n    time.sleep(10)\n"
    "start(image)\n",
    after="import time\n\nfor attempt in range(5):\n    if pull(image):\n        break\n    time.sleep(10)\n"
    'else:\n    raise RuntimeError(f"cannot pull {image}")\nstart(image)\n',
    check=check,
)
