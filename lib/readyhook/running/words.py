"""A command is split into words as a shell would split it, and is run without one.

What needs a shell is refused, since half a command would pass for the whole: an unquoted `;`, `|`, `&`, `<` or `>`, or
a second line. Write `sh -c '...'` for those. An `&` within a URL's query is part of its word. A line that is indented
or starts with a flag continues the command.
"""

from __future__ import annotations

import os
import re

from ..errors import UsageError

_QUOTED = r"""(?s)\\.|'[^']*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
# An & between two fields of a form or a URL is none, and nor is a line break before an indented word or a flag.
_OPERATOR = r"[|<>;]+|&&|(?<!\S)&|&(?![\w.%\[\]-]+=)|(?<=\S)[ \t\r]*\n+(?=[^\s-])"


def split(command: object, name: str) -> list[str]:
    """Take a list of words, or text that is split as a shell would split it. Raises UsageError."""
    if isinstance(command, str):
        command = _of_text(command, name)
    if not isinstance(command, (list, tuple)):
        raise UsageError(f"{name} must be text, or a list of texts")
    words = [str(word) if type(word) is int or isinstance(word, os.PathLike) else word for word in command]
    if not all(isinstance(word, str) for word in words):
        raise UsageError(f"{name} must be text, or a list of texts")
    if not words or not words[0] or "\0" in "".join(words):
        raise UsageError(f"{name} must be a command")
    return words


def _of_text(text: str, name: str) -> list[str]:
    import shlex

    # shlex would keep the line break after a backslash.
    text = re.sub(_QUOTED, lambda found: "" if found[0] == "\\\n" else found[0], text)
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UsageError(f"{name} cannot be split into words: {str(error).lower()}") from None
    # Of `a && b` only `a` would run, and its success would pass for that of both.
    unquoted = re.sub(r"\?\S*", lambda query: re.sub(r"(?<!&)&\b", "_", query[0]), re.sub(_QUOTED, "_", text))
    operator = re.search(_OPERATOR, unquoted)
    if operator:
        what = f"{operator[0]} would be an argument" if operator[0].strip() else "a second line would be arguments"
        raise UsageError(f"{name} runs no shell, so {what}; quote it, or write sh -c '...'")
    return words
