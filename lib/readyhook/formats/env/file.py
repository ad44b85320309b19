"""An env file: from variables or text, whole or merged into what is there."""

from __future__ import annotations

import re
from typing import Any, Callable, Iterable, Mapping, Sequence

from ...errors import RenderError, UsageError
from ...options import Option
from ...redaction import Line
from ...textfiles import MAX_BYTES
from .. import values
from ..content import EXACT, MERGE, UNSET, Comparison, Content, FormatOptions, WholeMessage, encoded, lines_of_data
from ..rendered import Piece
from . import writer as env_writer
from .readers import FORGIVING, MAX_VARIABLES, READERS, Entry

# Linux starts no program whose environment holds a longer variable.
_MAX_EXEC_STRING = 128 * 1024
_ONLY_CR = "its lines end in a carriage return alone; save it with LF or CRLF"


class Options(FormatOptions):
    readers = Option(
        env_writer.reader_names,
        ("compose",),
        "READER",
        "The programs that read the file. `compose`, the default, is Compose's `env_file` and `.env`; `docker` is "
        "`docker run --env-file`; `shell` is a POSIX shell; `systemd` is `EnvironmentFile=`; `dotenv` is "
        "python-dotenv.",
        flags=["--reader"],
        choices=list(READERS),
        names=True,
    )
    merge = MERGE
    unset = UNSET
    exact = EXACT


