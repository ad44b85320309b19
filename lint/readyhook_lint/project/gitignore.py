"""Paths matched as .gitignore matches them, by pathspec."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import warnings
from typing import Iterable

# pathspec also matches all that is below a match, while git judges each folder and file by itself. So a pattern and a
# path both end in one of these marks, which no folder further up has.
_FILE, _FOLDER = "\0", "\1"
_ESCAPE_OR_SET = r"\\.|\[[!^]?\]?(?:\[:\w+:\]|(?!\[:\w+:\])[^\]])*\]"
_CLASSES = {"alnum": "A-Za-z0-9", "alpha": "A-Za-z", "digit": "0-9", "lower": "a-z", "upper": "A-Z", "space": " \t"}
# Each one multiplies the time that a failing match can take.
_MAX_STARS = 6
_MAX_LENGTH = 1000


class Patterns:
    """Patterns that are relative to a folder. As in git, one that is malformed matches nothing."""

    def __init__(self, folder: str, lines: Iterable[str]) -> None:
        self._prefix = os.path.join(folder, "")
        globs = [(re.sub(r"^!|(?:(?<![\\ ])|(?<=\\ )) +$", "", line), line) for line in lines]
        self._patterns = [(_literal(glob), glob, line) for glob, line in reversed(globs)]
        self._by_name: dict[str, list[tuple[str, str]]] = {}  # most names recur, and few patterns may match each

    @property
    def malformed(self) -> list[str]:
        return [line for _, glob, line in reversed(self._patterns) if not _compiled(glob)]

    def last_match(self, path: str, is_folder: bool) -> bool | None:
        """What the last pattern that matches this very path says; None if none does."""
        relative = path[len(self._prefix) :] + (_FOLDER if is_folder else _FILE)
        name = relative.rpartition("/")[2]
        if name not in self._by_name:
            self._by_name[name] = [(glob, line) for literal, glob, line in self._patterns if literal in name]
        for glob, line in self._by_name[name]:
            if (pattern := _compiled(glob)) and pattern.match(relative if "/" in glob[:-1] else name):
                return not line.startswith("!")
        return None

    def covers(self, path: str, is_folder: bool = False) -> bool:
        """Whether the path matches, or a folder above it does."""
        while self._patterns and path.startswith(self._prefix) and path != self._prefix:
            if self.last_match(path, is_folder):
                return True
            path, is_folder = os.path.dirname(path), True
        return False


def _literal(glob: str) -> str:
    """Text that the name of every match holds. Most patterns then need never be compiled."""
    last = re.sub(_ESCAPE_OR_SET, "*", glob[:_MAX_LENGTH].replace("\\/", "/")).rstrip("/").rpartition("/")[2]
    return max(last.replace("?", "*").split("*"), key=len)


def _respelled(token: re.Match[str]) -> str:
    """pathspec knows no classes such as [:digit:], and would split a set at a slash."""
    return re.sub(r"\[:(\w+):\]|(?<!\\)/", lambda found: _CLASSES.get(found[1], ""), token[0])


@functools.lru_cache(maxsize=None)
def _compiled(glob: str) -> re.Pattern[str] | None:
    """None if it is malformed."""
    import pathspec

    if len(glob) > _MAX_LENGTH:
        return None
    mark = _FOLDER if glob.endswith("/") else f"[{_FILE}{_FOLDER}]"
    glob = re.sub(_ESCAPE_OR_SET, _respelled, re.sub(r"^/|/$", "", glob))
    glob = re.sub(r"(?<=[^/*\\])\*+|\*\*(?=[^/*])", "*", re.sub(r"\*{3,}", "**", glob))
    wildcards = re.sub(_ESCAPE_OR_SET, "", glob)
    if not glob or "[" in wildcards or "\\" in wildcards or len(re.findall(r"\*\*?", wildcards)) > _MAX_STARS:
        return None
    with warnings.catch_warnings(), contextlib.suppress(ValueError, re.error):
        warnings.simplefilter("ignore", FutureWarning)  # from `re`, about sets such as [[a]
        [pattern] = pathspec.GitIgnoreSpec.from_lines([re.sub(r"/\*\*$", "/**/*", f"/{glob}") + mark]).patterns
        return pattern.regex
    return None
