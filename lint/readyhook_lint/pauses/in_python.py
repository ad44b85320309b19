"""Calls of time.sleep that are no part of a poll or a retry."""

from __future__ import annotations

import ast
from typing import Iterator

from .. import patterns
from ..syntax import python
from ..syntax.python import Module, Site

_LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.GeneratorExp)
_SPREAD = patterns.lazy(r"(?i)rand|jitter|splay|stagger|uniform|modulo")


def sleeps(module: Module) -> Iterator[tuple[tuple[int, int], float | None]]:
    """The span and the seconds of each."""
    for call, site in calls(module):
        seconds = _number(module, site.at(call.args[0]))
        if seconds != 0 and not _is_repeated(module, site) and not _is_jitter(module, site.at(call.args[0])):
            yield module.span(call), seconds


def calls(module: Module) -> Iterator[tuple[ast.Call, Site]]:
    for call, site, names in module.resolved_calls("sleep"):
        if len(call.args) == 1 and "time.sleep" in names:
            yield call, site


def _is_repeated(module: Module, site: Site) -> bool:
    function = site.function
    if _in_loop(site) or _is_back_off(site):
        return True
    if not isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return False
    if any("retry" in ast.dump(decorator).lower() for decorator in function.decorator_list):
        return True
    callers = [each for call, each in module.calls(function.name) if python.last_name(call.func) == function.name]
    calls_itself = any(caller.function is function and _is_own_call(caller.node) for caller in callers)
    # A helper that does little but sleep is as good as its callers.
    is_helper = len(function.body) <= 3 and site.parents[-1] in function.body
    return calls_itself or (is_helper and bool(callers) and all(map(_in_loop, callers)))


def _is_own_call(call: ast.AST) -> bool:
    func = getattr(call, "func", None)
    return isinstance(func, ast.Name) or (isinstance(func, ast.Attribute) and python.last_name(func.value) == "self")


def _in_loop(site: Site) -> bool:
    for parent, child in zip(reversed(site.parents), (site.node, *reversed(site.parents))):
        # The `else` of a loop runs once, after it.
        if isinstance(parent, (*_LOOPS, *python.FUNCTIONS)) and child not in getattr(parent, "orelse", ()):
            return isinstance(parent, _LOOPS)
    return False


def _is_back_off(site: Site) -> bool:
    """Whether it stands in an `except` that makes the call of its `try` again."""
    return any(
        _calls_in(outer.body) & _calls_in(handler.body)
        for outer, handler in zip(site.parents, site.parents[1:])
        if isinstance(outer, ast.Try) and isinstance(handler, ast.ExceptHandler)
    )


def _calls_in(statements: list[ast.stmt]) -> set[str]:
    return {ast.dump(node) for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Call)}


def _is_jitter(module: Module, length: Site) -> bool:
    sources = [meaning for meaning in module.meanings(length) if isinstance(meaning, ast.expr)]
    nodes = (node for root in (length.node, *sources) for node in ast.walk(root))
    # A remainder spreads units out, or keeps to a schedule.
    return any(_is_a_remainder(node) or _SPREAD.search(python.last_name(node)) for node in nodes)


def _is_a_remainder(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and python.string(node.left) is None


def _number(module: Module, site: Site, depth: int = 0) -> float | None:
    meanings = module.meanings(site)
    node = meanings[0] if len(meanings) == 1 else None
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)) and 0 <= node.value < 1e9:
        return float(node.value)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult) and depth < 3:
        left, right = (_number(module, Site(side, site.parents), depth + 1) for side in (node.left, node.right))
        return None if left is None or right is None else left * right
    return None