class EnvFile(Content):
    """An env file, which is the same if each of its `readers` gets the same values.

    | Reader | Is | Cannot take |
    |---|---|---|
    | `compose` | Compose's `env_file` and `.env` | |
    | `docker` | `docker run --env-file`; Compose's `format: raw` | a newline, a last CR, a line of 64 KiB |
    | `shell` | a POSIX shell, with `set -a; . FILE` | names that shells keep, such as `UID` |
    | `systemd` | `EnvironmentFile=` | Unicode noncharacters |
    | `dotenv` | python-dotenv, with `interpolate=True` | |

    - None can take NUL. A value is refused if no one spelling suits all readers. `docker` knows no quotes, so it shares
      only simple values with the others.
    - `True` and `False` are written `true` and `false`, `None` as nothing, and a number as Python prints it.
      Variables that are given as a map get no `export`.
    - Text is written as it stands, but for a byte order mark and CRLF. It is refused if a reader cannot parse it, or
      two would get different values. For `shell`, an `export` in text is part of its meaning.
    - An existing file that holds anything but assignments and comments is replaced. `merge` refuses it instead, but
      keeps the lines that systemd and python-dotenv pass over, such as `[section]`.
    - There is a warning for a value over 128 KiB, which Linux passes to no program. There is another for a last
      backslash that python-dotenv before 1.2.4 would misread.
    """

    OPTIONS = Options
    TAKES_DATA = IS_VARIABLES = IS_PRIVATE = True

    def __init__(self, name: str, source: Mapping[str, Any] | str | None, options: Mapping[str, object]) -> None:
        own = Options.of(options)
        self._readers, self.merges, self._unset = own.readers, own.merge, set(own.unset)
        self._grammars = READERS
        self._source: Mapping[str, Any] | str | None = None
        self._texts: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._exports: set[str] = set()  # of text to merge
        if self._unset and not own.merge:
            raise RenderError("unset works only with merge; without it, the file holds just what you pass")
        super().__init__(name, source, options)

    def _take(self, source: Mapping[str, Any] | str) -> None:
        self._source = source
        text = self._checked(source) if isinstance(source, str) else None
        if text is not None and not self.merges:
            self.data = encoded(text)
            return
        self._spell(source if text is None else self._literals(text))
        self._exports = self._exported(text or "")
        for key in self._exports.difference(self._texts):
            raise WholeMessage(f"cannot merge {key} into {self._name}: it is exported without a value")
        for key in self._unset.intersection(self._texts):
            raise WholeMessage(f"cannot both set and unset {key} in {self._name}")
        self.data = encoded("".join([self._line(key, "\n", self._exports) for key in self._spellings]))
        if self.merges:
            self._grammars = FORGIVING  # only now, since what is given is held to the strict ones

    @staticmethod
    def variable_maps(data: Any) -> Iterable[tuple[values.Where, Any]]:
        return [((), data)]

    def portable(self) -> Any:
        return self._source

    @classmethod
    def from_portable(cls, name: str, source: Any, options: Mapping[str, object]) -> Content:
        return cls(name, source, {**options, "exact": False})  # it has been made so

    def against(self, current: bytes | None) -> Comparison:
        has_nothing_to_set = self.merges and current is None and not self.data
        return Comparison(None, same_meaning=True) if has_nothing_to_set else super().against(current)

    def diff_lines(self, data: bytes) -> list[Line]:
        entries = self._grammars[self._readers[0]].scan(_decode(data))
        shown = {key: match["value"] or "" if value is None else value for key, value, match in entries}
        return [line for key in sorted(shown) for line in lines_of_data(shown[key], f"{key}=", (key,))]

    def warnings(self, neighbours: Callable[[], list[str]]) -> list[str]:
        found = [
            f"{key} in {self._name} ends in a backslash, so python-dotenv must be 1.2.4 or later to read the file"
            for key, spelling in (self._spellings.items() if "dotenv" in self._readers else ())
            if spelling.endswith(("\\'", '\\"')) and self._texts[key].endswith("\\")
        ]
        if len(self.data or b"") < _MAX_EXEC_STRING:
            return found
        return found + [
            f"{key} in {self._name} is over 128 KiB, so Linux will start no program with it in its environment"
            for key, text in self._texts.items()
            if len(f"{key}={text}".encode()) >= _MAX_EXEC_STRING
        ]

    def _meaning(self, data: bytes) -> Mapping[str, object]:
        text = _decode(data)
        readings = [self._reading(text, reader) for reader in self._readers]
        meaning = {key: [reading.get(key) for reading in readings] for reading in readings for key in reading}
        # Variables cannot say whether they are exported, but text can, and it matters without `set -a`.
        for key in self._exported(text) if self._is_text else ():
            meaning.setdefault(key, []).append("export")
        return meaning

    def _quoted(self, pieces: Sequence[Piece]) -> str:
        from . import inserted

        return inserted.quoted(pieces, self._readers)

    def _exported(self, text: str) -> set[str]:
        entries = self._grammars["shell"].scan(text) if "shell" in self._readers else ()
        return {key for key, _, match in entries if match["export"]}

    def _line(self, key: str, newline: str, exports: set[str]) -> str:
        return f"{'export ' if key in exports else ''}{key}={self._spellings[key]}{newline}"

    def _reading(self, text: str, reader: str) -> dict[str, object]:
        """Each variable as one reader gets it. One that is not literal stands for its source and what that uses."""
        found: dict[str, object] = {}
        whole = None
        for key, value, match in self._grammars[reader].scan(text):
            source = match["value"]
            if reader == "shell" and source is None:
                continue  # a bare `export`
            if value is not None:
                found[key] = value
            elif reader == "shell" and re.search(r"\$\(|`|\$\{\w*:?=", source):
                found[key] = whole = whole or _digest(text)  # a command may use anything
            else:
                used = [found.get(word) for word in re.findall(r"\w+|(?<=\{)[^{}:]+|~", source or key)]
                found[key] = _digest([source, used, found.get("HOME") if "~" in (source or "") else None])
        return found

    def _spell(self, variables: object) -> None:
        if not isinstance(variables, Mapping):
            raise RenderError(f"pass a map of variables or env-file text, not a {type(variables).__name__}")
        if len(variables) > MAX_VARIABLES:
            raise RenderError(f"it is past the limit of {MAX_VARIABLES:,} variables")
        room = MAX_BYTES
        for key, value in variables.items():
            try:
                env_writer.check_key(key, self._readers)
                key = key if type(key) is str else values.spelled(key)
                text = self._texts[key] = values.spelled(value)
                room -= len(text)
                if room < 0:
                    raise RenderError(f"the file would be larger than the limit of {MAX_BYTES >> 20} MiB")
                self._spellings[key] = env_writer.quote(text, self._readers, key)
            except UsageError as error:
                # A name that holds `=` is most likely a whole assignment, with its value.
                shown = values.printable(re.sub(r"(?s)=.+", "=...", str(key))[:100])
                raise WholeMessage(f"cannot write {shown} to {self._name}: {error}") from None

    def _checked(self, text: str) -> str:
        """Return text in which every reader finds the same values."""
        encoded(text)
        text = self._with_unix_line_ends(text) if "\r" in text else text
        first, *others = (self._reading(text, reader) for reader in self._readers)
        for reader, other in zip(self._readers[1:], others):
            for key in {**first, **other}:
                if first.get(key) != other.get(key):
                    both = f"{READERS[self._readers[0]].title} and {READERS[reader].title}"
                    raise WholeMessage(f"cannot write {key} to {self._name}: {both} would read different values")
        return text

    def _with_unix_line_ends(self, text: str) -> str:
        """Undo CRLF if an editor has put it there. Within quotes it may instead be part of a value."""
        if "\n" not in text:
            raise RenderError(_ONLY_CR)
        if text.count("\n") == text.count("\r\n"):
            unix = text.replace("\r\n", "\n")
            quoted = sum(
                (match["value"] or "").count("\n") for _, _, match in self._grammars[self._readers[0]].scan(unix)
            )
            if quoted < unix.count("\n"):
                return unix
        for key, _, match in self._grammars["shell"].scan(text) if "shell" in self._readers else ():
            if (match["value"] or "").endswith("\r"):
                raise RenderError(f"only some lines end in CRLF, and a shell would keep the CR in {key}; use LF")
        return text

    def _literals(self, text: str) -> dict[str, object]:
        reading = self._reading(text, self._readers[0])
        for key, value in reading.items():
            if not isinstance(value, str):
                raise WholeMessage(f"cannot merge {key} into {self._name}: its value depends on other variables")
        return reading

    def _merged(self, current: bytes, given: bytes) -> bytes:
        text = _decode(current)
        if "\n" not in text and "\r" in text.rstrip() and not {"systemd", "dotenv"}.issuperset(self._readers):
            raise RenderError(_ONLY_CR)  # to the others it is one variable, and setting that would lose the rest
        if not all(READERS[reader].skips_bom for reader in self._readers):
            text = text.lstrip("\ufeff")
        before = [self._reading(text, reader) for reader in self._readers]
        stale = {key for key, value in self._texts.items() if any(old.get(key) != value for old in before)}
        entries = list(self._grammars[self._readers[0]].scan(text))
        for in_place in True, False:
            edited = self._edit(text, entries, stale, in_place)
            if all(
                self._is_as_wanted(old, self._reading(edited, reader)) for reader, old in zip(self._readers, before)
            ):
                return edited.encode("utf-8", "surrogateescape")
        raise RenderError("its readers do not agree on where its lines end")

    def _is_as_wanted(self, old: dict[str, object], new: dict[str, object]) -> bool:
        """Whether an edit set and unset what it should, and left every other literal value alone."""
        wanted = {key: value for key, value in {**old, **self._texts}.items() if key not in self._unset}
        return wanted.keys() == new.keys() and all(new[k] == v for k, v in wanted.items() if isinstance(v, str))

    def _edit(self, text: str, entries: list[Entry], stale: set[str], in_place: bool) -> str:
        """With `in_place`, an edit keeps what stands around the value: `export`, blanks and a comment."""
        is_crlf = text.count("\r\n") == text.count("\n") > 0 and "shell" not in self._readers
        newline = "\r\n" if is_crlf else "\n"
        last = {key: match for key, _, match in entries if match["value"] is not None or "shell" not in self._readers}
        exported = self._exported(text)
        exports = exported | self._exports
        pieces, position = [], 0
        for key, _, match in entries:
            if key in self._unset:
                (start, end), replacement = match.span(), ""
            elif last.get(key) is not match:
                continue
            elif key in exports and key not in exported:
                (start, end), replacement = (match.start(), match.end("value")), self._line(key, "", exports)
                if not in_place:
                    end, replacement = match.end(), replacement + newline
            elif key not in stale:
                continue
            elif in_place and match["value"] is not None:
                start, end = match.span("value")
                # Compose takes the comment of `A= # note` for the value.
                replacement = self._spellings[key] or ("''" if "#" in text[end : match.end()] else "")
            else:
                (start, end), replacement = match.span(), self._line(key, newline, exports)
            pieces += [text[position:start], replacement]
            position = end
        text = "".join(pieces) + text[position:]
        added = [self._line(key, newline, self._exports) for key in self._spellings if key not in last]
        return text + (newline if added and text and not text.endswith("\n") else "") + "".join(added)


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _digest(value: object) -> bytes:
    import hashlib

    return hashlib.sha256(ascii(value).encode()).digest()
