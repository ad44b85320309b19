"""Work out a checked expression over a document, and keep the values that account for the result.

A test is true, false or undecided. `or` and `any` are true if one part is, and `and` and `all` false if one is,
whatever the rest; anything else that touches an undecided part is undecided.
"""

from __future__ import annotations

import ast
from typing import Callable, Dict, Iterable, Iterator, NamedTuple, TypeVar

from . import operators, syntax
from .operators import NoValue, Undecided
from .values import Value

MOST_FACTS = 8
_MOST_BUILT = 1_000_000

_Names = Dict[str, Value]
_T = TypeVar("_T")


class Fact(NamedTuple):
    value: Value
    # "is", "has" so many members, or "lacks".
    kind: str


class Evaluation:
    """`step` is called often, and ends the work by raising."""

    def __init__(self, document: object, step: operators.Step) -> None:
        self.facts: list[Fact] = []
        self._root = Value(document, is_root=True)
        self._step = step
        self._built = 0

    def test(self, node: ast.expr, names: _Names) -> bool:
        """Raises Undecided."""
        if isinstance(node, ast.BoolOp):
            return self._settle(lambda each: self.test(each, names), node.values, isinstance(node.op, ast.Or))
        return operators.truth(self._read(node, names).data)

    def _settle(self, test: Callable[[_T], bool], parts: Iterable[_T], decisive: bool) -> bool:
        """Look for one part with the decisive result, and keep only the facts of the parts that matter."""
        before, doubt = self.facts, None
        others: list[Fact] = []
        try:
            for part in parts:
                self.facts = []
                try:
                    if test(part) == decisive:
                        others = self.facts
                        return decisive
                except Undecided as undecided:
                    # A value of the wrong kind is a graver doubt than one that is not there yet.
                    if doubt is None or (isinstance(doubt, NoValue) and not isinstance(undecided, NoValue)):
                        doubt, others = undecided, self.facts + (others if decisive else [])
                        continue
                if len(others) <= MOST_FACTS and (decisive or doubt is None):
                    others += self.facts
            if doubt:
                raise doubt
            return not decisive
        finally:
            self.facts = before + others[: MOST_FACTS + 1]

    def _note(self, value: Value, kind: str) -> None:
        # These two say the most, and must not be crowded out by the members of a long list.
        if kind == "lacks" or (kind == "has" and not value.in_document):
            self.facts.insert(0, Fact(value, kind))
            del self.facts[MOST_FACTS + 1 :]
        elif len(self.facts) <= MOST_FACTS and value.in_document:
            self.facts.append(Fact(value, kind))

    def _read(self, node: ast.expr, names: _Names) -> Value:
        value = self._value(node, names)
        self._note(value, "is")
        return value

    def _value(self, node: ast.expr, names: _Names) -> Value:
        self._step()
        if isinstance(node, ast.Constant):
            return Value(node.value)
        if isinstance(node, ast.Name):
            if node.id in syntax.CONSTANTS:
                return Value(syntax.CONSTANTS[node.id])
            if node.id in names:
                return names[node.id]
            return self._root if node.id == "self" else self._member(self._root, Value(node.id))
        if isinstance(node, ast.Attribute):
            return self._member(self._value(node.value, names), Value(node.attr))
        if isinstance(node, ast.Subscript):
            return self._member(self._value(node.value, names), self._value(syntax.index_of(node), names))
        return Value(self._compute(node, names), is_computed=True)

    def _compute(self, node: ast.expr, names: _Names) -> object:
        if isinstance(node, ast.Compare):
            left = self._read(node.left, names)
            for sign, operand in zip(node.ops, node.comparators):
                right = self._read(operand, names)
                if not operators.compare(sign, left.data, right.data, self._step):
                    return False
                left = right
            return True
        if isinstance(node, ast.BinOp):
            return operators.calculate(node.op, self._read(node.left, names).data, self._read(node.right, names).data)
        if isinstance(node, ast.UnaryOp):
            if isinstance(node.op, ast.Not):
                return not self.test(node.operand, names)
            change = ast.Sub() if isinstance(node.op, ast.USub) else ast.Add()
            return operators.calculate(change, 0, self._read(node.operand, names).data)
        if isinstance(node, ast.BoolOp):
            # As a value it is one of its operands, as in `(restarts or 0) < 3`.
            for operand in node.values[:-1]:
                data = self._read(operand, names).data
                if operators.truth(data) == isinstance(node.op, ast.Or):
                    return data
            return self._read(node.values[-1], names).data
        if isinstance(node, ast.Call):
            assert isinstance(node.func, ast.Name)
            if node.func.id == "len":
                return self._length(node.args[0], names)
            return self._quantify(node.args[0], names, node.func.id == "any")
        if isinstance(node, (ast.List, ast.Tuple)):
            return self._list(self._read(each, names).data for each in node.elts)
        assert isinstance(node, (ast.GeneratorExp, ast.ListComp))
        return self._list(self._generate(node.elt, node.generators, names))

    def _member(self, whole: Value, key: Value) -> Value:
        data, name = whole.data, key.data
        if (isinstance(data, dict) and isinstance(name, str) and name in data) or (
            isinstance(data, list) and type(name) is int and -len(data) <= name < len(data)
        ):
            return Value(whole.data[name], whole, key)
        self._note(Value(None, whole, key), "lacks")
        raise NoValue

    def _length(self, node: ast.expr, names: _Names) -> int:
        value = self._value(node, names)
        if not isinstance(value.data, (list, dict, str)):
            self._note(value, "is")
            raise operators.wrong_kind("{} has no length", value.data)
        self._note(value, "has")
        return len(value.data)

    def _members(self, node: ast.expr, names: _Names) -> Iterator[Value]:
        whole = self._value(node, names)
        if not isinstance(whole.data, (list, dict)) or not whole.data:
            self._note(whole, "is")
        if isinstance(whole.data, dict):
            return (Value(key, whole, Value(key), is_key=True) for key in whole.data)
        if isinstance(whole.data, list):
            return (Value(member, whole, Value(index)) for index, member in enumerate(whole.data))
        raise operators.wrong_kind("{} has no members", whole.data)

    def _bind(self, clause: ast.comprehension, member: Value, names: _Names) -> _Names | None:
        """The names for one turn of a generator, or None if an `if` leaves it out."""
        self._step()
        assert isinstance(clause.target, ast.Name)
        bound = {**names, clause.target.id: member}
        return bound if all(self.test(each, bound) for each in clause.ifs) else None

    def _generate(self, element: ast.expr, clauses: list[ast.comprehension], names: _Names) -> Iterator[object]:
        if not clauses:
            value = self._value(element, names)
            # To say that a chosen member is an object adds nothing to the values that chose it.
            if not isinstance(value.data, (dict, list)):
                self._note(value, "is")
            yield value.data
            return
        for member in self._members(clauses[0].iter, names):
            bound = self._bind(clauses[0], member, names)
            if bound:
                yield from self._generate(element, clauses[1:], bound)

    def _list(self, members: Iterable[object]) -> list[object]:
        built = []
        for member in members:
            self._built += 1
            if self._built > _MOST_BUILT:
                raise Undecided(f"it builds lists of more than {_MOST_BUILT:,} members in all")
            built.append(member)
        return built

    def _quantify(self, node: ast.expr, names: _Names, decisive: bool) -> bool:
        """`any` if true is decisive, and `all` if false is."""

        def of_member(member: Value) -> bool:
            self._step()
            self._note(member, "is")
            return operators.truth(member.data)

        def of_turns(element: ast.expr, clauses: list[ast.comprehension], outer: _Names) -> bool:
            def turn(member: Value) -> bool:
                bound = self._bind(clauses[0], member, outer)
                return of_turns(element, clauses[1:], bound) if bound else not decisive

            if not clauses:
                return self.test(element, outer)
            return self._settle(turn, self._members(clauses[0].iter, outer), decisive)

        if isinstance(node, (ast.GeneratorExp, ast.ListComp)):
            return of_turns(node.elt, node.generators, names)
        if isinstance(node, (ast.List, ast.Tuple)):
            return self._settle(lambda each: self.test(each, names), node.elts, decisive)
        return self._settle(of_member, self._members(node, names), decisive)
