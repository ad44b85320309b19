"""Show a command. Any bare word of it may be a password, so only what is known to be harmless is shown."""

from __future__ import annotations

import os
import re
from typing import Sequence

from .text import MASK, mask

_OPTION = r"-[A-Za-z]\Z|--[a-z]+(?:-[a-z]+)*(?:=|\Z)"


def harmless_words(words: Sequence[str]) -> list[str]:
    """The program, the names of its options, and paths in folders that exist. Each other word is masked."""
    return [mask(words[0]), *map(_shown, words[1:])]


def _shown(word: str) -> str:
    option = re.match(_OPTION, word)
    if option:
        return option[0] + (MASK if option.end() < len(word) else "")
    folder = os.path.dirname(word)
    return word if re.fullmatch(r"/[\w./-]+", word) and folder.strip("/") and os.path.isdir(folder) else MASK
