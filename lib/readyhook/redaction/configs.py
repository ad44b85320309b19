"""The secrets in a config file of any syntax, to be masked where a validator or a log quotes them."""

from __future__ import annotations

import re
from typing import Iterable

from .. import textfiles
from .lines import Line, mask_lines, masked_values

# Too short or too common to be secret; masking these would garble a log.
_COMMON = (
    r"(?is).{0,5}|localhost|127\.0\.0\.1|0\.0\.0\.0|production|development|staging|testing|default|latest|stable"
    r"|enabled|disabled|verbose|warning|notice|critical|postgres|postgresql|mariadb|(?:c|en_us)\.utf-?8"
)


def secrets_of(data: bytes) -> set[str]:
    """The values and words that a diff would mask, but for paths: a message is no use without those."""
    text = textfiles.decode_leniently(data)
    # No program quotes a comment, and its words are those of any message.
    text = "" if "\0" in text else re.sub(r"(?m)(?:^|\s)#\s.*|^\s*[#;].*", "", text)
    lines = [Line("", (), line) for line in text.split("\n")]
    found = masked_values(lines, ())
    for line, shown in zip(lines, mask_lines(lines, ())):
        found.update(_words(line.value) - _words(shown) if shown != line.value else ())
    return {each for each in found if not (each.startswith("/") and each.count("/") > 1)}


def uncommon(values: Iterable[str]) -> set[str]:
    """Those that are worth masking in a log."""
    return {each for each in values if not re.fullmatch(_COMMON, each)}


def _words(line: str) -> set[str]:
    return set(re.findall(r"[^\s\"'=:;,@{}<>()]+", line))
