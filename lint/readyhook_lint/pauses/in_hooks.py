"""What takes the place of a sleep that follows the start of a unit in a charm. It is only ever suggested."""

from __future__ import annotations

import ast
import json
import math
import re
import shlex
from typing import Iterator

from .. import patterns
from ..findings import Fault
from ..project.source import Source
from ..syntax import python, shell
from ..syntax.python import Site
from ..syntax.shell import Command
from ..syntax.snippets import Snippet
from . import units
from .targets import Target

_REACH = 4  # statements or commands after the sleep
_LEAST_TIMEOUT = 60
_STARTERS = ("service_start", "service_restart", "service_resume")
_RUNNERS = ("call", "check_call", "check_output", "run", "system")
# These neither start nor use a service.
_ONLY_TELLS = patterns.lazy(r"(?:juju.)?log|debug|info|print|echo|status.set|open.port")
_CHECKS_A_UNIT = patterns.lazy(r"is-active|service_running")
_OWN_PORT = patterns.lazy(r"\b(?:localhost|127\.0\.0\.1):(\d+)\b")


def in_python(fault: Fault, site: Site, source: Source) -> Fault:
    earlier, later = _neighbours(site)
    unit = next(filter(None, map(_unit, earlier[:1])), None)
    after = "\n".join(source.text[slice(*source.python.span(each))] for each in later[:_REACH])
    target = _target(unit, after, fault.seconds, source)
    if not target:
        return fault
    words = [("f" if "{" in text else "") + json.dumps(text) for text in target.texts]
    words += [f"{name}={json.dumps(value)}" for name, value in _options(target, fault).items()]
    # Not the charm's own wait, which returns when its target is not ready, and would let the next line run.
    return _suggesting(fault, target, f"readyhook.wait({', '.join(words)})")


def in_shell(fault: Fault, sleep: Command, commands: list[Command], source: Source) -> Fault:
    index = commands.index(sleep)
    before = next((each for each in commands[:index][::-1] if not _ONLY_TELLS.fullmatch(each.program)), None)
    unit = _restarted_by(before) if before and before.groups == sleep.groups else None
    later = [each for each in commands[index + 1 :][:_REACH] if each.groups[: len(sleep.groups)] == sleep.groups]
    target = _target(unit, "\n".join(" ".join(each.words) for each in later), fault.seconds, source)
    if not target:
        return fault
    words = [f'"{text}"' for text in target.texts]
    words += [
        f"--{name.replace('_', '-')} {shlex.quote(str(value))}" for name, value in _options(target, fault).items()
    ]
    return _suggesting(fault, target, f"readyhook wait {' '.join(words)}")


def _target(unit: str | None, after: str, seconds: float | None, source: Source) -> Target | None:
    if not unit or not seconds or not re.fullmatch(r"[\w.@${}-]+", unit):
        return None
    if port := _OWN_PORT.search(after):
        return Target("the port that is used next", [f"localhost:{port[1]}"], {}, "it may open before it can answer")
    if _CHECKS_A_UNIT.search(after):
        return units.staying_up(unit, math.ceil(seconds))
    if known := units.well_known(unit):
        return known
    is_plain = not units.NO_SERVER.fullmatch(units.short(unit)) and not units.OPENS_EARLY.search(unit)
    return units.listening(unit) if is_plain and source.mentions("open_port", "open-port") else None


def _options(target: Target, fault: Fault) -> dict[str, object]:
    return {**target.options, "timeout": max(_LEAST_TIMEOUT, 2 * math.ceil(fault.seconds or 0))}


def _suggesting(fault: Fault, target: Target, suggestion: str) -> Fault:
    held_back = f"{target.doubt}, and the charm needs Readyhook; put the wait in by hand"
    return fault._replace(suggestion=suggestion, held_back=held_back)


def _neighbours(site: Site) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The statements of its block that do something, on each side and the nearest first."""
    statement = site.parents[-1]
    blocks = (getattr(site.parents[-2], field, None) for field in ("body", "orelse", "finalbody"))
    for block in (each for each in blocks if isinstance(each, list) and statement in each):
        index = block.index(statement)
        return list(_active(block[:index][::-1])), list(_active(block[index + 1 :]))
    return [], []


def _active(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        call = _call(statement)
        only_tells = call and _ONLY_TELLS.fullmatch(python.last_name(call.func))
        if not only_tells and not isinstance(statement, (ast.Import, ast.ImportFrom)):
            yield statement


def _call(statement: ast.stmt) -> ast.Call | None:
    value = statement.value if isinstance(statement, (ast.Expr, ast.Assign)) else None
    return value if isinstance(value, ast.Call) else None


def _unit(statement: ast.stmt) -> str | None:
    """The unit that a statement starts, with a variable spelled as in an f-string."""
    call = _call(statement)
    if not call or not call.args:
        return None
    function, first = python.last_name(call.func), call.args[0]
    if function in _STARTERS or (function in ("start", "restart") and python.string(first)):
        return _word(first)
    if function == "service" and python.string(first) in ("start", "restart") and len(call.args) == 2:
        return _word(call.args[1])
    if function not in _RUNNERS:
        return None
    line = python.string(first) or " ".join(_word(each) or "?" for each in getattr(first, "elts", ()))
    commands = shell.parse(Snippet(line))
    return _restarted_by(commands[-1]) if commands else None


def _restarted_by(command: Command) -> str | None:
    """If it returns early, a wait could still see the old instance."""
    return None if command.background or "--no-block" in command.words else units.started_by(command)


def _word(node: ast.expr) -> str | None:
    return f"{{{node.id}}}" if isinstance(node, ast.Name) else python.string(node)
