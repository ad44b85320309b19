"""Durations as people type them: 90, 90s, 500ms, 5m, 1h30m; and times as servers send them."""

from __future__ import annotations

import re

from .errors import UsageError

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_PART = rf"({_NUMBER})\s*(ms|s|m|h)\s*"
_LONGEST = 366 * 86400


def seconds(value: object, name: str) -> float:
    """Return a number or a typed duration as seconds. Raises UsageError, which names the option."""
    result = -1.0
    if isinstance(value, str):
        text = value.strip()
        if re.fullmatch(_NUMBER, text):
            result = float(text)
        elif re.fullmatch(f"(?:{_PART})+", text):
            result = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    elif isinstance(value, (int, float)) and not isinstance(value, bool):
        result = value
    elif hasattr(value, "total_seconds"):
        result = value.total_seconds()
    if not 0 <= result <= _LONGEST:
        raise UsageError(f"{name} must be a duration such as 30, 90s or 5m, up to a year, not {value!r}")
    return float(result)


def positive(value: object, name: str) -> float:
    if not seconds(value, name):
        raise UsageError(f"{name} must be more than 0")
    return seconds(value, name)


def timestamp(text: str | None) -> float:
    """Read an RFC 3339 time. Go's zero time, which means never, is 0."""
    import calendar

    parts = re.fullmatch(r"(\d+)-(\d+)-(\d+)T(\d+):(\d+):(\d+)(\.\d+)?(?:Z|([-+])(\d+):(\d+))", text or "")
    if not parts:
        return 0.0
    offset = int(f"{parts[8]}1") * (int(parts[9]) * 3600 + int(parts[10]) * 60) if parts[8] else 0
    return max(0.0, calendar.timegm(tuple(map(int, parts.groups()[:6]))) + float(parts[7] or 0) - offset)
