"""Python as a tree with offsets, and what its names stand for."""

from __future__ import annotations

import ast
import bisect
import functools
import re
import sys
import warnings
from typing import Iterable, Iterator, NamedTuple, Union

from readyhook.errors import Malformed, PastLimit

from .. import patterns
from . import jinja, python2

MAX_CHARACTERS = 1024 * 1024
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)

# A dotted name such as "yaml.load", or the node that made the value: a call, a class, a parameter.
Meaning = Union[str, ast.AST]

_F_STRING = patterns.lazy(r"""\br?fr?(['"])(?:\{[^{}\n]*\}|\\.|(?!\1)[^{\\\n])+\1""")
_MOST_ALIASES = 7  # in a row
_LEAVES = (ast.Name, ast.Constant)  # half of all nodes
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")


class Site(NamedTuple):
    """A node, and the nodes around it from the module inwards."""

    node: ast.AST
    parents: tuple[ast.AST, ...]

    def at(self, child: ast.AST) -> Site:
        return Site(child, (*self.parents, self.node))

    @property
    def function(self) -> ast.AST | None:
        return next((parent for parent in reversed(self.parents) if isinstance(parent, FUNCTIONS)), None)


class Binding(NamedTuple):
    value: str | ast.AST  # an imported dotted name, an assigned expression, or the statement itself
    statement: ast.AST
    certain: bool  # it is not inside an `if`, a `try` or a loop


class Module:
    def __init__(self, text: str) -> None:
        """Parse Python 3, Python 2 or a template of either. Raises Malformed."""
        self.text, self.tree = _parse(text)
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", self.text))]
        self._scopes: dict[ast.AST, dict[str, list[Binding]]] = {}

    def sites(self, *words: str) -> Iterator[Site]:
        """The nodes that span a line with one of the words. The rest of the tree is never visited."""
        places = re.finditer("|".join(map(re.escape, words)), self.text)
        lines = [bisect.bisect(self._line_starts, found.start()) for found in places]
        stack: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(self.tree, ())]
        while stack:
            node, parents = stack.pop()
            yield Site(node, parents)
            if isinstance(node, _LEAVES):
                continue
            parents += (node,)
            for child in reversed(list(ast.iter_child_nodes(node))):
                if hasattr(child, "lineno"):
                    first = (getattr(child, "decorator_list", None) or [child])[0].lineno
                    index = bisect.bisect_left(lines, first)
                    if index == len(lines) or lines[index] > getattr(child, "end_lineno", first):
                        continue
                stack.append((child, parents))

    def calls(self, *words: str) -> Iterator[tuple[ast.Call, Site]]:
        return ((site.node, site) for site in self.sites(*words) if isinstance(site.node, ast.Call))

    def resolved_calls(self, *words: str) -> Iterator[tuple[ast.Call, Site, set[str]]]:
        """The calls of what has a word in its name, under any alias, with the dotted names that each may stand for."""
        known, new = set(words), set(words)
        for _ in range(_MOST_ALIASES):
            new = {name for site in self.sites(*new) for name in _aliases(site.node, new)} - known
            if not new:
                break
            known |= new
        return ((call, site, self.names(site.at(call.func))) for call, site in self.calls(*known))

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 1, node.end_col_offset or 0)

    def _offset(self, line: int, byte: int) -> int:
        start = self._line_starts[line - 1]
        return start + len(self.text[start : start + byte].encode()[:byte].decode(errors="ignore"))

    def names(self, site: Site) -> set[str]:
        """The dotted names that an expression may stand for."""
        return {meaning for meaning in self.meanings(site) if isinstance(meaning, str)}

    def meanings(self, site: Site, depth: int = 0) -> list[Meaning]:
        """Follow imports and assignments. A name that nothing binds stands for itself, as in a fragment."""
        node = site.node
        if depth >= _MOST_ALIASES:
            return []
        if isinstance(node, ast.Attribute):
            return [f"{owner}.{node.attr}" for owner in self.meanings(site.at(node.value), depth) if type(owner) is str]
        if isinstance(node, (ast.IfExp, ast.BoolOp)):
            choices = [node.body, node.orelse] if isinstance(node, ast.IfExp) else node.values
            return _some(self.meanings(site.at(choice), depth + 1) for choice in choices)
        if isinstance(node, ast.Call) and last_name(node.func) == "getattr" and len(node.args) > 1:
            attribute = ast.Attribute(node.args[0], string(node.args[1]) or "?", ast.Load())
            return _some(self.meanings(site.at(choice), depth + 1) for choice in [attribute, *node.args[2:]])
        if not isinstance(node, ast.Name):
            return [node]
        bindings, scopes = self.bindings(node, site.parents)
        if not bindings:
            stars = self._scope(self.tree).get("*", [])
            return [node.id, *(f"{star.value}.{node.id}" for star in stars)]
        return _some(
            [value] if isinstance(value, str) else self.meanings(Site(value, scopes), depth + 1)
            for value, _, _ in bindings[-8:]
        )

    def bindings(self, name: ast.Name, parents: tuple[ast.AST, ...]) -> tuple[list[Binding], tuple[ast.AST, ...]]:
        """The bindings that may be in force where the name is used, and the nodes down to their scope."""
        innermost = True
        for index, scope in reversed(list(enumerate(parents))):
            if isinstance(scope, (*FUNCTIONS, ast.Module)) or (innermost and isinstance(scope, ast.ClassDef)):
                found = self._scope(scope).get(name.id, [])
                if innermost:
                    found = [binding for binding in found if _precedes(binding.statement, name)]
                if found:
                    last_certain = max((i for i, binding in enumerate(found) if binding.certain), default=0)
                    return found[last_certain:], parents[: index + 1]
                innermost = False
        return [], ()

    def _scope(self, scope: ast.AST) -> dict[str, list[Binding]]:
        if scope not in self._scopes:
            bindings = self._scopes.setdefault(scope, {})
            for name, binding in [*_parameters(scope), *_bindings(scope, certain=True)]:
                bindings.setdefault(name, []).append(binding)
        return self._scopes[scope]


