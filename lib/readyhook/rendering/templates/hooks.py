"""Have Jinja compile templates with calls to a Watcher. Each call hands back what it gets, so no byte changes."""

from __future__ import annotations

import re
from typing import Any, Iterator

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from ...formats.rendered import own
from ...redaction.files import names_a_secret
from .trace import FILTERS, Expression, Trace
from .undefined import Gaps

_NAME = "readyhook"
_KEEPING_THE_VALUE = (*FILTERS, "string", "default", "d", "mandatory", "b64encode", "b64decode", "urlencode")
_TOLERANT_FILTERS = ("default", "d", "mandatory")
_CAPTURING = (nodes.Macro, nodes.CallBlock, nodes.AssignBlock, nodes.FilterBlock)


class Watcher:
    """Follows one render, in an environment that is used for nothing else."""

    def __init__(self, environment: Any, trace: Trace | None = None, gaps: Gaps | None = None) -> None:
        self.trace, self.gaps = trace, gaps
        self._main: object = None
        setattr(environment, _NAME, self)
        environment.code_generator_class = type("Generator", (_Generator, environment.code_generator_class), {})

    @property
    def has_seen_a_template(self) -> bool:
        return self._main is not None

    def is_ours(self, environment: object, name: str | None) -> bool:
        """Whether it is the template or one that it includes. Ansible also compiles its variables and lookups."""
        if self._main is None:
            self._main = environment
            return True
        return name is not None and environment is self._main


class _Generator:
    environment: Any
    name: str | None
    write: Any
    visit: Any
    _is_traced = _is_in_block = False

    def visit_Template(self, node: nodes.Template, frame: Any = None) -> None:
        watcher: Watcher = getattr(self.environment, _NAME)
        is_ours = watcher.is_ours(self.environment, self.name)
        if watcher.gaps and is_ours:
            _WithGaps(watcher.gaps, self.name).visit(node)
            if watcher.gaps.collect:
                _without_lookups(node)
        if watcher.trace and watcher.trace.follows_values:
            self._is_traced = is_ours
            _WithTrace(watcher.trace, is_ours).visit(node)
        elif watcher.trace and is_ours:
            _note_only_secrets(node)
        node.set_environment(self.environment)
        super().visit_Template(node, frame)  # type: ignore[misc]

    def visit_Call(self, node: nodes.Call, frame: Any, **settings: Any) -> None:
        """A hook is called directly, since a sandbox would look into its arguments."""
        if not _is_hook(node):
            super().visit_Call(node, frame, **settings)  # type: ignore[misc]
            return
        name = node.node.name  # type: ignore[attr-defined]
        self.write(f"environment.{name}(")
        for argument in node.args:
            self.write("lambda: " if name.endswith(".attempt") and argument is node.args[-1] else "")
            self.visit(argument, frame)
            self.write(", ")
        self.write(")")

    def start_write(self, frame: Any, node: Any = None) -> None:
        """Filter blocks, call blocks and recursive loops are written by this, not as an Output."""
        super().start_write(frame, node)  # type: ignore[misc]
        self._is_in_block = self._is_traced and isinstance(node, (nodes.FilterBlock, nodes.CallBlock, nodes.For))
        if self._is_in_block:
            self.write(f"environment.{_NAME}.trace.block(environment.{_NAME}.trace.begin(), ")

    def end_write(self, frame: Any) -> None:
        if self._is_in_block:
            self.write(")")
        super().end_write(frame)  # type: ignore[misc]


def _hook(name: str, line: int, *arguments: object) -> nodes.Call:
    given = [each if isinstance(each, nodes.Node) else nodes.Const(each, lineno=line) for each in arguments]
    return nodes.Call(nodes.EnvironmentAttribute(f"{_NAME}.{name}", lineno=line), given, [], None, None, lineno=line)


def _is_hook(node: nodes.Node) -> bool:
    callee = getattr(node, "node", None)
    return isinstance(callee, nodes.EnvironmentAttribute) and callee.name.startswith(f"{_NAME}.")


def _unhooked(node: Any) -> Any:
    """The expression as it was written, where `_WithGaps` has been first."""
    return _unhooked(node.args[-1]) if isinstance(node, nodes.Call) and _is_hook(node) and node.args else node


