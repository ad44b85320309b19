"""What a file should hold, and how that compares with what it holds now."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, ClassVar, Iterable, Iterator, Mapping, NamedTuple, Sequence

from ..errors import RenderError, UsageError
from ..options import Option, Table, flag, switch, texts
from ..redaction import Line
from ..textfiles import MAX_BYTES, limited
from . import rendered
from .values import Where

# In a meaning, the key of whatever belongs to no one variable or service.
REST = ""


class Comparison(NamedTuple):
    data: bytes | None  # what to write, if anything is written; None removes the file
    same_meaning: bool
    changed_keys: Sequence[str] = ()
    untidy: bool = False  # the meaning is the same, but the file should be written all the same


MERGE = switch(
    "Set only what is given, at any depth, and keep the rest of the file with its comments.",
    group="env, yaml and json files",
)
UNSET = Option(
    texts,
    (),
    "KEY",
    "With `merge`, the variables or the dotted paths to take out, such as `log-opts.max-file`.",
    names=True,
    group=MERGE.group,
)
EXACT = Option(
    flag,
    True,
    "",
    "Quote each value that a template inserts so that the reader gets it as it is, or refuse. End an expression with "
    "`| safe` if its value is meant as syntax. If that is turned off, the text is written as Jinja gives it.",
    group="templates",
)


class FormatOptions(Table):
    ERROR = RenderError


class Content:
    """A file of any other format, in which every byte counts.

    Text is written as UTF-8. A template's values are written as Jinja prints them.
    """

    # It is also the base of the other formats, and all that the front ends know of one.

    OPTIONS: ClassVar[type[FormatOptions]] = FormatOptions
    TAKES_DATA: ClassVar[bool] = False  # it can be made from a map
    TAKES_LISTS: ClassVar[bool] = False  # and from a list
    IS_VARIABLES: ClassVar[bool] = False  # that map is a flat one of variables
    IS_YAML: ClassVar[bool] = False  # comparing takes a parser
    IS_PRIVATE: ClassVar[bool] = False  # a new one is 0600, whatever it seems to hold
    data: bytes | None = None
    merges = False  # it sets only a part of the file

    def __init__(self, name: str, source: Any, options: Mapping[str, object]) -> None:
        """A source of None means that the file must go. Raises RenderError."""
        self._name, self._is_text = name, isinstance(source, str)
        self.secrets = rendered.secrets_of(source)  # those that its template has inserted
        is_exact = not options or self.OPTIONS.checked(options).get("exact", True)
        if isinstance(source, str) and self.TAKES_DATA:
            # libyaml takes no subclass of str.
            source = str(rendered.made_exact(source, name, self._quoted) if is_exact else source).lstrip("\ufeff")
        if source is not None:
            with refusing(f"cannot write {name}"):
                self._take(source)

    @staticmethod
    def load_data(text: str, name: str) -> Any:
        """Read a user's YAML or JSON as the data for a file in this format, by default as text. Raises UsageError."""
        from .yaml import scalars
        from .yaml.text import Dialect, load_document

        return load_document(text, name, Dialect(scalars.as_typed))

    @staticmethod
    def variable_maps(data: Any) -> Iterable[tuple[Where, Any]]:
        """The places in such data whose values reach a program as text."""
        return ()

    @classmethod
    def text_holders(cls, data: Any) -> Iterable[tuple[Where, Any]]:
        """The lists and maps of such data in which text must not be taken for the data that it looks like."""
        return cls.variable_maps(data)

    def portable(self) -> Any:
        """A source that JSON can carry to another machine, for `from_portable`."""
        return None if self.data is None else self.data.decode(), self._is_text

    @classmethod
    def from_portable(cls, name: str, source: Any, options: Mapping[str, object]) -> Content:
        """The text has been checked, so it needs a parser only if the file differs."""
        content = cls(name, None, options)
        text, content._is_text = source
        content.data = None if text is None else encoded(text)
        return content

    def against(self, current: bytes | None) -> Comparison:
        """Compare with the file's bytes, or None if there is no file. One that cannot be parsed differs."""
        data = self.data
        if self.merges and data is not None and current is not None:
            with refusing(f"cannot merge into {self._name}"):
                data = encoded(self._merged(limited(current, "it"), data))
        if current == data:
            return Comparison(data, same_meaning=True)
        old, new = (self._meaning_if_known(each) for each in (current, data))
        if old is not None and old == new:
            return Comparison(data, same_meaning=True)
        old, new = old or {}, new or {}
        return Comparison(data, False, sorted(key for key in {*old, *new} - {REST} if old.get(key) != new.get(key)))

    def diff_lines(self, data: bytes) -> list[Line]:
        """The lines that a diff shows of a file in this format. Raises UsageError if it is not in it."""
        if b"\0" in data:
            raise UsageError("it is binary")
        *lines, last = data.decode("utf-8", "replace").split("\n")
        unfinished = [last, "\\ No newline at end of file"] if last else []
        return [Line("", (), line) for line in lines + unfinished]

    def warnings(self, neighbours: Callable[[], list[str]]) -> list[str]:
        """Why the file may not have the effect that is meant, given the names of the files in its directory."""
        return []

    def _take(self, source: Any) -> None:
        """Check the caller's data or text, and set `data`. Raises UsageError."""
        if not isinstance(source, (str, bytes)):
            raise RenderError(f"pass text or bytes, not {type(source).__name__}")
        self.data = encoded(source)

    def _quoted(self, pieces: Sequence[rendered.Piece]) -> str:
        """A template's result, with the quotes that its values need. Raises Refused."""
        raise NotImplementedError

    def _merged(self, current: bytes, given: bytes) -> bytes:
        """Raises UsageError."""
        raise NotImplementedError

    def _meaning(self, data: bytes) -> Mapping[str, object]:
        """What a reader gets, by the keys that `changed_keys` names. Raises UsageError."""
        return {REST: data}

    def _meaning_if_known(self, data: bytes | None) -> Mapping[str, object] | None:
        # Even our own text: a host's parser may stop at what the controller's has accepted.
        try:
            return None if data is None or len(data) > MAX_BYTES else self._meaning(data)
        except UsageError:
            return None


