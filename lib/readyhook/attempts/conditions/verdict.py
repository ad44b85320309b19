"""Judge a document by `expect` and `fail_if`."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ...errors import did_you_mean
from ...redaction import MASK
from ..options import Options
from ..outcome import FAILED, READY, WAITING, Outcome
from ..scope import Scope
from .evaluation import MOST_FACTS, Evaluation, Fact
from .operators import NoValue, Undecided
from .values import shown

_MOST_KEYS_SEARCHED = 200


class _Result(NamedTuple):
    met: bool
    facts: list[Fact]
    doubt: Undecided | None = None


def judge(scope: Scope, options: Options, document: object, what: str = "it", *, conceal: bool = False) -> Outcome:
    """Judge parsed JSON, which a reason calls `what`. Raises Cancelled when the scope ends.

    - `failed` if a `fail_if` is met: `fail_if is met: status.phase is "Failed"`.
    - `waiting` if an `expect` is not met: `up is 2, total is 3`, or `it has no status.phase`. The outcome is `absent`
      if it is known to be false. Also if a `fail_if` meets a value of the wrong kind.
    - `ready` otherwise, with the values that `expect` read. Without `expect` the reason is "".

    Values under names that look secret are masked, and with `conceal` all are. It leaves `keep_reply` to the caller,
    who puts the document in the `reply` of the target's ready outcome.
    """
    scope.stage = "its conditions are still being worked out: simplify them"
    unjudged = None
    for expression in options.fail_if:
        result = _result(scope, expression, document)
        if result.met:
            return Outcome(
                FAILED, f"fail_if is met: {_describe_result(result, what, conceal)}".rstrip(": "), by_request=True
            )
        if result.doubt and not isinstance(result.doubt, NoValue):
            unjudged = Outcome(WAITING, f"fail_if cannot be judged: {_describe_result(result, what, conceal)}")
    facts: list[Fact] = []
    for expression in options.expect:
        result = _result(scope, expression, document)
        if not result.met:
            reason = _describe_result(result, what, conceal) or "expect is not met"
            return Outcome(WAITING, reason, _hint(result), absent=not result.doubt)
        facts += result.facts
    return unjudged or Outcome(READY, _describe_result(_Result(True, facts), what, conceal))


def _result(scope: Scope, expression: ast.expr, document: object) -> _Result:
    evaluation = Evaluation(document, scope.remaining)
    try:
        return _Result(evaluation.test(expression, {}), evaluation.facts)
    except Undecided as doubt:
        return _Result(False, evaluation.facts, doubt)
    except RecursionError:
        return _Result(False, [], Undecided("it is nested too deeply"))


def _describe_result(result: _Result, what: str, conceal: bool) -> str:
    said = list(dict.fromkeys(_describe_fact(fact, what, conceal) for fact in result.facts[:MOST_FACTS]))
    values = ", ".join([*said, "..."] if len(result.facts) > MOST_FACTS else said)
    return "; ".join(filter(None, [values, str(result.doubt or "")]))


def _describe_fact(fact: Fact, what: str, conceal: bool) -> str:
    value, path = fact.value, fact.value.path(conceal)
    if fact.kind == "lacks":
        return f"{what} has no {path}"
    secret = conceal or value.is_secret
    if fact.kind == "has":
        return f"len({path}) is {MASK if secret and isinstance(value.data, str) else len(value.data)}"
    return f"{path} is {shown(value.data, secret=secret)}"


def _hint(result: _Result) -> str:
    """For a missing key, which may be a slip that no waiting mends."""
    for value, kind in result.facts:
        if kind != "lacks" or not value.parent or not value.key or value.parent.is_secret:
            continue
        if value.key.in_document or not value.key.may_be_shown_as_key:
            continue
        whole, key = value.parent.data, value.key.data
        if isinstance(whole, list) and isinstance(key, str):
            path = value.parent.path(conceal=True)
            return f"{path} is a list: write {path}[0], or all(... for each in {path})"
        if isinstance(whole, dict) and isinstance(key, str) and len(whole) <= _MOST_KEYS_SEARCHED:
            keys = [each for each in whole if isinstance(each, str) and len(each) <= 100]
            for each in keys:
                if each.startswith((f"{key}-", f"{key}.", f"{key} ")):
                    return f"a key such as {each} is written {value.parent.path(conceal=True)}[{shown(each)}]"
            guess = did_you_mean(key[:100], keys)
            if guess:
                return f"there is no key {key}{guess}"
            if value.parent.is_root and len(result.facts) > 1 and key.isidentifier():
                return f'if {key} is meant as text, quote it: "{key}"'
    return ""
