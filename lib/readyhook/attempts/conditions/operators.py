"""What comparisons and arithmetic mean for JSON values. None of them runs for long without calling `step`."""

from __future__ import annotations

import ast
import math
import operator
from typing import Any, Callable

Step = Callable[[], object]

# The most comparisons of characters between two steps.
_SEARCH_STRIDE = 2**22
_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list", dict: "an object"}


class Undecided(Exception):
    """It is neither true nor false of this document. The text says why, if the values alone do not."""


class NoValue(Undecided):
    """Because a value is missing or null, which is usual while a service starts."""


def wrong_kind(complaint: str, *values: object) -> Undecided:
    """The complaint has a {} for the kind of each value."""
    if any(value is None for value in values):
        return NoValue()
    return Undecided(complaint.format(*(_KINDS.get(type(value), "a value") for value in values)))


def truth(value: object) -> bool:
    # Kubernetes and many commands write their booleans as text.
    if isinstance(value, str) and len(value) <= 5 and value.lower() in ("false", "no", "off", "0"):
        raise Undecided("that is text: compare it with ==")
    _refuse_nan(value)
    return bool(value)


def compare(sign: ast.cmpop, left: Any, right: Any, step: Step) -> bool:
    _refuse_nan(left, right)
    if isinstance(sign, (ast.Eq, ast.Is, ast.NotEq, ast.IsNot)):
        return _equal(left, right, step) == isinstance(sign, (ast.Eq, ast.Is))
    if isinstance(sign, (ast.In, ast.NotIn)):
        return _contains(right, left, step) == isinstance(sign, ast.In)
    if not ((_is_number(left) and _is_number(right)) or (isinstance(left, str) and isinstance(right, str))):
        raise wrong_kind("{} cannot be compared with {}", left, right)
    return bool(_ORDERS[type(sign)](left, right))


def calculate(sign: ast.operator, left: Any, right: Any) -> float:
    if not (_is_number(left) and _is_number(right)):
        raise wrong_kind("arithmetic needs numbers, not {} and {}", left, right)
    try:
        # Each raises OverflowError past 1,024 bits, before a power could take minutes to work out.
        rough = _ARITHMETIC[type(sign)](float(left), float(right))
        if not isinstance(rough, float) or not math.isfinite(rough):
            raise OverflowError
        return _ARITHMETIC[type(sign)](left, right)  # type: ignore[no-any-return]
    except ZeroDivisionError:
        raise NoValue("it divides by zero") from None
    except OverflowError:
        raise Undecided("a number is out of range") from None


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def _refuse_nan(*values: object) -> None:
    if any(isinstance(value, float) and math.isnan(value) for value in values):
        raise NoValue


def _equal(left: object, right: object, step: Step) -> bool:
    """Unlike in Python, true is not 1."""
    pending = [iter([(left, right)])]
    while pending:
        step()
        pair = next(pending[-1], None)
        if pair is None:
            pending.pop()
            continue
        one, other = pair
        if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            pending.append(zip(one, other))
        elif isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            pending.append(zip(one.values(), map(other.get, one)))
        elif isinstance(one, (list, dict)) or one != other or isinstance(one, bool) != isinstance(other, bool):
            return False
    return True


def _contains(whole: object, part: object, step: Step) -> bool:
    if isinstance(whole, list):
        return any(_equal(member, part, step) for member in whole)
    if not isinstance(whole, (dict, str)) or not isinstance(part, str):
        raise wrong_kind("{} cannot be looked for in {}", part, whole)
    if isinstance(whole, dict):
        return part in whole
    stride = _SEARCH_STRIDE // (len(part) + 1) + 1
    for start in range(0, len(whole) - len(part) + 1, stride):
        step()
        if whole.find(part, start, start + stride + len(part)) >= 0:
            return True
    return False
