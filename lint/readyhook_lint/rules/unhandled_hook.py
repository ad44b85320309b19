"""The `unhandled-hook` rule."""

from __future__ import annotations

import ast
import os
from typing import Iterator

from ..findings import Fault, Rule
from ..project import charms
from ..project.source import Source
from ..syntax import python


def check(source: Source) -> Iterator[Fault]:
    if os.path.basename(source.folder) != "hooks":
        return
    names = source.project.names_in(source.folder)
    links = [name for name in names if name != source.name and _leads_to(source, name)]
    handlers = _handlers(source.python) if links else None
    if not handlers:
        return
    import difflib

    for link in links:
        if link in handlers or "." in link:
            continue
        # Charms link every usual hook, handled or not. The fault is a link that is no hook or misses its handler.
        nearest = difflib.get_close_matches(link, [name for name in handlers if name not in names], 1, 0.85)
        if not charms.is_hook_name(link) or (nearest and not charms.is_hook_name(nearest[0])):
            cause = "no handler here has that name" if charms.is_hook_name(link) else "Juju has no such hook"
            advice = f"; the handler is called {nearest[0]}" if nearest else ""
            offset = handlers[nearest[0]] if nearest else source.text.index("Hooks(")
            yield Fault(offset, f"the link hooks/{link} runs nothing: {cause}{advice}")


def _leads_to(source: Source, name: str) -> bool:
    path = os.path.join(source.folder, name)
    return os.path.islink(path) and os.path.realpath(path) == source.path


def _handlers(module: python.Module) -> dict[str, int] | None:
    """The offset of each name that charmhelpers would dispatch; None if some name is only known at run time."""
    handlers = {}
    for call, site in module.calls("hook", "register"):
        method, function = python.last_name(call.func), site.parents[-1]
        if method not in ("hook", "register") or not isinstance(call.func, ast.Attribute):
            continue
        names = [python.string(argument) for argument in call.args[: 1 if method == "register" else None]]
        if isinstance(function, ast.FunctionDef):
            names += [function.name.replace("_", "-"), function.name]
        for name in names:
            if name is None:
                return None
            handlers[name] = module.span(call)[0]
    return handlers


RULE = Rule(
    name="unhandled-hook",
    summary="A hook link's name matches no handler, so the handler never runs",
    why="A charm that dispatches with charmhelpers' `Hooks` picks the handler by the name of the link, and usually "
    "skips an unknown one with a line in the log. The finding is on the file that the link leads to. A rightly "
    "named hook that is linked with no handler is a common way to do nothing, and is left alone.",
    example="hooks/",
    before="config-changed -> hooks.py\nleader-settings-change -> hooks.py\n",
    after="config-changed -> hooks.py\nleader-settings-changed -> hooks.py\n",
    check=check,
)
