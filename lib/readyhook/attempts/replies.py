"""With `keep_reply`, a target's report has `reply`: the JSON or text that made it ready, and null until then.

- An object or a list is parsed, to at most 64 levels. Anything else stays text unless a condition reads it as JSON, so
  the version `1.10` does not become 1.1. `NaN` and `Infinity` become null.
- For Kubernetes it is the object, or for several the list of the ready ones.
- The target's own credentials are masked in it. Other secrets are not, since they may be what you asked for. Use
  `no_log` on such a task.
"""

from __future__ import annotations

import math
import re
from typing import Collection

from ..redaction import mask, values
from .outcome import NotYet
from .scope import Scope

# Ansible and `json` both recurse through a result.
_MAX_DEPTH = 64


def fit_to_keep(scope: Scope, reply: object, secrets: Collection[str]) -> object:
    """Return a copy that is valid JSON and repeats none of the target's own secrets. Raises NotYet."""
    known = [secret for secret in list(secrets) if secret]
    scope.stage = "its reply is still being copied"

    def copy(data: object, depth: int) -> object:
        scope.remaining()
        if depth > _MAX_DEPTH:
            raise NotYet(f"its reply is nested more than {_MAX_DEPTH} deep, which keep_reply cannot keep")
        if isinstance(data, dict):
            return {copy(key, depth): copy(member, depth + 1) for key, member in data.items()}
        if isinstance(data, list):
            return [copy(member, depth + 1) for member in data]
        if isinstance(data, str):
            text = data if data.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", data)
            return mask(text, known) if known and any(values.spans(text, known)) else text
        return None if isinstance(data, float) and not math.isfinite(data) else data

    return copy(reply, 0)
