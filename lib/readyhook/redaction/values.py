"""Find secrets whose value is known, also where a server repeats one with the escapes of a URL, JSON or HTML,
and where we have spelled one for a shell, Compose, YAML or systemd."""

from __future__ import annotations

import bisect
import re
from typing import Iterable, Iterator

_ESCAPE = (
    r"(?i)%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}|\\u[0-9a-f]{4}|\\[\\/'\"$`]"
    r"|\$\$|%%|'\\''|''"
    r"|&(?:amp|lt|gt|quot|apos|#[0-9]{1,6}|#x[0-9a-f]{1,5});"
)
# A shorter one counts only as a whole word, or "1" would garble everything.
_DISTINCTIVE = 6


def spans(text: str, secrets: Iterable[str]) -> Iterator[tuple[int, int]]:
    # A program may print one line of a key, and a form writes a space as a plus.
    lines = {line for secret in secrets for line in (secret, *map(str.strip, secret.splitlines())) if line}
    wanted = {each for line in lines for each in (line, line.replace(" ", "+"), _unescaped(line)[0])}
    yield from _occurrences(text, wanted)
    plain, ends, shifts = _unescaped(text if wanted else "")
    for start, end in _occurrences(plain, wanted) if ends else ():
        yield start + shifts[bisect.bisect(ends, start)], end + shifts[bisect.bisect(ends, end)]


def _occurrences(text: str, wanted: Iterable[str]) -> Iterator[tuple[int, int]]:
    for secret in filter(text.__contains__, wanted):
        literal = re.escape(secret)
        pattern = literal if len(secret) >= _DISTINCTIVE else rf"(?<![\w.]){literal}(?!\w|\.\w)"
        yield from (found.span() for found in re.finditer(pattern, text))


def _unescaped(text: str) -> tuple[str, list[int], list[int]]:
    """Also return where each escape ends in the result, and how far the text is ahead before and after each."""
    ends: list[int] = []
    shifts = [0]

    def unescape(found: re.Match[str]) -> str:
        character = _character(found[0])
        shifts.append(shifts[-1] + len(found[0]) - len(character))
        ends.append(found.end() - shifts[-1])
        return character

    return re.sub(_ESCAPE, unescape, text) if any(map(text.__contains__, "%\\&$'")) else text, ends, shifts


def _character(escape: str) -> str:
    if escape[0] in "$'" or escape == "%%":
        return escape[0]
    if escape[0] == "%":
        return bytes.fromhex(escape.replace("%", "")).decode(errors="replace")
    if escape[0] == "\\":
        return chr(int(escape[2:], 16)) if escape[2:] else escape[1]
    import html

    return html.unescape(escape)