class WholeMessage(RenderError):
    """Its message names the file already."""


@contextlib.contextmanager
def refusing(what: str) -> Iterator[None]:
    """Put `what` before the cause of a UsageError."""
    try:
        yield
    except UsageError as error:
        raise RenderError(str(error) if isinstance(error, WholeMessage) else f"{what}: {error}") from None


def encoded(content: str | bytes) -> bytes:
    """Raises RenderError for what cannot be written."""
    data = content if isinstance(content, bytes) else None
    if isinstance(content, str):
        # The error is not kept as the context, since it holds the text.
        with contextlib.suppress(UnicodeEncodeError):
            data = content.encode()
    if data is None:
        raise RenderError("the content is not valid Unicode")
    if len(data) > MAX_BYTES:
        raise RenderError(f"the content is larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def lines_of_data(value: Any, label: str = "", keys: tuple[str, ...] = (), indent: str = "") -> Iterator[Line]:
    """Lay data out much as YAML, with sorted keys, so that a diff shows only what changed in meaning."""
    below = f"{indent}  " if label else indent
    if isinstance(value, (dict, list)) and value:
        if label:
            yield Line(f"{indent}{label}".rstrip(), keys, "")
        if isinstance(value, dict):
            for key in sorted(value):
                yield from lines_of_data(value[key], f"{key}: ", (*keys, key, *_other_names(value, key)), below)
        else:
            for before, entry in zip([None, *value], value):
                # In a command, the word after `--password` belongs to that flag.
                flag = (before,) if isinstance(before, str) and before.startswith("-") and "=" not in before else ()
                yield from lines_of_data(entry, "- ", keys + flag, below)
    else:
        text = "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        first, *more = text.split("\n")
        yield Line(f"{indent}{label}", keys, first)
        yield from (Line(below, keys, line) for line in more)


def _other_names(holder: dict[str, Any], key: str) -> list[str]:
    """What its neighbours call a value: the `name` beside a `value`, and the `kind` of a Kubernetes Secret."""
    namers = ("name", "key") if key == "value" else ("kind",) if key in ("data", "stringData") else ()
    return [holder[namer] for namer in namers if isinstance(holder.get(namer), str)]