def _statement(name: str, line: int) -> nodes.Stmt:
    return nodes.ExprStmt(_hook(name, line), lineno=line)


class _WithTrace(NodeTransformer):
    def __init__(self, trace: Trace, is_ours: bool) -> None:
        self._trace, self._is_ours = trace, is_ours

    def generic_visit(self, node: Any, *arguments: Any, **settings: Any) -> Any:
        node = super().generic_visit(node)
        if self._is_ours and isinstance(node, _CAPTURING):
            node.body = [
                _statement("trace.begin", node.lineno),
                *node.body,
                _statement("trace.end_capture", node.lineno),
            ]
        if self._is_ours and isinstance(node, (nodes.Import, nodes.FromImport)):
            return [_statement("trace.begin", node.lineno), node, _statement("trace.end_capture", node.lineno)]
        return node

    def visit_Output(self, node: nodes.Output) -> nodes.Output:
        if not self._is_ours:
            return self.generic_visit(node)  # type: ignore[no-any-return]
        children: list[nodes.Expr] = []
        before = ""  # the template's own text since the last value
        for child in node.nodes:
            if isinstance(child, nodes.TemplateData):
                before += child.data
            else:
                site, line = self._trace.site(([own(before)] if before else [], _expression(child))), child.lineno
                before, child = "", _hook("trace.output", line, _hook("trace.open", line, site), self.visit(child))
            children.append(child)
        if before:
            children.append(_hook("trace.own", node.lineno, self._trace.site([own(before)])))
        node.nodes = children
        return node

    def visit_Filter(self, node: nodes.Filter) -> nodes.Expr:
        name = _name(node)
        facts = (name, _mapped_filter(node.node), _expression(node)._replace(constants=())) if name in FILTERS else None
        self.generic_visit(node)
        if name == "format":
            self._note_arguments(node)
        if not facts or node.node is None or _filters_a_block(node):
            return node
        site = self._trace.site(facts)
        if name == "join":
            if not (self._is_ours and len(node.args) == 1 and not node.kwargs):
                return node
            node.args = [_hook("trace.given", node.lineno, site, node.args[0])]
        node.node = _hook("trace.given", node.lineno, site, node.node)
        return _hook("trace.filtered", node.lineno, site, node)

    def visit_Call(self, node: nodes.Call) -> nodes.Expr:
        self.generic_visit(node)
        if isinstance(node.node, nodes.Getattr) and node.node.attr == "format":
            self._note_arguments(node)
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Expr:
        node.nodes = [self._operand(self.visit(each)) for each in node.nodes]
        return node

    def visit_Add(self, node: nodes.BinExpr) -> nodes.Expr:
        node.left, node.right = self._operand(self.visit(node.left)), self._operand(self.visit(node.right))
        return node

    visit_Mod = visit_Add

    def _note_arguments(self, call: nodes.Call | nodes.Filter) -> None:
        call.args = [self._operand(each) for each in call.args]
        for each in call.kwargs:
            each.value = self._operand(each.value)

    def _operand(self, node: nodes.Expr) -> nodes.Expr:
        is_value = self._is_ours and not isinstance(node, (nodes.Const, nodes.Add))
        return _hook("trace.operand", node.lineno, node) if is_value else node


def _name(node: nodes.Node | None) -> str:
    """That of a filter, without its collection."""
    return node.name.rpartition(".")[2] if isinstance(node, nodes.Filter) else ""


def _expression(node: nodes.Node) -> Expression:
    outer = _unhooked(node)
    while _name(outer) in ("indent", "trim", "string"):
        outer = _unhooked(outer.node)
    adds_quotes = any(re.search("[\"']", str(each.value)) for each in node.find_all(nodes.Const))
    variable = _variable(node)
    is_words = re.search(r"(?i)(?:args|arguments|opts|options|flags|params|parameters)\Z", variable) is not None
    return Expression(_name(outer) == "safe", list(_constants(node)), adds_quotes, names_a_secret(variable), is_words)


def _variable(node: nodes.Node | None) -> str:
    """The last name in `{{ db.password | trim }}`, or ""."""
    node = _unhooked(node)
    if isinstance(node, nodes.Filter) and _name(node) in _KEEPING_THE_VALUE:
        return _variable(node.node)
    if isinstance(node, nodes.Getitem):
        return next(_constants(node.arg), "")
    return node.attr if isinstance(node, nodes.Getattr) else node.name if isinstance(node, nodes.Name) else ""


