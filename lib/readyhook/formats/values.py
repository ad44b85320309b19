"""Bring the values that callers pass down to JSON's types, or refuse them without quoting them."""

from __future__ import annotations

import enum
import json
import math
import os
import re
from typing import Any, Callable, Iterator, Mapping, Sequence, Tuple, Union

from ..errors import PastLimit, RenderError
from ..textfiles import MAX_BYTES

Where = Tuple[Union[str, int], ...]

MAX_DEPTH = 100
MAX_VALUES = 1_000_000

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


class Tagged:
    """A YAML value whose tag, such as `!reset`, is part of its meaning."""

    def __init__(self, tag: str, value: Any) -> None:
        self.tag, self.value = tag, value


def check_size(data: Any, name: str, max_depth: int = MAX_DEPTH) -> None:
    """Raises PastLimit, also for a list that holds itself."""
    level, values, characters = [data], 1, 0
    for _ in range(max_depth + 1):
        below: list[Any] = []
        for value in level:
            if isinstance(value, str):
                characters += len(value)
            elif isinstance(value, (list, tuple)):
                below += value
            elif isinstance(value, (dict, Mapping)):
                below += value.keys()
                below += value.values()
            if values + len(below) > MAX_VALUES or characters > MAX_BYTES:
                raise PastLimit(f"{name} is past the limit of {MAX_VALUES:,} values or {MAX_BYTES >> 20} MiB")
        if not below:
            return
        level, values = below, values + len(below)
    raise too_deep(name)


def too_deep(name: str) -> PastLimit:
    return PastLimit(f"{name} is nested deeper than the limit of {MAX_DEPTH} levels")


def scalar(value: object) -> str | int | float | bool | None:
    """Return the value as exactly one of these types. Raises RenderError with a reason that follows its name."""
    if type(value) is not str:
        if isinstance(value, enum.Enum):
            return scalar(value.value)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int):
            if value.bit_length() > 4096:
                raise RenderError("it is too long a number; pass it as a string")
            return int(value)
        if isinstance(value, float):
            if not math.isfinite(value):
                raise RenderError("it is not a finite number; pass it as a string")
            return float(value)
        if not isinstance(value, (str, os.PathLike)):
            raise RenderError(f"it is of type {type(value).__name__}; pass it as a string")
        value = "".join([os.fsdecode(value), ""])  # str() would keep some subclasses
    found = _UNWRITABLE.search(value)
    if found:
        raise RenderError("it holds a NUL character" if found[0] == "\0" else "it is not valid Unicode")
    return value


def spelled(value: object) -> str:
    """The one spelling of a value as text: `true`, `false`, a number as Python prints it, nothing for None."""
    value = scalar(value)
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def tree(value: Any, text: Callable[[str], str] = str, where: Where = (), *, typed_keys: bool = False) -> Any:
    """Copy nested data whose size has been checked, passing each string that is not a key through `text`.

    A key that is a number becomes text, unless `typed_keys`.
    """
    if not isinstance(value, str):
        if isinstance(value, (list, tuple)):
            return [tree(entry, text, (*where, index), typed_keys=typed_keys) for index, entry in enumerate(value)]
        if isinstance(value, (dict, Mapping)):
            copy = {
                _key(key, where, typed_keys): tree(entry, text, (*where, str(key)), typed_keys=typed_keys)
                for key, entry in value.items()
            }
            if len(copy) < len(value):
                raise RenderError(f"{path(where)} has the same key as a number and as a string")
            return copy
        if isinstance(value, Tagged):
            return Tagged(value.tag, tree(value.value, text, where))
    try:
        value = scalar(value)
    except RenderError as error:
        raise RenderError(f"{path(where)}: {error}") from None
    return text(value) if isinstance(value, str) else value


def _key(key: object, where: Where, typed: bool) -> object:
    if isinstance(key, bool) or not isinstance(key, (str, int)):
        raise RenderError(f"{path(where)} has a key of type {type(key).__name__}; quote it")
    try:
        return scalar(key) if typed else spelled(key)
    except RenderError as error:
        raise RenderError(f"a key of {path(where)}: {error}") from None


def containers(data: Any, where: Where = ()) -> Iterator[tuple[Where, Any]]:
    """Each list and map with its place, the outer ones first."""
    data = data.value if isinstance(data, Tagged) else data
    if isinstance(data, (dict, list)):
        yield where, data
        for step, entry in entries(data):
            yield from containers(entry, (*where, step))


def entries(holder: object) -> list[tuple[Any, Any]]:
    """The keys or the indexes, with their values. Whatever is no list or map has none."""
    return list(holder.items() if isinstance(holder, dict) else enumerate(holder) if isinstance(holder, list) else ())


def merged(old: Any, new: Any, append: bool = False) -> Any:
    """Maps are merged at every depth, and any other value replaces the old one, but for a list with `append`."""
    if append and isinstance(old, list) and isinstance(new, list):
        return old + [new[place] for place in lacking(old, new)]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {**old, **{key: merged(old.get(key), entry, append) for key, entry in new.items()}}


def lacking(old: list[Any], new: list[Any]) -> list[int]:
    """The places of the new items that the old list lacks."""
    return [place for place, item in enumerate(new) if item not in old and item not in new[:place]]


def keys_at(data: Any, dotted: str) -> list[tuple[str, ...]]:
    """Each chain of keys that a path such as `log-opts.max-file` names. A key may hold dots itself."""
    found: list[tuple[str, ...]] = []
    for key, entry in data.items() if isinstance(data, dict) else ():
        if key == dotted:
            found.append((key,))
        elif isinstance(key, str) and dotted.startswith(f"{key}."):
            found += [(key, *rest) for rest in keys_at(entry, dotted[len(key) + 1 :])]
    return found


def without(data: dict[Any, Any], keys: Sequence[str]) -> dict[Any, Any]:
    if keys[1:]:
        return {**data, keys[0]: without(data[keys[0]], keys[1:])}
    return {key: entry for key, entry in data.items() if key != keys[0]}


def fraction(text: str) -> str:
    """One spelling for all those of a decimal number with a point or an exponent, without rounding it."""
    found = re.fullmatch(r"([-+]?)([0-9]*)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]{1,9}))?", text)
    if not found:
        return text
    sign, whole, part, exponent = found.groups("")
    digits = (whole + part).lstrip("0")
    power = int(exponent or 0) - len(part) + len(digits) if digits else 0
    return f"{sign.strip('+')}0.{digits.rstrip('0')}e{power}"


def path(where: Where) -> str:
    """Name a place in nested data: `services.web.ports[0]`."""
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{printable(step)}" for step in where)
    return steps[1:] if steps.startswith(".") else steps or "the top level"


def printable(name: str) -> str:
    """A name as it can stand in a message of one line."""
    return name if name.isprintable() and name else json.dumps(name)


def canonical(value: Any) -> str:
    """Text that is equal only for equal data. Python's own `==` holds 1, 1.0 and True to be the same."""
    return json.dumps(value, sort_keys=True, default=lambda tagged: {"\0": [tagged.tag, tagged.value]})
