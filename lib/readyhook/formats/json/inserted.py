"""Find the values that a template has put in JSON and its reader would not get, and escape or quote them."""

from __future__ import annotations

import json
import re
from typing import Sequence

from .. import inserts, values
from ..rendered import DATA, OWN, TYPED, Piece, is_harmless, text_of

_QUOTE = re.compile(r'\\.|"').findall
_CONSTANTS = {"True": "true", "False": "false", "None": "null", "": "null"}


def quoted(pieces: Sequence[Piece]) -> str:
    """Raises Refused."""
    written: list[str] = []
    in_string, last = False, ""  # and the last character that is not a blank
    waiting = list(reversed(pieces))
    while waiting:
        piece = waiting.pop()
        if piece.parts and not in_string and last != ":":
            waiting += reversed(piece.parts)
            continue
        following = "" if in_string or piece.kind == OWN else text_of(waiting[:-3:-1]).lstrip()[:1]
        text = piece.text if piece.kind == OWN else _in_string(piece) if in_string else _bare(piece, last, following)
        if text is None:
            line = "".join(written).count("\n") + 1
            raise inserts.in_doubt(f"the text on line {line}", "an escape or a comma", "tojson")
        written.append(text)
        in_string ^= _QUOTE(text).count('"') % 2 == 1
        last = text.rstrip()[-1:] or last
    return "".join(written)


def _in_string(piece: Piece) -> str | None:
    meant = piece.original if piece.quoter == "escape" else piece.text
    if not piece.quoter and re.search(inserts.ESCAPE, meant) and _is_json(f'"{meant}"'):
        return None
    if piece.text == meant and is_harmless(meant):
        return meant
    if _is_json(f'"{piece.text}"') and json.loads(f'"{piece.text}"') == meant:
        return piece.text
    return json.dumps(meant, ensure_ascii=False)[1:-1]


def _bare(piece: Piece, last: str, following: str) -> str | None:
    """Outside a string there is only syntax, so text that is JSON is meant as that."""
    text, is_whole = piece.text, last in ("", ":", "[", ",") and following in ("", ",", "]", "}")
    if piece.kind == DATA:
        is_right = _is_json(text) or not is_whole
        return text if is_right else json.dumps(values.tree(piece.original), ensure_ascii=False)
    if piece.kind == TYPED and is_whole:
        return _CONSTANTS.get(text, text)
    if piece.hides_values and not _is_json(text):
        return None
    if not is_whole or not (last or following) or _is_json(text):
        return text
    if last != ":" and (_is_json(f"[{text}]") or _is_json(f"{{{text}}}")):
        return text
    if _is_json(f'{{"": {text}}}') or re.fullmatch(r"True|False|None|[-+.0-9]+|[\[{].*[\]}]", text):
        return None
    return json.dumps(piece.original if piece.quoter else text, ensure_ascii=False)


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_constant=int, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True
