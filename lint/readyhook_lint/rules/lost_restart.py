"""The `lost-restart` rule. It reports only what the text makes certain."""

from __future__ import annotations

import ast
from typing import Iterator

from readyhook.errors import Malformed

from .. import patterns
from ..findings import Fault, Rule
from ..project import charms
from ..project.source import Source, neighbour
from ..project.tree import Project
from ..syntax import python
from ..syntax.python import Module, Site

# What these return is no failure to `restart`.
_NEVER_FAIL = {"os.system", *(f"subprocess.{name}" for name in ("call", "Popen", "getoutput", "getstatusoutput"))}
# These fail by what they return, so the action must pass it on.
_RETURN_IT = {"subprocess.run", *(f"charmhelpers.core.host.service_{verb}" for verb in ("restart", "reload", "start"))}
# A flag, or an option of a module.
_REGISTERS = patterns.lazy(r"""--restarts\b|(?<![\w-])restarts["']? *[:=]""")


def check(source: Source) -> Iterator[Fault]:
    if charms.is_test(source):
        return
    module = source.python
    for call, site, names in module.resolved_calls("restart"):
        if "readyhook.restart" not in names:
            continue
        span = module.span(call)
        action, name = python.argument(call, 1, "action"), python.argument(call, 0, "name")
        is_verified = any(each.arg in ("ready", None) for each in call.keywords)
        if action and not is_verified and (culprit := _ignored_status(module, site.at(action))):
            message = f"the action ignores the outcome of {culprit}, so a restart that fails is never tried again"
            yield Fault(span[0], message, span)
        wanted = _text(module, site.at(name)) if name else None
        if wanted and _is_never_due(wanted, source):
            yield Fault(span[0], f"no render has `restarts={wanted!r}`, so this restart is never due", span)


def _ignored_status(module: Module, action: Site) -> str | None:
    """The call that ends an action, if a failure of it cannot be the action's."""
    meanings = module.meanings(action)
    function = meanings[0] if len(meanings) == 1 else None
    if isinstance(function, ast.Lambda):
        last, is_returned = function.body, True
    elif isinstance(function, ast.FunctionDef) and not function.decorator_list:
        end = function.body[-1]
        if not isinstance(end, (ast.Expr, ast.Return)) or not end.value:
            return None
        last, is_returned = end.value, isinstance(end, ast.Return)
        # What comes before may be the restart itself, checked, and the last call only a notice.
        if any(_may_fail(node) for statement in function.body[:-1] for node in ast.walk(statement)):
            return None
    else:
        return None
    for call, site in module.calls("("):
        if call is last and all(each.arg not in ("check", None) for each in call.keywords):
            names = module.names(site.at(call.func))
            return min(names & (_NEVER_FAIL if is_returned else _NEVER_FAIL | _RETURN_IT), default=None)
    return None


def _may_fail(node: ast.AST) -> bool:
    is_checked = isinstance(node, ast.keyword) and node.arg == "check"
    return is_checked or isinstance(node, (ast.Raise, ast.Return)) or python.last_name(node).startswith("check_")


def _text(module: Module, site: Site) -> str | None:
    """The string that is written here, or that a name is given once."""
    if not isinstance(site.node, ast.Name):
        return python.string(site.node)
    bindings = module.bindings(site.node, site.parents)[0]
    if len(bindings) != 1 or not isinstance(bindings[0].statement, (ast.Assign, ast.AnnAssign)):
        return None
    return python.string(bindings[0].value) if isinstance(bindings[0].value, ast.AST) else None


def _is_never_due(name: str, source: Source) -> bool:
    charm = charms.folder_of(source)
    registered = source.project.once(_registered, source.project, charm or source.project.root)
    # A library's renders are its users', and so are those of a script whose project has none.
    is_whole = "/lib/charms/" not in source.path and bool(charm or registered)
    return is_whole and registered is not None and name not in registered


def _registered(project: Project, home: str) -> set[str] | None:
    """The names that renders under a folder make due; None if one of them is unknown."""
    names: list[str | None] = []
    for path in project.paths_with("restarts", under=home):
        source = neighbour(path, project)
        if source.kind != "python" or "--restarts" in source.text:
            names += [None] if _REGISTERS.search(source.text) else []
            continue
        try:
            module = source.python
        except Malformed:
            return None
        for site in module.sites("restarts"):
            if python.string(site.node) == "restarts":
                return None  # a key of options that are passed with **
            if isinstance(site.node, ast.keyword) and site.node.arg == "restarts":
                given = site.node.value
                items = given.elts if isinstance(given, (ast.List, ast.Tuple)) else [given]
                names += [_text(module, site.at(item)) for item in items]
    return None if None in names else set(filter(None, names))


_RENDER = 'import subprocess\n\nimport readyhook\n\nreadyhook.render_file("/etc/api.conf", text, restarts="api")\n'
RULE = Rule(
    name="lost-restart",
    summary="A due restart is cleared although it failed, or can never be due",
    why="`readyhook.restart` clears a restart unless its action raises, or returns False or a failed "
    "`CompletedProcess`. So a failure is lost if the action ends in `subprocess.call` or `os.system`, or drops what "
    "`subprocess.run` or charm-helpers' `service_restart` returns. A restart with `ready` is left alone.\n"
    "A name that no `restarts=` of the charm or the project has is never due. That is reported only if all those "
    "names are written out in Python, and no playbook or script there registers any. Tests are left alone.",
    example="hooks/hooks.py",
    before=_RENDER + 'readyhook.restart("api", lambda: subprocess.call(["systemctl", "restart", "api"]))\n',
    after=_RENDER + 'readyhook.restart("api", lambda: subprocess.check_call(["systemctl", "restart", "api"]))\n',
    check=check,
)
