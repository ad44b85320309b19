"""Respell Python 2 as Python 3 of the same length, so that today's parser gives offsets into the old text."""

from __future__ import annotations

import ast
import re

from .. import patterns

_STRING_OR_COMMENT = patterns.lazy(
    r"""#[^\n]*|'''(?:[^'\\]|\\.|'(?!''))*(?:''')?|\"\"\"(?:[^"\\]|\\.|"(?!""))*(?:\"\"\")?"""
    r"""|'(?:[^'\\\n]|\\.)*'?|"(?:[^"\\\n]|\\.)*"?""",
    re.DOTALL,
)
_STATEMENT = r"(?:^|(?<=[:;]))[ \t]*"
# The first group of each pattern is replaced, and padded with spaces.
_SPELLINGS = (
    (rf"{_STATEMENT}(print|exec)\b(?=[ \t]*(?:[-\w'\"\[{{`\\]))", "_ ="),
    (r"^[ \t]*except\b[ \t]*(?:\([^()]*\)|[\w.]+)[ \t]*(,)", "|"),
    (rf"{_STATEMENT}(raise)[ \t]+[\w.]+(?:\([^()\n]*\))?[ \t]*,", "_ ="),
    (r"(<>)", "!="),
    (r"(`)", " "),
    (r"(?<![\w.])(0)\d+[lL]?(?![\w.])", "1"),
    (r"(?<![\w.])(?:0[xX][\da-fA-F]+|\d+)([lL])\b", ""),
    (r"\b([uU])[rR]['\"]", ""),
    (r"(?<![\w.])(async)\b(?![ \t]+(?:def|for|with)\b)", "_sync"),
    (r"\.(async)\b", "_sync"),
    (r"\b(?:def|lambda)\b[^\n:()]*[(,]? ?(?<!\w)(\(\w+(?:, ?\w+)+\))(?=[,):])", "_"),
)


def respell(text: str) -> str:
    code = _STRING_OR_COMMENT.sub(lambda found: found[0][0] * len(found[0]), text)
    characters = list(text)
    for pattern, spelling in _SPELLINGS:
        for found in re.finditer(pattern, code, re.MULTILINE):
            characters[found.start(1) : found.end(1)] = spelling.ljust(len(found[1]))
    # In Python 2 these are not escapes, as in a Windows path.
    return re.sub(r"\\(?=[uUN])", "/", "".join(characters))


def parse(text: str) -> ast.Module:
    """Python 2 lets tabs and spaces be mixed, with a tab stop at every eighth column."""
    try:
        return ast.parse(text)
    except TabError:
        lines = text.split("\n")
    indents = [line[: len(line) - len(line.lstrip(" \t"))] for line in lines]
    tree = ast.parse("\n".join(indent.expandtabs() + line[len(indent) :] for indent, line in zip(indents, lines)))
    for node in ast.walk(tree):
        for line, column in ("lineno", "col_offset"), ("end_lineno", "end_col_offset"):
            if hasattr(node, column):
                indent = indents[getattr(node, line) - 1]
                setattr(node, column, getattr(node, column) - len(indent.expandtabs()) + len(indent))
    return tree
