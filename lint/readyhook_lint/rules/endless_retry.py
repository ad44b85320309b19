"""The `endless-retry` rule."""

from __future__ import annotations

import ast
from typing import Iterator

from .. import patterns
from ..findings import Fault, Rule
from ..pauses import in_python
from ..project import charms
from ..project.source import Source
from ..syntax import python

_MESSAGE = "this {} has no bound, so a fault holds the hook lock for ever; {}"
_A_BOUND = patterns.lazy(
    r"(?i)time(?!_?sleep)|deadline|monotonic|now|elapsed|expire|tries|retr|attempt|count|remain|limit"
)
_SAYS_SO = patterns.lazy(r"(?i)\s*#.*\b(?:block|for ?ever|indefinitely)")
# No bound fits this, and a hook that gave up could lose data.
_MOVES_DATA = patterns.lazy(r"(?i)drain|recover|joining|replay|rebalanc|restor|decommission")
_RETRIERS = ("tenacity.retry", "tenacity.Retrying", "tenacity.AsyncRetrying")


def check(source: Source) -> Iterator[Fault]:
    if not charms.is_charm_code(source) or ("__main__" in source.text and _is_a_daemon(source)):
        return
    module = source.python
    for _, site in in_python.calls(module):
        loop = next((node for node in reversed(site.parents) if isinstance(node, (ast.For, ast.While))), None)
        if isinstance(loop, ast.While) and _is_endless(loop) and not _is_meant(loop, source):
            advice = f"give it a deadline, as {charms.wait_for(source)} has"
            yield Fault(module.span(loop)[0], _MESSAGE.format("loop", advice))
    for call, _, names in module.resolved_calls("retry", "Retry"):
        may_stop = call.args or any(each.arg in ("stop", None) for each in call.keywords)
        if names.intersection(_RETRIERS) and not may_stop:
            yield Fault(module.span(call)[0], _MESSAGE.format("retry", "give it a `stop`"), module.span(call))


def _is_meant(loop: ast.While, source: Source) -> bool:
    text = source.text[slice(*source.python.span(loop))]
    return bool(_SAYS_SO.match(source.lines[loop.lineno - 2]) or _MOVES_DATA.search(text))


def _is_a_daemon(source: Source) -> bool:
    """A program of its own beside the charm's code, which runs outside any hook."""
    return source.name != "charm.py" and not {"hooks", "actions"} & set(source.folders[-1:])


def _is_endless(loop: ast.While) -> bool:
    nodes = list(ast.walk(loop))
    if any(isinstance(node, (ast.AugAssign, ast.Yield)) or python.last_name(node) in ("pop", "next") for node in nodes):
        return False
    tests = [node.test for node in nodes if isinstance(node, (ast.While, ast.If, ast.Assert))]
    parts = [part for test in tests for part in ast.walk(test)]
    if any(
        isinstance(part, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)) or _A_BOUND.search(python.last_name(part))
        for part in parts
    ):
        return False
    # A loop that is not meant to end is no retry.
    return not isinstance(loop.test, ast.Constant) or any(isinstance(node, (ast.Break, ast.Return)) for node in nodes)


RULE = Rule(
    name="endless-retry",
    summary="A retry or a poll in a charm has no bound",
    why="A hook holds a lock on the whole machine, so while it waits for what never comes, no other unit there runs a "
    "hook. It finds a `while` loop that sleeps and counts neither attempts nor time, and tenacity's `retry` or "
    "`Retrying` with no `stop`. A loop under a comment that says it blocks is left alone, as is one that waits "
    "for data to be drained or recovered.",
    example="hooks/start",
    before="import time\n\nwhile not is_up():\n    time.sleep(5)\n",
    after='import readyhook\n\nreadyhook.wait(is_up, timeout="60s")\n',
    check=check,
)
