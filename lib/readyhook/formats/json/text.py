"""Read JSON as strictly as any program does. An error gives the line and never quotes a value."""

from __future__ import annotations

import json
import re
from typing import Any, Callable

from ...errors import Malformed, PastLimit
from ..values import check_size


def parse(data: bytes | str, name: str, **hooks: Any) -> Any:
    """The hooks are those of `json.loads`. Raises Malformed."""

    def refuse(constant: str) -> None:
        raise ValueError(constant)

    text = data.decode("utf-8", "replace") if isinstance(data, bytes) else data
    try:
        return json.loads(text, parse_constant=refuse, **hooks)
    except json.JSONDecodeError as error:
        cause = "it starts with a byte order mark" if text.startswith("\ufeff") else error.msg.lower()
        cause = "it is empty" if not text.strip() else re.sub("( starting)? at$", "", cause)
        cause = "JSON has no comments" if text.startswith(("//", "/*", "#"), error.pos) else cause
        problem = Malformed(f"{name} is not valid JSON at line {error.lineno}: {cause}", error.lineno)
    except Malformed as error:
        problem = error
    except ValueError:
        problem = Malformed(f"{name} is not valid JSON: it holds a number that JSON cannot express")
    except RecursionError:
        problem = PastLimit(f"{name} is nested too deeply")
    raise problem


def load(data: bytes | str, name: str, number: Callable[[str], Any] | None = None) -> Any:
    """Like `parse`, but within our limits, and with no key twice: readers differ on which of the two counts."""
    value = parse(data, name, object_pairs_hook=_without_repeats, parse_int=number, parse_float=number)
    check_size(value, name)
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    built: dict[str, Any] = {}
    for key, value in pairs:
        if key in built:
            raise Malformed(f"the key {json.dumps(key)} appears twice")
        built[key] = value
    return built
