"""Spell a variable so that every named reader gets its value back, or say why none can."""

from __future__ import annotations

import re
from typing import Iterator

from ...errors import Malformed, RenderError, did_you_mean
from .. import values
from .readers import READERS

# Every reader takes these as they stand.
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*").fullmatch
is_plain = re.compile(r"[\w@%+=:,./-]*").fullmatch
_DOCKER_MAX_LINE = 64 * 1024 - 1
# dash or bash refuses these, or gives back a value of its own.
_SHELL_OWN = re.compile(
    r"_|E?UID|PPID|GROUPS|S?RANDOM|SECONDS|LINENO|OPTIND|SHELLOPTS|BASH(?:OPTS|PID|_VERSINFO)|EPOCH(?:SECONDS|REALTIME)"
).fullmatch


def reader_names(readers: object, _option: str = "") -> tuple[str, ...]:
    """Check one name or several. Raises RenderError."""
    names = tuple(dict.fromkeys(map(str, readers if isinstance(readers, (list, tuple, set)) else [readers])))
    for name in names or ("nothing",):
        if name not in READERS:
            shown = values.printable(name)
            raise RenderError(f"a reader is one of {', '.join(READERS)}, not {shown}{did_you_mean(name, READERS)}")
    return names


def check_key(key: object, readers: tuple[str, ...]) -> None:
    """Raises RenderError with the reason, if a reader would not give the name back."""
    if not isinstance(key, str):
        raise RenderError(f"its name is of type {type(key).__name__}; quote it")
    if not _PLAIN_KEY(key):
        for name in readers:
            if not (key.isprintable() and re.fullmatch(READERS[name].key, key)):
                raise RenderError(f"that is not a name that {READERS[name].title} can read; use letters, digits and _")
    elif "shell" in readers and _SHELL_OWN(key):
        raise RenderError("shells keep that name for themselves")


def quote(text: str, readers: tuple[str, ...], key: str = "K", *, expanding: bool = False) -> str:
    """Return what to put after the `=`. Raises RenderError with the reason, and without the value.

    `expanding` asks for quotes in which the caller can put a `${NAME}` for the readers to expand.
    """
    if "docker" in readers and len(f"{key}={text}".encode()) > _DOCKER_MAX_LINE:
        raise RenderError(f"it is longer than the 64 KiB a line that {READERS['docker'].title} can read")
    if is_plain(text):
        return text
    # Compose is the default, so its file may well have other readers that nobody has named.
    for wanted in [("compose", "shell", "systemd"), readers] if readers == ("compose",) else [readers]:
        for spelling in _spellings(text, wanted):
            if (spelling[0] == '"' or not expanding) and all(read_back(name, spelling) == text for name in wanted):
                return spelling
    raise RenderError(_why_not(text, readers))


def _spellings(text: str, readers: tuple[str, ...]) -> Iterator[str]:
    """The candidates, from the most portable and easiest to read."""

    def escaped(quote: str, characters: str) -> str:
        table = {ord(character): "\\" + {"\n": "n", "\r": "r"}.get(character, character) for character in characters}
        return f"{quote}{text.translate(table)}{quote}"

    # python-dotenv before 1.2.4 misreads a backslash before the closing quote; an empty `${:-}` parts the two.
    if "docker" in readers or ("dotenv" in readers and text.endswith("\\")):
        yield text
    if readers == ("dotenv",) and text.endswith("\\"):
        yield escaped('"', '\\"\n\r').replace("${", "${:-$}{")[:-1] + '${:-}"'
    if not re.search(r"['\\\r\n]", text):
        yield f"'{text}'"
    yield escaped('"', '\\"$\n\r')
    yield escaped('"', '\\"\n\r').replace("${", "${:-$}{")
    yield "'" + text.replace("'", "'\\''") + "'"
    # What remains serves only sets of readers.
    yield escaped('"', '\\"$`')
    yield escaped('"', '\\"$')
    yield escaped('"', '\\"')
    yield escaped("'", "\\'")
    yield text


def read_back(reader: str, spelling: str) -> str | None:
    """What a reader gets for this text after the `=`. None if that is not literal, or not one whole value."""
    line = f"K={spelling}\n"
    try:
        # The next line shows that the value does not run on into it.
        entries = [(entry.value, entry.match.end()) for entry in READERS[reader].scan(f"{line}N=\n")]
    except Malformed:
        return None
    return entries[0][0] if len(entries) == 2 and entries[0][1] == len(line) else None


def _why_not(text: str, readers: tuple[str, ...]) -> str:
    for name in readers:
        if not any(read_back(name, spelling) == text for spelling in _spellings(text, (name,))):
            fault = "holds a Unicode noncharacter"
            if name == "docker":
                fault = "holds a newline" if "\n" in text else "ends in a carriage return"
            return f"it {fault}, which {READERS[name].title} cannot read"
    *others, last = (READERS[name].title for name in readers)
    return f"no one spelling of its value suits {', '.join(others)} and {last}; give each reader its own file"
