"""See through Jinja and Go templates without rendering them."""

from __future__ import annotations

import re

from .. import patterns

# Stands for text that only rendering could tell. It is a letter, so Python and YAML both accept it in a name.
UNKNOWN = "\u01c2"

# Each pattern gives up at the next opening mark, so that unclosed marks cost linear time.
EXPRESSION = r"""\{\{(?:[^'"{}]|'[^'\n]*'|"[^"\n]*"|\{(?!\{)|\}(?!\})){0,4000}\}\}"""
STATEMENT = r"\{%(?:[^{%]|\{(?!%)|%(?!\})){0,4000}%\}|(?<!\$)\{#(?:[^{#]|\{(?!#)|#(?!\})){0,20000}#\}"

_TAG = patterns.lazy(rf"{EXPRESSION}|{STATEMENT}")
_REST_OF_LINE = patterns.lazy(rf"(?:[ \t]|{STATEMENT})*$", re.MULTILINE)


def is_templated(text: str) -> bool:
    return "{{" in text or "{%" in text or UNKNOWN in text


def blank(text: str) -> str:
    """Return the text with its tags blanked out and every offset kept. All branches of an `if` remain."""
    pieces: list[str] = []
    done = 0
    line_is_empty = True
    for tag in _TAG.finditer(text):
        between = text[done : tag.start()]
        _, newline, tail = between.rpartition("\n")
        line_is_empty = (line_is_empty or bool(newline)) and not tail.strip()
        # An expression with a line to itself stands for whole lines, which are better left out than guessed.
        if not tag[0].startswith("{{") or (line_is_empty and _REST_OF_LINE.match(text, tag.end())):
            pieces += between, re.sub(r"[^\n]", " ", tag[0])
        else:
            pieces += between, UNKNOWN * len(tag[0])
            line_is_empty = False
        done = tag.end()
    return "".join(pieces) + text[done:]


def operand(expression: str) -> str:
    """An expression as it can stand before a filter."""
    expression = expression.strip()
    return expression if re.fullmatch(r"[\w.]+", expression) else f"({expression})"


def names_used(text: str) -> set[str]:
    """The names that an expression may look up, and some more: filters and words in strings."""
    return set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", text))
