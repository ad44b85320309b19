"""What an unquoted YAML scalar means to the Go programs that read our files. It is neither YAML 1.1 nor 1.2."""

from __future__ import annotations

import json
import math
import re
from typing import Any

_NULLS = ("", "~", "null", "Null", "NULL")
_WORDS: dict[str, Any] = {
    **dict.fromkeys(_NULLS),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_OLD_BOOLEANS = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF"), False),
}
# Go stops at 64 bits, and Python refuses to convert thousands of digits.
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
# A number or a date to some reader of YAML 1.1 or 1.2.
_NUMERIC = re.compile(
    r"(?i)(?=[-+.0-9].)(?:[-+]?(?:0_*[box][-+0-9a-f_]+|[0-9_]*(?:\.[0-9_]*)?(?:e[-+]?[0-9_]+)?|\.inf|\.nan"
    r"|[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?)"
    r"|[0-9]{4}-[0-9][0-9]?-[0-9][0-9]?(?:[t \t]+[0-9][0-9]?:[0-9].*)?)|[0-9]"
)
_BLOCK = re.compile(r"[!-~](?:[ -~]*[!-~])?(?:\n+[ -~]*[!-~])+\n?")


def is_text(text: str) -> bool:
    """Whether every reader takes this unquoted scalar for text."""
    return not (text in _WORDS or text in _OLD_BOOLEANS or text in ("<<", "=") or _NUMERIC.fullmatch(text))


def shown(text: str) -> str:
    """Text as a diff has it: in quotes if it could pass for another type."""
    return text if is_text(text) and text not in ("[]", "{}") else json.dumps(text)


def fits_a_block(text: str) -> bool:
    """Whether it has several lines, and needs no indicator but `|` or `|-`."""
    return "\n" in text and _BLOCK.fullmatch(text) is not None


def as_json(text: str) -> Any:
    """A number in JSON, however long."""
    return int(text) if text.lstrip("-").isdigit() else float(text)


def as_go(text: str) -> Any:
    """`010` is 8 and `1e3` is a number, but `no` and `22:22` are text. So are dates and `.inf`, which JSON lacks."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    integer = _INTEGER.fullmatch(digits)
    if integer:
        number = int(digits, 8 if integer["octal"] else 0)
        if -(2**63) <= number < 2**64:
            return number
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def as_kubectl(text: str) -> Any:
    """Like `as_go`, but `yes`, `no`, `on` and `off` are booleans."""
    return _OLD_BOOLEANS[text] if text in _OLD_BOOLEANS else as_go(text)


def as_typed(text: str) -> str | None:
    """Everything but null stays the text that was typed: `1.10`, `01234`, `no`."""
    return None if text in _NULLS else text


def as_lossless(text: str) -> Any:
    """A boolean, null or number only if nothing is lost: `8080` and `0.5` are numbers, `1.10` and `0644` are text."""
    value = as_go(text)
    return text if type(value) in (int, float) and repr(value) != text else value