def _constants(node: nodes.Node | None) -> Iterator[str]:
    """The texts of its own that an expression may come to, as in `"# " if off`."""
    node = _unhooked(node)
    if isinstance(node, nodes.Const) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, nodes.CondExpr):
        yield from (*_constants(node.expr1), *(_constants(node.expr2) if node.expr2 else [""]))
    elif isinstance(node, (nodes.And, nodes.Or)):
        yield from (*_constants(node.left), *_constants(node.right))
    elif isinstance(node, nodes.Filter) and _name(node) in ("default", "d", "ternary"):
        yield from (text for each in node.args for text in _constants(each))


def _mapped_filter(node: nodes.Node | None) -> list[str]:
    """The name and the first argument of what a `map` applies."""
    node = node.node if isinstance(node, nodes.Filter) and _name(node) == "list" else node
    texts = [next(_constants(each), "") for each in node.args[:2]] if _name(node) == "map" else []  # type: ignore[union-attr]
    return [text.rpartition(".")[2] for text in texts[:1]] + texts[1:]


def _filters_a_block(node: Any) -> bool:
    """Jinja wants the filters of a block as one unbroken chain."""
    return node is None or (isinstance(node, nodes.Filter) and _filters_a_block(node.node))


def _note_only_secrets(template: nodes.Template) -> None:
    for output in list(template.find_all(nodes.Output)):
        for place, child in enumerate(output.nodes):
            if names_a_secret(_variable(child)):
                output.nodes[place] = _hook("trace.secret", child.lineno, child)


def _without_lookups(template: nodes.Template) -> None:
    """One of Ansible's may run a command or store a password, which it must not do with a gap in its arguments."""
    for call in list(template.find_all(nodes.Call)):
        if isinstance(call.node, nodes.Name) and call.node.name in ("lookup", "query", "q"):
            call.node = nodes.EnvironmentAttribute(f"{_NAME}.gaps.skip")


class _WithGaps(NodeTransformer):
    """Passes through `Gaps.use` each value that must be defined where it stands."""

    def __init__(self, gaps: Gaps, name: str | None) -> None:
        self._gaps, self._name = gaps, name

    def generic_visit(self, node: Any, *arguments: Any, **settings: Any) -> Any:
        if isinstance(node, nodes.Test) and node.name.rpartition(".")[2] in ("defined", "undefined"):
            return node
        if _name(node) in _TOLERANT_FILTERS:
            return node
        super().generic_visit(node)
        if isinstance(node, nodes.Output):
            node.nodes = [each if isinstance(each, nodes.TemplateData) else self._whole(each) for each in node.nodes]
        elif isinstance(node, nodes.If):
            node.test = self._whole(node.test)
        elif isinstance(node, nodes.For):
            node.iter = self._whole(node.iter)
        elif isinstance(node, nodes.Assign):
            node.node = self._attempt(node.node)
        elif isinstance(node, nodes.CondExpr):
            node.test = self._use(node.test)
        elif isinstance(node, nodes.Concat):
            node.nodes = [self._use(each) for each in node.nodes]
        elif isinstance(node, nodes.BinExpr):
            node.left = self._use(node.left)
            node.right = node.right if isinstance(node, (nodes.And, nodes.Or)) else self._use(node.right)
        elif isinstance(node, (nodes.Compare, nodes.Operand)):
            node.expr = self._use(node.expr)
        elif isinstance(node, (nodes.UnaryExpr, nodes.Filter)) and not _filters_a_block(node):
            node.node = self._use(node.node)  # type: ignore[arg-type]
        return node

    def _use(self, node: nodes.Node) -> nodes.Expr:
        return _hook("gaps.use", node.lineno, self._gaps.site(self._name, node.lineno), node)

    def _attempt(self, node: nodes.Node) -> nodes.Expr:
        return _hook("gaps.attempt", node.lineno, self._gaps.site(self._name, node.lineno), node)

    def _whole(self, node: nodes.Node) -> nodes.Expr:
        return self._attempt(self._use(node))