@functools.lru_cache(maxsize=8)
def parse(text: str) -> Module:
    """Charms each carry a copy of their libraries, and copies are checked one after the other. Raises Malformed."""
    return Module(text)


def last_name(node: ast.AST) -> str:
    """`c` for `c` and for `a.b.c`; otherwise ""."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    by_name = (keyword.value for keyword in call.keywords if keyword.arg == name)
    return call.args[position] if position < len(call.args) else next(by_name, None)


def _some(groups: Iterable[list[Meaning]]) -> list[Meaning]:
    return list(dict.fromkeys(meaning for group in groups for meaning in group))


def _precedes(statement: ast.AST, name: ast.Name) -> bool:
    # An assignment binds its name after its value is worked out; a `for` or a `with` before its body runs.
    edge = "end_" if isinstance(statement, (ast.Assign, ast.AnnAssign)) else ""
    position = getattr(statement, f"{edge}lineno", 0), getattr(statement, f"{edge}col_offset", 0)
    return position <= (name.lineno, name.col_offset)


def _parameters(scope: ast.AST) -> Iterator[tuple[str, Binding]]:
    if isinstance(scope, FUNCTIONS):
        positional = [*scope.args.posonlyargs, *scope.args.args]
        defaults = dict(zip(reversed(positional), reversed(scope.args.defaults)))
        defaults.update((name, value) for name, value in zip(scope.args.kwonlyargs, scope.args.kw_defaults) if value)
        for parameter in [*positional, *scope.args.kwonlyargs]:
            yield parameter.arg, Binding(defaults.get(parameter, parameter), parameter, True)


def _bindings(block: ast.AST, certain: bool) -> Iterator[tuple[str, Binding]]:
    for node in (node for field in _BLOCKS if type(body := getattr(block, field, None)) is list for node in body):
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                yield alias.asname or package, Binding(alias.name if alias.asname else package, node, certain)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            for alias in node.names:
                dotted = module if alias.name == "*" else f"{module}.{alias.name}"
                yield alias.asname or alias.name, Binding(dotted, node, certain)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield node.name, Binding(node, node, certain)
        else:
            for target, value in _assignments(node):
                for name in target.elts if isinstance(target, (ast.Tuple, ast.List)) else [target]:
                    if isinstance(name, ast.Name):
                        yield name.id, Binding(value if name is target else node, node, certain)
            yield from _bindings(node, certain and isinstance(node, ast.With))


def _assignments(node: ast.AST) -> list[tuple[ast.expr, ast.AST]]:
    if isinstance(node, ast.Assign):
        return [(target, node.value) for target in node.targets]
    if isinstance(node, ast.AnnAssign) and node.value:
        return [(node.target, node.value)]
    if isinstance(node, (ast.With, ast.AsyncWith)):
        return [(item.optional_vars, node) for item in node.items if item.optional_vars]
    return [(node.target, node)] if isinstance(node, (ast.For, ast.AsyncFor)) else []


def _aliases(node: ast.AST, words: set[str]) -> Iterator[str]:
    """The names to which a statement or a parameter's default may give something with a word in its name."""
    pairs: list[tuple[str, str | ast.AST]] = [(name, binding.value) for name, binding in _parameters(node)]
    pairs += [(target.id, value) for target, value in _assignments(node) if isinstance(target, ast.Name)]
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        pairs += [(alias.asname, alias.name) for alias in node.names if alias.asname]
    return (name for name, value in pairs if any(word in each for each in _spellings(value) for word in words))


def _spellings(value: str | ast.AST) -> Iterator[str]:
    """The words in what `meanings` follows."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (ast.Name, ast.Attribute, ast.Constant)):
        yield last_name(value) or string(value) or ""
    elif isinstance(value, (ast.IfExp, ast.BoolOp)) or last_name(getattr(value, "func", value)) == "getattr":
        for child in ast.iter_child_nodes(value):
            yield from _spellings(child)


def _plain_f_strings(text: str) -> str:
    """Blank out the fields of f-strings, where Python 3.12 allows quotes that older parsers refuse."""
    return _F_STRING.sub(lambda found: re.sub(r"\{[^{}]*\}", lambda field: " " * len(field[0]), found[0]), text)


def _parse(text: str) -> tuple[str, ast.Module]:
    if len(text) > MAX_CHARACTERS:
        raise PastLimit(f"it is larger than the limit of {MAX_CHARACTERS >> 20} MiB for Python")
    # The parser refuses what stands for a byte that is not UTF-8.
    text = re.sub("[\udc80-\udcff]", jinja.UNKNOWN, text)
    errors: list[SyntaxError] = []
    for spell in str, python2.respell, _plain_f_strings, jinja.blank, lambda text: python2.respell(jinja.blank(text)):
        spelled = spell(text)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return spelled, python2.parse(spelled)
        except SyntaxError as error:
            errors.append(error)
        except (RecursionError, MemoryError, ValueError):
            raise PastLimit("it is too deeply nested or too complex for Python's parser") from None
    furthest = max(errors, key=lambda error: error.lineno or 1)
    version = "{}.{}".format(*sys.version_info)
    raise Malformed(f"it is not valid Python 2 or {version}: {furthest.msg}", furthest.lineno or 1)
