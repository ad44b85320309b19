"""Mask the secrets in a message, a command line or a program's output, and leave the rest of it."""

from __future__ import annotations

import itertools
import re
from typing import Iterable

from . import shapes, values

MASK = "***"
# How much of a text is looked at to show its start. A secret that is cut in two would no longer be recognised.
_LOOK_AHEAD = 16 * 1024
# Each costs a pass over the text.
_MAX_REPEATED = 200


def mask(text: str, known: Iterable[str] = ()) -> str:
    """Mask the `known` secrets, and whatever stands where secrets do, wherever it is repeated. Line ends stay."""
    spans = list(shapes.spans(text))
    found = dict.fromkeys(filter(is_distinctive, (text[start:end] for start, end in spans)))
    return _without(text, [*spans, *values.spans(text, [*known, *itertools.islice(found, _MAX_REPEATED)])])


def is_distinctive(value: str) -> bool:
    """Whether a value that is masked in one place is worth masking in all. `auth: true` gives no `true` away."""
    return 4 <= len(value) <= _LOOK_AHEAD and value.lower() not in ("true", "false", "null", "none")


def mask_start(text: str, length: int, known: Iterable[str] = ()) -> str:
    """Like `mask`, but cut to a length, at a cost that does not grow with the rest."""
    shown = mask(text[: length + _LOOK_AHEAD], known)
    return shown if len(shown) <= length else f"{shown[:length]}..."


def mask_url(url: str) -> str:
    """Like `mask`, for a text that is one URL."""
    # Hidden first, or the "@" or the name of a parameter inside one secret would start another.
    return mask(_without(url, shapes.in_one_url(url))) if "@" in url or "=" in url else url


def mask_tokens(text: str) -> str:
    """Mask every long word with a digit, for the output of a program whose job is to print credentials."""
    return re.sub(r"[\w+.=-]{20,}", lambda word: MASK if re.search(r"\d", word[0]) else word[0], text)


def secrets_in(text: str) -> set[str]:
    """The secrets of a command line or a setting, to be masked wherever else they turn up."""
    return {text[start:end] for start, end in shapes.spans(text)} - {"", MASK}


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    pieces: list[str] = []
    done = 0
    for start, end in merged:
        pieces += text[done:start], "\n".join(MASK if line else "" for line in text[start:end].split("\n"))
        done = end
    return "".join(pieces) + text[done:]
