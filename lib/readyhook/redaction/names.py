"""Secrets that are known by the name they go under."""

from __future__ import annotations

import re
from typing import Iterable, Mapping

_SECRET_NAME = (
    r"(?i)pass|pwd|secret|token|credential|auth|private|signature|cookie|(?<!target_)session|salt|bearer|webhook"
    r"|(?:api|access|licen[sc]e|ssh)[_.-]?key|keys?(?:$|[_.-])|(?:^|[_.-])(?:pw|sig|jwt|dsn|pin|psk)(?:$|[_.-])"
    r"|(?<![a-z])encrypt$"
)


def looks_secret(name: str) -> bool:
    """Whether a variable, option or parameter of this name is likely to hold a secret."""
    return re.search(_SECRET_NAME, name) is not None


def variable_secrets(variables: Mapping[str, object], *, inherited: bool = False) -> set[str]:
    """The values of those that look secret. An `inherited` environment also has PWD, SSH_AUTH_SOCK and session ids."""
    values = {str(value) for name, value in variables.items() if value and looks_secret(name)}
    return {value for value in values if not inherited or (len(value) >= 6 and value[0] != "/")}


def header_secrets(headers: Iterable[tuple[str, str]]) -> set[str]:
    """Return each header's value, and its last word, which in "Bearer TOKEN" is the token."""
    return {part for _, value in headers for part in (value, value.rpartition(" ")[2])}
