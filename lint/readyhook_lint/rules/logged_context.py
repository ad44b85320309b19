"""The `logged-context` rule."""

from __future__ import annotations

import ast
from typing import Iterator

from .. import patterns
from ..findings import Fault, Rule
from ..project import charms
from ..project.source import Source
from ..syntax import python

_NAME = patterns.lazy(r"(?:\w+_)?(?:ctx|ctxt|context)")
_LOGGERS = ("log", "juju_log", "debug", "info", "warn", "warning", "error", "critical", "exception")
_STRINGIFIERS = ("str", "repr", "format", "dumps", "dump", "safe_dump", "pformat", "dict")
_MAKES_A_DICT = patterns.lazy(r"dict|copy|deepcopy|(?!.*(?:ssl|default|current|kube)).*(?:ctx|ctxt|context)")


def check(source: Source) -> Iterator[Fault]:
    if not charms.is_charm_code(source):
        return
    module = source.python
    for call, site in module.calls("ctx", "context"):
        if python.last_name(call.func) in _LOGGERS:
            for name in (name for argument in call.args for name in _printed_whole(argument)):
                if _NAME.fullmatch(name.id) and _is_template_context(name, module, site):
                    message = f"the whole of `{name.id}` goes to the log, with any password in it"
                    span = module.span(call)
                    yield Fault(span[0], f"{message}; log its keys, or chosen values", span)


def _printed_whole(node: ast.AST) -> Iterator[ast.Name]:
    if isinstance(node, ast.Name):
        yield node
    elif isinstance(node, ast.Call) and python.last_name(node.func) in _STRINGIFIERS:
        for argument in [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg)]:
            yield from _printed_whole(argument)
    elif isinstance(node, (ast.BinOp, ast.JoinedStr, ast.FormattedValue, ast.Tuple)):
        picks_keys = isinstance(node, ast.BinOp) and "%(" in (python.string(node.left) or "")
        for child in () if picks_keys else ast.iter_child_nodes(node):
            yield from _printed_whole(child)


def _is_template_context(name: ast.Name, module: python.Module, site: python.Site) -> bool:
    """Whether it is built up as a dictionary or given to a template; a kubectl or an SSL context is neither."""
    for meaning in module.meanings(site.at(name)):
        maker = python.last_name(meaning.func) if isinstance(meaning, ast.Call) else ""
        if isinstance(meaning, (ast.Dict, ast.DictComp)) or _MAKES_A_DICT.fullmatch(maker):
            return True
    return any(
        isinstance(node, ast.Call)
        and "render" in python.last_name(node.func)
        and name.id in map(python.last_name, [*node.args, *(keyword.value for keyword in node.keywords)])
        for node in ast.walk(site.function or module.tree)
    )


RULE = Rule(
    name="logged-context",
    summary="A charm writes its whole template context to the log",
    why="A context gathers configuration and relation data, passwords and tokens among them, and everyone who can run "
    "`juju debug-log` can read the log. A context that holds no secret today gains one without anyone looking at "
    "this line.",
    example="hooks/config-changed",
    before='import charm_utils\n\nctx = charm_utils.get_context()\nlog("context: {}".format(ctx))\n',
    after='import charm_utils\n\nctx = charm_utils.get_context()\nlog("context keys: {}".format(sorted(ctx)))\n',
    check=check,
)
