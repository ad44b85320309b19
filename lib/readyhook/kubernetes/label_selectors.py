"""Label selectors as the API server reads them, so that many can share one watch."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from ..errors import UsageError
from ..formats.documents import Data, number_at

_KEY = r"[A-Za-z0-9][\w./-]*"
_REQUIREMENT = re.compile(
    rf" *(?:! *(?P<absent>{_KEY})|(?P<key>{_KEY})"
    r"(?: *(?P<sign>[=!]?=|[<>](?= *\d{1,18} *$)) *(?P<value>[\w.-]*)"
    r"| +(?P<word>in|notin) *\((?P<set>[\w., -]*)\))?) *",
    re.ASCII,
)


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...]

    def holds(self, labels: Data) -> bool:
        if self.operator in ("!=", "notin"):
            return labels.get(self.key) not in self.values
        if self.key not in labels:
            return self.operator == "!"
        if self.operator in ("<", ">"):
            number, bound = number_at({"label": labels[self.key]}, "label", -1), int(self.values[0])
            return 0 <= number < bound if self.operator == "<" else number > bound
        return not self.operator or labels[self.key] in self.values


@functools.lru_cache(maxsize=1024)
def parse(selector: str) -> tuple[Requirement, ...]:
    """Raises UsageError."""
    requirements = []
    for part in re.split(r",(?![^()]*\))", selector) if selector else ():
        match = _REQUIREMENT.fullmatch(part)
        if not match:
            raise UsageError(f"{selector!r} is not a label selector such as app=web,tier!=db")
        listed = match["set"] if match["word"] else match["value"]
        values = () if listed is None else tuple(value.strip() for value in listed.split(","))
        operator = "!" if match["absent"] else match["sign"] or match["word"] or ""
        requirements.append(Requirement(match["absent"] or match["key"], operator, values))
    return tuple(requirements)


def of_map(labels: Data) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))


def matches(selector: str, labels: Data) -> bool:
    return all(requirement.holds(labels) for requirement in parse(selector))
