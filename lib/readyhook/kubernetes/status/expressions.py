"""`condition` and `expect` replace the test for the kind, and `fail_if` adds to it.

- A `condition` is taken at its word. `Available` is true throughout a stalled rollout, which the test for the kind
  catches. With `condition=exists` an object only has to be there.
- With `expect` nothing is idle, and only `fail_if` and `max_restarts` fail the wait. With both a `condition` and an
  `expect`, both must hold.
- An expression sees an object as `kubectl get -o json` prints it. A status or a condition from before the latest change
  meets neither `expect` nor `fail_if`.
- A Secret's values can be tested, in base64. No report shows them, and its `reply` has no `data` or annotations.
- `max_restarts` counts the restarts of all containers of a pod since the first look. It covers the pods of a workload
  or a Service, and those that a custom resource owns.
- `condition`, `expect` and `min_count` cannot go with `gone`.
"""

from __future__ import annotations

from ...attempts.conditions import verdict as conditions
from ...attempts.options import Options
from ...attempts.outcome import FAILED, WAITING
from ...attempts.scope import Scope
from ...formats.documents import Data, map_at, text_at
from .. import resources
from ..resources import Item
from .assessments import Assessment, is_outdated, waiting


def judge(scope: Scope, options: Options, item: Item) -> Assessment:
    """With only a `fail_if`, which is not met, it is ready and has no reason."""
    verdict = _judge(scope, options, item)
    outdated = [each for each in item.conditions if is_outdated(item, each)]
    if verdict.state == WAITING or not outdated:
        return verdict
    # The verdict stands if it is the same without what those conditions say.
    status = map_at(item.data, "status")
    blanked = [{"type": each.get("type")} if each in outdated else each for each in status["conditions"]]
    if _judge(scope, options, item.with_status({**status, "conditions": blanked})).state == verdict.state:
        return verdict
    names = ", ".join(text_at(each, "type") for each in outdated)
    return waiting(f"these conditions are from before the latest change: {names}")


def reply(item: Item) -> Data:
    """A report is printed and logged, so a Secret leaves out its values, and the annotations that may repeat them."""
    document = _document(item)
    if item.is_a(resources.SECRETS):
        document.pop("data", None)
        document["metadata"] = metadata = dict(map_at(document, "metadata"))
        metadata.pop("annotations", None)
    return document


def _judge(scope: Scope, options: Options, item: Item) -> Assessment:
    stage = scope.stage
    outcome = conditions.judge(scope, options, _document(item), conceal=item.is_a(resources.SECRETS))
    scope.stage = stage
    hint = outcome.hint if isinstance(outcome.hint, str) else ""
    return Assessment(outcome.state, outcome.reason, hint=hint, by_request=outcome.state == FAILED)


def _document(item: Item) -> Data:
    """As `kubectl get -o json` prints it."""
    group, version = item.resource.group, item.resource.version
    return {"apiVersion": f"{group}/{version}" if group else version, "kind": item.resource.kind, **item.data}
